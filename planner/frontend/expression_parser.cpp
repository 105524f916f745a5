#include "planner/frontend/expression_parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

#include "planner/frontend/hints.hpp"

namespace cleave::frontend {
namespace {

using ir::Op;
using ir::Scalar;
using syntax::Expr;
using syntax::Form;
using Kind = Token::Kind;

enum Level : int { Disjunction, Conjunction, Negation, Comparison, Fallback, Sum, Product };

struct Infix {
  std::string_view spelling;
  Level level;
  Op op;
};

constexpr auto infixes = std::to_array<Infix>({
    {"or", Disjunction, Op::Or},
    {"and", Conjunction, Op::And},
    {"==", Comparison, Op::Equal},
    {"!=", Comparison, Op::NotEqual},
    {"<", Comparison, Op::Less},
    {"<=", Comparison, Op::LessEqual},
    {">", Comparison, Op::Greater},
    {">=", Comparison, Op::GreaterEqual},
    {"is", Comparison, Op::IsNull},
    {"??", Fallback, Op::Coalesce},
    {"+", Sum, Op::Add},
    {"-", Sum, Op::Subtract},
    {"*", Product, Op::Multiply},
    {"/", Product, Op::Divide},
    {"//", Product, Op::FloorDivide},
    {"%", Product, Op::Modulo},
});

/// `in` and `not in` are operators only before a list, since `in` has other uses after an expression.
constexpr Infix membership{"in", Comparison, Op::Equal};

const Infix* find_infix(std::string_view spelling) {
  const auto* found = std::ranges::find(infixes, spelling, &Infix::spelling);
  return found == infixes.end() ? nullptr : found;
}

const Infix* find_infix(const Token& token) { return token.kind == Kind::Symbol ? find_infix(token.text) : nullptr; }

bool is_number(const Token& token) {
  return token.kind == Kind::Integer || token.kind == Kind::Float || token.kind == Kind::Duration;
}

std::string describe(const Token& token) {
  if (token.kind == Kind::End) return "the end of the program";
  if (token.kind == Kind::Text) return "text";
  if (token.kind == Kind::Duration) return "a duration";
  return fmt::format("`{}`", token.text);
}

Expr literal(SourceSpan span, Scalar scalar, ir::Constant constant) {
  return finish({.span = span, .scalar = scalar, .constant = std::move(constant)});
}

Expr prefix(Form form, SourceSpan span, Expr operand) {
  return finish({.form = form, .span = span, .operands = {std::move(operand)}});
}

/// After the word `decimal`.
Scalar decimal_type(ExpressionParser& in) {
  const std::string hint = "give only the digits after the point, from 0 to 18, as in `decimal(2)`";
  in.expect("(", hint);
  const std::optional<Scalar> scalar = ir::scalar_named(fmt::format("decimal({})", in.peek().text));
  if (!scalar || in.peek().kind != Kind::Integer) in.expected("a scale", hint);
  in.advance();
  in.expect(")", hint);
  return *scalar;
}

}  // namespace

Expr finish(syntax::Expression expression) {
  std::size_t below = 0;
  for (const Expr& operand : expression.operands) below = std::max(below, operand->height);
  for (const syntax::Index& index : expression.indexes) {
    below = std::max({below, index.begin->height, index.end->height});
  }
  expression.height = below + 1;
  check_depth(expression.height, expression.span);
  return std::make_shared<const syntax::Expression>(std::move(expression));
}

Expr name_expression(const syntax::Name& name) {
  return finish({.form = Form::Name, .span = name.span, .text = name.text});
}

Expr binary_expression(std::string_view spelling, SourceSpan span, Expr left, Expr right) {
  return finish({.form = Form::Binary,
                 .span = span,
                 .text = std::string(spelling),
                 .operands = {std::move(left), std::move(right)},
                 .op = find_infix(spelling)->op});
}

const Token& ExpressionParser::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

bool ExpressionParser::at(std::string_view spelling, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Kind::Symbol || token.kind == Kind::Word) && token.text == spelling;
}

const Token& ExpressionParser::advance() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool ExpressionParser::accept(std::string_view spelling) {
  if (!at(spelling)) return false;
  ++next_;
  return true;
}

void ExpressionParser::expect(std::string_view spelling, std::string hint) {
  if (!accept(spelling)) expected(fmt::format("`{}`", spelling), std::move(hint));
}

void ExpressionParser::expected(std::string_view what, std::string hint) const {
  const auto bare = [](const Token& token) {
    return token.kind == Kind::Symbol || token.kind == Kind::Word ? std::string_view(token.text) : "";
  };
  std::string habit = hint_for_syntax(next_ == 0 ? "" : bare(tokens_[next_ - 1]), bare(peek()), bare(peek(1)));
  if (!habit.empty()) hint = std::move(habit);
  if (hint.empty()) hint = at("=") ? "to compare, write `==`" : form_of(construct);
  fail(peek().span, fmt::format("expected {}, found {}", what, describe(peek())), std::move(hint));
}

bool ExpressionParser::at_start_of_line() const {
  return next_ == 0 || tokens_[next_ - 1].span.line != peek().span.line;
}

void ExpressionParser::close_list(std::string_view bracket) {
  if (!accept(bracket)) expected(fmt::format("`,` or `{}`", bracket));
}

syntax::Name ExpressionParser::name(std::string_view what) {
  const Token& token = peek();
  if (token.kind != Kind::Word && token.kind != Kind::Quoted) {
    const bool reserved = token.kind == Kind::Symbol && token.text[0] >= 'a' && token.text[0] <= 'z';
    expected(what, reserved ? "a reserved word is a name only in backticks" : "");
  }
  advance();
  return {token.text, token.span};
}

std::string ExpressionParser::text(std::string_view what) {
  if (peek().kind != Kind::Text) expected(what, "put it in double quotes");
  return advance().text;
}

syntax::Type ExpressionParser::type() {
  const syntax::Name written = name("a type");
  const std::optional<Scalar> scalar = written.text == "decimal" ? decimal_type(*this) : ir::scalar_named(written.text);
  if (!scalar) {
    std::vector<std::string> names{"decimal(2)"};
    for (const Scalar known : ir::all_scalars) {
      if (!is_decimal(known)) names.emplace_back(info(known).name);
    }
    unknown(written.span, "type", written.text, names);
  }
  syntax::Type type{.scalar = *scalar, .span = written.span};
  if (at("[")) type.shape = enclosed("[]", [&] { return expression(); });
  type.optional = accept("?");
  return type;
}

syntax::Index ExpressionParser::index(bool reversible) {
  syntax::Index index{.name = name("a name for the index")};
  expect("in");
  // A value may be named `reverse` too.
  const bool is_value = at("..", 1) || at("[", 1) || (find_infix(peek(1)) != nullptr && !at("-", 1));
  index.reverse = reversible && !is_value && accept("reverse");
  index.begin = expression();
  expect("..", "a range is written `0..N`");
  index.end = expression();
  return index;
}

std::vector<syntax::Index> ExpressionParser::indexes(bool reversible) {
  return list([&] { return index(reversible); });
}

Expr ExpressionParser::expression() { return binary(Disjunction); }

Expr ExpressionParser::binary(int loosest) {
  const Nesting nesting = nest();
  Expr left;
  if (loosest <= Negation && at("not")) {
    const SourceSpan span = advance().span;
    left = prefix(Form::Not, span, binary(Negation));
  } else {
    left = unary();
  }
  bool compared = false;
  const auto next_infix = [this] {
    const std::size_t ahead = at("not") ? 1 : 0;
    return at("in", ahead) && at("(", ahead + 1) ? &membership : find_infix(peek());
  };
  for (const Infix* infix = next_infix(); infix && infix->level >= loosest; infix = next_infix()) {
    if (compared && infix->level == Comparison) fail(peek().span, "comparisons do not chain", "join them with `and`");
    compared = infix->level == Comparison;
    if (infix->op == Op::IsNull || infix == &membership) {
      left = infix == &membership ? list_test(left) : null_test(left);
      if (const Infix* next = find_infix(peek()); next && next->level > Comparison) {
        expected("the end of the comparison",
                 infix == &membership ? "put the test with `in` in brackets" : "put the test for null in brackets");
      }
    } else {
      const SourceSpan span = advance().span;
      left = binary_expression(infix->spelling, span, left, binary(infix->level + 1));
    }
  }
  return left;
}

Expr ExpressionParser::null_test(Expr operand) {
  const SourceSpan span = advance().span;
  const bool negated = accept("not");
  expect("null", "to compare values, write `==`");
  const Expr test = prefix(Form::IsNull, span, std::move(operand));
  return negated ? prefix(Form::Not, span, test) : test;
}

Expr ExpressionParser::list_test(Expr operand) {
  const bool negated = accept("not");
  syntax::Expression whole{.form = Form::In, .span = advance().span, .operands = {std::move(operand)}};
  std::ranges::move(enclosed("()", [&] { return expression(); }), std::back_inserter(whole.operands));
  const Expr test = finish(std::move(whole));
  return negated ? prefix(Form::Not, test->span, test) : test;
}

Expr ExpressionParser::unary() {
  if (at("-")) {
    const Nesting nesting = nest();
    const Token& minus = advance();
    return is_number(peek()) ? number(&minus) : prefix(Form::Negate, minus.span, unary());
  }
  return subscripted(primary());
}

Expr ExpressionParser::subscripted(Expr value) {
  const auto is_range = [](const Expr& operand) { return operand->form == Form::Range; };
  while (at("[")) {
    syntax::Expression whole{.form = Form::Subscript, .span = peek().span, .operands = {value}};
    if (value->form == Form::Subscript && std::ranges::none_of(value->operands, is_range)) whole = *value;
    std::ranges::move(enclosed("[]", [&] { return subscript(); }), std::back_inserter(whole.operands));
    check_depth(whole.operands.size(), whole.span);
    value = finish(std::move(whole));
  }
  return value;
}

Expr ExpressionParser::subscript() {
  const auto refuse_habits = [&](bool wrong, std::string_view what) {
    if (wrong) expected(what, "a slice is written with both its ends, as in `a[0..3]`");
  };
  refuse_habits(at(":") || at(".."), "a subscript");
  Expr first = expression();
  refuse_habits(at(":"), "`..`");
  if (!at("..")) return first;
  const SourceSpan span = advance().span;
  refuse_habits(at("]") || at(","), "the end of the slice");
  return finish({.form = Form::Range, .span = span, .operands = {std::move(first), expression()}});
}

Expr ExpressionParser::primary() {
  const Token& token = peek();
  if (is_number(token)) return number(nullptr);
  if (token.kind == Kind::Text) return literal(token.span, Scalar::Str, advance().text);
  if (at("if")) return conditional();
  if (accept("true")) return literal(token.span, Scalar::Bool, std::int64_t{1});
  if (accept("false")) return literal(token.span, Scalar::Bool, std::int64_t{0});
  if (accept("null")) return literal(token.span, Scalar::I64, {});
  if (accept("self")) return finish({.form = Form::Self, .span = token.span});
  if (accept("[")) return elements({.form = Form::Array, .span = token.span}, "]");
  if (accept("(")) {
    Expr inner = expression();
    expect(")");
    return inner;
  }
  if (token.kind != Kind::Word && token.kind != Kind::Quoted) expected("an expression");
  advance();
  if (accept("(")) return elements({.form = Form::Call, .span = token.span, .text = token.text}, ")");
  return name_expression({token.text, token.span});
}

Expr ExpressionParser::conditional() {
  syntax::Expression whole{.form = Form::If, .span = advance().span};
  whole.operands.push_back(expression());
  expect("then");
  whole.operands.push_back(expression());
  expect("else", "an `if` that gives a value needs both arms");
  whole.operands.push_back(expression());
  return finish(std::move(whole));
}

/// The sign is read with the digits, since the lowest i64 has no positive counterpart.
Expr ExpressionParser::number(const Token* minus) {
  const Token& token = advance();
  const std::string digits = (minus ? "-" : "") + token.text;
  SourceSpan span = token.span;
  if (minus && minus->span.line == span.line) {
    span = {span.line, minus->span.column, span.column + span.width - minus->span.column};
  }
  const auto read = [&](auto& value) {
    return std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc{};
  };
  if (token.kind == Kind::Integer && token.text.starts_with("0x")) {
    std::uint64_t bits = 0;
    if (std::from_chars(token.text.data() + 2, token.text.data() + token.text.size(), bits, 16).ec != std::errc{}) {
      fail(span, "this number does not fit an i64", "64 bits are 16 hexadecimal digits");
    }
    return literal(span, Scalar::I64, static_cast<std::int64_t>(minus ? -bits : bits));
  }
  if (token.kind == Kind::Float) {
    double value = 0;
    if (!read(value)) fail(span, "this number does not fit an f64", "magnitudes run from 5e-324 to 1.79e308");
    return finish({.span = span, .text = digits, .scalar = Scalar::F64, .constant = value});
  }
  std::int64_t value = 0;
  if (!read(value)) fail(span, "this number does not fit an i64", "add `.0` to make it an f64");
  return literal(span, token.kind == Kind::Duration ? Scalar::Duration : Scalar::I64, value);
}

/// After an opening bracket: a list of expressions, or one expression and its indexes.
Expr ExpressionParser::elements(syntax::Expression whole, std::string_view bracket) {
  if (whole.form == Form::Array || !at(bracket)) whole.operands = list([&] { return expression(); });
  if (whole.operands.size() == 1 && accept("for")) {
    whole.indexes = indexes();
    if (whole.form == Form::Array) whole.form = Form::Comprehension;
  }
  close_list(bracket);
  return finish(std::move(whole));
}

}  // namespace cleave::frontend
