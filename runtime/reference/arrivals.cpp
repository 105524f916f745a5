#include "runtime/reference/arrivals.hpp"

#include <algorithm>

#include "runtime/io/source.hpp"

namespace cleave::reference {

void Arrivals::take(const io::Arrival& arrival) {
  arrival_ = arrival;
  switch (arrival.tidings) {
    case io::Tidings::Rows:
    case io::Tidings::Joined: senders_[arrival.sender].idle = false; break;
    case io::Tidings::Idle: senders_[arrival.sender].idle = true; break;
    case io::Tidings::Left: senders_.erase(arrival.sender); break;
    // It resumes no earlier run.
    case io::Tidings::Forgotten: break;
    case io::Tidings::Clock:
      if (arrival.lead || stamps_watermark()) newest_ = std::max(newest_, arrival.time.value());
      break;
  }
  follow_senders();
}

void Arrivals::follow_senders() {
  std::int64_t least = furthest_;
  for (const auto& [number, sender] : senders_) {
    if (!sender.idle) least = std::min(least, sender.newest);
  }
  newest_ = std::max(newest_, least);
}

std::optional<std::string> Arrivals::judge(Values& row) {
  if (arrival_.stamp) {
    last_stamp_ = std::max({last_stamp_ + 1, arrival_.time.value(), stamps_watermark() ? newest_ : INT64_MIN});
    row[*arrival_.stamp] = Value(last_stamp_);
  }
  if (!input_.watermark || stamps_watermark()) return std::nullopt;
  const auto [field, allowance] = *input_.watermark;
  const std::int64_t time = row[field].integer();
  std::int64_t& own = senders_[arrival_.sender].newest;
  own = std::max(own, time);
  furthest_ = std::max(furthest_, time);
  follow_senders();
  if (__int128_t{newest_} - time <= allowance) return std::nullopt;
  return io::late_reason(input_.fields[field], time, newest_, allowance);
}

}  // namespace cleave::reference
