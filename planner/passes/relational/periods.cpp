#include "planner/passes/relational/periods.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "planner/ir/analysis.hpp"
#include "planner/ir/period.hpp"
#include "planner/ir/rewriter.hpp"
#include "planner/ir/watermarks.hpp"
#include "planner/passes/relational/time_parts.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

NodeId writer_of(const Graph& graph, std::size_t output) {
  const auto writes = [&](const Node& node) {
    const auto* const write = std::get_if<Write>(&node.op);
    return write != nullptr && write->output == output;
  };
  return std::ranges::find_if(graph.nodes, writes) - graph.nodes.begin();
}

/// What the row-wise steps on the way to a node define, along its first inputs.
class Definitions {
 public:
  Definitions(const Graph& graph, NodeId last) {
    for (const Node* node = &graph.nodes[last]; !node->inputs.empty(); node = &graph.nodes[node->inputs[0]]) {
      const auto* const map = std::get_if<Map>(&node->op);
      if (map == nullptr) continue;
      for (const RowStep& step : map->steps) {
        const auto* const define = std::get_if<Define>(&step);
        if (define != nullptr && define->targets.size() == 1) values_.emplace(define->targets[0], define->value);
      }
    }
  }

  [[nodiscard]] Expr resolve(Expr value) const {
    while (value->op == Op::Variable && values_.contains(value->variables[0])) value = values_.at(value->variables[0]);
    return value;
  }

 private:
  std::map<VariableId, Expr> values_;
};

/// Values that are the same for all the rows of a file, by about how many seconds each stands still.
std::multimap<double, Expr> possible_periods(const Graph& graph, NodeId writer, const Columns& keys) {
  const Definitions definitions(graph, writer);
  const Resolver resolve = [&](const Expr& value) { return definitions.resolve(value); };
  std::multimap<double, Expr> periods;
  std::map<std::pair<std::string, std::string>, TimeReading> readings;
  for (const VariableId key : keys) {
    const Expr value = graph.read(key, graph.nodes[writer].span);
    const std::optional<TimeReading> reading = reading_of(value, resolve);
    const std::optional<CalendarSpan> span = reading ? span_of(*reading) : std::nullopt;
    periods.emplace(span ? span->seconds : 0, value);
    if (!reading) continue;
    const std::pair which(fingerprint(resolve(reading->time)), reading->zone);
    readings.try_emplace(which, *reading).first->second.parts |= reading->parts;
  }
  for (const auto& [which, reading] : readings) {
    if (const std::optional<CalendarSpan> span = span_of(reading)) periods.emplace(span->seconds, span->start);
  }
  return periods;
}

/// Has the nodes that lead to this one pass on a column that they had dropped. False if one of them cannot.
bool carry_column(Graph& graph, NodeId id, VariableId column) {
  for (;; id = graph.nodes[id].inputs[0]) {
    Node& node = graph.nodes[id];
    if (std::ranges::count(node.columns, column) != 0) return true;
    node.columns.push_back(column);
    const Traits traits = traits_of(node.op);
    if (std::ranges::count(traits.binds, column) != 0) return true;
    if (traits.passes != Passes::All || node.inputs.empty()) return false;
  }
}

/// Nothing if the columns that the value is made from cannot reach the output.
std::optional<Graph> with_period(Graph graph, std::size_t output, const Expr& value) {
  const NodeId writer = writer_of(graph, output);
  VariableSet reads;
  add_reads(value, reads);
  for (const VariableId column : reads) {
    if (!carry_column(graph, graph.nodes[writer].inputs[0], column)) return std::nullopt;
  }
  const VariableId period = graph.add({std::string(period_name), value->type});
  graph.outputs[output].fields.push_back({std::string(period_name), value->type});
  rewrite_nodes(graph, [&](NodeId id, Node node) {
    if (id == writer) {
      graph.nodes[insert_before(graph, node, 0, Map{{Define{{period}, value}}}, node.loop)].columns.push_back(period);
      std::get<Write>(node.op).written.push_back(period);
    }
    return append(graph, std::move(node));
  });
  return graph;
}

bool has_watermarked_period(Graph& graph, std::size_t output) {
  const Node& writer = graph.nodes[writer_of(graph, output)];
  return follow_watermarks(graph)[writer.inputs[0]].contains(std::get<Write>(writer.op).written.back());
}

[[noreturn]] void refuse_partitions(Graph& graph, NodeId writer, const Columns& keys) {
  const Node& node = graph.nodes[writer];
  const VariableSet marked = follow_watermarks(graph)[node.inputs[0]];
  const auto is_time = [&](VariableId column) { return graph[column].type.scalar == Scalar::Time; };
  const auto time = std::ranges::find_if(marked, is_time);
  const auto has_watermark = [](const Input& input) { return input.watermark.has_value(); };
  std::string cure = fmt::format("put a column such as `day = truncate({}, 1d)` in the path",
                                 time != marked.end() ? graph[*time].name : "ts");
  if (std::ranges::none_of(graph.inputs, has_watermark)) {
    cure = "give the input a `watermark` on its time, and " + cure;
  } else if (time == marked.end()) {
    cure += ", made from a time whose watermark lasts until the output";
  }
  throw ProgramError(format_diagnostic(
      graph.source, node.span,
      fmt::format("no file of the live output `{}` would ever be whole: its path has `{}`, and no watermark tells when "
                  "such a value has come for the last time",
                  graph.outputs[std::get<Write>(node.op).output].name, names(graph, keys)),
      cure + "; or pass --until-end to get the files when the job is stopped"));
}

Graph add_period(Graph graph, std::size_t output, const std::vector<std::size_t>& fields, bool until_end) {
  const NodeId writer = writer_of(graph, output);
  const Node& node = graph.nodes[writer];
  if (node.live) {
    Columns keys;
    for (const std::size_t field : fields) keys.push_back(std::get<Write>(node.op).written[field]);
    for (const auto& [seconds, period] : possible_periods(graph, writer, keys)) {
      std::optional<Graph> tried = with_period(graph, output, period);
      if (tried && has_watermarked_period(*tried, output)) return std::move(*tried);
    }
    if (!until_end) refuse_partitions(graph, writer, keys);
  }
  const Expr whole_job =
      make({.op = Op::Constant, .type = {Scalar::I64}, .span = node.span, .constant = std::int64_t{0}});
  return with_period(std::move(graph), output, whole_job).value();
}

}  // namespace

Graph add_periods(Graph graph, const PartitionedOutputs& outputs, bool until_end) {
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    const auto found = outputs.find(graph.outputs[output].name);
    if (found != outputs.end()) graph = add_period(std::move(graph), output, found->second, until_end);
  }
  return graph;
}

}  // namespace cleave::passes
