#include <algorithm>
#include <array>
#include <utility>

#include "runtime/operators/build_side.hpp"
#include "runtime/operators/match_in_step.hpp"
#include "runtime/operators/matching.hpp"
#include "runtime/operators/pinned/pinned_matches.hpp"
#include "runtime/state/keyed_rows.hpp"

namespace cleave::operators {
namespace {

/// Each batch meets the stored rows of the other input, and is itself stored for as long as that can bring more.
class Join final : public Operator {
 public:
  /// It asks for all of a kept input, or else of a right one that blocks, before any of the other, which then
  /// is never stored, unless its BuildSide has doubts. It gives the same rows if it is handed the other sooner.
  Join(const plan::Join& action, const Context& context)
      : key_count_(action.keys),
        outer_(action.outer),
        left_is_settled_(waits_for_watermark(context.stage)),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        rewinds_(context.rewinds()),
        kept_(context.stage.kept_port),
        first_(kept_ || context.stage.inputs[1].blocking == ir::Blocking::No ? kept_ : 1),
        build_side_(action, context),
        left_(context.inputs[0]),
        right_(context.keys(1, action.keys), state::RowChains(std::span(context.inputs[1]).subspan(action.keys)),
               match_keys(context)),
        matched_table_{1, 1, columns::names_of(context.keys(1, action.keys))} {}

  [[nodiscard]] bool wants(std::size_t port) const override {
    return !first_ || port == *first_ || finished_[*first_] || tries_left();
  }

  [[nodiscard]] bool can_wait(std::size_t port) const override { return port == 1 && tries_left(); }

  [[nodiscard]] bool answers_at_once() const override { return finished_[1] && !finished_[0]; }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    const bool stores = !finished_[1 - port] && (port == 1 || !left_is_settled_);
    columns::Rows slots = stores ? right_.insert(batch) : right_.find(batch);
    batch.position.reset();
    if (stores) build_side_.note(port, batch);
    if (outer_ && port == 1 && !stores) mark_matched(slots);
    if (outer_ && port == 0 && !stores && has_left_keys_) slots = with_right_rows(slots);
    if (port == 1) batch.columns.erase(batch.columns.begin(), batch.columns.begin() + key_count_);
    if (stores) store(side(port), batch, slots);

    const state::RowChains& other = side(1 - port);
    const std::size_t known = other.slot_end();
    // A left row that is `absent` will never have a match. Whether a stored one has is seen at the right side's end.
    const bool keeps_unmatched = outer_ && port == 0;
    if (other.rows_are_slots() && ((keeps_unmatched && !stores) || are_all_below(slots, known))) {
      return emit_pairs(port, std::move(batch), slots, out);
    }
    if (keeps_unmatched) emit_unmatched(batch, slots, out);
    rows_ = columns::rows_where(batch.rows, [&](std::size_t row) { return slots[row] < known; });
    if (other.rows_are_slots()) {
      const columns::RowList rows = std::exchange(rows_, {});
      return emit_pairs(port, columns::gather(batch, rows), columns::pick(slots, rows), out);
    }
    links_.resize(rows_.size());
    for (std::size_t index = 0; index < rows_.size(); ++index) links_[index] = other.head(slots[rows_[index]]);
    drop_ended_chains();
    if (!busy()) return;
    port_ = port;
    batch_ = std::move(batch);
    resume(out);
  }

  void finish(std::size_t port, Emitter& /*out*/) override {
    finished_[port] = true;
    if (rewinds_) return;
    if (outer_ && left_.rows().size() != 0) {
      mark_matched(with_right_rows(columns::row_run(0, right_.slot_end())));
      if (port == 1) list_unmatched();
    }
    if (port == 1) matched_ = {};
    if (unmatched_.empty()) side(1 - port).release();
    if (finished_[1 - port]) right_.clear();
  }

  bool rewind() override {
    kept_ ? right_.rewind_keeping_keys() : right_.rewind();
    for (std::size_t port = 0; port < finished_.size(); ++port) {
      if (port == kept_) continue;
      finished_[port] = false;
      side(port).clear();
    }
    return true;
  }

  [[nodiscard]] bool busy() const override { return !rows_.empty() || !unmatched_.empty(); }

  /// Takes one step along every chain at a time, so that their cache misses overlap.
  void resume(Emitter& out) override {
    if (!unmatched_.empty()) return emit_stored_unmatched(out);
    const state::RowChains& other = side(1 - port_);
    columns::RowList own;
    columns::RowList stored;
    // The first step of a batch in which every row has a partner needs no copy of its columns.
    const bool whole = rows_.size() == batch_.rows && batch_.rows * 2 > batch_rows_;
    const std::size_t most = whole ? batch_.rows : batch_rows_;
    while (busy() && own.size() < most) {
      const std::size_t count = std::min(rows_.size(), most - own.size());
      const std::size_t first = rows_.size() - count;
      own.insert(own.end(), rows_.begin() + first, rows_.end());
      stored.resize(own.size());
      std::uint32_t* partner = stored.data() + stored.size() - count;
      for (std::uint32_t& link : std::span(links_).subspan(first)) {
        *partner++ = link - 1;
        link = other.next(link);
      }
      drop_ended_chains(first);
    }

    columns::Batch pairs = whole ? batch_ : columns::gather(batch_, own);
    if (!busy()) batch_ = {};
    emit_pairs(port_, std::move(pairs), stored, out);
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return right_.size(); }

  void save(state::Saver& out) override {
    left_.save(out, 0, nullptr);
    right_.save(out, 1);
    const columns::RowList matched =
        columns::rows_where(matched_.size(), [this](std::size_t slot) -> bool { return matched_[slot]; });
    columns::in_runs(matched.size(), batch_rows_, [&](std::size_t first, std::size_t count) {
      out.keyed_state(matched_table_, right_.keys(columns::Rows(matched).subspan(first, count)));
    });
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t port, std::uint8_t kind, columns::Batch batch) override {
    has_left_keys_ = has_left_keys_ || kind == matched_table_.kind;
    if (kind == matched_table_.kind) return mark_matched(right_.insert(batch));
    build_side_.note(port, batch);
    if (port == 0) return store(left_, batch, right_.insert(batch));
    right_.restore(batch);
  }

 private:
  state::RowChains& side(std::size_t port) { return port == 0 ? left_ : right_.values(); }

  [[nodiscard]] bool tries_left() const { return !finished_[0] && !finished_[1] && build_side_.tries_left(); }

  static bool are_all_below(columns::Rows slots, std::size_t bound) {
    std::uint32_t highest = 0;
    for (const std::uint32_t slot : slots) highest = std::max(highest, slot);
    return !slots.empty() && highest < bound;
  }

  /// Each row, which came from this port, is paired with one stored row of the other.
  void emit_pairs(std::size_t port, columns::Batch rows, columns::Rows partners, Emitter& out) {
    const std::size_t own_columns = rows.columns.size();
    side(1 - port).rows().gather(partners, rows.columns);
    if (port == 1) std::ranges::rotate(rows.columns, rows.columns.begin() + own_columns);
    if (outer_) append_matched(rows, partners);
    out.emit(std::move(rows));
  }

  void emit_unmatched(const columns::Batch& left, columns::Rows slots, Emitter& out) {
    const columns::RowList rows =
        columns::rows_where(left.rows, [&](std::size_t row) { return slots[row] == state::absent; });
    if (!rows.empty()) emit_pairs(0, columns::keep_rows(left, rows), columns::pick(slots, rows), out);
  }

  /// The same slots, but `absent` for those that only the left side has given. Valid until the next call.
  columns::Rows with_right_rows(columns::Rows slots) {
    const state::RowChains& right = right_.values();
    slots_.resize(slots.size());
    std::ranges::transform(slots, slots_.begin(), [&](std::uint32_t slot) {
      return slot < right.slot_end() && right.head(slot) != 0 ? slot : state::absent;
    });
    return slots_;
  }

  void mark_matched(columns::Rows slots) {
    matched_.resize(right_.slot_end());
    for (const std::uint32_t slot : slots) {
      if (slot != state::absent) matched_[slot] = true;
    }
  }

  void list_unmatched() {
    for (std::uint32_t slot = 0; slot < left_.slot_end(); ++slot) {
      if (matched_[slot]) continue;
      for (std::uint32_t link = left_.head(slot); link != 0; link = left_.next(link)) unmatched_.push_back(link - 1);
    }
  }

  void emit_stored_unmatched(Emitter& out) {
    columns::Batch rows{std::min(unmatched_.size(), batch_rows_)};
    left_.rows().gather(columns::Rows(unmatched_).last(rows.rows), rows.columns);
    unmatched_.resize(unmatched_.size() - rows.rows);
    if (unmatched_.empty()) left_.release();
    const columns::RowList partners(rows.rows, state::absent);
    emit_pairs(0, std::move(rows), partners, out);
  }

  void store(state::RowChains& chains, const columns::Batch& batch, columns::Rows slots) {
    has_left_keys_ = has_left_keys_ || &chains == &left_;
    const columns::RowList kept = state::found_rows(slots);
    chains.grow_to(right_.slot_end());
    if (kept.size() == batch.rows) return chains.add(slots, batch.columns);
    chains.add(columns::pick(slots, kept), columns::gather(batch, kept).columns);
  }

  void drop_ended_chains(std::size_t first = 0) {
    std::size_t kept = first;
    for (std::size_t index = first; index < rows_.size(); ++index) {
      rows_[kept] = rows_[index];
      links_[kept] = links_[index];
      kept += links_[index] != 0 ? 1 : 0;
    }
    rows_.resize(kept);
    links_.resize(kept);
  }

  std::size_t key_count_;
  bool outer_;
  bool left_is_settled_;  ///< A left row comes only after all the right rows that it can match.
  std::size_t batch_rows_;
  bool rewinds_;
  std::optional<std::size_t> kept_;
  std::optional<std::size_t> first_;
  BuildSide build_side_;
  /// By the slots of `right_`. These rows keep their keys, which must come out as they came in.
  state::RowChains left_;
  state::KeyedState<state::RowChains> right_;  ///< It has the keys of both sides.
  std::array<bool, 2> finished_{};

  // Of an outer join that has stored left rows:
  bool has_left_keys_ = false;
  std::vector<bool> matched_;  ///< By slot: whether right rows that are no longer stored had that key.
  state::SavedTable matched_table_;
  columns::RowList unmatched_;  ///< The stored rows that are yet to be emitted without a match.
  columns::RowList slots_;

  // The batch in hand: its rows that have partners left, and a link to the next partner of each.
  std::size_t port_ = 0;
  columns::Batch batch_;
  columns::RowList rows_;
  columns::RowList links_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Join& action, const Context& context) {
  if (context.stage.kept_port && !action.outer) return make_pinned_join(action, context);
  return make_match(context, action.keys, maker_of<Join>(action, context));
}

}  // namespace cleave::operators
