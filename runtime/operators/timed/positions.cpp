#include "runtime/operators/timed/positions.hpp"

#include <algorithm>
#include <vector>

#include "runtime/columns/position.hpp"

namespace cleave::operators {
namespace {

std::string_view rest_of_position(std::string_view position) {
  return position.substr(std::min(position.size(), sizeof(std::int64_t)));
}

}  // namespace

columns::EncodedRows expiry_positions(const columns::Column& times, const columns::Batch& keys) {
  const columns::Column zeros = columns::Column::make({columns::Scalar::Bool}, keys.rows);
  std::fill_n(zeros.as<std::uint8_t>(), keys.rows, 0);
  std::vector<columns::Collated> parts{{&times}, {&zeros}};
  for (const columns::Column& key : keys.columns) parts.push_back({&key, columns::Collation::Key});
  return {parts, keys.rows};
}

columns::Column row_positions(const columns::Column& times, const columns::Batch& rows, bool after) {
  const columns::Column& old = rows.position.value();
  const auto rest = [&, are_texts = old.type.scalar == columns::Scalar::Str](std::size_t row) {
    return are_texts ? rest_of_position(old.as<const columns::Text>()[row].view()) : std::string_view();
  };
  constexpr std::size_t added_bytes = sizeof(std::int64_t) + 2;
  std::size_t total = 0;
  for (std::size_t row = 0; row < rows.rows; ++row) total += added_bytes + rest(row).size();
  const std::shared_ptr<std::byte> bytes = columns::allocate(total);
  columns::Column positions = columns::Column::make({columns::Scalar::Str}, rows.rows);
  positions.payload = bytes;
  char* next = reinterpret_cast<char*>(bytes.get());
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const char* const start = next;
    columns::store(next, columns::big_endian(columns::to_ordered(times.as<const std::int64_t>()[row])));
    next += sizeof(std::int64_t);
    *next++ = 1;
    next = std::ranges::copy(rest(row), next).out;
    *next++ = after ? 1 : 0;
    positions.as<columns::Text>()[row] = columns::Text({start, next});
  }
  return positions;
}

std::string timed_frontier(std::int64_t time, std::string_view input_frontier) {
  return columns::position_bytes(time).append(1, '\1').append(rest_of_position(input_frontier));
}

}  // namespace cleave::operators
