#pragma once

#include <deque>
#include <optional>
#include <semaphore>
#include <vector>

#include "runtime/io/bindings.hpp"
#include "runtime/io/cutter.hpp"
#include "runtime/worker/reading/input_messages.hpp"

namespace cleave::worker {

/// For the bundles of an input, in whichever process cuts them.
io::SourceRequest bundle_request(const plan::Plan& plan, const io::Bindings& bindings, std::size_t input);

/// The bundles of one input that a shard is to cut, and the pieces that it holds until each is given a split. Both are
/// in the input's order, so the bundle that the job waits for is never stuck behind another.
class BundleQueue {
 public:
  /// It holds a few times `credit_bytes`.
  BundleQueue(io::SourceRequest request, std::size_t credit_bytes)
      : request_(std::move(request)), credit_bytes_(credit_bytes) {}

  [[nodiscard]] const io::SourceRequest& request() const { return request_; }

  void add(message::CutBundle order) { orders_.push_back(std::move(order)); }
  /// It has a bundle to cut, and holds so little that the job may be waiting for it.
  [[nodiscard]] bool is_urgent() const { return !orders_.empty() && bytes_ < 2 * credit_bytes_; }
  /// It has a bundle to cut, and room for more pieces.
  [[nodiscard]] bool can_cut() const;
  /// Reads until it has one more piece, or the bundle ends.
  message::Offer cut();
  /// The oldest piece.
  std::vector<io::Split> take();
  void clear();

 private:
  io::SourceRequest request_;
  std::size_t credit_bytes_;
  std::deque<message::CutBundle> orders_;
  std::counting_semaphore<> woken_{0};
  std::optional<io::Cutter> cutter_;  ///< Of the first order.
  std::deque<std::vector<io::Split>> pieces_;
  std::uint64_t bytes_ = 0;  ///< Of `pieces_`.
};

}  // namespace cleave::worker
