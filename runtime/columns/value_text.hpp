#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "planner/calendar/parsing.hpp"
#include "runtime/columns/batch.hpp"

// Values as text and back: the one spelling behind files, `str(x)`, `i64(s)`, `time(s)` and messages.
namespace cleave::columns {

/// Without the spaces, tabs and line breaks at its ends.
std::string_view trim_blanks(std::string_view text);

/// Blanks around the text are allowed. Nothing if it spells no such value, or an integer that is out of range.
std::optional<std::int64_t> parse_i64(std::string_view text);
std::optional<std::int32_t> parse_i32(std::string_view text);
std::optional<double> parse_f64(std::string_view text);
std::optional<float> parse_f32(std::string_view text);
std::optional<bool> parse_bool(std::string_view text);
std::optional<std::int64_t> parse_duration(std::string_view text);
using calendar::parse_time;
using calendar::parse_time_cell;

/// Reads the usual spelling of any scalar into a cell, which is left alone if the text is none. A text's cell is a
/// view.
bool parse_scalar(Scalar scalar, std::string_view text, void* cell);

/// The formats that people use for dates of numbers, with every order of their parts.
std::span<const std::string> common_time_formats();
/// For messages: what to do about a cell that is no time. `format` is the input's `time=`, or empty.
std::string time_hint(std::string_view text, std::string_view format);

/// The room that `put_scalar` needs.
inline constexpr std::size_t longest_scalar = 40;

/// Writes a scalar that is not a text as `format_scalar` does, and gives its end.
char* put_scalar(char* to, Scalar scalar, const void* value);

/// Whether JSON takes the spelling of the scalar at `value` without quotes.
bool is_json_literal(Scalar scalar, const void* value);

/// Appends the scalar at `value`, a cell or an array's element, as an output spells it before any quoting.
void format_scalar(std::string& out, Scalar scalar, const void* value);

/// The same for a row's value of any type; nothing for a null.
void format_cell(std::string& out, const Column& column, std::size_t row);

/// The same as JSON: texts, times, durations, `nan` and `inf` are strings, and a null is `null`.
void format_json(std::string& out, const Column& column, std::size_t row);

/// Appends the text as a JSON string.
void format_quoted(std::string& out, std::string_view text);

/// For messages: the text quoted, cut if it is long, and with `\xNN` for bytes that are not UTF-8.
std::string describe_text(std::string_view text);

/// For messages: `name = value, ...` of the first `fields.size()` columns, with text quoted and long values cut.
std::string describe_row(std::span<const ir::Field> fields, const Batch& batch, std::size_t row);

}  // namespace cleave::columns
