#include "planner/shard/keys.hpp"

#include <algorithm>

namespace cleave::shard {

using namespace graph;

std::optional<Columns> needed_key(const Operator& op, std::size_t port) {
  using Need = std::optional<Columns>;
  const auto side = [port](const Match& match) -> Need { return port == 0 ? match.left : match.right; };
  return std::visit(Overloaded{
                        [](const Scan& scan) -> Need { return scan.keys; },
                        [](const Number& number) -> Need { return number.keys; },
                        [](const Take& take) -> Need { return take.keys; },
                        [](const Group& group) -> Need { return group.keys; },
                        [](const Window& window) -> Need { return window.group.keys; },
                        [](const Quorum& quorum) -> Need { return quorum.keys; },
                        [](const Distinct& distinct) -> Need { return distinct.keys; },
                        [&](const Join& join) { return side(join.match); },
                        [&](const Lookup& lookup) { return side(lookup.match); },
                        [&](const Without& without) { return side(without.match); },
                        [](const Read&) { return Need(); },
                        [](const Range&) { return Need(); },
                        [](const Map&) { return Need(); },
                        [](const Explode&) { return Need(); },
                        [](const Union&) { return Need(); },
                        [](const Sort&) { return Need(); },
                        [](const Exchange&) { return Need(); },
                        [](const Write&) { return Need(); },
                    },
                    op);
}

const Match* match_of(const Operator& op) {
  if (const auto* join = std::get_if<Join>(&op)) return &join->match;
  if (const auto* lookup = std::get_if<Lookup>(&op)) return &lookup->match;
  if (const auto* without = std::get_if<Without>(&op)) return &without->match;
  return nullptr;
}

KeyChooser::KeyChooser(const Graph& graph, const Lineage& lineage)
    : graph_(graph), lineage_(lineage), wishes_(graph.nodes.size()) {
  constexpr std::size_t most_wishes = 16;
  for (NodeId id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (const auto* exchange = std::get_if<Exchange>(&node.op); exchange != nullptr && exchange->send->sender) {
      senders_.insert(*exchange->send->sender);
    }
    for (std::size_t port = 0; port < node.inputs.size(); ++port) {
      std::vector<Columns> wishes = wishes_[id];
      for (Columns& wish : wishes) {
        if (const auto* both = std::get_if<Union>(&node.op)) {
          wish = lineage.translate(wish, both->merged, port == 0 ? both->left : both->right);
        } else if (port == 1) {
          wish = lineage.translate(wish, match_of(node.op)->left, match_of(node.op)->right);
        }
      }
      if (std::holds_alternative<Exchange>(node.op)) wishes.clear();
      if (const auto key = needed_key(node.op, port)) {
        if (key->empty() && match_of(node.op) == nullptr) wishes.clear();
        wishes.insert(wishes.begin(), *key);
      }
      std::erase_if(wishes, [](const Columns& wish) { return wish.empty(); });
      std::vector<Columns>& upstream = wishes_[node.inputs[port]];
      upstream.insert(upstream.begin(), wishes.begin(), wishes.end());
      upstream.resize(std::min(upstream.size(), most_wishes));
    }
  }
}

Columns KeyChooser::narrow(Columns allowed, NodeId stream) const {
  const auto has_many_values = [&](VariableId column) {
    return graph_[column].type.scalar != Scalar::Bool && !senders_.contains(lineage_.root(column));
  };
  for (const Columns& wish : wishes_[stream]) {
    Columns shared = allowed;
    std::erase_if(shared, [&](VariableId column) { return !lineage_.find(column, wish); });
    if (std::ranges::any_of(shared, has_many_values)) allowed = std::move(shared);
  }
  return allowed;
}

Columns KeyChooser::wished(NodeId stream) const {
  const Columns& columns = graph_.nodes[stream].columns;
  if (wishes_[stream].empty()) return {};
  return narrow(lineage_.translate(wishes_[stream].front(), columns, columns), stream);
}

}  // namespace cleave::shard
