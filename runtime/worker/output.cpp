#include "runtime/worker/output.hpp"

namespace cleave::worker {
namespace {

Inbox::Senders senders(const Desk& desk, std::size_t location) {
  return {desk.layout.first(location), desk.plan.locations[location].shards, window_bytes(desk.credit, 1)};
}

}  // namespace

Output::Output(Desk& desk, plan::StageId stage, io::Sink& sink)
    : desk_(desk),
      merged_(is_merged(desk.plan, desk.plan.stages[stage])),
      inbox_(desk.post, stage, senders(desk, desk.plan.stages[stage].location), merged_),
      sink_(sink) {}

bool Output::step() {
  if (inbox_.done() || sink_.full()) return false;
  std::optional<Inbox::Release> released = inbox_.release();
  if (!released) return false;
  if (released->frontier || released->ending == Ending::Whole) {
    released->batches = splice_.release(std::move(released->batches), released->frontier);
  }
  for (const data::Batch& batch : released->batches) write(batch);
  if (released->ending == Ending::Whole) sink_.close();
  return true;
}

void Output::write(const data::Batch& batch) {
  const std::span<const data::Text> pieces(batch.columns[0].as<data::Text>(), batch.rows);
  std::size_t bytes = 0;
  for (const data::Text& piece : pieces) bytes += piece.size;
  std::string text;
  text.reserve(bytes);
  for (const data::Text& piece : pieces) text += piece.view();
  desk_.progress.bytes_written += bytes;
  sink_.write(std::move(text));
}

std::vector<data::Batch> Output::held() const {
  std::vector<data::Batch> batches = inbox_.held();
  batches.insert(batches.end(), splice_.rows().begin(), splice_.rows().end());
  return batches;
}

void Output::restore(data::Batch text) { merged_ ? splice_.add(std::move(text)) : write(text); }

}  // namespace cleave::worker
