#include <limits>

#include "runtime/io/sink.hpp"
#include "runtime/worker/outbox.hpp"
#include "runtime/worker/output.hpp"

namespace cleave::worker {
namespace {

/// Formats an output's rows and sends the text to the launcher: a row at a time only if it has to merge them.
class WriteTask final : public Outbox {
 public:
  WriteTask(Shard& shard, plan::StageId id, std::size_t output)
      : Outbox(shard, id, shard.layout.launcher(), 1),
        formatter_(shard.bindings.sinks[output], shard.plan.outputs[output].fields),
        merged_(is_merged(shard.plan, stage_)) {}

 private:
  void route(data::Batch batch) override {
    const auto text = std::make_shared<std::string>();
    text->reserve(last_bytes_);
    ends_.clear();
    formatter_.format(batch, *text, ends_);
    last_bytes_ = text->size();
    if (!merged_ && text->size() <= longest_piece) ends_ = {text->size()};
    data::Column pieces = data::Column::make({data::Scalar::Str}, ends_.size());
    pieces.payload = text;
    for (std::size_t piece = 0, begin = 0; piece < ends_.size(); begin = ends_[piece++]) {
      if (ends_[piece] - begin > longest_piece) throw RunError("a row of output is longer than 4 GiB");
      pieces.as<data::Text>()[piece] = data::Text(std::string_view(*text).substr(begin, ends_[piece] - begin));
    }
    send(0, {ends_.size(), {std::move(pieces)}, merged_ ? std::move(batch.position) : std::nullopt});
  }

  static constexpr std::size_t longest_piece = std::numeric_limits<std::uint32_t>::max();

  io::Formatter formatter_;
  bool merged_;
  std::vector<std::size_t> ends_;
  std::size_t last_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_write_task(Shard& shard, plan::StageId id) {
  return std::make_unique<WriteTask>(shard, id, std::get<plan::Write>(shard.plan.stages[id].action).output);
}

}  // namespace cleave::worker
