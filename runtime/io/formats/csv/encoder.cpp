#include "runtime/io/formats/csv/encoder.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/columns/encoding.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/layout.hpp"
#include "runtime/io/text/cells.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io {
namespace {

using ir::Scalar;

/// How an output is written, by its address.
struct CsvStyle {
  /// Throws a ProgramError for a bad option.
  CsvStyle(const Address& address, const std::vector<ir::Field>& fields);

  char separator;
  bool excel;
  std::string null;
  std::string header;  ///< With its line break, or empty.
};

bool needs_quotes(std::string_view cell, char separator) {
  const char other = separator == ' ' ? '\t' : separator;
  for (const char letter : cell) {
    if (letter == separator) return true;
    if (letter <= '"' && (letter == other || letter == '"' || letter == '\n' || letter == '\r')) return true;
  }
  return false;
}

/// Puts quotes around the text from `start` on.
void quote_from(std::string& out, std::size_t start) {
  const std::string_view cell = std::string_view(out).substr(start);
  std::size_t from = out.size();
  out.append(std::ranges::count(cell, '"') + 2, '"');
  for (std::size_t to = out.size() - 1; from > start;) {
    const char letter = out[--from];
    out[--to] = letter;
    if (letter == '"') out[--to] = letter;
  }
  out[start] = '"';
}

void write_text(std::string& out, std::string_view text, const CsvStyle& style) {
  const std::size_t start = out.size();
  if (style.excel && text.substr(0, 1).find_first_of("=+-@\t\r") == 0) out += '\'';
  out += text;
  if (text_needs_quotes(std::string_view(out).substr(start), style.separator, style.null)) quote_from(out, start);
}

/// Every number, time and duration has a digit, or is one of these words.
bool may_be_scalar(std::string_view text) {
  static constexpr auto words = std::to_array<std::string_view>({"true", "false", "nan", "inf", "-inf"});
  return text.find_first_of("0123456789") != std::string_view::npos || std::ranges::count(words, text) != 0;
}

bool may_spell_its_name(const ir::Field& field) {
  columns::Text unused;
  return field.type.is_array() || read_scalar({}, field.type.scalar, field.name, reinterpret_cast<std::byte*>(&unused));
}

/// Copies texts 16 bytes at a time, and sees on the way whether they hold what `needs_quotes` looks for.
class BareCopier {
 public:
  static constexpr std::size_t block = sizeof(__m128i);

  explicit BareCopier(char separator)
      : separator_(_mm_set1_epi8(separator)), other_(_mm_set1_epi8(separator == ' ' ? '\t' : separator)) {}

  /// False if the text may need quotes. It writes a whole block, however short the text is.
  bool copy(const columns::Text& text, char* to) const {
    const auto copy_block = [this](__m128i bytes, char* at) {
      columns::store(at, bytes);
      return marks_in(bytes);
    };
    if (text.is_inline()) {
      return _mm_movemask_epi8(copy_block(_mm_srli_si128(block_at(&text), sizeof text.size), to)) == 0;
    }
    const char* const from = text.view().data();
    if (text.size < block) {
      const auto head = columns::load<std::int64_t>(from);
      const auto tail = columns::load<std::int64_t>(from + text.size - sizeof head);
      columns::store(to, head);
      columns::store(to + text.size - sizeof tail, tail);
      return _mm_movemask_epi8(marks_in(_mm_set_epi64x(head, tail))) == 0;
    }
    const std::size_t last = text.size - block;
    __m128i marks = copy_block(block_at(from + last), to + last);
    for (std::size_t at = 0; at < last; at += block) marks |= copy_block(block_at(from + at), to + at);
    return _mm_movemask_epi8(marks) == 0;
  }

 private:
  static __m128i block_at(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

  [[nodiscard]] __m128i marks_in(__m128i bytes) const {
    const auto places_of = [&](char letter) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(letter)); };
    return _mm_cmpeq_epi8(bytes, separator_) | _mm_cmpeq_epi8(bytes, other_) | places_of('"') | places_of('\n') |
           places_of('\r');
  }

  __m128i separator_;
  __m128i other_;
};

/// The end of a string, held in a buffer so that short cells are written without a check for each.
class TailBuffer {
 public:
  static constexpr std::size_t longest_cell = 1024;

  explicit TailBuffer(std::string& out) : out_(out) {}

  /// For one cell and the characters around it.
  void make_room() {
    if (next > buffer_ + usual_bytes) flush();
  }
  std::string& flush() { return out_.append(buffer_, std::exchange(next, buffer_) - buffer_); }
  [[nodiscard]] std::size_t size() const { return out_.size() + (next - buffer_); }

  char* next = buffer_;

 private:
  static constexpr std::size_t usual_bytes = 4096;
  static_assert(longest_cell >= std::max(columns::longest_scalar, BareCopier::block));

  std::string& out_;
  char buffer_[usual_bytes + longest_cell + 2];
};

CsvStyle::CsvStyle(const Address& address, const std::vector<ir::Field>& fields)
    : separator(named_separator(address).value_or(usual_separator(address, address.target()))),
      excel(address.choice("excel", "yes", "no", false)),
      null(address.option("null").value_or("")) {
  if (needs_quotes(null, separator)) {
    address.refuse("`null=" + null + "` would need quotes, and then read as text; spell it with no separator or quote");
  }
  if (null.empty() && separator == ' ') {
    const auto is_optional_text = [](const ir::Field& field) {
      return field.type.optional && field.type.scalar == Scalar::Str;
    };
    if (const auto text = std::ranges::find_if(fields, is_optional_text); text != fields.end()) {
      address.refuse("blanks leave no empty cell for a null in `" + text->name + "`; spell it, as with `null=NA`");
    }
    null = "\"\"";
  }
  if (!address.choice("header", "yes", "no", true)) return;
  for (const ir::Field& field : fields) {
    if (&field != fields.data()) header += separator;
    const std::size_t start = header.size();
    write_text(header, field.name, *this);
    // A space after each separator would be taken for padding.
    if (header[start] == ' ') quote_from(header, start);
  }
  header += '\n';
}

struct CsvEncoder final : Encoder, CsvStyle {
  CsvEncoder(const Address& address, const std::vector<ir::Field>& fields)
      : CsvStyle(address, fields),
        plain_scalars(std::string_view(",;|\t ").find(separator) != std::string_view::npos && !may_be_scalar(null)),
        longest_plain_text(excel ? 0 : TailBuffer::longest_cell),
        width(fields.size()) {
    for (const char start : {' ', '\t', byte_order_mark.front(), null[0]})
      doubtful_starts[static_cast<unsigned char>(start)] = 1;
    if (fields.size() > 1 && !header.empty() && std::ranges::all_of(fields, may_spell_its_name)) {
      doubtful_size = header.size() - 1;
    } else if (fields.size() == 1 && fields.front().type.scalar != Scalar::Str) {
      doubtful_size = 0;
    }
  }

  [[nodiscard]] Framing framing() const override {
    return {.header = header, .empty = header, .part_extension = separator == '\t' ? ".tsv" : ".csv"};
  }

  void encode(const columns::Batch& batch, std::string& out, std::vector<std::size_t>& ends) const override {
    TailBuffer tail(out);
    const std::span columns(batch.columns.data(), width);
    std::size_t row_start = tail.size();
    for (std::size_t row = 0; row < batch.rows; ++row) {
      bool plain = true;
      for (const columns::Column& column : columns) {
        tail.make_room();
        if (&column != columns.data()) *tail.next++ = separator;
        // After a sort or a join, long texts lie all over memory.
        if (column.type.scalar == Scalar::Str && row + rows_ahead < batch.rows) {
          const char* const later = column.as<const columns::Text>()[row + rows_ahead].view().data();
          __builtin_prefetch(later);
          __builtin_prefetch(later + sizeof(columns::Text));
        }
        if (put_plain_cell(tail.next, column, row)) continue;
        write_cell(tail.flush(), column, row);
        plain = false;
      }
      std::size_t end = tail.size();
      if (!plain || end - row_start == doubtful_size) [[unlikely]] {
        remove_doubt(tail.flush(), row_start, columns, row);
        end = tail.size();
      }
      *tail.next++ = '\n';
      row_start = end + 1;
      ends.push_back(end + 1);
    }
    tail.flush();
  }

  /// Adds quotes to the row from `start` on if a reader might take it for no row, for the header, or for several rows
  /// between two stray quotes.
  [[gnu::noinline]] void remove_doubt(std::string& out, std::size_t start, std::span<const columns::Column> columns,
                                      std::size_t row) const {
    const std::string_view text = std::string_view(out).substr(start);
    // For a `str`, quotes would make an empty text of the null.
    if (text.empty() && doubtful_size == 0) out += "\"\"";
    if (columns.size() < 2) return;
    const std::size_t line_end = text.find('\n');
    const auto has_the_cells = [&](std::string_view line) {
      return separator == ' ' || std::ranges::count(line, separator) + 1 == std::ssize(columns);
    };
    const bool like_rows = line_end != std::string_view::npos && std::ranges::count(text, '"') == 2 &&
                           has_the_cells(text.substr(0, line_end)) && has_the_cells(text.substr(text.rfind('\n')));
    if (!like_rows && !(text.size() == doubtful_size && header.starts_with(text))) return;
    out.resize(start);
    bool marked = false;
    for (const columns::Column& column : columns) {
      if (&column != columns.data()) out += separator;
      const std::size_t cell = out.size();
      write_cell(out, column, row);
      if (!column.is_null(row) && out[cell] != '"' && !std::exchange(marked, true)) quote_from(out, cell);
    }
  }

  /// Moves `to` past a short cell that needs no quotes. False for any other.
  bool put_plain_cell(char*& to, const columns::Column& column, std::size_t row) const {
    const ir::Type& type = column.type;
    if (column.is_null(row)) return null.empty();
    if (type.is_array()) return false;
    if (type.scalar != Scalar::Str) {
      if (plain_scalars) to = columns::put_scalar(to, type.scalar, column.cells.get() + row * byte_width(type.scalar));
      return plain_scalars;
    }
    const columns::Text& text = column.as<const columns::Text>()[row];
    if (std::size_t{text.size} - 1 >= longest_plain_text) return false;
    if (doubtful_starts[static_cast<unsigned char>(text.bytes[0])] != 0 || !copier.copy(text, to)) return false;
    to += text.size;
    return true;
  }

  void write_cell(std::string& out, const columns::Column& column, std::size_t row) const {
    if (column.is_null(row)) {
      out += null;
    } else if (column.type.scalar == Scalar::Str) {
      write_text(out, column.as<const columns::Text>()[row].view(), *this);
    } else {
      const std::size_t start = out.size();
      columns::format_cell(out, column, row);
      const std::string_view cell = std::string_view(out).substr(start);
      if (cell == null || needs_quotes(cell, separator)) quote_from(out, start);
    }
  }

  static constexpr std::size_t rows_ahead = 16;

  BareCopier copier{separator};
  std::array<std::uint8_t, 256> doubtful_starts{};  ///< Of texts that may need quotes whatever else they hold.
  bool plain_scalars;  ///< No number, time or duration holds the separator, or spells null.
  std::size_t longest_plain_text;
  std::size_t doubtful_size = SIZE_MAX;  ///< Of a row that may be the header or a blank line.
  std::size_t width;                     ///< The number of fields.
};

}  // namespace

bool text_needs_quotes(std::string_view text, char separator, std::string_view null) {
  return needs_quotes(text, separator) || columns::trim_blanks(text).empty() || text == null ||
         text.starts_with(byte_order_mark);
}

std::unique_ptr<Encoder> make_csv_encoder(const Address& address, const std::vector<ir::Field>& fields) {
  return std::make_unique<CsvEncoder>(address, fields);
}

}  // namespace cleave::io
