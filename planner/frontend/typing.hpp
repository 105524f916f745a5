#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/frontend/diagnostic.hpp"
#include "planner/frontend/folding.hpp"
#include "planner/ir/graph.hpp"

/// Which types go together, and the conversions that make them agree.
namespace cleave::frontend {

using ir::Expr;
using ir::Op;
using ir::Scalar;
using ir::Type;
using ir::VariableId;

struct Choice;

/// A checked expression. That of a literal has the type that it keeps if its context asks for no other.
struct Value {
  enum class Literal : std::uint8_t { No, Number, Null };
  Expr expr;
  Literal literal = Literal::No;
  std::shared_ptr<const Choice> choice{};  ///< If it was written as an `if`.
  Expr exact{};  ///< If it is a float that is made of literals: the decimal that it is beside another.

  [[nodiscard]] const Type& type() const { return expr->type; }
  [[nodiscard]] SourceSpan span() const { return expr->span; }
  [[nodiscard]] bool is_null() const { return literal == Literal::Null; }
};
using Values = std::vector<Value>;

/// The parts of an `if`, before its arms were given one type.
struct Choice {
  Expr condition;
  Value then;
  Value otherwise;
};

/// The type, or "null".
std::string describe(const Value& value);
/// "str and i64".
std::string describe(const Values& values);

Expr null_of(Type type, SourceSpan span);
/// An operation that is optional if any operand is. It is folded.
Expr apply(Op op, Type type, SourceSpan span, std::vector<Expr> operands);

/// The scalar type to which all the values widen, if there is one.
std::optional<Scalar> common_scalar(const Values& values);
/// The same for values that must also have one shape. It is optional if any of them is.
std::optional<Type> common_type(const Values& values);

/// The value with another scalar type, whether that is wider or not. A fault is reported at `span`.
Expr convert(const Value& value, Scalar scalar, SourceSpan span);
/// The value as an operand of a type that `common_type` gave; it stays as optional as it was.
Expr widen(const Value& value, const Type& type);
/// An `if` that is too wide to be stored as that scalar, with its literal arms narrowed to it if that is enough. Any
/// other value as it is.
Value with_arms_for(const Value& value, Scalar scalar);
/// The value with exactly this type, if it widens to it. `what` names the thing that has the type.
Expr coerce(const Value& value, const Type& type, std::string_view what);
/// The value as a scalar, null or not, if it widens to it.
Expr coerce_scalar(const Value& value, Scalar scalar, std::string_view what);
/// The value where nothing says what its type should be.
Expr settle(const Value& value);

/// `if`, from a condition that is a bool. `what` names the two arms.
Expr choose(const Expr& condition, const Value& then, const Value& otherwise, SourceSpan span, std::string_view what);

std::int64_t constant_integer(const Value& value, std::string_view what);
/// The same, and not negative.
std::int64_t constant_count(const Value& value, std::string_view what);
/// Microseconds, which are not negative.
std::int64_t constant_duration(const Value& value, std::string_view what);

/// An array whose elements are of a type that may be an array itself. Its size and element type are checked.
Type array_of(Type element, const std::vector<std::int64_t>& leading, SourceSpan span);

}  // namespace cleave::frontend
