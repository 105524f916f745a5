#pragma once

#include <optional>
#include <vector>

#include "runtime/operators/operator.hpp"
#include "runtime/spill/merger.hpp"

namespace cleave::operators {

/// Takes what the operators of several parts emit, one after another, and gives what a single one would have.
class PartResults final : public Emitter {
 public:
  /// Rows that are `ordered` wait on disk, to be merged.
  PartResults(spill::Budget& budget, bool ordered) : budget_(budget), ordered_(ordered), run_(budget) {}

  /// Rows without an order go straight there, or with null to disk.
  void pass_to(Emitter* out) { out_ = out; }
  /// The rows of the operator that is running.
  [[nodiscard]] spill::Run& run() { return run_; }
  /// That operator emits no more.
  void end_run();
  [[nodiscard]] bool run_has_failed() const { return run_has_failed_; }
  [[nodiscard]] bool has_failed() const { return fault_.has_value(); }

  /// After the last run: emits a batch, or else the earliest failure. False if there is no more.
  bool release(Emitter& out);
  void save(state::Saver& out);

  void emit(columns::Batch batch) override;
  void advance(std::string frontier) override;
  void fail(RowFault fault) override;

 private:
  std::optional<columns::Batch> next_batch();

  spill::Budget& budget_;
  bool ordered_;
  Emitter* out_ = nullptr;
  spill::Run run_;
  std::vector<spill::Run> runs_;
  std::optional<spill::Merger> merger_;
  std::optional<RowFault> fault_;  ///< The earliest so far.
  bool run_has_failed_ = false;
  bool makes_order_ = false;  ///< Then a fault's position does not tell which of the rows come before it.
  spill::PieceLog log_;
};

}  // namespace cleave::operators
