#include "runtime/io/filters/row_filter.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "runtime/io/filters/column_tests.hpp"

namespace cleave::io {
namespace {

/// A clause is judged after so many rows. If more than this share of them passed, it rests for many more.
constexpr std::size_t judged_rows = 2048;
constexpr double useless_share = 0.7;
constexpr std::size_t resting_rows = std::size_t{1} << 17;
/// Of a key filter, where a comparison costs 1.
constexpr double key_test_cost = 4;

void add_tested_fields(const ir::Condition& condition, std::vector<std::size_t>& fields) {
  if (condition.test == ir::Condition::Test::All || condition.test == ir::Condition::Test::Any) {
    for (const ir::Condition& part : condition.parts) add_tested_fields(part, fields);
  } else if (std::ranges::find(fields, condition.field) == fields.end()) {
    fields.push_back(condition.field);
  }
}

/// For each byte, the places of its set bits.
constexpr auto set_bit_places = [] {
  std::array<std::array<std::uint32_t, 8>, 256> all{};
  for (unsigned byte = 0; byte < all.size(); ++byte) {
    for (unsigned bit = 0, count = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) all[byte][count++] = bit;
    }
  }
  return all;
}();

/// The rows whose flag is 1. The flags are padded with zeros to a multiple of 8.
columns::RowList flagged_rows(const std::uint8_t* flags, std::size_t rows) {
  std::uint32_t total = 0;
  for (std::size_t row = 0; row < rows; ++row) total += flags[row];
  columns::RowList chosen(total + 8);
  std::uint32_t* next = chosen.data();
  for (std::uint32_t row = 0; row < rows; row += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, flags + row, sizeof eight);
    // One product gathers the flags as bits in its top byte, and the other their sum.
    std::array<std::uint32_t, 8> places = set_bit_places[eight * 0x0102040810204080 >> 56];
    for (std::uint32_t& place : places) place += row;
    std::memcpy(next, places.data(), sizeof places);
    next += eight * 0x0101010101010101 >> 56;
  }
  chosen.resize(total);
  return chosen;
}

void look_up_verdicts(const std::uint8_t* __restrict verdicts, const std::uint32_t* __restrict indices,
                      std::size_t rows, std::uint8_t* __restrict passes) {
#pragma GCC unroll 8
  for (std::size_t row = 0; row < rows; ++row) passes[row] = verdicts[indices[row]];
}

/// `passes(place, row)` is 0 or 1.
columns::RowList keep_passing(columns::RowList chosen, auto passes) {
  std::size_t kept = 0;
  for (std::size_t place = 0; place < chosen.size(); ++place) {
    const std::uint32_t row = chosen[place];
    chosen[kept] = row;
    kept += passes(place, row);
  }
  chosen.resize(kept);
  return chosen;
}

}  // namespace

columns::Column FieldValues::cells_of(columns::Rows rows) const {
  return indices.empty() ? columns::gather(cells, rows) : columns::gather(cells, columns::pick(indices, rows));
}

RowFilter::RowFilter(const ir::Condition& wanted, const std::vector<KeyFilter>& key_filters,
                     const std::vector<bool>& needed) {
  for (const ir::Condition& part : wanted.test == ir::Condition::Test::All ? wanted.parts : std::vector{wanted}) {
    std::vector<std::size_t> fields;
    add_tested_fields(part, fields);
    auto same = std::ranges::find(clauses_, fields, &Clause::fields);
    if (same == clauses_.end()) same = clauses_.insert(same, Clause{.fields = fields});
    same->condition.parts.push_back(part);
  }
  for (const KeyFilter& filter : key_filters) clauses_.push_back({.fields = {filter.field}, .key_test = filter.test});
  std::erase_if(clauses_, [&](const Clause& clause) {
    return !std::ranges::all_of(clause.fields, [&](std::size_t field) { return needed[field]; });
  });
}

void RowFilter::Clause::test(const std::vector<columns::Column>& cells, std::size_t count, std::uint8_t* passes) const {
  if (key_test) return key_test(cells.front(), count, passes);
  const auto column_of = [&](std::size_t field) -> const columns::Column& {
    return cells[std::ranges::find(fields, field) - fields.begin()];
  };
  test_rows(condition, column_of, count, passes);
}

void RowFilter::Clause::judge() {
  if (tested < judged_rows) return;
  const double share = static_cast<double>(std::exchange(passed, 0)) / static_cast<double>(std::exchange(tested, 0));
  rank = (key_test ? key_test_cost : static_cast<double>(fields.size())) / (1 - std::min(share, useless_share));
  if (share > useless_share) resting = resting_rows;
}

columns::RowList RowFilter::apply(Clause& clause, std::size_t rows, std::optional<columns::RowList> chosen,
                                  const ValuesOf& values_of) {
  const std::size_t count = chosen ? chosen->size() : rows;
  if (passes_.size() < count + 8) passes_.resize(count + 8);
  std::uint8_t* const passes = passes_.data();
  std::fill_n(passes + count, 8, 0);
  const FieldValues* const only = clause.fields.size() == 1 ? &values_of(clause.fields.front()) : nullptr;
  if (only != nullptr && !only->indices.empty()) {
    if (std::exchange(clause.dictionary, only->dictionary) != only->dictionary) {
      clause.verdicts.resize(only->dictionary_size);
      clause.test({only->cells}, only->dictionary_size, clause.verdicts.data());
    }
    const std::uint8_t* const verdicts = clause.verdicts.data();
    const std::uint32_t* const indices = only->indices.data();
    if (chosen) {
      return keep_passing(std::move(*chosen), [=](std::size_t, std::uint32_t row) { return verdicts[indices[row]]; });
    }
    look_up_verdicts(verdicts, indices, rows, passes);
    return flagged_rows(passes, rows);
  }
  std::vector<columns::Column> cells;
  for (const std::size_t field : clause.fields) {
    const FieldValues& values = values_of(field);
    cells.push_back(chosen ? values.cells_of(*chosen) : values.all_cells());
  }
  clause.test(cells, count, passes);
  if (!chosen) return flagged_rows(passes, rows);
  return keep_passing(std::move(*chosen), [=](std::size_t place, std::uint32_t) { return passes[place]; });
}

std::optional<columns::RowList> RowFilter::select(std::size_t rows, const ValuesOf& values_of) {
  std::optional<columns::RowList> chosen;
  for (Clause& clause : clauses_) {
    if (clause.resting != 0) {
      clause.resting -= std::min(clause.resting, rows);
    } else if (const std::size_t count = chosen ? chosen->size() : rows; count != 0) {
      chosen = apply(clause, rows, std::move(chosen), values_of);
      clause.tested += count;
      clause.passed += chosen->size();
      clause.judge();
    }
  }
  if (!std::ranges::is_sorted(clauses_, {}, &Clause::rank)) std::ranges::sort(clauses_, {}, &Clause::rank);
  return chosen;
}

}  // namespace cleave::io
