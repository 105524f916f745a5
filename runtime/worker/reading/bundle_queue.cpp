#include "runtime/worker/reading/bundle_queue.hpp"

#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/connector.hpp"

namespace cleave::worker {

io::SourceRequest bundle_request(const plan::Plan& plan, const io::Bindings& bindings, std::size_t input) {
  const std::string& address = bindings.sources[plan.inputs[input].rereads.value_or(input)];
  // A server's word for the version of a file spares hashing it.
  return {.address = io::Address(address),
          .fields = plan.inputs[input].fields,
          .rows = bindings.batch_rows,
          .hashes = plan.recoverable && !io::connector_of(address).info().remote,
          .wanted = plan.inputs[input].wanted};
}

bool BundleQueue::can_cut() const {
  // Splits are dealt in order, so shards unpack files at once only as far as they can hold the pieces.
  constexpr std::size_t credits_held_early = 16;
  return is_urgent() || (!orders_.empty() && orders_.front().early && bytes_ < credits_held_early * credit_bytes_);
}

message::Offer BundleQueue::cut() {
  const message::CutBundle& order = orders_.front();
  io::Cutter& cutter = cutter_ ? *cutter_ : cutter_.emplace(request_, order.bundle, [this] { woken_.release(); });
  std::vector<io::Split> piece = cutter.next();
  for (; piece.empty() && !cutter.ended(); piece = cutter.next()) woken_.acquire();
  message::Offer offer{order.id, !piece.empty(), cutter.ended(), cutter.failure()};
  bytes_ += io::bytes_of(piece);
  if (offer.has_piece) pieces_.push_back(std::move(piece));
  if (offer.last) {
    cutter_.reset();
    orders_.pop_front();
  }
  return offer;
}

std::vector<io::Split> BundleQueue::take() {
  ensure(!pieces_.empty(), "only a piece that was offered is given a split");
  std::vector<io::Split> piece = std::move(pieces_.front());
  pieces_.pop_front();
  bytes_ -= io::bytes_of(piece);
  return piece;
}

void BundleQueue::clear() {
  cutter_.reset();
  orders_.clear();
  pieces_.clear();
  bytes_ = 0;
}

}  // namespace cleave::worker
