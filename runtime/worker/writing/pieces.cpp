#include "runtime/worker/writing/pieces.hpp"

#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/lent_memory.hpp"
#include "runtime/worker/exchange/inbox.hpp"

namespace cleave::worker {

bool is_written_in_pieces(const plan::Plan& plan, const io::Bindings& bindings, plan::StageId id) {
  const plan::Stage& stage = plan.stages[id];
  const std::string& address = bindings.sinks[std::get<plan::Write>(stage.action).output];
  // A table takes batches as they come, since no checkpoint has to tell which of its rows were delivered.
  if (bindings.is_live() || (io::encodes_batches(address) && !io::is_table(address))) return false;
  const plan::Route route = stage.inputs[0].route;
  return route == plan::Route::Blocks || route == plan::Route::Gather || !is_merged(plan, stage) ||
         io::names_folder(address);
}

void PieceWriter::write_piece(const writing::Place& place, std::string text) {
  if (place.skipped > text.size() || place.head > text.size() - place.skipped) {
    throw transport::NetworkError("a place is larger than its piece");
  }
  hand(place.owner, {place.offset, text.substr(place.skipped, place.head)});
  write(place.offset + place.head, std::move(text), place.skipped + place.head);
}

void PieceWriter::hand(transport::Peer owner, io::Fragment fragment) {
  if (fragment.bytes.empty()) return;
  if (owner == mailbox_.self()) return write(fragment.offset, std::move(fragment.bytes));
  unsent_[owner].fragments.push_back(std::move(fragment));
}

void PieceWriter::send() {
  for (auto& [owner, fragments] : std::exchange(unsent_, {})) {
    mailbox_.send(owner, message::Writing{stage_, std::move(fragments)});
  }
}

}  // namespace cleave::worker
