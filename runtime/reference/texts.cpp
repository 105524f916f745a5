#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "runtime/reference/functions.hpp"

namespace cleave::reference {
namespace {

constexpr std::string_view white_space = " \t\n\v\f\r";
constexpr std::size_t nowhere = std::string_view::npos;

Value text_value(std::string_view text) { return Value(std::string(text)); }

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

/// The bytes that the first `count` code points take.
std::size_t prefix_size(std::string_view text, std::int64_t count) {
  for (std::size_t size = 0; size < text.size(); ++size) {
    if (starts_code_point(text[size]) && count-- <= 0) return size;
  }
  return text.size();
}

Value substring(std::string_view text, std::int64_t start, std::int64_t count) {
  text.remove_prefix(prefix_size(text, std::max<std::int64_t>(start, 0)));
  return text_value(text.substr(0, prefix_size(text, std::max<std::int64_t>(count, 0))));
}

/// Maps the 26 letters that start at `from` to those that start at `to`.
Value recased(std::string text, char from, char to) {
  for (char& letter : text) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return Value(std::move(text));
}

Value trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(white_space);
  if (first == nowhere) return text_value({});
  return text_value(text.substr(first, text.find_last_not_of(white_space) + 1 - first));
}

Value replaced(std::string_view text, std::string_view old, std::string_view replacement) {
  if (old.empty()) return text_value(text);
  std::string result;
  std::string_view between;
  for (const Value& piece : split(text, old)) {
    result.append(between).append(piece.text());
    between = replacement;
  }
  return Value(std::move(result));
}

/// Valid until the next call.
const RE2& compiled(const std::string& pattern, graph::Place place) {
  constexpr std::size_t most_kept = 256;
  thread_local std::map<std::string, RE2> kept;
  if (kept.size() > most_kept) kept.clear();
  const RE2& regex = kept.try_emplace(pattern, pattern, RE2::Quiet).first->second;
  if (!regex.ok()) throw Stop{graph::Fault::BadRegex, place, pattern};
  return regex;
}

Value first_group(const std::string& text, const RE2& regex) {
  std::array<re2::StringPiece, 2> groups;
  const bool found = regex.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), groups.size());
  if (!found || groups[1].data() == nullptr) return {};
  return text_value({groups[1].data(), groups[1].size()});
}

}  // namespace

Value text_function(const Expression& expression, Operands operands) {
  const std::string& text = operands[0].text();
  switch (expression.op) {
    case Op::Concatenate: return Value(text + operands[1].text());
    case Op::Length: return Value(std::int64_t{std::ranges::count_if(text, starts_code_point)});
    case Op::Lower: return recased(text, 'A', 'a');
    case Op::Upper: return recased(text, 'a', 'A');
    case Op::Trim: return trimmed(text);
    case Op::Contains: return Value(text.find(operands[1].text()) != nowhere);
    case Op::StartsWith: return Value(text.starts_with(operands[1].text()));
    case Op::EndsWith: return Value(text.ends_with(operands[1].text()));
    case Op::Substring: return substring(text, operands[1].integer(), operands[2].integer());
    case Op::Replace: return replaced(text, operands[1].text(), operands[2].text());
    case Op::Matches: return Value(RE2::PartialMatch(text, compiled(operands[1].text(), expression.place)));
    case Op::Extract: return first_group(text, compiled(operands[1].text(), expression.place));
    default: throw InternalError("not an operation on text");
  }
}

Values split(std::string_view text, std::string_view separator) {
  Values pieces;
  for (std::size_t end = text.find(separator); end != nowhere; end = text.find(separator)) {
    pieces.push_back(text_value(text.substr(0, end)));
    text.remove_prefix(end + separator.size());
  }
  pieces.push_back(text_value(text));
  return pieces;
}

Values words(std::string_view text) {
  Values pieces;
  for (std::size_t start = text.find_first_not_of(white_space); start != nowhere;) {
    const std::size_t end = text.find_first_of(white_space, start);
    pieces.push_back(text_value(text.substr(start, end - start)));
    start = text.find_first_not_of(white_space, end);
  }
  return pieces;
}

}  // namespace cleave::reference
