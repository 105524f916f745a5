#include "planner/language/watermarks.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "planner/language/locations.hpp"

namespace cleave::language {
namespace {

/// The columns of a stream that its watermark speaks of.
using Marked = std::set<graph::VariableId>;

void mark_copy(const graph::Define& step, Marked& marked) {
  const graph::Expression* value = step.value.get();
  // Declaring a copy optional wraps it in an `if true`.
  while (value->op == Op::If && integer_of(value->operands[0]) == 1) value = value->operands[1].get();
  if (value->op == graph::Op::Variable && marked.contains(value->variables[0])) marked.insert(step.targets[0]);
}

}  // namespace

void follow_watermarks(Context& context) {
  graph::Graph& graph = context.graph;
  std::vector<Marked> marks;
  marks.reserve(graph.nodes.size());
  for (graph::Node& node : graph.nodes) {
    Marked marked = node.inputs.empty() || node.loop ? Marked() : marks[node.inputs[0]];
    std::visit(graph::Overloaded{
                   [&](graph::Read& read) {
                     if (const auto& watermark = graph.inputs[read.input].watermark) {
                       marked = {read.fields[watermark->field]};
                     }
                   },
                   [&](graph::Map& map) {
                     for (const graph::RowStep& step : map.steps) {
                       if (const auto* define = std::get_if<graph::Define>(&step)) mark_copy(*define, marked);
                     }
                   },
                   [&](graph::Scan& scan) {
                     for (const graph::Define& step : scan.steps) mark_copy(step, marked);
                   },
                   [&](graph::Union& both) {
                     Marked merged;
                     for (std::size_t i = 0; i < both.merged.size(); ++i) {
                       if (marked.contains(both.left[i]) && marks[node.inputs[1]].contains(both.right[i])) {
                         merged.insert(both.merged[i]);
                       }
                     }
                     marked = std::move(merged);
                   },
                   [&](graph::Sort& sort) {
                     sort.streams = !sort.keys[0].descending && marked.contains(sort.keys[0].column);
                     if (!sort.streams) marked.clear();
                   },
                   [&](graph::Window& window) {
                     window.streams = marked.contains(window.time);
                     marked.clear();
                   },
                   [&](graph::Exchange& /*send*/) {
                     if (is_cluster(context, graph.nodes[node.inputs[0]].location)) marked.clear();
                   },
                   [&]<class Other>(Other& /*other*/) {
                     using graph::Explode, graph::Lookup, graph::Number, graph::Take, graph::Without;
                     if constexpr (!graph::is_one_of<Other, Number, Take, Explode, Lookup, Without>) marked.clear();
                   },
               },
               node.op);
    std::erase_if(marked, [&](graph::VariableId column) { return std::ranges::count(node.columns, column) == 0; });
    marks.push_back(std::move(marked));
  }
}

}  // namespace cleave::language
