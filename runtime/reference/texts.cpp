#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "runtime/columns/digests.hpp"
#include "runtime/columns/fixed_point.hpp"
#include "runtime/columns/json_values.hpp"
#include "runtime/columns/rewriting.hpp"
#include "runtime/columns/search.hpp"
#include "runtime/columns/unicode.hpp"
#include "runtime/reference/functions.hpp"

namespace cleave::reference {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

Value text_value(std::string_view text) { return Value(std::string(text)); }

bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::int64_t length_of(std::string_view text) { return std::ranges::count_if(text, starts_code_point); }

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

Value transformed(std::string_view text, void (*append)(std::string&, std::string_view)) {
  std::string changed;
  append(changed, text);
  return Value(std::move(changed));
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

/// Operand 1, compiled. It is valid until the next call.
const RE2& regex_of(const Call& call) {
  const std::string& pattern = call.text(1);
  constexpr std::size_t max_kept = 256;
  thread_local std::map<std::string, RE2> kept;
  if (kept.size() > max_kept) kept.clear();
  const RE2& regex = kept.try_emplace(pattern, pattern, RE2::Quiet).first->second;
  if (!regex.ok()) call.stop(ir::Fault::BadRegex, pattern);
  return regex;
}

Value extracted(const Call& call) {
  const std::string& text = call.text(0);
  const RE2& regex = regex_of(call);
  std::array<re2::StringPiece, 2> groups;
  const bool found = regex.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), groups.size());
  const re2::StringPiece group = groups[regex.NumberOfCapturingGroups() == 0 ? 0 : 1];
  if (!found || group.data() == nullptr) return {};
  const std::string_view part(group.data(), group.size());
  if (!columns::is_whole_characters(text, part)) call.stop(ir::Fault::CutCharacter);
  return text_value(part);
}

Value split_part(const Call& call) {
  if (call.text(1).empty()) call.stop(ir::Fault::EmptySeparator);
  const Values pieces = split(call.text(0), call.text(1));
  return call.integer(2) >= 0 && call.integer(2) < std::ssize(pieces) ? pieces[call.integer(2)] : Value();
}

Value place_of_part(const Call& call) {
  const std::size_t at = columns::find_part(call.text(0), call.text(1));
  return at == nowhere ? Value() : Value(length_of(call.text(0).substr(0, at)));
}

Value padded(const Call& call) {
  const std::int64_t width = call.integer(1);
  if (!ir::is_width(width)) call.stop(ir::Fault::BadWidth);
  const std::int64_t lacking = std::abs(width) - length_of(call.text(0));
  const std::int64_t length = length_of(call.text(2));
  std::string fill;
  for (std::int64_t made = 0; length != 0 && made < lacking; made += length) fill += call.text(2);
  fill.resize(prefix_size(fill, lacking));
  return Value(width < 0 ? call.text(0) + fill : fill + call.text(0));
}

Value rewritten(const Call& call) {
  std::string text;
  const auto fault = columns::append_rewritten(text, call.text(0), regex_of(call), call.text(2));
  if (fault) call.stop(*fault, is_about_text(*fault) ? call.text(2) : "");
  return Value(std::move(text));
}

Value json_at_path(const Call& call) {
  std::string text;
  const columns::JsonFound found = columns::append_json_at(text, call.text(0), call.text(1));
  if (found == columns::JsonFound::Invalid) call.stop(ir::Fault::NotJson, call.text(0));
  return found == columns::JsonFound::Null ? Value() : Value(std::move(text));
}

Value with_digits(const Call& call) {
  const std::int64_t digits = call.operands.back().integer();
  if (!ir::is_digit_count(digits)) call.stop(ir::Fault::BadDigits);
  std::string text;
  if (call.expression.op == Op::SpellFloat) {
    columns::append_fixed(text, call.operands[0].real(), static_cast<int>(digits));
  } else {
    columns::append_fixed(text, call.integer(0), static_cast<int>(call.integer(1)), static_cast<int>(digits));
  }
  return Value(std::move(text));
}

constexpr ir::OpCase<Definition> text_functions[] = {
    {Op::Concatenate, [](const Call& call) { return Value(call.text(0) + call.text(1)); }},
    {Op::Length, [](const Call& call) { return Value(length_of(call.text(0))); }},
    {Op::Lower, [](const Call& call) { return transformed(call.text(0), columns::append_lower); }},
    {Op::Upper, [](const Call& call) { return transformed(call.text(0), columns::append_upper); }},
    {Op::Trim, [](const Call& call) { return text_value(columns::trimmed(call.text(0))); }},
    {Op::Contains, [](const Call& call) { return Value(columns::find_part(call.text(0), call.text(1)) != nowhere); }},
    {Op::StartsWith, [](const Call& call) { return Value(call.text(0).starts_with(call.text(1))); }},
    {Op::EndsWith, [](const Call& call) { return Value(call.text(0).ends_with(call.text(1))); }},
    {Op::Substring, [](const Call& call) { return substring(call.text(0), call.integer(1), call.integer(2)); }},
    {Op::Replace, [](const Call& call) { return replaced(call.text(0), call.text(1), call.text(2)); }},
    {Op::Matches, [](const Call& call) { return Value(RE2::PartialMatch(call.text(0), regex_of(call))); }},
    {Op::Extract, extracted},
    {Op::Xxh3, [](const Call& call) { return Value(columns::stable_hash(call.text(0))); }},
    {Op::Sha256, [](const Call& call) { return transformed(call.text(0), columns::append_sha256); }},
    {Op::SplitPart, split_part},
    {Op::Find, place_of_part},
    {Op::Pad, padded},
    {Op::ReplaceMatches, rewritten},
    {Op::Json, json_at_path},
    {Op::SpellFloat, with_digits},
    {Op::SpellUnits, with_digits},
};

}  // namespace

Definition text_function(Op op) { return ir::action_of<text_functions, is_defined_in<ir::Family::Texts>>(op); }

Values split(std::string_view text, std::string_view separator) {
  Values pieces;
  for (std::size_t end = columns::find_part(text, separator); end != nowhere;
       end = columns::find_part(text, separator)) {
    pieces.push_back(text_value(text.substr(0, end)));
    text.remove_prefix(end + separator.size());
  }
  pieces.push_back(text_value(text));
  return pieces;
}

Values words(std::string_view text) {
  Values pieces;
  while (!text.empty()) {
    std::size_t size = 0;
    while (size < text.size() && columns::space_size(text.substr(size)) == 0) ++size;
    if (size != 0) pieces.push_back(text_value(text.substr(0, size)));
    text.remove_prefix(size + columns::space_size(text.substr(size)));
  }
  return pieces;
}

Values json_elements(const std::string& text, ir::SourceSpan span) {
  columns::JsonElements elements;
  if (const auto fault = elements.read(text)) throw Stop{*fault, span, text};
  Values pieces;
  for (std::size_t index = 0; index < elements.size(); ++index) {
    const auto element = elements[index];
    pieces.push_back(element ? text_value(*element) : Value());
  }
  return pieces;
}

}  // namespace cleave::reference
