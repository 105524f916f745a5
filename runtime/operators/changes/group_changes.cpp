// `group` and `distinct` of changes. A `distinct` is a group by all its columns.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "runtime/aggregates/changes/retractable.hpp"
#include "runtime/operators/changes/change_operator.hpp"
#include "runtime/state/changes/pending_changes.hpp"
#include "runtime/state/changes/swept_keys.hpp"

namespace cleave::operators {
namespace {

using state::Word;

/// Remembers the results that it last emitted for each key. Where a round changes them, it retracts those and inserts
/// the new ones.
class GroupChanges final : public ChangeOperator {
 public:
  /// With `keeps_empty`, the one group of no keys has results even without rows.
  GroupChanges(plan::Group group, bool keeps_empty, const Context& context)
      : ChangeOperator(context),
        group_(std::move(group)),
        keeps_empty_(keeps_empty),
        keys_(columns::types_of(context.keys(0, group_.keys))),
        packer_(result_types(group_)),
        stride_(header_words + packer_.width()),
        keys_per_batch_((columns::rows_per_batch(context.stage.fields) + 1) / 2) {
    for (const plan::Aggregate& one : group_.aggregates) aggregates_.push_back(aggregates::make_retractable(one));
    const std::int64_t nothing = 0;
    if (keeps_empty_) touch({1}, {&nothing, 1});
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    const std::span weights = state::weights_of(batch);
    const columns::Rows slots = touch(batch, weights);
    for (std::size_t index = 0; index < aggregates_.size(); ++index) {
      for (const std::size_t column : group_.aggregates[index].arguments) columns_.push_back(batch.columns[column]);
      aggregates_[index]->change({slots, weights, columns_});
      columns_.clear();
    }
  }

 private:
  /// What stands before a key's last results.
  struct Header {
    std::int64_t rows;
    bool is_touched;
    bool is_emitted;
  };
  static constexpr std::size_t header_words = sizeof(Header) / sizeof(Word);
  static constexpr std::size_t lead = 16;

  static std::vector<columns::Type> result_types(const plan::Group& group) {
    std::vector<columns::Type> types(group.aggregates.size());
    std::ranges::transform(group.aggregates, types.begin(), &plan::Aggregate::result);
    return types;
  }

  [[nodiscard]] Header& header(std::size_t slot) const { return reinterpret_cast<Header&>(states_[slot * stride_]); }
  [[nodiscard]] Word* last_results(std::size_t slot) const { return &states_[slot * stride_] + header_words; }

  columns::Rows touch(const columns::Batch& batch, std::span<const std::int64_t> weights) {
    const columns::Rows slots = keys_.insert(batch);
    states_.grow_to(keys_.slot_end() * stride_);
    for (const auto& aggregate : aggregates_) aggregate->grow_to(keys_.slot_end());
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (row + lead < slots.size()) __builtin_prefetch(&header(slots[row + lead]));
      Header& own = header(slots[row]);
      own.rows += weights[row];
      if (!std::exchange(own.is_touched, true)) touched_.push_back(slots[row]);
    }
    return slots;
  }

  bool end_input(Emitter& out) override { return !touched_.empty() && emit_more(out); }

  bool emit_more(Emitter& out) override {
    const std::size_t count = std::min(keys_per_batch_, touched_.size() - settled_);
    settle(columns::Rows(touched_).subspan(settled_, count), out);
    settled_ += count;
    if (settled_ != touched_.size()) return true;
    touched_.clear();
    settled_ = 0;
    free_unused();
    return false;
  }

  void settle(columns::Rows slots, Emitter& out) {
    filled_.clear();
    for (const std::uint32_t slot : slots) {
      Header& own = header(slot);
      own.is_touched = false;
      if (own.rows != 0 || keeps_empty_) {
        filled_.push_back(slot);
      } else if (std::exchange(own.is_emitted, false)) {
        note(slot, last_results(slot), -1);
      }
    }
    compute_results();
    const std::size_t width = packer_.width();
    for (std::size_t index = 0; index < filled_.size(); ++index) {
      const std::uint32_t slot = filled_[index];
      Word* const results = fresh_.data() + index * width;
      const bool was_emitted = std::exchange(header(slot).is_emitted, true);
      if (was_emitted && state::same_record(results, last_results(slot), width)) continue;
      std::swap_ranges(results, results + width, last_results(slot));
      if (was_emitted) note(slot, results, -1);
      note(slot, last_results(slot), 1);
    }
    emit_noted(out);
  }

  void compute_results() {
    for (const auto& aggregate : aggregates_) columns_.push_back(aggregate->results(filled_));
    fresh_.resize(filled_.size() * packer_.width());
    packer_.pack(columns_, filled_.size(), fresh_.data(), packer_.width());
    columns_.clear();
  }

  void note(std::uint32_t slot, const Word* results, std::int64_t weight) {
    noted_slots_.push_back(slot);
    noted_results_.push_back(results);
    noted_weights_.push_back(weight);
  }

  void emit_noted(Emitter& out) {
    if (noted_slots_.empty()) return;
    columns::Batch batch{noted_slots_.size(), keys_.keys(noted_slots_)};
    packer_.unpack(noted_results_, batch.columns);
    state::append_weights(batch, noted_weights_);
    noted_slots_.clear();
    noted_results_.clear();
    noted_weights_.clear();
    out.emit(std::move(batch));
  }

  void free_unused() {
    keys_.sweep([this](std::uint32_t slot) { return !header(slot).is_emitted; });
    if (!packer_.wants_sweep(keys_.slot_end())) return;
    packer_.sweep([this](const state::RecordVisitor& keep) {
      for (std::size_t slot = 0; slot < keys_.slot_end(); ++slot) {
        if (header(slot).is_emitted) keep(last_results(slot));
      }
    });
  }

  plan::Group group_;
  bool keeps_empty_;
  state::SweptKeys keys_;
  state::RecordPacker packer_;  ///< Of the results.
  std::size_t stride_;
  std::size_t keys_per_batch_;
  columns::Buffer<Word> states_;  ///< For each slot, a Header and the last results.
  std::vector<std::unique_ptr<aggregates::Retractable>> aggregates_;
  columns::RowList touched_;  ///< The slots that this round has brought changes for.
  std::size_t settled_ = 0;   ///< How many of them are done.

  // Scratch, for one batch.
  std::vector<columns::Column> columns_;
  columns::RowList filled_;  ///< The slots that have results,
  std::vector<Word> fresh_;  ///< and those results.
  columns::RowList noted_slots_;
  std::vector<const Word*> noted_results_;
  std::vector<std::int64_t> noted_weights_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::GroupChanges& action, const Context& context) {
  return std::make_unique<GroupChanges>(action.group, action.group.keys == 0 && context.worker_id.shard == 0, context);
}

template <>
std::unique_ptr<Operator> make_operator(const plan::DistinctChanges& /*action*/, const Context& context) {
  return std::make_unique<GroupChanges>(plan::Group{context.inputs[0].size() - 1, {}}, false, context);
}

}  // namespace cleave::operators
