#include "runtime/io/collector.hpp"

#include <utility>
#include "runtime/io/empty_batch.hpp"

namespace cleave::io {

Collector::Collector(const Projection& projection, RowFilter& filter, bool skips_bad_rows, std::int64_t base)
    : fields(projection.fields),
      needed(projection.needed),
      wanted(projection.wanted),
      filter(filter),
      packs(projection.packs),
      skips_bad_rows(skips_bad_rows),
      base(base),
      capacity(rows_to_a_batch(fields)) {}

columns::Batch Collector::make_batch(std::size_t rows, const columns::Owner& texts) const {
  columns::Batch batch = make_empty_batch(fields, rows, texts);
  batch.position = columns::Column::make({ir::Scalar::I64}, rows);
  return batch;
}

void Collector::reject(BadRow row) {
  stopped_ = stopped_ || row.fatal || !skips_bad_rows;
  if (!pending_.contains(row.position)) {
    BadRow& slot = pending_[row.position];
    slot = std::move(row);
  }
}

void Collector::notice(std::int64_t position, std::int64_t line, std::string_view text) {
  if (noticed_.contains(text)) return;
  parsed_.remarks.notices.push_back({position, line, *noticed_.emplace(text).first});
}

void Collector::add(columns::Batch batch, Packing packing) {
  if (!pending_.empty()) {
    std::vector<std::uint32_t> kept;
    std::uint32_t row = 0;
    const auto keep_before = [&](std::int64_t position) {
      while (row < batch.rows && batch.position->as<std::int64_t>()[row] < position) kept.push_back(row++);
    };
    for (auto& [position, bad] : pending_) {
      keep_before(position);
      if (row < batch.rows && batch.position->as<std::int64_t>()[row] == position) ++row;
      const bool last = bad.fatal || !skips_bad_rows;
      parsed_.bad_rows.push_back(std::move(bad));
      if (last) break;
    }
    if (!stopped_) keep_before(INT64_MAX);
    pending_.clear();
    batch = kept.empty() ? columns::Batch() : columns::gather(batch, kept);
  }
  if (batch.rows == 0) return;
  parsed_.batches.push_back(std::move(batch));
  if (packs) parsed_.packings.push_back(std::move(packing));
}

ParsedSplit Collector::finish(std::uint64_t start, std::uint64_t stop) && {
  add({});
  parsed_.extent = {start, stop, lines, records};
  parsed_.stopped = stopped_;
  for (std::size_t field = 0; field < keyed.size(); ++field) {
    if (keyed[field] == 0) parsed_.remarks.absent_fields.push_back(field);
  }
  return std::move(parsed_);
}

}  // namespace cleave::io
