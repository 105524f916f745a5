#include "runtime/io/formats/json/opening.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/json/array.hpp"
#include "runtime/io/formats/json/element_keys.hpp"
#include "runtime/io/formats/json/keys.hpp"
#include "runtime/io/formats/json/rows_path.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io {
namespace {

/// The spelling of keys is judged by the rows that start within so many bytes.
constexpr std::size_t sampled_json_bytes = std::size_t{64} << 10;

/// Waits until `find` has an answer for the feed's text. Nothing if the input ends first, or a record is too long.
std::optional<std::size_t> await_found(Feed& feed, auto find) {
  while (true) {
    const std::optional<std::size_t> found = find(feed.text());
    if (found && *found != std::string_view::npos) return found;
    if (feed.final() || feed.text().size() > longest_record) return {};
    feed.more();
  }
}

std::optional<std::size_t> await_other_than(Feed& feed, std::string_view letters, std::size_t at) {
  return await_found(feed, [&](std::string_view text) { return text.find_first_not_of(letters, at); });
}

/// Whether the object at `start` goes on past its line as a whole one would, or has another after it on that line.
bool starts_unlisted_objects(Feed& feed, std::size_t start, bool named_array) {
  const auto end = await_found(feed, [&](std::string_view text) {
    const std::size_t line_end = text.find('\n', start);
    return end_of_element(text.substr(0, line_end), start, true).value_or(line_end);
  });
  if (!end) return false;
  const std::string_view first = columns::trim_blanks(feed.text().substr(start, *end - start));
  if (!end_of_element(first, 0, true)) return first == "{" || named_array;
  const auto next = await_other_than(feed, ", \t\r", *end);
  return next && feed.text()[*next] == '{';
}

/// The row that starts at `at`, which moves past it.
std::optional<std::string_view> peek_json_row(Feed& feed, std::size_t& at, const JsonLayout& layout) {
  const bool lines = !layout.array;
  std::optional<std::size_t> end = await_found(feed, [&](std::string_view text) {
    return lines ? text.find('\n', at) : end_of_element(text, at, layout.unlisted);
  });
  if (!end && lines && feed.final() && at < feed.text().size()) end = feed.text().size();
  if (!end) return {};
  const std::string_view row = feed.text().substr(at, *end - at);
  at = *end + (lines ? 1 : 0);
  return lines ? row : value_of_element(row, layout.unlisted);
}

/// Whether the row has keys for the elements of an array field. The first that has those of a run settles it.
bool sample_elements(ElementKeys& keys, std::size_t field, const Members& members, JsonLayout& layout,
                     std::string& fault) {
  const ElementColumns& elements = keys.find(field, members.top());
  if (fault.empty()) fault = elements.fault;
  if (elements.columns.empty()) return false;
  if (keys.has_run(field)) keys.settle_run(field, layout);
  return true;
}

/// Gives for each field what is wrong with the first row that has only some keys for its elements, if there is one.
std::vector<std::string> sample_spellings(Feed& feed, const Address& address, const std::vector<ir::Field>& fields,
                                          JsonLayout& layout) {
  std::vector<std::string> faults(fields.size());
  std::size_t at = 0;
  if (layout.array && !layout.unlisted) {
    const auto bracket = await_other_than(feed, " \t\r\n", 0);
    if (!bracket || feed.text()[*bracket] != '[') return faults;
    at = *bracket + 1;
  }
  layout.spellings.assign(fields.size(), Spelling::Unseen);
  Members members(fields);
  ElementKeys element_keys(fields, layout, column_runs(address, fields));
  const bool live = address.live();
  for (std::size_t unsettled = fields.size(); unsettled != 0 && at < sampled_json_bytes;) {
    const std::optional<std::string_view> row = peek_json_row(feed, at, layout);
    if (!row) break;
    const bool is_object = !members.open(*row, true);
    for (std::size_t field = 0; is_object && field < fields.size(); ++field) {
      Spelling& spelling = layout.spellings[field];
      if (spelling == Spelling::Exact || spelling == Spelling::Elements) continue;
      const bool has_run = element_keys.has_run(field);
      const bool is_named = !members.found()[field].exact.empty() || !members.found()[field].loose.empty();
      if (fields[field].type.is_array() && (has_run || (!is_named && spelling == Spelling::Unseen))) {
        if (!sample_elements(element_keys, field, members, layout, faults[field])) continue;
        spelling = Spelling::Elements;
        --unsettled;
        continue;
      }
      if (!members.found()[field].loose.empty()) spelling = Spelling::Loose;
      if (members.found()[field].exact.empty()) continue;
      spelling = Spelling::Exact;
      --unsettled;
    }
    if (live) break;
  }
  return faults;
}

}  // namespace

void settle_json_format(Feed& feed, JsonLayout& layout) {
  const auto start = await_other_than(feed, " \t\r\n", 0);
  if (!start) return;
  if (feed.text()[*start] == '{') {
    layout.unlisted = starts_unlisted_objects(feed, *start, layout.array);
    layout.array = layout.unlisted;
  } else if (feed.text()[*start] == '[') {
    const auto next = await_other_than(feed, " \t\r\n", *start + 1);
    if (next && (feed.text()[*next] == '{' || feed.text()[*next] == ']')) layout.array = true;
  }
}

void open_json(Feed& feed, const std::string& name, const Address& address, const std::vector<ir::Field>& fields,
               JsonLayout& layout) {
  const bool named_array = layout.array;
  settle_json_format(feed, layout);
  const std::vector<std::string> faults = sample_spellings(feed, address, fields, layout);
  const ColumnRuns runs = column_runs(address, fields);
  for (std::size_t field = 0; field < layout.spellings.size(); ++field) {
    if (layout.spellings[field] != Spelling::Unseen) continue;
    const auto run = runs.find(fields[field].name);
    if (!faults[field].empty() && (run != runs.end() || !fields[field].type.optional)) {
      fail_at(name, feed.line(), faults[field]);
    }
    if (run != runs.end() && feed.text().find('{') != std::string_view::npos) {
      fail_at(name, feed.line(), fmt::format("the first rows have neither key of `{}={}`", run->first, run->second));
    }
  }
  const bool is_array = layout.array && !layout.unlisted;
  if (named_array && !is_array && !fields.empty() &&
      std::ranges::count(layout.spellings, Spelling::Unseen) == std::ssize(fields)) {
    const std::string path = rows_path_of_lone_object(feed).value_or("PATH");
    fail_at(name, feed.line(),
            fmt::format("this object has a key for none of the fields; add `rows={}` for the array of rows in it, or "
                        "`format=jsonl` if it is a row",
                        path));
  }
}

std::optional<std::string> rows_path_of_lone_object(Feed& feed) {
  const auto start = await_other_than(feed, " \t\r\n", 0);
  if (!start || feed.text()[*start] != '{') return {};
  const auto end = await_found(feed, [&](std::string_view text) { return end_of_element(text, *start, true); });
  if (!end || await_other_than(feed, " \t\r\n", *end)) return {};
  return likely_rows_path(feed.text().substr(0, *end));
}

}  // namespace cleave::io
