#include "planner/passes/estimates/column_facts.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

namespace cleave::passes {
namespace {

using namespace ir;

std::optional<ValueSpan> span_of_values(std::span<const Constant> values) {
  std::optional<ValueSpan> span;
  for (const Constant& value : values) {
    const std::optional<double> number = finite_number(value);
    if (!number) continue;
    const ValueSpan before = span.value_or(ValueSpan{*number, *number});
    span = {std::min(before.least, *number), std::max(before.greatest, *number)};
  }
  return span;
}

}  // namespace

std::optional<double> finite_number(const Constant& value) {
  if (const auto* const integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  const auto* const real = std::get_if<double>(&value);
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

Constant as_sampled_key(const Constant& value) {
  const auto* const real = std::get_if<double>(&value);
  return real != nullptr && std::isnan(*real) ? Constant(std::string("nan")) : value;
}

ColumnFacts::ColumnFacts(Type type, double rows, Summarise summarise, Sample sample)
    : type_(std::move(type)),
      rows_(std::max(rows, 1.0)),
      summarise_(std::move(summarise)),
      sample_(std::move(sample)) {}

const FieldSummary& ColumnFacts::summary() {
  if (!summary_) summary_ = summarise_ ? summarise_() : FieldSummary();
  return *summary_;
}

const std::vector<Constant>& ColumnFacts::values() {
  if (!values_) values_ = sample_ ? sample_() : std::vector<Constant>();
  return *values_;
}

std::optional<ValueSpan> ColumnFacts::span() {
  if (type_.scalar == Scalar::Str) return {};
  return summary().span ? summary().span : span_of_values(values());
}

double ColumnFacts::distinct() {
  if (!distinct_) distinct_ = std::clamp(summary().distinct ? *summary().distinct : count_distinct(), 1.0, rows_);
  return *distinct_;
}

/// Equal neighbours count once, since a sample is made of runs of rows. The values that it missed are judged from those
/// that it met once and twice, by Chao's estimator.
double ColumnFacts::count_distinct() {
  if (type_.scalar == Scalar::Bool && !type_.is_array()) return 2;
  std::unordered_map<Constant, std::size_t> counts;
  const std::vector<Constant>& all = values();
  double runs = 0;
  for (std::size_t row = 0; row < all.size(); ++row) {
    if (row != 0 && all[row] == all[row - 1]) continue;
    ++runs;
    ++counts[as_sampled_key(all[row])];
  }
  const auto seen = static_cast<double>(counts.size());
  if (static_cast<double>(all.size()) >= rows_) return seen;
  double most = all.empty() ? rows_ : rows_ * runs / static_cast<double>(all.size());
  const std::optional<ValueSpan> bounds = is_float(type_.scalar) ? std::nullopt : span();
  if (bounds) most = std::min(most, bounds->greatest - bounds->least + 1);
  if (runs == 1 && !bounds) return 1;
  const auto met = [&](std::size_t times) {
    return static_cast<double>(std::ranges::count_if(counts, [&](const auto& one) { return one.second == times; }));
  };
  const double guess = seen + met(1) * (met(1) - 1) / (2 * (met(2) + 1));
  // A few repeats say little, and leave the bound standing if it is near.
  constexpr double telling_repeats = 16;
  constexpr double near = 4;
  const bool bound_stands = runs == seen || (runs - seen < telling_repeats && most < near * guess);
  return bound_stands ? most : std::min(guess, most);
}

double ColumnFacts::text_bytes() {
  constexpr double usual_text_bytes = 16;
  if (type_.scalar != Scalar::Str) return 0;
  if (!text_bytes_) text_bytes_ = summary().text_bytes;
  if (text_bytes_) return *text_bytes_;
  double sum = 0;
  for (const Constant& value : values()) {
    if (const auto* const text = std::get_if<std::string>(&value)) sum += static_cast<double>(text->size());
  }
  return text_bytes_.emplace(values().empty() ? usual_text_bytes : sum / static_cast<double>(values().size()));
}

bool ColumnFacts::is_sampled_unevenly() {
  constexpr std::size_t parts = 8;
  const std::optional<ValueSpan> whole = summary().span;
  if (!whole) return false;
  const std::span<const Constant> all = values();
  const std::optional<ValueSpan> first = span_of_values(all.first(all.size() / parts));
  const std::optional<ValueSpan> last = span_of_values(all.last(all.size() / parts));
  if (!first || !last || (first->greatest > last->least && last->greatest > first->least)) return false;
  const double covered = std::max(first->greatest, last->greatest) - std::min(first->least, last->least);
  return covered < (whole->greatest - whole->least) / 2;
}

}  // namespace cleave::passes
