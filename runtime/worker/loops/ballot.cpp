#include "runtime/worker/loops/ballot.hpp"

#include <algorithm>
#include <utility>

namespace cleave::worker {

Ballot::Ballot(Mailbox& mailbox, std::size_t voters) : mailbox_(mailbox), cast_(voters < fewest_folded ? voters : 1) {
  const PeerRange all{0, voters};
  if (voters >= fewest_folded) {
    fold_.emplace(mailbox, all, all);
    return;
  }
  for (HostGroup host : mailbox.hosts_of(all)) {
    std::erase(host, mailbox.self());
    if (!host.empty()) others_.push_back(std::move(host));
  }
}

void Ballot::cast(message::Vote vote) {
  if (fold_) return fold_->add(std::move(vote));
  for (const HostGroup& host : others_) mailbox_.multicast(host, vote);
  cast_[mailbox_.self()].push_back(std::move(vote));
}

void Ballot::receive(Message&& message) {
  auto& vote = std::get<message::Vote>(message.envelope);
  if (fold_ && !vote.of_all) return fold_->add(std::move(vote));
  cast_.at(fold_ ? 0 : message.from).push_back(std::move(vote));
}

std::optional<message::Vote> Ballot::take_result() {
  if (std::ranges::any_of(cast_, [](const auto& votes) { return votes.empty(); })) return std::nullopt;
  message::Vote all = std::move(cast_.front().front());
  for (std::size_t voter = 1; voter < cast_.size(); ++voter) all.absorb(cast_[voter].front());
  for (std::deque<message::Vote>& votes : cast_) votes.pop_front();
  return all;
}

}  // namespace cleave::worker
