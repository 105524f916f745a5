#include <limits>

#include "runtime/io/format.hpp"
#include "runtime/worker/exchange/inbox.hpp"
#include "runtime/worker/exchange/outbox.hpp"
#include "runtime/worker/tasks.hpp"
#include "runtime/worker/writing/pieces.hpp"
#include "runtime/worker/writing/row_encoding.hpp"

namespace cleave::worker {
namespace {

/// Encodes an output's rows and sends the bytes to the launcher: a row at a time only if it has to merge them, or
/// may have to tell which of them it has released before. If the `launcher_encodes`, it sends the columns.
class WriteTask final : public Outbox {
 public:
  WriteTask(Shard& shard, plan::StageId id, std::size_t output)
      : Outbox(shard, id, shard.layout.launcher(), 1, output_window(shard.credit, shard.shards())),
        encoder_(launcher_encodes(shard.plan, stage_, shard.bindings.sinks[output])
                     ? nullptr
                     : io::make_encoder(shard.bindings.sinks[output], shard.plan.outputs[output].fields)),
        fields_(shard.plan.outputs[output].fields),
        merged_(is_merged(shard.plan, stage_)),
        by_rows_(merged_ || (shard.plan.recoverable && shard.bindings.is_live())) {
    if (!encoder_) send_unencoded();
  }

 private:
  void route(std::span<columns::Batch> batches) override {
    columns::Batch batch = columns::concatenate(batches);
    if (!encoder_) {
      batch.columns.resize(fields_.size());
      if (!merged_) batch.position.reset();
      return send(0, std::move(batch));
    }
    const auto text = std::make_shared<std::string>();
    text->reserve(last_bytes_);
    ends_.clear();
    encoder_->encode(batch, *text, ends_);
    last_bytes_ = text->size();
    if (!by_rows_ && text->size() <= longest_piece) ends_ = {text->size()};
    columns::Column pieces = columns::Column::make({columns::Scalar::Str}, ends_.size());
    pieces.payload = text;
    for (std::size_t piece = 0, begin = 0; piece < ends_.size(); begin = ends_[piece++]) {
      if (ends_[piece] - begin > longest_piece) throw RunError("error: a row of output is longer than 4 GiB");
      pieces.as<columns::Text>()[piece] = columns::Text(std::string_view(*text).substr(begin, ends_[piece] - begin));
    }
    send(0, {ends_.size(), {std::move(pieces)}, merged_ ? std::move(batch.position) : std::nullopt});
  }

  static constexpr std::size_t longest_piece = std::numeric_limits<std::uint32_t>::max();

  std::unique_ptr<io::Encoder> encoder_;  ///< Null if the launcher encodes.
  const std::vector<ir::Field>& fields_;
  bool merged_;
  bool by_rows_;
  std::vector<std::size_t> ends_;
  std::size_t last_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_write_task(Shard& shard, plan::StageId id) {
  const std::size_t output = std::get<plan::Write>(shard.plan.stages[id].action).output;
  if (is_written_in_pieces(shard.plan, shard.bindings, id)) return make_piece_task(shard, id, output);
  return std::make_unique<WriteTask>(shard, id, output);
}

}  // namespace cleave::worker
