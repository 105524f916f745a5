#include "runtime/io/formats/csv/cell_table.hpp"

#include <immintrin.h>

#include <algorithm>
#include <limits>

#include "runtime/io/text/cells.hpp"
#include "runtime/io/text/quick.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io {
namespace {

using ir::Scalar;

/// Cells of one column of the file, and where their values go.
struct Run {
  const char* text;
  const Span* spans;
  std::size_t rows;
  std::byte* values;
  std::size_t stride;  ///< In values.
  /// Cells of these sizes may be null.
  std::size_t empty_size;
  std::size_t null_size;
};

/// In each lane, the number that its eight digit values spell.
[[gnu::target("avx2")]] __m256i integers_of(__m256i digits) {
  const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 + (1 << 8)));
  const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(100 + (1 << 16)));
  return _mm256_mul_epu32(fours, _mm256_set1_epi64x(10'000)) + _mm256_srli_epi64(fours, 32);
}

[[gnu::target("avx2")]] __m256d values_of(__m256i digits) {
  const __m256d unit_spaced = _mm256_set1_pd(0x1p52);
  return _mm256_castsi256_pd(integers_of(digits) | _mm256_castpd_si256(unit_spaced)) - unit_spaced;
}

/// For four cells, the eight bytes that start so far before the end of each.
[[gnu::target("avx2")]] __m256i words_before_ends(const char* text, const Span* spans, std::size_t distance) {
  const auto word = [&](int lane) { return static_cast<long long>(quick::load(text + spans[lane].end - distance)); };
  return _mm256_setr_epi64x(word(0), word(1), word(2), word(3));
}

[[gnu::target("avx2")]] __m256i sizes_of(const Span* spans) {
  const __m256i bounds = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(spans));
  return _mm256_srli_epi64(bounds, 32) - (bounds & 0xFFFFFFFF);
}

/// As quick::IntegerReader does, but four rows at a time, while no cell is longer than 16 bytes. Gives the next row.
/// If they are `Marked`, they are decimals with all their digits, of which there are from 1 to 7 after the mark.
template <class Integer, bool Marked = false>
[[gnu::target("avx2")]] std::size_t read_integers_avx2(const Run run, std::size_t row, quick::DecimalReader form = {}) {
  const auto fraction = static_cast<long long>(~quick::low_bytes(8 - form.scale));
  const __m256i mark_byte = _mm256_set1_epi64x(static_cast<long long>(quick::low_bytes(1) << 8 * (7 - form.scale)));
  const __m256i zero = _mm256_setzero_si256();
  const __m256i nines = _mm256_set1_epi8(9);
  for (; row + 4 <= run.rows; row += 4) {
    const Span* const spans = run.spans + row;
    __m256i low_text = words_before_ends(run.text, spans, 8);
    __m256i high_text = words_before_ends(run.text, spans, 16);
    __m256i bits = _mm256_slli_epi64(sizes_of(spans), 3);
    __m256i misshapen = _mm256_cmpgt_epi64(bits, _mm256_set1_epi64x(128));
    if constexpr (Marked) {
      misshapen |= ((low_text ^ _mm256_set1_epi8(form.decimal)) & mark_byte) |
                   _mm256_cmpgt_epi64(_mm256_set1_epi64x(8 * (form.scale + 2)), bits);
      // What stands before the mark moves up over it.
      low_text =
          (low_text & fraction) | ((_mm256_slli_epi64(low_text, 8) | _mm256_srli_epi64(high_text, 56)) & ~fraction);
      high_text = _mm256_slli_epi64(high_text, 8);
      bits -= 8;
    }
    // Masks of bytes. A shift by 64 or more, or by a negative count, leaves none.
    const __m256i low_cell = ~_mm256_srlv_epi64(~zero, bits);
    const __m256i high_cell = _mm256_sllv_epi64(~zero, 128 - bits);
    const __m256i first = _mm256_set1_epi64x(0xFF);
    const __m256i low_minus = _mm256_cmpeq_epi8(low_text, _mm256_set1_epi8('-')) & _mm256_sllv_epi64(first, 64 - bits);
    const __m256i high_minus =
        _mm256_cmpeq_epi8(high_text, _mm256_set1_epi8('-')) & _mm256_sllv_epi64(first, 128 - bits);
    const __m256i low_figures = low_cell & ~low_minus;
    const __m256i low = (low_text ^ _mm256_set1_epi8('0')) & low_figures;
    const __m256i high = (high_text ^ _mm256_set1_epi8('0')) & high_cell & ~high_minus;
    const __m256i positive = _mm256_cmpeq_epi64(low_minus | high_minus, zero);
    const __m256i whole = _mm256_mul_epu32(integers_of(high), _mm256_set1_epi64x(100'000'000)) + integers_of(low);
    const __m256i faults = _mm256_subs_epu8(_mm256_max_epu8(low, high), nines) | _mm256_cmpeq_epi64(low_figures, zero) |
                           misshapen | (whole & ~static_cast<long long>(std::numeric_limits<Integer>::max()));
    if (_mm256_testz_si256(faults, faults) == 0) break;

    const __m256i values = positive - (whole ^ positive);
    Integer* const to = reinterpret_cast<Integer*>(run.values) + row * run.stride;
    for (int lane = 0; lane < 4; ++lane) to[lane * run.stride] = static_cast<Integer>(values[lane]);
  }
  return row;
}

/// As quick::FloatReader does, but four rows at a time, while no cell is longer than 8 bytes. Gives the next row.
template <class Float>
[[gnu::target("avx2")]] std::size_t read_floats_avx2(const Run run, std::size_t row, char decimal) {
  const __m256i zero = _mm256_setzero_si256();
  const __m256i nines = _mm256_set1_epi8(9);
  for (; row + 4 <= run.rows; row += 4) {
    const Span* const spans = run.spans + row;
    const __m256i text = words_before_ends(run.text, spans, 8);
    const __m256i sizes = sizes_of(spans);
    // Masks of bytes. That of an empty or a long cell is empty.
    const __m256i cell = _mm256_sllv_epi64(~zero, 64 - _mm256_slli_epi64(sizes, 3));
    const __m256i minus = _mm256_cmpeq_epi8(text, _mm256_set1_epi8('-')) & cell & ~_mm256_slli_epi64(cell, 8);
    const __m256i mark = _mm256_cmpeq_epi8(text, _mm256_set1_epi8(decimal)) & cell;
    const __m256i figures = cell & ~(minus | mark);
    const __m256i digits = (text ^ _mm256_set1_epi8('0')) & figures;
    const __m256i mark_bit = mark & _mm256_set1_epi8(1);
    const __m256i below = mark_bit - 1;
    const __m256i faults = _mm256_subs_epu8(digits, nines) | _mm256_cmpeq_epi64(figures, zero) | (mark_bit & below);
    if (_mm256_testz_si256(faults, faults) == 0) break;

    const __m256i moved = below & ~_mm256_cmpeq_epi64(mark, zero);
    const __m256d whole = values_of(_mm256_slli_epi64(digits & moved, 8) | (digits & ~moved));
    const __m256d divisor = values_of(nines & ~(below | mark)) + 1;
    const __m256i sign = _mm256_slli_epi64(~_mm256_cmpeq_epi64(minus, zero), 63);
    const __m256d values = _mm256_or_pd(whole / divisor, _mm256_castsi256_pd(sign));
    // A double has over twice the digits of a float, so rounding this quotient again does no harm.
    Float* const to = reinterpret_cast<Float*>(run.values) + row * run.stride;
    for (int lane = 0; lane < 4; ++lane) to[lane * run.stride] = static_cast<Float>(values[lane]);
  }
  return row;
}

/// Reads rows until one needs the general reader, and gives that row.
template <class Value, bool Nullable, class Reader>
[[gnu::noinline]] std::size_t read_quickly(const Run run, std::size_t row, Reader reader) {
  if constexpr (std::is_floating_point_v<Value>) {
    const bool starts_short = row < run.rows && run.spans[row].end - run.spans[row].begin <= 8;
    if (starts_short && run.null_size == SIZE_MAX && quick::has_avx2())
      row = read_floats_avx2<Value>(run, row, reader.decimal);
  } else if constexpr (std::is_same_v<Reader, quick::IntegerReader>) {
    if (run.null_size == SIZE_MAX && quick::has_avx2()) row = read_integers_avx2<Value>(run, row);
  } else if constexpr (std::is_same_v<Reader, quick::DecimalReader>) {
    if (run.null_size == SIZE_MAX && quick::has_avx2() && reader.scale < 8) {
      row = reader.scale == 0 ? read_integers_avx2<Value>(run, row) : read_integers_avx2<Value, true>(run, row, reader);
    }
  }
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
void read_run(const Run& run, Reader reader, General general) {
  const bool nullable = run.empty_size != SIZE_MAX || run.null_size != SIZE_MAX;
  const auto read = nullable ? read_quickly<Value, true, Reader> : read_quickly<Value, false, Reader>;
  for (std::size_t row = 0; (row = read(run, row, reader)) < run.rows && general(row);) ++row;
}

template <class General>
void read_run(const Run& run, const ir::Type& type, bool spread, const CsvLayout& layout, General general) {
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
    const Run run{window.bytes,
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
  std::size_t used = 0;
  for (std::size_t field = 0; field < collector.fields.size(); ++field) {
    used += layout.cells_of(field, collector.fields[field].type);
  }
  // The odd stride keeps the columns of one row out of the same cache set.
  const std::size_t stride = collector.capacity + 8;
  spans_.resize((used + 1) * stride);
  positions_.resize(collector.capacity);
  Span* next = spans_.data();
  columns_.assign(layout.cells, next);
  for (std::size_t field = 0; field < collector.fields.size(); ++field) {
    for (std::size_t element = 0; element < layout.cells_of(field, collector.fields[field].type); ++element) {
      columns_[layout.cell_of(field, element)] = next += stride;
    }
  }
}

void CellTable::convert(const CsvLayout& layout, const InputSlice& window, std::size_t rows,
                        Collector& collector) const {
  if (rows == 0) return collector.add({});
  columns::Batch batch = collector.make_batch(rows, window.owner);
  std::copy_n(positions_.data(), rows, batch.position->as<std::int64_t>());
  std::vector<Span*> spans;
  for (std::size_t index = 0; index < collector.fields.size(); ++index) {
    const ir::Field& field = collector.fields[index];
    // Any cell is a text, so this skips no check.
    if (!collector.needed[index] && field.type.scalar == Scalar::Str) {
      std::fill_n(batch.columns[index].as<columns::Text>(), rows, columns::Text());
      continue;
    }
    spans.resize(layout.cells_of(index, field.type));
    for (std::size_t element = 0; element < spans.size(); ++element) {
      spans[element] = columns_[layout.cell_of(index, element)];
    }
    read_field(layout, window, spans, field.type.is_array() && layout.spreads(index), field, batch.columns[index],
               batch, collector);
  }
  collector.add(std::move(batch));
}

}  // namespace cleave::io
