#include "planner/ir/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "planner/ir/analysis.hpp"
#include "planner/ir/code_verifier.hpp"
#include "planner/ir/spans.hpp"

namespace cleave::ir {
namespace {

class GraphVerifier {
 public:
  GraphVerifier(const Graph& graph, std::string_view pass)
      : graph_(graph), pass_(pass), code_(graph), reads_(graph.inputs.size()), writes_(graph.outputs.size()) {}

  void verify_kernels() {
    for (std::size_t index = 0; index < graph_.kernels.size(); ++index) {
      const Kernel& kernel = graph_.kernels[index];
      within("kernel", kernel.name, kernel.span, [&] { code_.check_kernel(index); });
    }
  }

  void verify_streams() {
    for (std::size_t index = 0; index < graph_.loops.size(); ++index) {
      within("loop", "", graph_.loops[index].span, [&] { check_loop(index); });
    }
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_.nodes[id];
      // The traits are computed from the operator's expressions and lists, so those are checked first.
      within("node", node.name, node.span, [&] {
        check_placement(id);
        std::visit([&](const auto& op) { check_operator(node, op); }, node.op);
      });
      const Traits traits = traits_of(node.op);
      within("operator", traits.keyword, node.span, [&] { check_traits(node, traits); });
    }
    for (std::size_t index = 0; index < graph_.inputs.size(); ++index) {
      const Input& input = graph_.inputs[index];
      within("input", input.name, input.span, [&] { demand(reads_[index] == 1, "is not read exactly once"); });
    }
    for (std::size_t index = 0; index < graph_.outputs.size(); ++index) {
      const Output& output = graph_.outputs[index];
      within("output", output.name, output.span, [&] { demand(writes_[index] == 1, "is not written exactly once"); });
    }
    for (const auto& [slot, carried] : slots_) {
      const bool has_next = carried.has_next;
      within("node", carried.carry->name, carried.carry->span,
             [&] { demand(has_next, "is carried without a `next`"); });
    }
  }

 private:
  struct Carried {
    const Node* carry = nullptr;
    bool has_next = false;
  };

  /// Runs a check, and says where a Violation is.
  void within(std::string_view kind, std::string_view name, SourceSpan span, const auto& check) const {
    try {
      check();
    } catch (const Violation& violation) {
      throw InternalError(fmt::format("after the pass `{}`, the {}{} on line {} {}", pass_, kind,
                                      name.empty() ? "" : fmt::format(" `{}`", name), span.line, violation.predicate));
    }
  }

  void check_loop(std::size_t index) {
    const Loop& loop = graph_.loops[index];
    demand(loop.parent < LoopId(index), "does not come after its parent");
    demand(loop.every == 0 || span_rows_of(graph_, index), "has no stream to go over");
    code_.open_scope({}, loop.parent);
    code_.check_bound(loop.begin);
    code_.check_bound(loop.end);
  }

  /// Checks that the node is at a location and in a loop where it can read its inputs.
  void check_placement(NodeId id) {
    const Node& node = graph_.nodes[id];
    demand(node.location < graph_.locations.size(), "is at a location that the graph does not have");
    demand(node.loop < LoopId(graph_.loops.size()), "is in a loop that the graph does not have");
    const auto* exchange = std::get_if<Exchange>(&node.op);
    const bool leaves = std::holds_alternative<Leave>(node.op) || std::holds_alternative<Emit>(node.op);
    demand(node.loop || !std::holds_alternative<Carry>(node.op), "carries a stream outside any loop");
    demand(!std::holds_alternative<SpanRows>(node.op) || span_rows_of(graph_, node.loop) == id,
           "is not the one source of a loop over spans");
    for (const NodeId input : node.inputs) {
      demand(input < id, "reads a node that does not come before it");
      const Node& source = graph_.nodes[input];
      demand(source.location == node.location || (exchange != nullptr && exchange->send),
             "reads a stream at another location");
      demand(leaves || encloses(graph_, source.loop, reading_loop(graph_, node)),
             "reads a stream of a loop that it is not in");
    }
  }

  void check_traits(const Node& node, const Traits& traits) {
    demand(node.inputs.size() == traits.ports.size(), "does not have one input for each port");
    demand(node.ordered == has_order(graph_, node, traits.order),
           node.ordered ? "is marked as ordered, but has no order" : "has an order, but is not marked so");
    for (const VariableId variable : traits.binds) code_.claim(variable);
    for (std::size_t port = 0; port < traits.ports.size(); ++port) {
      check_port(traits.ports[port], graph_.nodes[node.inputs[port]].columns, traits.binds);
    }
    if (traits.ports.size() == 2 && traits.ports[0].distribution == Distribution::Matched) {
      check_matched_keys(traits.ports[0].key, traits.ports[1].key);
    }
    check_emitted(node, traits);
  }

  void check_port(const PortTraits& port, const Columns& arriving, const Columns& binds) {
    code_.open_scope(arriving, {});
    for (const VariableId variable : binds) code_.show(variable);
    for (const VariableId column : port.key) code_.require_in_scope(column, "has the key");
    for (const Release& choice : port.released_by) code_.require_in_scope(choice.column, "is released by");
    for (const Copy& copy : port.copies) code_.require_holds(copy.to, code_.type_of(copy.from));
    for (const VariableId variable : port.reads) {
      // The reads of an expression include the variables that it binds itself, whose scopes are already checked.
      if (!code_.is_bound_by_expression(variable)) code_.require_in_scope(variable, "reads");
    }
  }

  void check_matched_keys(const Columns& left, const Columns& right) const {
    const auto agree = [&](VariableId one, VariableId other) {
      return graph_[one].type.scalar == graph_[other].type.scalar && graph_[one].type.shape == graph_[other].type.shape;
    };
    demand(std::ranges::equal(left, right, agree), "matches keys that differ in number or type");
  }

  void check_emitted(const Node& node, const Traits& traits) {
    // A version has no rows, so an edit may name the table's columns as the stream that it stands for did.
    code_.open_scope(std::holds_alternative<TableEdit>(node.op) ? node.columns : traits.binds, {});
    if (traits.passes != Passes::None) {
      const bool all = traits.passes == Passes::All;
      for (const VariableId column : all ? graph_.nodes[node.inputs[0]].columns : traits.ports[0].key)
        code_.show(column);
    }
    for (const VariableId column : node.columns) code_.require_in_scope(column, "emits");
    code_.open_scope({}, {});
    for (const VariableId column : node.columns) {
      if (!code_.show(column)) code_.violate("emits", column, " twice");
    }
  }

  // The rules that the traits cannot state. An operator without expressions need not have a case here.

  void check_operator(const Node& /*node*/, const auto& /*op*/) {}

  void check_operator(const Node& node, const Range& range) {
    code_.open_scope({}, node.loop);
    code_.check_bound(range.begin);
    code_.check_bound(range.end);
    code_.require_holds(range.value, {Scalar::I64});
  }

  void check_operator(const Node& node, const Map& map) {
    open_row(node);
    for (const RowStep& step : map.steps) {
      const auto* define = std::get_if<Define>(&step);
      define != nullptr ? check_row_step(*define) : code_.check_condition(expression_of(step));
    }
  }

  void check_operator(const Node& node, const Scan& scan) {
    open_row(node);
    for (const ScanState& state : scan.states) code_.check_value({{state.variable}, state.first});
    for (const ScanState& state : scan.states) code_.show(state.variable);
    for (const Define& step : scan.steps) check_row_step(step);
    for (const ScanState& state : scan.states) code_.require_holds(state.variable, code_.type_of(state.next));
  }

  void open_row(const Node& node) {
    demand(node.inputs.size() == 1, "does not have one input for each port");
    code_.open_scope(graph_.nodes[node.inputs[0]].columns, node.loop);
  }

  void check_row_step(const Define& step) {
    code_.check_value(step);
    for (const VariableId target : step.targets) code_.show(target);
  }

  void check_operator(const Node& /*node*/, const Read& read) {
    demand(read.input < graph_.inputs.size(), "reads an input that the graph does not have");
    check_fields(read.fields, graph_.inputs[read.input].fields);
    ++reads_[read.input];
  }

  void check_operator(const Node& /*node*/, const Write& write) {
    demand(write.output < graph_.outputs.size(), "writes an output that the graph does not have");
    check_fields(write.written, graph_.outputs[write.output].fields);
    ++writes_[write.output];
  }

  void check_fields(const Columns& columns, const std::vector<Field>& fields) const {
    const auto fits = [&](VariableId column, const Field& field) { return code_.type_of(column) == field.type; };
    demand(std::ranges::equal(columns, fields, fits), "has columns that differ from its fields in number or type");
  }

  void check_operator(const Node& /*node*/, const Join& join) { check_appended(join.appended); }
  void check_operator(const Node& /*node*/, const Lookup& lookup) { check_appended(lookup.appended); }
  void check_operator(const Node& /*node*/, const IntervalJoin& join) {
    check_interval(join.interval);
    check_appended(join.appended);
  }
  void check_operator(const Node& /*node*/, const IntervalWithout& without) { check_interval(without.interval); }
  void check_interval(const MatchInterval& interval) const {
    const Scalar left = graph_[interval.left].type.scalar;
    const Scalar right = graph_[interval.right].type.scalar;
    demand(left == Scalar::Time ? right == left : is_integer(left) && is_integer(right),
           "has an interval that is neither of times nor of integers");
    demand(interval.lowest <= interval.highest, "has an empty interval");
  }
  void check_operator(const Node& /*node*/, const AsOfLookup& lookup) { check_appended(lookup.appended); }
  void check_appended(const std::vector<Copy>& appended) const {
    for (const Copy& copy : appended) code_.require_holds(copy.to, code_.type_of(copy.from));
  }

  void check_operator(const Node& /*node*/, const Union& both) {
    check_paired(both.left, both.merged);
    check_paired(both.right, both.merged);
  }

  void check_operator(const Node& node, const Carry& carry) {
    demand(slots_.try_emplace(carry.slot, Carried{&node}).second, "takes a slot that another stream has");
    check_paired(carry.from, carry.to);
  }

  void check_operator(const Node& node, const Next& next) {
    Carried& carried = carried_in(next.slot);
    demand(!std::exchange(carried.has_next, true), "is the second `next` of its stream");
    demand(node.loop == carried.carry->loop && node.location == carried.carry->location,
           "is not in the loop and at the location of the stream that it continues");
    check_paired(next.from, std::get<Carry>(carried.carry->op).to);
  }

  void check_operator(const Node& node, const Leave& leave) {
    const Node& carry = *carried_in(leave.slot).carry;
    const Next* next = node.inputs.empty() ? nullptr : std::get_if<Next>(&graph_.nodes[node.inputs[0]].op);
    demand(next != nullptr && next->slot == leave.slot, "does not read the `next` of the stream that leaves");
    demand(node.loop == graph_.loops[*carry.loop].parent, "is not just outside the loop that it leaves");
    check_paired(std::get<Carry>(carry.op).to, leave.to);
  }

  void check_operator(const Node& node, const Emit& /*emit*/) const {
    const Node* const sort = node.inputs.empty() ? nullptr : &graph_.nodes[node.inputs[0]];
    demand(sort != nullptr && std::holds_alternative<Sort>(sort->op) && sort->loop, "does not read a sort in a loop");
    demand(node.loop == graph_.loops[*sort->loop].parent, "is not just outside the loop that it leaves");
  }

  void check_operator(const Node& /*node*/, const Stack& stack) const {
    demand(stack.size >= 1 && stack.values.size() == stack.arrays.size(), "lacks a size, or an array for each value");
    for (std::size_t at = 0; at < stack.values.size(); ++at) {
      Type array = code_.type_of(stack.values[at]);
      array.shape.insert(array.shape.begin(), stack.size);
      code_.require_holds(stack.arrays[at], array);
    }
  }

  Carried& carried_in(std::size_t slot) {
    const auto found = slots_.find(slot);
    demand(found != slots_.end(), "has a slot that no earlier node carries");
    return found->second;
  }

  void check_paired(const Columns& from, const Columns& to) const {
    demand(from.size() == to.size(), "pairs lists of columns that differ in length");
    for (std::size_t at = 0; at < to.size(); ++at) code_.require_holds(to[at], code_.type_of(from[at]));
  }

  const Graph& graph_;
  std::string_view pass_;
  CodeVerifier code_;
  std::vector<std::size_t> reads_;   ///< How many nodes read each input.
  std::vector<std::size_t> writes_;  ///< How many write each output.
  std::map<std::size_t, Carried> slots_;
};

}  // namespace

void verify(const Graph& graph, std::string_view pass, Changes changes) {
  if (changes == Changes::Kernels && graph.kernels.empty()) return;
  GraphVerifier verifier(graph, pass);
  if (changes != Changes::Streams) verifier.verify_kernels();
  if (changes != Changes::Kernels) verifier.verify_streams();
}

}  // namespace cleave::ir
