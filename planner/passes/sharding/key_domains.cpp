#include "planner/passes/sharding/key_domains.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <string>
#include <variant>

namespace cleave::passes {
namespace {

using namespace ir;

/// More keys than this are spread well enough by chance.
constexpr std::size_t most_listed_keys = 1024;

/// Whether an operator takes each row by its key, or each value that it aggregates, and not just a few for each shard.
bool gathers_rows(const Operator& op, const Traits& traits) {
  if (traits.ports.empty() || traits.ports[0].distribution != Distribution::ByKey) return false;
  const auto* const window = std::get_if<Window>(&op);
  const auto* const group = window != nullptr ? &window->group : std::get_if<Group>(&op);
  return !traits.combines ||
         (group != nullptr && std::ranges::any_of(group->aggregates, keeps_every_value, &Aggregate::reducer));
}

}  // namespace

KeyDomains::KeyDomains(const Graph& graph, const Lineage& lineage, const Estimates& estimates)
    : graph_(graph), lineage_(lineage), estimates_(estimates), ranges_(find_column_ranges(graph)) {
  find_families();
}

void KeyDomains::find_families() {
  std::set<VariableId> met;
  const auto unite = [&](const Columns& some, const Columns& others) {
    for (std::size_t at = 0; at < some.size(); ++at) {
      met.insert({some[at], others[at]});
      const VariableId one = head_of(some[at]);
      const VariableId other = head_of(others[at]);
      if (one != other) parents_[std::max(one, other)] = std::min(one, other);
    }
  };
  std::map<std::size_t, Columns> carried;
  std::vector<std::pair<NodeId, VariableId>> sampled;
  for (const Node& node : graph_.nodes) {
    const Traits traits = traits_of(node.op);
    if (const auto* carry = std::get_if<Carry>(&node.op)) carried[carry->slot] = carry->to;
    if (const auto* next = std::get_if<Next>(&node.op)) unite(next->from, carried.at(next->slot));
    if (const auto* leave = std::get_if<Leave>(&node.op)) unite(leave->to, carried.at(leave->slot));
    for (const PortTraits& port : traits.ports) {
      unite(port.key, port.distribution == Distribution::Matched ? traits.ports[0].key : port.key);
      unite(sources_of(port.copies), targets_of(port.copies));
    }
    if (!gathers_rows(node.op, traits)) continue;
    for (const VariableId key : traits.ports[0].key) sampled.emplace_back(node.inputs[0], key);
  }
  for (const VariableId column : met) families_[head_of(column)].members.push_back(column);
  for (const auto& [stream, key] : sampled) families_[head_of(key)].sampled.emplace_back(stream, key);
}

VariableId KeyDomains::head_of(VariableId column) const {
  column = lineage_.root(column);
  while (parents_.contains(column)) column = parents_.at(column);
  return column;
}

/// A sample costs time, so none is taken for a key whose rows are combined before they move.
KeyValues KeyDomains::list_values(const Family& family) const {
  const Type& type = graph_[family.members.front()].type;
  if (type.is_array() || is_float(type.scalar)) return {};
  std::set<std::int64_t> integers;
  std::set<std::string> texts;
  if (type.scalar == Scalar::Bool) return {{0, 1}};
  for (const VariableId column : family.members) {
    const kernels::Interval range = range_of(ranges_, column);
    if (range.size() > most_listed_keys || range.low > range.high) continue;
    for (std::int64_t value = range.low; value < range.high && integers.size() <= most_listed_keys; ++value) {
      integers.insert(value);
    }
    integers.insert(range.high);
  }
  if (!integers.empty()) return {{integers.begin(), integers.end()}};

  constexpr double least_coverage = 0.75;
  constexpr std::size_t longest_text = 256;
  for (const auto& [stream, column] : family.sampled) {
    const std::vector<FrequentKey> seen = estimates_.frequent(stream, {column}, 0);
    double coverage = 0;
    for (const FrequentKey& key : seen) coverage += key.share;
    if (coverage < least_coverage) continue;
    for (const FrequentKey& key : seen) {
      const auto* const integer = std::get_if<std::int64_t>(&key.values[0]);
      const auto* const text = std::get_if<std::string>(&key.values[0]);
      if (integer != nullptr && type.scalar != Scalar::Str) integers.insert(*integer);
      if (text != nullptr && type.scalar == Scalar::Str && text->size() <= longest_text) texts.insert(*text);
    }
  }
  return {{integers.begin(), integers.end()}, {texts.begin(), texts.end()}};
}

Grid KeyDomains::list(const Columns& key) const {
  Grid grid;
  std::size_t keys = 1;
  for (const VariableId column : key) {
    const auto found = families_.find(head_of(column));
    if (found == families_.end()) return {};
    const Family& family = found->second;
    if (!family.values) family.values = list_values(family);
    keys *= family.values->size();
    if (keys == 0 || keys > most_listed_keys) return {};
    grid.listed.push_back(*family.values);
  }
  return keys > 1 ? grid : Grid();
}

/// Infinite if that is not known.
double KeyDomains::count_values(NodeId stream, const Columns& key) const {
  constexpr double unbounded = 0x1p31;
  double values = 1;
  for (const VariableId column : key) {
    const double size = graph_[column].type.scalar == Scalar::Bool ? 2 : range_of(ranges_, column).size();
    values *= size < unbounded ? size : std::numeric_limits<double>::infinity();
  }
  // What a loop carries may grow.
  const bool is_estimated = !graph_.nodes[stream].loop && estimates_.is_known(stream);
  return is_estimated ? std::min(values, estimates_.distinct(stream, key)) : values;
}

KeyDomains::Loss KeyDomains::loss_of(NodeId stream, const Columns& part, const Columns& whole) const {
  // No pass knows the shard count, so this stands for the largest usual one.
  constexpr double enough_values = 256;
  constexpr double noticeable = 1.5;
  const double values = count_values(stream, part);
  if (std::isinf(values)) return Loss::Unknown;
  if (values < enough_values) return count_values(stream, whole) > noticeable * values ? Loss::Likely : Loss::None;
  const std::vector<FrequentKey> hot = estimates_.frequent(stream, part, least_hot_share);
  const bool is_divided = !hot.empty() && estimates_.frequent(stream, whole, hot[0].share / noticeable).empty();
  return is_divided ? Loss::Likely : Loss::None;
}

}  // namespace cleave::passes
