#include "runtime/data/position.hpp"
#include "runtime/worker/task.hpp"

namespace cleave::worker {
namespace {

/// Parses this shard's blocks of an input from a guessed start, and emits each once the coordinator has confirmed it.
/// It parses a block ahead, so that the verdict is usually there by the time it is needed.
class ReadTask final : public Task {
 public:
  ReadTask(Shard& shard, plan::StageId id) : Task(shard, id), parser_(stage_.fields) {}

 private:
  struct Held {
    message::Deal deal;
    std::vector<data::Batch> batches{};
    std::size_t emitted = 0;
  };

  bool step() override {
    if (ended()) return false;
    if (!started_) {
      started_ = true;
      promise_block(static_cast<std::int64_t>(shard_.seat.shard));
    } else if (true_start_) {
      parse(blocks_[confirmed_], std::exchange(true_start_, std::nullopt));
    } else if (parsed_ < std::min({blocks_.size(), shard_.credit.blocks, blocks_ahead})) {
      parse(blocks_[parsed_++], std::nullopt);
    } else if (confirmed_ != 0) {
      if (!has_room()) return false;
      emit(blocks_.front());
    } else if (ending_) {
      push_ending(*ending_);
    } else {
      return false;
    }
    return true;
  }

  void parse(Held& held, std::optional<std::uint64_t> start) {
    io::ParsedBlock parsed = parser_.parse(held.deal.block, held.deal.number * io::block_positions, start);
    held.batches = std::move(parsed.batches);
    shard_.post.send(shard_.layout.launcher(),
                     message::Summary{id_, held.deal.number, parsed.extent, std::move(parsed.bad_rows)});
  }

  void emit(Held& held) {
    if (held.emitted < held.batches.size()) {
      data::Batch& batch = held.batches[held.emitted++];
      shard_.post.counters().rows_in += batch.rows;
      push(std::move(batch));
    }
    if (held.emitted < held.batches.size()) return;
    promise_block(held.deal.number + static_cast<std::int64_t>(shard_.shards()));
    blocks_.pop_front();
    --parsed_;
    --confirmed_;
  }

  /// Blocks are dealt in turn, so a shard knows its next one before it arrives, and never holds back a merge.
  void promise_block(std::int64_t number) { push_frontier(data::position_bytes(number * io::block_positions)); }

  void receive(Letter letter) override {
    if (auto* deal = std::get_if<message::Deal>(&letter.envelope)) {
      blocks_.push_back({std::move(*deal)});
    } else if (const auto* verdict = std::get_if<message::Verdict>(&letter.envelope)) {
      ensure(confirmed_ < parsed_, "a verdict came for a block that was not parsed");
      true_start_ = verdict->true_start;
      if (!true_start_) ++confirmed_;
    } else {
      ending_ = std::get<message::InputEnd>(letter.envelope).ending;
      blocks_.resize(confirmed_);
      parsed_ = confirmed_;
      true_start_.reset();
    }
  }

  static constexpr std::size_t blocks_ahead = 2;

  io::Parser parser_;
  std::deque<Held> blocks_;
  std::size_t parsed_ = 0;     ///< Of the leading blocks.
  std::size_t confirmed_ = 0;  ///< Likewise.
  std::optional<std::uint64_t> true_start_;
  std::optional<Ending> ending_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Task> make_read_task(Shard& shard, plan::StageId id) { return std::make_unique<ReadTask>(shard, id); }

}  // namespace cleave::worker
