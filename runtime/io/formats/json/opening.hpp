#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/io/byte_stream.hpp"
#include "runtime/io/formats/json/layout.hpp"

// What the first rows of a JSON file say about the rest. Nothing here consumes any of the feed.
namespace cleave::io {

/// Sets the layout to what the file holds, whatever its name: an array, an object on each line, or objects that are
/// laid out otherwise.
void settle_json_format(Feed& feed, JsonLayout& layout);

/// Settles the format, and how the keys are spelled, for which a live file waits for just one row. Throws a RunError
/// for a `.json` file that is an object around the rows.
void open_json(Feed& feed, const std::string& name, const Address& address, const std::vector<ir::Field>& fields,
               JsonLayout& layout);

/// If the file is one object with an array of objects in it: what `rows=` would be.
std::optional<std::string> rows_path_of_lone_object(Feed& feed);

}  // namespace cleave::io
