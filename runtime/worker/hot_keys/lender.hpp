#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/operators/operator.hpp"
#include "runtime/worker/mailbox.hpp"

namespace cleave::worker {

/// A key with more on its right side is not copied to other shards.
inline constexpr std::size_t longest_answer_bytes = std::size_t{4} << 20;

/// What an operator made of one left batch.
struct Reply {
  std::vector<columns::Batch> batches{};  ///< None is empty.
  bool is_whole = true;
  std::optional<operators::RowFault> fault{};
};

/// Gives the operator the batch, and resumes it until it has no more to say. Rows past `most_bytes` are left out.
Reply reply_to(operators::Operator& matcher, columns::Batch batch, std::size_t most_bytes);

/// Tells other shards what this one's operator makes of their hot keys: see BorrowedAnswers.
class Lender {
 public:
  void receive(transport::Peer from, message::HotKeyQuestion question) {
    questions_.emplace_back(from, std::move(question));
  }

  /// Answers a question exactly when the operator would take left rows, so that to wait for an answer is no worse than
  /// to wait for credit. It is null if it has ended. False: there was nothing to do.
  bool step(operators::Operator* matcher, Mailbox& mailbox);

 private:
  std::deque<std::pair<transport::Peer, message::HotKeyQuestion>> questions_;
};

}  // namespace cleave::worker
