#include "runtime/aggregates/pane_table.hpp"

#include <algorithm>
#include <queue>

#include <array>
#include "runtime/state/records.hpp"
#include "runtime/state/row_store.hpp"

namespace cleave::aggregates {

std::vector<std::string> saved_names(const plan::Group& group, columns::Fields keys, columns::Fields results) {
  std::vector<std::string> names = columns::names_of(keys);
  for (std::size_t index = 0; index < group.aggregates.size(); ++index) {
    for (ir::Field& field : accumulator_fields(group.aggregates[index], results[index].name)) {
      names.push_back(std::move(field.name));
    }
  }
  return names;
}

/// Keys are numbered alone, as `group` would, and groups as pairs of a start and a key's number. Each key remembers its
/// latest group, so most rows never look for a pair.
class PaneTable::Era {
 public:
  Era(const plan::Group& action, columns::Fields keys, std::int64_t start, bool recoverable)
      : first(start),
        last(start),
        keys_(keys, state::Records({sizeof(Latest)})),
        key_values_(columns::types_of(keys)),
        pairs_(std::array{ir::Field{"start", {columns::Scalar::Time}}, ir::Field{"key", {columns::Scalar::I32}}},
               Aggregates(action, recoverable)) {}

  [[nodiscard]] std::size_t size() const { return pairs_.size(); }
  [[nodiscard]] std::size_t bytes() const { return pairs_.values().bytes(); }
  [[nodiscard]] bool covers(std::int64_t start) const { return first <= start && start <= last; }
  [[nodiscard]] bool may_widen() const {
    constexpr std::size_t few_groups = 4096;
    constexpr std::size_t few_bytes = std::size_t{1} << 22;
    return listed_ == 0 && size() < few_groups && bytes() < few_bytes;
  }

  void add(const columns::Batch& batch, std::span<const std::int64_t> starts, Form form) {
    const columns::Rows keys = keys_.insert(batch);
    Latest* const latest_of = keys_.values().as<Latest>();
    columns::RowList slots(batch.rows);
    const columns::RowList missed = columns::rows_where(batch.rows, [&](std::size_t row) {
      const Latest& latest = latest_of[keys[row]];
      slots[row] = latest.number - 1;
      return latest.start != starts[row] || latest.number == 0;
    });
    if (!missed.empty()) {
      const columns::Column times = columns::Column::make({columns::Scalar::Time}, missed.size());
      const columns::Column numbers = columns::Column::make({columns::Scalar::I32}, missed.size());
      for (std::size_t index = 0; index < missed.size(); ++index) {
        times.as<std::int64_t>()[index] = starts[missed[index]];
        numbers.as<std::uint32_t>()[index] = keys[missed[index]];
      }
      const std::uint32_t* slot = pairs_.insert({missed.size(), {times, numbers}}).data();
      for (const std::uint32_t row : missed) {
        slots[row] = *slot++;
        latest_of[keys[row]] = {starts[row], slots[row] + 1};
      }
    }
    log_.touch(slots);
    pairs_.values().add(batch, slots, form);
  }

  /// The groups below the bound that it has not given before. If there are others, `first` moves up to them.
  std::vector<SlotRun> close(std::int64_t bound) {
    if (listed_ == 0 && last < bound) return {{0, size()}};
    log_.reset();
    list_new_groups();
    std::vector<SlotRun> closed;
    for (; !open_.empty() && open_.top().start < bound; open_.pop()) closed.push_back(open_.top().slots);
    if (!open_.empty()) first = open_.top().start;
    std::ranges::sort(closed, {}, &SlotRun::first);
    std::size_t joined = 0;
    for (const SlotRun run : std::span(closed).subspan(1)) {
      if (closed[joined].first + closed[joined].count == run.first) {
        closed[joined].count += run.count;
      } else {
        closed[++joined] = run;
      }
    }
    closed.resize(joined + 1);
    return closed;
  }

  /// The groups that it has not given.
  [[nodiscard]] std::vector<SlotRun> open() const {
    std::vector<SlotRun> runs{{listed_, size() - listed_}};
    for (auto rest = open_; !rest.empty(); rest.pop()) runs.push_back(rest.top().slots);
    return runs;
  }

  /// These groups, in batches of up to so many rows.
  void emit(const std::vector<SlotRun>& runs, std::size_t batch_rows, Form form,
            const std::function<void(columns::Batch)>& take) {
    std::vector<columns::Batch> pieces;
    std::size_t room = batch_rows;
    const auto join_pieces = [&] {
      take(columns::concatenate(pieces));
      pieces.clear();
      room = batch_rows;
    };
    for (SlotRun run : runs) {
      while (run.count != 0) {
        const std::size_t count = std::min(run.count, room);
        pieces.push_back(emit(SlotRun{run.first, count}, form));
        run = {run.first + count, run.count - count};
        room -= count;
        if (room == 0) join_pieces();
      }
    }
    if (!pieces.empty()) join_pieces();
  }

  columns::Batch emit(auto slots, Form form) {
    if (const std::size_t more = keys_.size() - key_values_.size(); more != 0) {
      key_values_.append(keys_.keys(SlotRun{key_values_.size(), more}).columns, more);
    }
    const std::vector<columns::Column> pairs = pairs_.keys(slots).columns;
    columns::Batch batch{slots.size()};
    key_values_.gather({pairs[1].as<const std::uint32_t>(), batch.rows}, batch.columns);
    batch.columns.push_back(pairs[0]);
    pairs_.values().emit(slots, batch.columns, form);
    return batch;
  }

  /// `keys` counts the start too.
  void save(state::Segments* out, std::size_t batch_rows, std::size_t keys,
            const std::function<void(columns::Batch)>& show) {
    pairs_.values().prepare_to_save();
    if (out == nullptr) return emit(open(), batch_rows, Form::Accumulators, show);
    if (!log_.continues(*out)) {
      for (const SlotRun run : open()) log_.touch(run);
    }
    log_.save(*out, {batch_rows, [&](columns::Rows slots) { show(emit(slots, Form::Accumulators)); }, keys});
  }

  // The lowest and highest start of its open groups.
  std::int64_t first;
  std::int64_t last;
  columns::RowList arriving;  ///< Its rows of the batch that is being divided.

 private:
  struct Latest {
    std::int64_t start;
    std::uint32_t number;  ///< The slot plus one; 0 for a new key.
  };
  struct Open {
    std::int64_t start;
    SlotRun slots;
    bool operator>(const Open& other) const { return start > other.start; }
  };

  void list_new_groups() {
    const std::size_t count = size() - listed_;
    if (count == 0) return;
    const columns::Column times = pairs_.keys(SlotRun{listed_, count}).columns[0];
    const auto* const starts = times.as<const std::int64_t>();
    for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
      while (end < count && starts[end] == starts[begin]) ++end;
      open_.push({starts[begin], {listed_ + begin, end - begin}});
    }
    listed_ = size();
  }

  state::KeyedState<state::Records> keys_;  ///< Each with its Latest.
  state::RowStore key_values_;
  state::KeyedState<Aggregates> pairs_;
  std::priority_queue<Open, std::vector<Open>, std::greater<>> open_;  ///< Of the first `listed_` groups.
  std::size_t listed_ = 0;
  state::ChangeLog log_;  ///< Of the open groups.
};

PaneTable::PaneTable(plan::Group action, columns::Fields keys, std::size_t batch_rows, bool recoverable)
    : action_(std::move(action)), keys_(keys.begin(), keys.end()), batch_rows_(batch_rows), recoverable_(recoverable) {}

PaneTable::~PaneTable() = default;

PaneTable::Era& PaneTable::era_for(std::int64_t start) {
  const auto next = std::ranges::lower_bound(eras_, start, {}, [](const auto& era) { return era->last; });
  if (next != eras_.end() && (*next)->covers(start)) return **next;
  if (next != eras_.begin() && next[-1]->may_widen()) {
    next[-1]->last = start;
    return *next[-1];
  }
  if (next != eras_.end() && (*next)->may_widen()) {
    (*next)->first = start;
    return **next;
  }
  return **eras_.insert(next, std::make_unique<Era>(action_, keys_, start, recoverable_));
}

void PaneTable::add_to(Era& era, const columns::Batch& batch, std::span<const std::int64_t> starts, Form form) {
  groups_ -= era.size();
  bytes_ -= era.bytes();
  era.add(batch, starts, form);
  groups_ += era.size();
  bytes_ += era.bytes();
}

void PaneTable::add(const columns::Batch& batch, std::span<const std::int64_t> starts, Form form) {
  std::int64_t lowest = starts[0];
  std::int64_t highest = starts[0];
  for (const std::int64_t start : starts) {
    lowest = std::min(lowest, start);
    highest = std::max(highest, start);
  }
  Era* era = &era_for(lowest);
  if (era == &era_for(highest)) return add_to(*era, batch, starts, form);

  std::vector<Era*> reached;
  for (std::uint32_t row = 0; row < batch.rows; ++row) {
    if (!era->covers(starts[row])) era = &era_for(starts[row]);
    if (era->arriving.empty()) reached.push_back(era);
    era->arriving.push_back(row);
  }
  std::vector<std::int64_t> chosen;
  for (Era* const part : reached) {
    const columns::RowList rows = std::exchange(part->arriving, {});
    chosen.resize(rows.size());
    std::ranges::transform(rows, chosen.begin(), [&](std::size_t row) { return starts[row]; });
    add_to(*part, columns::gather(batch, rows), chosen, form);
  }
}

void PaneTable::save(state::Segments* out, const std::function<void(columns::Batch)>& show) {
  for (const std::unique_ptr<Era>& era : eras_) era->save(out, batch_rows_, keys_.size() + 1, show);
}

bool PaneTable::has_below(std::int64_t bound) const { return !eras_.empty() && eras_.front()->first < bound; }

std::int64_t PaneTable::first() const { return eras_.front()->first; }

std::vector<columns::Batch> PaneTable::take_below(std::int64_t bound) {
  Era& era = *eras_.front();
  std::vector<columns::Batch> batches;
  era.emit(era.close(bound), batch_rows_, Form::OfPhase,
           [&](columns::Batch batch) { batches.push_back(std::move(batch)); });
  if (era.last < bound) {
    groups_ -= era.size();
    bytes_ -= era.bytes();
    eras_.pop_front();
  }
  return batches;
}

}  // namespace cleave::aggregates
