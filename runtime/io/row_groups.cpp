#include "runtime/io/row_groups.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/compaction.hpp"

namespace cleave::io {

std::int64_t sum_weights(const columns::Batch& batch, std::int64_t sum, std::span<std::int64_t> before) {
  std::int64_t fixed = 0;
  for (const columns::Column& column : batch.columns) fixed += static_cast<std::int64_t>(column.type.bytes());
  std::ranges::fill(before, fixed);
  for (const columns::Column& column : batch.columns) {
    if (column.type.scalar != ir::Scalar::Str) continue;
    const auto* const texts = column.as<const columns::Text>();
    for (std::size_t row = 0; row < before.size(); ++row) before[row] += texts[row].is_inline() ? 0 : texts[row].size;
  }
  for (std::int64_t& weight : before) sum += std::max(std::exchange(weight, sum), least_row_weight);
  return sum;
}

void GroupEncoder::encode(const columns::Batch& /*batch*/, std::string& /*bytes*/,
                          std::vector<std::size_t>& /*ends*/) const {
  ensure(false, "a format with row groups encodes only whole groups");
}

void OpenGroup::add(columns::Batch rows) {
  constexpr std::size_t joined_at_once = 64;
  bytes_ += columns::weigh(rows);
  small_batches_ = rows.rows < columns::batch_rows / joined_at_once ? small_batches_ + 1 : 0;
  batches_.push_back(columns::compact(std::move(rows)));
  if (small_batches_ < joined_at_once) return;
  columns::Batch joined = columns::compact(columns::concatenate(std::span(batches_).last(small_batches_)));
  batches_.resize(batches_.size() - std::exchange(small_batches_, 0));
  batches_.push_back(std::move(joined));
}

std::vector<columns::Batch> OpenGroup::take() { return std::exchange(*this, {}).batches_; }

std::vector<GroupRun> GroupCutter::cut(const columns::Batch& batch) {
  std::vector<std::int64_t> before(batch.rows);
  sum_ = sum_weights(batch, sum_, before);
  std::vector<GroupRun> runs;
  for (auto first = before.begin(); first != before.end();) {
    const std::int64_t group = *first >> row_group_bits;
    const auto last = std::lower_bound(first, before.end(), (group + 1) << row_group_bits);
    runs.push_back({group, columns::slice(batch, first - before.begin(), last - first)});
    first = last;
  }
  return runs;
}

}  // namespace cleave::io
