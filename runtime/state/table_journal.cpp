#include "runtime/state/table_journal.hpp"

#include <utility>

namespace cleave::state {
namespace {

std::vector<ir::Field> kept_fields(columns::Fields table, std::span<const std::size_t> kept) {
  std::vector<ir::Field> fields;
  fields.reserve(kept.size());
  for (const std::size_t column : kept) fields.push_back(table[column]);
  return fields;
}

}  // namespace

TableJournal::TableJournal(columns::Fields table, std::span<const std::size_t> kept)
    : kept_(kept.begin(), kept.end()),
      fields_(kept_fields(table, kept)),
      packer_(columns::types_of(fields_)),
      pending_(packer_.width()) {}

void TableJournal::add(columns::Batch rows, std::int64_t weight) {
  constexpr std::size_t harmless_rows = 16 * columns::batch_rows;
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    rows.columns[column] = columns::widen(std::move(rows.columns[column]), fields_[column].type, rows.rows);
  }
  pending_.add(packer_, rows.columns, rows.rows, {}, {&weight, 1});
  const std::size_t held = pending_.all().size();
  if (held > 4 * net_rows_ + harmless_rows || packer_.wants_sweep(held)) make_net();
}

void TableJournal::make_net() {
  pending_.make_net();
  const ChangeRun changes = pending_.all();
  net_rows_ = changes.size();
  if (!packer_.wants_sweep(net_rows_)) return;
  packer_.sweep([&](const RecordVisitor& keep) {
    for (std::size_t at = 0; at < changes.size(); ++at) keep(changes.record(at));
  });
}

std::vector<columns::Batch> TableJournal::take() {
  make_net();
  std::vector<columns::Batch> batches = pending_.batches(packer_, columns::rows_per_batch(fields_));
  pending_.clear();
  net_rows_ = 0;
  return batches;
}

}  // namespace cleave::state
