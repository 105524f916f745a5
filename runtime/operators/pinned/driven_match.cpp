#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/columns/merge.hpp"
#include "runtime/operators/pinned/pinned_index.hpp"
#include "runtime/operators/pinned/pinned_matches.hpp"
#include "runtime/state/radix_sort.hpp"
#include "runtime/state/row_log.hpp"

namespace cleave::operators {
namespace {

bool ascends_by_position(const columns::Batch& rows) {
  const columns::Column& positions = rows.position.value();
  if (positions.type.scalar != columns::Scalar::Str) {
    return std::ranges::is_sorted(std::span(positions.as<const std::int64_t>(), rows.rows));
  }
  return std::ranges::is_sorted(std::span(positions.as<const columns::Text>(), rows.rows), {}, &columns::Text::view);
}

/// Sorts some numbers below a bound, and drops the repeats.
void sort_distinct(columns::RowList& numbers, std::size_t bound) {
  constexpr std::size_t word_bits = 64;
  constexpr std::size_t bits_read_for_one_sorted = 1024;
  if (numbers.size() * bits_read_for_one_sorted < bound) {
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return;
  }
  std::vector<std::uint64_t> words(bound / word_bits + 1);
  for (const std::uint32_t number : numbers) words[number / word_bits] |= std::uint64_t{1} << number % word_bits;
  numbers.clear();
  for (std::size_t word = 0; word < words.size(); ++word) {
    for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
      numbers.push_back(static_cast<std::uint32_t>(word * word_bits + std::countr_zero(bits)));
    }
  }
}

/// Keeps the left rows as they came, and an index of their numbers. In each round the right rows' keys choose those
/// that are replayed, unless they choose so many that it is quicker to replay all.
class DrivenMatch final : public Operator {
 public:
  DrivenMatch(const Context& context, std::size_t keys, std::unique_ptr<Operator> match)
      : stage_(context.stage),
        match_(std::move(match)),
        batch_rows_(columns::rows_per_batch(context.inputs[0])),
        saved_{0, 0, columns::names_of(context.inputs[0])},
        index_(context, keys, std::vector<ir::Field>{{"row", {columns::Scalar::I32}}}) {}

  [[nodiscard]] bool wants(std::size_t port) const override { return port == 0 || index_.is_finished(); }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    if (port == 0) {
      drop_unused_positions(batch, stage_);
      return arrived_.push_back(std::move(batch));
    }
    if (!replays_all_) choose(batch);
    match_->accept(port, std::move(batch), out);
  }

  void finish(std::size_t port, Emitter& out) override {
    if (port == 0) return make_index();
    match_->finish(port, out);
    if (!replays_all_) sort_distinct(chosen_, rows_.rows);
    due_ = replays_all_ ? rows_.rows : chosen_.size();
  }

  [[nodiscard]] bool busy() const override { return replayed_ < due_; }

  void resume(Emitter& out) override {
    const std::size_t count = std::min(batch_rows_, due_ - replayed_);
    columns::Batch batch = replays_all_ ? columns::slice(rows_, replayed_, count)
                                        : columns::gather(rows_, columns::Rows(chosen_).subspan(replayed_, count));
    replayed_ += count;
    std::string frontier = ascends_ ? columns::frontier_after(batch) : std::string();
    match_->accept(0, std::move(batch), out);
    if (ascends_) out.advance(std::move(frontier));
  }

  bool rewind() override {
    index_.end_round();
    chosen_.clear();
    replays_all_ = false;
    replayed_ = due_ = 0;
    return match_->rewind();
  }

  void save(state::Saver& out) override {
    std::size_t rows = rows_.rows;
    for (const columns::Batch& batch : arrived_) rows += batch.rows;
    if (!out.takes(0, rows)) return;
    for (const columns::Batch& batch : arrived_) out.keyed_state(saved_, batch);
    log_.save(out.state_segments(0), {0, rows_.rows}, batch_rows_,
              [&](state::SlotRun run) { out.keyed_state(saved_, columns::slice(rows_, run.first, run.count)); });
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override {
    was_restored_ = true;
    arrived_.push_back(std::move(batch));
  }

 private:
  void make_index() {
    if (!arrived_.empty()) {
      rows_ = columns::concatenate(std::exchange(arrived_, {}));
      if (rows_.position && was_restored_) {
        rows_ =
            columns::gather(rows_, state::radix_sort(state::encode_sort_keys(rows_, {}, &*rows_.position), rows_.rows));
      }
      // Rows that were clustered for a group have no frontiers.
      ascends_ = rows_.position && ascends_by_position(rows_);
      columns::in_runs(rows_.rows, columns::batch_rows, [this](std::size_t first, std::size_t count) {
        const columns::Column numbers = columns::Column::make({columns::Scalar::I32}, count);
        std::iota(numbers.as<std::uint32_t>(), numbers.as<std::uint32_t>() + count, first);
        index_.add(columns::slice(rows_, first, count), {numbers});
      });
    }
    index_.finish();
  }

  void choose(const columns::Batch& right) {
    constexpr std::size_t replayed_for_one_chosen = 4;
    index_.match(right);
    const PinnedIndex::Part part = index_.take(SIZE_MAX);
    replays_all_ = (chosen_.size() + part.rows) * replayed_for_one_chosen > rows_.rows;
    if (replays_all_) return;
    std::vector<columns::Column> numbers;
    index_.copy(part, numbers);
    chosen_.insert(chosen_.end(), numbers[0].as<std::uint32_t>(), numbers[0].as<std::uint32_t>() + part.rows);
  }

  const plan::Stage& stage_;
  std::unique_ptr<Operator> match_;
  std::size_t batch_rows_;
  state::SavedTable saved_;
  state::RowLog log_;
  std::vector<columns::Batch> arrived_;  ///< Until the left side has ended.
  bool was_restored_ = false;
  columns::Batch rows_;
  bool ascends_ = false;
  PinnedIndex index_;

  // In this round:
  columns::RowList chosen_;
  bool replays_all_ = false;
  std::size_t due_ = 0;
  std::size_t replayed_ = 0;
};

}  // namespace

std::unique_ptr<Operator> drive_from_right(const Context& context, std::size_t keys, std::unique_ptr<Operator> match) {
  return std::make_unique<DrivenMatch>(context, keys, std::move(match));
}

}  // namespace cleave::operators
