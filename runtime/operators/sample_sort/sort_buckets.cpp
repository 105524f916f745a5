#include <algorithm>
#include <functional>
#include <numeric>

#include "runtime/columns/position.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/sample_sort/shared.hpp"
#include "runtime/spill/merger.hpp"
#include "runtime/spill/sorting.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/natural_merge.hpp"
#include "runtime/state/row_log.hpp"

namespace cleave::operators {
namespace {

class SortBuckets final : public Operator {
 public:
  SortBuckets(const plan::SortBuckets& action, const Context& context)
      : descending_(action.descending),
        emitted_columns_(context.stage.fields.size()),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        saved_{0, 0, columns::names_of(context.inputs[0])},
        budget_(context.budget),
        claim_(budget_, [this] { spill(); }),
        slots_(columns::Fields(context.inputs[0]).last(1)) {}

  void accept(std::size_t port, columns::Batch batch, Emitter& /*out*/) override { restore(port, 0, std::move(batch)); }

  void finish(std::size_t /*port*/, Emitter& out) override {
    deal_arrived();
    std::ranges::sort(buckets_, std::greater(), &Bucket::label);
    finished_ = true;
    claim();
    if (busy()) out.advance(columns::position_bytes(buckets_.back().first_position()));
  }

  [[nodiscard]] bool busy() const override { return finished_ && (is_in_bucket() || !buckets_.empty()); }

  void resume(Emitter& out) override {
    if (!is_in_bucket()) sort_next();
    if (merged_) {
      out.emit(*merged_->take());
    } else {
      const std::size_t rows = std::min(batch_rows_, order_.size() - released_);
      out.emit(sorted(released_, rows));
      released_ += rows;
    }
    if (is_in_bucket()) return;
    rows_ = {};
    merged_.reset();
    if (busy()) out.advance(columns::position_bytes(buckets_.back().first_position()));
  }

  [[nodiscard]] bool can_save() const override { return true; }

  void save(state::Saver& out) override {
    std::vector<columns::Batch> held = arrived_.batches();
    for (Bucket& bucket : buckets_) {
      for (const columns::Batch& piece : bucket.pieces) held.push_back(bucket.labelled(piece));
    }
    log_.save(out.state_segments(0), held, [&](const columns::Batch& batch) { out.keyed_state(saved_, batch); });
    columns::in_runs(order_.size() - released_, batch_rows_,
                     [&](std::size_t first, std::size_t rows) { out.pending_output(sorted(released_ + first, rows)); });
    save_spilled(out);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override {
    // Each piece of a bucket costs a few allocations, so the more buckets there are, the more rows are dealt at once.
    constexpr std::size_t piece_bytes = std::size_t{16} << 10;
    const columns::Column& labels = batch.columns.back();
    const columns::Rows slots = slots_.insert({batch.rows, {labels}});
    for (std::size_t row = 0; buckets_.size() < slots_.size(); ++row) {
      if (slots[row] == buckets_.size()) buckets_.push_back({labels.as<std::int64_t>()[row]});
    }
    arrived_slots_.insert(arrived_slots_.end(), slots.begin(), slots.end());
    arrived_.add(std::move(batch));
    if (arrived_.bytes() >= std::max(columns::batch_bytes / 2, piece_bytes * buckets_.size())) deal_arrived();
    claim();
  }

 private:
  struct Bucket {
    std::int64_t label = 0;
    std::vector<columns::Batch> pieces{};  ///< Without the column of labels.
    columns::Batch labels{};               ///< Shared by the pieces when they are saved.
    std::size_t bytes = 0;                 ///< Of the pieces.
    std::optional<spill::Run> spilled{};

    [[nodiscard]] std::int64_t first_position() const { return label << plan::SortBuckets::block_bits; }

    /// Any piece, or nothing if it has none left.
    std::optional<columns::Batch> take() {
      if (pieces.empty()) return spilled ? spilled->take() : std::nullopt;
      columns::Batch piece = std::move(pieces.back());
      pieces.pop_back();
      return piece;
    }

    columns::Batch labelled(columns::Batch piece) {
      if (labels.rows < piece.rows) labels = {2 * piece.rows, {integer_column(std::vector(2 * piece.rows, label))}};
      piece.columns.push_back(labels.columns[0]);
      return piece;
    }
  };

  void deal_arrived() {
    std::vector<columns::Batch> batches = arrived_.take();
    if (batches.empty()) return;
    for (columns::Batch& batch : batches) batch.columns.pop_back();
    std::vector<columns::Batch> pieces = columns::partition(batches, arrived_slots_, buckets_.size());
    arrived_slots_.clear();
    for (std::size_t slot = 0; slot < pieces.size(); ++slot) {
      if (pieces[slot].rows == 0) continue;
      const std::size_t bytes = columns::weigh(pieces[slot]);
      buckets_[slot].pieces.push_back(columns::compact(std::move(pieces[slot])));
      buckets_[slot].bytes += bytes;
      dealt_bytes_ += bytes;
    }
  }

  void claim() { claim_.hold(dealt_bytes_ + arrived_.bytes()); }

  void spill() {
    deal_arrived();
    for (Bucket& bucket : buckets_) {
      if (bucket.pieces.empty()) continue;
      if (!bucket.spilled) bucket.spilled.emplace(*budget_);
      bucket.spilled->add(columns::concatenate(std::exchange(bucket.pieces, {})));
      bucket.spilled->flush();
      bucket.bytes = 0;
    }
    dealt_bytes_ = 0;
    claim();
  }

  void save_spilled(state::Saver& out) {
    std::vector<spill::Piece> pieces;
    std::vector<std::int64_t> labels;
    for (Bucket& bucket : buckets_) {
      if (bucket.spilled) bucket.spilled->list(pieces);
      labels.resize(pieces.size(), bucket.label);
    }
    piece_log_.save(out.state_segments(0), pieces, [&](std::size_t piece) {
      out.keyed_state(saved_, Bucket{labels[piece]}.labelled(pieces[piece].read()));
    });
    pieces.clear();
    if (merged_) merged_->list(pieces);
    merged_log_.save(out.output_segments(), pieces,
                     [&](std::size_t piece) { out.pending_output(pieces[piece].read()); });
  }

  [[nodiscard]] bool is_in_bucket() const { return merged_ ? !merged_->empty() : released_ < order_.size(); }

  /// Takes as much of the bucket as can be sorted in memory. The batch is empty if nothing was left.
  columns::Batch take_part(Bucket& bucket) const {
    // Keys, their order and a copy of the cells take a few times what the rows do.
    const std::size_t most = budget_ != nullptr ? budget_->bytes() / 6 : SIZE_MAX;
    const bool fits = bucket.bytes + (bucket.spilled ? bucket.spilled->bytes() : 0) <= most;
    std::vector<columns::Batch> pieces;
    for (std::size_t bytes = 0; bytes <= most;) {
      std::optional<columns::Batch> piece = bucket.take();
      if (!piece) break;
      if (!fits) bytes += columns::weigh(*piece);
      pieces.push_back(std::move(*piece));
    }
    return pieces.empty() ? columns::Batch() : columns::concatenate(pieces);
  }

  static void require_few(std::size_t rows) {
    if (rows >> plan::SortBuckets::block_bits == 0) return;
    throw RunError("error: over 4 billion rows of a sort have keys that start alike; sort by shorter keys");
  }

  void sort_next() {
    Bucket bucket = std::move(buckets_.back());
    buckets_.pop_back();
    dealt_bytes_ -= bucket.bytes;
    claim();
    first_position_ = bucket.first_position();
    rows_ = take_part(bucket);
    const bool has_ties = rows_.columns.size() > emitted_columns_;
    if (!bucket.pieces.empty() || (bucket.spilled && !bucket.spilled->empty())) return sort_on_disk(bucket, has_ties);
    require_few(rows_.rows);
    const columns::Column* const ties = has_ties ? &rows_.columns.back() : nullptr;
    std::optional<columns::RowList> merged = state::natural_merge(rows_, descending_, ties);
    order_ =
        merged ? std::move(*merged) : state::radix_sort(state::encode_sort_keys(rows_, descending_, ties), rows_.rows);
    rows_.columns.resize(emitted_columns_);
    released_ = 0;
  }

  /// The merge goes to disk once more, so that a checkpoint finds the rows with their positions.
  void sort_on_disk(Bucket& bucket, bool has_ties) {
    std::vector<spill::Run> runs;
    for (; rows_.rows != 0; rows_ = take_part(bucket)) {
      runs.push_back(spill::sorted_run(*budget_, std::exchange(rows_, {}), descending_, has_ties));
    }
    merged_.emplace(*budget_);
    for (spill::Merger merger(*budget_, std::move(runs)); !merger.empty();) {
      columns::Batch batch = merger.take();
      batch.columns.resize(emitted_columns_);
      merged_->add(placed(std::move(batch), merged_->rows()));
      require_few(merged_->rows());
    }
  }

  [[nodiscard]] columns::Batch sorted(std::size_t first, std::size_t rows) const {
    return placed(columns::gather(rows_, columns::Rows(order_).subspan(first, rows)), first);
  }

  /// Gives positions to rows that come after so many of their bucket.
  [[nodiscard]] columns::Batch placed(columns::Batch batch, std::size_t first) const {
    auto* const positions =
        batch.position.emplace(columns::Column::make({columns::Scalar::I64}, batch.rows)).as<std::int64_t>();
    std::iota(positions, positions + batch.rows, first_position_ + static_cast<std::int64_t>(first));
    return batch;
  }

  std::vector<std::uint8_t> descending_;
  std::size_t emitted_columns_;
  std::size_t batch_rows_;
  state::SavedTable saved_;
  state::BatchLog log_;
  spill::PieceLog piece_log_;
  spill::PieceLog merged_log_;
  spill::Budget* budget_;
  spill::Claim claim_;

  state::KeySet slots_;
  GatheredBatches arrived_;
  columns::RowList arrived_slots_;
  std::vector<Bucket> buckets_;  ///< By slot; once it has finished, with the next to be sorted last.
  std::size_t dealt_bytes_ = 0;  ///< Of their pieces in memory.
  bool finished_ = false;

  // The bucket that is being emitted.
  columns::Batch rows_;
  columns::RowList order_;
  std::size_t released_ = 0;
  std::int64_t first_position_ = 0;
  std::optional<spill::Run> merged_;  ///< In place of `rows_`, if it was too large for memory.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::SortBuckets& action, const Context& context) {
  return std::make_unique<SortBuckets>(action, context);
}

}  // namespace cleave::operators
