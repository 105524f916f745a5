#include "runtime/worker/changes/carried_rows.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

namespace cleave::worker {
namespace {

std::vector<ir::Type> carried_types(const std::vector<ir::Field>& fields) {
  std::vector<ir::Type> types;
  std::ranges::transform(fields, std::back_inserter(types), &ir::Field::type);
  return types;
}

void for_each_batch(const LoopBuffer& buffer, const auto& visit) {
  for (const Item& item : buffer.items) {
    if (const auto* batch = std::get_if<columns::Batch>(&item)) visit(*batch);
  }
}

void refill(LoopBuffer& buffer, std::vector<columns::Batch> batches) {
  buffer.items.clear();
  std::ranges::move(batches, std::back_inserter(buffer.items));
  buffer.items.emplace_back(Ending::Whole);
}

}  // namespace

CarriedRows::CarriedRows(Carried& carried, const std::vector<ir::Field>& fields)
    : carried_(carried), types_(carried_types(fields)) {}

void CarriedRows::advance() {
  if (std::exchange(is_first_round_, false)) {
    for_each_batch(carried_.current, [&](const columns::Batch& rows) { rows_.add(rows, 1); });
    rows_.commit();
    for_each_batch(carried_.current, [&](const columns::Batch& rows) { rows_.add(rows, -1); });
  }
  for_each_batch(carried_.next, [&](const columns::Batch& changes) { rows_.add(changes); });
  carried_.next.items.clear();
  refill(carried_.current, rows_.take_changes());
}

void CarriedRows::materialise() {
  carried_.next.items.clear();
  if (!is_first_round_) refill(carried_.current, rows_.rows());
}

std::vector<columns::Batch> CarriedRows::rows_after_round() {
  state::Multiset after(types_);
  for (const columns::Batch& rows : rows_.rows()) after.add(rows, 1);
  for_each_batch(carried_.next, [&](const columns::Batch& changes) { after.add(changes); });
  after.commit();
  return after.rows();
}

}  // namespace cleave::worker
