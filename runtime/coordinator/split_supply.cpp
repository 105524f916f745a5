#include "runtime/coordinator/split_supply.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::worker {

SplitSupply::SplitSupply(std::unique_ptr<io::Source> source, io::SourceRequest request, io::Wake wake,
                         std::size_t shards, std::size_t depth)
    : source_(std::move(source)),
      request_(std::move(request)),
      wake_(std::move(wake)),
      shards_(shards),
      depth_(depth) {}

bool SplitSupply::pull() {
  Entry entry;
  try {
    entry.split = source_->next();
    if (!entry.split) return false;
    entry.bundle = std::move(entry.split->bundle);
    if (entry.bundle) entry.split.reset();
  } catch (const RunError& error) {
    entry.failure = error.what();
  }
  entry.skips = {source_->skips_bad_rows(), source_->skips_late_rows()};
  entry.complete = !entry.bundle;
  entries_.push_back(std::move(entry));
  return true;
}

std::optional<SplitSupply::Lot> SplitSupply::take() {
  while (!failure_ && (!entries_.empty() || pull())) {
    Entry& entry = entries_.front();
    std::optional<Lot> lot = take_from(entry);
    if (lot) lot->skips = entry.skips;
    if (!entry.complete || entry.pieces != 0) return lot;
    failure_ = std::move(entry.failure);
    cutter_.reset();
    entries_.pop_front();
    ++first_id_;
    if (lot && !request_.rows) gather(*lot);
    if (lot) return lot;
  }
  return std::nullopt;
}

void SplitSupply::gather(Lot& lot) {
  constexpr std::uint64_t enough_bytes = std::uint64_t{128} << 10;
  // The starts of only so many sections are remembered, and each shard may have several splits unsettled.
  const std::size_t most = std::clamp<std::size_t>(1024 / shards_, 1, 256);
  const auto is_from_sender = [](const io::Split& split) {
    // A range of messages takes a position for each offset, even those that the broker no longer has.
    return split.arrival.sender != 0 && split.path.empty() && split.end - split.begin < enough_bytes / 4;
  };
  if (lot.sections.size() != 1 || !is_from_sender(lot.sections.front())) return;
  std::uint64_t bytes = lot.sections.front().bytes.size();
  while (bytes < enough_bytes && lot.sections.size() < most && (!entries_.empty() || pull())) {
    std::optional<io::Split>& split = entries_.front().split;
    if (!split || !is_from_sender(*split) || entries_.front().skips != lot.skips) return;
    bytes += split->bytes.size();
    lot.sections.push_back(std::move(*split));
    entries_.pop_front();
    ++first_id_;
  }
}

std::optional<SplitSupply::Lot> SplitSupply::take_from(Entry& entry) {
  if (entry.declined) return cut_here(entry);
  Lot lot;
  if (entry.split) {
    lot.sections.push_back(std::move(*entry.split));
  } else if (entry.pieces != 0) {
    --entry.pieces;
    lot.holder = entry.shard;
  } else {
    return std::nullopt;
  }
  return lot;
}

std::optional<SplitSupply::Lot> SplitSupply::cut_here(Entry& entry) {
  io::Cutter& cutter = cutter_ ? *cutter_ : cutter_.emplace(request_, entry.bundle.value(), wake_);
  Lot lot{cutter.next()};
  entry.complete = cutter.ended();
  entry.failure = cutter.failure();
  if (lot.sections.empty()) return std::nullopt;
  return lot;
}

bool SplitSupply::look_ahead(const Turns& turns, const Order& order) {
  const std::pair before(entries_.size(), ordered_);
  // Bytes stay with the source until a shard has room for them.
  const auto is_light = [](const Entry& entry) { return entry.split ? !entry.split->path.empty() : !!entry.bundle; };
  for (bool pulled = true; pulled;) {
    pulled =
        !failure_ && !entries_.empty() && entries_.size() < shards_ * depth_ && is_light(entries_.back()) && pull();
  }
  for (ordered_ = std::max(ordered_, first_id_); !failure_ && ordered_ - first_id_ < entries_.size(); ++ordered_) {
    const std::size_t ahead = ordered_ - first_id_;
    Entry& entry = entries_[ahead];
    if (!entry.bundle) continue;
    if (!entry.bundle->is_small) aligned_from_ = ordered_ + 1;
    // While each entry gives one split, a bundle goes to the shard that will get its piece, and no bytes move.
    entry.shard = aligned_from_ <= first_id_ ? turns.owner(ahead) : std::optional(rotation_++ % shards_);
    if (!entry.shard) break;
    order(*entry.shard, {ordered_, *entry.bundle, ahead != 0 && shards_ > 1});
  }
  return before != std::pair(entries_.size(), ordered_);
}

void SplitSupply::receive(message::Offer offer) {
  Entry& entry = entries_.at(offer.id - first_id_);
  entry.pieces += offer.has_piece ? 1 : 0;
  entry.complete = offer.last;
  entry.failure = std::move(offer.failure);
}

void SplitSupply::receive(const message::Decline& decline) { entries_.at(decline.id - first_id_).declined = true; }

}  // namespace cleave::worker
