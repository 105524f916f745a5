#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/fault.hpp"

// `json` and `elements`. Both give a string without its quotes, null as null, and any other value as compact JSON.
namespace cleave::columns {

enum class JsonFound { Value, Null, Invalid };

/// Appends the value at the path, whose parts are keys or places in arrays, with points between them. A key that is
/// all the rest of the path comes first, and the last of equal keys counts. The empty path is the whole text.
JsonFound append_json_at(std::string& out, std::string_view text, std::string_view path);

/// The elements of one JSON array after another.
class JsonElements {
 public:
  /// JSON's `null` has no elements. The fault is NotJson or NotAnArray.
  std::optional<ir::Fault> read(std::string_view text);

  [[nodiscard]] std::size_t size() const { return spans_.size(); }
  /// Valid until the next `read`.
  [[nodiscard]] std::optional<std::string_view> operator[](std::size_t index) const;

 private:
  struct Span {
    std::size_t start;
    std::size_t size;
    bool is_null;
  };

  std::string bytes_;
  std::vector<Span> spans_;
};

}  // namespace cleave::columns
