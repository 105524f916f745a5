#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "planner/ir/type.hpp"
#include "runtime/io/formats/json/scanner.hpp"

namespace cleave::io {

/// Finds each field's value in a JSON object. A name with dots reaches into nested objects, unless a key has that very
/// name. Of a repeated key, the last value counts.
class Members {
 public:
  /// Each is empty if the object has no such key.
  struct Found {
    std::string_view exact;
    std::string_view loose;  ///< Under another spelling of the name, which no field has.
  };

  explicit Members(const std::vector<ir::Field>& fields);
  ~Members();

  /// Says why the text is no object, if it is not. Unless `always_loose`, other spellings are looked for only in an
  /// object that lacks an exact one.
  std::optional<std::string> open(std::string_view row, bool always_loose);

  /// For each field.
  [[nodiscard]] std::span<const Found> found() const { return found_; }
  /// Those of the object itself.
  [[nodiscard]] std::span<const JsonMember> top() const;
  /// In order, the values that could be any others without changing which values are found.
  [[nodiscard]] std::vector<std::string_view> free_values() const;

 private:
  class Level;
  std::unique_ptr<Level> top_;
  std::vector<Found> found_;
};

}  // namespace cleave::io
