#include "runtime/operators/match_in_step.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "planner/plan/in_step.hpp"
#include "runtime/operators/side_pace.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/operators/unsettled_rows.hpp"

namespace cleave::operators {
namespace {

class MatchInStep final : public Operator {
 public:
  MatchInStep(const plan::Stage& stage, std::unique_ptr<Operator> plain) : stage_(stage), plain_(std::move(plain)) {
    if (waits_for_watermark(stage)) waiting_.emplace(stage, stage.inputs[0].released_by.value());
  }

  [[nodiscard]] bool can_wait(std::size_t port) const override { return pace_.can_wait(port); }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    pace_.take_rows(port, batch.rows);
    if (port == 0 && waiting_) return waiting_->add(std::move(batch));
    plain_->accept(port, std::move(batch), out);
  }

  void watermark(std::size_t port, std::size_t column, std::int64_t time, Emitter& out) override {
    if (stage_.inputs[port].released_by == column) pace_.advance(port, time);
    if (port == 1 || !waiting_) return plain_->watermark(port, column, time, out);
    promises_[column].taken = time;
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t port, std::size_t column) override {
    if (port == 0 || stage_.inputs[1].released_by != column || !waiting_) return {};
    return watermark_past(waiting_->least(stage_.inputs[0].released_by.value()));
  }

  void finish(std::size_t port, Emitter& out) override {
    pace_.finish(port);
    if (port == 1 || !waiting_) return plain_->finish(port, out);
    owes_end_ = true;
    for (const std::size_t column : stage_.inputs[0].watermarks) promises_[column].taken = Limits::max();
  }

  [[nodiscard]] bool busy() const override {
    return plain_->busy() || has_settled_rows() || has_end_to_pass() || column_to_pass().has_value();
  }

  void resume(Emitter& out) override {
    if (plain_->busy()) return plain_->resume(out);
    if (has_settled_rows()) return plain_->accept(0, waiting_->take_settled(pace_.watermark(1)), out);
    if (const std::optional<std::size_t> column = column_to_pass()) {
      return plain_->watermark(0, *column, promises_[*column].passed = passable(*column), out);
    }
    owes_end_ = false;
    plain_->finish(0, out);
  }

  [[nodiscard]] const UnsettledRows* unsettled() const override { return waiting_ ? &*waiting_ : nullptr; }

  [[nodiscard]] bool can_save() const override { return plain_->can_save(); }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return plain_->key_count(); }

  void save(state::Saver& out) override {
    plain_->save(out);
    if (waiting_) waiting_->save(out);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return plain_->state_version(); }

  void restore(std::size_t port, std::uint8_t kind, columns::Batch batch) override {
    plain_->restore(port, kind, std::move(batch));
  }

 private:
  using Limits = std::numeric_limits<std::int64_t>;

  /// A watermark of the left side, which holds for the plain match only as far as the waiting rows allow.
  struct Promise {
    std::int64_t taken = Limits::min();
    std::int64_t passed = Limits::min();
  };

  [[nodiscard]] bool has_settled_rows() const { return waiting_ && waiting_->has_settled(pace_.watermark(1)); }
  [[nodiscard]] bool has_end_to_pass() const { return owes_end_ && waiting_->empty(); }

  [[nodiscard]] std::int64_t passable(std::size_t column) const {
    return std::min(promises_.at(column).taken, waiting_->least(column));
  }

  [[nodiscard]] std::optional<std::size_t> column_to_pass() const {
    for (const auto& [column, promise] : promises_) {
      if (passable(column) > promise.passed) return column;
    }
    return std::nullopt;
  }

  const plan::Stage& stage_;
  std::unique_ptr<Operator> plain_;
  std::optional<UnsettledRows> waiting_;
  SidePace pace_;                            ///< By the key that releases the stage.
  std::map<std::size_t, Promise> promises_;  ///< By column.
  bool owes_end_ = false;                    ///< The left side has ended, and the plain match has not been told.
};

}  // namespace

bool waits_for_watermark(const plan::Stage& stage) {
  return plan::takes_sides_in_step(stage) && stage.inputs[1].blocking == ir::Blocking::Yes;
}

std::unique_ptr<Operator> make_match(const Context& context, std::size_t keys, OperatorMaker make) {
  if (!plan::takes_sides_in_step(context.stage)) return spilling(context, keys, std::move(make));
  return std::make_unique<MatchInStep>(context.stage, forgetting_in_memory(context, keys, std::move(make)));
}

}  // namespace cleave::operators
