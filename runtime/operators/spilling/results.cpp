#include "runtime/operators/spilling/results.hpp"

#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"

namespace cleave::operators {
namespace {

/// An operator takes all of its right side before any of its left.
auto precedence_of(const RowFault& fault) {
  return std::tuple(!ir::is_from_right(fault.fault), std::string_view(fault.position), fault.span,
                    std::string_view(fault.rank));
}

}  // namespace

void PartResults::emit(columns::Batch batch) {
  if (ordered_) return run_.add(batch);
  if (fault_) return;
  batch.position.reset();
  out_ != nullptr ? out_->emit(std::move(batch)) : run_.add(batch);
}

/// One part's frontier says nothing of the others.
void PartResults::advance(std::string /*frontier*/) { makes_order_ = true; }

void PartResults::fail(RowFault fault) {
  run_has_failed_ = true;
  if (!fault_ || precedence_of(fault) < precedence_of(*fault_)) fault_ = std::move(fault);
}

void PartResults::end_run() {
  run_has_failed_ = false;
  run_.flush();
  if (ordered_ && !run_.empty()) runs_.push_back(std::exchange(run_, spill::Run(budget_)));
}

std::optional<columns::Batch> PartResults::next_batch() {
  if (!ordered_) return fault_ ? std::nullopt : run_.take();
  if (fault_ && (ir::is_from_right(fault_->fault) || makes_order_)) return std::nullopt;
  if (!merger_) merger_.emplace(budget_, std::exchange(runs_, {}));
  if (merger_->empty()) return std::nullopt;
  columns::Batch batch = merger_->take();
  if (fault_) batch.rows = columns::rows_below(batch, fault_->position);
  return batch.rows != 0 ? std::optional(std::move(batch)) : std::nullopt;
}

bool PartResults::release(Emitter& out) {
  std::optional<columns::Batch> batch = next_batch();
  if (!batch) {
    if (fault_) out.fail(*fault_);
    return false;
  }
  std::string reached = columns::position_bytes(*batch, batch->rows - 1);
  out.emit(std::move(*batch));
  if (ordered_) out.advance(std::move(reached));
  return true;
}

void PartResults::save(state::Saver& out) {
  std::vector<spill::Piece> pieces;
  std::vector<columns::Batch> batches;
  run_.list(pieces);
  for (spill::Run& run : runs_) run.list(pieces);
  if (merger_) merger_->list(pieces, batches);
  log_.save(out.output_segments(), pieces, [&](std::size_t index) { out.pending_output(pieces[index].read()); });
  for (columns::Batch& batch : batches) out.pending_output(std::move(batch));
}

}  // namespace cleave::operators
