#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "runtime/worker/fold.hpp"

namespace cleave::worker {

/// One worker's place in the votes that end a loop's rounds. A few workers tell each other, which takes one hop. More
/// go through a Fold, which takes fewer messages.
class Ballot {
 public:
  /// The voters are the first so many peers.
  Ballot(Mailbox& mailbox, std::size_t voters);

  /// Gives this worker's vote. It may give the next once it has taken the result.
  void cast(message::Vote vote);
  /// Takes a message::Vote.
  void receive(Message&& message);
  /// All the votes of a round as one, once they are in.
  std::optional<message::Vote> take_result();

 private:
  Mailbox& mailbox_;
  std::optional<Fold<message::Vote>> fold_;
  std::vector<HostGroup> others_;  ///< Without a Fold: the other voters, by host.
  /// What each voter has cast, or only the Fold's result. A voter may be a round ahead of another.
  std::vector<std::deque<message::Vote>> cast_;
};

}  // namespace cleave::worker
