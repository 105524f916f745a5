#include "runtime/state/round_keys.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <numeric>
#include <string_view>
#include <unordered_map>

#include "planner/ir/error.hpp"

namespace cleave::state {
namespace remembering {

/// Recognises some bytes of a column: by their address for as long as others keep them alive, or else by a copy.
class Witness {
 public:
  Witness(const std::shared_ptr<std::byte>& start, std::size_t bytes, bool copies)
      : owner_(start), start_(start.get()) {
    if (copies && start) copy_.assign(start_, start_ + bytes);
  }

  /// The caller has compared the lengths.
  [[nodiscard]] bool knows(const std::byte* start) const {
    if (start == nullptr || start_ == nullptr) return start == start_;
    if (start == start_ && !owner_.expired()) return true;
    return !copy_.empty() && std::memcmp(copy_.data(), start, copy_.size()) == 0;
  }
  [[nodiscard]] bool is_lost() const { return start_ != nullptr && copy_.empty() && owner_.expired(); }

 private:
  std::weak_ptr<std::byte> owner_;
  const std::byte* start_;
  std::vector<std::byte> copy_;
};

/// The entries of one batch's keys.
struct Memo {
  std::vector<Witness> witnesses;  ///< The cells and the null flags of each key column.
  std::vector<std::uint32_t> entries;
  std::size_t table_size = 0;  ///< If an entry is `absent`, the memo holds only until the table grows.
  bool complete = true;
  std::size_t follows = 0;  ///< After at least so many entries, it brings the next ones in order, skipping none.
  std::size_t reach = 0;    ///< One more than its highest entry.
  bool copied = false;
  bool used = true;

  void fill(columns::Rows found, std::size_t keys) {
    entries.assign(found.begin(), found.end());
    table_size = keys;
    std::uint32_t last_gap = 0;
    std::uint32_t end = 0;
    for (const std::uint32_t entry : found) {
      last_gap = entry > end ? std::max(entry, last_gap) : last_gap;
      end = std::max(end, entry + 1);
    }
    complete = last_gap != absent;
    follows = last_gap;
    reach = end;
  }

  [[nodiscard]] bool is_of(std::span<const columns::Column> keys, std::size_t rows) const {
    if (witnesses.empty() || rows != entries.size()) return false;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      if (!witnesses[2 * key].knows(keys[key].cells.get())) return false;
      if (!witnesses[2 * key + 1].knows(keys[key].null_flags.get())) return false;
    }
    return true;
  }
};

/// Tells most batches apart from a few of their cells.
std::size_t fingerprint(std::span<const columns::Column> keys, std::size_t rows) {
  constexpr std::size_t samples = 4;
  std::size_t print = rows;
  for (const columns::Column& key : keys) {
    const std::size_t width = columns::cell_width(key.type);
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const char* const cell = key.as<const char>() + (rows - 1) * sample / (samples - 1) * width;
      boost::hash_combine(print, std::string_view(cell, width));
    }
  }
  return print;
}

}  // namespace remembering

using namespace remembering;

/// It keeps no batch alive, and copies only so many keys as are in proportion to the table, or few, so a round may
/// still stream more rows than memory holds.
class RoundKeys::Memos {
 public:
  const Memo& locate(KeyTable& table, std::size_t key_count, const columns::Batch& batch, bool inserts) {
    const auto ask = [&] { return inserts ? table.insert(batch) : table.find(batch); };
    if (batch.rows < fewest_rows) {
      const columns::Rows entries = ask();
      passing_.fill(entries, table.size());
      return passing_;
    }
    if (memos_.size() >= sweep_at_) {
      forget([](const Memo& memo) { return std::ranges::any_of(memo.witnesses, &Witness::is_lost); });
    }
    const auto keys = std::span(batch.columns).first(key_count);
    Memo& memo = memos_[fingerprint(keys, batch.rows)];
    memo.used = true;
    if (memo.is_of(keys, batch.rows) && (memo.complete || (!inserts && memo.table_size == table.size()))) return memo;

    if (memo.copied) copied_rows_ -= memo.entries.size();
    const columns::Rows entries = ask();
    memo.fill(entries, table.size());
    // A copy of a pointer proves nothing once its memory has been used again.
    memo.copied =
        copied_rows_ <
            (is_first_round_ ? copies_at_first : std::max(copies_per_key * table.size(), copies_in_any_case)) &&
        std::ranges::none_of(
            keys, [](const auto& key) { return key.type.is_array() || key.type.scalar == columns::Scalar::Str; });
    if (memo.copied) copied_rows_ += batch.rows;
    memo.witnesses.clear();
    memo.witnesses.reserve(2 * key_count);
    for (const columns::Column& key : keys) {
      memo.witnesses.emplace_back(key.cells, batch.rows * columns::cell_width(key.type), memo.copied);
      memo.witnesses.emplace_back(key.null_flags, batch.rows, memo.copied);
    }
    return memo;
  }

  bool has_started_over = false;  ///< Its table was once made anew, to learn another order of the keys.

  void end_round() {
    forget([](const Memo& memo) { return !memo.used; });
    for (auto& [print, memo] : memos_) memo.used = false;
    is_first_round_ = false;
  }

 private:
  static constexpr std::size_t fewest_rows = 32;
  static constexpr std::size_t fewest_swept = 256;
  static constexpr std::size_t copies_per_key = 4;
  /// One of many shards has few keys, and may get each from every sender.
  static constexpr std::size_t copies_in_any_case = std::size_t{1} << 19;
  /// Only the second round shows which batches are pinned, and need no copy.
  static constexpr std::size_t copies_at_first = std::size_t{1} << 15;

  void forget(auto is_useless) {
    std::erase_if(memos_, [&](const auto& item) {
      const Memo& memo = item.second;
      const bool useless = is_useless(memo);
      if (useless && memo.copied) copied_rows_ -= memo.entries.size();
      return useless;
    });
    sweep_at_ = std::max(fewest_swept, memos_.size() * 2);
  }

  std::unordered_map<std::size_t, Memo> memos_;  ///< By fingerprint; the later of two that share one stays.
  Memo passing_;                                 ///< Of a batch too small to be worth remembering.
  std::size_t copied_rows_ = 0;
  std::size_t sweep_at_ = fewest_swept;
  bool is_first_round_ = true;
};

RoundKeys::RoundKeys(std::vector<columns::Type> types, bool rewinds)
    : types_(std::move(types)), table_(types_), memos_(rewinds && !types_.empty() ? new Memos : nullptr) {}
RoundKeys::~RoundKeys() = default;
RoundKeys::RoundKeys(RoundKeys&&) noexcept = default;
RoundKeys& RoundKeys::operator=(RoundKeys&&) noexcept = default;

columns::Rows RoundKeys::insert(const columns::Batch& batch) {
  if (!memos_) return table_.insert(batch);
  const Memo& memo = memos_->locate(table_, types_.size(), batch, true);
  if (!slot_of_.empty() || size_ < memo.follows) return renumber(memo.entries, true);
  size_ = std::max(size_, memo.reach);
  return memo.entries;
}

columns::Rows RoundKeys::find(const columns::Batch& batch) {
  if (!memos_) return table_.find(batch);
  const Memo& memo = memos_->locate(table_, types_.size(), batch, false);
  return slot_of_.empty() && memo.reach <= size_ ? memo.entries : renumber(memo.entries, false);
}

columns::Rows RoundKeys::renumber(columns::Rows entries, bool inserts) {
  if (slot_of_.empty()) {
    entry_of_.resize(size_);
    std::iota(entry_of_.begin(), entry_of_.end(), 0);
    slot_of_.push_back(absent);
    slot_of_.insert(slot_of_.end(), entry_of_.begin(), entry_of_.end());
  }
  slot_of_.resize(table_.size() + 1, absent);
  slots_.resize(entries.size());
  std::uint32_t* const slot_of = slot_of_.data();
  std::ranges::transform(entries, slots_.begin(), [slot_of](std::uint32_t entry) { return slot_of[entry + 1]; });
  for (std::size_t row = 0; inserts && row < entries.size(); ++row) {
    if (slots_[row] != absent) continue;
    std::uint32_t& slot = slot_of[entries[row] + 1];
    if (slot == absent) {
      slot = static_cast<std::uint32_t>(size_++);
      entry_of_.push_back(entries[row]);
    }
    slots_[row] = slot;
  }
  return slots_;
}

void RoundKeys::erase(columns::Rows slots) {
  ensure(!memos_, "keys that are rewound are not erased");
  table_.erase(slots);
}

void RoundKeys::visit_slots(std::size_t most, const SlotVisitor& use) const {
  memos_ ? SlotAllocator(size_).visit(most, use) : table_.visit_slots(most, use);
}

std::vector<columns::Column> RoundKeys::keys(SlotRun run) const {
  return slot_of_.empty() ? table_.keys(run) : table_.keys(std::span(entry_of_).subspan(run.first, run.count));
}

std::vector<columns::Column> RoundKeys::keys(columns::Rows slots) const {
  return slot_of_.empty() ? table_.keys(slots) : table_.keys(columns::pick(entry_of_, slots));
}

void RoundKeys::rewind() {
  constexpr std::size_t most_resting_keys = std::size_t{1} << 14;
  constexpr std::size_t longest_rest = 64;
  const bool is_small = table_.size() <= most_resting_keys;
  if (resting_rounds_ > 1 && is_small) {
    --resting_rounds_;
    return table_.erase_all();
  }
  if (!memos_) return clear();
  // Keys that change from round to round would otherwise pile up.
  if (table_.size() > size_ + size_ / 2) {
    if (!is_small) return clear();
    *this = RoundKeys(types_, false);
    resting_rounds_ = longest_rest;
    return;
  }
  // A first round often has an order of its own, from which all the others would have to be renumbered.
  if (!slot_of_.empty() && !is_small && !memos_->has_started_over) {
    clear();
    memos_->has_started_over = true;
    return;
  }
  size_ = 0;
  slot_of_.clear();
  entry_of_.clear();
  memos_->end_round();
}

void RoundKeys::rewind_keeping_keys() {
  if (memos_) memos_->end_round();
}

void RoundKeys::clear() { *this = RoundKeys(types_, memos_ != nullptr || resting_rounds_ != 0); }

}  // namespace cleave::state
