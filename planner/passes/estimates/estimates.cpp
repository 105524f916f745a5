#include "planner/passes/estimates/estimates.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <utility>

#include "planner/passes/estimates/derivation.hpp"

namespace cleave::passes {

using namespace ir;

class Estimates::Profiles {
 public:
  Profiles(const Graph& graph, const Statistics& statistics) : graph_(graph), statistics_(statistics) {}

  /// Derives those of the nodes before it first, without recursion, since a pipeline may be very long.
  const Profile& of(NodeId stream) {
    for (std::vector<NodeId> pending{stream}; !pending.empty();) {
      const NodeId id = pending.back();
      std::vector<const Profile*> inputs;
      for (const NodeId input : graph_.nodes[id].inputs) {
        const auto found = derived_.find(input);
        found == derived_.end() ? pending.push_back(input) : inputs.push_back(&found->second);
      }
      if (pending.back() != id) continue;
      if (!derived_.contains(id)) derived_.emplace(id, derive_profile(graph_, graph_.nodes[id], inputs, statistics_));
      pending.pop_back();
    }
    return derived_.at(stream);
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }

 private:
  const Graph& graph_;
  const Statistics& statistics_;
  std::map<NodeId, Profile> derived_;
};

Estimates::Estimates(const Graph& graph, const Statistics& statistics)
    : profiles_(std::make_unique<Profiles>(graph, statistics)) {}

Estimates::~Estimates() = default;

bool Estimates::is_known(NodeId stream) const { return profiles_->of(stream).known; }

double Estimates::rows(NodeId stream) const { return profiles_->of(stream).rows; }

double Estimates::row_bytes(NodeId stream, const Columns& columns) const {
  const Profile& profile = profiles_->of(stream);
  double bytes = 0;
  for (const VariableId column : columns) bytes += profile.columns.at(column).facts->bytes();
  return std::max(bytes, 1.0);
}

double Estimates::bytes(NodeId stream) const {
  return rows(stream) * row_bytes(stream, profiles_->graph().nodes[stream].columns);
}

double Estimates::distinct(NodeId stream, const Columns& key) const { return profiles_->of(stream).distinct(key); }

double Estimates::domain(NodeId stream, const Columns& key) const { return profiles_->of(stream).domain(key); }

std::vector<FrequentKey> Estimates::frequent(NodeId stream, const Columns& key, double least_share) const {
  const Profile& profile = profiles_->of(stream);
  const std::optional<std::size_t> origin = profile.origin_of(key);
  if (!origin) return {};
  const auto values = [&](VariableId column) -> const std::vector<Constant>& {
    return profile.columns.at(column).facts->values();
  };
  const std::size_t rows = values(key[0]).size();
  if (std::ranges::any_of(key, [&](VariableId column) { return values(column).size() != rows; })) return {};
  const auto& passed = profile.origins[*origin].passed;
  std::map<std::vector<Constant>, FrequentKey> counts;
  double counted = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    if (passed && passed->size() == rows && !(*passed)[row]) continue;
    std::vector<Constant> ordered;
    for (const VariableId column : key) ordered.push_back(as_sampled_key(values(column)[row]));
    FrequentKey& count = counts[std::move(ordered)];
    for (std::size_t at = count.values.size(); at < key.size(); ++at) count.values.push_back(values(key[at])[row]);
    ++count.share;
    ++counted;
  }
  std::vector<FrequentKey> found;
  for (auto& [ordered, count] : counts) {
    if (count.share > 1 && count.share >= least_share * counted)
      found.push_back({std::move(count.values), count.share / counted});
  }
  std::ranges::sort(found, std::greater(), &FrequentKey::share);
  return found;
}

double Estimates::matched_share(NodeId left, NodeId right, const Match& match) const {
  return share_with_match(profiles_->of(left), profiles_->of(right), match);
}

double Estimates::pairs_per_match(NodeId left, NodeId right, const Match& match) const {
  return passes::pairs_per_match(profiles_->of(left), profiles_->of(right), match);
}

}  // namespace cleave::passes
