#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/aggregates/value_list.hpp"

namespace cleave::aggregates {

/// Values in order, with a cursor that stays near the rank last asked for. They are given as value lists.
class RankedValues {
 public:
  /// Adds or removes each value of the list.
  void count(const ListLayout& layout, std::string_view list, std::int64_t change);
  /// The same for one value.
  void count(std::string_view value, std::int64_t change);
  /// The value at a rank from 1 to `size`.
  const std::string& at(std::size_t rank);
  /// Each value as often as it is there, in order.
  [[nodiscard]] std::vector<std::string_view> all() const;
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(total_); }
  [[nodiscard]] std::size_t distinct() const { return counts_.size(); }

 private:
  using Counts = std::map<std::string, std::int64_t, std::less<>>;

  Counts counts_;
  Counts::iterator cursor_;  ///< Valid unless `counts_` is empty.
  std::int64_t before_cursor_ = 0;
  std::int64_t total_ = 0;
};

/// One aggregate's results, for windows or frames whose values are shown one after another.
class RankedResults {
 public:
  /// The aggregate must outlive it.
  RankedResults(const plan::Aggregate& aggregate, std::size_t rows);

  void set(std::size_t row, RankedValues& values);
  columns::Column finish();

 private:
  void set_quantile(std::size_t row, RankedValues& values);
  void set_median(std::size_t row, RankedValues& values);

  const plan::Aggregate& aggregate_;
  columns::Type value_;
  std::optional<columns::DenseColumn> numbers_;
  std::optional<JoinedTexts> texts_;
  std::vector<const char*> quantiles_;
  std::unique_ptr<columns::Arena> chosen_ = std::make_unique<columns::Arena>();  ///< What `quantiles_` point into.
};

}  // namespace cleave::aggregates
