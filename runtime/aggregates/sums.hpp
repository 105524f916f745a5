#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/aggregates/accumulator.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::aggregates {

/// A column of the values that stand at the start of each state.
inline Column copy_states(States states, Groups groups, const Type& type) {
  columns::DenseColumn made(type, groups.count);
  auto* out = reinterpret_cast<std::uint64_t*>(made.elements);
  with_elements(type, [&](auto count) {
    for (std::size_t row = 0; row < groups.count; ++row) {
      const std::byte* const state = states.at<std::byte>(groups[row]);
      for (std::size_t word = 0; word < count; ++word) *out++ = columns::load<std::uint64_t>(state + 8 * word);
    }
  });
  return std::move(made.column);
}

class Count final : public Accumulator {
 public:
  explicit Count(bool conditional = false) : conditional_(conditional) {}

  [[nodiscard]] std::size_t state_bytes() const override { return sizeof(std::int64_t); }
  void add(States states, Rows slots, Columns arguments) override {
    if (conditional_) return add_each(states, slots, arguments[0].as<const std::uint8_t>());
    for (const std::uint32_t slot : slots) ++*states.at<std::int64_t>(slot);
  }
  void add_to_only(States states, Rows slots, Columns arguments) override {
    const std::uint8_t* const flags = conditional_ ? arguments[0].as<const std::uint8_t>() : nullptr;
    *states.at<std::int64_t>(0) +=
        conditional_ ? std::accumulate(flags, flags + slots.size(), std::int64_t{0}) : std::ssize(slots);
  }
  [[nodiscard]] bool adds_listed() const override { return true; }
  void add_listed(States states, std::size_t slot, Rows rows, Columns arguments) override {
    const auto holds = [&](std::uint32_t row) { return arguments[0].as<const std::uint8_t>()[row] != 0; };
    *states.at<std::int64_t>(slot) += conditional_ ? std::ranges::count_if(rows, holds) : std::ssize(rows);
  }
  void merge(States states, Rows slots, Columns partials) override {
    add_each(states, slots, partials[0].as<const std::int64_t>());
  }
  void save(States states, Groups groups, std::vector<Column>& out) const override {
    out.push_back(result(states, groups));
  }
  [[nodiscard]] Column result(States states, Groups groups) const override {
    return copy_states(states, groups, {Scalar::I64});
  }

 private:
  static void add_each(States states, Rows slots, const auto* counts) {
    for (const std::uint32_t slot : slots) *states.at<std::int64_t>(slot) += *counts++;
  }

  bool conditional_;
};

/// A group's sums are two planes of `size` words: the high part of each sum, and then the low part of each.
class Sums : public Accumulator {
 public:
  Sums(Type result, bool binned) : result_(std::move(result)), size_(result_.elements()), binned_(binned) {}

  [[nodiscard]] std::size_t state_bytes() const override { return size_ * 16; }
  /// The nearest double to one sum.
  [[nodiscard]] virtual double rounded(States states, std::size_t slot, std::size_t element) const = 0;

 protected:
  [[nodiscard]] const std::int64_t* bins_of(Columns arguments) const {
    return binned_ ? arguments[0].as<const std::int64_t>() : nullptr;
  }

  /// Calls `add(slot, first element, values, count)` for each row.
  template <class Cell, class Add>
  static void for_each_row(Rows slots, const Column& values, const std::int64_t* bins, Add add) {
    const auto each = [&](auto values_of, auto count) {
      if (bins == nullptr) {
        for (std::size_t row = 0; row < slots.size(); ++row) add(slots[row], 0, values_of(row), count);
      } else {
        for (std::size_t row = 0; row < slots.size(); ++row) add(slots[row], bins[row] * count, values_of(row), count);
      }
    };
    if (values.type.is_array()) {
      each([arrays = values.as<const Cell* const>()](std::size_t row) { return arrays[row]; }, values.type.elements());
    } else {
      each([cells = values.as<const Cell>()](std::size_t row) { return cells + row; },
           std::integral_constant<std::size_t, 1>());
    }
  }

  void save_planes(States states, Groups groups, Scalar scalar, std::vector<Column>& out) const {
    out.push_back(copy_states(states, groups, {scalar, result_.shape}));
    out.push_back(copy_states(states.after(size_ * 8), groups, {scalar, result_.shape}));
  }

  Type result_;
  std::size_t size_;
  bool binned_;
};

/// Sums, followed by the number of values in them.
template <class SumsOf>
class Counted : public Accumulator {
 public:
  Counted(Type result, const std::vector<std::int64_t>& sums)
      : result_(std::move(result)), sums_({Scalar::F64, sums}, false) {}

  [[nodiscard]] std::size_t state_bytes() const override { return sums_.state_bytes() + count_.state_bytes(); }
  [[nodiscard]] std::size_t bytes_aside() const override { return sums_.bytes_aside(); }
  void merge(States states, Rows slots, Columns partials) override {
    sums_.merge(states, slots, partials);
    count_.merge(counts(states), slots, partials.last(1));
  }
  void save(States states, Groups groups, std::vector<Column>& out) const override {
    sums_.save(states, groups, out);
    count_.save(counts(states), groups, out);
  }

 protected:
  [[nodiscard]] States counts(States states) const { return states.after(sums_.state_bytes()); }

  /// Each element is `value(slot, element, count)`; a group of fewer than `least` values is null, as is
  /// one for which that gives nothing.
  template <class Value>
  [[nodiscard]] Column results(States states, Groups groups, std::int64_t least, Value value) const {
    columns::DenseColumn made(result_, groups.count);
    const std::size_t size = result_.elements();
    const States numbers = counts(states);
    for (std::size_t row = 0; row < groups.count; ++row) {
      const std::int64_t count = *numbers.at<std::int64_t>(groups[row]);
      if (count < least) {
        made.set_null(row);
        continue;
      }
      double* const out = reinterpret_cast<double*>(made.elements) + row * size;
      for (std::size_t element = 0; element < size; ++element) {
        const std::optional<double> found = value(groups[row], element, count);
        out[element] = found.value_or(0);
        if (!found) made.set_null(row);
      }
    }
    return std::move(made.column);
  }

  Type result_;
  SumsOf sums_;
  Count count_;
};

}  // namespace cleave::aggregates
