#include "planner/passes/relational/lost_watermarks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "planner/ir/source.hpp"
#include "planner/ir/watermarks.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

/// A variable in the scope of a node.
using ColumnAt = std::pair<NodeId, VariableId>;

const Define* definition_in(const Node& node, VariableId column) {
  const auto defines = [&](const Define& step) { return std::ranges::count(step.targets, column) != 0; };
  if (const auto* scan = std::get_if<Scan>(&node.op)) {
    const auto found = std::ranges::find_if(scan->steps, defines);
    if (found != scan->steps.end()) return &*found;
  } else if (const auto* map = std::get_if<Map>(&node.op)) {
    for (const RowStep& step : map->steps) {
      if (const auto* define = std::get_if<Define>(&step); define != nullptr && defines(*define)) return define;
    }
  }
  return nullptr;
}

/// Walks upstream from a column that has no watermark.
class LossFinder {
 public:
  LossFinder(const Graph& graph, const std::vector<VariableSet>& marked) : graph_(graph), marked_(marked) {}

  /// Names the step whose result has no watermark, though what it was made from has.
  std::string find_loss(ColumnAt start) {
    std::set<ColumnAt> met{start};
    for (std::vector<ColumnAt> due{start}; !due.empty();) {
      const ColumnAt at = due.back();
      due.pop_back();
      const std::vector<ColumnAt> sources = sources_of(at);
      for (const ColumnAt& earlier : sources.empty() ? ingredients_of(at) : sources) {
        if (!has_watermark(earlier)) {
          if (met.insert(earlier).second) due.push_back(earlier);
        } else if (sources.empty()) {
          return describe_loss(at, earlier.second);
        }
      }
    }
    return {};
  }

  /// Names the field of an input whose watermark would reach the column.
  std::string find_undeclared(ColumnAt at) {
    for (std::vector<ColumnAt> sources; !(sources = sources_of(at)).empty();) {
      at = *std::ranges::find_if_not(sources, [this](ColumnAt source) { return has_watermark(source); });
    }
    const auto* const read = std::get_if<Read>(&graph_.nodes[at.first].op);
    const Variable& field = graph_[at.second];
    if (read == nullptr || (field.type.scalar != Scalar::Time && !is_integer(field.type.scalar))) return {};
    const Input& input = graph_.inputs[read->input];
    return fmt::format(
        "give the input `{}` a watermark on `{}`{}, as in `watermark {} - {}`{}", input.name, field.name,
        input.watermark ? fmt::format(" in place of `{}`", input.fields[input.watermark->field].name) : "", field.name,
        field.type.scalar == Scalar::Time ? "5s" : "0", field.type.optional ? ", and remove that field's `?`" : "");
  }

 private:
  [[nodiscard]] std::vector<ColumnAt> sources_of(ColumnAt at) const {
    const Node& node = graph_.nodes[at.first];
    std::vector<ColumnAt> sources;
    if (node.loop) return sources;
    const Traits traits = released_traits(node);
    for (const WatermarkSource& source : watermark_sources(traits, at.second)) {
      const bool is_own = source.column != at.second && std::ranges::count(traits.binds, source.column) != 0;
      sources.emplace_back(is_own ? at.first : node.inputs[source.port], source.column);
    }
    return sources;
  }

  /// It may be a variable that its node does not emit.
  [[nodiscard]] bool has_watermark(ColumnAt at) const {
    if (marked_[at.first].contains(at.second)) return true;
    const std::vector<ColumnAt> sources = sources_of(at);
    return !sources.empty() &&
           std::ranges::all_of(sources, [this](ColumnAt one) { return marked_[one.first].contains(one.second); });
  }

  /// What a column that has no sources is made from, or stands for.
  [[nodiscard]] std::vector<ColumnAt> ingredients_of(ColumnAt at) const {
    const Node& node = graph_.nodes[at.first];
    const Traits traits = traits_of(node.op);
    if (node.inputs.empty()) return {};
    if (std::ranges::count(traits.binds, at.second) == 0) return {{node.inputs[0], at.second}};
    std::vector<ColumnAt> ingredients;
    const auto add = [&](std::size_t port, VariableId column) {
      ingredients.emplace_back(std::ranges::count(traits.binds, column) != 0 ? at.first : node.inputs[port], column);
    };
    if (const Define* const define = definition_in(node, at.second)) {
      VariableSet reads;
      add_reads(define->value, reads);
      for (const VariableId column : reads) add(0, column);
      return ingredients;
    }
    for (std::size_t port = 1; port < traits.ports.size(); ++port) {
      // A column that a match appends stands for the right side's of that name.
      for (const VariableId column : traits.ports[port].reads) {
        if (graph_[column].name == graph_[at.second].name) return {{node.inputs[port], column}};
      }
    }
    // A count or a sum beside a time has lost nothing.
    for (std::size_t port = 0; port < traits.ports.size(); ++port) {
      for (const VariableId column : traits.ports[port].reads) {
        if (graph_[column].type.scalar == Scalar::Time && graph_[at.second].type.scalar == Scalar::Time) {
          add(port, column);
        }
      }
    }
    return ingredients;
  }

  [[nodiscard]] std::string describe_loss(ColumnAt at, VariableId from) const {
    const Node& node = graph_.nodes[at.first];
    const Traits traits = traits_of(node.op);
    const std::string& name = graph_[from].name;
    const bool is_made = std::ranges::count(traits.binds, at.second) != 0;
    const auto lost = [&](SourceSpan span, std::string_view how) {
      return fmt::format("{} lost the watermark on `{}`: {}", name_line(graph_.source, span.line), name, how);
    };
    if (node.loop) return lost(node.span, "a loop keeps none, so do that work outside it");
    if (const Define* const define = definition_in(node, at.second)) {
      return lost(define->value->span.line != 0 ? define->value->span : node.span,
                  fmt::format("it follows only copies, `truncate` and arithmetic with constants, so keep `{}` as it "
                              "is there, and go by it here",
                              name));
    }
    if (traits.ports.size() == 2) {
      if (is_made && !marked_[at.first].empty()) {
        return lost(node.span, "go by a column of the left side of that match");
      }
      return lost(node.span,
                  "match on a column that has one on both sides, or on an interval of two that do, or put a file on "
                  "the right");
    }
    if (is_made && traits.passes == Passes::Key) {
      return lost(node.span, "an aggregate has none, so go by the bounds of a window, or by a key that has one");
    }
    if (const auto* scan = std::get_if<Scan>(&node.op); scan != nullptr && scan->until && scan->until->expiries) {
      return lost(node.span, fmt::format("an expiry repeats an old row with a new `{0}`, so go by `{0}` itself",
                                         graph_[scan->until->expiries->time].name));
    }
    return lost(
        node.span,
        fmt::format("go by a column that keeps its own through that `{}`, or put this step before it", traits.keyword));
  }

  const Graph& graph_;
  const std::vector<VariableSet>& marked_;
};

bool waits_for_watermark(const Node& node) {
  const Traits traits = traits_of(node.op);
  return !traits.ports.empty() && traits.ports[0].blocking == Blocking::Yes && !traits.ports[0].released_by.empty();
}

}  // namespace

bool matches_on_time(const Node& node) {
  return std::holds_alternative<AsOfLookup>(node.op) || std::holds_alternative<IntervalWithout>(node.op);
}

std::string explain_missing_watermark(const Graph& graph, const std::vector<VariableSet>& marked, const Node& node) {
  LossFinder finder(graph, marked);
  const Traits traits = traits_of(node.op);
  std::string best;
  for (std::size_t choice = 0; choice < traits.ports[0].released_by.size(); ++choice) {
    std::vector<std::string> cures;
    bool is_lost = false;
    for (std::size_t port = 0; port < traits.ports.size(); ++port) {
      const ColumnAt at{node.inputs[port], traits.ports[port].released_by.at(choice).column};
      if (marked[at.first].contains(at.second)) continue;
      std::string cure = finder.find_loss(at);
      is_lost = is_lost || !cure.empty();
      // Most integer keys do not ascend.
      const bool may_ascend = graph[at.second].type.scalar == Scalar::Time || std::holds_alternative<Sort>(node.op) ||
                              matches_on_time(node);
      if (cure.empty() && may_ascend) cure = finder.find_undeclared(at);
      if (std::ranges::count(cures, cure) == 0) cures.push_back(std::move(cure));
    }
    if (std::ranges::any_of(cures, &std::string::empty)) continue;
    if (is_lost || best.empty()) best = fmt::format("{}", fmt::join(cures, "; and "));
    if (is_lost) break;
  }
  return best;
}

bool loses_live_watermark(const Graph& before, const Graph& after) {
  // A rewrite keeps the span and the kind of an operator, whatever else it changes.
  const auto identity = [](const Node& node) { return std::pair(node.span, node.op.index()); };
  std::map<std::pair<SourceSpan, std::size_t>, bool> was_released;
  for (const Node& node : before.nodes) {
    if (node.live) was_released.try_emplace(identity(node), true).first->second &= node.streams;
  }
  return std::ranges::any_of(after.nodes, [&](const Node& node) {
    if (!node.live || node.streams) return false;
    const auto known = was_released.find(identity(node));
    return known != was_released.end() ? known->second : waits_for_watermark(node);
  });
}

}  // namespace cleave::passes
