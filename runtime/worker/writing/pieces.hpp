#pragma once

#include <map>
#include <memory>
#include <string>

#include "runtime/worker/mailbox.hpp"

// What the shards and the coordinator have in common in writing an output in pieces.
namespace cleave::worker {

/// Whether the shards of this Write stage have whole pieces of its output. If not, the launcher merges its rows.
bool is_written_in_pieces(const plan::Plan& plan, const io::Bindings& bindings, plan::StageId id);

/// One process's writer of a draft. What belongs in another's units it sends there, in one message for each.
class PieceWriter : public io::UnitWriter {
 public:
  PieceWriter(Mailbox& mailbox, plan::StageId stage, std::unique_ptr<io::DraftWriter> writer, io::Units units)
      : UnitWriter(std::move(writer), units), mailbox_(mailbox), stage_(stage) {}

  /// Writes a piece at its place, and hands its head to the owner of that unit.
  void write_piece(const writing::Place& place, std::string text);
  /// The owner may be this process.
  void hand(transport::Peer owner, io::Fragment fragment);
  /// Sends what it has handed to others.
  void send();

 private:
  Mailbox& mailbox_;
  plan::StageId stage_;
  std::map<transport::Peer, writing::Fragments> unsent_;
};

}  // namespace cleave::worker
