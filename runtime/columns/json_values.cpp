#include "runtime/columns/json_values.hpp"

#include <charconv>

#include "runtime/columns/json_scanner.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::columns {
namespace {

/// Nothing for text that is not JSON, and empty for a value that is absent.
using JsonPart = std::optional<std::string_view>;

bool is_json_value(std::string_view text) {
  return !text.empty() && skip_json_value(text.begin(), text.end()) == text.end();
}

/// False if the text, which starts with a bracket, is no array.
bool each_json_element(std::string_view text, auto visit) {
  std::string_view rest = trim_blanks(text.substr(1));
  if (rest == "]") return true;
  for (;; rest = trim_blanks(rest.substr(1))) {
    const char* const end = skip_json_value(rest.begin(), rest.end());
    if (end == nullptr) return false;
    visit(std::string_view(rest.begin(), end));
    rest = trim_blanks({end, rest.end()});
    if (!rest.starts_with(',')) return rest == "]";
  }
}

JsonFound append_json_value(std::string& out, std::string_view value) {
  if (value.empty() || value == "null") return JsonFound::Null;
  if (value.front() == '"') {
    std::string decoded;
    value = value.substr(1, value.size() - 2);
    if (!decode_json_string(value, decoded)) return JsonFound::Invalid;
    out += value;
  } else if (value.front() == '[' || value.front() == '{') {
    out += compact_json(value);
  } else {
    out += value;
  }
  return JsonFound::Value;
}

JsonPart element_at(std::string_view array, std::string_view place) {
  std::size_t wanted = 0;
  const auto [end, error] = std::from_chars(place.begin(), place.end(), wanted);
  const bool is_place = error == std::errc() && end == place.end();
  std::string_view found;
  std::size_t index = 0;
  const auto note = [&](std::string_view element) {
    if (is_place && index++ == wanted) found = element;
  };
  return each_json_element(array, note) ? JsonPart(found) : std::nullopt;
}

/// The text has no blanks at its ends, and all of it is checked.
JsonPart value_at(std::string_view text, std::string_view path) {
  thread_local std::vector<JsonMember> members;
  std::string decoded;
  for (;;) {
    const std::size_t point = path.find('.');
    const std::string_view part = path.substr(0, point);
    JsonPart inner = std::string_view();
    if (text.starts_with('{')) {
      if (!split_json_object(text, members)) return {};
      JsonPart whole;
      for (auto [key, value] : members) {
        if (!decode_json_string(key, decoded)) return {};
        if (key == path) whole = value;
        if (key == part) inner = value;
      }
      if (whole) return whole;
    } else if (text.starts_with('[')) {
      inner = element_at(text, part);
    } else if (!is_json_value(text)) {
      return {};
    }
    if (!inner || inner->empty() || point == std::string_view::npos) return inner;
    text = *inner;
    path.remove_prefix(point + 1);
  }
}

}  // namespace

JsonFound append_json_at(std::string& out, std::string_view text, std::string_view path) {
  text = trim_blanks(text);
  if (path.empty()) return is_json_value(text) ? append_json_value(out, text) : JsonFound::Invalid;
  const JsonPart value = value_at(text, path);
  return value ? append_json_value(out, *value) : JsonFound::Invalid;
}

std::optional<ir::Fault> JsonElements::read(std::string_view text) {
  bytes_.clear();
  spans_.clear();
  text = trim_blanks(text);
  if (text == "null") return {};
  if (!text.starts_with('[')) return is_json_value(text) ? ir::Fault::NotAnArray : ir::Fault::NotJson;
  bool is_sound = true;
  const auto add = [&](std::string_view element) {
    const std::size_t start = bytes_.size();
    const JsonFound found = append_json_value(bytes_, element);
    is_sound = is_sound && found != JsonFound::Invalid;
    spans_.push_back({start, bytes_.size() - start, found == JsonFound::Null});
  };
  if (each_json_element(text, add) && is_sound) return {};
  return ir::Fault::NotJson;
}

std::optional<std::string_view> JsonElements::operator[](std::size_t index) const {
  const Span& span = spans_[index];
  if (span.is_null) return {};
  return std::string_view(bytes_).substr(span.start, span.size);
}

}  // namespace cleave::columns
