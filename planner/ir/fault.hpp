#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "planner/ir/error.hpp"
#include "planner/ir/type.hpp"

namespace cleave::ir {

/// Every way in which a row can stop a run. The comments name the `detail` that goes with each.
enum class Fault : std::uint8_t {
  DivisionByZero,
  Overflow,
  OutOfBounds,  ///< `bounds_detail`
  DoesNotFit,   ///< A number converted to an integer type that cannot hold it.
  NotANumber,   ///< The text.
  NotATime,     ///< The text.
  BadRegex,     ///< The pattern.
  EmptyRange,   ///< argmin or argmax.
  BadUnit,      ///< truncate by a duration that is not positive.
  EmptySeparator,
  RepeatedKey,   ///< The key, as `name = value, ...`; empty without keys.
  NoMatch,       ///< The same.
  TooManyRows,   ///< The same.
  NotConverged,  ///< The number of rounds. It is at the loop's place, and of no row.
  InexactF32,    ///< An integer that is passed on as a float, which cannot hold it.
  InexactF64,
  CutCharacter,  ///< A regex took some of a character's bytes.
  Assertion,     ///< `assertion_detail`
  RepeatedTile,  ///< Its keys, as `name = value, ...`.
  MissingTile,   ///< The same.
  BadRewrite,    ///< What `replace_matches` puts in.
  BadFormat,     ///< The format in which a time is to be written.
  BadWidth,
  BadDigits,
  NotJson,        ///< The text.
  NotAnArray,     ///< The same.
  TiedMatch,      ///< The key and the time, as `name = value, ...`.
  EndlessTimer,   ///< It is at the place of a loop over spans, and of no row.
  TotalOverflow,  ///< Of an integer `sum` aggregate.
};

/// The most that `pad` and `str(x, digits)` take, so that a number in a row cannot ask for much memory.
inline constexpr std::int64_t max_width = 10'000;
inline constexpr std::int64_t max_digits = 100;

constexpr bool is_width(std::int64_t width) { return width >= -max_width && width <= max_width; }
constexpr bool is_digit_count(std::int64_t digits) { return digits >= 0 && digits <= max_digits; }

/// Whether its detail is a text that the program had in hand.
constexpr bool is_about_text(Fault fault) {
  using enum Fault;
  return fault == NotANumber || fault == NotATime || fault == BadRegex || fault == BadRewrite || fault == BadFormat ||
         fault == NotJson || fault == NotAnArray;
}

constexpr Fault inexact_fault(Scalar real) { return real == Scalar::F32 ? Fault::InexactF32 : Fault::InexactF64; }

/// Whether it is found in what an operator reads before its first input, so that no row of that one is reached.
constexpr bool is_from_right(Fault fault) {
  return fault == Fault::RepeatedKey || fault == Fault::RepeatedTile || fault == Fault::MissingTile ||
         fault == Fault::TiedMatch;
}

/// Whether `--skip-failures` drops a row that fails so. The others are faults of many rows together, or are asked for.
bool is_skippable(Fault fault);

std::string bounds_detail(std::int64_t index, std::int64_t begin, std::int64_t end);
/// `row` is one that keeps the loop going, as JSON; it is empty if there is none to show.
std::string rounds_detail(std::uint64_t rounds, std::string_view row);
/// `text` is what follows `else`, and `values` are those of the row. Either may be empty.
std::string assertion_detail(std::string_view text, std::string_view values);

/// The two parts of its message.
std::pair<std::string, std::string> cause_and_hint(Fault fault, std::string_view detail);

/// The whole diagnostic. `row` completes "in the row ...", and may be empty. With `can_skip` it advises
/// `--skip-failures` too.
std::string describe(const SourceText& source, SourceSpan span, Fault fault, std::string_view detail,
                     std::string_view row, bool can_skip = false);

}  // namespace cleave::ir
