#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "planner/plan/actions.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {

/// How Min, Max, MinBy and MaxBy choose a row. Its *entry* is its encoded rank, if that has one apart from its value,
/// and then the encoded value. The least bytes are the best.
class RowRanking {
 public:
  /// The aggregate must outlive it.
  explicit RowRanking(const plan::Aggregate& aggregate) : aggregate_(aggregate) {}

  [[nodiscard]] columns::EncodedRows encode(std::span<const columns::Column> arguments, std::size_t rows) const {
    const std::array<columns::Collated, 2> both{{{&arguments.back(), rank_order()}, {arguments.data(), value_order()}}};
    return {std::span(both).last(arguments.size()), rows};
  }

  /// The results, from the start of each chosen entry, which it moves past it. That is null where there is none.
  [[nodiscard]] columns::Column values_of(std::span<const char*> entries) const {
    const auto& types = aggregate_.argument_types;
    if (types.size() == 2) columns::decode(types[1], rank_order(), entries, true);
    return columns::decode(types[0], value_order(), entries, aggregate_.result.optional);
  }

 private:
  [[nodiscard]] columns::Collation descending_for(ir::Reducer reducer) const {
    return aggregate_.reducer == reducer ? columns::Collation::Descending : columns::Collation::Ascending;
  }
  [[nodiscard]] columns::Collation rank_order() const { return descending_for(ir::Reducer::MaxBy); }
  [[nodiscard]] columns::Collation value_order() const { return descending_for(ir::Reducer::Max); }

  const plan::Aggregate& aggregate_;
};

}  // namespace cleave::aggregates
