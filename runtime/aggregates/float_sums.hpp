#pragma once

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "runtime/aggregates/error_free.hpp"
#include "runtime/aggregates/exact.hpp"
#include "runtime/aggregates/sums.hpp"

namespace cleave::aggregates {

/// Each sum is two doubles that add up to it without error, plus a wide number aside in the rare case that they cannot.
class FloatSums final : public Sums {
 public:
  using Sums::Sums;

  [[nodiscard]] std::size_t bytes_aside() const override {
    constexpr std::size_t usual_bytes = 256;
    return spilled_.size() * usual_bytes;
  }

  void add(States states, Rows slots, Columns arguments) override {
    columns::with_number_type(arguments.back().type.scalar, [&]<class Cell>(Cell) {
      if constexpr (std::is_floating_point_v<Cell>) {
        add_rows<Cell>(states, slots, arguments.back(), bins_of(arguments));
      }
    });
  }

  void add_to_only(States states, Rows slots, Columns arguments) override {
    const Column& values = arguments.back();
    if (binned_ || values.type.is_array()) return add(states, slots, arguments);
    columns::with_number_type(values.type.scalar, [&]<class Cell>(Cell) {
      if constexpr (std::is_floating_point_v<Cell>) {
        for (std::span rest(values.as<const Cell>(), slots.size()); !rest.empty();) {
          const auto some = rest.first(std::min(rest.size(), max_in_lanes));
          rest = rest.subspan(some.size());
          for (const Cell& value : some.subspan(add_in_lanes(states, some))) add_run(states, 0, 0, &value, 1U);
        }
      }
    });
  }

  template <class Cell>
  [[gnu::flatten]] void add_rows(States states, Rows slots, const Column& column, const std::int64_t* bins) {
    for_each_row<Cell>(slots, column, bins,
                       [this, states](std::size_t slot, std::size_t first, const Cell* values, auto count) {
                         this->add_run(states, slot, first, values, count);
                       });
  }

  /// Adds values to consecutive sums of a group.
  template <class Cell>
  void add_run(States states, std::size_t slot, std::size_t first, const Cell* values, auto count) {
    using Lanes = double __attribute__((vector_size(16)));
    double* const high = states.at<double>(slot) + first;
    double* const low = high + size_;
    const auto add_one = [&](std::size_t index) {
      const auto pair = Pair<double>{high[index], low[index]}.plus(values[index]);
      if (pair.lost != 0) [[unlikely]] {
        spill(states, slot, first + index, values[index]);
      } else {
        high[index] = pair.high;
        low[index] = pair.low;
      }
    };
    std::size_t index = 0;
    for (; index + 2 <= count; index += 2) {
      const Lanes two = {values[index], values[index + 1]};
      const auto pair = Pair<Lanes>{columns::load<Lanes>(high + index), columns::load<Lanes>(low + index)}.plus(two);
      const auto lost = pair.lost != 0;
      if ((lost[0] | lost[1]) != 0) [[unlikely]] {
        add_one(index);
        add_one(index + 1);
      } else {
        columns::store(high + index, pair.high);
        columns::store(low + index, pair.low);
      }
    }
    if (index < count) add_one(index);
  }

  Exact& aside(std::size_t slot, std::size_t element) { return spilled_[slot * size_ + element]; }

  /// It has a NaN if some of the sum is aside.
  [[nodiscard]] Pair<double> pair(States states, std::size_t slot, std::size_t element) const {
    if (find_aside(slot, element) != nullptr) return {std::numeric_limits<double>::quiet_NaN(), 0};
    return {states.at<double>(slot)[element], states.at<double>(slot)[size_ + element]};
  }

  [[nodiscard]] Exact exact(States states, std::size_t slot, std::size_t element) const {
    const Exact* const spilled = find_aside(slot, element);
    Exact sum = spilled != nullptr ? *spilled : Exact();
    sum.add(states.at<double>(slot)[element]);
    sum.add(states.at<double>(slot)[size_ + element]);
    return sum;
  }

  void merge(States states, Rows slots, Columns partials) override {
    for (const Column& plane : partials.first(2)) add_rows<double>(states, slots, plane, nullptr);
    for (std::size_t row = 0; row < slots.size(); ++row) {
      for (std::string_view saved = partials[2].as<const columns::Text>()[row].view(); !saved.empty();) {
        const auto element = columns::load<std::size_t>(saved.data());
        saved.remove_prefix(sizeof element);
        aside(slots[row], element).add_saved(saved);
      }
    }
  }

  void save(States states, Groups groups, std::vector<Column>& out) const override {
    save_planes(states, groups, Scalar::F64, out);
    Column& spills = out.emplace_back(Column::make({Scalar::Str}, groups.count));
    std::fill_n(spills.as<columns::Text>(), groups.count, columns::Text());
    if (spilled_.empty()) return;
    const auto arena = std::make_shared<columns::Arena>();
    spills.payload = arena;
    std::string saved;
    for (std::size_t row = 0; row < groups.count; ++row) {
      saved.clear();
      for (std::size_t element = 0; element < size_; ++element) {
        const Exact* const spilled = find_aside(groups[row], element);
        if (spilled == nullptr) continue;
        saved.append(reinterpret_cast<const char*>(&element), sizeof element);
        spilled->save(saved);
      }
      spills.as<columns::Text>()[row] = arena->copy(saved);
    }
  }

  [[nodiscard]] Column result(States states, Groups groups) const override {
    columns::DenseColumn made(result_, groups.count);
    auto* out = reinterpret_cast<double*>(made.elements);
    for (std::size_t row = 0; row < groups.count; ++row) {
      for (std::size_t element = 0; element < size_; ++element) *out++ = rounded(states, groups[row], element);
    }
    return std::move(made.column);
  }

  [[nodiscard]] double rounded(States states, std::size_t slot, std::size_t element) const override {
    if (find_aside(slot, element) != nullptr) return exact(states, slot, element).rounded();
    return states.at<double>(slot)[element] + states.at<double>(slot)[size_ + element];
  }

 private:
  static constexpr std::size_t max_in_lanes = 1024;

  /// Adds leading values to the only sum, and says how many: none, if a lane's pair could not keep its part.
  template <class Cell>
  std::size_t add_in_lanes(States states, std::span<const Cell> values) {
    constexpr std::size_t lanes = 8;
    if (values.size() < 4 * lanes) return 0;
    std::array<double, lanes> high{};
    std::array<double, lanes> low{};
    std::array<double, lanes> lost{};
    const std::size_t count = values.size() / lanes * lanes;
    for (std::size_t first = 0; first < count; first += lanes) {
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const auto pair = Pair<double>{high[lane], low[lane]}.plus(values[first + lane]);
        high[lane] = pair.high;
        low[lane] = pair.low;
        lost[lane] += std::fabs(pair.lost);
      }
    }
    if (std::ranges::count(lost, 0) != lanes) return 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      add_run(states, 0, 0, &high[lane], 1U);
      add_run(states, 0, 0, &low[lane], 1U);
    }
    return count;
  }

  /// Empties the pair as well, so that one stray value does not send all those after it this way.
  [[gnu::noinline]] void spill(States states, std::size_t slot, std::size_t element, double value) {
    Exact& sum = aside(slot, element);
    sum.add(value);
    sum.add(std::exchange(states.at<double>(slot)[element], 0));
    sum.add(std::exchange(states.at<double>(slot)[size_ + element], 0));
  }

  [[nodiscard]] const Exact* find_aside(std::size_t slot, std::size_t element) const {
    if (spilled_.empty()) return nullptr;
    const auto found = spilled_.find(slot * size_ + element);
    return found == spilled_.end() ? nullptr : &found->second;
  }

  boost::unordered_flat_map<std::size_t, Exact> spilled_;
};

}  // namespace cleave::aggregates
