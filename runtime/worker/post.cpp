#include "runtime/worker/post.hpp"

#include "runtime/worker/batch_wire.hpp"
#include "transport/wire.hpp"

namespace cleave::worker {
namespace {

/// An exchange carries what it emits, but for the sender; an output's are text.
std::vector<data::Type> carried_types(const plan::Plan& plan, plan::StageId id) {
  if (id >= plan.stages.size() || plan.stages[id].inputs.empty()) throw transport::NetworkError("rows for no stage");
  const plan::Stage& stage = plan.stages[id];
  if (std::holds_alternative<plan::Write>(stage.action)) return {{data::Scalar::Str}};
  std::vector<data::Type> types;
  types.reserve(stage.fields.size());
  for (const graph::Field& field : stage.fields) types.push_back(field.type);
  if (std::get<plan::Exchange>(stage.action).appends_sender) types.pop_back();
  return types;
}

}  // namespace

void Post::send(transport::Peer to, Envelope envelope, data::Batch batch) {
  if (to == self_) {
    own_.push_back({self_, std::move(envelope), std::move(batch)});
    return;
  }
  if (!std::holds_alternative<message::Recovery>(envelope)) ++traffic_.sent;
  std::string bytes = transport::encode(envelope);
  if (batch.rows != 0) {
    const std::size_t envelope_bytes = bytes.size();
    put_batch(bytes, batch);
    const plan::Stage& stage = plan_.stages[std::get<message::Rows>(envelope).stage];
    if (std::holds_alternative<plan::Exchange>(stage.action)) counters_.bytes_sent += bytes.size() - envelope_bytes;
  }
  network_.send(to, std::move(bytes));
}

std::optional<Letter> Post::receive() {
  if (!own_.empty()) {
    Letter letter = std::move(own_.front());
    own_.pop_front();
    return letter;
  }
  std::optional<transport::Message> arrived = network_.receive();
  if (!arrived) return std::nullopt;
  Letter letter{arrived->from, transport::decode_front<Envelope>(arrived->bytes)};
  if (!std::holds_alternative<message::Recovery>(letter.envelope)) ++traffic_.received;
  if (const auto* rows = std::get_if<message::Rows>(&letter.envelope); rows != nullptr && rows->rows != 0) {
    letter.batch = take_batch(arrived->bytes, arrived->owner, carried_types(plan_, rows->stage), rows->rows);
    counters_.rows_in += rows->rows;
  }
  if (!arrived->bytes.empty()) throw transport::NetworkError("a message is longer than its contents");
  return letter;
}

}  // namespace cleave::worker
