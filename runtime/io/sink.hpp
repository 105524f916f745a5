#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/io/drafts/draft.hpp"
#include "runtime/io/format.hpp"
#include "runtime/io/source.hpp"
#include "runtime/io/unsealed.hpp"

namespace cleave::io {

/// The job ended early because the reader of a pipe closed it, as `head` does.
struct ReaderLeft : RunError {
  using RunError::RunError;
};

/// One output. It adds what stands around the rows, such as the header. No call waits for a slow reader.
class Sink {
 public:
  virtual ~Sink() = default;
  /// Leaves out the rows that it has passed on before a crash. The others, if there are any, must be its next `write`.
  [[nodiscard]] virtual columns::Batch without_repeats(columns::Batch rows) { return rows; }
  /// Whole rows from an Encoder. Throws a RunError if this or an earlier write failed.
  virtual void write(std::string rows) = 0;
  /// While true, write no more: `wake` is called when there is room. Throws as `write` does.
  [[nodiscard]] virtual bool full() = 0;
  /// It has been given every row that comes of the input's splits below this number. Only a sink of replies is told.
  virtual void reach(std::int64_t /*split*/) {}
  /// There are no more rows.
  virtual void close() = 0;
  /// After `close`: all is written. Until then `wake` is called later. Throws as `write` does.
  [[nodiscard]] virtual bool drained() = 0;
  /// Once drained: puts the file in its place. A sink destroyed before this leaves nothing behind, and does not wait.
  virtual void commit() = 0;
  /// Of a folder: leaves the writing to the shards, and says where they put their Parts. Empty for any other sink.
  virtual std::string share() { return {}; }
  /// In place of any `write`: leaves the writing to the shards. Null if this sink cannot. A sink with a Resumption is
  /// asked again by each attempt, and gives a draft that no writer of the attempts before can change.
  virtual Draft* share_draft(const Sharing& /*sharing*/) { return nullptr; }
  /// This sink and all that were opened with it are pipes whose readers have left. `wake` is called when one leaves,
  /// and its rows are dropped from then on. A sink with a Resumption drops none, and fails with ReaderLeft instead.
  [[nodiscard]] virtual bool all_readers_left() const { return false; }
};

/// How far a sink has come.
struct Delivery {
  std::uint64_t bytes = 0;  ///< Of rows, without what stands around them.
  bool ended = false;       ///< What follows the last row is written too.
  std::optional<Unsealed> unsealed{};
};

/// A note that a sink keeps in the checkpoint folder, by which it finds its rows at a place that can be read back. The
/// sink's thread may use it.
class Memo {
 public:
  virtual ~Memo() = default;
  /// The last that was kept, by this process or an earlier one.
  [[nodiscard]] virtual std::optional<std::string> recall() const = 0;
  /// Durably, and only once no resumed job would give the sink again the rows that have `passed`.
  virtual void keep(const std::string& note) = 0;
  /// The bytes of rows that have `passed` since the job began. It falls if the job takes back rows to write others.
  [[nodiscard]] virtual std::uint64_t position() const = 0;
};

/// What a sink must know and tell in a job that can be resumed. Its file is synced before it appears.
struct Resumption {
  /// The same each time that the job is resumed. It names any temporary file, so that none is left behind.
  std::string job;
  /// A path in the checkpoint folder with which the names of the sink's own files may start. Empty if there is none.
  std::string stem{};
  /// By the process before: the header, or the ending, is not written again.
  Delivery delivered;
  /// Called from the sink's thread after each write, with the bytes of rows that have just left this process.
  std::function<void(Delivery)> passed;
  bool resumes = false;  ///< An earlier process has run the job.
  std::shared_ptr<Memo> memo{};
};

struct SinkRequest {
  std::string address;  ///< `-` is standard output.
  std::vector<ir::Field> fields;
  bool grows = false;  ///< Of a live job: a file grows as rows come, and keeps what was written if the job fails.
  bool plain = false;  ///< The address is a path alone, and the text is written as it is.
  std::optional<Resumption> resumption{};
};

/// What stands around the rows. Throws a ProgramError for a bad option.
Framing framing_of(const SinkRequest& request);

/// Throws the ProgramError that `open_sinks` would, and opens nothing.
void check_sinks(const std::vector<SinkRequest>& requests);

/// Where the request's bytes go: its address without the options.
std::string target_of(const SinkRequest& request);

/// A sink for each output. Those on standard output follow one another in this order, and the later ones are never
/// `full` on account of the earlier. Throws a ProgramError for a bad option, and a RunError for a path it cannot write.
std::vector<std::unique_ptr<Sink>> open_sinks(const std::vector<SinkRequest>& requests, const Wake& wake);

/// A sink that writes the text it is given as it is, for `--rejects` and `--report`.
std::unique_ptr<Sink> open_plain_sink(const std::string& path, const Wake& wake, bool grows = false);

}  // namespace cleave::io
