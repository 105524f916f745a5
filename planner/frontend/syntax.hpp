#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "planner/frontend/diagnostic.hpp"
#include "planner/ir/graph.hpp"

namespace cleave::frontend {
struct OperatorBuilder;
}

/// A program as it was written: no name is resolved and nothing has a type.
namespace cleave::frontend::syntax {

struct Name {
  std::string text;
  SourceSpan span;
};

struct Expression;
using Expr = std::shared_ptr<const Expression>;

struct Index {
  Name name;
  Expr begin;
  Expr end;
  bool reverse = false;
};

enum class Form : std::uint8_t {
  Literal,  ///< `constant`, of type `scalar` unless it is null.
  Name,
  Self,
  Negate,
  Not,
  IsNull,
  Binary,  ///< `op`, spelt `text`.
  In,      ///< A value, then those that it may equal.
  If,
  Call,       ///< Of the function `text`; a reduction has `indexes`.
  Subscript,  ///< The array, then its subscripts.
  Range,      ///< `lo..hi`, which stands only as a subscript.
  Array,
  Comprehension,
};

struct Expression {
  Form form = Form::Literal;
  SourceSpan span{};  ///< The token that says what it does: an operator, a function's name, an opening bracket.
  std::string text{};
  std::vector<Expr> operands{};
  std::vector<Index> indexes{};
  ir::Op op = ir::Op::Constant;
  ir::Scalar scalar = ir::Scalar::I64;
  ir::Constant constant{};
  std::size_t height = 1;
};

struct Type {
  ir::Scalar scalar = ir::Scalar::I64;
  std::vector<Expr> shape;
  bool optional = false;
  SourceSpan span;
};

struct Field {
  Name name;
  Type type;
};

/// A key, or an entry of `select`, may be a name with no value.
struct Assign {
  std::vector<Name> targets;
  std::optional<Type> type{};
  Expr value{};
};
using Assigns = std::vector<Assign>;

// The steps of a kernel.

struct Step;
using Block = std::vector<Step>;

struct LetBox {
  Name name;
  std::vector<Index> box;
  Expr value;
};
struct Var {
  Name name;
  std::optional<Type> type{};
  Expr value{};
};
/// The destination is a Name, or a Subscript of one. `a += e` is parsed as `a = a + e`, and `a[i in r] = e` has the
/// destination `a[i]` and a box.
struct Store {
  Name name;
  std::vector<Index> box{};
  Expr destination{};
  Expr value{};
};
struct For {
  std::vector<Index> indexes;
  Block body;
};
struct Branch {
  Expr condition;
  Block then;
  Block otherwise;
};
struct While {
  Expr condition;
  Block body;
};
/// It stands only inside a `For` or a `While`.
struct Break {};
struct Step {
  std::variant<Assign, LetBox, Var, Store, For, Branch, While, Break> action;
  SourceSpan span;
};

// Pipelines.

struct Stage;

struct Range {
  Index index;
  std::optional<Name> at;
  SourceSpan span;
};

/// `table [{ ... }, ...]`.
struct Table {
  std::vector<Assigns> rows;
  std::optional<Name> at;
  SourceSpan span;
};

/// Brackets around the first source leave no trace: its stages come first.
struct Pipeline {
  std::variant<Name, Range, Table> source;
  std::vector<Stage> stages;
};

/// Checks an operator, adds its nodes to the graph, and gives the last.
using AddNodes = std::function<ir::NodeId(OperatorBuilder&)>;
/// Checks an operator that is only steps of a Map and changes to the builder's row. Several may share one node.
using AddSteps = std::function<void(OperatorBuilder&, std::vector<ir::RowStep>&)>;
/// Holds what was written after an operator's keyword. See operators/table.hpp.
using OperatorCheck = std::variant<AddNodes, AddSteps>;

struct Stage {
  Name keyword;
  OperatorCheck check;
};

// Items.

struct Item;

struct Import {
  std::string path;
  SourceSpan span;
};
struct Param {
  Name name;
  Expr value;
};
struct Location {
  Name name;
  Expr members;  ///< A process has none.
};
struct Watermark {
  Name column;
  Expr lag;
};
struct Input {
  Name name;
  std::vector<Field> fields;
  std::optional<Name> at{};
  std::optional<Watermark> watermark{};
  std::string from{};
};
struct Output {
  Name name;
  std::optional<Pipeline> pipeline{};
};
struct Signature {
  Name name;
  std::vector<Field> parameters;
};
struct Function {
  Signature signature;
  Expr body;
};
struct Extern {
  Signature signature;
  Type result{};
  std::string library{};
};
struct Kernel {
  Signature signature;
  std::vector<Field> results{};
  Block body{};
};
struct NamedPipeline {
  Name name;
  std::vector<Field> parameters;
  std::vector<Stage> stages;
};
struct Let {
  Name name;
  Pipeline pipeline;
};
struct Next {
  Let binding;
};
struct Emit {
  Let binding;
};
struct Repeat {
  Pipeline pipeline;
};
/// `over STREAM by COLUMN every LENGTH`.
struct Spans {
  Name stream;
  Name column{};
  Expr every{};
};
/// The body holds `Let`, `Loop`, `Next`, `Emit` and at most one `Repeat`. The last three stand nowhere else.
struct Loop {
  Index counter;  ///< With `spans`, it has only a name.
  std::optional<Spans> spans{};
  std::vector<Let> carried{};
  std::vector<Item> body;
};

struct Item {
  using Declaration = std::variant<Import, Param, Location, Input, Output, Function, Extern, Kernel, NamedPipeline, Let,
                                   Loop, Next, Emit, Repeat>;
  Declaration declaration;
  Name keyword;
};

struct Program {
  std::vector<Item> items;
  SourceSpan end;
};

}  // namespace cleave::frontend::syntax
