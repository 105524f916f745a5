#include "planner/passes/filters/crossing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <variant>

#include "planner/passes/filters/facts.hpp"
#include "planner/passes/filters/predicates.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// The columns of one port that hold the same values as others do.
struct Aliases {
  VariableSet known{};  ///< Those others, and the port's own.
  Replacements values{};

  void add_own(const Columns& columns) { known.insert(columns.begin(), columns.end()); }
  void add(const Graph& graph, VariableId other, VariableId own) {
    if (known.insert(other).second) values[other] = graph.read(own);
  }
  /// Floats that are one key may still differ, as the two zeros do.
  void add_keys(const Graph& graph, const Columns& others, const Columns& own) {
    for (const Copy& pair : pair_up(own, others)) {
      if (!is_float(graph[pair.from].type.scalar)) add(graph, pair.to, pair.from);
    }
  }
};

/// What may be done with the inputs of an operator that matches rows.
struct MatchRules {
  const Match& match;
  const std::vector<Copy>& appended;
  bool is_inner;       ///< A left row without a match is dropped.
  bool filters_right;  ///< No failure depends on a right row that matches nothing.
};

class OperatorCrossing {
 public:
  OperatorCrossing(Graph& graph, NodeId id, MovingFilters filters)
      : graph_(graph), id_(id), node_(graph.nodes[id]), result_{.after = std::move(filters)} {
    result_.before.resize(node_.inputs.size());
  }

  Crossing run() && {
    std::visit([this](auto& op) { cross(op); }, node_.op);
    return std::move(result_);
  }

 private:
  void cross(Sort& /*op*/) { cross_rows("it does not depend on the order"); }
  void cross(Explode& /*op*/) { cross_rows("it does not read the element"); }

  void cross(Union& both) {
    for (const std::size_t port : {0, 1}) {
      Aliases side;
      for (const Copy& copy : pair_up(port == 0 ? both.left : both.right, both.merged)) {
        side.add(graph_, copy.to, copy.from);
      }
      for (const MovingFilter& filter : result_.after) send(port, filter, side, "each side can apply it");
    }
    result_.after.clear();
  }

  void cross(Join& join) {
    if (drops_unmatched(join.matched)) result_.freed_flag = std::exchange(join.matched, {});
    cross_match({join.match, join.appended, !join.matched, true});
  }

  void cross(Lookup& lookup) {
    if (drops_unmatched(lookup.matched)) {
      result_.freed_flag = std::exchange(lookup.matched, {});
      lookup.unmatched = Unmatched::Drop;
    }
    // A repeated key fails the job even if no left row has it.
    const bool filters_right =
        lookup.unmatched != Unmatched::Fail && is_unique_by(graph_, node_.inputs[1], lookup.match.right);
    cross_match({lookup.match, lookup.appended, lookup.unmatched == Unmatched::Drop, filters_right});
  }

  /// A right row that a filter would drop still hides the older ones of its key, so only whole keys may go.
  void cross(AsOfLookup& lookup) {
    cross_match({lookup.match, {}, lookup.unmatched == Unmatched::Drop, !lookup.ties_fail});
  }

  void cross(Without& without) { cross_match({without.match, {}, without.within, true}); }

  void cross(IntervalJoin& join) { cross_match({join.match, join.appended, true, true}); }
  void cross(IntervalWithout& without) { cross_match({without.match, {}, without.within, true}); }

  /// The others treat each key's rows apart from the rest.
  void cross(auto& /*op*/) {
    const Columns key = traits_of(node_.op).ports[0].key;
    Aliases keys;
    keys.add_keys(graph_, key, key);
    if (!keys.known.empty()) cross_with(keys, "it reads only keys, so it drops all the rows of a key or none");
  }

  [[nodiscard]] Aliases columns_of(std::size_t port) const {
    Aliases own;
    own.add_own(graph_.nodes[node_.inputs[port]].columns);
    return own;
  }

  void cross_rows(std::string_view why) { cross_with(columns_of(0), why); }

  void cross_with(const Aliases& input, std::string_view why) {
    for (MovingFilter& filter : std::exchange(result_.after, {})) {
      if (filter.reads_only(input.known)) {
        send(0, filter, input, why);
      } else {
        send_implied(0, filter, input);
        result_.after.push_back(std::move(filter));
      }
    }
  }

  void cross_match(const MatchRules& rules) {
    constexpr std::string_view one_side = "it reads only that side's columns";
    constexpr std::string_view equal_keys = "rows that match have equal keys, and the other side has this filter";
    const Aliases left = columns_of(0);
    Aliases right;
    if (rules.filters_right) right.add_keys(graph_, rules.match.left, rules.match.right);
    if (rules.filters_right && rules.is_inner) {
      for (const Copy& copy : rules.appended) right.add(graph_, copy.to, copy.from);
    }

    for (MovingFilter& filter : std::exchange(result_.after, {})) {
      const bool fits_left = filter.reads_only(left.known);
      const bool fits_right = !filter.reads.empty() && filter.reads_only(right.known);
      if (fits_left) send(0, filter, left, one_side);
      if (fits_right) send(1, fits_left ? derived(filter, equal_keys) : filter, right, one_side);
      if (!fits_left) send_implied(0, filter, left);
      if (!fits_right) send_implied(1, filter, right);
      if (!fits_left && !fits_right) result_.after.push_back(std::move(filter));
    }

    const auto hand_over = [&](std::size_t from, const Aliases& other) {
      for (const Expr& condition : conditions_met(graph_, node_.inputs[from], other.known)) {
        send(1 - from, derived({condition, condition->span}, equal_keys), other, {});
      }
    };
    hand_over(0, right);
    Aliases right_keys;
    if (rules.is_inner) right_keys.add_keys(graph_, rules.match.right, rules.match.left);
    hand_over(1, right_keys);
  }

  /// Whether some filter drops every row that had no match. If so, the filters learn that the flag is true.
  bool drops_unmatched(std::optional<VariableId> matched) {
    const auto rejects = [&](const MovingFilter& filter) {
      return filter.reads.contains(*matched) &&
             is_never_true(substitute(graph_, filter.condition, {{*matched, truth_value(false)}}));
    };
    // An inner join does not pass watermarks on, and does not wait for its right side.
    const auto has_watermark = [](const Input& input) { return input.watermark.has_value(); };
    if (!matched || node_.live || std::ranges::any_of(graph_.inputs, has_watermark)) return false;
    if (std::ranges::none_of(result_.after, rejects)) return false;
    for (const MovingFilter& filter : std::exchange(result_.after, {})) {
      add_filter(result_.after, filter.with(substitute(graph_, filter.condition, {{*matched, truth_value(true)}})));
    }
    graph_.choices.push_back({"push-filters", node_.span,
                              fmt::format("the `{}` leaves out rows without a match", traits_of(node_.op).keyword),
                              "a later filter would drop them all"});
    return true;
  }

  static MovingFilter derived(MovingFilter filter, std::string_view why) {
    filter.why = why;
    filter.is_derived = true;
    return filter;
  }

  void send(std::size_t port, MovingFilter filter, const Aliases& input, std::string_view why) {
    filter.condition = substitute(graph_, filter.condition, input.values);
    filter.is_spare = false;
    filter.passed = id_;
    if (!filter.is_derived) filter.why = why;
    add_filter(result_.before[port], filter);
  }

  void send_implied(std::size_t port, const MovingFilter& filter, const Aliases& input) {
    const Expr implied = implied_for(filter.condition, input.known);
    if (!implied) return;
    send(port, derived(filter.with(implied), "each alternative of the filter's `or` tests these columns"), input, {});
  }

  Graph& graph_;
  NodeId id_;
  Node& node_;
  Crossing result_;
};

}  // namespace

bool lets_filters_pass(const Graph& graph, const Node& node) {
  const auto passes = [&]<class Kind>(const Kind& op) {
    if constexpr (is_one_of<Kind, Group, Window, Distinct, Number, Rolling, Take, Scan>) {
      const Traits traits = op.traits();
      return !traits.may_fail && !traits.ports[0].key.empty();
    } else if constexpr (is_one_of<Kind, Explode>) {
      return !op.traits().may_fail;
    } else if constexpr (is_one_of<Kind, AsOfLookup>) {
      return op.unmatched != Unmatched::Fail;
    } else if constexpr (is_one_of<Kind, Lookup>) {
      return op.unmatched != Unmatched::Fail || (op.match.left.empty() && has_one_row(graph, node.inputs[1]));
    } else {
      return is_one_of<Kind, Sort, Union, Join, Without, IntervalJoin, IntervalWithout>;
    }
  };
  return !node.loop && std::visit(passes, node.op);
}

Crossing cross_operator(Graph& graph, NodeId node, MovingFilters filters) {
  return OperatorCrossing(graph, node, std::move(filters)).run();
}

}  // namespace cleave::passes
