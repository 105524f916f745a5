#include "planner/passes/relational/wanted_rows.hpp"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "planner/ir/analysis.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

std::size_t size_of(const Condition& condition) {
  std::size_t size = 1;
  for (const Condition& part : condition.parts) size += size_of(part);
  return size;
}

/// A condition is tried on every row group, and is worked on at every step.
Condition bounded(Condition condition) {
  constexpr std::size_t largest = 256;
  return size_of(condition) <= largest ? std::move(condition) : Condition();
}

/// What the condition says of the targets of these copies, as a condition on their sources.
Condition through_copies(Condition condition, const std::vector<Copy>& copies) {
  return replace_tests(std::move(condition), [&](Condition test) {
    const auto copy = std::ranges::find(copies, static_cast<VariableId>(test.field), &Copy::to);
    if (copy == copies.end()) return Condition();
    test.field = static_cast<std::size_t>(copy->from);
    return test;
  });
}

Condition only_of(Condition condition, const Columns& columns) {
  return through_copies(std::move(condition), pair_up(columns, columns));
}

/// Given what the rows that matter meet as they leave an operator, finds what they meet as they enter one of its ports.
struct Backwards {
  Implications& implications;
  std::size_t port;
  const Columns& columns;  ///< Of that port's stream.
  Condition after;

  /// Each row that is emitted has the columns of one row of the port, and owes nothing to its other rows.
  Condition row_by_row() { return only_of(std::move(after), columns); }
  /// Each row that is emitted owes nothing to the rows of other keys.
  Condition key_by_key(const Columns& keys) { return keys.empty() ? Condition() : only_of(std::move(after), keys); }

  Condition operator()(const Map& map) {
    for (const RowStep& step : map.steps | std::views::reverse) {
      const auto* const define = std::get_if<Define>(&step);
      if (define == nullptr) {
        after = implications.before_filter(expression_of(step), std::move(after));
      } else {
        // Only a kernel has several results, and nothing is known of those.
        for (const VariableId target : define->targets) {
          after = implications.before_definition(target, define->value, std::move(after));
        }
      }
      after = bounded(std::move(after));
    }
    return row_by_row();
  }
  Condition operator()(const Explode& op) { return op.traits().may_fail ? Condition() : row_by_row(); }
  Condition operator()(const Sort& op) { return op.limit ? Condition() : row_by_row(); }
  Condition operator()(const Exchange& /*op*/) { return row_by_row(); }
  Condition operator()(const Number& op) { return key_by_key(op.keys); }
  Condition operator()(const Rolling& op) { return key_by_key(op.keys); }
  Condition operator()(const Take& op) { return key_by_key(op.keys); }
  Condition operator()(const Group& op) { return key_by_key(op.keys); }
  Condition operator()(const Distinct& op) { return key_by_key(op.keys); }
  Condition operator()(const Without& /*op*/) { return port == 0 ? row_by_row() : Condition(); }
  Condition operator()(const Lookup& op) {
    return port == 0 && op.unmatched != Unmatched::Fail ? row_by_row() : Condition();
  }
  Condition operator()(const AsOfLookup& op) {
    return port == 0 && op.unmatched != Unmatched::Fail ? row_by_row() : Condition();
  }
  Condition operator()(const Join& op) {
    if (port == 0) return row_by_row();
    if (op.matched) return {};
    return through_copies(std::move(after), op.appended);
  }
  Condition operator()(const IntervalJoin& op) {
    return port == 0 ? row_by_row() : through_copies(std::move(after), op.appended);
  }
  Condition operator()(const IntervalWithout& /*op*/) { return port == 0 ? row_by_row() : Condition(); }
  Condition operator()(const Union& op) {
    return through_copies(std::move(after), pair_up(port == 0 ? op.left : op.right, op.merged));
  }
  /// Any row may matter to the others.
  Condition operator()(const auto& /*op*/) { return {}; }
};

Condition on_fields(Condition condition, const Read& read) {
  return replace_tests(std::move(condition), [&](Condition test) {
    test.field = indices_in(read.fields, {static_cast<VariableId>(test.field)}).front();
    return test;
  });
}

}  // namespace

Graph find_wanted_rows(Graph graph, const ConstantEvaluator& evaluate) {
  Implications implications(evaluate);
  std::vector<std::vector<Condition>> by_readers(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    const Condition wanted = by_readers[id].empty() ? Condition() : bounded(any_of(std::move(by_readers[id])));
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      const NodeId input = node.inputs[port];
      by_readers[input].push_back(
          std::visit(Backwards{implications, port, graph.nodes[input].columns, wanted}, node.op));
    }
    // Every row moves a watermark on, and may be late.
    if (const auto* const read = std::get_if<Read>(&node.op); read != nullptr && !graph.inputs[read->input].watermark) {
      graph.inputs[read->input].wanted = on_fields(wanted, *read);
    }
  }
  return graph;
}

}  // namespace cleave::passes
