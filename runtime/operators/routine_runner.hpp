#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/compiled/team.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {

/// What a routine made of some rows: those before the fault, if there is one.
struct RoutineOutcome {
  columns::Batch rows;
  std::optional<RowFault> fault;
};

/// Calls the generated function of a Compute stage on batches.
class RoutineRunner {
 public:
  /// The function makes the columns `made`.
  RoutineRunner(const plan::Compute& action, const Context& context, std::vector<ir::Field> made);

  /// Removes as many leading rows from a batch as one call may take, and gives them.
  columns::Batch take_part(columns::Batch& waiting) const;

  /// Empty records for the states of a scan. It owns their texts.
  state::Records make_records();
  /// Gives the next call the slots of its rows' keys, and the records behind them. See `cl_call::known_keys`.
  void attach_states(columns::Rows slots, std::size_t known_keys, const state::Records& records, std::size_t slot_end);

  /// Gives the `passed` columns of the rows that the function keeps, and then those that it makes.
  RoutineOutcome run(const columns::Batch& batch, std::size_t lane_index = 0);

  [[nodiscard]] compiled::Threads& threads() { return team_.threads(); }
  [[nodiscard]] std::size_t row_work() const { return routine_->row_work; }

 private:
  /// The passed columns and positions of the rows that a call kept, among the first `done`.
  [[nodiscard]] columns::Batch pass(const cl_call& call, const columns::Batch& batch, std::size_t done) const;
  /// Owns what an output points at, other than arrays that it stores itself.
  [[nodiscard]] columns::Owner payload(std::size_t output, const columns::Batch& batch,
                                       const columns::Owner& texts) const;
  [[nodiscard]] RowFault fault(const cl_fault& raised, const columns::Batch& batch, std::size_t row) const;

  const plan::Compute action_;
  const std::vector<ir::Field> fields_;
  const std::vector<ir::Field> made_;
  const bool positioned_;
  const std::shared_ptr<const cl_routine> routine_;
  const columns::Owner constants_;                       ///< The arrays and texts of the generated code.
  std::vector<std::vector<std::size_t>> shared_inputs_;  ///< For each output, the inputs that it may point into.
  compiled::Team team_;
  bool makes_texts_ = false;
  std::size_t call_rows_ = 1;
  std::array<char*, 2> state_chunks_{};
};

}  // namespace cleave::operators
