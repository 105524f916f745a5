#include "runtime/aggregates/ranked_values.hpp"

#include <cstring>
#include <utility>

#include "runtime/columns/rank.hpp"

namespace cleave::aggregates {

void RankedValues::count(const ListLayout& layout, std::string_view list, std::int64_t change) {
  while (!list.empty()) {
    const std::string_view value = layout.first_of(list);
    list.remove_prefix(value.size());
    count(value, change);
  }
}

void RankedValues::count(std::string_view value, std::int64_t change) {
  auto entry = counts_.lower_bound(value);
  if (entry == counts_.end() || entry->first != value) entry = counts_.emplace_hint(entry, value, 0);
  if (total_ == 0) cursor_ = entry;
  entry->second += change;
  total_ += change;
  if (value < cursor_->first) before_cursor_ += change;
  if (entry->second != 0) return;
  if (entry == cursor_ && entry != counts_.begin()) {
    before_cursor_ -= (--cursor_)->second;
  } else if (entry == cursor_) {
    ++cursor_;
  }
  counts_.erase(entry);
}

const std::string& RankedValues::at(std::size_t rank) {
  while (std::cmp_less_equal(rank, before_cursor_)) before_cursor_ -= (--cursor_)->second;
  while (std::cmp_greater(rank, before_cursor_ + cursor_->second)) before_cursor_ += cursor_++->second;
  return cursor_->first;
}

std::vector<std::string_view> RankedValues::all() const {
  std::vector<std::string_view> values;
  values.reserve(size());
  for (const auto& [value, count] : counts_) values.insert(values.end(), count, value);
  return values;
}

RankedResults::RankedResults(const plan::Aggregate& aggregate, std::size_t rows)
    : aggregate_(aggregate), value_(ListLayout(aggregate).value) {
  switch (aggregate.reducer) {
    case ir::Reducer::Quantile: quantiles_.resize(rows); break;
    case ir::Reducer::Median:
    case ir::Reducer::CountDistinct: numbers_.emplace(aggregate.result, rows); break;
    default: texts_.emplace(aggregate, rows);
  }
}

void RankedResults::set(std::size_t row, RankedValues& values) {
  if (texts_) {
    std::vector<std::string_view> entries = values.all();
    return texts_->set(row, entries);
  }
  if (!numbers_) return set_quantile(row, values);
  if (aggregate_.reducer == ir::Reducer::Median) return set_median(row, values);
  numbers_->column.as<std::size_t>()[row] = values.distinct();
}

columns::Column RankedResults::finish() {
  if (texts_) return texts_->column();
  if (numbers_) return numbers_->column;
  return columns::decode(value_, columns::Collation::Ascending, quantiles_, aggregate_.result.optional);
}

void RankedResults::set_quantile(std::size_t row, RankedValues& values) {
  if (values.size() == 0) return;
  const std::string& value = values.at(columns::quantile_rank(aggregate_.fraction, values.size()));
  void* const copy = chosen_->take(value.size() + columns::EncodedRows::padding);
  quantiles_[row] = static_cast<const char*>(std::memcpy(copy, value.data(), value.size()));
}

void RankedResults::set_median(std::size_t row, RankedValues& values) {
  if (values.size() == 0) return numbers_->set_null(row);
  const auto word_at = [&](std::size_t rank) { return listed_word(values.at(rank).data(), value_.bytes()); };
  const std::uint64_t lower = word_at((values.size() + 1) / 2);
  numbers_->column.as<double>()[row] = halfway(value_.scalar, lower, word_at(values.size() / 2 + 1));
}

}  // namespace cleave::aggregates
