#include "planner/frontend/parser.hpp"

#include <utility>

#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/pipeline_parser.hpp"

namespace cleave::frontend {
namespace {

using namespace syntax;

class Parser {
 public:
  Parser(std::string_view text, std::uint32_t first_line) : in_(tokenize(text, first_line)) {}

  Program program() {
    Program program;
    while (in_.peek().kind != Token::Kind::End) program.items.push_back(item());
    program.end = in_.peek().span;
    return program;
  }

 private:
  /// Fails where a construct has ended and no other begins. A token on its last line was likely meant as part of it.
  [[noreturn]] void expected_construct(std::string_view what, const std::vector<std::string>& keywords) const {
    const Token& token = in_.peek();
    if (find_operator(token.text) != nullptr) in_.expected(what, "put `|` before an operator");
    const bool misspelt =
        token.kind == Token::Kind::Word && token.text.size() > 2 && !suggest(token.text, keywords).empty();
    if (!in_.at_start_of_line() && !misspelt) in_.expected(fmt::format("the end of `{}`", in_.construct));
    if (token.kind == Token::Kind::Word && !misspelt && (in_.at("=", 1) || in_.at("|", 1))) {
      in_.expected(what, "a pipeline follows `let NAME =` or `output NAME =`");
    }
    in_.expected_keyword(what, keywords);
  }

  Item item() {
    Name word = in_.keyword();
    return {declaration(), std::move(word)};
  }

  Item::Declaration declaration() {
    if (in_.begins("import")) return import();
    if (in_.begins("param")) return Param{in_.name("a name for the param"), in_.value()};
    if (in_.begins("process")) return Location{in_.name("a name for the process"), nullptr};
    if (in_.begins("cluster")) return Location{in_.name("a name for the cluster"), in_.member()};
    if (in_.begins("input")) return input();
    if (in_.begins("output")) return output();
    if (in_.begins("fn")) return Function{signature(), in_.value()};
    if (in_.begins("extern")) return external();
    if (in_.begins("kernel")) return kernel();
    if (in_.begins("pipeline")) return named_pipeline();
    if (in_.begins("let")) return binding();
    if (in_.begins("loop")) return loop();
    expected_construct("a declaration", {"param", "input", "let", "output", "fn", "extern", "kernel", "pipeline",
                                         "process", "cluster", "loop", "import"});
  }

  std::vector<Field> fields(std::string_view brackets, bool may_be_empty = false) {
    const auto field = [&] {
      Name name = in_.name("a name");
      const bool odd_name = !in_.at(",") && !in_.at(brackets.substr(1)) && (in_.at(":", 1) || in_.at(":", 2));
      in_.expect(":", odd_name ? "a name with spaces or signs goes in backticks" : "give it a type, as in `x: f64`");
      return Field{std::move(name), in_.type()};
    };
    return in_.enclosed(brackets, field, may_be_empty);
  }

  Import import() {
    const SourceSpan span = in_.peek().span;
    return {in_.text("the path of a file or a standard module"), span};
  }

  Input input() {
    Input input{in_.name("a name for the input"), fields("{}"), in_.name_after("at")};
    if (std::optional<Name> time = in_.name_after("watermark")) {
      in_.expect("-", "say how late a row may be, as in `watermark ts - 5m`");
      input.watermark = {*time, in_.expression()};
    }
    if (in_.accept("from")) input.from = in_.text("a source");
    return input;
  }

  Output output() {
    Output output{in_.name("a name for the output")};
    if (in_.at("|")) in_.expected("`=`", "name the result, as in `output result = rows | ...`");
    if (in_.accept("=")) output.pipeline = in_.pipeline();
    return output;
  }

  Signature signature() { return {in_.name("a name for the function"), fields("()", true)}; }

  Extern external() {
    Extern external{signature()};
    in_.expect("->", "give the result's type");
    external.result = in_.type();
    in_.expect("from", "name the shared library");
    external.library = in_.text("a shared library");
    return external;
  }

  Kernel kernel() {
    Kernel kernel{signature()};
    in_.expect("->", "name the results, as in `-> (y: f64)`");
    kernel.results = fields("()");
    kernel.body = block();
    return kernel;
  }

  NamedPipeline named_pipeline() {
    NamedPipeline named{in_.name("a name for the pipeline"), fields("()", true)};
    if (const OperatorSyntax* found = find_operator(named.name.text); found != nullptr && !found->shares_name) {
      fail(named.name.span, fmt::format("`{}` is the name of an operator", named.name.text), "choose another");
    }
    in_.expect("=");
    in_.accept("|");
    do {
      named.stages.push_back(in_.stage());
    } while (in_.accept("|"));
    in_.pipelines.insert(named.name.text);
    return named;
  }

  Name bound_name() {
    Name name = in_.name("a name for the stream");
    in_.expect("=");
    return name;
  }
  Let binding() { return {bound_name(), in_.pipeline()}; }

  Spans spans() {
    in_.expect("over");
    Spans spans{in_.name("the name of a stream")};
    in_.expect("by", in_.at("|") ? "give the pipeline a name with `let` first" : "name a time or an integer column");
    spans.column = in_.column();
    in_.expect("every", "give the length of a span, as in `every 10s`");
    spans.every = in_.expression();
    return spans;
  }

  Loop loop() {
    const Nesting nesting = in_.nest();
    Loop loop;
    if (in_.at("over", 1)) {
      loop.counter.name = in_.name("a name for the start of each span");
      loop.spans = spans();
    } else {
      loop.counter = in_.index();
    }
    in_.expect("with", "name the streams that it carries");
    loop.carried = in_.list([&] { return Let{bound_name(), in_.source()}; });
    in_.expect("{", in_.at("|") ? "a pipeline after `with` goes in round brackets" : "");
    bool repeats = false;
    while (!in_.accept("}")) {
      const SourceSpan span = in_.peek().span;
      if (in_.at("let") || in_.at("loop")) {
        loop.body.push_back(item());
      } else if (in_.begins("next")) {
        loop.body.push_back({Next{binding()}, {"next", span}});
      } else if (in_.begins("emit")) {
        loop.body.push_back({Emit{binding()}, {"emit", span}});
      } else if (in_.begins("repeat")) {
        if (std::exchange(repeats, true)) fail(span, "a loop has at most one `repeat if`", "`union` the two streams");
        in_.expect("if");
        loop.body.push_back({Repeat{in_.pipeline()}, {"repeat", span}});
      } else {
        expected_construct("a step of the loop", {"let", "loop", "next", "emit", "repeat", "}"});
      }
    }
    return loop;
  }

  Block block() {
    const Nesting nesting = in_.nest(2);
    in_.expect("{");
    Block steps;
    while (!in_.accept("}")) steps.push_back(step());
    return steps;
  }

  Step step() {
    const SourceSpan span = in_.peek().span;
    in_.construct = "kernel";
    if (in_.accept("let")) return in_.at("[", 1) ? Step{let_box(), span} : Step{in_.assign(), span};
    if (in_.begins("var")) return {var(), span};
    if (in_.begins("for")) return {For{in_.indexes(true), loop_body()}, span};
    if (in_.begins("if")) return {branch(), span};
    if (at_store()) return {store(), span};
    if (in_.begins("while")) return {While{in_.expression(), loop_body()}, span};
    if (!in_.accept("break")) return {store(), span};
    if (!in_loop_) fail(span, "`break` is outside any loop", "it leaves the innermost `while` or `for` of its kernel");
    return {Break{}, span};
  }

  Block loop_body() {
    const bool outer = std::exchange(in_loop_, true);
    Block body = block();
    in_loop_ = outer;
    return body;
  }

  [[nodiscard]] bool at_update(std::size_t ahead = 0) const {
    return in_.at("+=", ahead) || in_.at("-=", ahead) || in_.at("*=", ahead) || in_.at("/=", ahead);
  }

  /// Whether the next word is assigned to, which makes it a variable's name even if it is `while` or `break`.
  [[nodiscard]] bool at_store() const {
    std::size_t ahead = 1;
    for (std::size_t open = 0; in_.peek(ahead).kind != Token::Kind::End; ++ahead) {
      if (in_.at("[", ahead)) ++open;
      if (open == 0) break;
      if (in_.at("]", ahead)) --open;
    }
    return in_.at("=", ahead) || at_update(ahead);
  }

  std::vector<Index> box() {
    return in_.enclosed("[]", [&] { return in_.index(); });
  }
  LetBox let_box() { return {in_.name("a name"), box(), in_.value()}; }

  Var var() {
    Var var{in_.name("a name")};
    if (in_.accept(":")) var.type = in_.type();
    var.value = in_.expression_after("=");
    if (!var.type && !var.value) in_.expected("`:` or `=`", "give it a type or a first value");
    return var;
  }

  Branch branch() {
    const Nesting nesting = in_.nest();
    Branch branch{in_.expression(), block()};
    if (in_.accept("else")) branch.otherwise = in_.at("if") ? Block{step()} : block();
    return branch;
  }

  Store store() {
    Store store{in_.name("a step or `}`")};
    store.destination = name_expression(store.name);
    if (in_.at("[") && in_.at("in", 2)) {
      Expression element{.form = Form::Subscript, .span = in_.peek().span, .operands = {store.destination}};
      store.box = box();
      for (const Index& index : store.box) element.operands.push_back(name_expression(index.name));
      store.destination = finish(std::move(element));
    } else {
      store.destination = in_.subscripted(store.destination);
    }
    if (store.box.empty() && at_update()) {
      const Token& sign = in_.advance();
      store.value = binary_expression(sign.text.substr(0, 1), sign.span, store.destination, in_.expression());
    } else {
      store.value = in_.value();
    }
    return store;
  }

  PipelineParser in_;
  bool in_loop_ = false;  ///< In a `for` or `while` of a kernel.
};

}  // namespace

syntax::Program parse_program(std::string_view text, std::uint32_t first_line) {
  return Parser(text, first_line).program();
}

syntax::Expr parse_expression(std::string_view text, SourceSpan span) {
  std::vector<Token> tokens = tokenize(text);
  for (Token& token : tokens) token.span = span;
  ExpressionParser parser(std::move(tokens));
  syntax::Expr expression = parser.expression();
  if (parser.peek().kind != Token::Kind::End) parser.expected("the end of the value");
  return expression;
}

}  // namespace cleave::frontend
