#include "planner/passes/sieves/key_paths.hpp"

#include <algorithm>
#include <variant>

namespace cleave::passes {
namespace {

using namespace ir;

bool has(const Columns& columns, VariableId column) { return std::ranges::find(columns, column) != columns.end(); }

std::optional<VariableId> source_of(const std::vector<Copy>& copies, VariableId column) {
  const auto copy = std::ranges::find(copies, column, &Copy::to);
  return copy == copies.end() ? std::nullopt : std::optional(copy->from);
}

/// The copies that an operator makes, and the i32s that it widens: those keep their codes.
std::vector<Copy> copies_of(const Operator& op, const PortTraits& port) {
  std::vector<Copy> copies = port.copies;
  const auto* const map = std::get_if<Map>(&op);
  if (map == nullptr) return copies;
  for (const RowStep& step : map->steps) {
    const auto* const define = std::get_if<Define>(&step);
    if (define == nullptr || define->value->op != Op::Convert || define->value->type.scalar != Scalar::I64) continue;
    const Expression& narrow = *define->value->operands[0];
    if (narrow.op == Op::Variable && narrow.type.scalar == Scalar::I32) {
      copies.push_back({narrow.variables[0], define->targets[0]});
    }
  }
  return copies;
}

/// A top-k is a sort and a `take`, which must stay its only reader.
bool ends_top_k(const Node& node) {
  const auto* const take = std::get_if<Take>(&node.op);
  return take != nullptr && take->after_top_k;
}

/// Whether each row that is emitted has a partner on the right.
bool needs_partner(const Operator& op) {
  return std::visit(
      Overloaded{[](const Join& join) { return !join.matched; },
                 [](const Lookup& lookup) { return lookup.unmatched != Unmatched::Flag; },
                 [](const Without& without) { return without.within; }, [](const auto&) { return false; }},
      op);
}

/// Whether what the operator does with the rows of one value of a port's column owes nothing to those of the others,
/// and it can fail on none of them.
bool keeps_values_apart(const Operator& op, std::size_t port, VariableId column) {
  return std::visit(Overloaded{[](const Map& map) { return !map.traits().may_fail; },
                               [](const Explode& explode) { return !explode.traits().may_fail; },
                               [](const Sort& sort) { return !sort.limit; },
                               [&](const Group& group) { return has(group.keys, column); },
                               [&](const Number& number) { return has(number.keys, column); },
                               [&](const Rolling& rolling) { return has(rolling.keys, column); },
                               [&](const Take& take) { return has(take.keys, column); },
                               [&](const Lookup& lookup) { return port == 0 && lookup.unmatched != Unmatched::Fail; },
                               []<class Op>(const Op&) { return is_one_of<Op, Distinct, Join, Without, Union>; }},
                    op);
}

}  // namespace

/// The column of a port that holds the same value as one that the node emits, in the rows that make up an emitted one.
std::optional<VariableId> KeyPaths::on_port(NodeId id, VariableId column, std::size_t port) const {
  const Node& node = graph_.nodes[id];
  const Traits traits = traits_of(node.op);
  if (traits.ports[0].distribution != Distribution::Matched) {
    const Columns& arriving = graph_.nodes[node.inputs[port]].columns;
    const std::vector<Copy> copies = copies_of(node.op, traits.ports[port]);
    while (const auto earlier = source_of(copies, column)) column = *earlier;
    return has(arriving, column) && !has(traits.binds, column) ? std::optional(column) : std::nullopt;
  }
  const Columns& left = traits.ports[0].key;
  const Columns& right = traits.ports[1].key;
  if (!has(traits.binds, column)) return port == 0 ? column : source_of(pair_up(right, left), column);
  if (!needs_partner(node.op)) return std::nullopt;
  const auto* const join = std::get_if<Join>(&node.op);
  const auto appended = source_of(join != nullptr ? join->appended : std::get<Lookup>(node.op).appended, column);
  return port == 1 || !appended ? appended : source_of(pair_up(left, right), *appended);
}

std::vector<KeySource> KeyPaths::sources(const KeyTarget& key, std::size_t most) const {
  std::vector<KeySource> found{{stream(key), key.column}};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const auto [id, column] = found[next];
    const Node& node = graph_.nodes[id];
    if (std::holds_alternative<Union>(node.op) || ends_top_k(node)) continue;
    for (std::size_t port = 0; port < node.inputs.size() && found.size() < most; ++port) {
      if (port == 1 && !needs_partner(node.op)) break;
      if (const auto earlier = on_port(id, column, port)) found.push_back({node.inputs[port], *earlier});
    }
  }
  return found;
}

std::vector<KeyTarget> KeyPaths::targets(const KeyTarget& key) const {
  std::vector<KeyTarget> found;
  for (std::vector<KeyTarget> open{key}; !open.empty();) {
    const KeyTarget target = open.back();
    open.pop_back();
    const std::size_t before = open.size();
    const NodeId id = stream(target);
    const Node& node = graph_.nodes[id];
    const bool may_pass = readers_[id].size() == 1 && !ends_top_k(node);
    for (std::size_t port = 0; may_pass && port < node.inputs.size(); ++port) {
      const std::optional<VariableId> earlier = on_port(id, target.column, port);
      if (earlier && keeps_values_apart(node.op, port, *earlier)) open.push_back({{id, port}, *earlier});
    }
    if (open.size() == before) found.push_back(target);
  }
  return found;
}

}  // namespace cleave::passes
