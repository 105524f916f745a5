#include "runtime/operators/released_group.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "runtime/aggregates/open_groups.hpp"
#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/state/due_slots.hpp"

namespace cleave::operators {
namespace {

class ReleasedGroup final : public Operator {
 public:
  ReleasedGroup(const plan::Group& action, const Context& context)
      : action_(action),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        table_(context.keys(0, action.keys),
               aggregates::OpenGroups(action_, std::span(context.stage.fields).subspan(action.keys))),
        open_(watermarked_keys(context.stage, action.keys)) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    const columns::Rows slots = table_.insert(batch);
    open_.add(batch, slots, table_.slot_end());
    table_.values().add(batch, slots, batch.uncombined ? aggregates::Form::Rows : aggregates::Form::OfPhase);
  }

  void watermark(std::size_t /*port*/, std::size_t column, std::int64_t time, Emitter& /*out*/) override {
    due_ = open_.take_below(column, time);
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t /*port*/, std::size_t column) override {
    return watermark_past(open_.least(column));
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override { due_ = open_.take_all(); }

  [[nodiscard]] bool busy() const override { return !due_.empty(); }

  void resume(Emitter& out) override {
    const columns::Rows slots = columns::Rows(due_).subspan(emitted_, std::min(batch_rows_, due_.size() - emitted_));
    columns::Batch batch = table_.keys(slots);
    table_.values().emit(slots, batch.columns);
    emitted_ += slots.size();
    if (emitted_ == due_.size()) erase_emitted();
    out.emit(std::move(batch));
  }

  [[nodiscard]] bool can_save() const override { return true; }

  /// Groups that are due are saved as open ones, since their watermark or the end will come again.
  [[nodiscard]] std::optional<std::size_t> key_count() const override { return table_.size(); }
  void save(state::Saver& out) override {
    if (emitted_ != 0) erase_emitted();
    table_.save(out, 0);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override {
    const columns::Rows slots = table_.restore(batch);
    open_.add(batch, slots, table_.slot_end());
  }

 private:
  void erase_emitted() {
    constexpr std::size_t fewest_cleared = 1024;
    if (emitted_ == table_.size() && emitted_ >= fewest_cleared) {
      table_.clear();
    } else {
      table_.erase(columns::Rows(due_).first(emitted_));
    }
    due_.erase(due_.begin(), due_.begin() + static_cast<std::ptrdiff_t>(std::exchange(emitted_, 0)));
  }

  plan::Group action_;
  std::size_t batch_rows_;
  state::KeyedState<aggregates::OpenGroups> table_;
  state::DueSlots open_;
  columns::RowList due_;     ///< Slots that are no longer open, and are still in the table.
  std::size_t emitted_ = 0;  ///< Of those.
};

}  // namespace

std::unique_ptr<Operator> make_released_group(const plan::Group& action, const Context& context) {
  return spilling<ReleasedGroup>(action, context, action.keys);
}

}  // namespace cleave::operators
