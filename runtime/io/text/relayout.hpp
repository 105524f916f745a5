#pragma once

#include <string>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/layout.hpp"

// Other options for a split that was cut earlier. A `layout` is an encoded Layout.
namespace cleave::io {

std::string skipping_bad_rows(std::string layout, bool skips);

/// With those of the address's options that decide how a record is read. What a header said stays, unless the address
/// now needs none.
std::string with_options_of(const Address& address, const std::vector<ir::Field>& fields, const std::string& layout);

/// Converts the lines that are not UTF-8 from the address's encoding, if it names one.
std::string with_encoding_of(const Address& address, std::string text);

}  // namespace cleave::io
