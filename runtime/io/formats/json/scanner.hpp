#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/columns/json_scanner.hpp"

namespace cleave::io {

using columns::compact_json;
using columns::decode_json_string;
using columns::JsonMember;
using columns::skip_json_value;
using columns::split_json_object;

/// Splits a row of a JSON file, which may end in a comma, or says why it is a bad one.
std::optional<std::string> split_json_row(std::string_view text, std::vector<JsonMember>& members);

}  // namespace cleave::io
