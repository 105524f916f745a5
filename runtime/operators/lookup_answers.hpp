#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/columns/position.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/operators/matching.hpp"
#include "runtime/state/slot_scans.hpp"

namespace cleave::operators {

/// What a `lookup` makes of its left rows once their slots are known, wherever the right rows are kept.
class LookupAnswers {
 public:
  LookupAnswers(const plan::Lookup& action, const Context& context)
      : action_(action), stage_(context.stage), inputs_(context.inputs) {}

  /// `append(slots, columns)` adds the right side's columns for some of the slots.
  template <class Append>
  void answer(columns::Batch batch, columns::Rows slots, Emitter& out, Append append) {
    const auto emit = [&](columns::Batch rows, columns::Rows matches) {
      append(matches, rows.columns);
      if (action_.unmatched == ir::Unmatched::Flag) append_matched(rows, matches);
      out.emit(std::move(rows));
    };
    if (action_.unmatched == ir::Unmatched::Flag || state::count_absent(slots) == 0)
      return emit(std::move(batch), slots);
    const auto matching = static_cast<std::size_t>(std::ranges::find(slots, state::absent) - slots.begin());
    const bool fails = action_.unmatched == ir::Unmatched::Fail;
    if (fails && action_.scattered) report_earliest(batch, slots, out);
    if (fails && !action_.scattered) {
      emit(columns::slice(batch, 0, matching), slots.first(matching));
      out.fail(fault(ir::Fault::NoMatch, 0, batch, matching));
    } else {
      drop_unused_positions(batch, stage_);
      const columns::RowList kept = state::rows_by_presence(slots, true);
      emit(columns::gather(batch, kept), columns::pick(slots, kept));
    }
  }

  [[nodiscard]] RowFault fault(ir::Fault kind, std::size_t port, const columns::Batch& batch, std::size_t row) const {
    // A last column without a name is the weight of a change, which the program does not know of.
    std::span shown(inputs_[port]);
    if (!shown.empty() && shown.back().name.empty()) shown = shown.first(shown.size() - 1);
    return {kind, stage_.span, columns::describe_row(std::span(inputs_[port]).first(action_.keys), batch, row),
            columns::position_bytes(batch, row), columns::describe_row(shown, batch, row)};
  }

 private:
  void report_earliest(const columns::Batch& batch, columns::Rows slots, Emitter& out) {
    std::optional<std::size_t> earlier;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (slots[row] != state::absent) continue;
      std::string position = columns::position_bytes(batch, row);
      if (earliest_unmatched_ && *earliest_unmatched_ <= position) continue;
      earliest_unmatched_ = std::move(position);
      earlier = row;
    }
    if (earlier) out.fail_at_end(fault(ir::Fault::NoMatch, 0, batch, *earlier));
  }

  plan::Lookup action_;
  const plan::Stage& stage_;
  std::vector<std::vector<ir::Field>> inputs_;
  std::optional<std::string> earliest_unmatched_;
};

}  // namespace cleave::operators
