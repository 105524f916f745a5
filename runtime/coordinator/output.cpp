#include "runtime/coordinator/output.hpp"

#include "runtime/worker/writing/pieces.hpp"

namespace cleave::worker {

std::unique_ptr<Output> make_output(CoordinatorContext& context, const io::Bindings& bindings, plan::StageId stage,
                                    io::Sink& sink, io::Sharing sharing) {
  const std::size_t output = std::get<plan::Write>(context.plan.stages[stage].action).output;
  io::SinkRequest request{bindings.sinks[output], context.plan.outputs[output].fields};
  if (!is_written_in_pieces(context.plan, bindings, stage)) return make_row_output(context, stage, request, sink);
  return make_piece_output(context, stage, std::move(request), sink, std::move(sharing));
}

bool has_room(const CoordinatorContext& context, io::Sink& sink) {
  if (sink.full()) return false;
  if (!context.rejects && sink.all_readers_left()) throw io::ReaderLeft("error: every output's reader closed its pipe");
  return true;
}

std::string joined_texts(const columns::Batch& batch) {
  const std::span<const columns::Text> texts(batch.columns.at(0).as<columns::Text>(), batch.rows);
  std::size_t bytes = 0;
  for (const columns::Text& text : texts) bytes += text.size;
  std::string joined;
  joined.reserve(bytes);
  for (const columns::Text& text : texts) joined += text.view();
  return joined;
}

}  // namespace cleave::worker
