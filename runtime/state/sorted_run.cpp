#include "runtime/state/sorted_run.hpp"

#include "runtime/state/radix_sort.hpp"

namespace cleave::state {

SortedRun::SortedRun(std::vector<columns::Type> types, std::vector<std::uint8_t> descending)
    : types_(std::move(types)), descending_(std::move(descending)), rows_(types_) {}

columns::Batch SortedRun::copy(columns::Rows rows) const {
  columns::Batch batch{rows.size()};
  rows_.gather(rows, batch.columns);
  return batch;
}

void SortedRun::retain(columns::Rows rows) {
  const columns::Batch kept = copy(rows);
  rows_ = RowStore(types_);
  add(kept);
  keys_ = {};
  order_ = {};
  released_ = 0;
  log_.reset();
}

columns::Rows SortedRun::sort() {
  columns::Batch keys{size()};
  for (std::size_t column = 0; column < descending_.size(); ++column) keys.columns.push_back(view(column));
  const columns::Column ties = view(types_.size() - 1);
  keys_ = encode_sort_keys(keys, descending_, &ties);
  order_ = radix_sort(keys_, size());
  released_ = 0;
  log_.reset();
  return order_;
}

columns::Batch SortedRun::release(std::size_t rows, bool positioned) {
  columns::Batch batch = peek(0, rows, positioned);
  released_ += rows;
  return batch;
}

columns::Batch SortedRun::peek(std::size_t skipped, std::size_t rows, bool positioned) const {
  const columns::Rows chosen = columns::Rows(order_).subspan(released_ + skipped, rows);
  columns::Batch batch = copy(chosen);
  batch.columns.pop_back();
  if (positioned) batch.position = keys_as_positions(keys_, chosen);
  return batch;
}

void SortedRun::save(Segments* out, std::size_t batch_rows, const Show& show) {
  log_.save(out, {0, size()}, batch_rows, [&](SlotRun run) { show(copy(columns::row_run(run.first, run.count))); });
}

void SortedRun::save_unreleased(Segments* out, std::size_t batch_rows, bool positioned, const Show& show) {
  log_.save(out, {released_, unreleased()}, batch_rows,
            [&](SlotRun run) { show(peek(run.first - released_, run.count, positioned)); });
}

}  // namespace cleave::state
