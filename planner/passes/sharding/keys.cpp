#include "planner/passes/sharding/keys.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "planner/passes/sharding/sizes.hpp"

namespace cleave::passes {

using namespace ir;

KeyChooser::KeyChooser(const Graph& graph, const Lineage& lineage, const std::map<NodeId, Grid>& grids,
                       std::optional<KeyDomains> domains)
    : graph_(graph), lineage_(lineage), domains_(std::move(domains)), preferred_keys_(graph.nodes.size()) {
  // A halo that wraps can use no grid but its own, so it has the first choice.
  for (const bool wraps : {true, false}) {
    for (const auto& [id, grid] : grids) {
      const Halo& halo = std::get<Halo>(graph.nodes[id].op);
      if (halo.wrap.empty() != wraps) grids_.try_emplace(lineage.roots(halo.keys), grid);
    }
  }
  std::map<std::size_t, NodeId> carries;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Operator& op = graph.nodes[id].op;
    if (const auto* carry = std::get_if<Carry>(&op)) carries[carry->slot] = id;
    if (const auto* exchange = std::get_if<Exchange>(&op); exchange != nullptr && exchange->send->sender) {
      senders_.insert(*exchange->send->sender);
    }
  }
  gather_preferred_keys();
  if (carries.empty()) return;

  // Follow each loop's back edge: the rows that go into a Next prefer the keys that the readers of its Carry do.
  const std::vector<std::vector<Columns>> forward =
      std::exchange(preferred_keys_, decltype(preferred_keys_)(graph.nodes.size()));
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const auto* next = std::get_if<Next>(&graph.nodes[id].op);
    if (next == nullptr) continue;
    const NodeId carry = carries.at(next->slot);
    for (const Columns& preferred_key : forward[carry]) {
      preferred_keys_[id].push_back(
          lineage.translate(preferred_key, std::get<Carry>(graph.nodes[carry].op).to, next->from));
      pass_on_grid(preferred_key, preferred_keys_[id].back());
    }
  }
  gather_preferred_keys();
}

void KeyChooser::gather_preferred_keys() {
  constexpr std::size_t max_preferred_keys = 16;
  for (NodeId id = graph_.nodes.size(); id-- > 0;) {
    const Node& node = graph_.nodes[id];
    // A send repartitions its rows anyway, so no preference reaches past it.
    if (std::holds_alternative<Exchange>(node.op)) continue;
    const Traits traits = traits_of(node.op);
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      std::vector<Columns> preferred_keys = preferred_keys_[id];
      for (Columns& key : preferred_keys) {
        const Columns later = std::exchange(key, in_terms_of_input(key, traits, port));
        pass_on_grid(later, key);
      }
      if (const PortTraits& needs = traits.ports[port]; needs.distribution != Distribution::Any) {
        if (needs.key.empty() && needs.distribution == Distribution::ByKey) preferred_keys.clear();
        preferred_keys.insert(preferred_keys.begin(), needs.key);
      }
      std::erase_if(preferred_keys, [](const Columns& preferred_key) { return preferred_key.empty(); });
      std::vector<Columns>& upstream = preferred_keys_[node.inputs[port]];
      upstream.insert(upstream.begin(), preferred_keys.begin(), preferred_keys.end());
      std::set<Columns> met;
      std::erase_if(upstream, [&](const Columns& key) { return !met.insert(key).second; });
      upstream.resize(std::min(upstream.size(), max_preferred_keys));
    }
  }
}

Grid KeyChooser::grid_of(const Columns& key) const {
  Grid tiles = tile_grid_of(key);
  return tiles.empty() && domains_ ? domains_->list(key) : std::move(tiles);
}

KeyDomains::Loss KeyChooser::loss_of(NodeId stream, const Columns& part, const Columns& whole) const {
  return domains_ && part.size() < whole.size() ? domains_->loss_of(stream, part, whole) : KeyDomains::Loss::None;
}

Grid KeyChooser::tile_grid_of(const Columns& key) const {
  if (grids_.empty()) return {};
  const auto found = grids_.find(lineage_.roots(key));
  return found == grids_.end() ? Grid() : found->second;
}

void KeyChooser::pass_on_grid(const Columns& from, const Columns& to) {
  if (Grid grid = tile_grid_of(from); !grid.empty() && to.size() == from.size()) {
    grids_.try_emplace(lineage_.roots(to), std::move(grid));
  }
}

Columns KeyChooser::in_terms_of_input(const Columns& key, const Traits& traits, std::size_t port) const {
  const PortTraits& input = traits.ports[port];
  if (traits.passes == Passes::None) return lineage_.translate(key, targets_of(input.copies), sources_of(input.copies));
  return port == 0 ? key : lineage_.translate(key, traits.ports[0].key, input.key);
}

/// A key is never narrowed to a part with too few values to spread the `rows`, such as bools and senders' numbers
/// alone. Heavy rows are seldom many, so theirs is narrowed only if that is known to be safe. The key of a grid is
/// taken whole and in its own order, since tiles are dear to move.
Columns KeyChooser::narrow(Columns allowed, NodeId rows, const std::vector<Columns>& preferred_keys) const {
  for (const Columns& preferred_key : preferred_keys) {
    if (tile_grid_of(preferred_key).empty() || !lineage_.within(preferred_key, allowed)) continue;
    return lineage_.translate(preferred_key, allowed, allowed);
  }
  const auto has_many_values = [&](VariableId column) {
    return graph_[column].type.scalar != Scalar::Bool && !senders_.contains(lineage_.root(column));
  };
  constexpr double heavy_row_bytes = 1024;
  const bool is_heavy = row_bytes(graph_, graph_.nodes[rows]) >= heavy_row_bytes;
  for (const Columns& preferred_key : preferred_keys) {
    const auto indices = lineage_.find(allowed, preferred_key);
    Columns shared;
    for (std::size_t part = 0; part < allowed.size(); ++part) {
      if (indices[part]) shared.push_back(allowed[part]);
    }
    if (std::ranges::none_of(shared, has_many_values)) continue;
    const KeyDomains::Loss loss = loss_of(rows, shared, allowed);
    if (loss == KeyDomains::Loss::None || (loss == KeyDomains::Loss::Unknown && !is_heavy)) allowed = std::move(shared);
  }
  return allowed;
}

Columns KeyChooser::preferred(NodeId stream) const {
  const Columns& columns = graph_.nodes[stream].columns;
  std::vector<Columns> whole = preferred_keys_[stream];
  std::erase_if(whole, [&](const Columns& preferred_key) { return !lineage_.within(preferred_key, columns); });
  if (whole.empty()) return {};
  const auto of_tiles = std::ranges::find_if(whole, [&](const Columns& key) { return !tile_grid_of(key).empty(); });
  // The nearest may be only that part of a key which the rows have yet, so it starts from the widest around that.
  const Columns* widest = &whole.front();
  for (const Columns& key : whole) {
    if (domains_ && key.size() > widest->size() && lineage_.within(*widest, key)) widest = &key;
  }
  return narrow(lineage_.translate(of_tiles != whole.end() ? *of_tiles : *widest, columns, columns), stream, whole);
}

}  // namespace cleave::passes
