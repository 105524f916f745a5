#include "planner/ir/watermarks.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>

#include "planner/ir/analysis.hpp"
#include "planner/ir/spans.hpp"

namespace cleave::ir {
namespace {

/// Columns that have a watermark, each with about the longest time for which that may stand still.
using Grains = std::map<VariableId, double>;

double grain_after(double grain, const WatermarkSteps& steps) {
  constexpr double day = 86'400e6;
  for (const WatermarkStep& step : steps) {
    const bool rounds = step.kind == WatermarkStep::Kind::Floor || step.kind == WatermarkStep::Kind::Divide;
    if (rounds) grain = std::max(grain, static_cast<double>(step.amount));
    if (step.kind != WatermarkStep::Kind::StartOf) continue;
    const double days = step.unit == "day" ? 1 : step.unit == "week" ? 7 : step.unit == "month" ? 31 : 366;
    grain = std::max(grain, days * day);
  }
  return grain;
}

/// Of the choices that have a watermark on every port, the one that advances most often.
std::optional<std::size_t> choose_release(const Graph& graph, const Node& node, const std::vector<Grains>& known) {
  const Traits traits = traits_of(node.op);
  std::optional<std::size_t> best;
  double finest = 0;
  for (std::size_t choice = 0; !traits.ports.empty() && choice < traits.ports[0].released_by.size(); ++choice) {
    bool has = true;
    double grain = 0;
    for (std::size_t port = 0; has && port < traits.ports.size(); ++port) {
      const Grains& arriving = known[node.inputs[port]];
      const Release& release = traits.ports[port].released_by.at(choice);
      const auto found = arriving.find(release.column);
      has = found != arriving.end() && (!release.only_if_live || graph.nodes[node.inputs[port]].live);
      if (has) grain = std::max(grain, found->second);
    }
    if (!has || (best && grain >= finest)) continue;
    best = choice;
    finest = grain;
  }
  return best;
}

Grains emitted_watermarks(const Node& node, const std::vector<Grains>& known) {
  Grains emitted;
  if (std::ranges::all_of(node.inputs, [&](NodeId input) { return known[input].empty(); })) return emitted;
  const Traits traits = released_traits(node);
  const auto arrives = [&](const WatermarkSource& one) { return known[node.inputs[one.port]].contains(one.column); };
  for (const VariableId column : node.columns) {
    const std::vector<WatermarkSource> sources = watermark_sources(traits, column);
    if (!std::ranges::all_of(sources, arrives)) continue;
    for (const auto& [port, from, steps] : sources) {
      emitted[column] = std::max(emitted[column], grain_after(known[node.inputs[port]].at(from), steps));
    }
  }
  return emitted;
}

/// Replaces the source's column by the one that it is made from. False if there is none.
bool step_back(const PortTraits& port, WatermarkSource& source) {
  if (const auto copy = std::ranges::find(port.copies, source.column, &Copy::to);
      copy != port.copies.end() && port.watermarks != Watermarks::OnlyDerived) {
    source.column = copy->from;
    return true;
  }
  const auto derived = std::ranges::find(port.derived, source.column, &Derived::to);
  if (derived == port.derived.end()) return false;
  source.column = derived->from;
  source.steps.insert(source.steps.begin(), derived->steps.begin(), derived->steps.end());
  return true;
}

}  // namespace

Traits released_traits(const Node& node) {
  Traits traits = traits_of(node.op);
  for (PortTraits& port : traits.ports) {
    port.released_by = node.streams ? std::vector{port.released_by.at(node.release)} : std::vector<Release>();
  }
  if (node.probes && traits.ports[1].blocking == Blocking::IfItEnds) {
    traits.ports[0].watermarks = Watermarks::Forwarded;
    traits.ports[1].watermarks = Watermarks::Dropped;
    for (PortTraits& port : traits.ports) port.derived.clear();
  }
  return traits;
}

std::vector<WatermarkSource> watermark_sources(const Traits& traits, VariableId column) {
  std::vector<WatermarkSource> sources;
  const bool is_bound = std::ranges::count(traits.binds, column) != 0;
  for (std::size_t index = 0; index < traits.ports.size(); ++index) {
    const PortTraits& port = traits.ports[index];
    const bool is_direct = port.watermarks == Watermarks::OnlyDerived;
    WatermarkSource source{index, column};
    const bool is_made = step_back(port, source);
    if (!is_made && (index != 0 || is_bound || is_direct)) continue;
    while (!is_direct && step_back(port, source)) continue;
    const bool needs_release = port.watermarks == Watermarks::IfReleased || port.blocking == Blocking::Yes;
    if (port.watermarks == Watermarks::Dropped || (needs_release && port.released_by.empty())) return {};
    sources.push_back(std::move(source));
  }
  return sources;
}

std::vector<VariableSet> follow_watermarks(Graph& graph, bool is_placed) {
  std::vector<Grains> known(graph.nodes.size());
  std::vector<VariableSet> marked;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (const auto* read = std::get_if<Read>(&node.op)) {
      if (const auto& watermark = graph.inputs[read->input].watermark) known[id][read->fields[watermark->field]] = 1;
    } else if (const std::optional<VariableId> counter = watermarked_counter(graph, node)) {
      known[id][*counter] = static_cast<double>(graph.loops[*graph.nodes[node.inputs[0]].loop].every);
    } else {
      const bool waits =
          reading_loop(graph, node) || (is_placed && !node.streams && std::holds_alternative<Sort>(node.op));
      const std::optional<std::size_t> release = waits ? std::nullopt : choose_release(graph, node, known);
      node.streams = release.has_value();
      node.release = release.value_or(0);
      node.probes = !waits && !release && node.inputs.size() == 2 && graph.nodes[node.inputs[0]].live &&
                    !graph.nodes[node.inputs[1]].live;
      if (!node.loop) known[id] = emitted_watermarks(node, known);
    }
    const auto columns = std::views::keys(known[id]);
    marked.emplace_back(columns.begin(), columns.end());
  }
  return marked;
}

}  // namespace cleave::ir
