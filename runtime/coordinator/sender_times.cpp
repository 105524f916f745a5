#include "runtime/coordinator/sender_times.hpp"

#include <algorithm>
#include <limits>

#include "runtime/worker/reading/lateness.hpp"

namespace cleave::worker {
namespace {

constexpr std::int64_t no_ceiling = std::numeric_limits<std::int64_t>::max();

std::int64_t at_most_ceiling(__int128_t time) {
  return static_cast<std::int64_t>(std::min<__int128_t>(time, no_ceiling));
}

}  // namespace

void SenderTimes::take_mark(const io::Arrival& arrival, const std::string& name) {
  const std::uint64_t number = arrival.sender;
  const auto sender = senders_.find(number);
  switch (arrival.tidings) {
    case io::Tidings::Rows: break;
    case io::Tidings::Joined:
      senders_[number].name = name;
      set_idle(number, senders_[number], false);
      break;
    case io::Tidings::Idle:
    case io::Tidings::Left:
      if (sender == senders_.end()) break;
      set_idle(number, sender->second, true);
      if (arrival.tidings == io::Tidings::Left) senders_.erase(sender);
      break;
    case io::Tidings::Forgotten:
      senders_.clear();
      active_.clear();
      furthest_ = newest_;
      break;
    case io::Tidings::Clock:
      if (!stamps_watermark(arrival) && !(watermark_ && arrival.lead)) break;
      stamped_ |= stamps_watermark(arrival);
      newest_ = std::max(newest_, arrival.time.value());
      break;
  }
  follow_senders();
}

message::SectionTimes SenderTimes::take_rows(const io::Arrival& arrival, const message::SectionSummary& section) {
  constexpr std::uint64_t most_bytes_ahead = std::uint64_t{256} << 10;
  const std::uint64_t number = arrival.sender;
  Sender& sender = senders_[number];
  if (sender.name.empty()) sender.name = section.name;
  set_idle(number, sender, false);
  const std::int64_t first_stamp = arrival.stamp ? take_stamps(arrival, section.extent.records) : 0;
  if (!watermark_) return {.first_stamp = first_stamp};
  if (stamps_watermark(arrival)) {
    stamped_ = true;
    raise(number, sender, newest_ = next_stamp_);
    return {first_stamp, no_ceiling, first_stamp};
  }
  // An upgrade may have dropped `stamp=`, and the watermark must not go back for that.
  if (std::exchange(stamped_, false)) newest_ = newest_for(newest_);

  auto other = active_.begin();
  if (other->second == number) ++other;
  const message::SectionTimes times{newest_, other == active_.end() ? no_ceiling : other->first, first_stamp};
  sender.bytes_ahead = section.bytes + (sender.newest > newest_ ? sender.bytes_ahead : 0);
  raise(number, sender, section.newest);
  follow_senders();
  if (sender.newest > newest_ && sender.bytes_ahead > most_bytes_ahead) ahead_.insert(number);
  return times;
}

std::int64_t SenderTimes::take_stamps(const io::Arrival& arrival, std::int64_t count) {
  const std::int64_t first =
      std::max({next_stamp_, arrival.time.value(), stamps_watermark(arrival) ? newest_ : earliest_time});
  next_stamp_ = at_most_ceiling(__int128_t{first} + count);
  return first;
}

void SenderTimes::set_idle(std::uint64_t number, Sender& sender, bool idle) {
  if (std::exchange(sender.idle, idle) == idle) return;
  if (idle) {
    active_.erase({sender.newest, number});
  } else {
    active_.emplace(sender.newest, number);
  }
}

void SenderTimes::raise(std::uint64_t number, Sender& sender, std::int64_t newest) {
  if (newest <= sender.newest) return;
  auto entry = active_.extract({sender.newest, number});
  entry.value().first = sender.newest = newest;
  active_.insert(std::move(entry));
  furthest_ = std::max(furthest_, newest);
}

/// With nobody to wait for, all rows so far count, so it does not matter which sender was the last to go.
void SenderTimes::follow_senders() {
  newest_ = std::max(newest_, active_.empty() ? furthest_ : active_.begin()->first);
}

std::int64_t SenderTimes::watermark() const { return watermark_after(newest_, allowance()); }

std::int64_t SenderTimes::newest_for(std::int64_t watermark) const {
  return at_most_ceiling(__int128_t{watermark} + allowance());
}

io::Pace SenderTimes::pace() {
  std::erase_if(ahead_, [this](std::uint64_t number) {
    const auto sender = senders_.find(number);
    return sender == senders_.end() || sender->second.newest <= newest_;
  });
  if (ahead_.empty()) return {};
  return {.ahead = {ahead_.begin(), ahead_.end()}, .behind = active_.begin()->second};
}

std::optional<std::int64_t> SenderTimes::shown_watermark(std::int64_t newest) const {
  if (!watermark_ || newest == earliest_time) return {};
  return watermark_after(newest, allowance());
}

InputProgress SenderTimes::progress(std::size_t input, const io::Backlogs& backlogs) const {
  InputProgress progress{input, shown_watermark(newest_)};
  progress.senders.reserve(senders_.size());
  for (const auto& [number, sender] : senders_) {
    const std::optional<std::int64_t> watermark = shown_watermark(sender.newest);
    const std::int64_t lag = watermark ? at_most_ceiling(__int128_t{furthest_} - sender.newest) : 0;
    const auto backlog = backlogs.contains(number) ? std::optional(backlogs.at(number)) : std::nullopt;
    progress.senders.push_back({number, sender.name, watermark, lag, backlog, sender.idle});
  }
  return progress;
}

void SenderTimes::save(checkpoint::InputMark& mark) const {
  mark.newest = newest_;
  mark.furthest = furthest_;
  mark.stamped = stamped_;
  mark.next_stamp = next_stamp_;
  for (const auto& [number, sender] : senders_)
    mark.senders.push_back({number, sender.name, sender.newest, sender.idle});
}

void SenderTimes::restore(const checkpoint::InputMark& mark) {
  newest_ = mark.newest;
  furthest_ = mark.furthest;
  stamped_ = mark.stamped;
  next_stamp_ = mark.next_stamp;
  for (const auto& [number, name, newest, idle] : mark.senders)
    set_idle(number, senders_[number] = {name, newest}, idle);
}

}  // namespace cleave::worker
