#include "runtime/io/json.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "runtime/data/spelling.hpp"

namespace cleave::io {
namespace {

std::string_view json_cure(Format format, std::string_view text) {
  if (format == Format::JsonLines) {
    if (text.starts_with('[')) return "if the file is one array, add `format=json`";
    if (text == "{") return "put each object on one line, as with `jq -c .`";
    if (text.starts_with('#')) return "to pass over such lines add `comment=#`";
    if (text.starts_with("//")) return "to pass over such lines add `comment=//`";
  }
  if (text.find("NaN") != std::string_view::npos || text.find("Infinity") != std::string_view::npos) {
    return "JSON has no bare NaN or Infinity, so put those in quotes, or write null";
  }
  return "each row is one object, with straight double quotes, and no comment or trailing comma";
}

}  // namespace

std::optional<std::string> parse_json_row(simdjson::dom::parser& parser, std::string_view text, bool padded,
                                          Format format, simdjson::dom::object& object) {
  simdjson::dom::element root;
  const simdjson::error_code error = parser.parse(text.data(), text.size(), !padded).get(root);
  if (error == simdjson::SUCCESS && root.get(object) == simdjson::SUCCESS) return {};
  text = data::trim_blanks(text);
  if (text.empty()) return "the JSON array has an empty element; remove the stray comma";
  const std::string shown = data::describe_text(text);
  if (error == simdjson::SUCCESS) {
    return fmt::format("{} is not a JSON object; {}", shown,
                       text.starts_with('[') ? json_cure(format, text) : "each row must be one");
  }
  if (error == simdjson::DEPTH_ERROR) {
    return fmt::format("this JSON is nested {} or more levels deep; flatten it first", parser.max_depth());
  }
  if (error == simdjson::NUMBER_ERROR && text.starts_with('{') && text.find("Infinity") == std::string_view::npos) {
    return shown + " has a number that is malformed, or too large for 64 bits; mend it, or put it in quotes";
  }
  return fmt::format("{} is not valid JSON; {}", shown, json_cure(format, text));
}

bool may_round_twice(double number) {
  constexpr std::uint64_t half = std::uint64_t{1} << 28;
  return (std::bit_cast<std::uint64_t>(number) & (2 * half - 1)) == half ||
         std::abs(number) < std::numeric_limits<float>::min();
}

}  // namespace cleave::io
