#include "planner/calendar/zone.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <span>
#include <tuple>
#include <utility>

#include "planner/calendar/dates.hpp"
#include "planner/ir/error.hpp"

// The rules are stored as the XXH3 of the rest, and then as numbers in LEB128: whether they repeat, and each period.
// Most periods start as long after the one before as some earlier period did, and have its offset and abbreviation.
// Such a step is written as its number. A new step takes the next number, and is then spelled out.
namespace cleave::calendar {
namespace {

using Digest = std::uint64_t;
using Step = std::tuple<std::int64_t, std::int32_t, std::string>;

constexpr std::int64_t era_seconds = era_days * day_seconds;

void append_number(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

std::uint64_t take_number(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    ensure(!bytes.empty() && shift < 64, "the rules of a zone are whole");
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

std::string encode_rules(std::span<const Zone::Period> periods, bool repeat) {
  std::string out(sizeof(Digest), '\0');
  append_number(out, repeat ? 1 : 0);
  std::map<Step, std::size_t> steps;
  std::int64_t last_start = 0;
  for (const auto& [start, offset, abbreviation] : periods) {
    const std::int64_t wait = start - std::exchange(last_start, start);
    const auto [step, is_new] = steps.try_emplace({wait, offset, abbreviation}, steps.size());
    append_number(out, step->second);
    if (!is_new) continue;
    append_number(out, static_cast<std::uint64_t>(wait));
    append_number(out, offset + day_seconds);
    append_number(out, abbreviation.size());
    out += abbreviation;
  }
  const Digest digest = XXH3_64bits(out.data() + sizeof(Digest), out.size() - sizeof(Digest));
  std::memcpy(out.data(), &digest, sizeof digest);
  return out;
}

Zone decode_rules(Digest digest, std::string_view bytes) {
  ensure(digest == XXH3_64bits(bytes.data(), bytes.size()), "the rules of a zone are undamaged");
  const bool repeat = take_number(bytes) != 0;
  std::vector<Step> steps;
  std::vector<Zone::Period> periods;
  for (std::int64_t start = 0; !bytes.empty();) {
    const std::uint64_t number = take_number(bytes);
    if (number == steps.size()) {
      const auto wait = static_cast<std::int64_t>(take_number(bytes));
      const auto offset = static_cast<std::int32_t>(take_number(bytes) - day_seconds);
      const std::uint64_t size = take_number(bytes);
      steps.emplace_back(wait, offset, bytes.substr(0, size));
      bytes = bytes.substr(size);
    }
    const auto& [wait, offset, abbreviation] = steps.at(number);
    periods.push_back({start += wait, offset, abbreviation});
  }
  return {std::move(periods), repeat};
}

Zone::Table table_of(std::span<const Zone::Period> periods, bool repeat) {
  ensure(!periods.empty() && periods.size() <= std::numeric_limits<std::uint16_t>::max(), "a zone has some periods");
  Zone::Table table;
  table.repeats = repeat;
  for (std::size_t next = 1; next < periods.size(); ++next) {
    table.ends.push_back(periods[next].start);
    table.local_ends.push_back(periods[next].start + std::max(periods[next - 1].offset, periods[next].offset));
  }
  if (!table.ends.empty()) {
    // A local time is within a day of its instant, so these bounds serve both.
    table.begin = table.ends.front() - day_seconds;
    table.end = table.ends.back() + (repeat ? -day_seconds : day_seconds);
  }
  table.ends.push_back(std::numeric_limits<std::int64_t>::max());
  table.local_ends.push_back(table.ends.back());
  for (const Zone::Period& period : periods) table.offsets.push_back(period.offset);
  std::uint16_t period = 0;
  for (std::int64_t start = table.begin; start <= table.end; start += 1 << Zone::Table::bucket_shift) {
    while (table.ends[period] <= start - day_seconds) ++period;
    table.buckets.push_back(period);
  }
  return table;
}

}  // namespace

Zone::Zone(std::vector<Period> periods, bool repeat)
    : periods_(std::move(periods)), table_(table_of(periods_, repeat)), rules_(encode_rules(periods_, repeat)) {}

const Zone& Zone::utc() {
  static const Zone zone({{.abbreviation = "UTC"}}, false);
  return zone;
}

const Zone& Zone::with_rules(std::string_view rules) {
  ensure(rules.size() > sizeof(Digest), "the rules of a zone are whole");
  Digest digest = 0;
  std::memcpy(&digest, rules.data(), sizeof digest);
  thread_local std::map<Digest, const Zone*> seen;
  if (const auto found = seen.find(digest); found != seen.end()) return *found->second;
  static std::mutex mutex;
  static std::map<Digest, Zone> made;
  const std::lock_guard lock(mutex);
  return *(seen[digest] = &made.try_emplace(digest, decode_rules(digest, rules.substr(sizeof digest))).first->second);
}

std::optional<std::int64_t> Zone::instant_of(std::int64_t local, std::string_view abbreviation) const {
  const std::size_t earlier = find(table_.local_ends, local);
  for (const std::size_t index : {earlier, std::min(earlier + 1, periods_.size() - 1)}) {
    const std::int64_t instant = local - periods_[index].offset;
    const Period& period = period_at(instant);
    if (period.offset == periods_[index].offset && period.abbreviation == abbreviation) return instant;
  }
  return {};
}

std::size_t Zone::find(const std::vector<std::int64_t>& ends, std::int64_t second) const {
  if (second > table_.end)
    second = table_.end - (table_.repeats ? era_seconds - (second - table_.end) % era_seconds : 0);
  std::size_t period = table_.buckets[std::max<std::int64_t>(second - table_.begin, 0) >> Table::bucket_shift];
  period += second >= ends[period] ? 1 : 0;
  while (second >= ends[period]) ++period;
  return period;
}

}  // namespace cleave::calendar
