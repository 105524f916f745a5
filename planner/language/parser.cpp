#include "planner/language/parser.hpp"

#include <algorithm>

#include "planner/language/expression_parser.hpp"

namespace cleave::language {
namespace {

using namespace syntax;

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(tokenize(text)) {}

  Program program() {
    Program program;
    while (in_.peek().kind != Token::Kind::End) program.items.push_back(item());
    program.end = in_.peek().place;
    return program;
  }

 private:
  [[nodiscard]] Name keyword() const { return {in_.peek().text, in_.peek().place}; }
  Name column() { return in_.name("a column's name"); }
  Expr expression_after(std::string_view word) { return in_.accept(word) ? in_.expression() : nullptr; }
  std::optional<Name> name_after(std::string_view word) {
    return in_.accept(word) ? std::optional(in_.name("a name")) : std::nullopt;
  }
  Expr value() {
    in_.expect("=");
    return in_.expression();
  }

  /// Fails where one of some keywords should be.
  [[noreturn]] void expected_keyword(std::string_view what, const std::vector<std::string>& keywords) const {
    in_.expected(what, in_.at("=") ? ""
                                   : suggest(in_.peek().text, keywords,
                                             fmt::format("choose from `{}`", fmt::join(keywords, "`, `"))));
  }

  Item item() {
    Name word = keyword();
    return {declaration(), std::move(word)};
  }

  Item::Declaration declaration() {
    if (in_.accept("param")) return Param{in_.name("a name for the param"), value()};
    if (in_.accept("process")) return Location{in_.name("a name for the process"), nullptr};
    if (in_.accept("cluster")) return Location{in_.name("a name for the cluster"), member()};
    if (in_.accept("input")) return input();
    if (in_.accept("output")) return output();
    if (in_.accept("fn")) return Function{signature(), value()};
    if (in_.accept("extern")) return external();
    if (in_.accept("kernel")) return kernel();
    if (in_.accept("let")) return binding();
    if (in_.accept("loop")) return loop();
    if (std::ranges::count(operators_, in_.peek().text) > 0)
      in_.expected("a declaration", "put `|` before an operator");
    expected_keyword("a declaration",
                     {"param", "input", "let", "output", "fn", "extern", "kernel", "process", "cluster", "loop"});
  }

  Expr member() {
    in_.expect("[");
    Expr number = in_.expression();
    in_.expect("]");
    return number;
  }

  std::vector<Field> fields(std::string_view brackets, bool may_be_empty = false) {
    const auto field = [&] {
      Name name = in_.name("a name");
      in_.expect(":", "give it a type, as in `x: f64`");
      return Field{std::move(name), in_.type()};
    };
    return in_.enclosed(brackets, field, may_be_empty);
  }

  Input input() {
    Input input{in_.name("a name for the input"), fields("{}"), name_after("at")};
    if (std::optional<Name> time = name_after("watermark")) {
      in_.expect("-", "say how late a row may be, as in `watermark ts - 5m`");
      input.watermark = {*time, in_.expression()};
    }
    if (in_.accept("from")) input.from = in_.text("a source");
    return input;
  }

  Output output() {
    Output output{in_.name("a name for the output")};
    if (in_.at("|")) in_.expected("`=`", "name the result, as in `output result = rows | ...`");
    if (in_.accept("=")) output.pipeline = pipeline();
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

  Name bound_name() {
    Name name = in_.name("a name for the stream");
    in_.expect("=");
    return name;
  }
  Let binding() { return {bound_name(), pipeline()}; }

  Loop loop() {
    const Nesting nesting = in_.nest();
    Loop loop{in_.index()};
    in_.expect("with", "name the streams that it carries");
    loop.carried = in_.list([&] { return Let{bound_name(), source()}; });
    in_.expect("{");
    bool repeats = false;
    while (!in_.accept("}")) {
      const Place place = in_.peek().place;
      if (in_.at("let") || in_.at("loop")) {
        loop.body.push_back(item());
      } else if (in_.accept("next")) {
        loop.body.push_back({Next{binding()}, {"next", place}});
      } else if (in_.accept("repeat")) {
        if (std::exchange(repeats, true)) fail(place, "a loop has at most one `repeat if`", "`union` the two streams");
        in_.expect("if");
        loop.body.push_back({Repeat{pipeline()}, {"repeat", place}});
      } else {
        expected_keyword("a step of the loop", {"let", "loop", "next", "repeat", "}"});
      }
    }
    return loop;
  }

  Pipeline source() {
    if (in_.at("(")) {
      // A level of these takes far more stack than one of an expression.
      const Nesting nesting = in_.nest(4);
      in_.advance();
      Pipeline inner = pipeline();
      if (!in_.accept(")")) in_.expected("`|` or `)`");
      return inner;
    }
    if (in_.at("range") && in_.at("in", 2)) {
      const Place place = in_.advance().place;
      return {Range{in_.index(), name_after("at"), place}};
    }
    return {in_.name("a stream")};
  }

  Pipeline pipeline() {
    Pipeline pipeline = source();
    while (in_.accept("|")) {
      Name word = keyword();
      pipeline.stages.push_back({stage(), std::move(word)});
    }
    return pipeline;
  }

  Stage::Operator stage() {
    if (in_.accept("where")) return Where{in_.expression()};
    if (in_.accept("select")) return Select{in_.enclosed("{}", [&] { return selected(); })};
    if (in_.accept("set")) return Set{assigns()};
    if (in_.accept("number")) return Number{column(), keys()};
    if (in_.accept("drop")) return Drop{in_.list([&] { return column(); })};
    if (in_.accept("explode")) return explode();
    if (in_.accept("scan")) return scan();
    if (in_.accept("group")) return Group{keys(), assigns(true)};
    if (in_.accept("window")) return window();
    if (in_.accept("join")) return Join{source(), match()};
    if (in_.accept("lookup")) return lookup();
    if (in_.accept("without")) return Without{source(), match()};
    if (in_.accept("union")) return Union{source()};
    if (in_.accept("distinct")) return Distinct{};
    if (in_.accept("quorum")) return quorum();
    if (in_.accept("sort")) return Sort{in_.list([&] { return SortKey{column(), in_.accept("desc")}; })};
    if (in_.accept("take")) return Take{in_.expression(), keys()};
    if (in_.accept("send")) return Send{in_.name("a location"), in_.at("[") ? member() : nullptr, name_after("from")};
    if (in_.accept("broadcast")) return Broadcast{in_.name("a cluster"), name_after("from")};
    expected_keyword("an operator", operators_);
  }

  Assign assign() {
    if (in_.at("(")) return {in_.enclosed("()", [&] { return in_.name("a name"); }), std::nullopt, value()};
    Assign assign{{in_.name("a name")}};
    if (in_.accept(":")) assign.type = in_.type();
    in_.expect("=", "each value needs a name, as in `total = ...`");
    assign.value = in_.expression();
    return assign;
  }

  Assigns assigns(bool may_be_empty = false) {
    return in_.enclosed("{}", [&] { return assign(); }, may_be_empty);
  }

  Assign selected() {
    const bool bare = in_.at(",", 1) || in_.at("}", 1) || in_.peek(1).kind == Token::Kind::Word;
    return bare && !in_.at("(") ? Assign{{column()}} : assign();
  }

  Assigns keys() {
    if (!in_.accept("by")) return {};
    return in_.list([&] {
      Assign key{{column()}, std::nullopt, expression_after("=")};
      if (in_.at("(")) in_.expected("the end of the key", "a computed key needs a name, as in `by day = ...`");
      return key;
    });
  }

  std::vector<Pair> match() {
    in_.expect("on", "name the columns that must match");
    return in_.list([&] {
      const Name left = column();
      return Pair{left, in_.accept("==") ? column() : left};
    });
  }

  Explode explode() {
    Name name = column();
    in_.expect("in");
    return {std::move(name), in_.expression(), expression_after("..")};
  }

  Scan scan() {
    Assigns by = keys();
    in_.expect("with", "give the state its first value, as in `with { total = 0 }`");
    return {std::move(by), assigns(), assigns()};
  }

  Window window() {
    Name time = column();
    in_.expect("every");
    return {std::move(time), in_.expression(), expression_after("size"), {keys(), assigns()}};
  }

  Lookup lookup() {
    Lookup lookup{source()};
    if (in_.at("on")) lookup.match = match();
    if (!in_.accept("else")) return lookup;
    lookup.drop = in_.accept("drop");
    if (!lookup.drop) lookup.otherwise = assigns();
    return lookup;
  }

  Quorum quorum() {
    Quorum quorum{in_.expression(), expression_after("of"), keys(), nullptr};
    if (quorum.keys.empty()) in_.expected("`by`");
    quorum.condition = expression_after("when");
    return quorum;
  }

  Block block() {
    const Nesting nesting = in_.nest(2);
    in_.expect("{");
    Block steps;
    while (!in_.accept("}")) steps.push_back(step());
    return steps;
  }

  Step step() {
    const Place place = in_.peek().place;
    if (in_.accept("let")) return in_.at("[", 1) ? Step{let_box(), place} : Step{assign(), place};
    if (in_.accept("var")) return {var(), place};
    if (in_.accept("for")) return {For{in_.indexes(true), block()}, place};
    if (in_.accept("if")) return {branch(), place};
    return {store(), place};
  }

  std::vector<Index> box() {
    return in_.enclosed("[]", [&] { return in_.index(); });
  }
  LetBox let_box() { return {in_.name("a name"), box(), value()}; }

  Var var() {
    Var var{in_.name("a name")};
    if (in_.accept(":")) var.type = in_.type();
    var.value = expression_after("=");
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
    if (in_.at("[")) {
      Expression element{.form = Form::Subscript, .place = in_.peek().place};
      if (in_.at("in", 2)) {
        store.box = box();
        for (const Index& index : store.box) element.operands.push_back(name_expression(index.name));
      } else {
        element.operands = in_.enclosed("[]", [&] { return in_.expression(); });
      }
      element.operands.insert(element.operands.begin(), store.destination);
      store.destination = finish(std::move(element));
    }
    if (store.box.empty() && (in_.at("+=") || in_.at("-=") || in_.at("*=") || in_.at("/="))) {
      const Token& sign = in_.advance();
      store.value = binary_expression(sign.text.substr(0, 1), sign.place, store.destination, in_.expression());
    } else {
      store.value = value();
    }
    return store;
  }

  ExpressionParser in_;
  const std::vector<std::string> operators_{"where",  "select", "set",  "number", "drop",     "explode", "scan",
                                            "group",  "window", "join", "lookup", "without",  "union",   "distinct",
                                            "quorum", "sort",   "take", "send",   "broadcast"};
};

}  // namespace

syntax::Program parse_program(std::string_view text) { return Parser(text).program(); }

syntax::Expr parse_expression(std::string_view text, Place place) {
  std::vector<Token> tokens = tokenize(text);
  for (Token& token : tokens) token.place = place;
  ExpressionParser parser(std::move(tokens));
  syntax::Expr expression = parser.expression();
  if (parser.peek().kind != Token::Kind::End) parser.expected("the end of the value");
  return expression;
}

}  // namespace cleave::language
