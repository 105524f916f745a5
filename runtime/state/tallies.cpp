#include "runtime/state/tallies.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/columns/changed_cells.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/state/expiry_queue.hpp"
#include "runtime/state/key_table.hpp"
#include "runtime/state/records.hpp"
#include "runtime/state/slot_table.hpp"

namespace cleave::state {
namespace {

/// All zeros for a key that is new. Each number stops at the highest that its type holds.
template <class Number>
struct Tally {
  static constexpr Number highest = std::numeric_limits<Number>::max();
  Number rows;
  Number passed;
};
using WideTally = Tally<std::int64_t>;

Records wide_tallies() { return Records::of_integers<WideTally>("tally"); }

/// Adds each row to the tally in its slot, and then calls `after(tally, slot)`.
template <class Number, class After>
void count_votes(const plan::Quorum& quorum, const columns::Batch& batch, columns::Rows slots, Tally<Number>* tallies,
                 Votes& votes, After after) {
  // A null's cell is zero, which is false.
  const std::uint8_t* const passes = quorum.when ? batch.columns[*quorum.when].as<const std::uint8_t>() : nullptr;
  const std::int64_t needed = quorum.count;
  const std::int64_t most = quorum.of.value_or(-1);
  const bool lists_counted = !quorum.aggregates.empty();
  votes.reached.resize(slots.size());
  votes.counted.resize(lists_counted ? slots.size() : 0);
  std::uint32_t* reached = votes.reached.data();
  std::uint32_t* counted = votes.counted.data();
  std::uint32_t row = 0;
  for (; row < slots.size(); ++row) {
    const std::uint32_t slot = slots[row];
    Tally<Number> tally = tallies[slot];
    if (tally.rows == most) break;
    const int vote = passes == nullptr ? 1 : passes[row];
    tally.rows += int{tally.rows != tally.highest};
    tally.passed += vote & int{tally.passed != tally.highest};
    *reached = row;
    reached += vote & int{tally.passed == needed};
    if (lists_counted) {
      *counted = row;
      counted += vote & int{tally.passed <= needed};
    }
    after(tally, slot);
    tallies[slot] = tally;
  }
  votes.taken = row;
  votes.reached.resize(reached - votes.reached.data());
  votes.counted.resize(counted - votes.counted.data());
}

/// An entry of a hash table for each key. A finished key that will be forgotten no longer needs its `passed`, and has
/// its number in finishing there.
class KeyedTallies final : public Tallies {
 public:
  KeyedTallies(const plan::Quorum& quorum, columns::Fields keys, std::size_t shard)
      : quorum_(quorum),
        tallies_(keys, wide_tallies()),
        finished_(static_cast<std::int64_t>(shard + 1) << number_bits) {}

  void count(const columns::Batch& batch, Votes& votes) override {
    renumber_restored();
    const columns::Rows slots = tallies_.insert(batch);
    const std::int64_t finished_at = quorum_.forgets ? quorum_.of.value() : -1;
    count_votes(quorum_, batch, slots, tallies_.values().as<WideTally>(), votes,
                [&](WideTally& tally, std::uint32_t slot) {
                  if (tally.rows == finished_at) finished_keys_.push(tally.passed = ++finished_, slot);
                });
    if (std::ssize(finished_keys_.entries()) >= 2 * remembered_keys) {
      tallies_.erase(finished_keys_.take_due(finished_ - remembered_keys));
    }
  }

  [[nodiscard]] std::size_t size() const override { return tallies_.size(); }

  void save(Saver& out) override {
    renumber_restored();
    tallies_.save(out, 0);
  }

  void restore(const columns::Batch& batch) override {
    for (const std::uint32_t slot : tallies_.restore(batch)) {
      if (quorum_.forgets && tallies_.values().as<WideTally>()[slot].rows == quorum_.of) restored_.push_back(slot);
    }
  }

 private:
  static constexpr std::int64_t remembered_keys = 250'000;
  /// Each shard numbers its finished keys around a multiple of its own of this power of two.
  static constexpr int number_bits = 48;

  /// Numbers each earlier shard's finished keys back from the last of them, so that they expire together.
  void renumber_restored() {
    auto* const tallies = tallies_.values().as<WideTally>();
    const auto origin = [&](std::uint32_t slot) { return ((tallies[slot].passed >> (number_bits - 1)) + 1) >> 1; };
    std::map<std::int64_t, std::int64_t> lasts;
    for (const std::uint32_t slot : restored_) {
      std::int64_t& last = lasts[origin(slot)];
      last = std::max(last, tallies[slot].passed);
    }
    for (const std::uint32_t slot : std::exchange(restored_, {})) {
      tallies[slot].passed += finished_ - lasts[origin(slot)];
      finished_keys_.push(tallies[slot].passed, slot);
    }
  }

  const plan::Quorum& quorum_;
  KeyedState<Records> tallies_;
  std::int64_t finished_;      ///< Rises with each key that has had all its rows.
  ExpiryQueue finished_keys_;  ///< Each under the value of `finished_` that it made.
  columns::RowList restored_;  ///< Finished keys that are not yet among those.
};

/// For each row, 0 if it has the very cells of the row before, and otherwise 1.
std::vector<std::uint8_t> mark_changes(const columns::Batch& batch) {
  std::vector<std::uint8_t> changes(batch.rows);
  if (!changes.empty()) changes[0] = 1;
  for (const columns::Column& column : batch.columns) {
    if (column.null_flags) columns::mark_changed_cells<1>(column.null_flags.get(), changes);
    switch (columns::cell_width(column.type)) {
      case 1: columns::mark_changed_cells<1>(column.cells.get(), changes); break;
      case 4: columns::mark_changed_cells<4>(column.cells.get(), changes); break;
      case 8: columns::mark_changed_cells<8>(column.cells.get(), changes); break;
      case 16: columns::mark_changed_cells<16>(column.cells.get(), changes); break;
      default: std::ranges::fill(changes, 1);
    }
  }
  return changes;
}

/// For small counts by keys that have an i64, which is most often a serial number. Keys that differ only in the low
/// bits of that column share an entry of the hash table, and a *run* of narrow tallies. So serial numbers take a few
/// bytes each, and scattered ones little more than an entry of their own would.
class SerialTallies final : public Tallies {
 public:
  using NarrowTally = Tally<std::uint8_t>;

  SerialTallies(const plan::Quorum& quorum, columns::Fields keys, std::size_t serial)
      : quorum_(quorum), keys_(keys.begin(), keys.end()), serial_(serial), runs_(columns::types_of(keys)) {}

  void count(const columns::Batch& batch, Votes& votes) override {
    const columns::Rows slots = insert(batch);
    std::size_t added = 0;
    count_votes(quorum_, batch, slots, tallies_.data(), votes,
                [&](const NarrowTally& tally, std::uint32_t /*slot*/) { added += tally.rows == 1 ? 1 : 0; });
    size_ += added;
  }

  [[nodiscard]] std::size_t size() const override { return size_; }

  void save(Saver& out) override {
    const std::vector<ir::Field> values = wide_tallies().fields();
    const auto visit = [this](std::size_t most, const SlotVisitor& use) { visit_slots(most, use); };
    const auto keys = [this](columns::Rows slots) { return keys_of(slots); };
    const auto read = [&](columns::Rows slots, const ValueSink& sink) {
      columns::DenseColumn wide(values[0].type, slots.size());
      std::ranges::transform(slots, reinterpret_cast<WideTally*>(wide.elements), [this](std::uint32_t slot) {
        return WideTally{tallies_[slot].rows, tallies_[slot].passed};
      });
      sink(slots, {std::move(wide.column)});
    };
    SlotTable{keys_, values, size_, visit, keys, read}.save(out, 0, 0, log_);
  }

  void restore(const columns::Batch& batch) override {
    SlotTable::check_saved(batch, keys_, wide_tallies().fields());
    const auto narrow = [](std::int64_t number) {
      return static_cast<std::uint8_t>(std::min<std::int64_t>(number, NarrowTally::highest));
    };
    const auto* saved = batch.columns.back().as<const std::int64_t* const>();
    for (const std::uint32_t slot : insert(batch)) {
      ensure(tallies_[slot].rows == 0, "a key was saved twice");
      const std::int64_t* const numbers = *saved++;
      tallies_[slot] = {narrow(numbers[0]), narrow(numbers[1])};
    }
    size_ += batch.rows;
  }

 private:
  static constexpr std::uint32_t run_length = 16;
  static constexpr std::int64_t low_bits = run_length - 1;

  /// The slot of each row's key, valid until the next call.
  columns::Rows insert(const columns::Batch& batch) {
    const std::span serials(batch.columns[serial_].as<const std::int64_t>(), batch.rows);
    columns::Batch firsts{batch.rows, {batch.columns.begin(), batch.columns.begin() + std::ssize(keys_)}};
    columns::Column& first = firsts.columns[serial_];
    first.cells = columns::allocate(serials.size_bytes());
    std::ranges::transform(serials, first.as<std::int64_t>(), [](std::int64_t serial) { return serial & ~low_bits; });
    // Serial numbers come nearly in order, so most rows are in the run of the row before, and need no search.
    const std::vector<std::uint8_t> changes = mark_changes(firsts);
    const columns::RowList searched =
        columns::rows_where(batch.rows, [&](std::size_t row) { return changes[row] != 0; });
    const columns::Rows runs = runs_.insert(columns::keep_rows(std::move(firsts), searched));
    if (runs_.size() > absent / run_length) {
      throw RunError("error: one shard of a `quorum` holds over 268 million scattered keys; use more --shards");
    }
    tallies_.grow_to(runs_.size() * run_length);
    slots_.resize(batch.rows);
    std::size_t found = 0;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      found += changes[row];
      slots_[row] = runs[found - 1] * run_length + static_cast<std::uint32_t>(serials[row] & low_bits);
    }
    log_.touch(slots_);
    return slots_;
  }

  void visit_slots(std::size_t most, const SlotVisitor& use) const {
    columns::in_runs(tallies_.size(), most, [&](std::size_t first, std::size_t count) {
      columns::RowList slots = columns::row_run(first, count);
      std::erase_if(slots, [this](std::uint32_t slot) { return tallies_[slot].rows == 0; });
      if (!slots.empty()) use(slots);
    });
  }

  [[nodiscard]] columns::Batch keys_of(columns::Rows slots) const {
    columns::RowList runs(slots.size());
    std::ranges::transform(slots, runs.begin(), [](std::uint32_t slot) { return slot / run_length; });
    columns::Batch keys{slots.size(), runs_.keys(runs)};
    auto* serial = keys.columns[serial_].as<std::int64_t>();
    for (const std::uint32_t slot : slots) *serial++ |= slot % run_length;
    return keys;
  }

  const plan::Quorum& quorum_;
  std::vector<ir::Field> keys_;
  std::size_t serial_;  ///< Which of them is the i64.
  KeyTable runs_;       ///< By the first key of each.
  columns::Buffer<NarrowTally> tallies_;
  std::size_t size_ = 0;  ///< How many of them have had a row.
  columns::RowList slots_;
  ChangeLog log_;
};

}  // namespace

std::unique_ptr<Tallies> make_tallies(const plan::Quorum& quorum, columns::Fields keys, std::size_t shard) {
  const auto serial = std::ranges::find_if(
      keys, [](const ir::Field& key) { return key.type.scalar == columns::Scalar::I64 && !key.type.is_array(); });
  const bool is_narrow = quorum.of.value_or(quorum.count) < SerialTallies::NarrowTally::highest;
  if (quorum.forgets || !is_narrow || serial == keys.end()) return std::make_unique<KeyedTallies>(quorum, keys, shard);
  return std::make_unique<SerialTallies>(quorum, keys, serial - keys.begin());
}

}  // namespace cleave::state
