#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/columns/arena.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/io/text/text_layout.hpp"

namespace cleave::io {

/// Fills a row's cell from the text of a well-formed JSON value inside a window. False if that is no value of its type.
bool read_json_cell(const TextLayout& layout, std::string_view value, columns::Arena& texts,
                    const columns::Column& column, std::size_t row);

/// The same for an array, from a value for each element. Gives the first that does not fit, if there is one. They may
/// be null only if all are.
std::optional<std::string_view> read_json_spread(const TextLayout& layout, std::span<const std::string_view> values,
                                                 const columns::Column& column, std::size_t row);

/// Why `read_json_cell` was false.
std::string bad_json_value(const TextLayout& layout, const ir::Field& field, std::string_view value);

}  // namespace cleave::io
