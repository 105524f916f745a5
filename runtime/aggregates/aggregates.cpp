#include "runtime/aggregates/aggregates.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "planner/ir/error.hpp"
#include "runtime/columns/selection.hpp"

namespace cleave::aggregates {
namespace {

using ir::Reducer;

std::unique_ptr<Accumulator> make_accumulator(const plan::Aggregate& aggregate, bool saves) {
  switch (aggregate.reducer) {
    case Reducer::Count:
    case Reducer::CountIf: return make_count(aggregate);
    case Reducer::CountDistinct: return make_count_distinct(aggregate, saves);
    case Reducer::Sum:
    case Reducer::Bins: return make_sum(aggregate);
    case Reducer::Mean: return make_mean(aggregate);
    case Reducer::Variance:
    case Reducer::Deviation: return make_variance(aggregate);
    case Reducer::Covariance:
    case Reducer::Correlation: return make_covariance(aggregate);
    case Reducer::Quantile: return make_quantile(aggregate);
    case Reducer::Median: return make_median(aggregate);
    case Reducer::Concat:
    case Reducer::SortedConcat: return make_concat(aggregate);
    case Reducer::Min:
    case Reducer::Max:
      if (aggregate.result.scalar != columns::Scalar::Str) return make_extreme(aggregate);
      break;
    case Reducer::MinBy:
    case Reducer::MaxBy:
    case Reducer::First:
    case Reducer::Last: break;
  }
  return make_best_row(aggregate);
}

constexpr std::size_t cached_stretch = 256;
constexpr std::size_t distant_stretch = 16;  ///< Short, so that prefetches are spread between the updates.

/// With so few groups, and so many aggregates that can use them, it pays to list the rows of each group.
constexpr std::size_t most_listed_groups = 16;
constexpr std::size_t fewest_listing_aggregates = 3;
constexpr std::size_t listed_stretch = 1024;

/// How far apart the slots of a sample lie. New keys, and those that come in order, have slots close together.
std::size_t spread_of(columns::Rows slots) {
  constexpr std::size_t step = 32;
  if (slots.size() < 8 * step) return state::absent;
  std::uint32_t lowest = slots[0];
  std::uint32_t highest = slots[0];
  for (std::size_t row = 0; row < slots.size(); row += step) {
    lowest = std::min(lowest, slots[row]);
    highest = std::max(highest, slots[row]);
  }
  return highest - lowest;
}

}  // namespace

/// The rows of one batch for one accumulator, read a stretch at a time.
class Aggregates::Feed {
 public:
  Feed(std::vector<columns::Column> columns, columns::Rows slots)
      : whole_(std::move(columns)), view_(whole_), slots_(slots) {}
  Feed(std::vector<columns::Column> columns, columns::RowList&& slots)
      : Feed(std::move(columns), columns::Rows(slots)) {
    own_slots_ = std::move(slots);
  }

  static Feed of_arguments(const plan::Aggregate& aggregate, const columns::Batch& batch, columns::Rows slots);

  /// Moves `columns` to this row, and gives the slots of the stretch that starts there.
  columns::Rows seek(std::size_t first, std::size_t stretch) {
    if (first >= slots_.size()) return {};
    for (std::size_t index = 0; index < whole_.size(); ++index) {
      const columns::Column& column = whole_[index];
      view_[index].cells = columns::borrow(column.cells.get() + first * columns::cell_width(column.type));
      if (column.null_flags) view_[index].null_flags = columns::borrow(column.nulls() + first);
    }
    return slots_.subspan(first, std::min(stretch, slots_.size() - first));
  }
  [[nodiscard]] Columns columns() const { return view_; }
  [[nodiscard]] std::size_t rows() const { return slots_.size(); }
  /// Leaves it with no rows.
  void clear() { slots_ = {}; }

 private:
  std::vector<columns::Column> whole_;
  std::vector<columns::Column> view_;
  columns::Rows slots_;
  columns::RowList own_slots_;
};

Aggregates::Feed Aggregates::Feed::of_arguments(const plan::Aggregate& aggregate, const columns::Batch& batch,
                                                columns::Rows slots) {
  columns::Batch arguments{batch.rows};
  for (const std::size_t column : aggregate.arguments) arguments.columns.push_back(batch.columns[column]);
  if (needs_order(aggregate.reducer)) {
    ensure(batch.position.has_value(), "an aggregate that needs order is given positions");
    arguments.columns.push_back(*batch.position);
  }
  // An aggregate that picks a row by a rank may pick one whose value is null.
  const bool picks = aggregate.reducer == Reducer::First || aggregate.reducer == Reducer::Last ||
                     aggregate.reducer == Reducer::MinBy || aggregate.reducer == Reducer::MaxBy;
  const std::optional<columns::RowList> present =
      columns::strip_nulls(std::span(arguments.columns).subspan(picks ? 1 : 0), batch.rows);
  if (!present) return {std::move(arguments.columns), slots};
  return {columns::gather(arguments, *present).columns, columns::pick(slots, *present)};
}

std::vector<ir::Field> accumulator_fields(const plan::Aggregate& aggregate, const std::string& result) {
  const std::vector<columns::Type> types = plan::partial_types(aggregate);
  std::vector<ir::Field> fields(types.size());
  for (std::size_t index = 0; index < types.size(); ++index) {
    fields[index] = {types.size() == 1 ? result : result + "." + std::to_string(index), types[index]};
  }
  return fields;
}

Aggregates::Aggregates(const plan::Group& action, bool recoverable, columns::Fields results)
    : action_(&action), results_(results), saves_(recoverable || action.phase == plan::Phase::Partial) {
  for (const plan::Aggregate& aggregate : action.aggregates) {
    parts_.push_back({make_accumulator(aggregate, saves_), stride_, plan::partial_types(aggregate).size()});
    stride_ += parts_.back().accumulator->state_bytes();
  }
}

void Aggregates::grow_to(std::size_t groups) { records_.grow_to(groups * stride_); }

void Aggregates::clear() {
  records_.clear();
  renew_accumulators();
}

void Aggregates::empty_groups(columns::Rows slots) {
  constexpr std::size_t words_zeroed_as_one = 16;
  if (slots.empty()) return;
  std::byte* const records = records_.data();
  if (slots.size() * words_zeroed_as_one * sizeof(std::uint64_t) >= records_.size()) {
    std::memset(records, 0, records_.size());
  } else {
    for (std::size_t word = 0; word < stride_; word += sizeof(std::uint64_t)) {
      const States words{records + word, stride_};
      for (const std::uint32_t slot : slots) *words.at<std::uint64_t>(slot) = 0;
    }
  }
  renew_accumulators();
}

void Aggregates::renew_accumulators() {
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    parts_[index].accumulator = make_accumulator(action_->aggregates[index], saves_);
    parts_[index].pieces = {};
  }
}

void Aggregates::add(const columns::Batch& batch, columns::Rows slots, Form form) {
  if (form == Form::Accumulators || (form == Form::OfPhase && action_->phase == plan::Phase::Final)) {
    return merge(slots, Columns(batch.columns).subspan(action_->keys));
  }
  std::vector<Feed> feeds;
  feeds.reserve(parts_.size());
  for (const plan::Aggregate& aggregate : action_->aggregates)
    feeds.push_back(Feed::of_arguments(aggregate, batch, slots));
  if (stride_ == 0 || records_.size() != stride_) {
    if (records_.size() <= most_listed_groups * stride_) add_by_lists(slots, feeds);
    return update(slots, feeds, false);
  }
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const columns::Rows all = feeds[index].seek(0, slots.size());
    if (!all.empty()) parts_[index].accumulator->add_to_only(states(parts_[index]), all, feeds[index].columns());
  }
}

/// Uses up the feeds of the aggregates that can take a group's rows at once.
void Aggregates::add_by_lists(columns::Rows slots, std::span<Feed> feeds) {
  if (parts_.size() < fewest_listing_aggregates || slots.size() < listed_stretch / 4) return;
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    if (parts_[index].accumulator->adds_listed() && feeds[index].rows() == slots.size()) chosen.push_back(index);
  }
  if (chosen.size() < fewest_listing_aggregates) return;
  // The padding keeps the lists in different sets of the cache.
  std::array<std::array<std::uint32_t, listed_stretch + 16>, most_listed_groups> lists;
  columns::in_runs(slots.size(), listed_stretch, [&](std::size_t first, std::size_t count) {
    std::array<std::uint32_t*, most_listed_groups> ends;
    for (std::size_t slot = 0; slot < ends.size(); ++slot) ends[slot] = lists[slot].data();
    for (std::uint32_t row = 0; row < count; ++row) *ends[slots[first + row]]++ = row;
    for (const std::size_t index : chosen) {
      feeds[index].seek(first, count);
      for (std::size_t slot = 0; slot < ends.size(); ++slot) {
        const columns::Rows rows(lists[slot].data(), ends[slot]);
        if (!rows.empty())
          parts_[index].accumulator->add_listed(states(parts_[index]), slot, rows, feeds[index].columns());
      }
    }
  });
  for (const std::size_t index : chosen) feeds[index].clear();
}

void Aggregates::merge(columns::Rows slots, Columns partials) {
  std::vector<Feed> feeds;
  feeds.reserve(parts_.size());
  for (const Part& part : parts_) {
    feeds.emplace_back(std::vector(partials.begin(), partials.begin() + part.partial_columns), slots);
    partials = partials.subspan(part.partial_columns);
  }
  update(slots, feeds, true);
}

void Aggregates::update(columns::Rows slots, std::span<Feed> feeds, bool merges) {
  const std::byte* const records = records_.data();
  const std::size_t stride = stride_;
  const bool straddles = stride != 0 && columns::cache_line % stride != 0;
  const bool cached = records_.size() <= cached_bytes_ || spread_of(slots) * stride <= cached_bytes_;
  const std::size_t stretch = !cached ? distant_stretch : parts_.size() == 1 ? slots.size() : cached_stretch;
  std::size_t fetched = cached ? slots.size() : 0;
  // Every accumulator passes over the records of one stretch while they are in the nearest cache.
  for (std::size_t first = 0; first < slots.size(); first += stretch) {
    // Not a function of its own: GCC takes one that only prefetches to have no effect, and drops the calls.
    for (; fetched < std::min(first + columns::prefetch_distance, slots.size()); ++fetched) {
      const std::byte* const record = records + slots[fetched] * stride;
      __builtin_prefetch(record, 0, 2);
      if (straddles) __builtin_prefetch(record + stride - 1, 0, 2);
    }
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      const columns::Rows some = feeds[index].seek(first, stretch);
      if (some.empty()) continue;
      const auto take = merges ? &Accumulator::merge : &Accumulator::add;
      (*parts_[index].accumulator.*take)(states(parts_[index]), some, feeds[index].columns());
    }
  }
}

void Aggregates::emit(Groups groups, std::vector<columns::Column>& out, Form form) const {
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (form == Form::Accumulators || action_->phase == plan::Phase::Partial) {
      part.accumulator->save(states(part), groups, out);
    } else {
      out.push_back(columns::widen(part.accumulator->result(states(part), groups), action_->aggregates[index].result,
                                   groups.count));
    }
  }
}

std::vector<ir::Field> Aggregates::fields() const {
  ensure(results_.size() == parts_.size(), "aggregates that are saved have names");
  std::vector<ir::Field> fields;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    std::ranges::move(accumulator_fields(action_->aggregates[index], results_[index].name), std::back_inserter(fields));
  }
  return fields;
}

void Aggregates::prepare_to_save() {
  for (Part& part : parts_) part.accumulator->prepare_to_save();
}

void Aggregates::save(columns::Rows slots, const state::ValueSink& sink) {
  prepare_to_save();
  std::vector<columns::Column> partials;
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    Part& part = parts_[index];
    if (part.accumulator->saves_lists() && index < most_with_pieces) {
      partials.push_back(part.pieces.tails(*part.accumulator, slots));
    } else {
      part.accumulator->save(states(part), slots, partials);
    }
  }
  sink(slots, std::move(partials));
}

void Aggregates::save_pieces(state::Segments* out,
                             const std::function<void(std::size_t, columns::Rows, columns::Column)>& show) {
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    parts_[index].pieces.save(out, *parts_[index].accumulator, std::bind_front(show, index));
  }
}

void Aggregates::restore_pieces(std::size_t aggregate, columns::Rows slots, const columns::Column& pieces) {
  const Part& part = parts_.at(aggregate);
  ensure(part.accumulator->saves_lists() && pieces.type == columns::Type{columns::Scalar::Str},
         "pieces are texts, and of value lists");
  part.accumulator->merge(states(part), slots, {&pieces, 1});
}

std::size_t Aggregates::bytes() const {
  std::size_t bytes = records_.size();
  for (const Part& part : parts_) bytes += part.accumulator->bytes_aside();
  return bytes;
}

bool Aggregates::keeps_values() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.accumulator->saves_lists(); });
}

std::size_t Aggregates::max_keys_aside() const {
  std::size_t keys = 0;
  for (const Part& part : parts_) keys = std::max(keys, part.accumulator->keys_aside());
  return keys;
}

}  // namespace cleave::aggregates
