#include "planner/ir/printer.hpp"

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "planner/ir/code_printer.hpp"
#include "planner/ir/source.hpp"

namespace cleave::ir {
namespace {

class GraphPrinter {
 public:
  explicit GraphPrinter(const Graph& graph) : graph_(graph), code_(graph) {}

  std::string print() && {
    for (const Extern& function : graph_.externs) print_extern(function);
    for (std::size_t index = 0; index < graph_.kernels.size(); ++index) text_ += code_.kernel(index) + "\n";
    for (std::size_t index = 0; index < graph_.loops.size(); ++index) print_loop(index);
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) print_node(id);
    return std::move(text_);
  }

 private:
  void print_extern(const Extern& function) {
    std::vector<std::string> parameters;
    parameters.reserve(function.parameters.size());
    for (const Type& type : function.parameters) parameters.push_back(to_string(type));
    text_ += fmt::format("extern {}({}) -> {} from {:?}\n\n", quote_name(function.name), fmt::join(parameters, ", "),
                         to_string(function.result), function.library);
  }

  void print_loop(std::size_t index) {
    const Loop& loop = graph_.loops[index];
    std::vector<std::string> remarks{name_line(graph_.source, loop.span.line)};
    if (loop.every != 0) remarks.push_back(fmt::format("in spans of {}", loop.every));
    if (loop.parent) remarks.push_back(fmt::format("in loop {}", *loop.parent));
    for (const std::string& stream : loop.pinned) remarks.push_back("pins " + quote_name(stream));
    text_ += fmt::format("loop {} over {}{}\n\n", index, bounds(loop.begin, loop.end), as_comment(remarks));
  }

  void print_node(NodeId id) {
    const Node& node = graph_.nodes[id];
    const Traits traits = traits_of(node.op);
    text_ += fmt::format("%{} = {}", id, traits.keyword);
    if (!node.inputs.empty()) text_ += fmt::format(" %{}", fmt::join(node.inputs, ", %"));
    text_ += as_comment(properties(node)) + "\n";
    // A node with steps shows in them what it reads and binds.
    const bool has_steps = std::visit([](const auto& op) { return requires { op.steps; }; }, node.op);
    for (std::size_t port = 0; port < traits.ports.size(); ++port) {
      const std::string input = traits.ports.size() == 1 ? "" : fmt::format("%{} ", node.inputs[port]);
      line(input + "key", code_.names(traits.ports[port].key));
      if (!has_steps) line(input + "reads", code_.names(traits.ports[port].reads));
    }
    if (!has_steps && traits.binds != node.columns) line("binds", code_.typed(traits.binds));
    std::visit([&](const auto& op) { print_details(op); }, node.op);
    line("emits", code_.typed(node.columns));
  }

  [[nodiscard]] std::vector<std::string> properties(const Node& node) const {
    std::vector<std::string> remarks;
    if (!node.name.empty()) remarks.push_back(quote_name(node.name));
    remarks.push_back(name_line(graph_.source, node.span.line));
    if (graph_.locations.size() > 1) remarks.push_back("at " + quote_name(graph_.locations[node.location].name));
    if (node.loop) remarks.push_back(fmt::format("in loop {}", *node.loop));
    if (node.ordered) remarks.emplace_back("ordered");
    if (node.live) remarks.emplace_back("live");
    if (node.streams) remarks.emplace_back("released by a watermark");
    return remarks;
  }

  /// Nothing is printed for an empty value.
  void line(std::string_view label, const std::string& value) {
    if (!value.empty()) line(fmt::format("{} {}", label, value));
  }
  void line(const std::string& content) { text_ += fmt::format("  {}\n", content); }

  std::string bounds(const Expr& begin, const Expr& end) {
    const std::string first = code_.expression(begin);
    return first + ".." + code_.expression(end);
  }

  // What the traits do not say. An operator need not have a case here.

  template <class Kind>
  void print_details(const Kind& op) {
    if constexpr (requires { op.slot; }) line("slot", fmt::to_string(op.slot));
  }
  void print_details(const Range& range) { line("over", bounds(range.begin, range.end)); }
  void print_details(const Map& map) {
    for (const RowStep& step : map.steps) {
      const auto* define = std::get_if<Define>(&step);
      line(define != nullptr ? code_.definition(*define) : "where " + code_.expression(expression_of(step)));
    }
  }
  void print_details(const Scan& scan) {
    for (const ScanState& state : scan.states) {
      const std::string declared = code_.typed({&state.variable, 1});
      line("state", declared + " = " + code_.expression(state.first));
    }
    for (const Define& step : scan.steps) line(code_.definition(step));
    for (const ScanState& state : scan.states)
      line("next", code_.name(state.variable) + " = " + code_.name(state.next));
    if (scan.until) line("expires by", code_.name(scan.until->time));
  }
  void print_details(const Take& take) {
    line("count", fmt::to_string(take.count));
    if (take.ends_source) line("ends its source");
  }
  void print_details(const Window& window) {
    line(fmt::format("every {}us size {}us", window.every, window.size));
    if (window.since != 0) line(fmt::format("since {}us", window.since));
  }
  void print_details(const Rolling& rolling) {
    line("size", fmt::format("{}{}", rolling.size, rolling.time ? "us" : " rows"));
  }
  void print_details(const Quorum& quorum) {
    line("count", quorum.of ? fmt::format("{} of {}", quorum.count, *quorum.of) : fmt::to_string(quorum.count));
  }
  void print_details(const Join& join) {
    if (join.matched) line("keeps the left rows that have no match");
  }
  void print_details(const IntervalJoin& join) { print_interval(join.interval); }
  void print_details(const IntervalWithout& without) { print_interval(without.interval); }
  void print_interval(const MatchInterval& interval) {
    line("interval", fmt::format("{} - {} from {} to {}", code_.name(interval.left), code_.name(interval.right),
                                 interval.lowest, interval.highest));
  }
  void print_details(const Lookup& lookup) {
    if (lookup.unmatched == Unmatched::Drop) line("else drop");
  }
  void print_details(const AsOfLookup& lookup) {
    line("as of", code_.name(lookup.left_time) + " >= " + code_.name(lookup.right_time));
    if (lookup.unmatched == Unmatched::Drop) line("else drop");
  }
  void print_details(const Sort& sort) {
    Columns descending;
    for (const SortKey& key : sort.keys) {
      if (key.descending) descending.push_back(key.column);
    }
    line("descending", code_.names(descending));
    if (sort.limit) line("limit", fmt::to_string(sort.limit->count));
  }
  void print_details(const Exchange& exchange) {
    line(fmt::format("route {}{}", route_name(exchange.route), exchange.combined ? ", combined" : ""));
    line("why", exchange.why);
    if (exchange.splits_hot_keys) line("splits hot keys");
    if (exchange.send && exchange.send->in_order) line("in order");
    if (exchange.send && exchange.send->extends_positions) line("each member appends its number to the positions");
  }
  void print_details(const Pin& pin) {
    if (pin.once) line("first round only");
  }

  const Graph& graph_;
  CodePrinter code_;
  std::string text_;
};

}  // namespace

std::string to_string(const Graph& graph) { return GraphPrinter(graph).print(); }

}  // namespace cleave::ir
