#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "planner/ir/expression.hpp"
#include "planner/ir/sample.hpp"

namespace cleave::passes {

/// For each of some variables, its values in the rows of a sample.
using SampledColumns = std::map<ir::VariableId, const std::vector<ir::Constant>*>;

/// The values of a scalar expression without loops or calls in so many rows. It is null in those where it faults.
using RowEvaluator = std::function<std::vector<ir::Constant>(const ir::Expr&, const SampledColumns&, std::size_t rows)>;

/// All that the planner is told of a job's data. Inputs go by name, and any may be missing.
struct Statistics {
  std::map<std::string, std::uint64_t> input_bytes{};
  std::map<std::string, std::shared_ptr<ir::InputSample>> samples{};
  RowEvaluator evaluate{};
};

}  // namespace cleave::passes
