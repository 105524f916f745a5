// The aggregates that need every value of a frame.
#include <string>
#include <string_view>
#include <vector>

#include "runtime/aggregates/ranked_values.hpp"
#include "runtime/aggregates/rolling/queue.hpp"
#include "runtime/aggregates/rolling/slider.hpp"

namespace cleave::aggregates::rolling {
namespace {

class SlidingRanks final : public Slider {
 public:
  explicit SlidingRanks(const plan::Aggregate& aggregate) : aggregate_(aggregate), layout_(aggregate) {}

  columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) override {
    values_.resize(movement.slot_end);
    const columns::Collation order =
        aggregate_.reducer == ir::Reducer::CountDistinct ? columns::Collation::Key : columns::Collation::Ascending;
    const columns::EncodedRows arrivals({entering.data(), order}, movement.entering.size());
    const columns::EncodedRows departures({leaving.data(), order}, movement.leaving.size());
    RankedResults results(aggregate_, movement.answers ? movement.entering.size() : 0);
    const auto count = [&, flag = entering[0].type.optional ? 1 : 0](std::size_t slot, std::string_view value, int by) {
      values_[slot].count(layout_, listed(value.substr(flag)), by);
    };
    movement.each(
        [&](std::size_t row, std::size_t slot) {
          if (!leaving[0].is_null(row)) count(slot, departures[row], -1);
        },
        [&](std::size_t row, std::size_t slot) {
          if (!entering[0].is_null(row)) count(slot, arrivals[row], 1);
          if (movement.answers) results.set(row, values_[slot]);
        });
    return results.finish();
  }

 private:
  const plan::Aggregate& aggregate_;
  ListLayout layout_;
  std::vector<RankedValues> values_;  ///< By slot.
};

class SlidingConcat final : public Slider {
 public:
  explicit SlidingConcat(const plan::Aggregate& aggregate) : aggregate_(aggregate) {}

  columns::Column slide(const Movement& movement, Arguments entering, Arguments leaving) override {
    frames_.resize(movement.slot_end);
    const std::string& separator = aggregate_.separator;
    columns::DenseColumn made(aggregate_.result, movement.answers ? movement.entering.size() : 0);
    const auto arena = std::make_shared<columns::Arena>();
    made.column.payload = arena;
    const auto leave = [&](std::size_t row, std::size_t slot) {
      if (leaving[0].is_null(row)) return;
      --frames_[slot].texts;
      frames_[slot].bytes.pop_front(leaving[0].as<const columns::Text>()[row].size + separator.size());
    };
    const auto enter = [&](std::size_t row, std::size_t slot) {
      Joined& frame = frames_[slot];
      if (!entering[0].is_null(row)) {
        ++frame.texts;
        frame.bytes.append(entering[0].as<const columns::Text>()[row].view());
        frame.bytes.append(separator);
      }
      if (!movement.answers) return;
      if (frame.texts == 0) return made.set_null(row);
      const std::size_t size = frame.bytes.size() - separator.size();
      require_joinable(size);
      made.column.as<columns::Text>()[row] = arena->copy({frame.bytes.data(), size});
    };
    movement.each(leave, enter);
    return std::move(made.column);
  }

 private:
  struct Joined {
    Queue<std::string> bytes;  ///< Each text, with the separator after it.
    std::size_t texts = 0;
  };

  const plan::Aggregate& aggregate_;
  std::vector<Joined> frames_;  ///< By slot.
};

}  // namespace

std::unique_ptr<Slider> slide_ranks(const plan::Aggregate& aggregate) {
  return std::make_unique<SlidingRanks>(aggregate);
}

std::unique_ptr<Slider> slide_concat(const plan::Aggregate& aggregate) {
  return std::make_unique<SlidingConcat>(aggregate);
}

}  // namespace cleave::aggregates::rolling
