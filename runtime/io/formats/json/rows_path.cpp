#include "runtime/io/formats/json/rows_path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/json/array.hpp"
#include "runtime/io/formats/json/scanner.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io {
namespace {

struct RowsCandidate {
  std::string path;
  std::size_t bytes = 0;
};

void find_rows_candidate(std::string_view object, const std::string& path, int levels, RowsCandidate& best) {
  std::vector<JsonMember> members;
  if (levels == 0 || !split_json_object(object, members)) return;
  std::string decoded;
  for (auto [key, value] : members) {
    if (!decode_json_string(key, decoded) || key.empty() || !is_utf8(key)) continue;
    if (std::ranges::any_of(key, [](unsigned char letter) { return letter == '&' || letter < ' '; })) continue;
    const std::string here = path + std::string(key);
    if (value.front() == '{') find_rows_candidate(value, here + '.', levels - 1, best);
    if (value.front() == '[' && columns::trim_blanks(value.substr(1)).front() == '{' && value.size() > best.bytes) {
      best = {here, value.size()};
    }
  }
}

}  // namespace

bool RowsPath::next_array() {
  if (path_.empty()) {
    if (!std::exchange(started_, true) || skip_json_blanks(feed_) == '[') return true;
    require_end_of_json(feed_, name_);
    return false;
  }
  while (!levels_.empty() || start_document()) {
    Level& level = levels_.back();
    if (skip_json_blanks(feed_) == level.closer) {
      feed_.consume(1);
      levels_.pop_back();
      continue;
    }
    const std::string name = take_name(level);
    const std::string_view rest = std::string_view(path_).substr(level.matched);
    const char first = skip_json_blanks(feed_).value_or(0);
    if (rest == name) {
      if (reach_rows()) return true;
    } else if ((first == '{' || first == '[') && rest.starts_with(name + '.')) {
      enter(first, level.matched + name.size() + 1);
    } else {
      take_value();
    }
  }
  return false;
}

bool RowsPath::start_document() {
  if (started_ && !found_) {
    fail_at(name_, feed_.line(),
            fmt::format("the JSON value that ends here has nothing at `{}`; `rows=` takes the keys that lead to the "
                        "array of rows, with a `.` between them",
                        path_));
  }
  const std::optional<char> first = skip_json_blanks(feed_);
  if (!first && started_) return false;
  if (first != '{' && first != '[') fail_at(name_, feed_.line(), "a JSON object should start here, for `rows=`");
  started_ = true;
  found_ = false;
  enter(*first, 0);
  return true;
}

void RowsPath::enter(char opener, std::size_t matched) {
  feed_.consume(1);
  levels_.push_back({opener == '{' ? '}' : ']', matched});
}

/// The key of the next value, or its number in an array.
std::string RowsPath::take_name(Level& level) {
  const std::size_t number = level.values++;
  if (number != 0) take_mark(',');
  if (level.closer == ']') return std::to_string(number);
  if (skip_json_blanks(feed_) != '"') fail_malformed();
  std::string_view key = take_value();
  key = key.substr(1, key.size() - 2);
  std::string decoded;
  decode_json_string(key, decoded);
  std::string name(key);
  take_mark(':');
  return name;
}

/// False for a null, which stands for no rows.
bool RowsPath::reach_rows() {
  if (std::exchange(found_, true)) fail_at(name_, feed_.line(), fmt::format("`{}` is there twice; remove one", path_));
  if (skip_json_blanks(feed_) == '[') return true;
  const std::int64_t line = feed_.line();
  const std::string_view value = take_value();
  if (value == "null") return false;
  const std::optional<std::string> within = likely_rows_path(value);
  fail_at(name_, line,
          fmt::format("`rows={}` leads to {}, which is no array{}", path_, columns::describe_text(value),
                      within ? fmt::format("; try `rows={}.{}`", path_, *within) : ""));
}

std::string_view RowsPath::take_value() {
  while (true) {
    const std::string_view text = feed_.text();
    const char* const end = skip_json_value(text.data(), text.data() + text.size());
    // A number at the end of the text may go on in what is to come.
    if (end != nullptr && end != text.data() + text.size()) {
      feed_.consume(end - text.data());
      return {text.data(), end};
    }
    if (feed_.final()) fail_malformed();
    await_rest_of_record(feed_, name_);
  }
}

void RowsPath::take_mark(char mark) {
  if (skip_json_blanks(feed_) != mark) fail_malformed();
  feed_.consume(1);
}

void RowsPath::fail_malformed() const {
  fail_at(name_, feed_.line(), "the JSON around the rows is not valid, or is cut short");
}

std::optional<std::string> likely_rows_path(std::string_view object) {
  constexpr int searched_levels = 8;
  RowsCandidate best;
  find_rows_candidate(object, "", searched_levels, best);
  return best.path.empty() ? std::nullopt : std::optional(best.path);
}

bool may_enclose_rows(std::string_view start) {
  return !end_of_element(start, 0, true) || likely_rows_path(start).has_value();
}

}  // namespace cleave::io
