#include "planner/passes/joins/costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

namespace cleave::passes {
namespace {

using namespace ir;

constexpr double work_to_hold_a_row = 4;
constexpr double work_to_make_a_tested_row = 16;
constexpr double work_to_emit_a_row = 1;
constexpr double bytes_copied_for_one_look = 24;
/// A larger table misses the cache, and is likely to make the other side cross between shards.
constexpr double cached_table_bytes = 2 << 20;
constexpr double table_bytes_per_key = 16;
constexpr double work_of_a_far_look = 3;
constexpr double most_joined_rows = 1e30;
/// The held rows of a hot key are all on one shard, for which about so many others wait.
constexpr double waiting_shards = 8;

double hot_share_of(NodeId stream, VariableId key, const Estimates& estimates) {
  if (estimates.bytes(stream) <= cached_table_bytes) return 0;
  const std::vector<FrequentKey> hot = estimates.frequent(stream, {key}, least_hot_share);
  return hot.empty() ? 0 : hot.front().share;
}

double share_passed_by(NodeId node, const Graph& graph, const Estimates& estimates) {
  return std::min(1.0, estimates.rows(node) / estimates.rows(graph.nodes[node].inputs[0]));
}

}  // namespace

JoinCosts::JoinCosts(const Graph& graph, const JoinGraph& joins, const JoinAssembly& assembly,
                     const Estimates& estimates)
    : joins_(joins), neighbours_(joins.relations.size()) {
  for (std::size_t at = 0; at < joins.relations.size(); ++at) {
    const NodeId stream = assembly.prepared(at).node;
    sizes_.push_back({estimates.rows(stream), estimates.row_bytes(stream, graph.nodes[stream].columns)});
    if (const std::optional<NodeId> test = joins.relations[at].test) {
      tests_ |= only(at);
      filters_.push_back({only(at), share_passed_by(*test, graph, estimates)});
    }
  }
  for (const Columns& equal : joins.classes) {
    std::vector<Member>& members = classes_.emplace_back();
    for (const VariableId attribute : equal) {
      const Relations relation = joins.needs.at(attribute);
      const JoinAssembly::Stream& stream = assembly.prepared(std::countr_zero(relation));
      // Two relations alone need only their rows.
      const bool matters = sizes_.size() > 2;
      const VariableId key = stream.columns.at(attribute);
      members.push_back({relation, matters ? estimates.domain(stream.node, {key}) : estimates.rows(stream.node),
                         hot_share_of(stream.node, key, estimates)});
      for (const VariableId other : equal) neighbours_[std::countr_zero(relation)] |= joins.needs.at(other);
    }
  }
  for (const JoinGraph::Filter& filter : joins.filters) {
    if (std::has_single_bit(filter.needs) || sizes_.size() == 2) continue;
    const auto beside = static_cast<double>(std::ranges::count(joins.filters, filter.map, &JoinGraph::Filter::map));
    filters_.push_back({filter.needs, std::pow(share_passed_by(filter.map, graph, estimates), 1 / beside)});
  }
  compound_keys_.resize(sizes_.size());
  if (sizes_.size() > 2) add_compound_keys(assembly, estimates);
}

void JoinCosts::add_compound_keys(const JoinAssembly& assembly, const Estimates& estimates) {
  for (std::size_t later = 0; later < sizes_.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const JoinAssembly::Stream& left = assembly.prepared(earlier);
      const JoinAssembly::Stream& right = assembly.prepared(later);
      Match match;
      double apart = 1;
      for (const Columns& equal : joins_.classes) {
        const Columns lefts = joins_.members_in(equal, only(earlier));
        const Columns rights = joins_.members_in(equal, only(later));
        if (lefts.empty() || rights.empty()) continue;
        const Match pair{{left.columns.at(lefts[0])}, {right.columns.at(rights[0])}};
        apart *= estimates.pairs_per_match(left.node, right.node, pair);
        match = {match.left + pair.left, match.right + pair.right};
      }
      if (match.left.size() < 2) continue;
      compound_keys_[later].push_back({only(earlier), apart / estimates.pairs_per_match(left.node, right.node, match)});
    }
  }
}

bool JoinCosts::is_test(Relations set) const { return std::has_single_bit(set) && includes(tests_, set); }

bool JoinCosts::can_match(Relations left, Relations right) const {
  if (is_test(left)) return false;
  if (is_test(right)) {
    return std::ranges::all_of(joins_.relations[std::countr_zero(right)].tested,
                               [&](VariableId attribute) { return joins_.stand_in(attribute, left).has_value(); });
  }
  for (Relations rest = left; rest != 0; rest &= rest - 1) {
    if ((neighbours_[std::countr_zero(rest)] & right) != 0) return true;
  }
  return false;
}

const JoinCosts::Size& JoinCosts::size_of(Relations set) {
  if (std::has_single_bit(set)) return sizes_[std::countr_zero(set)];
  const auto [found, is_new] = known_.try_emplace(set);
  Size& size = found->second;
  if (!is_new) return size;
  // A sum of logarithms, since a product of many inputs' rows may pass the range of a double.
  double rows = 0;
  for (Relations rest = set & ~tests_; rest != 0; rest &= rest - 1) {
    const int relation = std::countr_zero(rest);
    size.row_bytes += sizes_[relation].row_bytes;
    double likelier = 1;
    for (const Factor& key : compound_keys_[relation]) {
      if (includes(set, key.needs)) likelier = std::max(likelier, key.times);
    }
    rows += std::log(sizes_[relation].rows * likelier);
  }
  // Each key takes one of the values of the member that has the fewest.
  for (const std::vector<Member>& members : classes_) {
    double fewest = std::numeric_limits<double>::infinity();
    for (const Member& member : members) {
      if (!includes(set, member.relation)) continue;
      if (std::isfinite(fewest)) rows -= std::log(std::max(fewest, member.values));
      fewest = std::min(fewest, member.values);
    }
  }
  for (const Factor& filter : filters_) {
    if (includes(set, filter.needs)) rows += std::log(filter.times);
  }
  size.rows = std::clamp(std::exp(rows), 1.0, most_joined_rows);
  return size;
}

double JoinCosts::hot_share(Relations left, Relations right) const {
  // A key of several columns is no hotter than any of them.
  std::optional<double> least;
  for (const std::vector<Member>& members : classes_) {
    std::optional<double> held;
    bool is_matched = false;
    for (const Member& member : members) {
      is_matched = is_matched || includes(left, member.relation);
      if (includes(right, member.relation)) held = std::max(held.value_or(0), member.hot_share);
    }
    if (is_matched && held) least = std::min(least.value_or(1), *held);
  }
  return least.value_or(0);
}

double JoinCosts::cost(Relations left, Relations right) {
  const Size looking = size_of(left);
  const Size held = size_of(right);
  const Size made = size_of(left | right);
  const bool is_cached = held.rows * (held.row_bytes + table_bytes_per_key) <= cached_table_bytes;
  const double looks = looking.rows * (is_cached ? 1 : work_of_a_far_look);
  // A sieve leaves no more of a test's right side than the left asks for, and spares the work of making the rest.
  const double holding = is_test(right)
                             ? std::min(held.rows, looking.rows) * work_to_make_a_tested_row
                             : held.rows * work_to_hold_a_row * (1 + held.row_bytes / bytes_copied_for_one_look);
  const double skew = is_cached || is_test(right) ? 1 : 1 + waiting_shards * hot_share(left, right);
  return holding * skew + looks + made.rows * (work_to_emit_a_row + made.row_bytes / bytes_copied_for_one_look);
}

double JoinCosts::cost(const JoinTree& tree, Relations set) {
  if (std::has_single_bit(set)) return 0;
  const Relations left = tree.at(set);
  return cost(tree, left) + cost(tree, set & ~left) + cost(left, set & ~left);
}

}  // namespace cleave::passes
