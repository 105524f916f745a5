#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "planner/frontend/expression_parser.hpp"

namespace cleave::frontend {

/// Parses pipelines, and the phrases that operators and declarations have in common.
class PipelineParser : public ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  syntax::Pipeline pipeline();
  /// A stream's name, a `range`, a `table`, or a pipeline in brackets.
  syntax::Pipeline source();
  /// An operator, or the use of a named pipeline.
  syntax::Stage stage();

  syntax::Name column() { return name("a column's name"); }
  /// `NAME = e`, `NAME: TYPE = e` or `(NAME, ...) = e`.
  syntax::Assign assign();
  /// Assignments in braces.
  syntax::Assigns assigns(bool may_be_empty = false);
  /// The same, but a column may also stand alone, with no value.
  syntax::Assigns entries();
  /// `by KEY, ...`, if it is there.
  syntax::Assigns keys();
  /// `= e`.
  syntax::Expr value();
  /// `[e]`.
  syntax::Expr member();
  /// Null unless the word comes next.
  syntax::Expr expression_after(std::string_view word) { return accept(word) ? expression() : nullptr; }
  std::optional<syntax::Name> name_after(std::string_view word);

  /// The next token, which is not consumed.
  [[nodiscard]] syntax::Name keyword() const { return {peek().text, peek().span}; }
  /// Accepts the keyword that opens a construct.
  bool begins(std::string_view word);
  /// Fails where one of some keywords should be.
  [[noreturn]] void expected_keyword(std::string_view what, const std::vector<std::string>& keywords) const;

  /// The named pipelines of this file so far, for hints.
  std::set<std::string> pipelines;
};

}  // namespace cleave::frontend
