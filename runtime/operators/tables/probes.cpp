// The matches whose right side is a table, which they probe in place.

#include <utility>

#include "runtime/operators/lookup_answers.hpp"
#include "runtime/operators/tables/table_operators.hpp"
#include "runtime/state/indexed_table.hpp"

namespace cleave::operators {
namespace {

class TableLookup final : public VersionFirst {
 public:
  TableLookup(const plan::TableLookup& action, const Context& context, state::IndexedTable& table)
      : VersionFirst(1, context, table), answers_({table.keys(), action.unmatched, action.scattered}, context) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    const columns::Rows found = table_.find(batch);
    answers_.answer(std::move(batch), found, out, [this](columns::Rows slots, std::vector<columns::Column>& made) {
      table_.gather(slots, table_.rows().first_rows(slots, rows_), wanted_columns().subspan(table_.keys()), made);
    });
  }

 private:
  /// A repeated key fails whether or not a row asks for it.
  void start(Emitter& out) override {
    const columns::RowList repeated = table_.rows().repeated_slots();
    if (repeated.empty()) return;
    const columns::Rows slot = columns::Rows(repeated).first(1);
    columns::Batch row{1};
    table_.gather(slot, table_.rows().first_rows(slot, rows_), wanted_columns(), row.columns);
    out.fail(answers_.fault(ir::Fault::RepeatedKey, 1, row, 0));
  }

  LookupAnswers answers_;
  columns::RowList rows_;
};

class TableWithout final : public VersionFirst {
 public:
  TableWithout(bool within, const Context& context, state::IndexedTable& table)
      : VersionFirst(1, context, table), within_(within) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    drop_unused_positions(batch, stage_);
    const columns::Rows slots = table_.find(batch);
    const columns::RowList kept =
        columns::rows_where(batch.rows, [&](std::size_t row) { return (slots[row] != state::absent) == within_; });
    out.emit(columns::keep_rows(std::move(batch), kept));
  }

 private:
  bool within_;
};

class TableJoin final : public VersionFirst {
 public:
  TableJoin(bool outer, const Context& context, state::IndexedTable& table)
      : VersionFirst(1, context, table), outer_(outer), batch_rows_(columns::rows_per_batch(stage_.fields)) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    batch.position.reset();
    const columns::Rows slots = table_.find(batch);
    slots_.assign(slots.begin(), slots.end());
    left_ = std::move(batch);
    cursor_ = {};
    resume(out);
  }

  [[nodiscard]] bool busy() const override { return cursor_.index < slots_.size(); }

  void resume(Emitter& out) override {
    table_.rows().walk(slots_, cursor_, batch_rows_, outer_, found_);
    columns::Batch pairs = columns::gather(left_, found_.indices);
    table_.gather(found_.slots, found_.rows, wanted_columns().subspan(table_.keys()), pairs.columns);
    if (outer_) append_matched(pairs, found_.slots);
    if (!busy()) left_ = {};
    out.emit(std::move(pairs));
  }

 private:
  bool outer_;
  std::size_t batch_rows_;
  columns::Batch left_;
  columns::RowList slots_;  ///< Of each left row.
  state::TableRows::Cursor cursor_;
  state::TableRows::Found found_;
};

}  // namespace

std::unique_ptr<Operator> make_table_operator(const plan::TableLookup& action, const Context& context,
                                              state::IndexedTable& table) {
  return std::make_unique<TableLookup>(action, context, table);
}

std::unique_ptr<Operator> make_table_operator(const plan::TableWithout& action, const Context& context,
                                              state::IndexedTable& table) {
  return std::make_unique<TableWithout>(action.within, context, table);
}

std::unique_ptr<Operator> make_table_operator(const plan::TableJoin& action, const Context& context,
                                              state::IndexedTable& table) {
  return std::make_unique<TableJoin>(action.outer, context, table);
}

}  // namespace cleave::operators
