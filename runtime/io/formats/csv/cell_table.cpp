#include "runtime/io/formats/csv/cell_table.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "planner/calendar/unix_time.hpp"
#include "runtime/io/text/cells.hpp"
#include "runtime/io/text/quick.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io {
namespace {

using ir::Scalar;

/// A quick reader of whole counts from 1970.
struct UnixReader {
  std::int64_t unit;

  bool operator()(const char* cell, std::size_t size, std::int64_t& value) const {
    std::int64_t count = 0;
    return quick::IntegerReader()(cell, size, count) && convert(count, value);
  }

  bool convert(std::int64_t count, std::int64_t& value) const {
    return !__builtin_mul_overflow(count, unit, &value) && calendar::is_unix_time(value) &&
           !(unit == calendar::millisecond && calendar::looks_like_seconds(value));
  }
};

/// Goes as far as a vector reader can, and gives the next row.
template <class Value, class Reader>
std::size_t read_in_fours(const CellRun& run, std::size_t row, const Reader& reader) {
  const std::size_t first_size = row < run.rows ? run.spans[row].end - run.spans[row].begin : 0;
  if constexpr (std::is_floating_point_v<Value>) {
    if (first_size <= 8) return read_four_floats<Value>(run, row, reader.decimal);
  } else if constexpr (std::is_same_v<Reader, quick::IntegerReader>) {
    return read_four_integers<Value>(run, row);
  } else if constexpr (std::is_same_v<Reader, quick::DecimalReader>) {
    if (reader.scale == 0) return read_four_integers<Value>(run, row);
    if (reader.scale < 8) return read_four_decimals(run, row, reader);
  } else if constexpr (std::is_same_v<Reader, quick::TimeReader>) {
    if (first_size == 10 && reader.is_utc()) return read_four_dates(run, row);
  } else if constexpr (std::is_same_v<Reader, UnixReader>) {
    Value* value = reinterpret_cast<Value*>(run.values) + row * run.stride;
    const std::size_t end = read_four_integers<Value>(run, row);
    for (; row < end && reader.convert(*value, *value); value += run.stride) ++row;
  }
  return row;
}

/// Reads rows until one needs the general reader, and gives that row.
template <class Value, bool Nullable, class Reader>
[[gnu::noinline]] std::size_t read_quickly(const CellRun run, std::size_t row, Reader reader) {
  if (run.null_size == SIZE_MAX && quick::has_avx2()) row = read_in_fours<Value>(run, row, reader);
  Value* value = reinterpret_cast<Value*>(run.values) + row * run.stride;
  for (; row < run.rows; ++row, value += run.stride) {
    const Span span = run.spans[row];
    const std::size_t size = span.end - span.begin;
    if (Nullable && (size == run.empty_size || size == run.null_size)) break;
    if (!reader(run.text + span.begin, size, *value)) break;
  }
  return row;
}

/// `general` reads the rows that `reader` cannot, and says whether to go on.
template <class Value, class Reader, class General>
void read_run(const CellRun& run, Reader reader, General general) {
  const bool nullable = run.empty_size != SIZE_MAX || run.null_size != SIZE_MAX;
  const auto read = nullable ? read_quickly<Value, true, Reader> : read_quickly<Value, false, Reader>;
  for (std::size_t row = 0; (row = read(run, row, reader)) < run.rows && general(row);) ++row;
}

template <class General>
void read_run(const CellRun& run, const ir::Type& type, bool spread, const CsvLayout& layout, General general) {
  if (!type.is_array() || spread) {
    switch (without_scale(type.scalar)) {
      case Scalar::Str: return read_run<columns::Text>(run, quick::TextReader(), general);
      case Scalar::I32: return read_run<std::int32_t>(run, quick::IntegerReader(), general);
      case Scalar::I64: return read_run<std::int64_t>(run, quick::IntegerReader(), general);
      case Scalar::F32: return read_run<float>(run, quick::FloatReader{layout.decimal}, general);
      case Scalar::F64: return read_run<double>(run, quick::FloatReader{layout.decimal}, general);
      case Scalar::Decimal:
        return read_run<std::int64_t>(run, quick::DecimalReader{layout.decimal, scale_of(type.scalar)}, general);
      case Scalar::Time:
        if (layout.time.empty()) return read_run<std::int64_t>(run, quick::TimeReader(zone_with(layout.zone)), general);
        if (const auto unit = calendar::unix_unit(layout.time)) {
          return read_run<std::int64_t>(run, UnixReader{*unit}, general);
        }
        break;
      case Scalar::Bool:
      case Scalar::Duration: break;
    }
  }
  for (std::size_t row = 0; row < run.rows && general(row);) ++row;
}

/// `spans` has an entry for each cell that the field takes.
void read_field(const CsvLayout& layout, const InputSlice& window, std::span<Span* const> spans, bool spread,
                const ir::Field& field, const columns::Column& column, const columns::Batch& batch,
                Collector& collector) {
  const ir::Type& type = field.type;
  std::byte* const values = type.is_array() ? column.as<std::byte*>()[0] : column.cells.get();
  const std::size_t width = byte_width(type.scalar);
  const auto text_at = [&](const Span* cells, std::size_t row) {
    return std::string_view(window.bytes + cells[row].begin, cells[row].end - cells[row].begin);
  };
  const auto read_element = [&](std::size_t element, std::size_t row) {
    const std::string_view text = text_at(spans[element], row);
    if (!spells_null(layout, type, text)) {
      return read_scalar(layout, type.scalar, text, values + (row * spans.size() + element) * width);
    }
    if (column.is_null(row)) return true;
    const auto is_null = [&](const Span* cells) { return spells_null(layout, type, text_at(cells, row)); };
    if (element == 0 && type.optional && std::ranges::all_of(spans, is_null)) set_null(column, row);
    return column.is_null(row);
  };
  // Quotes keep a value apart from a null that is spelled alike. Only a quoted cell comes right after a quote.
  const auto read_quoted = [&](const Span* cells, std::size_t row) {
    return (window.bytes + cells[row].begin)[-1] == '"' && !layout.quotes_all && !type.is_array() &&
           spells_null(layout, type, text_at(cells, row)) &&
           read_scalar(layout, type.scalar, text_at(cells, row), values + row * width);
  };
  for (std::size_t element = 0; element < spans.size(); ++element) {
    const CellRun run{window.bytes,
                      spans[element],
                      batch.rows,
                      values + element * width,
                      spans.size(),
                      type.optional ? 0 : SIZE_MAX,
                      layout.null.empty() ? SIZE_MAX : layout.null.size()};
    read_run(run, type, spread, layout, [&](std::size_t row) {
      const std::string_view text = text_at(run.spans, row);
      if (spread ? read_element(element, row) : read_quoted(run.spans, row) || read_cell(layout, text, column, row))
        return true;
      const std::int64_t position = batch.position->as<std::int64_t>()[row];
      collector.reject({position, position - collector.base, bad_value(layout, field, text)});
      return collector.skips_bad_rows;
    });
  }
}

}  // namespace

void CellTable::prepare(const CsvLayout& layout, const Collector& collector) {
  if (!columns_.empty()) return;
  // Any cell is a text, so one that is not needed takes no check.
  const auto cells_read = [&](std::size_t field) {
    const ir::Type& type = collector.fields[field].type;
    return collector.needed[field] || type.scalar != Scalar::Str ? layout.cells_of(field, type) : 0;
  };
  std::size_t used = 0;
  for (std::size_t field = 0; field < collector.fields.size(); ++field) used += cells_read(field);
  // The odd stride keeps the columns of one row out of the same cache set.
  const std::size_t stride = collector.capacity + 8;
  spans_.resize((used + 1) * stride);
  positions_.resize(collector.capacity);
  Span* next = spans_.data();
  columns_.assign(layout.cells, next);
  for (std::size_t field = 0; field < collector.fields.size(); ++field) {
    for (std::size_t element = 0; element < cells_read(field); ++element) {
      columns_[layout.cell_of(field, element)] = next += stride;
    }
  }
  fillers_ = filler_columns(collector.fields, collector.needed, collector.capacity);
}

columns::Column CellTable::convert_field(const CsvLayout& layout, const InputSlice& window, std::size_t index,
                                         const columns::Batch& batch, Collector& collector) const {
  const ir::Field& field = collector.fields[index];
  std::vector<Span*> spans(layout.cells_of(index, field.type));
  for (std::size_t element = 0; element < spans.size(); ++element) {
    spans[element] = columns_[layout.cell_of(index, element)];
  }
  columns::Column column = make_empty_column(field.type, batch.rows, window.owner);
  read_field(layout, window, spans, field.type.is_array() && layout.spreads(index), field, column, batch, collector);
  return column;
}

void CellTable::convert(const CsvLayout& layout, const InputSlice& window, std::size_t rows, Collector& collector) {
  if (rows == 0) return collector.add({});
  columns::Batch batch{rows, {}, columns::Column::make({Scalar::I64}, rows)};
  std::copy_n(positions_.data(), rows, batch.position->as<std::int64_t>());
  std::vector<FieldValues> values(collector.fields.size());
  const auto values_of = [&](std::size_t field) -> const FieldValues& {
    if (!values[field].cells.cells) values[field].cells = convert_field(layout, window, field, batch, collector);
    return values[field];
  };
  // Every cell that can be bad is checked, in every row. Texts wait until it is known which rows are wanted.
  for (std::size_t field = 0; field < values.size(); ++field) {
    if (collector.fields[field].type.scalar == Scalar::Str) continue;
    values_of(field);
    if (!collector.needed[field]) values[field] = {};
  }
  std::optional<columns::RowList> chosen;
  if (!collector.has_rejected()) chosen = collector.filter.select(rows, values_of);
  if (chosen && chosen->size() != rows) {
    collector.leave_out(rows - chosen->size());
    if (chosen->empty()) return;
    batch = columns::gather(batch, *chosen);
    for (std::size_t field = 0; field < values.size(); ++field) {
      if (values[field].cells.cells) {
        values[field].cells = values[field].cells_of(*chosen);
      } else if (collector.needed[field]) {
        Span* const spans = columns_[layout.cell_of(field, 0)];
        for (std::size_t row = 0; row < batch.rows; ++row) spans[row] = spans[(*chosen)[row]];
      }
    }
  }
  batch.columns.reserve(values.size());
  for (std::size_t field = 0; field < values.size(); ++field) {
    batch.columns.push_back(collector.needed[field] ? values_of(field).cells : fillers_[field]);
  }
  collector.add(std::move(batch));
}

}  // namespace cleave::io
