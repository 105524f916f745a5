#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "planner/frontend/syntax.hpp"

// The operators of the language. Each is one row, in the file of its family.
namespace cleave::frontend {

class PipelineParser;

struct OperatorSyntax {
  std::string_view keyword;
  std::string_view example;  ///< Shown under a syntax error in the operator.
  /// Reads what follows the keyword, and returns the check. Checks run once the whole program has parsed.
  syntax::OperatorCheck (*parse)(PipelineParser& in);
  bool shares_name = false;  ///< A named pipeline may have its keyword as a name.
};
using OperatorFamily = std::vector<OperatorSyntax>;

/// Null if no operator has this keyword.
const OperatorSyntax* find_operator(std::string_view keyword);
std::vector<std::string> operator_keywords();

OperatorFamily column_operators();
OperatorFamily counting_operators();
OperatorFamily scan_operators();
OperatorFamily aggregation_operators();
OperatorFamily two_input_operators();
OperatorFamily deduplication_operators();
OperatorFamily ordering_operators();
OperatorFamily grid_operators();
OperatorFamily sending_operators();

}  // namespace cleave::frontend
