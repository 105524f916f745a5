#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "planner/ir/scalar.hpp"

// The type rule of a function of scalars. The checker converts a call's arguments to fit it, and `type_flaw` tests an
// expression against it.
namespace cleave::ir {

/// The types that a generic function takes.
enum class Domain : std::uint8_t {
  Integers,
  Floats,  ///< The checker converts integers to f64.
  Numbers,
  Signed,  ///< Numbers and durations.
  Any,
};

constexpr bool is_in(Domain domain, Scalar scalar) {
  switch (domain) {
    case Domain::Integers: return is_integer(scalar);
    case Domain::Floats: return is_float(scalar);
    case Domain::Numbers: return is_number(scalar);
    case Domain::Signed: return is_number(scalar) || scalar == Scalar::Duration;
    case Domain::Any: return true;
  }
  return false;
}

/// What an argument must be, beyond its type. The checker tests one that is a constant. A function whose faults are
/// `Unproven` is proven if all such arguments are.
enum class Syntax : std::uint8_t {
  Free,
  Regex,
  TimeFormat,     ///< For reading.
  WrittenFormat,  ///< For writing a time.
  Zone,           ///< The name of one. It is always a constant, as is the next.
  CalendarUnit,
  Separator,
  JsonPath,
  Width,
  Digits,
};

constexpr bool needs_constant(Syntax syntax) { return syntax == Syntax::Zone || syntax == Syntax::CalendarUnit; }

/// A parameter or a result.
struct Slot {
  constexpr Slot() = default;
  constexpr Slot(Scalar fixed, Syntax wanted = Syntax::Free) : scalar(fixed), syntax(wanted) {}
  constexpr Slot(Scalar fixed, std::string_view meaning) : scalar(fixed), title(meaning) {}

  std::optional<Scalar> scalar;  ///< Nothing if it is generic: all such slots of one call have one type.
  Syntax syntax = Syntax::Free;
  std::string_view title;  ///< For messages, in place of "argument 2 of `f`".
};
inline constexpr Slot generic;

inline constexpr std::size_t max_parameters = 4;

/// Generic parameters come first. Only they may be arrays, and only if the function is element-wise.
class Parameters {
 public:
  constexpr Parameters(std::initializer_list<Slot> slots = {}) {
    for (const Slot& slot : slots) slots_.at(size_++) = slot;
  }
  [[nodiscard]] constexpr std::span<const Slot> list() const { return {slots_.data(), size_}; }

 private:
  std::array<Slot, max_parameters> slots_{};
  std::size_t size_ = 0;
};

struct Signature {
  Parameters parameters;
  Slot result;
  Domain domain = Domain::Any;  ///< Of the generic slots.
  std::size_t omissible = 0;    ///< So many of the last arguments may be left out.
  bool nullable = false;        ///< It may give null although no argument is null.
  bool keeps_integers = false;  ///< It gives back an integer that is its only argument, so the checker drops the call.

  [[nodiscard]] constexpr bool uses(Scalar scalar) const {
    for (const Slot& slot : parameters.list()) {
      if (slot.scalar == scalar) return true;
    }
    return result.scalar == scalar;
  }
  [[nodiscard]] constexpr std::size_t generic_count() const {
    std::size_t count = 0;
    for (const Slot& slot : parameters.list()) count += slot.scalar ? 0 : 1;
    return count;
  }
};

}  // namespace cleave::ir
