#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// How a stage reads the rows of a table.
struct TableRead {
  std::size_t* table = nullptr;  ///< In its action.
  std::size_t port = 0;          ///< That of the version.
};

std::optional<TableRead> table_read_by(plan::Stage& stage);

/// The Hold of each table, by the table's number.
std::map<std::size_t, plan::StageId> find_holds(const plan::Plan& plan);

}  // namespace cleave::planner
