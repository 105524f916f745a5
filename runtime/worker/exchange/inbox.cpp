#include "runtime/worker/exchange/inbox.hpp"

#include <algorithm>

#include "planner/plan/in_step.hpp"
#include "runtime/columns/merge.hpp"
#include "runtime/columns/times.hpp"

namespace cleave::worker {
namespace {

/// Raises each watermark to the one with the same index in `newer`.
void raise_watermarks(std::vector<std::int64_t>& times, const std::vector<std::int64_t>& newer) {
  times.resize(std::max(times.size(), newer.size()), earliest_time);
  for (std::size_t flow = 0; flow < newer.size(); ++flow) times[flow] = std::max(times[flow], newer[flow]);
}

}  // namespace

Inbox::Inbox(const Mailbox& mailbox, Senders senders, bool merges, Completer complete)
    : plan_(mailbox.plan()),
      first_(senders.first),
      merges_(merges),
      complete_(std::move(complete)),
      channels_(senders.count),
      open_(senders.count) {}

void Inbox::serve(plan::StageId stage) {
  if (merges_ && plan::advances_unevenly(plan_, stage)) uneven_ = &plan_.stages[stage];
}

void Inbox::receive(Message message) {
  changed_ = true;
  if (merges_) {
    Channel& channel = take_marks(message);
    if (message.slice.rows != 0 && !ended_) channel.slices.push_back({std::move(message)});
  } else {
    ensure(!ended_, "a parcel came after the last");
    ++parcels_;
    arrivals_.push_back(std::move(message));
  }
}

Inbox::Channel& Inbox::take_marks(Message& message) {
  auto& marks = std::get<message::Rows>(message.envelope);
  Channel& channel = channels_.at(message.from - first_);
  ensure(!channel.ending && marks.frontier >= channel.frontier, "a channel went on past its end or its frontier");
  channel.frontier = std::move(marks.frontier);
  channel.ending = marks.ending;
  if (merges_ && uneven_ == nullptr && !ended_ && marks.watermarks != channel.watermarks)
    raise_watermarks(watermarks_[channel.frontier], marks.watermarks);
  channel.watermarks = std::move(marks.watermarks);
  if (marks.ending) --open_;
  cut_ |= marks.ending == Ending::Cut;
  return channel;
}

void Inbox::end_after(std::uint32_t parcels, Ending ending) {
  ensure(!merges_ && !last_parcel_, "an exchange's senders ended twice");
  last_parcel_ = parcels;
  cut_ |= ending == Ending::Cut;
  changed_ = true;
}

void Inbox::restart() {
  // Senders whose ends are folded leave no marks.
  if (!last_parcel_) std::ranges::fill(channels_, Channel{});
  open_ = channels_.size();
  parcels_ = 0;
  last_parcel_.reset();
  frontier_.clear();
  watermarks_.clear();
  changed_ = cut_ = ended_ = false;
}

std::optional<Inbox::Release> Inbox::release() {
  if (!changed_ || ended_) return std::nullopt;
  Release released = merges_ ? release_merged() : release_as_they_came();
  changed_ = !arrivals_.empty();
  ended_ = released.ending.has_value();
  if (uneven_ != nullptr && !ended_) {
    keep_unmerged();
    released.watermarks = lowest_watermarks();
  }
  if (ended_ && merges_) {
    for (Channel& channel : channels_) channel.slices.clear();
  }
  return released;
}

Inbox::Release Inbox::release_as_they_came() {
  Release released;
  for (std::size_t rows = 0, bytes = 0;
       rows < columns::batch_rows && bytes < columns::batch_bytes && !arrivals_.empty(); arrivals_.pop_front()) {
    Message& message = arrivals_.front();
    take_marks(message);
    if (message.slice.rows != 0) released.batches.push_back(rows_of(message));
    rows += message.slice.rows;
    bytes += message.slice.bytes.size();
  }
  if (arrivals_.empty() && last_parcel_ == parcels_) open_ = 0;
  if (open_ == 0) {
    released.ending = cut_ ? Ending::Cut : Ending::Whole;
  } else {
    released.watermarks = lowest_watermarks();
  }
  return released;
}

std::vector<std::int64_t> Inbox::lowest_watermarks() const {
  std::optional<std::vector<std::int64_t>> lowest;
  for (const Channel& channel : channels_) {
    if (channel.ending == Ending::Whole) continue;
    if (!lowest) lowest = channel.watermarks;
    lowest->resize(std::min(lowest->size(), channel.watermarks.size()));
    if (lowest->empty()) break;
    for (std::size_t flow = 0; flow < lowest->size(); ++flow)
      (*lowest)[flow] = std::min((*lowest)[flow], channel.watermarks[flow]);
  }
  for (const Channel& channel : channels_) {
    for (const Unmerged& slice : channel.slices) {
      for (std::size_t flow = 0; flow < lowest.value().size(); ++flow)
        (*lowest)[flow] = std::min((*lowest)[flow], slice.least.value()[flow]);
    }
  }
  return std::move(lowest).value();
}

void Inbox::keep_unmerged() {
  for (Channel& channel : channels_) {
    for (auto& [message, least] : channel.slices) {
      if (least) continue;
      const columns::Batch rows = unpack_slice(plan_, std::get<message::Rows>(message.envelope), message.slice);
      message.slice = {.rows = message.slice.rows, .batch = rows};
      least.emplace();
      for (const plan::WatermarkFlow& flow : uneven_->watermarks) {
        least->push_back(rows.uncombined ? earliest_time
                                         : columns::least_time(rows.columns.at(flow.column), rows.rows));
      }
    }
  }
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
      raise_watermarks(released.watermarks, watermarks_.extract(watermarks_.begin()).mapped());
    }
    if (lowest->frontier == frontier_) return released;
    released.frontier = frontier_ = lowest->frontier;
  }
  std::vector<std::vector<columns::Batch>> runs;
  for (Channel& channel : channels_) {
    if (!channel.slices.empty()) runs.emplace_back();
    for (; !channel.slices.empty(); channel.slices.pop_front()) {
      Message& message = channel.slices.front().message;
      std::optional<columns::Batch>& rest = message.slice.batch;
      if (!rest) rest = unpack_slice(plan_, std::get<message::Rows>(message.envelope), message.slice);
      const std::size_t before = runs.back().size();
      const bool is_spent = move_below(*rest, released.frontier, runs.back());
      if (runs.back().size() > before) channel.slices.front().least.reset();
      if (complete_ && runs.back().size() > before) complete_(runs.back().back(), message.from - first_);
      if (!is_spent) break;
    }
  }
  merge_runs(std::move(runs), released.batches);
  return released;
}

columns::Batch Inbox::rows_of(const Message& message) const {
  const auto& envelope = std::get<message::Rows>(message.envelope);
  columns::Batch batch = unpack_slice(plan_, envelope, message.slice);
  if (complete_ && !envelope.relayed) complete_(batch, message.from - first_);
  return batch;
}

std::vector<columns::Batch> Inbox::held() const {
  std::vector<columns::Batch> batches;
  for (const Message& message : arrivals_) {
    if (message.slice.rows != 0) batches.push_back(rows_of(message));
  }
  for (const Channel& channel : channels_) {
    for (const Unmerged& slice : channel.slices) batches.push_back(rows_of(slice.message));
  }
  return batches;
}

}  // namespace cleave::worker
