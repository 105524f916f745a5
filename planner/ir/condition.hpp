#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace cleave::ir {

/// A test of an input's row against constants, which can be decided for a column of values or for a summary of one.
/// It cannot fail, and it is true or false, never null: no test but `Null` is true of a null. The default is always
/// true.
struct Condition {
  /// As the field's cells hold it: an integer for a bool, a time or a decimal too. It is never NaN.
  using Value = std::variant<std::int64_t, double, std::string>;

  enum class Test : std::uint8_t {
    All,  ///< Of the `parts`, as is the next. Every other test is of a `field` that is a scalar.
    Any,
    Null,
    NotNull,
    Nan,
    OneOf,   ///< The `values`, which ascend and differ, as do those of the next.
    NoneOf,  ///< True of NaN.
    Less,    ///< Than the one value. Floats compare as IEEE 754 has it, and texts by their bytes.
    LessEqual,
    Greater,
    GreaterEqual,
    StartsWith,
  };

  Test test = Test::All;
  std::size_t field = 0;
  std::vector<Value> values{};
  std::vector<Condition> parts{};

  [[nodiscard]] bool is_always() const { return test == Test::All && parts.empty(); }
  [[nodiscard]] bool is_never() const { return test == Test::Any && parts.empty(); }
  bool operator==(const Condition&) const = default;
  void serialize(auto& archive) { archive(test, field, values, parts); }
};

/// Their conjunction and disjunction, simplified.
Condition all_of(std::vector<Condition> parts);
Condition any_of(std::vector<Condition> parts);

}  // namespace cleave::ir
