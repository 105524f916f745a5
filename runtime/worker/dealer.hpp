#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "runtime/io/sink.hpp"
#include "runtime/worker/coordinator.hpp"
#include "runtime/worker/failures.hpp"
#include "runtime/worker/post.hpp"

namespace cleave::worker {

/// What the parts of the coordinator share.
struct Desk {
  const plan::Plan& plan;
  plan::Layout layout;
  Credit credit;
  Post post;
  Progress progress{};
  std::vector<Failure> failures{};
  std::unique_ptr<io::Sink> rejects{};
};

/// Deals one input's blocks to the shards in turn, and judges their summaries in order: that is where a guessed start
/// is confirmed, and where lines get their numbers.
class Dealer {
 public:
  Dealer(Desk& desk, plan::StageId stage, std::unique_ptr<io::Source> source);

  bool step();
  void receive(message::Summary summary);
  /// Ends the input after the blocks that are confirmed.
  void cut();
  /// Completes "in the row ..." for the row at a position.
  [[nodiscard]] std::string name_row(std::int64_t position) const;

 private:
  /// Where a block starts in its file.
  struct Start {
    std::shared_ptr<const std::string> file;
    std::int64_t line = 1;
    std::int64_t record = 1;
    bool counts_records = false;
  };

  struct Pending {
    io::Block block;  ///< Without its bytes and layout.
    std::optional<message::Summary> summary{};
    bool parsed_once = false;
  };

  bool deal();
  bool judge();
  void note_bad_rows(const std::vector<io::BadRow>& bad_rows, const Start& start);
  void fail(std::int64_t position, std::string message);
  void end(Ending ending);
  [[nodiscard]] std::size_t shard_of(std::int64_t number) const;

  Desk& desk_;
  plan::StageId stage_;
  std::unique_ptr<io::Source> source_;
  transport::Peer first_shard_;
  std::vector<std::size_t> unparsed_;  ///< Blocks that each shard has not summarised yet.
  std::deque<Pending> pending_;
  std::int64_t judged_ = 0;
  std::deque<Start> starts_;  ///< Of the judged blocks.
  Start next_start_;
  std::uint64_t next_offset_ = 0;
  std::optional<std::string> unreadable_;  ///< Why the source stopped after the pending blocks.
  bool ended_ = false;
};

}  // namespace cleave::worker
