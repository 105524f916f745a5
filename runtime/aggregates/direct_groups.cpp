#include "runtime/aggregates/direct_groups.hpp"

#include <algorithm>
#include <utility>

namespace cleave::aggregates {
namespace {

/// Whether it keeps nothing for a slot that is not in use, but for zeros in the slot's record.
bool lies_in_record(const plan::Aggregate& aggregate) {
  using enum ir::Reducer;
  const ir::Reducer reducer = aggregate.reducer;
  if (reducer == Min || reducer == Max) return aggregate.result.scalar != Scalar::Str;
  return reducer == Count || reducer == CountIf || reducer == Sum;
}

}  // namespace

std::optional<DirectGroups> DirectGroups::if_suited(const plan::Group& action, columns::Fields keys,
                                                    std::size_t most_bytes) {
  if (!state::DirectSlots::suits(keys) || !std::ranges::all_of(action.aggregates, lies_in_record)) return std::nullopt;
  Aggregates values(action, true);
  if (values.record_bytes() > columns::cache_line) return std::nullopt;
  return DirectGroups(std::move(values), keys[0].type, most_bytes);
}

DirectGroups::DirectGroups(Aggregates values, const columns::Type& key, std::size_t most_bytes)
    : values_(std::move(values)), keys_(key, {values_.record_bytes(), most_bytes}) {
  constexpr std::size_t last_cache_bytes = std::size_t{8} << 20;
  values_.prefetch_only_above(last_cache_bytes);
}

bool DirectGroups::add(const columns::Batch& batch, Form form) {
  const std::optional<columns::Rows> slots = keys_.insert(batch);
  if (!slots) return false;
  values_.grow_to(keys_.slot_end());
  values_.add(batch, *slots, form);
  return true;
}

columns::Batch DirectGroups::emit(SlotRun run, Form form) {
  const columns::Rows slots = keys_.used().subspan(run.first, run.count);
  columns::Batch batch{run.count};
  batch.columns.reserve(2);
  batch.columns.push_back(keys_.keys(slots));
  values_.emit(slots, batch.columns, form);
  return batch;
}

void DirectGroups::move_to(GroupTable& table) {
  columns::in_runs(size(), columns::batch_rows, [&](std::size_t first, std::size_t count) {
    table.add(emit({first, count}, Form::Accumulators), Form::Accumulators);
  });
  values_.empty_groups(keys_.used());
  keys_.clear();
}

void DirectGroups::end_round(std::size_t refused_keys) {
  values_.empty_groups(keys_.used());
  keys_.end_round(size() + refused_keys);
}

}  // namespace cleave::aggregates
