#include "runtime/io/live/early_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>

#include "runtime/columns/selection.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::io {
namespace {

std::string early_reason(const ir::Field& field, std::int64_t time, const Arrival& arrival) {
  const auto spell = [](ir::Scalar scalar, std::int64_t value) {
    std::string text;
    columns::format_scalar(text, scalar, &value);
    return text;
  };
  return fmt::format(
      "field `{}`: {} is more than {} ahead of the clock, which was at {}; allow more with `clock=`, or drop such rows "
      "with `bad=skip`",
      field.name, spell(ir::Scalar::Time, time), spell(ir::Scalar::Duration, arrival.lead.value()),
      spell(ir::Scalar::Time, arrival.time.value()));
}

}  // namespace

void reject_early_rows(ParsedSplit& parsed, const std::vector<ir::Field>& fields, std::size_t field,
                       const Arrival& arrival, std::int64_t base, bool skips_bad_rows) {
  const std::int64_t latest = arrival.time.value() + arrival.lead.value();
  bool stops = false;
  for (columns::Batch& batch : parsed.batches) {
    const std::span times(batch.columns[field].as<const std::int64_t>(), batch.rows);
    if (!stops && std::ranges::max(times) <= latest) continue;
    columns::RowList kept;
    for (std::uint32_t row = 0; row < batch.rows && !stops; ++row) {
      if (times[row] <= latest) {
        kept.push_back(row);
        continue;
      }
      const std::int64_t position = batch.position->as<std::int64_t>()[row];
      parsed.bad_rows.push_back({position, position - base, early_reason(fields[field], times[row], arrival)});
      stops = !skips_bad_rows;
    }
    batch = columns::gather(batch, kept);
  }
  std::erase_if(parsed.batches, [](const columns::Batch& batch) { return batch.rows == 0; });
  std::ranges::sort(parsed.bad_rows, {}, &BadRow::position);
  if (!stops) return;
  parsed.bad_rows.resize(1);
  parsed.stopped = true;
}

}  // namespace cleave::io
