#pragma once

#include <memory>

#include "runtime/operators/operator.hpp"

namespace cleave::state {
class IndexedTable;
}

// What stands for the operators on a table's changes while the table is replayed. Every round then brings all its rows,
// each with the weight 1, and nothing is left from the round before. The stages between them need not know.
namespace cleave::operators {

std::unique_ptr<Operator> make_replayed_operator(const plan::GroupChanges& action, const Context& context);
std::unique_ptr<Operator> make_replayed_operator(const plan::DistinctChanges& action, const Context& context);
std::unique_ptr<Operator> make_replayed_operator(const plan::ToWhole& action, const Context& context);
std::unique_ptr<Operator> make_replayed_operator(const plan::TableChanges& action, const Context& context,
                                                 state::IndexedTable& table);

}  // namespace cleave::operators
