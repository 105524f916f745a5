// The operators that emit rows of a table: all of them, or those of some keys.

#include <utility>

#include "runtime/operators/tables/table_operators.hpp"
#include "runtime/state/indexed_table.hpp"

namespace cleave::operators {
namespace {

/// Emits the rows of a list of slots.
class SlotReader : public VersionFirst {
 public:
  [[nodiscard]] bool busy() const final { return cursor_.index < slots_.size(); }

  void resume(Emitter& out) final {
    table_.rows().walk(slots_, cursor_, batch_rows_, false, found_);
    columns::Batch batch{found_.rows.size()};
    table_.gather(found_.slots, found_.rows, wanted_columns(), batch.columns);
    out.emit(std::move(batch));
  }

 protected:
  SlotReader(const Context& context, state::IndexedTable& table)
      : VersionFirst(0, context, table), batch_rows_(columns::rows_per_batch(context.inputs[0])) {}

  /// Leaves the last list in its place, whose room can be used again.
  void read(columns::RowList& slots) {
    slots_.swap(slots);
    cursor_ = {};
  }

 private:
  std::size_t batch_rows_;
  columns::RowList slots_;
  state::TableRows::Cursor cursor_;
  state::TableRows::Found found_;
};

class TableReplay final : public SlotReader {
 public:
  TableReplay(const Context& context, state::IndexedTable& table) : SlotReader(context, table) {}

  void accept(std::size_t /*port*/, columns::Batch /*batch*/, Emitter& /*out*/) override {
    throw InternalError("rows came in a version of a table");
  }

 private:
  void start(Emitter& /*out*/) override {
    columns::RowList all = table_.rows().filled_slots();
    read(all);
  }
};

class TableFetch final : public SlotReader {
 public:
  TableFetch(ir::Fetched fetched, const Context& context, state::IndexedTable& table)
      : SlotReader(context, table), fetched_(fetched) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    choose(fetched_ == ir::Fetched::Revised ? table_.find_with_nulls(batch) : table_.find(batch));
  }

 private:
  void start(Emitter& /*out*/) override { is_chosen_.grow_to(table_.slot_end()); }

  void choose(columns::Rows slots) {
    std::size_t count = chosen_.size();
    chosen_.resize(count + slots.size());
    for (const std::uint32_t slot : slots) {
      if (slot == state::absent) continue;
      chosen_[count] = slot;
      count += std::exchange(is_chosen_[slot], true) ? 0 : 1;
    }
    chosen_.resize(count);
  }

  void end() override {
    const std::size_t named = chosen_.size();
    if (fetched_ == ir::Fetched::Repeated) choose(table_.rows().repeated_slots());
    if (fetched_ == ir::Fetched::Revised) {
      choose(table_.unsettled());
      table_.revise(chosen_, named);
    }
    for (const std::uint32_t slot : chosen_) is_chosen_[slot] = false;
    read(chosen_);
    chosen_.clear();
  }

  ir::Fetched fetched_;
  columns::RowList chosen_;
  columns::Buffer<bool> is_chosen_;  ///< By slot.
};

}  // namespace

std::unique_ptr<Operator> make_table_operator(const plan::TableRows& /*action*/, const Context& context,
                                              state::IndexedTable& table) {
  return std::make_unique<TableReplay>(context, table);
}

std::unique_ptr<Operator> make_table_operator(const plan::TableFetch& action, const Context& context,
                                              state::IndexedTable& table) {
  return std::make_unique<TableFetch>(action.fetched, context, table);
}

}  // namespace cleave::operators
