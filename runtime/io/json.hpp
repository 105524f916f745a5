#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/address.hpp"

namespace cleave::io {

/// Parses one row, or says why it is a bad one. `padded` promises simdjson's padding after the text.
std::optional<std::string> parse_json_row(simdjson::dom::parser& parser, std::string_view text, bool padded,
                                          Format format, simdjson::dom::object& object);

/// Whether rounding the double to a float could differ from rounding the decimal that it was read from.
bool may_round_twice(double number);

}  // namespace cleave::io
