#include "runtime/io/formats/parquet/group_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace cleave::io::parquet {
namespace {

/// The indices of so many batches still fit the second cache.
constexpr std::size_t most_batches_at_once = 4;

}  // namespace

GroupReader::GroupReader(const GroupInput& group, const FileLayout& layout, const Collector& collector,
                         std::uint64_t number)
    : number_(number),
      fields_(collector.fields.size()),
      suitable_rows_(collector.capacity),
      most_rows_(collector.capacity * most_batches_at_once) {
  for (std::size_t place = 0; place < fields_.size(); ++place) {
    const ir::Field& field = collector.fields[place];
    const std::span<const std::size_t> nodes = layout.nodes_of(place);
    const bool fits = all_fit(group, nodes, field);
    if (fits && !collector.needed[place]) continue;
    const bool is_scalar = !field.type.is_array() && group.schema.nodes[nodes.front()].is_flat();
    fields_[place].reader = make_field_reader(group, nodes, field);
    fields_[place].should_fit = fits;
    // A text that is needed is checked for UTF-8, whatever its type promises.
    fields_[place].may_pass_over = fits && is_scalar && field.type.scalar != ir::Scalar::Str;
    if (!is_scalar) most_rows_ = collector.capacity;
  }
}

const FieldValues& GroupReader::values_of(std::size_t number) {
  Field& field = fields_[number];
  if (field.row == end_) return field.values;
  if (field.row != begin_) field.reader->skip(begin_ - field.row);
  field.values = field.reader->read_values(end_ - begin_, field.misfits, field.indices);
  field.values.dictionary = number_;
  field.row = end_;
  return field.values;
}

void GroupReader::read(std::int64_t first, std::size_t rows, bool filters, std::span<const columns::Column> fillers,
                       Collector& collector) {
  begin_ = first;
  end_ = first + static_cast<std::int64_t>(rows);
  std::optional<columns::RowList> chosen;
  if (filters) {
    chosen =
        collector.filter.select(rows, [this](std::size_t field) -> const FieldValues& { return values_of(field); });
  }
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (fields_[field].reader && !(fields_[field].may_pass_over && chosen && chosen->empty())) values_of(field);
    // A bad row must not count as one that was left out.
    if (!fields_[field].misfits.empty()) chosen.reset();
  }
  const std::size_t kept = chosen ? chosen->size() : rows;
  if (kept == rows && rows <= collector.capacity) {
    add_batch(std::nullopt, fillers, collector);
  } else {
    const columns::RowList all = chosen ? std::move(*chosen) : columns::row_run(0, rows);
    columns::in_runs(kept, collector.capacity, [&](std::size_t at, std::size_t count) {
      if (!collector.stopped()) add_batch(columns::Rows(all).subspan(at, count), fillers, collector);
    });
  }
  collector.leave_out(rows - kept);
  collector.records += static_cast<std::int64_t>(rows);
  suitable_rows_ = std::clamp(rows / (kept + kept / 8 + 1) * collector.capacity, collector.capacity, most_rows_);
  for (Field& field : fields_) {
    field.values = {};
    field.misfits.clear();
  }
}

void GroupReader::add_batch(std::optional<columns::Rows> rows, std::span<const columns::Column> fillers,
                            Collector& collector) {
  columns::Batch batch{rows ? rows->size() : static_cast<std::size_t>(end_ - begin_), {fillers.begin(), fillers.end()}};
  reject_misfits(rows ? rows->front() : 0, rows ? rows->back() + 1 : batch.rows, collector);
  const bool packs = collector.packs && !collector.has_rejected();
  Packing packing;
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (!collector.needed[field]) continue;
    const ir::Type& type = collector.fields[field].type;
    const FieldValues& values = values_of(field);
    if (packs && !values.indices.empty() && values.dictionary_size <= PackedColumn::largest_dictionary) {
      const columns::RowList picked = rows ? columns::pick(values.indices, *rows) : columns::RowList();
      packing.packed.emplace_back(
          field, PackedColumn(type, values.cells, values.dictionary_size, rows ? picked : values.indices));
    } else {
      batch.columns[field] = columns::widen(rows ? values.cells_of(*rows) : values.all_cells(), type, batch.rows);
    }
  }
  const std::int64_t first = collector.base + collector.records;
  if (rows) {
    batch.position = columns::Column::make({ir::Scalar::I64}, batch.rows);
    std::ranges::transform(*rows, batch.position->as<std::int64_t>(),
                           [first](std::uint32_t row) { return first + row; });
  } else {
    packing.first_position = first;
  }
  if (!packs) batch = std::exchange(packing, {}).unpack(std::move(batch));
  collector.add(std::move(batch), std::move(packing));
}

void GroupReader::reject_misfits(std::size_t begin, std::size_t end, Collector& collector) const {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    for (const Misfit& misfit : fields_[field].misfits) {
      if (misfit.index < begin || misfit.index >= end) continue;
      const std::int64_t row = collector.records + static_cast<std::int64_t>(misfit.index);
      // Another plan might not read this value, so to skip its row would let the plan change the output.
      const bool is_damage = fields_[field].should_fit;
      const std::string_view verdict =
          is_damage ? "the file is damaged, since its metadata rules out this value: " : "";
      collector.reject({collector.base + row, row,
                        fmt::format("{}field `{}`{}", verdict, collector.fields[field].name, misfit.reason),
                        is_damage});
    }
  }
}

}  // namespace cleave::io::parquet
