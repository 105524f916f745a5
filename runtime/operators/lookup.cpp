#include <algorithm>

#include "runtime/columns/position.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/operators/match_in_step.hpp"
#include "runtime/operators/matching.hpp"
#include "runtime/state/keyed_rows.hpp"

namespace cleave::operators {
namespace {

class Lookup final : public RightSideFirst<state::KeyedState<state::UniqueRows>> {
 public:
  Lookup(const plan::Lookup& action, const Context& context)
      : RightSideFirst(context, action.keys, state::UniqueRows(std::span(context.inputs[1]).subspan(action.keys))),
        action_(action),
        inputs_(context.inputs) {}

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    if (port == 1) return store(std::move(batch), out);
    const columns::Rows slots = right_.find(batch);
    const auto matching = static_cast<std::size_t>(std::ranges::find(slots, state::absent) - slots.begin());
    const bool fails = matching < batch.rows && action_.unmatched == ir::Unmatched::Fail;
    if (fails && action_.scattered) report_earliest(batch, slots, out);
    if (fails && !action_.scattered) {
      emit(columns::slice(batch, 0, matching), slots.first(matching), out);
      out.fail(fault(ir::Fault::NoMatch, 0, batch, matching));
    } else if (matching < batch.rows && action_.unmatched != ir::Unmatched::Flag) {
      drop_unused_positions(batch, stage_);
      const columns::RowList kept = state::found_rows(slots);
      emit(columns::gather(batch, kept), columns::pick(slots, kept), out);
    } else {
      emit(std::move(batch), slots, out);
    }
  }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { right_.restore(batch); }

 private:
  /// Keys do not repeat, so a key's slot is the number of its stored row.
  void store(columns::Batch batch, Emitter& out) {
    const columns::Rows slots = right_.insert(batch);
    const columns::RowList kept = state::found_rows(slots);
    for (std::size_t index = 0; index < kept.size(); ++index) {
      if (slots[kept[index]] != right_.values().size() + index) {
        return out.fail(fault(ir::Fault::RepeatedKey, 1, batch, kept[index]));
      }
    }
    batch.position.reset();
    batch.columns.erase(batch.columns.begin(), batch.columns.begin() + action_.keys);
    right_.values().append(columns::keep_rows(std::move(batch), kept).columns, kept.size());
  }

  void emit(columns::Batch batch, columns::Rows matches, Emitter& out) const {
    right_.values().gather(matches, batch.columns);
    if (action_.unmatched == ir::Unmatched::Flag) append_matched(batch, matches);
    out.emit(std::move(batch));
  }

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

  [[nodiscard]] RowFault fault(ir::Fault kind, std::size_t port, const columns::Batch& batch, std::size_t row) const {
    return {kind, stage_.span, columns::describe_row(std::span(inputs_[port]).first(action_.keys), batch, row),
            columns::position_bytes(batch, row), columns::describe_row(inputs_[port], batch, row)};
  }

  plan::Lookup action_;
  std::vector<std::vector<ir::Field>> inputs_;
  std::optional<std::string> earliest_unmatched_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Lookup& action, const Context& context) {
  return make_match(context, action.keys, maker_of<Lookup>(action, context));
}

}  // namespace cleave::operators
