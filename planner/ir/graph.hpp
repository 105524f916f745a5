#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/any_operator.hpp"
#include "planner/ir/condition.hpp"
#include "planner/ir/expression.hpp"
#include "planner/ir/kernel.hpp"

namespace cleave::ir {

/// An index into `Graph::nodes`.
using NodeId = std::size_t;
/// An index into `Graph::loops`; nothing stands for the program outside them all.
using LoopId = std::optional<std::size_t>;

struct Variable {
  std::string name;  ///< The program's name for it. One that the checker made is named for its role or its text.
  Type type;
  std::vector<std::int64_t> origin{};  ///< The lowest index of each dimension of a `let` box; empty means zeros.
};

struct Node {
  Operator op;
  std::vector<NodeId> inputs{};  ///< Each comes before this node.
  Columns columns{};             ///< What it emits: distinct variables of its scope, in any order.
  bool ordered = false;
  std::size_t location = 0;
  SourceSpan span{};   ///< The operator's keyword.
  std::string name{};  ///< The stream's name, if the program gave it one.
  std::string note{};  ///< From the planner: where its rows are, and why.
  bool live = false;   ///< From the planner: its rows come from a live input, and need not ever end.
  /// The innermost loop that it runs in. Its inputs are in that loop or one around it. As the checker leaves them, a
  /// loop's nodes stand together, its Carry nodes first.
  LoopId loop{};
  Route route = Route::Any;  ///< From the planner: its rows are where an exchange of this route would have put them.
  Columns route_key{};       ///< Of Hash, as lineage roots. The stream need not have these columns any longer.
  Grid route_grid{};
  bool streams = false;     ///< A watermark releases it.
  std::size_t release = 0;  ///< If so, by this choice of its ports' `released_by`.
  /// Otherwise, its first input is live and its second is not. So it takes all of the second first, and holds no row
  /// of the first.
  bool probes = false;
  /// The `let` or `output` in whose text it stands, by which a changed program finds its state. Passes give none.
  std::string owner{};
};

/// A round in which any stream is cut short by a failure is the last, and cuts the streams that leave the loop.
struct Loop {
  Expr begin;  ///< An i64 that is not optional, as is `end`. They read nothing but the counters of outer loops.
  Expr end;
  LoopId parent{};
  SourceSpan span{};
  std::vector<std::string> pinned{};  ///< From the planner.
  /// Unless 0, it goes over spans of this length, and has a SpanRows. Its counter is then a span's start, which may be
  /// a time. That takes only some of the multiples between `begin` and `end`, and perhaps none.
  std::int64_t every = 0;
};

struct Location {
  std::string name;
  std::size_t members = 1;
};

struct Watermark {
  std::size_t field = 0;
  std::int64_t allowance = 0;  ///< In the field's units, not negative. A row is late below the newest less this.
  void serialize(auto& archive) { archive(field, allowance); }
};

struct Input {
  std::string name;
  std::vector<Field> fields;
  std::string from;  ///< The default source, resolved against the program's folder; may be empty.
  SourceSpan span{};
  std::optional<Watermark> watermark{};
  /// From the planner: a good row that does not meet it cannot change what the job does, so its source may leave it
  /// out.
  Condition wanted{};
  /// From the planner: it is one more reading of this earlier input's files. That one alone counts and reports rows.
  std::optional<std::size_t> rereads{};
  void serialize(auto& archive) { archive(name, fields, from, span, watermark, wanted, rereads); }
};

struct Output {
  std::string name;
  std::vector<Field> fields;
  SourceSpan span{};
  bool is_tap = false;  ///< The program has it as a `let`, and the caller asked for its rows. Workers are not told.
  void serialize(auto& archive) { archive(name, fields, span); }
};

/// Something that the planner decided, for `cleave plan`.
struct Choice {
  std::string rule;  ///< Its name for `--disable`.
  SourceSpan span{};
  std::string what;
  std::string why;
};

/// What a job does with a row whose expression fails.
enum class FailingRows : std::uint8_t { Stop, Count, List };

/// A checked program. It holds only the nodes and inputs that an output depends on.
struct Graph {
  SourceText source;
  std::vector<Variable> variables;
  std::vector<Kernel> kernels;
  std::vector<Extern> externs;
  std::vector<Location> locations;  ///< `main` is the first.
  std::vector<Input> inputs;        ///< Each has one Read.
  std::vector<std::string> unused_inputs;
  std::vector<SourceSpan> unused_assertions;
  std::vector<Output> outputs;    ///< In the program's order, and then the taps; each has one Write.
  std::vector<std::string> lets;  ///< The other streams that could be taps.
  std::vector<Loop> loops;        ///< Each has a Carry, and comes after its parent.
  std::vector<Node> nodes;
  std::vector<Choice> choices{};  ///< From the planner.
  FailingRows failing_rows = FailingRows::Stop;

  const Variable& operator[](VariableId id) const { return variables[static_cast<std::size_t>(id)]; }
  VariableId add(Variable variable) {
    variables.push_back(std::move(variable));
    return static_cast<VariableId>(variables.size() - 1);
  }
  [[nodiscard]] Expr read(VariableId id, SourceSpan span = {}) const {
    return make({.op = Op::Variable, .type = (*this)[id].type, .span = span, .variables = {id}});
  }
};

}  // namespace cleave::ir
