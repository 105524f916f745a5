#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/io/failed_row.hpp"
#include "runtime/worker/messages.hpp"

namespace cleave::worker {

struct CoordinatorContext;

/// Counts the rows that the shards drop under `--skip-failures`, and writes them to `--rejects`: in a live job as they
/// come, and in any other at the end, in an order that depends on no shard. Those beyond a limit do not count.
class FailedRowLog {
 public:
  FailedRowLog(CoordinatorContext& context, bool live) : context_(context), live_(live) {}

  void receive(message::Skipped skipped);
  /// Counts the rows that the limits are now known to have needed.
  void settle();
  /// Once every shard has finished.
  void finish();

  /// For a checkpoint: gives what it holds, by stage. A batch borrows its texts.
  void save(const std::function<void(plan::StageId, const columns::Batch&)>& add) const;
  /// Whether rows that were saved for this stage are its own.
  [[nodiscard]] bool holds(plan::StageId stage) const;
  void restore(plan::StageId stage, const columns::Batch& batch);

 private:
  struct Row {
    std::string line;
    std::string warning{};  ///< If it may be the first.
  };
  struct Stage {
    std::multimap<std::string, Row> uncounted{};  ///< By position.
    std::vector<io::FailedRow> unwritten{};
  };

  void count(plan::StageId stage, const std::string& position, Row row);
  [[nodiscard]] io::FailedRow place(plan::StageId stage, const std::string& position, std::string line) const;
  void write_counted();

  CoordinatorContext& context_;
  bool live_;
  bool has_warned_ = false;
  std::map<plan::StageId, Stage> stages_;
  std::string lines_;  ///< Of a live job, until the end of the call.
};

}  // namespace cleave::worker
