// Counts, sums and means.
#include <span>

#include "planner/ir/decimal.hpp"
#include "runtime/aggregates/float_sums.hpp"
#include "runtime/aggregates/sums.hpp"

namespace cleave::aggregates {
namespace {

/// Also of decimals, as their units.
class IntegerSums final : public Sums {
 public:
  using Sums::Sums;

  void add(States states, Rows slots, Columns arguments) override {
    columns::with_number_type(arguments.back().type.scalar, [&]<class Cell>(Cell) {
      if constexpr (std::is_integral_v<Cell>) {
        for_each_row<Cell>(slots, arguments.back(), bins_of(arguments),
                           [states, size = size_](std::size_t slot, std::size_t first, const Cell* values, auto count) {
                             std::uint64_t* const high = states.at<std::uint64_t>(slot) + first;
                             for (std::size_t index = 0; index < count; ++index) {
                               const auto value = static_cast<std::uint64_t>(std::int64_t{values[index]});
                               if constexpr (std::is_integral_v<decltype(count)>) {
                                 add_wide(high[index], high[size + index], 0 - (value >> 63), value);
                               } else {
                                 add_alone(high[0], high[size], value);
                               }
                             }
                           });
      }
    });
  }

  void add_to_only(States states, Rows slots, Columns arguments) override {
    const Column& values = arguments.back();
    if (binned_ || values.type.is_array()) return add(states, slots, arguments);
    add_at_once(states.at<std::uint64_t>(0), values, slots.size(), [](std::size_t row) { return row; });
  }

  [[nodiscard]] bool adds_listed() const override { return !binned_ && !result_.is_array(); }
  void add_listed(States states, std::size_t slot, Rows rows, Columns arguments) override {
    add_at_once(states.at<std::uint64_t>(slot), arguments.back(), rows.size(),
                [rows](std::size_t index) { return rows[index]; });
  }

  void merge(States states, Rows slots, Columns partials) override {
    if (!result_.is_array()) {
      const auto* high = partials[0].as<const std::uint64_t>();
      const auto* low = partials[1].as<const std::uint64_t>();
      for (const std::uint32_t slot : slots) {
        auto* const sums = states.at<std::uint64_t>(slot);
        add_wide(sums[0], sums[1], *high++, *low++);
      }
      return;
    }
    for (std::size_t row = 0; row < slots.size(); ++row) {
      auto* const sums = states.at<std::uint64_t>(slots[row]);
      const auto* const high = columns::elements_of<std::uint64_t>(partials[0], row);
      const auto* const low = columns::elements_of<std::uint64_t>(partials[1], row);
      for (std::size_t index = 0; index < size_; ++index) {
        add_wide(sums[index], sums[size_ + index], high[index], low[index]);
      }
    }
  }

  void save(States states, Groups groups, std::vector<Column>& out) const override {
    save_planes(states, groups, Scalar::I64, out);
  }

  [[nodiscard]] Column result(States states, Groups groups) const override {
    columns::DenseColumn made({result_.scalar, result_.shape, true}, groups.count);
    auto* out = reinterpret_cast<std::int64_t*>(made.elements);
    with_elements(result_, [&](auto size) {
      for (std::size_t row = 0; row < groups.count; ++row) {
        const auto* const high = states.at<std::int64_t>(groups[row]);
        bool fits = true;
        for (std::size_t index = 0; index < size; ++index) {
          const std::int64_t low = *out++ = high[size + index];
          fits = high[index] == low >> 63 && fits;
        }
        if (!fits) made.set_null(row);
      }
    });
    return std::move(made.column);
  }

  [[nodiscard]] double rounded(States states, std::size_t slot, std::size_t element) const override {
    return static_cast<double>(whole(states, slot, element));
  }

 private:
  /// The upper halves of the values are summed apart, and with a sum that wraps they give that of the lower ones. A
  /// batch is too short for either to overflow.
  static void add_at_once(std::uint64_t* sums, const Column& values, std::size_t count, auto row_at) {
    columns::with_number_type(values.type.scalar, [&]<class Cell>(Cell) {
      if constexpr (std::is_integral_v<Cell>) {
        const Cell* const cells = values.as<const Cell>();
        std::uint64_t uppers = 0;
        std::uint64_t wrapped = 0;
        for (std::size_t index = 0; index < count; ++index) {
          const std::uint64_t raised = columns::to_ordered(std::int64_t{cells[row_at(index)]});  // By 2^63.
          uppers += raised >> 32;
          wrapped += raised;
        }
        const __uint128_t sum = (__uint128_t{uppers} << 32) + (wrapped - (uppers << 32)) - (__uint128_t{count} << 63);
        add_wide(sums[0], sums[1], static_cast<std::uint64_t>(sum >> 64), static_cast<std::uint64_t>(sum));
      }
    });
  }

  /// The carry comes from bit operations, which vectorise where comparisons of 64 bits do not.
  static void add_wide(std::uint64_t& high, std::uint64_t& low, std::uint64_t more_high, std::uint64_t more_low) {
    const std::uint64_t before = low;
    const std::uint64_t sum = before + more_low;
    low = sum;
    high += more_high + (((before & more_low) | ((before | more_low) & ~sum)) >> 63);
  }

  /// The same for one signed value, where there are no vectors to fill.
  static void add_alone(std::uint64_t& high, std::uint64_t& low, std::uint64_t value) {
    const std::uint64_t sum = low + value;
    low = sum;
    high += (sum < value ? 1 : 0) - (value >> 63);
  }

  [[nodiscard]] __int128_t whole(States states, std::size_t slot, std::size_t element) const {
    const auto* const high = states.at<std::uint64_t>(slot) + element;
    return static_cast<__int128_t>(static_cast<__uint128_t>(high[0]) << 64 | high[size_]);
  }
};

template <class SumsOf>
class Mean final : public Counted<SumsOf> {
 public:
  explicit Mean(const plan::Aggregate& aggregate)
      : Counted<SumsOf>(aggregate.result, aggregate.result.shape),
        one_(static_cast<double>(ir::power_of_ten(scale_of(aggregate.argument_types[0].scalar)))) {}

  void add(States states, Rows slots, Columns arguments) override {
    this->sums_.add(states, slots, arguments);
    this->count_.add(this->counts(states), slots, {});
  }
  void add_to_only(States states, Rows slots, Columns arguments) override {
    this->sums_.add_to_only(states, slots, arguments);
    this->count_.add_to_only(this->counts(states), slots, {});
  }
  [[nodiscard]] bool adds_listed() const override { return this->sums_.adds_listed(); }
  void add_listed(States states, std::size_t slot, Rows rows, Columns arguments) override {
    this->sums_.add_listed(states, slot, rows, arguments);
    this->count_.add_listed(this->counts(states), slot, rows, {});
  }
  [[nodiscard]] Column result(States states, Groups groups) const override {
    return this->results(states, groups, 1, [&](std::size_t slot, std::size_t element, std::int64_t count) {
      return mean_of(this->sums_.rounded(states, slot, element), count, one_, [&] {
        if constexpr (std::is_same_v<SumsOf, FloatSums>) return this->sums_.exact(states, slot, element);
        return Exact();
      });
    });
  }

 private:
  double one_;  ///< In the units that are summed.
};

bool sums_floats(const plan::Aggregate& aggregate) { return is_float(aggregate.argument_types.back().scalar); }

}  // namespace

std::unique_ptr<Accumulator> make_count(const plan::Aggregate& aggregate) {
  return std::make_unique<Count>(aggregate.reducer == ir::Reducer::CountIf);
}

std::unique_ptr<Accumulator> make_sum(const plan::Aggregate& aggregate) {
  const bool binned = aggregate.reducer == ir::Reducer::Bins;
  if (sums_floats(aggregate)) return std::make_unique<FloatSums>(aggregate.result, binned);
  return std::make_unique<IntegerSums>(aggregate.result, binned);
}

std::unique_ptr<Accumulator> make_mean(const plan::Aggregate& aggregate) {
  if (sums_floats(aggregate)) return std::make_unique<Mean<FloatSums>>(aggregate);
  return std::make_unique<Mean<IntegerSums>>(aggregate);
}

}  // namespace cleave::aggregates
