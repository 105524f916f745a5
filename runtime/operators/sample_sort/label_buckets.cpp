#include <algorithm>
#include <deque>
#include <map>

#include "runtime/operators/operator.hpp"
#include "runtime/operators/sample_sort/shared.hpp"
#include "runtime/spill/run.hpp"
#include "runtime/state/natural_merge.hpp"
#include "runtime/state/row_log.hpp"
#include "runtime/state/splitters.hpp"

namespace cleave::operators {
namespace {

class LabelBuckets final : public Operator {
 public:
  LabelBuckets(const plan::LabelBuckets& action, const Context& context)
      : descending_(action.descending),
        has_ties_(context.stage.fields.size() == context.inputs[0].size() + 2),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        scatter_(context.worker_id.shard),
        saved_rows_{0, 0, columns::names_of(context.stage.fields)},
        saved_splitters_{1, 0, columns::names_of(context.inputs[1])},
        claim_(context.budget, [this] { spill(); }) {
    if (context.budget != nullptr) spilled_.emplace(*context.budget);
    saved_rows_.names.pop_back();
  }

  void accept(std::size_t port, columns::Batch batch, Emitter& /*out*/) override {
    if (port == 0 && has_ties_) batch.columns.push_back(std::exchange(batch.position, std::nullopt).value());
    restore(port, 0, std::move(batch));
  }

  void finish(std::size_t /*port*/, Emitter& /*out*/) override {
    if (--open_ != 0) return;
    join_arrived();
    claim_.hold(held_bytes_);
    std::map<std::int64_t, std::string_view> by_label;
    for (const columns::Batch& batch : chosen_) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        by_label[batch.columns[1].as<std::int64_t>()[row]] = batch.columns[0].as<columns::Text>()[row].view();
      }
    }
    std::vector<std::string> keys;
    for (const auto& [label, key] : by_label) {
      labels_.push_back(label);
      keys.emplace_back(key);
    }
    splitters_.emplace(keys);
  }

  [[nodiscard]] bool busy() const override {
    return splitters_ && (!held_.empty() || (spilled_ && !spilled_->empty()));
  }

  void resume(Emitter& out) override {
    columns::Batch batch = take_next();
    const columns::Column labels = columns::Column::make({columns::Scalar::I64}, batch.rows);
    auto* const cells = labels.as<std::int64_t>();
    // Rows that come roughly in order are labelled a stretch at a time. After two failures in a row, none is tried.
    constexpr std::size_t stretch = 256;
    std::size_t done = 0;
    for (std::size_t first = 0; first < batch.rows && first < done + 2 * stretch; first += stretch) {
      const std::size_t count = std::min(stretch, batch.rows - first);
      const std::optional<std::uint32_t> rank = shared_rank(batch.columns[0], first, count);
      if (!rank) continue;
      label_each(batch, done, first, cells);
      std::fill_n(cells + first, count, labels_[*rank]);
      done = first + count;
    }
    label_each(batch, done, batch.rows, cells);
    batch.columns.push_back(labels);
    out.emit(std::move(batch));
  }

  [[nodiscard]] bool can_save() const override { return true; }

  void save(state::Saver& out) override {
    std::vector<columns::Batch> rows = arrived_.batches();
    rows.insert(rows.end(), held_.begin(), held_.end());
    log_.save(out.state_segments(0), rows, [&](const columns::Batch& batch) { out.keyed_state(saved_rows_, batch); });
    if (spilled_ && out.takes(0, spilled_->rows())) {
      std::vector<spill::Piece> pieces;
      spilled_->list(pieces);
      piece_log_.save(out.state_segments(0), pieces,
                      [&](std::size_t piece) { out.keyed_state(saved_rows_, pieces[piece].read()); });
    }
    std::size_t splitters = 0;
    for (const columns::Batch& batch : chosen_) splitters += batch.rows;
    if (!out.takes(1, splitters)) return;
    for (const columns::Batch& batch : chosen_) out.keyed_state(saved_splitters_, batch);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t port, std::uint8_t /*kind*/, columns::Batch batch) override {
    constexpr std::size_t held_batch_bytes = columns::batch_bytes / 4;
    if (port == 1) return chosen_.push_back(columns::compact(std::move(batch)));
    columns::in_runs(batch.rows, batch_rows_, [&](std::size_t first, std::size_t count) {
      arrived_.add(columns::slice(batch, first, count));
      if (arrived_.bytes() >= held_batch_bytes) join_arrived();
    });
    claim_.hold(held_bytes_ + arrived_.bytes());
  }

 private:
  /// The rank of all these rows, if their first keys alone show that they have the same.
  [[nodiscard]] std::optional<std::uint32_t> shared_rank(const columns::Column& key, std::size_t first,
                                                         std::size_t count) const {
    if (descending_.empty() || !state::is_plain_integer(key.type)) return std::nullopt;
    const auto* const cells = key.as<const std::int64_t>() + first;
    std::int64_t least = cells[0];
    std::int64_t most = cells[0];
    for (const std::int64_t cell : std::span(cells, count)) {
      least = std::min(least, cell);
      most = std::max(most, cell);
    }
    if (descending_[0] != 0) return splitters_->shared_rank(~columns::to_ordered(most), ~columns::to_ordered(least));
    return splitters_->shared_rank(columns::to_ordered(least), columns::to_ordered(most));
  }

  void label_each(const columns::Batch& batch, std::size_t first, std::size_t end, std::int64_t* labels) {
    if (first == end) return;
    const columns::Batch rows = columns::slice(batch, first, end - first);
    const columns::Column ties = has_ties_ ? rows.columns.back() : scatter_.ties(rows.rows);
    for (const std::uint32_t rank : splitters_->rank(state::encode_sort_keys(rows, descending_, &ties), rows.rows)) {
      labels[first++] = labels_[rank];
    }
  }

  /// The copy holds no more memory than its rows need.
  void join_arrived() {
    if (arrived_.batches().empty()) return;
    held_.push_back(columns::compact(columns::concatenate(arrived_.take())));
    held_bytes_ += columns::weigh(held_.back());
  }

  /// Rows in memory go first, which makes room for their buckets.
  columns::Batch take_next() {
    if (held_.empty()) return *spilled_->take();
    columns::Batch batch = std::move(held_.front());
    held_.pop_front();
    claim_.hold(held_bytes_ -= columns::weigh(batch));
    return batch;
  }

  /// Writes a part, and is asked again if that was not enough.
  void spill() {
    join_arrived();
    for (const std::size_t kept = held_bytes_ - held_bytes_ / 8; !held_.empty() && held_bytes_ >= kept;)
      spilled_->add(take_next());
    claim_.hold(held_bytes_);
  }

  std::vector<std::uint8_t> descending_;
  bool has_ties_;
  std::size_t batch_rows_;
  Scatter scatter_;
  state::SavedTable saved_rows_;
  state::SavedTable saved_splitters_;
  state::BatchLog log_;
  spill::PieceLog piece_log_;
  spill::Claim claim_;

  GatheredBatches arrived_;
  std::deque<columns::Batch> held_;
  std::size_t held_bytes_ = 0;
  std::optional<spill::Run> spilled_;
  std::vector<columns::Batch> chosen_;  ///< The splitters as they came.
  std::size_t open_ = 2;
  std::optional<state::Splitters> splitters_;
  std::vector<std::int64_t> labels_{0};  ///< By the number of splitters below a key.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::LabelBuckets& action, const Context& context) {
  return std::make_unique<LabelBuckets>(action, context);
}

}  // namespace cleave::operators
