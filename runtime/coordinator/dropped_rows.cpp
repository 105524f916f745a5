#include "runtime/coordinator/dropped_rows.hpp"

#include <fmt/format.h>

#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::worker {

std::string first_skip_warning(std::string_view place, std::string_view kind, std::string_view reason) {
  // Its last clause would advise the option that the job already has.
  if (reason.ends_with("=skip`")) reason = reason.substr(0, reason.rfind("; "));
  return fmt::format("{}: skipped a {} row: {}; later ones are only counted", place, kind, reason);
}

void DroppedRows::add(std::int64_t position, bool late, std::string line, std::string warning) {
  rows_.emplace_hint(rows_.end(), position, Row{late, std::move(line), std::move(warning)});
}

std::string DroppedRows::count_below(std::int64_t position, io::Dropped& counts) {
  std::string lines;
  for (; !rows_.empty() && rows_.begin()->first < position; rows_.erase(rows_.begin())) {
    const Row& row = rows_.begin()->second;
    ++(row.late ? counts.late : counts.skipped);
    lines += row.line;
    if (!row.warning.empty()) warn(row.warning);
  }
  return lines;
}

columns::Batch DroppedRows::as_batch() const {
  columns::Batch batch{rows_.size()};
  for (const columns::Scalar scalar : {columns::Scalar::I64, columns::Scalar::Bool, columns::Scalar::Str}) {
    batch.columns.push_back(columns::Column::make({scalar}, batch.rows));
  }
  std::size_t index = 0;
  for (const auto& [position, row] : rows_) {
    batch.columns[0].as<std::int64_t>()[index] = position;
    batch.columns[1].as<std::uint8_t>()[index] = row.late ? 1 : 0;
    batch.columns[2].as<columns::Text>()[index++] = columns::Text(row.line);
  }
  return batch;
}

void DroppedRows::restore(const columns::Batch& batch) {
  for (std::size_t row = 0; row < batch.rows; ++row) {
    add(batch.columns.at(0).as<std::int64_t>()[row], batch.columns.at(1).as<std::uint8_t>()[row] != 0,
        std::string(batch.columns.at(2).as<columns::Text>()[row].view()));
  }
}

}  // namespace cleave::worker
