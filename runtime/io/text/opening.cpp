#include "runtime/io/text/opening.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "planner/ir/error.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io {
namespace {

struct OtherKind {
  std::string_view signature;
  std::string_view what;
  std::string_view hint;
};

constexpr std::size_t longest_signature = 6;
constexpr std::size_t longest_first_line = std::size_t{1} << 20;

constexpr auto other_kinds = std::to_array<OtherKind>({
    {{"\xff\xfe\0\0", 4}, "UTF-32 text", "add `encoding=utf-32`"},
    {{"\0\0\xfe\xff", 4}, "UTF-32 text", "add `encoding=utf-32`"},
    {"\xff\xfe", "UTF-16 text", "add `encoding=utf-16`"},
    {"\xfe\xff", "UTF-16 text", "add `encoding=utf-16`"},
    {"PK\x03\x04", "a zip archive, as .xlsx, .ods and .npz files are", "unpack it, or save the sheet as CSV"},
    {"\xd0\xcf\x11\xe0", "an .xls workbook or another Office file", "save the sheet as CSV"},
    {"PAR1\x15", "a Parquet file", "add `format=parquet`"},
    {"\x1f\x8b", "gzip data", "end its name in .gz, or pipe it through `gzip -dc`"},
    {"\x28\xb5\x2f\xfd", "Zstandard data", "end its name in .zst, or pipe it through `zstd -dc`"},
    {"BZh91A", "bzip2 data", "end its name in .bz2, or pipe it through `bzip2 -dc`"},
    {"\xfd\x37zXZ", "xz data", "end its name in .xz, or pipe it through `xz -dc`"},
    {"\x93NUMPY", "a NumPy array", "add `format=npy`"},
});

/// The feed's first bytes, once they hold one of the letters, or there are no more to wait for.
std::string_view await_one_of(Feed& feed, std::string_view letters, std::size_t max_bytes) {
  while (!feed.final() && feed.text().size() < max_bytes &&
         feed.text().find_first_of(letters) == std::string_view::npos) {
    feed.more();
  }
  return feed.text().substr(0, max_bytes);
}

bool first_line_ends_in_return(Feed& feed, Returns returns) {
  const std::string_view start = await_one_of(feed, "\r\n", longest_first_line);
  const std::size_t end = start.find_first_of("\r\n");
  if (end == std::string_view::npos || start[end] == '\n') return false;
  if (returns == Returns::OutsideQuotes && std::ranges::count(start.substr(0, end), '"') % 2 == 1) return false;
  // A line of a log may hold returns as text, so they count only if no line feed is near.
  if (returns == Returns::WithNoLineFeedNear) {
    return await_one_of(feed, "\n", longest_first_line).find('\n') == std::string_view::npos;
  }
  return !await_one_of(feed, "\n", end + 2).ends_with("\r\n");
}

}  // namespace

void refuse_other_kinds(std::string_view start, const std::string& name) {
  const auto* const kind =
      std::ranges::find_if(other_kinds, [&](const OtherKind& other) { return start.starts_with(other.signature); });
  if (kind != other_kinds.end()) throw RunError(fmt::format("{}: error: this is {}; {}", name, kind->what, kind->hint));
}

void open_text(Feed& feed, const std::string& name, Returns returns) {
  const std::string_view start = await_one_of(feed, "\n", longest_signature);
  refuse_other_kinds(start, name);
  if (const std::size_t zero = start.find('\0'); zero < 2 && start.find('\0', zero + 1) == zero + 2) {
    fail_at(name, 1,
            fmt::format("every other byte is zero; if this is UTF-16 text, add `encoding=utf-16{}`",
                        zero == 0 ? "be" : "le"));
  }
  if (start.starts_with(byte_order_mark)) feed.consume(byte_order_mark.size());
  if (returns != Returns::Never && first_line_ends_in_return(feed, returns)) feed.end_lines_at_returns();
}

void skip_lines(Feed& feed, std::int64_t lines) {
  while (feed.line() <= lines && !(feed.final() && feed.text().empty())) {
    if (feed.text().empty()) {
      feed.more();
    } else {
      feed.consume(std::min(feed.text().find('\n'), feed.text().size() - 1) + 1);
    }
  }
}

}  // namespace cleave::io
