#include <re2/re2.h>

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "planner/calendar/formatting.hpp"
#include "planner/calendar/parsing.hpp"
#include "planner/calendar/zone_database.hpp"
#include "runtime/columns/json_values.hpp"
#include "runtime/columns/rewriting.hpp"
#include "tests/fuzz/target.hpp"

namespace cleave::fuzz {
namespace {

std::string run_json_path(std::string_view path, std::string_view text) {
  std::string found;
  std::string whole;
  const bool is_json = columns::append_json_at(whole, text, "") != columns::JsonFound::Invalid;
  if (columns::append_json_at(found, text, path) == columns::JsonFound::Invalid) return "error: not JSON";
  // Only the whole can be a string with a bad escape.
  if (!is_json && text.find('\\') == std::string_view::npos) throw std::logic_error("a path reads what is not JSON");
  return found;
}

std::string run_json_elements(std::string_view text) {
  columns::JsonElements elements;
  if (elements.read(text)) return "error: not an array";
  if (elements.size() == 0) return "";
  std::string last;
  const columns::JsonFound found = columns::append_json_at(last, text, std::to_string(elements.size() - 1));
  const auto element = elements[elements.size() - 1];
  if (found != (element ? columns::JsonFound::Value : columns::JsonFound::Null) || last != element.value_or("")) {
    throw std::logic_error("an element is not what its path gives");
  }
  return last;
}

std::string run_time(std::string_view format, std::string_view text) {
  const calendar::Zone& zone = calendar::zone_named("Europe/Berlin");
  std::string written;
  const bool can_write = calendar::append_time(written, std::numeric_limits<std::int64_t>::min(), format, zone);
  const auto time = calendar::parse_local_time(text, format, zone);
  if (!time) return "error: not a time";
  written.clear();
  if (calendar::append_time(written, *time, format, zone) != can_write) {
    throw std::logic_error("a format writes only some times");
  }
  return written;
}

std::string run_rewrite(std::string_view rewrite, std::string_view text) {
  static const RE2 regex(R"((\d+)-(x)?|\B|^)");
  std::string changed;
  return columns::append_rewritten(changed, text, regex, rewrite) ? "error: not rewritten" : changed;
}

std::string run_text_function(std::string_view bytes) {
  const std::size_t function = take_choice(bytes, 4);
  const std::string_view argument = bytes.substr(0, bytes.find('\n'));
  const std::string_view text = bytes.substr(argument.size() + (argument.size() < bytes.size() ? 1 : 0));
  switch (function) {
    case 0: return run_json_path(argument, text);
    case 1: return run_json_elements(text);
    case 2: return run_time(argument, text);
    default: return run_rewrite(argument, text);
  }
}

std::vector<std::string> text_seeds() {
  return {"0items.1.sku\n{\"items\": [7, {\"sku\": \"a\\u00e9\"}], \"b\": null}",
          "0a.b\n{\"a\": {\"b\": [1, 2]}, \"a.b\": -1.5e3}",
          "1\n[1, \"two\", null, {\"a\": [ ]}]",
          "2%F %T.%f %Z\n2024-10-27 02:30:00.5 CET",
          "2%a %-d %B %Y %I:%M %p %:z\nMon 1 July 2024 02:00 PM +05:30",
          "2\n31 Mar 2040 02:30",
          "3<\\1\\2>\n12-x é 3-"};
}

}  // namespace

Target texts() { return {run_text_function, text_seeds}; }

}  // namespace cleave::fuzz
