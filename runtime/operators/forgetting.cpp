#include "runtime/operators/forgetting.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "runtime/columns/compaction.hpp"
#include "runtime/state/watermarked_keys.hpp"

namespace cleave::operators {
namespace {

/// These rows, with copies of their long texts and arrays. Saved rows may borrow those, or share memory with others.
columns::Batch copy_of_rows(const columns::Batch& batch, columns::Rows rows) {
  columns::Batch copy = columns::gather(batch, rows);
  const auto copy_values = [&](columns::Column& column) {
    if (!column.type.is_array() && column.type.scalar != columns::Scalar::Str) return;
    const auto arena = std::make_shared<columns::Arena>();
    columns::copy_payload(column.type, column.cells.get(), copy.rows, *arena);
    column.payload = arena;
  };
  std::ranges::for_each(copy.columns, copy_values);
  if (copy.position) copy_values(*copy.position);
  return copy;
}

/// Restores into an operator those rows of another whose keys have not passed.
class Survivors final : public state::Saver {
 public:
  Survivors(state::WatermarkedKeys& keys, Operator& heir) : keys_(keys), heir_(heir) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }

  void keyed_state(const state::SavedTable& table, columns::Batch batch) override {
    if (batch.rows == 0) return;
    const columns::RowList kept = keys_.unpassed_rows(batch);
    if (kept.empty()) return;
    batch = copy_of_rows(batch, kept);
    keys_.note(batch);
    rows_ += batch.rows;
    heir_.restore(table.port, table.kind, std::move(batch));
  }

  void broadcast_state(const state::SavedTable& /*table*/, columns::Batch /*batch*/) override {
    throw InternalError("an operator that forgets keys has state without keys");
  }

  void pending_output(columns::Batch batch) override {
    ensure(batch.rows == 0, "an operator that forgets keys has no rows to emit unless it is busy");
  }

  void erased_keys(const state::SavedTable& /*table*/, columns::Batch /*keys*/) override {
    throw InternalError("keys were erased outside a segment");
  }

 private:
  state::WatermarkedKeys& keys_;
  Operator& heir_;
  std::size_t rows_ = 0;
};

/// Works as a copying collector does, so no table needs a way to erase a key, or to free its texts. It *collects* only
/// after twice as many rows as survived the last time, which keeps the cost of a row constant.
class Forgetting final : public Operator {
 public:
  Forgetting(const Context& context, const std::vector<std::size_t>& columns, OperatorMaker make)
      : make_(std::move(make)),
        inner_(make_()),
        keys_(columns),
        ports_(context.stage.inputs.size()),
        fewest_rows_(batches_between_collections *
                     std::min(context.epoch_rows, columns::rows_per_batch(context.stage.fields))) {}

  [[nodiscard]] bool wants(std::size_t port) const override { return inner_->wants(port); }
  [[nodiscard]] bool can_wait(std::size_t port) const override { return inner_->can_wait(port); }
  [[nodiscard]] bool answers_at_once() const override { return inner_->answers_at_once(); }
  [[nodiscard]] const UnsettledRows* unsettled() const override { return inner_->unsettled(); }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    note(batch);
    inner_->accept(port, std::move(batch), out);
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t port, std::size_t column) override {
    return inner_->awaited(port, column);
  }

  void finish(std::size_t port, Emitter& out) override {
    ports_[port].is_finished = true;
    inner_->finish(port, out);
  }

  void watermark(std::size_t port, std::size_t column, std::int64_t time, Emitter& out) override {
    ports_[port].watermarks[column] = time;
    inner_->watermark(port, column, time, out);
    keys_.raise(column, lowest_watermark(column));
    must_collect_ = new_rows_ >= std::max(fewest_rows_, 2 * survivors_) && keys_.has_passed_some();
  }

  void frontier(const std::string& bytes, Emitter& out) override { inner_->frontier(bytes, out); }

  [[nodiscard]] bool busy() const override { return must_collect_ || inner_->busy(); }
  void resume(Emitter& out) override { inner_->busy() ? inner_->resume(out) : collect(out); }

  [[nodiscard]] bool can_save() const override { return inner_->can_save(); }
  bool flush(Emitter& out) override { return inner_->flush(out); }
  [[nodiscard]] std::optional<std::size_t> key_count() const override { return inner_->key_count(); }
  void save(state::Saver& out) override { inner_->save(out); }
  [[nodiscard]] std::uint32_t state_version() const override { return inner_->state_version(); }

  void restore(std::size_t port, std::uint8_t kind, columns::Batch batch) override {
    note(batch);
    inner_->restore(port, kind, std::move(batch));
  }

 private:
  static constexpr std::size_t batches_between_collections = 4;

  struct Port {
    std::map<std::size_t, std::int64_t> watermarks;  ///< By column.
    bool is_finished = false;
  };

  void note(const columns::Batch& batch) {
    keys_.note(batch);
    new_rows_ += batch.rows;
  }

  [[nodiscard]] std::int64_t lowest_watermark(std::size_t column) const {
    std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
    for (const Port& port : ports_) {
      if (port.is_finished) continue;
      const auto found = port.watermarks.find(column);
      lowest =
          std::min(lowest, found != port.watermarks.end() ? found->second : std::numeric_limits<std::int64_t>::min());
    }
    return lowest;
  }

  void collect(Emitter& out) {
    std::unique_ptr<Operator> heir = make_();
    keys_.clear();
    Survivors survivors(keys_, *heir);
    inner_->save(survivors);
    inner_ = std::move(heir);
    survivors_ = survivors.rows();
    new_rows_ = 0;
    must_collect_ = false;
    repeat_promises(out);
  }

  /// The heir learns again what each port has promised. That gives it little to do, since the other had done it all.
  void repeat_promises(Emitter& out) {
    const auto settle = [&] {
      while (inner_->busy()) inner_->resume(out);
    };
    for (std::size_t port = ports_.size(); port-- > 0;) {
      for (const auto& [column, time] : ports_[port].watermarks) {
        settle();
        inner_->watermark(port, column, time, out);
      }
      if (!ports_[port].is_finished) continue;
      settle();
      inner_->finish(port, out);
    }
  }

  OperatorMaker make_;
  std::unique_ptr<Operator> inner_;
  state::WatermarkedKeys keys_;
  std::vector<Port> ports_;
  std::size_t fewest_rows_;
  std::size_t new_rows_ = 0;   ///< Since it last collected.
  std::size_t survivors_ = 0;  ///< The saved rows that it kept then.
  bool must_collect_ = false;
};

}  // namespace

std::vector<std::size_t> watermarked_keys(const plan::Stage& stage, std::size_t keys) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < keys && !stage.inputs.empty(); ++column) {
    const auto has_it = [&](const plan::Port& port) { return std::ranges::count(port.watermarks, column) != 0; };
    if (std::ranges::all_of(stage.inputs, has_it)) columns.push_back(column);
  }
  return columns;
}

std::unique_ptr<Operator> forgetting_in_memory(const Context& context, std::size_t keys, OperatorMaker make) {
  const std::vector<std::size_t> columns = watermarked_keys(context.stage, keys);
  if (columns.empty()) return make();
  return std::make_unique<Forgetting>(context, columns, std::move(make));
}

std::unique_ptr<Operator> forgetting(const Context& context, std::size_t keys, OperatorMaker make) {
  return spilling(context, keys,
                  [&context, keys, make = std::move(make)] { return forgetting_in_memory(context, keys, make); });
}

}  // namespace cleave::operators
