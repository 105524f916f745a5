#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "runtime/worker/mailbox.hpp"

namespace cleave::worker {

/// Fewer givers than this would gain nothing from a Fold.
inline constexpr std::size_t fewest_folded = 4;

/// One worker's place in an all-reduce. Each giver has one Part. The first giver of each host folds that host's parts,
/// the first of all folds the hosts', and the listeners get the result, marked `of_all`, in one message for each host.
///
/// It can be used again, provided that nobody gives its next part before the result of the last has been sent.
template <class Part>
class Fold {
 public:
  /// The first of all givers calls `conclude` with each result, before it sends that.
  Fold(Mailbox& mailbox, PeerRange givers, PeerRange listeners, std::function<void(Part&)> conclude = {})
      : mailbox_(mailbox), listeners_(listeners), conclude_(std::move(conclude)) {
    const transport::Peer self = mailbox.self();
    const std::vector<HostGroup>& hosts = mailbox.hosts_of(givers);
    const HostGroup& own =
        *std::ranges::find_if(hosts, [&](const HostGroup& host) { return std::ranges::binary_search(host, self); });
    if (self != own.front()) {
      parent_ = own.front();
    } else if (self != givers.first) {
      parent_ = givers.first;
      parts_ = own.size();
    } else {
      parts_ = own.size() + hosts.size() - 1;
    }
  }

  /// Takes this worker's own part, or one that another sent it.
  void add(Part part) {
    if (taken_++ == 0) {
      folded_ = std::move(part);
    } else {
      folded_.absorb(part);
    }
    if (taken_ < parts_) return;
    taken_ = 0;
    if (parent_) return mailbox_.send(*parent_, std::move(folded_));
    if (conclude_) conclude_(folded_);
    folded_.of_all = true;
    mailbox_.broadcast(listeners_.first, listeners_.count, std::move(folded_));
  }

 private:
  Mailbox& mailbox_;
  PeerRange listeners_;
  std::function<void(Part&)> conclude_;
  std::optional<transport::Peer> parent_;
  std::size_t parts_ = 1;
  std::size_t taken_ = 0;
  Part folded_{};
};

}  // namespace cleave::worker
