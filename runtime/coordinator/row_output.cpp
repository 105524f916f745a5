#include <algorithm>
#include <cstdint>
#include <limits>

#include "planner/ir/period.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/coordinator/output.hpp"
#include "runtime/io/connectors/tcp/switchboard.hpp"
#include "runtime/io/partitions/runs.hpp"
#include "runtime/worker/checkpoints/restored_row_merger.hpp"
#include "runtime/worker/exchange/inbox.hpp"
#include "runtime/worker/writing/row_encoding.hpp"

namespace cleave::worker {
namespace {

Inbox::Senders senders(const CoordinatorContext& context, std::size_t location) {
  return {context.layout.first(location), context.plan.locations[location].shards};
}

class RowOutput final : public Output {
 public:
  RowOutput(CoordinatorContext& context, plan::StageId stage, const io::SinkRequest& request, io::Sink& sink)
      : context_(context),
        merged_(is_merged(context.plan, context.plan.stages[stage])),
        inbox_(context.mailbox, senders(context, context.plan.stages[stage].location), merged_),
        sink_(sink),
        encoder_(launcher_encodes(context.plan, context.plan.stages[stage], request.address)
                     ? io::make_encoder(request.address, request.fields)
                     : nullptr),
        follower_(context.switchboards.follower_of(stage)),
        seals_(ir::period_among(request.fields).has_value()) {
    inbox_.serve(stage);
  }

  void receive(Message message) override {
    if (!std::holds_alternative<message::Rows>(message.envelope)) {
      throw transport::NetworkError("pieces for an output whose rows are merged");
    }
    context_.progress.launcher_data_bytes += message.slice.bytes.size();
    inbox_.receive(std::move(message));
  }

  bool step() override {
    if (inbox_.done() || !has_room(context_, sink_)) return false;
    std::optional<Inbox::Release> released = inbox_.release();
    if (!released) return false;
    if (released->frontier || released->ending == Ending::Whole) {
      released->batches = merger_.release(std::move(released->batches), released->frontier);
    }
    for (const columns::Batch& batch : released->batches) write(batch);
    if (seals_) seal(*released);
    if (follower_ != nullptr) tell_follower();
    if (released->ending == Ending::Whole) sink_.close();
    return true;
  }

  [[nodiscard]] bool done() const override { return inbox_.done(); }

  void save() override {
    saved_ = inbox_.held();
    saved_.insert(saved_.end(), merger_.rows().begin(), merger_.rows().end());
  }

  std::optional<std::vector<columns::Batch>> take_saved() override { return std::exchange(saved_, {}); }

  void restore(columns::Batch text) override { merged_ ? merger_.add(std::move(text)) : write(text); }

 private:
  void tell_follower() {
    if (inbox_.frontier().empty()) return;
    const std::int64_t split = columns::leading_position(inbox_.frontier()) / io::split_positions;
    if (split <= reached_) return;
    follower_->note_passed(reached_ = split);
    sink_.reach(split);
  }

  /// Tells a partitioned output which periods have had all their rows. Restored rows may be of any.
  void seal(const Inbox::Release& released) {
    if (!released.watermarks.empty()) period_ = std::max(period_, released.watermarks[0]);
    if (released.ending == Ending::Whole) period_ = std::numeric_limits<std::int64_t>::max();
    if (period_ > sealed_ && merger_.empty()) sink_.write(io::seal_before(sealed_ = period_));
  }

  void write(const columns::Batch& rows) {
    const columns::Batch batch = sink_.without_repeats(rows);
    if (batch.rows == 0) return;
    std::string text;
    if (encoder_) {
      std::vector<std::size_t> ends;
      encoder_->encode(batch, text, ends);
    } else {
      text = joined_texts(batch);
    }
    context_.progress.bytes_written += text.size();
    sink_.write(std::move(text));
  }

  CoordinatorContext& context_;
  bool merged_;
  Inbox inbox_;
  RestoredRowMerger merger_;
  io::Sink& sink_;
  std::unique_ptr<io::Encoder> encoder_;  ///< Null if the shards encode.
  io::Switchboard* follower_;             ///< Null unless the rows are direct replies.
  std::int64_t reached_ = 0;              ///< What that was told last.
  bool seals_;
  std::int64_t period_ = earliest_time;  ///< Its watermark.
  std::int64_t sealed_ = earliest_time;
  std::vector<columns::Batch> saved_;  ///< The text that it had not passed on.
};

}  // namespace

std::unique_ptr<Output> make_row_output(CoordinatorContext& context, plan::StageId stage,
                                        const io::SinkRequest& request, io::Sink& sink) {
  return std::make_unique<RowOutput>(context, stage, request, sink);
}

}  // namespace cleave::worker
