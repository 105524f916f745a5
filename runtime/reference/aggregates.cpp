#include "runtime/reference/aggregates.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/columns/rank.hpp"
#include "runtime/reference/exact.hpp"

namespace cleave::reference {
namespace {

using ir::Reducer;

Values present(Values values) {
  std::erase_if(values, [](const Value& value) { return value.is_null(); });
  return values;
}

Value count(std::size_t things) { return Value(static_cast<std::int64_t>(things)); }

/// Reduces the terms of each of the type's elements. The whole is null if one result is.
template <class Reduce>
Value reduce_each(const Type& type, const std::vector<Values>& terms, Reduce reduce_terms) {
  Values results;
  for (const Values& scalars : terms) {
    results.push_back(reduce_terms(scalars));
    if (results.back().is_null()) return {};
  }
  return type.is_array() ? Value(std::move(results)) : results.front();
}

/// Gives the value's scalars, as terms, to the elements from `first` on.
void deal(const Value& value, std::size_t first, std::vector<Values>& terms) {
  for (const Value& scalar : value.scalars()) terms[first++].push_back(scalar);
}

/// For each of the type's elements, what the values that are not null hold there.
std::vector<Values> by_element(const Type& type, const Values& values) {
  std::vector<Values> terms(type.elements());
  for (const Value& value : values) {
    if (!value.is_null()) deal(value, 0, terms);
  }
  return terms;
}

std::vector<Values> by_bin(const Type& type, const Values& indexes, const Values& values) {
  std::vector<Values> terms(type.elements());
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (indexes[row].is_null() || values[row].is_null()) continue;
    deal(values[row], indexes[row].integer() * values[row].scalars().size(), terms);
  }
  return terms;
}

Value sums(const Type& type, const std::vector<Values>& terms) {
  return reduce_each(type, terms, [&type](const Values& numbers) {
    return is_float(type.scalar) ? Value(rounded_sum(numbers)) : integer_sum(numbers);
  });
}

/// Reduces element by element; null without values.
template <class Reduce>
Value summary(const Type& type, const Values& values, Reduce reduce_terms) {
  if (std::ranges::all_of(values, &Value::is_null)) return {};
  return reduce_each(type, by_element(type, values), reduce_terms);
}

template <Extreme extreme>
Value best(const Values& scalars) {
  return *std::ranges::min_element(scalars, [](const Value& a, const Value& b) { return beats(extreme, a, b); });
}

Value best_by(Extreme extreme, const Values& values, const Values& keys) {
  Value best_value;
  Value best_key;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (keys[row].is_null()) continue;
    const auto order = extreme == Extreme::Least ? compare(keys[row], best_key) : compare(best_key, keys[row]);
    if (best_key.is_null() || order < 0 || (order == 0 && sorts_before(values[row], best_value))) {
      best_value = values[row];
      best_key = keys[row];
    }
  }
  return best_value;
}

Value count_distinct(const Values& values) {
  std::set<Value, decltype(&sorts_before)> different(sorts_before);
  for (const Value& value : values) different.insert(canonical(value));
  return count(different.size());
}

Values sorted(Values values) {
  std::ranges::sort(values, sorts_before);
  return values;
}

Value quantile(const Values& ascending, double fraction) {
  return ascending.empty() ? Value() : ascending[columns::quantile_rank(fraction, ascending.size()) - 1];
}

Value median(const Values& ascending, int scale) {
  if (ascending.empty()) return {};
  return Value(rounded_midpoint(ascending[(ascending.size() - 1) / 2], ascending[ascending.size() / 2], scale));
}

/// Reduces the rows that have both values; null for fewer than two.
template <class Reduce>
Value of_pairs(const Values& all_xs, const Values& all_ys, Reduce reduce_pairs) {
  Values xs;
  Values ys;
  for (std::size_t row = 0; row < all_xs.size(); ++row) {
    if (all_xs[row].is_null() || all_ys[row].is_null()) continue;
    xs.push_back(all_xs[row]);
    ys.push_back(all_ys[row]);
  }
  return xs.size() < 2 ? Value() : reduce_pairs(xs, ys);
}

Value joined(const Values& texts, const std::string& separator) {
  if (texts.empty()) return {};
  std::string all = texts.front().text();
  for (std::size_t at = 1; at < texts.size(); ++at) all.append(separator).append(texts[at].text());
  return Value(std::move(all));
}

}  // namespace

Value reduce(const ir::Graph& graph, const ir::Aggregate& aggregate, std::size_t rows,
             const std::vector<Values>& arguments) {
  const Type& type = graph[aggregate.result].type;
  const auto scale = [&](std::size_t argument) { return scale_of(graph[aggregate.arguments[argument]].type.scalar); };
  const auto mean = [&](const Values& numbers) { return Value(rounded_mean(numbers, scale(0))); };
  const auto variance = [&](const Values& numbers) {
    return numbers.size() < 2 ? Value() : Value(rounded_covariance(numbers, numbers, 2 * scale(0)));
  };
  const auto deviation = [&](const Values& numbers) {
    return numbers.size() < 2 ? Value() : Value(rounded_deviation(numbers, scale(0)));
  };
  const auto covariance = [&](const Values& xs, const Values& ys) {
    return Value(rounded_covariance(xs, ys, scale(0) + scale(1)));
  };
  switch (aggregate.reducer) {
    case Reducer::Count: return count(arguments.empty() ? rows : present(arguments[0]).size());
    case Reducer::CountIf: return count(std::ranges::count_if(arguments[0], &Value::is_true));
    case Reducer::CountDistinct: return count_distinct(present(arguments[0]));
    case Reducer::Sum: return sums(type, by_element(type, arguments[0]));
    case Reducer::Mean: return summary(type, arguments[0], mean);
    case Reducer::Variance: return summary(type, arguments[0], variance);
    case Reducer::Deviation: return summary(type, arguments[0], deviation);
    case Reducer::Min: return summary(type, arguments[0], best<Extreme::Least>);
    case Reducer::Max: return summary(type, arguments[0], best<Extreme::Greatest>);
    case Reducer::MinBy: return best_by(Extreme::Least, arguments[0], arguments[1]);
    case Reducer::MaxBy: return best_by(Extreme::Greatest, arguments[0], arguments[1]);
    case Reducer::Quantile: return quantile(sorted(present(arguments[0])), aggregate.fraction);
    case Reducer::First: return rows == 0 ? Value() : arguments[0].front();
    case Reducer::Last: return rows == 0 ? Value() : arguments[0].back();
    case Reducer::Bins: return sums(type, by_bin(type, arguments[0], arguments[1]));
    case Reducer::Median: return median(sorted(present(arguments[0])), scale(0));
    case Reducer::Covariance: return of_pairs(arguments[0], arguments[1], covariance);
    case Reducer::Correlation: return of_pairs(arguments[0], arguments[1], rounded_correlation);
    case Reducer::Concat: return joined(present(arguments[0]), aggregate.separator);
    case Reducer::SortedConcat: return joined(sorted(present(arguments[0])), aggregate.separator);
  }
  throw InternalError("unknown aggregate");
}

}  // namespace cleave::reference
