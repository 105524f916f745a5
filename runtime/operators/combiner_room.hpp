#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>

#include "runtime/aggregates/combiner.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/spill/budget.hpp"

namespace cleave::operators {

/// What a table may take that is only there for speed.
inline std::size_t small_table_bytes(const Context& context) {
  constexpr std::size_t budget_shares = 8;
  const std::size_t share = context.budget != nullptr ? context.budget->bytes() / budget_shares : SIZE_MAX;
  return std::min(aggregates::max_combined_bytes, share);
}

/// A combiner never spills. It keeps its table to a small share of the budget, by emptying it.
class CombinerRoom {
 public:
  /// The key is so many leading columns.
  CombinerRoom(const Context& context, std::size_t keys) : keys_(keys), most_bytes_(small_table_bytes(context)) {}

  /// These rows gave the table so many new keys.
  void note(const columns::Batch& batch, std::size_t new_keys) {
    if (new_keys == 0) return;
    const auto first = batch.columns.begin();
    const columns::Batch sample{std::min(batch.rows, sampled_rows), {first, std::next(first, keys_)}};
    key_bytes_ += new_keys * (entry_bytes + columns::weigh(sample) / sample.rows);
  }
  [[nodiscard]] bool is_full(std::size_t value_bytes) const { return key_bytes_ + value_bytes >= most_bytes_; }
  void clear() { key_bytes_ = 0; }

 private:
  static constexpr std::size_t entry_bytes = 32;
  static constexpr std::size_t sampled_rows = 256;

  std::size_t keys_;
  std::size_t most_bytes_;
  std::size_t key_bytes_ = 0;
};

}  // namespace cleave::operators
