// The operator that emits the changes of a table.

#include <memory>
#include <utility>
#include <vector>

#include "runtime/operators/tables/table_operators.hpp"
#include "runtime/state/indexed_table.hpp"
#include "runtime/state/table_journal.hpp"

namespace cleave::operators {
namespace {

/// It lasts as long as the table does. A resumed job makes it anew, as it does the stages that it feeds.
class TableChanges final : public VersionFirst {
 public:
  TableChanges(const Context& context, state::IndexedTable& table) : VersionFirst(0, context, table) {}

  void accept(std::size_t /*port*/, columns::Batch /*batch*/, Emitter& /*out*/) override {
    throw InternalError("rows came in a version of a table");
  }

  [[nodiscard]] bool busy() const override { return !changes_.empty(); }

  void resume(Emitter& out) override {
    out.emit(std::move(changes_.back()));
    changes_.pop_back();
  }

 private:
  void start(Emitter& /*out*/) override {
    if (!journal_) journal_ = table_.start_journal(wanted_columns());
    changes_ = journal_->take();
  }

  std::shared_ptr<state::TableJournal> journal_;
  std::vector<columns::Batch> changes_;
};

}  // namespace

std::unique_ptr<Operator> make_table_operator(const plan::TableChanges& /*action*/, const Context& context,
                                              state::IndexedTable& table) {
  return std::make_unique<TableChanges>(context, table);
}

}  // namespace cleave::operators
