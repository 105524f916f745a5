#include "runtime/io/text/line_format.hpp"

#include <algorithm>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io {
namespace {

void split_into_ranges(SplitWriter& file) {
  std::uint64_t step = file.usual_range_bytes();
  if (file.request.rows) {
    const std::uint64_t lines = std::max<std::int64_t>(count_line_breaks(file.feed.text()), 1);
    const std::uint64_t rows = std::min<std::uint64_t>(*file.request.rows, max_split_bytes);
    step = std::clamp<std::uint64_t>(rows * file.feed.text().size() / lines, 1, max_split_bytes);
  }
  file.write_ranges(file.plain_bytes(), step);
}

/// Only a journal asks for the bytes of a live pipe. Its job outlasts the pipe, whose end may be its writer's death.
bool may_be_cut_short(const SourceRequest& request) {
  return request.splitting == Splitting::Bytes && request.address.live() && !is_repeatable(request.address.target());
}

/// Makes a bad row of each line that is left in the feed.
void reject_rest(SplitWriter& file, Layout layout, std::string_view cause) {
  if (columns::trim_blanks(file.feed.text()).empty()) return;
  const std::string fault = std::string(cause) +
                            ", as when its writer dies; resume with `bad=skip` to drop it, and send the row again "
                            "with its line break";
  layout.tags.merge(Layout::of("", TextLayout{.fault = fault}).tags);
  file.set_layout(std::move(layout), false);
  while (!file.feed.text().empty()) {
    const std::string_view text = file.feed.text();
    file.write_bytes(std::min(text.find('\n', usual_split_bytes), text.size() - 1) + 1);
  }
}

/// The bytes of the feed's next split. `quoted` is left as the last record with quotes that was scanned.
/// With `needs_line_break`, the end of the text ends no record.
std::size_t whole_lines(SplitWriter& file, RecordScanner& scanner, RecordScanner::Quoted& quoted,
                        bool needs_line_break) {
  const std::string_view text = file.feed.text();
  const bool final = file.feed.final() && !needs_line_break;
  std::size_t quote = scanner.find_quoting(text, 0);
  if (quote == std::string_view::npos && !file.request.rows) {
    if (const std::size_t last = text.rfind('\n', usual_split_bytes); last != std::string_view::npos) return last + 1;
  }
  return file.whole_records([&](std::size_t at) -> std::optional<std::size_t> {
    if (quote < at) quote = scanner.find_quoting(text, at);
    const std::size_t line_end = text.find('\n', at);
    if (quote < line_end) {
      quoted = scanner.scan_quoted(text, at, final);
      if (quoted.kind != RecordScanner::Quoted::Kind::Incomplete) return quoted.end;
    } else if (line_end != std::string_view::npos) {
      return line_end + 1;
    } else if (final) {
      return text.size();
    }
    return {};
  });
}

}  // namespace

std::size_t LineFormat::leading_rows(std::string_view rows) const {
  const std::size_t end = rows.find('\n', usual_message_bytes);
  return end == std::string_view::npos ? rows.size() : end + 1;
}

void split_lines(SplitWriter& file, RecordScanner& scanner) {
  file.set_layout(scanner.layout().value(), false);
  if (file.allows_ranges()) return split_into_ranges(file);
  file.skip_to_cursor();
  RecordScanner::Quoted quoted;
  const bool needs_line_break = may_be_cut_short(file.request);
  while (!file.feed.final() || !file.feed.text().empty()) {
    const std::size_t bytes = whole_lines(file, scanner, quoted, needs_line_break);
    if (bytes == 0 && needs_line_break && file.feed.final()) {
      return reject_rest(file, scanner.layout().value(),
                         file.feed.text().find('\n') == std::string_view::npos
                             ? "is half a line: the pipe ended before its line break"
                             : "is part of a row with quotes: the pipe ended before that did");
    }
    if (bytes == 0) {
      await_rest_of_record(file.feed, file.name);
    } else if (quoted.kind == RecordScanner::Quoted::Kind::Unclosed) {
      // The opening quote is all that the decoder needs to report it, and the rest of the file is lost in that cell.
      return file.write_copy(std::string(file.feed.text().substr(0, quoted.opening)), std::nullopt);
    } else {
      file.write_bytes(bytes);
    }
  }
}

}  // namespace cleave::io
