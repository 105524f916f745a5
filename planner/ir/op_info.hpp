#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "planner/ir/signature.hpp"

// The columns of the table in op.hpp, and the shorthand in which its rows are written.
namespace cleave::ir {

/// How an operation treats its operands.
enum class Form : std::uint8_t {
  Leaf,         ///< It has none.
  Elementwise,  ///< A function of scalars. If its type is an array, each operand has that shape or is a scalar.
  Scalar,       ///< A function of scalars that takes no arrays.
  Control,      ///< It binds, chooses between or tests them, null or not.
  Guard,        ///< It turns a fault into a null, or a null into a fault.
  Array,        ///< It makes an array, or takes an element.
  Reduction,    ///< It evaluates a term over a range.
  Call,         ///< It passes them to a kernel or an extern.
};

/// How a program writes it.
enum class Notation : std::uint8_t {
  Internal,  ///< Not by its name.
  Function,  ///< `name(a, b)`. The checker finds these by name.
  Prefix,
  Infix,
};

/// When the operation itself may stop the run.
enum class Faults : std::uint8_t {
  Never,
  Always,      ///< Whatever its types are.
  OnIntegers,  ///< Where its result is no float.
  Unproven,    ///< Unless the expression is `proven`.
  Overflow,    ///< Where its result is no float, unless it is `proven`.
  Division,    ///< As Overflow, but never by a constant other than 0 and -1.
  Conversion,  ///< From text, or to an integer that may not hold the value, unless it is `proven`.
};

/// How it runs on several values at once.
enum class VectorForm : std::uint8_t {
  None,      ///< It does not.
  Lanes,     ///< The C compiler vectorises a loop over its scalar code.
  Operator,  ///< As Lanes, and the C operator `vector_code` does it on whole vectors.
  Macro,     ///< As Lanes, and the prelude's macro `vector_code` does it on whole vectors of floats.
};

/// Where its compiled form comes from.
enum class Code : std::uint8_t {
  Inline,  ///< C that planner/codegen writes.
  Sleef,   ///< SLEEF's Sleef_finz_NAME{d1,f1}_ACCURACYpurecfma, or its equal in vectors. There is nothing to write.
  Host,    ///< C++ in runtime/compiled/host_functions.cpp, which generated code imports by the function's name.
};

/// The unit is one addition in a vectorised loop.
namespace costs {
inline constexpr double none = 0;
inline constexpr double simple = 1;
inline constexpr double division = 8;
inline constexpr double library = 24;
inline constexpr double call = 1000;  ///< Of code that is unknown.
}  // namespace costs

struct OpInfo {
  std::string_view name;  ///< Two operations share one only if their notations differ.
  Notation notation = Notation::Internal;
  Form form = Form::Leaf;
  std::optional<Signature> signature{};  ///< Nothing if it has a rule of its own in type_rules.cpp.
  Faults faults = Faults::Always;
  double cost = costs::simple;  ///< For one element, apart from its operands.
  VectorForm vector = VectorForm::None;
  std::string_view vector_code{};
  Code code = Code::Inline;
  std::string_view accuracy{};  ///< SLEEF's name for it, such as `u10`.
  bool compares = false;

  template <class Member>
  [[nodiscard]] constexpr OpInfo with(Member OpInfo::* member, Member value) const {
    OpInfo changed = *this;
    changed.*member = value;
    return changed;
  }

  [[nodiscard]] constexpr OpInfo internal() const { return with(&OpInfo::notation, Notation::Internal); }
  [[nodiscard]] constexpr OpInfo prefix() const { return with(&OpInfo::notation, Notation::Prefix); }
  [[nodiscard]] constexpr OpInfo infix() const { return with(&OpInfo::notation, Notation::Infix); }
  [[nodiscard]] constexpr OpInfo unvectorised() const { return with(&OpInfo::vector, VectorForm::None); }
  [[nodiscard]] constexpr OpInfo vector_sign(std::string_view sign) const {
    return with(&OpInfo::vector, VectorForm::Operator).with(&OpInfo::vector_code, sign);
  }
  [[nodiscard]] constexpr OpInfo vector_macro(std::string_view macro) const {
    return with(&OpInfo::vector, VectorForm::Macro).with(&OpInfo::vector_code, macro);
  }
  [[nodiscard]] constexpr OpInfo in_host() const { return with(&OpInfo::code, Code::Host); }
};

namespace shorthand {

inline constexpr std::nullopt_t own_rule = std::nullopt;

/// One to three arguments and a result, all of one type.
constexpr Signature uniform(std::size_t arity, Domain domain) {
  const std::array<Parameters, 3> lists{{{generic}, {generic, generic}, {generic, generic, generic}}};
  return {lists.at(arity - 1), generic, domain};
}

/// Only the first argument is required.
constexpr Signature rounding(Parameters parameters, Domain domain) {
  return {.parameters = parameters,
          .result = generic,
          .domain = domain,
          .omissible = parameters.list().size() - 1,
          .keeps_integers = true};
}

inline constexpr Slot zone_slot{Scalar::Str, Syntax::Zone};

/// The last parameter is `zone_slot`, which may be left out for UTC.
constexpr Signature zoned(Parameters parameters, Scalar result) {
  return {.parameters = parameters, .result = result, .omissible = 1};
}

/// A part of the language that is no function of scalars.
constexpr OpInfo construct(std::string_view name, Form form, Faults faults, double work = costs::simple) {
  return {.name = name, .form = form, .faults = faults, .cost = work};
}

constexpr OpInfo scalar(std::string_view name, Signature signature, Faults faults, double work = costs::simple) {
  return {name, Notation::Function, Form::Scalar, signature, faults, work};
}

constexpr OpInfo elementwise(std::string_view name, std::optional<Signature> signature, Faults faults,
                             double work = costs::simple) {
  return {name, Notation::Function, Form::Elementwise, signature, faults, work, VectorForm::Lanes};
}

constexpr OpInfo comparison(std::string_view sign) {
  return elementwise(sign, Signature{{generic, generic}, Scalar::Bool}, Faults::Never)
      .infix()
      .with(&OpInfo::compares, true);
}

/// The function that has this name in SLEEF too.
constexpr OpInfo sleef(std::string_view name, std::size_t arity, std::string_view accuracy) {
  return elementwise(name, uniform(arity, Domain::Floats), Faults::Never, costs::library)
      .with(&OpInfo::code, Code::Sleef)
      .with(&OpInfo::accuracy, accuracy);
}

}  // namespace shorthand
}  // namespace cleave::ir
