#include "runtime/spill/sorting.hpp"

#include <algorithm>

#include "runtime/columns/selection.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::spill {

Run sorted_run(Budget& budget, const columns::Batch& rows, std::span<const std::uint8_t> descending, bool breaks_ties) {
  Run run(budget);
  const columns::EncodedRows keys =
      state::encode_sort_keys(rows, descending, breaks_ties ? &rows.columns.back() : nullptr);
  const columns::RowList order = state::radix_sort(keys, rows.rows);
  columns::in_runs(rows.rows, columns::batch_rows, [&](std::size_t first, std::size_t count) {
    const columns::Rows chosen = columns::Rows(order).subspan(first, count);
    columns::Batch batch = columns::gather(rows, chosen);
    std::ranges::transform(
        chosen, batch.position.emplace(columns::Column::make({columns::Scalar::Str}, count)).as<columns::Text>(),
        [&](std::uint32_t row) { return columns::Text(keys[row]); });
    run.add(batch);
  });
  run.flush();
  return run;
}

}  // namespace cleave::spill
