#include "planner/passes/joins/search.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

namespace cleave::passes {
namespace {

/// Trying every split of every set takes three steps to the power of this.
constexpr std::size_t most_searched_relations = 12;
constexpr double impossible = std::numeric_limits<double>::infinity();

class JoinSearch {
 public:
  JoinSearch(JoinCosts& costs, const JoinTree& written, bool swaps) : costs_(costs), written_(written), swaps_(swaps) {}

  JoinTree keep_shape() {
    JoinTree tree;
    for (const auto& [set, left] : written_) tree[set] = better_left(left, set & ~left);
    return tree;
  }

  /// Dynamic programming over the sets, each after its parts.
  JoinTree try_all() {
    JoinTree tree;
    std::vector<double> best(only(costs_.relations()), impossible);
    for (Relations set = 1; set < best.size(); ++set) {
      if (std::has_single_bit(set)) best[set] = 0;
      for (Relations left = (set - 1) & set; left != 0; left = (left - 1) & set) {
        const Relations right = set & ~left;
        const double before = best[left] + best[right];
        if (before >= best[set] || !is_allowed(left, right)) continue;
        const double total = before + costs_.cost(left, right);
        if (total >= best[set]) continue;
        best[set] = total;
        tree[set] = left;
      }
    }
    return tree;
  }

  /// Joins the two parts that leave the fewest rows, again and again.
  JoinTree take_smallest() {
    JoinTree tree;
    std::vector<Relations> parts;
    parts.reserve(costs_.relations());
    for (std::size_t relation = 0; relation < costs_.relations(); ++relation) parts.push_back(only(relation));
    while (parts.size() > 1) {
      std::tuple best(true, impossible, Relations{0}, Relations{0});
      for (const Relations left : parts) {
        for (const Relations right : parts) {
          const bool crosses = !costs_.can_match(left, right);
          if (left == right || costs_.is_test(left) || (crosses && costs_.is_test(right))) continue;
          best = std::min(best, std::tuple(crosses, costs_.rows(left | right), left, right));
        }
      }
      const auto [crosses, rows, left, right] = best;
      tree[left | right] = better_left(left, right);
      std::erase(parts, left);
      std::erase(parts, right);
      parts.push_back(left | right);
    }
    return tree;
  }

 private:
  /// Without swaps, the side that was written first is the left.
  [[nodiscard]] bool may_be_left(Relations left, Relations right) const {
    return !costs_.is_test(left) &&
           (swaps_ || costs_.is_test(right) || std::countr_zero(left) < std::countr_zero(right));
  }

  [[nodiscard]] bool is_allowed(Relations left, Relations right) const {
    if (!may_be_left(left, right)) return false;
    if (costs_.can_match(left, right)) return true;
    const auto written = written_.find(left | right);
    return written != written_.end() && (written->second == left || written->second == right);
  }

  Relations better_left(Relations one, Relations other) {
    if (!may_be_left(other, one)) return one;
    return !may_be_left(one, other) || costs_.cost(other, one) < costs_.cost(one, other) ? other : one;
  }

  JoinCosts& costs_;
  const JoinTree& written_;
  bool swaps_;
};

}  // namespace

JoinTree search_joins(JoinCosts& costs, const JoinTree& written, JoinFreedom freedom) {
  JoinSearch search(costs, written, freedom.sides);
  if (!freedom.order) return search.keep_shape();
  return costs.relations() <= most_searched_relations ? search.try_all() : search.take_smallest();
}

}  // namespace cleave::passes
