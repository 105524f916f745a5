#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "runtime/state/last_rows.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {

/// What a scan with deadlines holds for each key: its states, the last of which is its deadline, and the row that its
/// expiry will repeat. The generated code starts a key again if its deadline has come, so that of a free slot is the
/// earliest time.
class TimedStates {
 public:
  static constexpr bool one_row_a_key = true;

  TimedStates(state::Records records, plan::RecordColumn deadline, std::vector<ir::Field> repeated);

  [[nodiscard]] const state::Records& records() const { return records_; }
  [[nodiscard]] std::optional<std::int64_t> deadline(std::uint32_t slot) const {
    const std::byte* const record = records_.at(slot);
    if (record[deadline_.null_offset] != std::byte{0}) return std::nullopt;
    return *reinterpret_cast<const std::int64_t*>(record + deadline_.offset);
  }
  [[nodiscard]] bool is_free(std::uint32_t slot) const {
    return deadline(slot) == std::numeric_limits<std::int64_t>::min();
  }
  [[nodiscard]] state::LastRows& last_rows() { return last_rows_; }

  void grow_to(std::size_t slots);
  /// The slots keep the memory of their texts, for the next keys.
  void erase(columns::Rows slots);
  void clear();

  [[nodiscard]] std::vector<ir::Field> fields() const;
  void save(columns::Rows slots, const state::ValueSink& sink) const;
  void restore(columns::Rows slots, state::SavedValues values);

 private:
  void mark_free(std::size_t slot);

  state::Records records_;
  plan::RecordColumn deadline_;
  std::vector<ir::Field> repeated_;
  state::LastRows last_rows_;
  std::size_t slots_ = 0;
};

}  // namespace cleave::operators
