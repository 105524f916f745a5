#include "planner/passes/sieves/sieves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/rewriter.hpp"
#include "planner/ir/source.hpp"
#include "planner/passes/estimates/estimates.hpp"
#include "planner/passes/sieves/key_paths.hpp"
#include "planner/passes/sieves/precedence.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

constexpr double least_sifted_rows = 20000;
constexpr double greatest_share = 0.6;
constexpr std::size_t most_sources = 12;
constexpr std::size_t most_candidates = 512;
constexpr std::size_t most_sieves = 32;

/// A sieve that could be placed. Its cost is counted in rows, each of which it must drop to pay.
struct Sifting {
  NodeId match = 0;
  KeySource source;
  KeyTarget target;
  double rows = 1;
  double share = 1;
  double cost = 0;

  [[nodiscard]] double gain() const { return rows * (1 - share) - cost; }
};

/// Whether the rows of a port count only if they have a partner, and so may be dropped if they have none.
bool counts_only_if_matched(const Operator& op, std::size_t port) {
  return std::visit(Overloaded{[&](const Join& join) { return port == 1 || !join.matched; },
                               [&](const Lookup& lookup) { return port == 0 && lookup.unmatched == Unmatched::Drop; },
                               [&](const Without& without) { return port == 1 || without.within; },
                               [](const auto&) { return false; }},
                    op);
}

/// The nodes that feed a `take` which ends its input. Their rows need not ever end, so nothing may wait for that.
std::vector<bool> find_limited(const Graph& graph) {
  std::vector<bool> limited(graph.nodes.size());
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const auto* const take = std::get_if<Take>(&graph.nodes[id].op);
    if (!limited[id] && (take == nullptr || !take->ends_source)) continue;
    for (const NodeId input : graph.nodes[id].inputs) limited[input] = true;
  }
  return limited;
}

class SieveChooser {
 public:
  SieveChooser(const Graph& graph, const Statistics& statistics, bool everywhere)
      : graph_(graph), estimates_(graph, statistics), paths_(graph), everywhere_(everywhere) {}

  /// Takes the best first. Those that it has taken decide which others would close a cycle, or drop little more.
  std::vector<Sifting> choose(Precedence& precedence) {
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      for (const std::size_t port : {0, 1}) {
        if (!limited_[id] && counts_only_if_matched(graph_.nodes[id].op, port)) consider_side(id, port);
      }
    }
    for (const auto& [gain, candidate] : candidates_) {
      const NodeId reader = candidate.target.reader.node;
      if (chosen_.size() == most_sieves) break;
      if (!adds_enough(candidate) || precedence.follows(candidate.source.node, reader)) continue;
      precedence.add(candidate.source.node, reader);
      chosen_.push_back(candidate);
    }
    return std::move(chosen_);
  }

 private:
  void consider_side(NodeId id, std::size_t port) {
    const Traits traits = traits_of(graph_.nodes[id].op);
    for (std::size_t part = 0; part < traits.ports[port].key.size(); ++part) {
      const KeyTarget own{{id, port}, traits.ports[port].key[part]};
      if (graph_[own.column].type.is_array()) continue;
      for (const KeyTarget& target : paths_.targets(own)) {
        if (!everywhere_ && !is_large(paths_.stream(target))) continue;
        const KeyTarget other{{id, 1 - port}, traits.ports[1 - port].key[part]};
        for (const KeySource& source : paths_.sources(other, most_sources)) consider({id, source, target});
      }
    }
  }

  [[nodiscard]] bool is_large(NodeId stream) const {
    return estimates_.is_known(stream) && estimates_.rows(stream) >= least_sifted_rows;
  }

  void consider(Sifting sifting) {
    const NodeId stream = paths_.stream(sifting.target);
    const NodeId source = sifting.source.node;
    if (limited_[source] || source == stream) return;
    if (everywhere_) return propose(sifting);
    // Keys that are made from the rows to be sifted come too late.
    if (!estimates_.is_known(source) || feeds(stream, source)) return;
    sifting.rows = estimates_.rows(stream);
    // The rows that give their keys to a right side must then wait for it.
    const NodeId left = graph_.nodes[sifting.match].inputs[0];
    sifting.cost = estimates_.rows(source) / 2 + (streams_into(source, left) ? estimates_.rows(left) : 0);
    if (sifting.cost >= sifting.rows) return;
    sifting.share = estimates_.matched_share(stream, source, {{sifting.target.column}, {sifting.source.column}});
    if (sifting.share <= greatest_share && sifting.gain() > 0) propose(sifting);
  }

  void propose(const Sifting& sifting) {
    candidates_.emplace(sifting.gain(), sifting);
    if (candidates_.size() > most_candidates) candidates_.erase(std::prev(candidates_.end()));
  }

  [[nodiscard]] bool feeds(NodeId earlier, NodeId later) const {
    std::vector<bool> fed(later + 1);
    for (NodeId id = earlier; id <= later; ++id) {
      fed[id] = id == earlier || std::ranges::any_of(graph_.nodes[id].inputs, [&](NodeId input) { return fed[input]; });
    }
    return fed[later];
  }

  /// Whether one stream leads to another by first ports alone.
  [[nodiscard]] bool streams_into(NodeId earlier, NodeId later) const {
    while (later > earlier && !graph_.nodes[later].inputs.empty()) later = graph_.nodes[later].inputs[0];
    return later == earlier;
  }

  [[nodiscard]] bool adds_enough(Sifting candidate) const {
    const auto [reader, column] = candidate.target;
    const NodeId stream = paths_.stream(candidate.target);
    for (const Sifting& earlier : chosen_) {
      const Reader place = earlier.target.reader;
      const bool is_beside = place.node == reader.node && place.port == reader.port;
      const auto [first, second] = std::minmax(earlier.source.node, candidate.source.node);
      if (is_beside && earlier.target.column == column && feeds(first, second)) return false;
      // The estimates know of the rows that a sieve drops only once they have passed its match.
      if (is_beside || (feeds(place.node, stream) && !feeds(earlier.match, stream))) candidate.rows *= earlier.share;
    }
    return everywhere_ || (candidate.rows >= least_sifted_rows && candidate.gain() > 0);
  }

  const Graph& graph_;
  Estimates estimates_;
  KeyPaths paths_;
  bool everywhere_;
  std::vector<bool> limited_ = find_limited(graph_);
  std::multimap<double, Sifting, std::greater<>> candidates_;  ///< By gain.
  std::vector<Sifting> chosen_;
};

Choice explain_sifting(const Graph& graph, const Sifting& sifting) {
  const auto place = [&](NodeId id) {
    const Node& node = graph.nodes[id];
    return node.name.empty() ? "at " + name_line(graph.source, node.span.line) : "of `" + node.name + "`";
  };
  const auto [reader, column] = sifting.target;
  return {"sieve", graph.nodes[sifting.match].span,
          fmt::format("the keys {} sift the rows {} by {}", place(sifting.source.node),
                      place(graph.nodes[reader.node].inputs[reader.port]), graph[column].name),
          fmt::format("about {:.2g}% of {:.0f} rows will match", 100 * sifting.share, sifting.rows)};
}

/// Builds the nodes anew in this order, with the sieves among them. Those with one source share its codes.
void insert_sieves(Graph& graph, const std::vector<Sifting>& siftings, const std::vector<NodeId>& order) {
  const std::vector<Node> before = std::exchange(graph.nodes, {});
  std::vector<NodeId> renumbered(before.size());
  std::map<std::pair<NodeId, VariableId>, NodeId> coded;
  const auto codes_of = [&](const Sifting& sifting) {
    const auto [source, column] = sifting.source;
    const auto [entry, is_new] = coded.try_emplace({source, column}, graph.nodes.size());
    if (!is_new) return entry->second;
    const VariableId code = graph.add({"code of " + graph[column].name, {Scalar::I64, {}, true}});
    return append(graph, {.op = SieveKeys{column, code, sifting.rows},
                          .inputs = {renumbered[source]},
                          .columns = {code},
                          .location = before[source].location,
                          .span = before[sifting.match].span});
  };
  for (const NodeId id : order) {
    Node node = before[id];
    for (NodeId& input : node.inputs) input = renumbered[input];
    for (const Sifting& sifting : siftings) {
      if (sifting.target.reader.node != id) continue;
      const NodeId codes = codes_of(sifting);
      const Sieve sieve{sifting.target.column, graph.nodes[codes].columns[0], sifting.share};
      Node& added = graph.nodes[insert_before(graph, node, sifting.target.reader.port, sieve, {})];
      added.inputs.push_back(codes);
      added.span = before[sifting.match].span;
    }
    renumbered[id] = append(graph, std::move(node));
  }
}

}  // namespace

Graph place_sieves(Graph graph, const Statistics& statistics, bool everywhere) {
  const auto is_unsuited = [](const Node& node) { return node.live || node.loop || node.location != 0; };
  const auto matches = [](const Node& node) { return node.inputs.size() == 2; };
  if (std::ranges::any_of(graph.nodes, is_unsuited) || std::ranges::none_of(graph.nodes, matches)) return graph;
  Precedence precedence(graph);
  const std::vector<Sifting> siftings = SieveChooser(graph, statistics, everywhere).choose(precedence);
  for (const Sifting& sifting : siftings) graph.choices.push_back(explain_sifting(graph, sifting));
  if (!siftings.empty()) insert_sieves(graph, siftings, precedence.order());
  return graph;
}

}  // namespace cleave::passes
