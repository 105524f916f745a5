#include "planner/lowering/versions/table_uses.hpp"

#include <variant>

namespace cleave::planner {

std::optional<TableRead> table_read_by(plan::Stage& stage) {
  const auto read_by = []<class Kind>([[maybe_unused]] Kind& action) -> std::optional<TableRead> {
    if constexpr (ir::is_one_of<Kind, plan::TableRows, plan::TableChanges, plan::TableFetch>) {
      return TableRead{&action.table, 0};
    } else if constexpr (ir::is_one_of<Kind, plan::TableLookup, plan::TableWithout, plan::TableJoin>) {
      return TableRead{&action.table, 1};
    } else {
      return std::nullopt;
    }
  };
  return std::visit(read_by, stage.action);
}

std::map<std::size_t, plan::StageId> find_holds(const plan::Plan& plan) {
  std::map<std::size_t, plan::StageId> holds;
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    if (const auto* hold = std::get_if<plan::Hold>(&plan.stages[id].action)) holds[hold->table] = id;
  }
  return holds;
}

}  // namespace cleave::planner
