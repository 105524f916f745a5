#include "runtime/worker/inbox.hpp"

#include <algorithm>

#include "runtime/worker/merge.hpp"

namespace cleave::worker {

Inbox::Inbox(Post& post, plan::StageId stage, Senders senders, bool merges)
    : post_(post), stage_(stage), senders_(senders), merges_(merges), channels_(senders.count), open_(senders.count) {}

void Inbox::receive(transport::Peer from, message::Rows rows, data::Batch batch) {
  const std::size_t sender = from - senders_.first;
  Channel& channel = channels_.at(sender);
  ensure(!channel.ending && rows.frontier >= channel.frontier, "a channel went on past its end or its frontier");
  channel.frontier = std::move(rows.frontier);
  channel.ending = rows.ending;
  if (merges_ && !ended_ && rows.watermark > channel.watermark) {
    std::int64_t& promised = watermarks_.try_emplace(channel.frontier, earliest_time).first->second;
    promised = std::max(promised, rows.watermark);
  }
  channel.watermark = rows.watermark;
  if (rows.ending) --open_;
  cut_ |= rows.ending == Ending::Cut;
  if (batch.rows != 0) {
    channel.parcels.push_back({std::move(batch), rows.cost});
    if (ended_) pop(sender);
  }
  changed_ = true;
}

void Inbox::restart() {
  std::ranges::fill(channels_, Channel{});
  open_ = channels_.size();
  frontier_.clear();
  watermarks_.clear();
  changed_ = cut_ = ended_ = false;
}

std::optional<Inbox::Release> Inbox::release() {
  if (!changed_ || ended_) return std::nullopt;
  changed_ = false;
  Release released = merges_ ? release_merged() : release_as_they_are();
  if (released.ending) {
    ended_ = true;
    for (std::size_t sender = 0; sender < channels_.size(); ++sender) {
      while (!channels_[sender].parcels.empty()) pop(sender);
    }
  }
  return released;
}

Inbox::Release Inbox::release_as_they_are() {
  Release released;
  for (std::size_t sender = 0; sender < channels_.size(); ++sender) {
    for (std::deque<Parcel>& parcels = channels_[sender].parcels; !parcels.empty(); pop(sender)) {
      released.batches.push_back(std::move(parcels.front().batch));
    }
  }
  if (open_ == 0) {
    released.ending = cut_ ? Ending::Cut : Ending::Whole;
    return released;
  }
  released.watermark = std::numeric_limits<std::int64_t>::max();
  for (const Channel& channel : channels_) {
    if (channel.ending != Ending::Whole) released.watermark = std::min(released.watermark, channel.watermark);
  }
  return released;
}

Inbox::Release Inbox::release_merged() {
  // A cut channel keeps its frontier: rows past it would stand after a gap.
  const Channel* lowest = nullptr;
  for (const Channel& channel : channels_) {
    if (channel.ending == Ending::Whole) continue;
    const int order = lowest == nullptr ? -1 : channel.frontier.compare(lowest->frontier);
    if (order < 0 || (order == 0 && channel.ending)) lowest = &channel;
  }
  Release released;
  if (lowest == nullptr || lowest->ending) released.ending = lowest == nullptr ? Ending::Whole : Ending::Cut;
  if (lowest != nullptr) {
    while (!watermarks_.empty() && watermarks_.begin()->first <= lowest->frontier) {
      released.watermark = std::max(released.watermark, watermarks_.extract(watermarks_.begin()).mapped());
    }
    if (lowest->frontier == frontier_) return released;
    released.frontier = frontier_ = lowest->frontier;
  }
  std::vector<std::vector<data::Batch>> runs(channels_.size());
  for (std::size_t sender = 0; sender < channels_.size(); ++sender) {
    std::deque<Parcel>& parcels = channels_[sender].parcels;
    while (!parcels.empty() && move_below(parcels.front().batch, released.frontier, runs[sender])) pop(sender);
  }
  merge_runs(std::move(runs), released.batches);
  return released;
}

std::vector<data::Batch> Inbox::held() const {
  std::vector<data::Batch> batches;
  for (const Channel& channel : channels_) {
    for (const Parcel& parcel : channel.parcels) batches.push_back(parcel.batch);
  }
  return batches;
}

void Inbox::pop(std::size_t sender) {
  Channel& channel = channels_[sender];
  channel.owed += channel.parcels.front().cost;
  channel.parcels.pop_front();
  if (!channel.ending && channel.owed * 4 >= senders_.window) {
    post_.send(senders_.first + sender, message::Refund{stage_, std::exchange(channel.owed, 0)});
  }
}

}  // namespace cleave::worker
