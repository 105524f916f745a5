#include "planner/ir/fault.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace cleave::ir {

std::pair<std::string, std::string> cause_and_hint(Fault fault, std::string_view detail) {
  const char* const guard = "guard it with `if`, or write `try(...)` to get null";
  switch (fault) {
    case Fault::DivisionByZero: return {"integer division by zero", guard};
    case Fault::TotalOverflow:
    case Fault::Overflow:
      return {"overflow: the result does not fit its type",
              "use a wider type or a decimal of smaller scale, or write `try(...)` to get null"};
    case Fault::OutOfBounds: return {fmt::format("out of bounds: {}", detail), "guard it with `if`"};
    case Fault::DoesNotFit: return {"the number does not fit the integer type", guard};
    case Fault::InexactF32:
      return {"this integer would lose digits as an f32, the type of the float beside it",
              "widen the float with `f64(...)`, or round the integer with `f32(...)`"};
    case Fault::InexactF64:
      return {"this integer would lose digits as an f64, the type of the float beside it",
              "make the float an integer with `i64(...)`, or round the integer with `f64(...)`"};
    case Fault::CutCharacter:
      return {"the regex took only some of the bytes of a character", "write `.` in place of `\\\\C`"};
    case Fault::NotANumber: return {fmt::format("cannot read \"{:.200}\" as that kind of number", detail), guard};
    case Fault::NotATime: return {fmt::format("cannot read \"{:.200}\" as a time", detail), guard};
    case Fault::BadRegex: return {fmt::format("bad regex \"{:.200}\"", detail), "the syntax is RE2's"};
    case Fault::BadRewrite:
      return {fmt::format("bad replacement \"{:.200}\"", detail),
              "in it, `\\\\0` is the match, `\\\\1` to `\\\\9` are groups that the regex has, and `\\\\\\\\` is a "
              "backslash"};
    case Fault::BadFormat:
      return {fmt::format("cannot write a time as \"{:.200}\"", detail),
              "the usual codes are `%Y %m %d %H %M %S %f %z`, and a percent sign is written `%%`"};
    case Fault::BadWidth: return {fmt::format("the width of `pad` must be from -{0} to {0}", max_width), ""};
    case Fault::BadDigits: return {fmt::format("the number of digits must be from 0 to {}", max_digits), ""};
    case Fault::NotJson:
      return {fmt::format("cannot read {:?} as JSON", fmt::format("{:.200}", detail)),
              "`try(json(s, path))` gives null instead, and the path \"\" is the whole text"};
    case Fault::NotAnArray:
      return {fmt::format("`elements` needs a JSON array, not {:?}", fmt::format("{:.200}", detail)),
              "reach the array with `json(s, path)`, or keep the rows where `starts_with(s, \"[\")`"};
    case Fault::EmptyRange: return {"an empty range has no best index", guard};
    case Fault::BadUnit: return {"`truncate` needs a duration above zero", guard};
    case Fault::EmptySeparator: return {"the separator is empty", "give it at least one character"};
    case Fault::RepeatedKey:
      return {detail.empty() ? "the right side of `lookup` has more than one row"
                             : fmt::format("the right side of `lookup` repeats the key {}", detail),
              "group it first, or use `join`"};
    case Fault::TiedMatch:
      return {fmt::format("the right side of `lookup` has no order, and more than one row with {}", detail),
              "`sort` it, so that the last of them counts, or group it first"};
    case Fault::TooManyRows:
      return {fmt::format("`quorum` got more rows for {} than its `of` promises", detail), "raise it, or leave it out"};
    case Fault::NotConverged:
      return {
          fmt::format("the loop has not converged after its {}", detail),
          detail.find("\":null") == std::string_view::npos
              ? "give it a longer range"
              : "a null matches nothing, so `without` never removes such a row: leave it out with `where ... is not "
                "null`; or else give the loop a longer range"};
    case Fault::EndlessTimer:
      return {"`repeat if` still has rows a million rounds after the loop's last row",
              "give up after some rounds, as with `where tries < 100`"};
    case Fault::Assertion: return {std::string(detail), ""};
    case Fault::RepeatedTile:
      return {fmt::format("`halo` has more than one tile at {}", detail),
              "give each tile keys of its own; with `wrap` they count modulo its numbers"};
    case Fault::MissingTile:
      return {fmt::format("`halo` has no tile at {}", detail),
              "`wrap` needs every tile of the grid: correct its numbers, or write `else` and a value in its place"};
    case Fault::NoMatch:
      return {detail.empty() ? "the right side of `lookup` has no row"
                             : fmt::format("`lookup` has no match for {}", detail),
              "add `else drop` or `else { ... }`"};
  }
  throw InternalError("unknown fault");
}

bool is_skippable(Fault fault) {
  using enum Fault;
  return !is_from_right(fault) && fault != TotalOverflow && fault != Assertion && fault != NoMatch &&
         fault != TooManyRows && fault != NotConverged && fault != EndlessTimer;
}

std::string bounds_detail(std::int64_t index, std::int64_t begin, std::int64_t end) {
  return fmt::format("{} is not in {}..{}", index, begin, end);
}

std::string rounds_detail(std::uint64_t rounds, std::string_view row) {
  return fmt::format("{} round{}{}{}", rounds, rounds == 1 ? "" : "s", row.empty() ? "" : ": `repeat if` still has ",
                     row);
}

std::string assertion_detail(std::string_view text, std::string_view values) {
  // The text may come from the data, and must stay one line of a message.
  std::string shown = fmt::format("{:.1000}", text);
  if (shown.size() < text.size()) shown += "...";
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return fmt::format("{}{}the assertion fails{}{}", shown, shown.empty() ? "" : ": ", values.empty() ? "" : " for ",
                     values);
}

std::string describe(const SourceText& source, SourceSpan span, Fault fault, std::string_view detail,
                     std::string_view row, bool can_skip) {
  auto [cause, hint] = cause_and_hint(fault, detail);
  if (can_skip) hint += fmt::format("{}pass --skip-failures to leave out such rows", hint.empty() ? "" : "; or ");
  if (!row.empty()) cause += fmt::format(", in the row {}", row);
  return format_diagnostic(source, span, cause, hint);
}

}  // namespace cleave::ir
