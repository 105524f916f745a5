#include "planner/frontend/pipeline_parser.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "planner/frontend/hints.hpp"
#include "planner/frontend/named_pipelines.hpp"
#include "planner/frontend/operators/table.hpp"

namespace cleave::frontend {
namespace {

/// Whether the stage is a word and a list in brackets, rather than an operator whose operand starts with a bracket.
bool is_whole_call(const PipelineParser& in) {
  if (!in.at("(", 1)) return false;
  std::size_t ahead = 2;
  for (int depth = 1; depth != 0 && in.peek(ahead).kind != Token::Kind::End; ++ahead) {
    depth += (in.at("(", ahead) ? 1 : 0) - (in.at(")", ahead) ? 1 : 0);
  }
  return std::ranges::none_of(std::array{"{", "by", "+", "-", "*", "/", "//", "%"},
                              [&](std::string_view next) { return in.at(next, ahead); });
}

}  // namespace

syntax::Pipeline PipelineParser::pipeline() {
  syntax::Pipeline whole = source();
  while (accept("|")) whole.stages.push_back(stage());
  return whole;
}

syntax::Pipeline PipelineParser::source() {
  if (at("(")) {
    // A level of these takes far more stack than one of an expression.
    const Nesting nesting = nest(4);
    advance();
    std::string outer = construct;
    syntax::Pipeline inner = pipeline();
    if (!accept(")")) expected("`|` or `)`");
    construct = std::move(outer);
    return inner;
  }
  if (at("range") && at("in", 2)) {
    construct = "range";
    const SourceSpan span = advance().span;
    return {syntax::Range{index(), name_after("at"), span}};
  }
  if (at("table") && at("[", 1)) {
    construct = "table";
    const SourceSpan span = advance().span;
    return {syntax::Table{enclosed("[]", [&] { return assigns(); }), name_after("at"), span}};
  }
  if (construct == "let" && peek().kind != Token::Kind::Word && peek().kind != Token::Kind::Quoted) {
    expected("a stream", "`let` names a stream, and `param` a value");
  }
  return {name("a stream")};
}

syntax::Stage PipelineParser::stage() {
  syntax::Name word = keyword();
  const OperatorSyntax* const found = find_operator(word.text);
  if (found != nullptr && !(found->shares_name && is_whole_call(*this)) && begins(word.text)) {
    return {std::move(word), found->parse(*this)};
  }
  if (at("(", 1) && (peek().kind == Token::Kind::Word || peek().kind == Token::Kind::Quoted)) {
    advance();
    construct = word.text;
    return {std::move(word), use_of_pipeline(enclosed("()", [&] { return expression(); }, true))};
  }
  if (pipelines.contains(word.text)) {
    expected("an operator", fmt::format("a pipeline is used with brackets, as in `{}(...)`", format_name(word.text)));
  }
  if (std::string hint = hint_for_name("operator", word.text); !hint.empty()) expected("an operator", std::move(hint));
  expected_keyword("an operator", operator_keywords());
}

syntax::Assign PipelineParser::assign() {
  if (at("(")) return {enclosed("()", [&] { return name("a name"); }), std::nullopt, value()};
  syntax::Assign written{{name("a name")}};
  if (accept(":")) written.type = type();
  expect("=", "each value needs a name, as in `total = ...`");
  written.value = expression();
  return written;
}

syntax::Assigns PipelineParser::assigns(bool may_be_empty) {
  return enclosed("{}", [&] { return assign(); }, may_be_empty);
}

syntax::Assigns PipelineParser::keys() {
  if (!accept("by")) return {};
  return list([&] {
    syntax::Assign key{{column()}, std::nullopt, expression_after("=")};
    if (at("(")) expected("the end of the key", "a computed key needs a name, as in `by day = ...`");
    return key;
  });
}

syntax::Expr PipelineParser::value() {
  expect("=");
  return expression();
}

syntax::Expr PipelineParser::member() {
  expect("[");
  syntax::Expr inside = expression();
  expect("]");
  return inside;
}

std::optional<syntax::Name> PipelineParser::name_after(std::string_view word) {
  return accept(word) ? std::optional(name("a name")) : std::nullopt;
}

bool PipelineParser::begins(std::string_view word) {
  if (!accept(word)) return false;
  construct = word;
  return true;
}

void PipelineParser::expected_keyword(std::string_view what, const std::vector<std::string>& keywords) const {
  expected(what, suggest(peek().text, keywords, fmt::format("choose from `{}`", fmt::join(keywords, "`, `"))));
}

syntax::Assigns PipelineParser::entries() {
  const auto parse_entry = [&] {
    const bool bare = at(",", 1) || at("}", 1) || peek(1).kind == Token::Kind::Word;
    return bare && !at("(") ? syntax::Assign{{column()}} : assign();
  };
  return enclosed("{}", parse_entry);
}

}  // namespace cleave::frontend
