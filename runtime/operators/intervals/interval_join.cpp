#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/columns/selection.hpp"
#include "runtime/operators/intervals/interval_side.hpp"
#include "runtime/operators/spilling/spilling.hpp"

namespace cleave::operators {
namespace {

/// Each batch meets the stored rows of the other input, and is itself stored until that ends or its watermark has
/// passed. It asks first for all of a kept input, or else of a right one that ends, and the other is then never stored.
class IntervalJoin final : public Operator {
 public:
  IntervalJoin(const plan::IntervalJoin& action, const Context& context)
      : stage_(context.stage),
        match_(action.match),
        batch_rows_(columns::rows_per_batch(stage_.fields)),
        first_(stage_.kept_port || stage_.inputs[1].blocking == ir::Blocking::No ? stage_.kept_port : 1),
        sides_{IntervalSide(match_, context, 0), IntervalSide(match_, context, 1)},
        pace_(pace_for(match_)) {}

  [[nodiscard]] bool wants(std::size_t port) const override { return !first_ || port == *first_ || finished_[*first_]; }

  [[nodiscard]] bool can_wait(std::size_t port) const override {
    return !first_ && !stage_.inputs[1 - port].watched.empty() && pace_.can_wait(port);
  }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    batch.position.reset();
    pace_.take_rows(port, batch.rows);
    if (!finished_[1 - port]) sides_[port].add(batch);
    if (sides_[1 - port].rows().size() == 0) return;
    sides_[1 - port].search_for(batch);
    if (port == 1) batch.columns.erase(batch.columns.begin(), batch.columns.begin() + match_.keys);
    batch_ = without_time(std::move(batch), port == 0 ? match_.keys : 0);
    port_ = port;
    next_row_ = 0;
    resume(out);
  }

  void watermark(std::size_t port, std::size_t column, std::int64_t time, Emitter& /*out*/) override {
    if (!is_matched_time(stage_.inputs[port], match_, column)) return;
    pace_.advance(port, time);
    sides_[1 - port].forget_for(time);
  }

  void finish(std::size_t port, Emitter& /*out*/) override {
    finished_[port] = true;
    pace_.finish(port);
    if (stage_.kept_port != 1 - port) sides_[1 - port].clear();
  }

  bool rewind() override {
    if (!stage_.kept_port) return false;
    finished_[1 - *stage_.kept_port] = false;
    sides_[1 - *stage_.kept_port].clear();
    return true;
  }

  [[nodiscard]] bool busy() const override { return batch_.rows != 0; }

  void resume(Emitter& out) override {
    IntervalSide& other = sides_[1 - port_];
    columns::RowList own;
    columns::RowList partners;
    own.reserve(std::min(batch_.rows, batch_rows_));
    partners.reserve(own.capacity());
    const auto pair_with = [&](IntervalSide::Run run) {
      const std::size_t count = std::min(run.size(), batch_rows_ - own.size());
      for (const state::Moment& moment : run.first(count)) {
        own.push_back(next_row_ - 1);
        partners.push_back(moment.row);
      }
      if (count < run.size()) unpaired_.push_back(run.subspan(count));
    };
    for (const IntervalSide::Run run : std::exchange(unpaired_, {})) pair_with(run);
    while (unpaired_.empty() && next_row_ < batch_.rows) other.each_match(next_row_++, pair_with);

    columns::Batch pairs = columns::gather(batch_, own);
    const auto own_columns = std::ssize(pairs.columns);
    other.rows().gather(partners, pairs.columns);
    if (port_ == 1) std::ranges::rotate(pairs.columns, pairs.columns.begin() + own_columns);
    if (unpaired_.empty()) batch_ = {};
    out.emit(std::move(pairs));
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override {
    return sides_[0].stored_rows() + sides_[1].stored_rows();
  }

  void save(state::Saver& out) override {
    for (IntervalSide& side : sides_) side.save(out);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t port, std::uint8_t /*kind*/, columns::Batch batch) override {
    sides_.at(port).restore(batch);
  }

 private:
  const plan::Stage& stage_;
  plan::IntervalMatch match_;
  std::size_t batch_rows_;
  std::optional<std::size_t> first_;
  std::array<IntervalSide, 2> sides_;
  SidePace pace_;
  std::array<bool, 2> finished_{};

  // The batch in hand, with only the columns that are emitted.
  std::size_t port_ = 0;
  columns::Batch batch_;
  std::uint32_t next_row_ = 0;
  std::vector<IntervalSide::Run> unpaired_;  ///< The remaining partners of the row before that.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::IntervalJoin& action, const Context& context) {
  return spilling<IntervalJoin>(action, context, action.match.keys);
}

}  // namespace cleave::operators
