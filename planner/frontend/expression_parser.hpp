#pragma once

#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "planner/frontend/lexer.hpp"
#include "planner/frontend/syntax.hpp"

namespace cleave::frontend {

/// A cursor over tokens, with the parts of the grammar that items, operators and kernels share.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  syntax::Expr expression();
  /// The value with any subscripts that follow. `m[i][j]` is read as `m[i, j]`.
  syntax::Expr subscripted(syntax::Expr value);
  syntax::Type type();
  /// `NAME in lo..hi`.
  syntax::Index index(bool reversible = false);
  std::vector<syntax::Index> indexes(bool reversible = false);
  syntax::Name name(std::string_view what);
  std::string text(std::string_view what);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  /// Whether a token is this symbol or keyword.
  [[nodiscard]] bool at(std::string_view spelling, std::size_t ahead = 0) const;
  const Token& advance();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling, std::string hint = {});
  /// A known habit of another language gives the hint, or else `hint`, or else the form of the construct.
  [[noreturn]] void expected(std::string_view what, std::string hint = {}) const;
  [[nodiscard]] bool at_start_of_line() const;
  [[nodiscard]] Nesting nest(std::size_t levels = 1) { return {depth_, peek().span, levels}; }

  /// One or more elements with commas between them. A comma may trail before a closing bracket.
  template <class Element>
  std::vector<std::invoke_result_t<Element>> list(const Element& element) {
    std::vector<std::invoke_result_t<Element>> elements;
    do {
      elements.push_back(element());
    } while (accept(",") && !at(")") && !at("]") && !at("}"));
    return elements;
  }

  /// A list in brackets; `brackets` is the opening one and the closing one.
  template <class Element>
  auto enclosed(std::string_view brackets, const Element& element, bool may_be_empty = false) {
    expect(brackets.substr(0, 1));
    decltype(list(element)) elements;
    if (!may_be_empty || !at(brackets.substr(1))) elements = list(element);
    close_list(brackets.substr(1));
    return elements;
  }

  /// The keyword of the declaration, operator or step that was begun last.
  std::string construct;

 private:
  void close_list(std::string_view bracket);
  syntax::Expr binary(int loosest);
  syntax::Expr null_test(syntax::Expr operand);
  syntax::Expr list_test(syntax::Expr operand);
  syntax::Expr unary();
  syntax::Expr subscript();
  syntax::Expr primary();
  syntax::Expr conditional();
  syntax::Expr number(const Token* minus);
  syntax::Expr elements(syntax::Expression whole, std::string_view bracket);

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
};

/// Shares the expression, once its height is known to be within bounds.
syntax::Expr finish(syntax::Expression expression);
syntax::Expr name_expression(const syntax::Name& name);
/// `spelling` is that of a binary operator.
syntax::Expr binary_expression(std::string_view spelling, SourceSpan span, syntax::Expr left, syntax::Expr right);

}  // namespace cleave::frontend
