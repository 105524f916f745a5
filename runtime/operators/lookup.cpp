#include <algorithm>

#include "runtime/data/spelling.hpp"
#include "runtime/operators/row_store.hpp"
#include "runtime/operators/rows.hpp"

namespace cleave::operators {
namespace {

class Lookup final : public Operator {
 public:
  Lookup(const plan::Lookup& action, const Context& context)
      : action_(action),
        stage_(context.stage),
        inputs_(context.inputs),
        keys_(context, action.keys),
        right_(types_of(std::span(inputs_[1]).subspan(action.keys))) {}

  [[nodiscard]] bool wants(std::size_t port) const override { return port == 1 || right_finished_; }

  void accept(std::size_t port, data::Batch batch, Emitter& out) override {
    if (port == 1) return store(std::move(batch), out);
    const data::Rows slots = keys_.find(batch);
    const auto matching = static_cast<std::size_t>(std::ranges::find(slots, KeyTable::absent) - slots.begin());
    const bool fails = matching < batch.rows && action_.unmatched == graph::Unmatched::Fail;
    if (fails && action_.scattered) report_earliest(batch, slots, out);
    if (fails && !action_.scattered) {
      emit(data::slice(batch, 0, matching), slots.first(matching), out);
      out.fail(fault(graph::Fault::NoMatch, 0, batch, matching));
    } else if (matching < batch.rows && action_.unmatched != graph::Unmatched::Flag) {
      drop_unused_positions(batch, stage_);
      const RowList kept = found_rows(slots);
      emit(data::gather(batch, kept), pick(slots, kept), out);
    } else {
      emit(std::move(batch), slots, out);
    }
  }

  void finish(std::size_t port, Emitter& /*out*/) override { right_finished_ = right_finished_ || port == 1; }

  bool rewind() override {
    keys_.rewind();
    if (stage_.kept_port) return true;
    right_.clear();
    right_finished_ = false;
    return true;
  }

  void save(Saver& out) override {
    in_runs(right_.size(), rows_per_batch(inputs_[1]), [&](std::size_t first, std::size_t count) {
      data::Batch batch = keys_.keys(first, count);
      right_.gather(row_run(first, count), batch.columns);
      out.keep(1, 0, std::move(batch));
    });
  }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, data::Batch batch) override {
    keys_.insert(batch);
    right_.append(std::span(batch.columns).subspan(action_.keys), batch.rows);
    ensure(keys_.size() == right_.size(), "a key was saved twice");
  }

 private:
  /// Keys do not repeat, so a key's slot is the number of its stored row.
  void store(data::Batch batch, Emitter& out) {
    const data::Rows slots = keys_.insert(batch);
    const RowList kept = found_rows(slots);
    for (std::size_t index = 0; index < kept.size(); ++index) {
      if (slots[kept[index]] != right_.size() + index) {
        return out.fail(fault(graph::Fault::RepeatedKey, 1, batch, kept[index]));
      }
    }
    batch.position.reset();
    batch.columns.erase(batch.columns.begin(), batch.columns.begin() + action_.keys);
    right_.append(keep_rows(std::move(batch), kept).columns, kept.size());
  }

  void emit(data::Batch batch, data::Rows matches, Emitter& out) const {
    right_.gather(matches, batch.columns);
    if (action_.unmatched == graph::Unmatched::Flag) {
      const data::Column& matched = batch.columns.emplace_back(data::Column::make({data::Scalar::Bool}, batch.rows));
      std::ranges::transform(matches, matched.as<std::uint8_t>(),
                             [](std::uint32_t slot) { return slot != KeyTable::absent; });
    }
    out.emit(std::move(batch));
  }

  void report_earliest(const data::Batch& batch, data::Rows slots, Emitter& out) {
    std::optional<std::size_t> earlier;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (slots[row] != KeyTable::absent) continue;
      std::string position = position_of(batch, row);
      if (earliest_unmatched_ && *earliest_unmatched_ <= position) continue;
      earliest_unmatched_ = std::move(position);
      earlier = row;
    }
    if (earlier) out.fail_at_end(fault(graph::Fault::NoMatch, 0, batch, *earlier));
  }

  [[nodiscard]] RowFault fault(graph::Fault kind, std::size_t port, const data::Batch& batch, std::size_t row) const {
    return {kind, stage_.place, data::describe_row(std::span(inputs_[port]).first(action_.keys), batch, row),
            position_of(batch, row), data::describe_row(inputs_[port], batch, row)};
  }

  plan::Lookup action_;
  const plan::Stage& stage_;
  std::vector<std::vector<graph::Field>> inputs_;
  MatchTable keys_;
  RowStore right_;
  std::optional<std::string> earliest_unmatched_;
  bool right_finished_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const plan::Lookup& action, const Context& context) {
  return std::make_unique<Lookup>(action, context);
}

}  // namespace cleave::operators
