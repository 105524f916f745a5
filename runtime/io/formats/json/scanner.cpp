#include "runtime/io/formats/json/scanner.hpp"

#include "runtime/columns/value_text.hpp"

namespace cleave::io {
namespace {

std::string_view json_hint(std::string_view text) {
  if (text == "{") return "put each object on one line, as with `jq -c .`";
  if (text.starts_with('#')) return "to pass over such lines in JSON Lines add `comment=#`";
  if (text.starts_with("//")) return "to pass over such lines in JSON Lines add `comment=//`";
  return "each row is one object, with straight double quotes, and no comment or trailing comma";
}

}  // namespace

std::optional<std::string> split_json_row(std::string_view text, std::vector<JsonMember>& members) {
  if (split_json_object(text, members)) return {};
  text = columns::trim_blanks(text);
  if (text.ends_with(',') && split_json_object(text.substr(0, text.size() - 1), members)) return {};
  if (text.empty()) return "the JSON array has an empty element; remove the stray comma";
  const std::string shown = columns::describe_text(text);
  const char* const end = text.data() + text.size();
  if (skip_json_value(text.data(), end) == end) return shown + " is not a JSON object; each row must be one";
  return shown + " is not valid JSON; " + std::string(json_hint(text));
}

}  // namespace cleave::io
