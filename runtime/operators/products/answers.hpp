#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/columns/fields.hpp"
#include "runtime/state/row_store.hpp"
#include "runtime/state/slots.hpp"

namespace cleave::operators {

/// One round's values for the match keys of a shard's edges. The place of a key's first row is the key's number, and
/// any others are chained to that.
class Answers {
 public:
  /// Without `repeats`, no key gets two rows.
  Answers(columns::Fields values, bool repeats);

  /// Makes room for so many keys, none of which has a row.
  void start(std::size_t keys);
  /// The first column has the numbers of the keys, and the others the values.
  void add(const columns::Batch& batch);

  [[nodiscard]] bool has_one_each() const { return places_ == has_row_.size() && answered_ == places_; }
  [[nodiscard]] std::optional<std::uint32_t> first_unanswered() const;
  /// The places of a key's rows, and then `absent`.
  [[nodiscard]] std::uint32_t first(std::uint32_t key) const { return has_row_[key] != 0 ? key : state::absent; }
  [[nodiscard]] std::uint32_t next(std::uint32_t place) const { return next_.empty() ? state::absent : next_[place]; }
  [[nodiscard]] const state::RowStore& rows() const { return rows_; }

 private:
  std::uint32_t chain(std::uint32_t key);

  state::RowStore rows_;
  bool repeats_;
  bool has_payloads_;  ///< Texts or arrays, which must be dropped after each round.
  std::size_t places_ = 0;
  std::size_t answered_ = 0;  ///< Keys.
  std::vector<std::uint8_t> has_row_;
  columns::RowList next_;  ///< Empty until a key repeats.
  columns::RowList placed_;
};

}  // namespace cleave::operators
