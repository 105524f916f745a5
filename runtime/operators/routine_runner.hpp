#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/compiled/team.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/skipping/failed_rows.hpp"
#include "runtime/operators/skipping/state_guard.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {

/// What a routine made of some rows: those before the fault, if there is one.
struct RoutineOutcome {
  columns::Batch rows;
  std::optional<RowFault> fault;
  columns::RowList skipped;  ///< The rows that it has dropped, since they failed.
  FailedRows failed_rows;    ///< The same.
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

  /// Null unless it is a scan with state, in a job that skips failing rows.
  [[nodiscard]] StateGuard* guard() { return guard_ ? &*guard_ : nullptr; }

  /// Gives the `passed` columns of the rows that the function keeps, and then those that it makes.
  RoutineOutcome run(const columns::Batch& batch, std::size_t lane_index = 0);
  /// Hands on the outcome's failed rows. Unlike `run`, it is only for the operator's own thread.
  void report(RoutineOutcome& outcome) const;

  [[nodiscard]] compiled::Threads& threads() { return team_.threads(); }
  [[nodiscard]] std::size_t row_work() const { return routine_->row_work; }

 private:
  /// The calls on one batch.
  struct Calls {
    compiled::Lane& lane;
    const columns::Batch& batch;
    std::vector<columns::Column> made{};
    boost::container::small_vector<std::byte*, 8> elements{};  ///< For each of those that stores its arrays.
    std::size_t done = 0;                                      ///< So many rows of the batch are dealt with,
    std::size_t kept = 0;                                      ///< and so many of `made` are filled.
  };

  /// Calls the function on `count` rows, with room for its results after those so far. Gives how many it has done.
  std::size_t call(Calls& calls, std::size_t first, std::size_t count);
  /// Goes through the batch, up to a fault that cannot be skipped.
  void run_skipping(Calls& calls, RoutineOutcome& outcome);
  void skip(Calls& calls, RoutineOutcome& outcome);
  /// The passed columns and positions of the rows that were kept.
  [[nodiscard]] columns::Batch pass(const Calls& calls) const;
  /// Owns what an output points at, other than arrays that it stores itself.
  [[nodiscard]] columns::Owner payload(std::size_t output, const columns::Batch& batch,
                                       const columns::Owner& texts) const;
  [[nodiscard]] RowFault fault(const cl_fault& raised, const columns::Batch& batch, std::size_t row) const;
  [[nodiscard]] columns::Batch shown_columns(const columns::Batch& batch) const;

  const plan::Compute action_;
  const std::vector<ir::Field> fields_;
  const std::vector<ir::Field> made_;
  const bool positioned_;
  const std::shared_ptr<const cl_routine> routine_;
  const columns::Owner constants_;                       ///< The arrays and texts of the generated code.
  std::vector<std::vector<std::size_t>> shared_inputs_;  ///< For each output, the inputs that it may point into.
  compiled::Team team_;
  FailedRows* const failed_rows_;
  std::optional<StateGuard> guard_;
  std::vector<std::size_t> shown_;  ///< The inputs by which a faulty row is described.
  std::vector<ir::Field> shown_fields_;
  bool makes_texts_ = false;
  std::size_t call_rows_ = 1;
  std::array<char*, 2> state_chunks_{};
};

}  // namespace cleave::operators
