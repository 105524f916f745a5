// The aggregates that keep the encoded values of a group in order, while rows join and leave it.
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/aggregates/changes/retractable.hpp"
#include "runtime/aggregates/ranked_values.hpp"
#include "runtime/aggregates/row_ranking.hpp"
#include "runtime/aggregates/value_list.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {
namespace {

class RetractableValues : public Retractable {
 public:
  void grow_to(std::size_t slots) final { values_.resize(slots); }

 protected:
  /// Counts the entry of each row whose last argument is not null, less so many leading bytes. A retraction waits,
  /// since its row may be yet to come.
  void count(const WeightedRows& rows, const columns::EncodedRows& entries, std::size_t skipped) {
    for (std::size_t row = 0; row < rows.slots.size(); ++row) {
      if (rows.arguments.back().is_null(row)) continue;
      const std::string_view entry = listed(entries[row].substr(skipped));
      if (rows.weights[row] > 0) values_[rows.slots[row]].count(entry, rows.weights[row]);
      if (rows.weights[row] < 0) retractions_.push_back({rows.slots[row], std::string(entry), rows.weights[row]});
    }
  }

  std::vector<RankedValues>& settled_values() {
    for (const auto& [slot, entry, weight] : retractions_) values_[slot].count(entry, weight);
    retractions_.clear();
    return values_;
  }

 private:
  struct Retraction {
    std::uint32_t slot;
    std::string entry;
    std::int64_t weight;
  };

  std::vector<RankedValues> values_;  ///< By slot.
  std::vector<Retraction> retractions_;
};

class RetractableRanks final : public RetractableValues {
 public:
  explicit RetractableRanks(const plan::Aggregate& aggregate) : aggregate_(aggregate) {}

  void change(const WeightedRows& rows) override {
    const columns::Collation order =
        aggregate_.reducer == ir::Reducer::CountDistinct ? columns::Collation::Key : columns::Collation::Ascending;
    count(rows, {{rows.arguments.data(), order}, rows.slots.size()}, rows.arguments[0].type.optional ? 1 : 0);
  }

  columns::Column results(columns::Rows slots) override {
    std::vector<RankedValues>& values = settled_values();
    RankedResults results(aggregate_, slots.size());
    for (std::size_t row = 0; row < slots.size(); ++row) results.set(row, values[slots[row]]);
    return results.finish();
  }

 private:
  const plan::Aggregate& aggregate_;
};

class RetractableFirstRanked final : public RetractableValues {
 public:
  explicit RetractableFirstRanked(const plan::Aggregate& aggregate) : ranking_(aggregate) {}

  void change(const WeightedRows& rows) override { count(rows, ranking_.encode(rows.arguments, rows.slots.size()), 0); }

  columns::Column results(columns::Rows slots) override {
    std::vector<RankedValues>& values = settled_values();
    std::vector<const char*> bests(slots.size());
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (values[slots[row]].size() != 0) bests[row] = values[slots[row]].at(1).data();
    }
    return ranking_.values_of(bests);
  }

 private:
  RowRanking ranking_;
};

}  // namespace

std::unique_ptr<Retractable> retract_ranks(const plan::Aggregate& aggregate) {
  if (keeps_every_value(aggregate.reducer)) return std::make_unique<RetractableRanks>(aggregate);
  return std::make_unique<RetractableFirstRanked>(aggregate);
}

}  // namespace cleave::aggregates
