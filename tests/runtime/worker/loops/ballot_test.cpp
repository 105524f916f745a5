#include "runtime/worker/loops/ballot.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "transport/thread_network.hpp"

namespace cleave::worker {
namespace {

struct Voters {
  explicit Voters(std::size_t count) : network(count) {
    for (std::size_t self = 0; self < count; ++self) {
      ballots.emplace_back(mailboxes.emplace_back(plan, self, network.end_of(self)), count);
    }
  }

  /// Each voter takes the messages that it has.
  void hop() {
    std::vector<std::vector<Message>> due(ballots.size());
    for (std::size_t voter = 0; voter < due.size(); ++voter) {
      while (std::optional<Message> message = mailboxes[voter].receive()) due[voter].push_back(std::move(*message));
    }
    for (std::size_t voter = 0; voter < due.size(); ++voter) {
      for (Message& message : due[voter]) ballots[voter].receive(std::move(message));
    }
  }

  plan::Plan plan;
  transport::ThreadNetwork network;
  std::deque<Mailbox> mailboxes;
  std::deque<Ballot> ballots;
};

TEST(Ballot, GivesEveryVoterAllTheVotesOnceTheLastIsCast) {
  for (std::size_t count = 1; count <= 6; ++count) {
    Voters voters(count);
    for (std::size_t voter = 1; voter < count; ++voter) voters.ballots[voter].cast({.goes_on = voter == 1});
    voters.hop();
    for (Ballot& ballot : voters.ballots) EXPECT_FALSE(ballot.take_result().has_value());
    voters.ballots[0].cast({.cut = true});
    voters.hop();
    for (Ballot& ballot : voters.ballots) {
      const std::optional<message::Vote> all = ballot.take_result();
      ASSERT_TRUE(all.has_value());
      EXPECT_EQ(all->goes_on, count > 1);
      EXPECT_TRUE(all->cut);
      EXPECT_FALSE(ballot.take_result().has_value());
    }
  }
}

TEST(Ballot, KeepsAnEarlyVoteForItsOwnRound) {
  Voters voters(3);
  Ballot& ballot = voters.ballots[0];
  ballot.cast({});
  ballot.receive({1, message::Vote{}});
  ballot.receive({1, message::Vote{.goes_on = true}});
  EXPECT_FALSE(ballot.take_result().has_value());
  ballot.receive({2, message::Vote{}});
  EXPECT_FALSE(ballot.take_result().value().goes_on);
  ballot.cast({});
  ballot.receive({2, message::Vote{}});
  EXPECT_TRUE(ballot.take_result().value().goes_on);
}

}  // namespace
}  // namespace cleave::worker
