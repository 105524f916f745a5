// The aggregates that pick one number of a group that rows may leave.
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/aggregates/changes/best_scores.hpp"
#include "runtime/aggregates/changes/retractable.hpp"
#include "runtime/aggregates/extreme_score.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {
namespace {

/// Each element of each group has a slot of its own among the scores.
template <class Cell>
class RetractableExtreme final : public Retractable {
 public:
  explicit RetractableExtreme(const plan::Aggregate& aggregate)
      : result_(aggregate.result),
        size_(result_.elements()),
        flip_(aggregate.reducer == ir::Reducer::Min ? std::numeric_limits<Bits>::max() : 0) {}

  void grow_to(std::size_t slots) override {
    if (slots * size_ >= state::absent)
      throw RunError("error: one shard must keep over 4 billion values; use more --shards");
    scores_.grow_to(slots * size_);
    if (result_.optional) counts_.grow_to(slots);
  }

  void change(const WeightedRows& rows) override {
    const columns::Column& values = rows.arguments[0];
    for (std::size_t row = 0; row < rows.slots.size(); ++row) {
      if (!result_.is_array()) {
        scores_.prefetch(row, rows.slots, [&](std::size_t later) { return score_of(values.as<const Cell>()[later]); });
      }
      if (values.is_null(row)) continue;
      if (result_.optional) counts_[rows.slots[row]] += rows.weights[row];
      const Cell* const elements = columns::elements_of<Cell>(values, row);
      for (std::size_t at = 0; at < size_; ++at) {
        scores_.change(rows.slots[row] * size_ + at, score_of(elements[at]), rows.weights[row]);
      }
    }
    scores_.trim();
  }

  columns::Column results(columns::Rows slots) override {
    columns::DenseColumn made(result_, slots.size());
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (result_.optional && counts_[slots[row]] == 0) {
        made.set_null(row);
        continue;
      }
      Cell* const out = reinterpret_cast<Cell*>(made.elements) + row * size_;
      for (std::size_t at = 0; at < size_; ++at) {
        out[at] =
            columns::from_ordered<Cell>(static_cast<Bits>(scores_.best(slots[row] * size_ + at)->front()) ^ flip_);
      }
    }
    return std::move(made.column);
  }

 private:
  using Bits = columns::Bits<Cell>;

  [[nodiscard]] BestScores<1>::Score score_of(Cell value) const { return {extreme_score(value, flip_)}; }

  columns::Type result_;
  std::size_t size_;
  Bits flip_;
  BestScores<1> scores_;
  columns::Buffer<std::int64_t> counts_;  ///< Of each group's values, if it may have none.
};

/// A score is made of the rank, then with three words whether the value is null, and then the value, of which the least
/// wins a tie.
template <std::size_t Words>
class RetractableBestRow final : public Retractable {
 public:
  explicit RetractableBestRow(const plan::Aggregate& aggregate)
      : result_(aggregate.result), rank_flip_(aggregate.reducer == ir::Reducer::MinBy ? all_ones : 0) {}

  void grow_to(std::size_t slots) override { scores_.grow_to(slots); }

  void change(const WeightedRows& rows) override {
    const std::size_t count = rows.slots.size();
    offers_.resize(count);
    set_word(0, rows.arguments[1], rank_flip_);
    set_word(Words - 1, rows.arguments[0], all_ones);
    for (std::size_t row = 0; has_nulls && row < count; ++row) offers_[row][1] = rows.arguments[0].is_null(row) ? 1 : 0;
    for (std::size_t row = 0; row < count; ++row) {
      scores_.prefetch(row, rows.slots, [&](std::size_t later) { return offers_[later]; });
      if (rows.arguments[1].is_null(row)) continue;
      scores_.change(rows.slots[row], offers_[row], rows.weights[row]);
    }
    scores_.trim();
  }

  columns::Column results(columns::Rows slots) override {
    columns::DenseColumn made(result_, slots.size());
    columns::with_number_type(result_.scalar, [&]<class Cell>(Cell) {
      for (std::size_t row = 0; row < slots.size(); ++row) {
        const Score* const best = scores_.best(slots[row]);
        if (best == nullptr || (has_nulls && (*best)[1] != 0)) {
          made.set_null(row);
        } else {
          made.column.as<Cell>()[row] = columns::from_ordered<Cell>(static_cast<columns::Bits<Cell>>(~best->back()));
        }
      }
    });
    return std::move(made.column);
  }

 private:
  using Score = typename BestScores<Words>::Score;
  static constexpr bool has_nulls = Words == 3;
  static constexpr state::Word all_ones = ~state::Word{0};

  void set_word(std::size_t word, const columns::Column& column, state::Word flip) {
    columns::with_number_type(column.type.scalar, [&]<class Cell>(Cell) {
      const Cell* cell = column.as<const Cell>();
      for (Score& offer : offers_) offer[word] = state::Word{columns::to_ordered(*cell++)} ^ flip;
    });
  }

  columns::Type result_;
  state::Word rank_flip_;
  BestScores<Words> scores_;
  std::vector<Score> offers_;
};

}  // namespace

std::unique_ptr<Retractable> retract_picks(const plan::Aggregate& aggregate) {
  if (aggregate.argument_types.size() == 2) {
    if (aggregate.argument_types[0].optional) return std::make_unique<RetractableBestRow<3>>(aggregate);
    return std::make_unique<RetractableBestRow<2>>(aggregate);
  }
  std::unique_ptr<Retractable> made;
  columns::with_number_type(aggregate.result.scalar,
                            [&]<class Cell>(Cell) { made = std::make_unique<RetractableExtreme<Cell>>(aggregate); });
  return made;
}

}  // namespace cleave::aggregates
