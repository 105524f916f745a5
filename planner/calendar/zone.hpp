#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleave::calendar {

/// The rules of a time zone, as plain data that needs no database. All its numbers are seconds: an instant counts them
/// from 1970 in UTC, and a local time from 1970 on the zone's clocks.
class Zone {
 public:
  /// A stretch of time in which the clocks are not changed.
  struct Period {
    std::int64_t start = 0;   ///< That of the first period means nothing.
    std::int32_t offset = 0;  ///< East of UTC, and less than a day.
    std::string abbreviation;
  };

  /// How a period is found. Generated code has a copy, and searches it in the same way.
  struct Table {
    static constexpr int bucket_shift = 23;  ///< 97 days, in which the clocks are seldom changed twice.

    std::int64_t begin = 0;  ///< Of the first bucket. Earlier times are in the first period.
    std::int64_t end = 0;    ///< Later times are in the last period, or if it `repeats`, as they were 400 years before.
    bool repeats = false;
    std::vector<std::uint16_t> buckets;    ///< A period that is not after that of any instant or local time in each.
    std::vector<std::int64_t> ends;        ///< Of each period.
    std::vector<std::int64_t> local_ends;  ///< The same, after the local times that are then repeated or skipped.
    std::vector<std::int32_t> offsets;
  };

  /// There is at least one period. If they `repeat`, the last starts 400 years after another that is like it.
  Zone(std::vector<Period> periods, bool repeat);

  static const Zone& utc();
  /// The zone whose `rules` these are. It lasts as long as the process, and is found quickly enough for each value.
  static const Zone& with_rules(std::string_view rules);

  /// What travels with plans and splits, and is stored in checkpoints.
  [[nodiscard]] const std::string& rules() const { return rules_; }
  [[nodiscard]] const Table& table() const { return table_; }

  [[nodiscard]] const Period& period_at(std::int64_t instant) const { return periods_[find(table_.ends, instant)]; }
  /// A local time that occurs twice is the earlier, and one that is skipped moves forward by the gap.
  [[nodiscard]] std::int64_t instant_of(std::int64_t local) const {
    return local - table_.offsets[find(table_.local_ends, local)];
  }
  /// The instant at which the clocks show that time under that abbreviation, if they ever do.
  [[nodiscard]] std::optional<std::int64_t> instant_of(std::int64_t local, std::string_view abbreviation) const;

 private:
  [[nodiscard]] std::size_t find(const std::vector<std::int64_t>& ends, std::int64_t second) const;

  std::vector<Period> periods_;
  Table table_;
  std::string rules_;
};

}  // namespace cleave::calendar
