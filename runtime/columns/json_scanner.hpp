#pragma once

#include <string>
#include <string_view>
#include <vector>

// The grammar of JSON as writers produce it, with `NaN` and `Infinity`. A value stays the text that spells it until it
// is asked for, so a number keeps every digit, and what is inside a string that nobody reads cannot be wrong.
namespace cleave::columns {

/// Just after the value that starts at `at`, or null if none ends by `end`.
const char* skip_json_value(const char* at, const char* end);

struct JsonMember {
  std::string_view key;  ///< Between its quotes, with its escapes.
  std::string_view value;
};

/// Lists an object's members. False unless the text, blanks aside, is one object.
bool split_json_object(std::string_view text, std::vector<JsonMember>& members);

/// Turns what is between a string's quotes into its text, which is put into `buffer` if it has escapes. Half of a
/// surrogate pair becomes U+FFFD. False for an unknown escape.
bool decode_json_string(std::string_view& inside, std::string& buffer);

/// A value without the blanks outside its strings.
std::string compact_json(std::string_view value);

}  // namespace cleave::columns
