// `join`, `lookup`, `without` and `within` of changes.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/columns/value_text.hpp"
#include "runtime/operators/changes/change_operator.hpp"
#include "runtime/operators/changes/matched_rows.hpp"
#include "runtime/state/changes/record_lists.hpp"
#include "runtime/state/changes/swept_keys.hpp"
#include "runtime/state/row_store.hpp"

namespace cleave::operators {
namespace {

using state::ChangeRun;
using state::WeightedRecords;
using state::Word;

/// The rows of one input by key, and its changes in this round.
struct ChangingSide {
  explicit ChangingSide(columns::Fields fields)
      : packer(columns::types_of(fields)), pending(packer.width()), rows(packer.width()) {}

  /// `spare` is a record that is in use too, unless it is null.
  void end_round(const Word* spare) {
    pending.clear();
    rows.trim();
    if (!packer.wants_sweep(rows.size())) return;
    packer.sweep([&](const state::RecordVisitor& keep) {
      rows.visit(keep);
      if (spare != nullptr) keep(spare);
    });
  }

  state::RecordPacker packer;
  state::PendingChanges pending;
  state::RecordLists rows;
};

/// A round has three steps: the left rows that leave meet the old right rows; the right changes meet the left rows that
/// stay; and the left rows that come meet the new right rows. So a row of one round never meets one of another.
class MatchChanges final : public ChangeOperator {
 public:
  MatchChanges(const plan::MatchChanges& action, const Context& context)
      : ChangeOperator(context),
        action_(action),
        span_(context.stage.span),
        key_fields_(context.keys(0, action.keys)),
        keys_(columns::types_of(key_fields_)),
        shared_keys_(std::ranges::any_of(key_fields_, has_floats) ? 0 : action.keys),
        left_(unweighted(context, 0).subspan(shared_keys_)),
        right_(right_values(action, context)),
        matched_(columns::rows_per_batch(context.stage.fields)) {
    if (flags()) pack_no_partner(right_values(action, context));
  }

  void accept(std::size_t port, columns::Batch batch, Emitter& /*out*/) override {
    // A left key with a null in it has a slot like any other, which no right row ever gets.
    if (port == 1) {
      const std::optional kept = columns::strip_nulls(std::span(batch.columns).first(action_.keys), batch.rows);
      if (kept) batch = columns::gather(batch, *kept);
    }
    ChangingSide& side = port == 0 ? left_ : right_;
    side.pending.add(side.packer, std::span(batch.columns).subspan(port == 0 ? shared_keys_ : action_.keys), batch.rows,
                     keys_.insert(batch), state::weights_of(batch));
  }

 private:
  enum class Step : std::uint8_t { LeftRetractions, RightChanges, Flips, LeftInsertions };
  enum class Before : std::uint8_t { Unknown, Unmatched, Matched };

  static bool has_floats(const ir::Field& field) { return is_float(field.type.scalar); }
  static columns::Fields right_values(const plan::MatchChanges& action, const Context& context) {
    return action.pairs ? unweighted(context, 1).subspan(action.keys) : columns::Fields();
  }

  [[nodiscard]] bool flags() const { return action_.pairs && action_.keeps_unmatched; }
  /// Whether it matters to a left row if its key has any right rows.
  [[nodiscard]] bool tests_keys() const {
    return action_.keeps_matched || action_.keeps_unmatched || action_.unmatched_fail;
  }

  void pack_no_partner(columns::Fields fields) {
    std::vector<columns::Column> zeros;
    state::RowStore(columns::types_of(fields)).gather({&state::absent, 1}, zeros);
    no_partner_.resize(right_.packer.width() + 1);  // It needs an address of its own, even if it has no words.
    right_.packer.pack(zeros, 1, no_partner_.data(), no_partner_.size());
  }

  bool end_input(Emitter& out) override {
    left_.rows.grow_to(keys_.slot_end());
    right_.rows.grow_to(keys_.slot_end());
    left_.pending.make_net();
    right_.pending.make_net();
    step_ = Step::LeftRetractions;
    return emit_more(out);
  }

  /// What is matched points at the records, so it is emitted before they change.
  bool emit_more(Emitter& out) override {
    for (;;) {
      const bool is_done = match_some();
      if (fault_) {
        out.fail(std::move(*fault_));
        return false;
      }
      if (matched_.count != 0) emit_matched(out);
      if (!is_done) return true;
      next_ = 0;
      if (!end_step()) return false;
    }
  }

  /// Tells whether it has come to the end of the step.
  bool match_some() {
    switch (step_) {
      case Step::LeftRetractions: return match_left(left_.pending.retractions());
      case Step::RightChanges: return !action_.pairs || match_right(right_.pending.all());
      case Step::Flips: return match_flips();
      case Step::LeftInsertions: break;
    }
    return match_left(left_.pending.insertions());
  }

  /// False after the last.
  bool end_step() {
    switch (step_) {
      case Step::LeftRetractions:
        if (!action_.right_fixed) left_.rows.apply(left_.pending.retractions());
        if (!action_.left_fixed || is_first_round_ || tests_keys() || action_.repeats_fail) change_right_rows();
        step_ = Step::RightChanges;
        return true;
      case Step::RightChanges: step_ = Step::Flips; return true;
      case Step::Flips: step_ = Step::LeftInsertions; return true;
      case Step::LeftInsertions: break;
    }
    if (!action_.right_fixed) left_.rows.apply(left_.pending.insertions());
    left_.end_round(nullptr);
    right_.end_round(no_partner_.data());
    keys_.sweep([this](std::uint32_t slot) { return left_.rows.is_empty(slot) && right_.rows.is_empty(slot); });
    flips_.clear();
    is_first_round_ = false;
    return false;
  }

  void change_right_rows() {
    const ChangeRun changes = right_.pending.all();
    if (tests_keys() && left_.rows.size() != 0) {
      before_.grow_to(keys_.slot_end());
      for (std::size_t at = 0; at < changes.size(); ++at) {
        const std::uint32_t slot = changes.slot(at);
        if (before_[slot] != Before::Unknown) continue;
        before_[slot] = has_right_rows(slot);
        flips_.push_back(slot);
      }
    }
    right_.rows.apply(right_.pending.retractions());
    right_.rows.apply(right_.pending.insertions());
    std::erase_if(flips_, [this](std::uint32_t slot) {
      return std::exchange(before_[slot], Before::Unknown) == has_right_rows(slot);
    });
    if (action_.repeats_fail) find_repeated_key(right_.pending.insertions());
  }

  [[nodiscard]] Before has_right_rows(std::uint32_t slot) const {
    return right_.rows.is_empty(slot) ? Before::Unmatched : Before::Matched;
  }

  void find_repeated_key(const ChangeRun& insertions) {
    for (std::size_t at = 0; at < insertions.size() && !fault_; ++at) {
      const WeightedRecords rows = right_.rows.of(insertions.slot(at));
      std::int64_t count = 0;
      for (std::size_t row = 0; row < rows.count; ++row) count += rows.weight(row);
      if (count > 1) note_fault(ir::Fault::RepeatedKey, insertions.slot(at));
    }
  }

  bool match_left(const ChangeRun& changes) {
    for (; next_ < changes.size(); ++next_) {
      if (matched_.room() == 0) return false;
      right_.rows.prefetch(next_, changes.size(), [&](std::size_t later) { return changes.slot(later); });
      const std::uint32_t slot = changes.slot(next_);
      const Word* const left = changes.record(next_);
      const std::int64_t weight = changes.weight(next_);
      const WeightedRecords rights = right_.rows.of(slot);
      if (rights.count == 0 && action_.unmatched_fail && weight > 0) return note_fault(ir::Fault::NoMatch, slot);
      if (rights.count == 0 ? action_.keeps_unmatched : action_.keeps_matched) {
        matched_.add(slot, left, no_partner_.data(), weight);
      } else if (action_.pairs) {
        const auto add = [&](const Word* right, std::int64_t copies) {
          matched_.add(slot, left, right, weight * copies);
        };
        if (!each_partner(rights, add)) return false;
      }
    }
    return true;
  }

  bool match_right(const ChangeRun& changes) {
    if (left_.rows.size() == 0) return true;
    for (; next_ < changes.size(); ++next_) {
      left_.rows.prefetch(next_, changes.size(), [&](std::size_t later) { return changes.slot(later); });
      if (!match_staying(changes.slot(next_), changes.record(next_), changes.weight(next_))) return false;
    }
    return true;
  }

  /// The keys that have gained their first right row, or lost their last.
  bool match_flips() {
    for (; next_ < flips_.size(); ++next_) {
      left_.rows.prefetch(next_, flips_.size(), [&](std::size_t later) { return flips_[later]; });
      const std::uint32_t slot = flips_[next_];
      const bool is_matched = !right_.rows.is_empty(slot);
      if (action_.unmatched_fail) {
        if (!is_matched && !left_.rows.is_empty(slot)) return note_fault(ir::Fault::NoMatch, slot);
      } else if (!match_staying(slot, no_partner_.data(), is_matched == action_.keeps_matched ? 1 : -1)) {
        return false;
      }
    }
    return true;
  }

  bool match_staying(std::uint32_t slot, const Word* right, std::int64_t weight) {
    return each_partner(left_.rows.of(slot), [&](const Word* left, std::int64_t copies) {
      matched_.add(slot, left, right, weight * copies);
    });
  }

  /// Goes on where it stopped for want of room. Tells whether it has come to the end.
  template <class Add>
  bool each_partner(const WeightedRecords partners, Add add) {
    const std::size_t end = std::min(partners.count, next_partner_ + matched_.room());
    for (std::size_t at = next_partner_; at < end; ++at) {
      if (partners.weight(at) != 0) add(partners[at], partners.weight(at));
    }
    next_partner_ = end == partners.count ? 0 : end;
    return end == partners.count;
  }

  void emit_matched(Emitter& out) {
    const std::size_t rows = std::exchange(matched_.count, 0);
    columns::Batch batch{rows};
    if (shared_keys_ != 0) batch.columns = keys_.keys(columns::Rows(matched_.slots).first(rows));
    left_.packer.unpack(std::span(matched_.lefts).first(rows), batch.columns);
    const std::span rights = std::span(matched_.rights).first(rows);
    right_.packer.unpack(rights, batch.columns);
    if (flags()) {
      const columns::Column& flag = batch.columns.emplace_back(columns::Column::make({columns::Scalar::Bool}, rows));
      std::ranges::transform(rights, flag.as<std::uint8_t>(),
                             [this](const Word* right) { return right != no_partner_.data(); });
    }
    state::append_weights(batch, std::span(matched_.weights).first(rows));
    out.emit(std::move(batch));
  }

  /// Always false, since the step cannot go on.
  bool note_fault(ir::Fault fault, std::uint32_t slot) {
    const columns::Batch key{1, keys_.keys(columns::Rows(&slot, 1))};
    fault_ = RowFault{fault, span_, columns::describe_row(key_fields_, key, 0)};
    return false;
  }

  plan::MatchChanges action_;
  ir::SourceSpan span_;
  columns::Fields key_fields_;
  state::SweptKeys keys_;
  /// The leading columns that a left record leaves to `keys_`. That has floats only in their canonical form.
  std::size_t shared_keys_;
  ChangingSide left_;
  ChangingSide right_;
  std::vector<Word> no_partner_;  ///< The right record of a row that is flagged as unmatched.
  bool is_first_round_ = true;

  Step step_ = Step::LeftRetractions;
  std::size_t next_ = 0;  ///< Among the changes or flips of the step.
  std::size_t next_partner_ = 0;
  columns::RowList flips_;
  columns::Buffer<Before> before_;  ///< By slot, while the right rows change.
  MatchedRows matched_;
  std::optional<RowFault> fault_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::MatchChanges& action, const Context& context) {
  return std::make_unique<MatchChanges>(action, context);
}

}  // namespace cleave::operators
