#include "runtime/io/formats/csv/decoder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/faults.hpp"
#include "runtime/io/formats/csv/marks.hpp"
#include "runtime/io/text/lines.hpp"
#include "runtime/io/text/quick.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io {

/// Tells by its first bytes whether a line may be blank, a comment or a repeat of the header. Many rows start with the
/// header's first letter, so a branch on that alone would often be mispredicted.
class OddLines {
 public:
  /// For the lines of a window's text.
  OddLines(const CsvLayout& layout, std::string_view text)
      : header_(layout.header_line), end_(text.data() + text.size()) {
    if (!header_.empty()) {
      header_start_ = 0;
      header_.copy(reinterpret_cast<char*>(&header_start_), sizeof header_start_);
      header_mask_ = quick::low_bytes(header_.size());
      odd_starts_[static_cast<unsigned char>(byte_order_mark.front())] = true;
    }
    odd_starts_[static_cast<unsigned char>(layout.comment.empty() ? ' ' : layout.comment.front())] = true;
    for (const unsigned char blank : {' ', '\t'}) {
      odd_if_blank_[blank] = !std::exchange(odd_starts_[blank], true);
    }
  }

  [[nodiscard, gnu::always_inline]] bool may_start(const char* line) const {
    const quick::Word start = quick::load(line);
    if (odd_starts_[start & 0xff]) [[unlikely]] {
      if (!odd_if_blank_[start & 0xff] || is_blank_line(line)) return true;
    }
    if ((start & header_mask_) != header_start_) [[likely]]
      return false;
    return starts_with_header(line);
  }

 private:
  /// The window's padding ends the search.
  [[gnu::noinline]] static bool is_blank_line(const char* line) {
    while (*line == ' ' || *line == '\t' || *line == '\r') ++line;
    return *line == '\n' || *line == '\0';
  }

  [[nodiscard, gnu::always_inline]] bool starts_with_header(const char* line) const {
    if (end_ - line < std::ssize(header_)) return false;
    // A call to memcmp would cost the loop around this its registers.
    std::size_t at = std::min(sizeof header_start_, header_.size());
    while (at < header_.size() && line[at] == header_[at]) ++at;
    return at == header_.size();
  }

  std::array<bool, 256> odd_starts_{};
  std::array<bool, 256> odd_if_blank_{};  ///< Those that make a line odd only if it has nothing but blanks.
  std::string_view header_;
  const char* end_ = nullptr;
  quick::Word header_start_ = 1;  ///< With no header, no masked word is this.
  quick::Word header_mask_ = 0;
};

namespace {

constexpr std::size_t chunk_bytes = std::size_t{16} << 10;
static_assert(mark_slack <= InputSlice::padding);
/// Records of fewer cells are walked as quickly as they are checked together.
constexpr std::size_t least_wide_cells = 8;

/// Each span lies between two marks, which are `stride` after those of the one before.
void write_spans(const std::uint32_t* marks, std::size_t stride, std::span<Span> spans) {
#pragma GCC unroll 4
  for (Span& span : spans) {
    std::uint64_t bounds = 0;
    std::memcpy(&bounds, marks, sizeof bounds);
    span = std::bit_cast<Span>(bounds + 1);
    marks += stride;
  }
}

/// Finds the cells of records from their marks.
template <bool Blanks>
struct Walk {
  const char* text;
  const std::uint32_t* mark;
  std::uint32_t at;
  char separator;

  [[nodiscard]] bool separates(char letter) const { return letter == separator || (Blanks && letter == '\t'); }

  [[nodiscard]] bool ends_in_empty_cells(Span last, std::size_t count) const {
    return std::all_of(text + last.begin - count, text + last.begin,
                       [&](char letter) { return letter == separator; }) &&
           last.begin == last.end;
  }

  /// False, having moved anywhere, unless the cell is bare, or quoted with no quote or line break inside.
  template <bool Last>
  bool take_cell(Span& span) {
    std::uint32_t end = *mark++;
    const auto ends_cell = [&] { return Last ? text[end] == '\n' : separates(text[end]); };
    const auto before_break = [&] { return end - static_cast<std::uint32_t>(Last && (text + end)[-1] == '\r'); };
    if (ends_cell()) [[likely]] {
      span = {at, before_break()};
      if (Blanks && span.begin == span.end) return false;
    } else {
      if (text[end] != '"' || end != at) return false;
      while (separates(text[*mark])) ++mark;
      span = {at + 1, *mark++};
      if (text[span.end] != '"') return false;
      end = *mark++;
      if (!ends_cell() || before_break() != span.end + 1) return false;
    }
    at = end + 1;
    return true;
  }
};

/// Fills rows until `capacity` or an irregular record, moves `start` past them, and gives the next row.
/// `Cells` is the layout's count, so that the loop over a narrow record with no spare cells unrolls, or else 0.
template <bool Blanks, std::size_t Cells>
[[gnu::noinline]] std::size_t walk_records(Walk<Blanks>& start, const CsvLayout& layout, const OddLines& odd,
                                           Span* const* columns, std::size_t row, std::size_t capacity) {
  const std::size_t last = (Cells != 0 ? Cells : layout.cells) - 1;
  const std::size_t spare = Cells != 0 ? 0 : layout.spare_cells;
  Span* const last_column = columns[last];
  Walk<Blanks> walk = start;
  Walk<Blanks> done = walk;
  for (; row < capacity; ++row, done = walk) {
    if (odd.may_start(walk.text + walk.at)) break;
    std::size_t cell = 0;
    while (cell < last && walk.template take_cell<false>(columns[cell][row])) ++cell;
    Span span{};
    if (cell < last || !walk.template take_cell<true>(span)) break;
    if (spare != 0 && !walk.ends_in_empty_cells(span, spare)) break;
    last_column[row] = span;
    // A line of separators or blanks alone may be no row.
    if (span.end - done.at == last || (last == 0 && (walk.text[done.at] == ' ' || walk.text[done.at] == '\t'))) break;
  }
  start = done;
  return row;
}

}  // namespace

std::size_t CsvDecoder::read(const InputSlice& window, std::size_t at, Collector& collector) {
  const OddLines odd(layout_, window.text());
  all_optional_ = std::ranges::all_of(collector.fields, [](const ir::Field& field) { return field.type.optional; });
  table_.prepare(layout_, collector);
  record_.max_cells = layout_.cells;
  marked_until_ = 0;
  rows_ = 0;
  while (at < window.limit && !collector.stopped()) {
    if (rows_ == collector.capacity) {
      table_.convert(layout_, window, std::exchange(rows_, 0), collector);
      continue;
    }
    if (window.valid && layout_.cells != 0 && !layout_.padded && layout_.escape == 0) {
      const std::size_t first = at;
      const bool is_fresh = at >= marked_until_;
      if (is_fresh) mark(window, at);
      at = take_regular(window, at, odd, collector);
      if (rows_ == collector.capacity || at >= window.limit) continue;
      // A line that only runs past the marks is tried again, at the start of the next chunk.
      if (!(is_fresh && at == first) && window.text().find('\n', at) >= marked_until_) {
        marked_until_ = at;
        continue;
      }
    }
    split_record(window.text(), at, window.final, layout_, record_);
    if (record_.kind == Record::Kind::Incomplete) break;
    take_record(window, at, collector);
    at = record_.end;
  }
  table_.convert(layout_, window, rows_, collector);
  return at;
}

void CsvDecoder::mark(const InputSlice& window, std::size_t at) {
  marks_.resize(chunk_bytes + mark_slack);
  marked_until_ = std::min(at + chunk_bytes, window.limit);
  const Marked marked{layout_.separator, layout_.quoting ? '"' : '\n'};
  std::uint32_t* const end = write_marks(window.bytes, at, marked_until_, marked, marks_.data());
  *end = static_cast<std::uint32_t>(window.size);
  next_mark_ = marks_.data();
  marks_end_ = end;
  may_be_bare_ = layout_.cells >= least_wide_cells && layout_.spare_cells == 0 && layout_.separator != ' ' &&
                 !(layout_.quoting && window.text().substr(at, marked_until_ - at).find('"') != std::string_view::npos);
}

std::size_t CsvDecoder::take_bare(const InputSlice& window, std::size_t at, const OddLines& odd, std::size_t capacity) {
  const char* const text = window.bytes;
  const std::size_t cells = layout_.cells;
  const std::uint32_t* const marks = next_mark_;
  const std::size_t most = std::min(capacity - rows_, static_cast<std::size_t>(marks_end_ - marks) / cells);
  Span* const firsts = table_.columns()[0] + rows_;
  Span* const lasts = table_.columns()[cells - 1] + rows_;
  std::size_t count = 0;
  auto next = static_cast<std::uint32_t>(at);
  for (const std::uint32_t* own = marks; count < most; ++count, own += cells) {
    const std::uint32_t line_break = own[cells - 1];
    const std::uint32_t end = line_break - (text[line_break - 1] == '\r' ? 1 : 0);
    if (text[line_break] != '\n' || end - next == cells - 1 || odd.may_start(text + next)) break;
    firsts[count] = {next, own[0]};
    lasts[count] = {own[cells - 2] + 1, end};
    next = line_break + 1;
  }
  // If these are all the line breaks, every other mark is a separator.
  const bool are_regular = count_line_breaks({text + at, next - at}) == static_cast<std::int64_t>(count);
  may_be_bare_ = are_regular && count == most;
  if (!are_regular) return at;
  for (std::size_t cell = 1; cell + 1 < cells; ++cell) {
    if (table_.is_read(cell)) write_spans(marks + cell - 1, cells, {table_.columns()[cell] + rows_, count});
  }
  rows_ += count;
  next_mark_ += count * cells;
  return next;
}

std::size_t CsvDecoder::take_regular(const InputSlice& window, std::size_t at, const OddLines& odd,
                                     Collector& collector) {
  while (*next_mark_ < at) ++next_mark_;
  const std::size_t first = rows_;
  if (may_be_bare_) at = take_bare(window, at, odd, collector.capacity);
  const auto run = [&]<bool Blanks>() {
    Walk<Blanks> walk{window.bytes, next_mark_, static_cast<std::uint32_t>(at), layout_.separator};
    static constexpr std::array walkers = {walk_records<Blanks, 0>, walk_records<Blanks, 1>, walk_records<Blanks, 2>,
                                           walk_records<Blanks, 3>};
    rows_ = walkers[layout_.cells < walkers.size() && layout_.spare_cells == 0 ? layout_.cells : 0](
        walk, layout_, odd, table_.columns(), rows_, collector.capacity);
    next_mark_ = walk.mark;
    return walk.at;
  };
  at = layout_.separator == ' ' ? run.operator()<true>() : run.operator()<false>();
  std::iota(table_.positions() + first, table_.positions() + rows_, collector.base + collector.lines);
  collector.lines += static_cast<std::int64_t>(rows_ - first);
  collector.records += static_cast<std::int64_t>(rows_ - first);
  return at;
}

bool CsvDecoder::is_row(std::string_view text, std::int64_t line, Collector& collector) const {
  const auto notice = [&](std::string_view what) { collector.notice(collector.base + line, line, what); };
  if (repeats_header(without_line_break(text), layout_)) {
    notice(
        "this line repeats the header, so it and any like it are passed over; a row that spells the header needs "
        "quotes around a cell");
    return false;
  }
  const bool blanks_are_text =
      layout_.cells == 1 && !collector.fields.empty() && collector.fields.front().type.scalar == ir::Scalar::Str;
  if (record_.kind != Record::Kind::Empty && (blanks_are_text || !columns::trim_blanks(text).empty())) return true;
  if (record_.count != layout_.cells || layout_.cells == 0) return false;
  if (layout_.blank != Blank::Unnamed) return layout_.blank == Blank::Row;
  if (all_optional_) {
    notice(layout_.cells == 1
               ? "this blank line and any like it are read as null; add `blank=row` if they are rows, or `blank=skip`"
               : "this line of separators alone and any like it are read as nulls; add `blank=row` if they are rows, "
                 "or `blank=skip`");
  }
  return all_optional_;
}

void CsvDecoder::take_record(const InputSlice& window, std::size_t at, Collector& collector) {
  const std::string_view text = window.text().substr(at, record_.end - at);
  const std::int64_t line = collector.lines;
  const std::int64_t position = collector.base + line;
  collector.lines += count_line_breaks(text);
  if (!is_row(text, line, collector)) return;
  ++collector.records;

  std::optional<BadRow> bad;
  if (record_.kind == Record::Kind::Stray || record_.kind == Record::Kind::Unclosed) {
    bad = bad_quotes(text, {record_.culprit.begin - at, record_.culprit.end - at}, record_.kind);
  } else if (collector.lines > line + 1 || !text.ends_with('\n')) {
    bad = swallowed_rows(window.text(), at, record_, layout_, collector.fields);
  }
  if (bad) return collector.reject({position, line + bad->line, std::move(bad->reason), bad->fatal});
  if (!window.valid && !is_utf8(text)) return collector.reject({position, line, not_utf8(text)});
  if (auto reason = wrong_count(text, record_, layout_)) return collector.reject({position, line, std::move(*reason)});

  for (std::size_t index = 0; index < layout_.cells; ++index) {
    Record::Cell cell = record_.cells[index];
    if (cell.quoted || layout_.escape != 0) cell.end = cell.begin + unescape(window.bytes, cell, layout_);
    table_.columns()[index][rows_] = {static_cast<std::uint32_t>(cell.begin), static_cast<std::uint32_t>(cell.end)};
  }
  table_.positions()[rows_++] = position;
}

std::optional<std::size_t> CsvDecoder::guess_record(std::string_view text, std::size_t line_start) const {
  if (!layout_.quoting || layout_.escape != 0) return line_start;
  return io::guess_record(text, line_start, layout_.separator);
}

std::string_view CsvDecoder::record_at(std::string_view text, std::size_t at) const {
  Record record;
  split_record(text, at, true, layout_, record);
  return without_line_break(text.substr(at, record.end - at));
}

}  // namespace cleave::io
