#include "planner/passes/sieves/precedence.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace cleave::passes {

using namespace ir;

Precedence::Precedence(const Graph& graph) {
  std::vector<NodeId> origins;  // Of the order of each node's rows.
  std::set<NodeId> ranking;
  for (const Node& node : graph.nodes) {
    const Traits traits = traits_of(node.op);
    const bool inherits = node.ordered && traits.order == RowOrder::Kept;
    origins.push_back(inherits ? origins[node.inputs[0]] : origins.size());
    before_.push_back(node.inputs);
    if (!traits.may_fail) continue;
    ranking.insert(origins.back());
    if (node.inputs.size() == 2) ranking.insert({origins[node.inputs[1]], origins.size() - 1});
  }
  for (auto next = ranking.begin(); next != ranking.end(); ++next) {
    if (next != ranking.begin()) add(*std::prev(next), *next);
  }
}

bool Precedence::follows(NodeId later, NodeId earlier) const {
  std::vector<bool> met(before_.size());
  for (std::vector<NodeId> open{later}; !open.empty() && !met[earlier];) {
    const NodeId id = open.back();
    open.pop_back();
    if (!met[id]) open.insert(open.end(), before_[id].begin(), before_[id].end());
    met[id] = true;
  }
  return met[earlier];
}

std::vector<NodeId> Precedence::order() const {
  std::vector<NodeId> ordered;
  std::vector<bool> placed(before_.size());
  for (NodeId first = 0; first < before_.size(); ++first) {
    for (std::vector<NodeId> open{first}; !open.empty();) {
      const NodeId id = open.back();
      const auto missing = std::ranges::find_if(before_[id], [&](NodeId earlier) { return !placed[earlier]; });
      if (missing != before_[id].end()) {
        open.push_back(*missing);
        continue;
      }
      open.pop_back();
      if (!placed[id]) ordered.push_back(id);
      placed[id] = true;
    }
  }
  return ordered;
}

}  // namespace cleave::passes
