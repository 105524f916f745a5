#include "runtime/worker/loops/convergence.hpp"

#include <algorithm>
#include <ranges>

#include "runtime/columns/encoding.hpp"
#include "runtime/columns/row_json.hpp"

namespace cleave::worker {

std::optional<Witness> least_row(std::span<const std::string> names, const columns::Batch& batch) {
  if (batch.columns.empty()) return std::nullopt;
  std::vector<columns::Collated> columns;
  columns.reserve(batch.columns.size());
  for (const columns::Column& column : batch.columns) columns.push_back({&column});
  const columns::EncodedRows orders(columns, batch.rows);
  const std::size_t least =
      std::ranges::min(std::views::iota(std::size_t{0}, batch.rows), {}, [&](std::size_t row) { return orders[row]; });
  return Witness{std::string(orders[least]), columns::describe_row_as_json(names, batch, least)};
}

void keep_least(std::optional<Witness>& least, std::optional<Witness> other) {
  if (other && (!least || other->order < least->order)) least = std::move(other);
}

}  // namespace cleave::worker
