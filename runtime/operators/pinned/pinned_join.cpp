#include <span>
#include <utility>
#include <vector>

#include "runtime/operators/pinned/pinned_index.hpp"
#include "runtime/operators/pinned/pinned_matches.hpp"

namespace cleave::operators {
namespace {

/// Saves what any other join with that `kept_port` would.
class PinnedJoin final : public Operator {
 public:
  PinnedJoin(const plan::Join& action, const Context& context)
      : kept_(context.stage.kept_port.value()),
        key_count_(action.keys),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        fields_(context.stage.fields),
        unread_(context.unread),
        index_(context, action.keys, std::span(context.inputs[kept_]).subspan(unstored_columns())),
        blanks_(fields_.size()) {
    unread_.resize(fields_.size());
  }

  [[nodiscard]] bool wants(std::size_t port) const override { return port == kept_ || index_.is_finished(); }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    if (port == kept_) return store(batch);
    index_.match(batch);
    if (!busy()) return;
    if (port == 1) batch.columns.erase(batch.columns.begin(), batch.columns.begin() + key_count_);
    batch_ = std::move(batch);
    resume(out);
  }

  void finish(std::size_t port, Emitter& /*out*/) override {
    if (port == kept_) index_.finish();
  }

  bool rewind() override {
    index_.end_round();
    return true;
  }

  [[nodiscard]] bool busy() const override { return index_.has_matches(); }

  void resume(Emitter& out) override {
    const PinnedIndex::Part part = index_.take(batch_rows_);
    columns::Batch pairs{part.rows};
    pairs.columns.reserve(fields_.size());
    if (kept_ == 0) index_.copy(part, pairs.columns);
    const bool one_each = part.runs.size() == batch_.rows && part.rows == batch_.rows;
    for (const columns::Column& column : batch_.columns) {
      const std::size_t place = pairs.columns.size();
      pairs.columns.push_back(one_each         ? column
                              : unread_[place] ? blank(place)
                                               : state::repeat_cells(column, part.runs, part.rows));
    }
    if (kept_ == 1) index_.copy(part, pairs.columns);
    if (!busy()) batch_ = {};
    out.emit(std::move(pairs));
  }

  void save(state::Saver& out) override { index_.save(out, kept_, kept_ == 1); }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { store(batch); }

 private:
  /// Left rows keep their keys, which must come out as they came in.
  [[nodiscard]] std::size_t unstored_columns() const { return kept_ == 1 ? key_count_ : 0; }

  void store(const columns::Batch& batch) {
    index_.add(batch, {batch.columns.begin() + unstored_columns(), batch.columns.end()});
  }

  /// Stands in for a column that nothing reads.
  const columns::Column& blank(std::size_t place) {
    if (!blanks_[place].cells) blanks_[place] = columns::Column::make(fields_[place].type, batch_rows_);
    return blanks_[place];
  }

  std::size_t kept_;
  std::size_t key_count_;
  std::size_t batch_rows_;
  columns::Fields fields_;
  std::vector<bool> unread_;
  PinnedIndex index_;
  columns::Batch batch_;  ///< The one whose matches are being emitted.
  std::vector<columns::Column> blanks_;
};

}  // namespace

std::unique_ptr<Operator> make_pinned_join(const plan::Join& action, const Context& context) {
  return std::make_unique<PinnedJoin>(action, context);
}

}  // namespace cleave::operators
