#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/aggregates/open_groups.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/operators/forgetting.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/tallies.hpp"

namespace cleave::operators {
namespace {

/// Only floats have more than one form of a key.
columns::Column canonical_keys(const columns::Column& column, std::size_t rows) {
  if (!is_float(column.type.scalar)) return column;
  const columns::EncodedRows encoded({&column, columns::Collation::Key}, rows);
  std::vector<const char*> cursors(rows);
  for (std::size_t row = 0; row < rows; ++row) cursors[row] = encoded[row].data();
  return columns::decode(column.type, columns::Collation::Key, cursors);
}

/// Every key has a tally. With aggregates, a key also has accumulators from its first counted row to its last.
class Quorum final : public Operator {
 public:
  Quorum(const plan::Quorum& action, const Context& context)
      : action_(action),
        group_{action.keys, action.aggregates},
        fields_(context.inputs[0]),
        stage_(context.stage),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        tallies_(state::make_tallies(action_, context.keys(0, action.keys), context.worker_id.shard)) {
    if (action.aggregates.empty()) return;
    open_.emplace(context.keys(0, action.keys),
                  aggregates::OpenGroups(group_, std::span(stage_.fields).subspan(action.keys)));
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    rest_ = std::move(batch);
    resume(out);
  }

  [[nodiscard]] bool busy() const override { return rest_.rows != 0; }

  void resume(Emitter& out) override {
    const std::size_t rows = std::min(rest_.rows, batch_rows_);
    const columns::Batch batch = columns::slice(rest_, 0, rows);
    rest_ = rows == rest_.rows ? columns::Batch() : columns::slice(rest_, rows, rest_.rows - rows);
    tallies_->count(batch, votes_);
    columns::Batch reached = open_ ? aggregate(batch) : keys_reached(batch);
    if (stage_.positioned && batch.position) reached.position = columns::gather(*batch.position, votes_.reached);
    if (reached.rows != 0) out.emit(std::move(reached));
    if (const std::size_t taken = votes_.taken; taken < batch.rows) {
      rest_ = {};
      return out.fail({ir::Fault::TooManyRows, stage_.span,
                       columns::describe_row(std::span(fields_).first(action_.keys), batch, taken),
                       columns::position_bytes(batch, taken), columns::describe_row(fields_, batch, taken)});
    }
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return tallies_->size(); }

  void save(state::Saver& out) override {
    tallies_->save(out);
    if (open_) open_->save(out, 0, saved_accumulators);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t kind, columns::Batch batch) override {
    if (kind == saved_accumulators) {
      open_.value().restore(batch);
    } else {
      tallies_->restore(batch);
    }
  }

 private:
  static constexpr std::uint8_t saved_accumulators = 1;

  [[nodiscard]] columns::Batch keys_reached(const columns::Batch& batch) const {
    columns::Batch keys{votes_.reached.size()};
    keys.columns.reserve(stage_.fields.size());
    for (const columns::Column& column : std::span(batch.columns).first(action_.keys)) {
      keys.columns.push_back(canonical_keys(columns::gather(column, votes_.reached), votes_.reached.size()));
    }
    return keys;
  }

  /// Accumulates the counted rows, and gives the keys that they have brought to the count, with their results.
  columns::Batch aggregate(const columns::Batch& batch) {
    if (votes_.counted.empty()) return {};
    const columns::Batch counted = columns::keep_rows(batch, votes_.counted);
    const columns::Rows slots = open_->insert(counted);
    open_->values().add(counted, slots);
    if (votes_.reached.empty()) return {};
    // Both lists ascend, and each row that reaches the count is counted.
    columns::RowList complete(votes_.reached.size());
    for (std::size_t index = 0, found = 0; found < complete.size(); ++index) {
      complete[found] = slots[index];
      found += votes_.counted[index] == votes_.reached[found] ? 1 : 0;
    }
    columns::Batch results = keys_reached(batch);
    open_->values().emit(complete, results.columns);
    open_->erase(complete);
    return results;
  }

  plan::Quorum action_;
  plan::Group group_;
  std::vector<ir::Field> fields_;
  const plan::Stage& stage_;
  std::size_t batch_rows_;
  std::unique_ptr<state::Tallies> tallies_;
  std::optional<state::KeyedState<aggregates::OpenGroups>> open_;
  columns::Batch rest_;  ///< The rows that it has accepted, and not yet counted.
  state::Votes votes_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Quorum& action, const Context& context) {
  return forgetting_in_memory(context, action.keys, maker_of<Quorum>(action, context));
}

}  // namespace cleave::operators
