#include "runtime/operators/group_table.hpp"

#include <algorithm>

#include "planner/graph/error.hpp"
#include "runtime/operators/rows.hpp"

namespace cleave::operators {
namespace {

using graph::Reducer;

std::unique_ptr<Accumulator> make_accumulator(const plan::Aggregate& aggregate, plan::Phase phase) {
  switch (aggregate.reducer) {
    case Reducer::Count:
    case Reducer::CountIf: return make_count(aggregate);
    case Reducer::CountDistinct: return make_count_distinct(aggregate, phase);
    case Reducer::Sum:
    case Reducer::Bins: return make_sum(aggregate);
    case Reducer::Mean: return make_mean(aggregate);
    case Reducer::Variance: return make_variance(aggregate);
    case Reducer::Quantile: return make_quantile(aggregate);
    case Reducer::Min:
    case Reducer::Max:
      if (aggregate.result.scalar != data::Scalar::Str) return make_extreme(aggregate);
      break;
    case Reducer::MinBy:
    case Reducer::MaxBy:
    case Reducer::First:
    case Reducer::Last: break;
  }
  return make_best_row(aggregate);
}

}  // namespace

Aggregates::Aggregates(const plan::Group& action) : action_(&action) {
  for (const plan::Aggregate& aggregate : action.aggregates) {
    parts_.push_back({make_accumulator(aggregate, action.phase), stride_, plan::partial_types(aggregate).size()});
    stride_ += parts_.back().accumulator->state_bytes();
  }
}

void Aggregates::grow_to(std::size_t groups) { records_.grow_to(groups * stride_); }

void Aggregates::add(const data::Batch& batch, data::Rows slots) {
  constexpr std::size_t cached_bytes = std::size_t{1} << 20;
  if (records_.size() > cached_bytes) {
    for (const std::uint32_t slot : slots) {
      __builtin_prefetch(&records_[slot * stride_], 1, 2);
      __builtin_prefetch(&records_[slot * stride_ + stride_ - 1], 1, 2);
    }
  }
  std::size_t column = action_->keys;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (action_->phase == plan::Phase::Final) {
      part.accumulator->merge(states(part), slots, Columns(batch.columns).subspan(column, part.partial_columns));
      column += part.partial_columns;
    } else {
      add_rows(action_->aggregates[index], part, batch, slots);
    }
  }
}

void Aggregates::add_rows(const plan::Aggregate& aggregate, const Part& part, const data::Batch& batch,
                          data::Rows slots) {
  data::Batch arguments{batch.rows};
  for (const std::size_t column : aggregate.arguments) arguments.columns.push_back(batch.columns[column]);
  const bool by_position = aggregate.reducer == Reducer::First || aggregate.reducer == Reducer::Last;
  if (by_position) {
    ensure(batch.position.has_value(), "`first` and `last` are given positions");
    arguments.columns.push_back(*batch.position);
  }
  // An aggregate that picks a row by a rank may pick one whose value is null.
  const bool picks = by_position || aggregate.reducer == Reducer::MinBy || aggregate.reducer == Reducer::MaxBy;
  const auto skipped = std::span(arguments.columns).subspan(picks ? 1 : 0);
  const std::optional<RowList> present = rows_without_nulls(skipped, batch.rows);
  for (data::Column& column : skipped) {
    column.type.optional = false;
    column.null_flags.reset();
  }
  if (!present) return part.accumulator->add(states(part), slots, arguments.columns);
  RowList kept(slots.begin(), slots.end());
  keep_places(kept, *present);
  part.accumulator->add(states(part), kept, data::gather(arguments, *present).columns);
}

void Aggregates::emit(SlotRun run, std::vector<data::Column>& out) const {
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (action_->phase == plan::Phase::Partial) {
      part.accumulator->save(states(part), run, out);
    } else {
      out.push_back(
          data::widen(part.accumulator->result(states(part), run), action_->aggregates[index].result, run.count));
    }
  }
}

std::size_t Aggregates::bytes() const {
  std::size_t bytes = records_.size();
  for (const Part& part : parts_) bytes += part.accumulator->bytes_aside();
  return bytes;
}

void GroupTable::add(const data::Batch& batch) {
  // Each accumulator passes over the records of a stretch, which must stay in cache until the last has.
  for (std::size_t first = 0; first < batch.rows; first += data::batch_rows) {
    const data::Batch stretch = data::slice(batch, first, std::min(data::batch_rows, batch.rows - first));
    const data::Rows slots = keys_.insert(stretch);
    aggregates_.grow_to(keys_.size());
    aggregates_.add(stretch, slots);
  }
}

void GroupTable::add_empty_group() {
  keys_.insert({1});
  aggregates_.grow_to(1);
}

data::Batch GroupTable::emit(SlotRun run) const {
  data::Batch batch{run.count, keys_.keys(run.first, run.count)};
  aggregates_.emit(run, batch.columns);
  return batch;
}

}  // namespace cleave::operators
