#include "planner/ir/traits.hpp"

#include <algorithm>

namespace cleave::ir {

Columns operator+(Columns left, const Columns& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Columns sources_of(const std::vector<Copy>& copies) {
  Columns columns(copies.size());
  std::ranges::transform(copies, columns.begin(), &Copy::from);
  return columns;
}

Columns targets_of(const std::vector<Copy>& copies) {
  Columns columns(copies.size());
  std::ranges::transform(copies, columns.begin(), &Copy::to);
  return columns;
}

std::vector<Copy> pair_up(const Columns& from, const Columns& to) {
  std::vector<Copy> copies(from.size());
  for (std::size_t index = 0; index < copies.size(); ++index) copies[index] = {from[index], to.at(index)};
  return copies;
}

std::vector<Release> releases_of(const Columns& columns, Holding holding) {
  std::vector<Release> choices;
  choices.reserve(columns.size());
  for (const VariableId column : columns) choices.push_back({column, holding});
  return choices;
}

Cardinality length_of(const Expr& begin, const Expr& end) {
  const auto* first = std::get_if<std::int64_t>(&begin->constant);
  const auto* last = std::get_if<std::int64_t>(&end->constant);
  if (begin->op != Op::Constant || end->op != Op::Constant || first == nullptr || last == nullptr) return {};
  return {Cardinality::Of::One, static_cast<double>(*last) - static_cast<double>(*first)};
}

}  // namespace cleave::ir
