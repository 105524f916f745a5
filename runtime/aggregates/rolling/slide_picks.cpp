// The aggregates that pick one value of a frame. Each keeps the frame's *contenders*: the values that no later one
// beats, oldest first. So the first of them is the best, and a value enters and leaves them once.
#include <cstring>
#include <limits>
#include <string>
#include <vector>

#include "runtime/aggregates/extreme_score.hpp"
#include "runtime/aggregates/rolling/queue.hpp"
#include "runtime/aggregates/rolling/slider.hpp"
#include "runtime/aggregates/row_ranking.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates::rolling {
namespace {

template <class Cell>
class SlidingExtreme final : public Slider {
 public:
  explicit SlidingExtreme(const plan::Aggregate& aggregate)
      : result_(aggregate.result),
        size_(result_.elements()),
        flip_(aggregate.reducer == ir::Reducer::Min ? std::numeric_limits<Score>::max() : 0) {}

  columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) override {
    contenders_.resize(movement.slot_end * size_);
    counts_.resize(movement.slot_end);
    columns::DenseColumn made(result_, movement.entering.size());
    const auto leave = [&](std::size_t row, std::size_t slot) {
      if (leaving[0].is_null(row)) return;
      --counts_[slot];
      each_score(leaving[0], row, slot, [](Contenders& contenders, Score score) {
        if (contenders.front() == score) contenders.pop_front();
      });
    };
    const auto enter = [&](std::size_t row, std::size_t slot) {
      if (!entering[0].is_null(row)) {
        ++counts_[slot];
        each_score(entering[0], row, slot, [](Contenders& contenders, Score score) {
          while (!contenders.empty() && contenders.back() < score) contenders.pop_back();
          contenders.push_back(score);
        });
      }
      if (counts_[slot] == 0) return made.set_null(row);
      Cell* const out = reinterpret_cast<Cell*>(made.elements) + row * size_;
      for (std::size_t at = 0; at < size_; ++at) {
        out[at] = columns::from_ordered<Cell>(contenders_[slot * size_ + at].front() ^ flip_);
      }
    };
    movement.each(leave, enter);
    return std::move(made.column);
  }

 private:
  using Score = columns::Bits<Cell>;
  using Contenders = Queue<std::vector<Score>>;

  void each_score(const columns::Column& column, std::size_t row, std::size_t slot, auto use) {
    const Cell* const values = columns::elements_of<Cell>(column, row);
    for (std::size_t at = 0; at < size_; ++at) use(contenders_[slot * size_ + at], extreme_score(values[at], flip_));
  }

  columns::Type result_;
  std::size_t size_;
  Score flip_;
  std::vector<Contenders> contenders_;  ///< For each element of each slot.
  std::vector<std::uint32_t> counts_;   ///< Of the values in each frame.
};

/// A contender is the entry that a RowRanking gives its row. For `first`, no value beats another.
class SlidingBestRow final : public Slider {
 public:
  explicit SlidingBestRow(const plan::Aggregate& aggregate) : aggregate_(aggregate), ranking_(aggregate) {}

  columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) override {
    contenders_.resize(movement.slot_end);
    const bool has_ranks = aggregate_.reducer != ir::Reducer::First;
    const columns::EncodedRows arrivals = ranking_.encode(entering, movement.entering.size());
    const columns::EncodedRows departures = ranking_.encode(leaving, has_ranks ? movement.leaving.size() : 0);
    columns::Arena chosen;
    std::vector<const char*> values(movement.answers ? movement.entering.size() : 0);
    const auto leave = [&](std::size_t row, std::size_t slot) {
      if (has_ranks && (leaving.back().is_null(row) || contenders_[slot].front() != departures[row])) return;
      contenders_[slot].pop_front();
    };
    const auto enter = [&](std::size_t row, std::size_t slot) {
      auto& contenders = contenders_[slot];
      if (!has_ranks || !entering.back().is_null(row)) {
        while (has_ranks && !contenders.empty() && contenders.back() > arrivals[row]) contenders.pop_back();
        contenders.push_back(arrivals[row]);
      }
      if (!movement.answers || contenders.empty()) return;
      const std::string& best = contenders.front();
      values[row] = static_cast<const char*>(std::memcpy(chosen.take(best.size()), best.data(), best.size()));
    };
    movement.each(leave, enter);
    return ranking_.values_of(values);
  }

 private:
  const plan::Aggregate& aggregate_;
  RowRanking ranking_;
  std::vector<Queue<std::vector<std::string>>> contenders_;  ///< By slot.
};

}  // namespace

std::unique_ptr<Slider> slide_extreme(const plan::Aggregate& aggregate) {
  std::unique_ptr<Slider> made;
  columns::with_number_type(aggregate.result.scalar,
                            [&]<class Cell>(Cell) { made = std::make_unique<SlidingExtreme<Cell>>(aggregate); });
  return made;
}

std::unique_ptr<Slider> slide_best_row(const plan::Aggregate& aggregate) {
  return std::make_unique<SlidingBestRow>(aggregate);
}

}  // namespace cleave::aggregates::rolling
