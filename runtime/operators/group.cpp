#include <algorithm>
#include <optional>

#include "runtime/aggregates/direct_groups.hpp"
#include "runtime/aggregates/group_table.hpp"
#include "runtime/operators/combiner_room.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/released_group.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/state/row_log.hpp"

namespace cleave::operators {
namespace {

/// Aggregates rows, or merges what combiners made of them, and emits the results at the end.
class Group : public Operator {
 public:
  Group(const plan::Group& action, const Context& context)
      : action_(action),
        fields_(context.stage.fields),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        table_(
            context.keys(0, action.keys),
            aggregates::Aggregates(action_, context.recoverable, std::span(context.stage.fields).subspan(action.keys)),
            {.rewinds = context.rewinds()}) {
    if (!context.rewinds()) return;
    direct_ = aggregates::DirectGroups::if_suited(action_, context.keys(0, action.keys), small_table_bytes(context));
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    const auto form = batch.uncombined ? aggregates::Form::Rows : aggregates::Form::OfPhase;
    if (is_direct()) {
      if (direct_->add(batch, form)) return;
      direct_->move_to(table_);
    }
    table_.add(batch, form);
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override {
    finished_ = true;
    groups_ = is_direct() ? direct_->size() : table_.size();
  }

  [[nodiscard]] bool busy() const override { return emitted_ < groups_; }

  void resume(Emitter& out) override {
    const state::SlotRun run{emitted_, std::min(batch_rows_, groups_ - emitted_)};
    emitted_ += run.count;
    out.emit(is_direct() ? direct_->emit(run) : table_.emit(run));
  }

  bool rewind() override {
    drop_groups();
    finished_ = false;
    return true;
  }

  [[nodiscard]] bool can_save() const override { return true; }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return table_.size(); }

  void save(state::Saver& out) override {
    if (!finished_) return table_.save_with_pieces(out, fields_, 0, saved_pieces);
    unemitted_.save(out.output_segments(), {emitted_, table_.size() - emitted_}, batch_rows_,
                    [&](state::SlotRun run) { out.pending_output(table_.emit(run)); });
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t kind, columns::Batch batch) override {
    if (kind >= saved_pieces) {
      table_.values().restore_pieces(kind - saved_pieces, table_.insert(batch), batch.columns.at(action_.keys));
    } else {
      table_.restore(batch);
    }
  }

 protected:
  [[nodiscard]] bool finished() const { return finished_; }
  /// Makes the one group that there is without keys, if no row has.
  void add_empty_group() { table_.insert({1}); }
  void drop_groups() {
    const bool used_table = !is_direct();
    if (direct_) direct_->end_round(table_.size());
    if (used_table) table_.rewind();
    emitted_ = groups_ = 0;
    unemitted_.reset();
  }

 private:
  static constexpr std::uint8_t saved_pieces = 2;  ///< The later kinds are the pieces of each aggregate's lists.

  /// Once the direct groups refuse a key, the table takes over for the rest of the round.
  [[nodiscard]] bool is_direct() const { return direct_ && table_.size() == 0; }

  plan::Group action_;
  columns::Fields fields_;
  std::size_t batch_rows_;
  aggregates::GroupTable table_;
  std::optional<aggregates::DirectGroups> direct_;
  std::size_t groups_ = 0;  ///< Once it has finished.
  std::size_t emitted_ = 0;
  state::RowLog unemitted_;
  bool finished_ = false;
};

/// A group without keys, on shard 0. It emits one row even if it is given none, but not again after a restore.
class GlobalGroup final : public Group {
 public:
  using Group::Group;

  void finish(std::size_t port, Emitter& out) override {
    if (!answered_before_) add_empty_group();
    Group::finish(port, out);
  }

  /// It may be kept until the job ends, so it frees its values.
  void resume(Emitter& out) override {
    Group::resume(out);
    drop_groups();
  }

  [[nodiscard]] bool saves_after_end() const override { return true; }

  void save(state::Saver& out) override {
    Group::save(out);
    if (finished() || answered_before_) out.keyed_state({0, saved_answer}, {1});
  }

  void restore(std::size_t port, std::uint8_t kind, columns::Batch batch) override {
    if (kind != saved_answer) return Group::restore(port, kind, std::move(batch));
    answered_before_ = true;
  }

 private:
  static constexpr std::uint8_t saved_answer = 1;  ///< A row of no columns, which says that it has answered.

  bool answered_before_ = false;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Group& action, const Context& context) {
  ensure(action.phase != plan::Phase::Partial, "the Partial phase of a group is a GroupCombiner");
  if (action.keys == 0 && context.worker_id.shard == 0) return std::make_unique<GlobalGroup>(action, context);
  if (context.stage.inputs[0].released_by) return make_released_group(action, context);
  return spilling<Group>(action, context, action.keys);
}

}  // namespace cleave::operators
