#include "planner/plan/plan.hpp"

#include <algorithm>
#include <bit>

#include "planner/ir/error.hpp"

namespace cleave::plan {

std::vector<ir::Field> Plan::fields(const Port& port) const {
  std::vector<ir::Field> chosen;
  chosen.reserve(port.columns.size());
  for (const std::size_t column : port.columns) chosen.push_back(stages.at(port.stage).fields.at(column));
  for (std::size_t column = 0; column < port.names.size(); ++column) chosen.at(column).name = port.names[column];
  return chosen;
}

unsigned Plan::block_bits(const Port& port) const {
  constexpr unsigned usual_range_bits = 14;
  constexpr unsigned window_bits = 3;  // Blocks of 8 to 16 windows.
  constexpr unsigned minute_bits = 26;
  const Stage& origin = stages.at(stages.at(port.stage).origin);
  unsigned bits = Read::block_bits;
  if (const auto* range = std::get_if<Range>(&origin.action)) {
    bits = range->block_bits.value_or(usual_range_bits);
  } else if (const auto* window = std::get_if<Window>(&origin.action)) {
    bits = window_bits + static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(window->every)));
  } else if (std::holds_alternative<Sort>(origin.action)) {
    // It streams, so its positions start with a time, after a byte for the null flag if there is one.
    bits = origin.fields.at(0).type.optional ? minute_bits - 8 : minute_bits;
  } else if (std::holds_alternative<Compute>(origin.action)) {
    bits = minute_bits;  // It emits expiries, so its positions start with a time.
  } else if (std::holds_alternative<Stack>(origin.action)) {
    constexpr std::size_t block_bytes = std::size_t{64} << 10;
    std::size_t row_bytes = 1;
    for (const ir::Field& field : origin.fields) row_bytes += field.type.bytes();
    bits = static_cast<unsigned>(std::bit_width(block_bytes / row_bytes));
  } else if (std::holds_alternative<SortBuckets>(origin.action)) {
    bits = SortBuckets::block_bits;
  } else if (std::holds_alternative<RunningCount>(origin.action)) {
    bits = RunningCount::block_bits;
  } else {
    ensure(std::holds_alternative<Read>(origin.action), "a stream that is distributed by blocks has some");
  }
  return std::min(bits, 63U);
}

}  // namespace cleave::plan
