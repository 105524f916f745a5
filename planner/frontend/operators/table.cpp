#include "planner/frontend/operators/table.hpp"

#include <algorithm>
#include <iterator>

namespace cleave::frontend {
namespace {

/// In the order in which messages list them.
const OperatorFamily& all_operators() {
  static const OperatorFamily table = [] {
    OperatorFamily all;
    for (const auto family :
         {column_operators, counting_operators, scan_operators, aggregation_operators, two_input_operators,
          deduplication_operators, ordering_operators, grid_operators, sending_operators}) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    return all;
  }();
  return table;
}

}  // namespace

const OperatorSyntax* find_operator(std::string_view keyword) {
  const auto found = std::ranges::find(all_operators(), keyword, &OperatorSyntax::keyword);
  return found == all_operators().end() ? nullptr : &*found;
}

std::vector<std::string> operator_keywords() {
  std::vector<std::string> keywords;
  keywords.reserve(all_operators().size());
  for (const OperatorSyntax& row : all_operators()) keywords.emplace_back(row.keyword);
  return keywords;
}

}  // namespace cleave::frontend
