#include <utility>

#include "runtime/operators/tables/table_operators.hpp"
#include "runtime/state/indexed_table.hpp"

namespace cleave::operators {
namespace {

class TableEdit final : public VersionFirst {
 public:
  TableEdit(const plan::TableEdit& action, const Context& context, state::IndexedTable& table)
      : VersionFirst(0, context, table), action_(action) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& /*out*/) override {
    batch.position.reset();
    table_.propose(action_.place, action_.edit, std::move(batch));
  }

 private:
  plan::TableEdit action_;
};

}  // namespace

std::unique_ptr<Operator> make_table_operator(const plan::TableEdit& action, const Context& context,
                                              state::IndexedTable& table) {
  return std::make_unique<TableEdit>(action, context, table);
}

}  // namespace cleave::operators
