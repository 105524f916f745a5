#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

// When a combiner, which only thins out what an exchange carries, should empty its table or give it up.
namespace cleave::aggregates {

inline constexpr std::size_t max_combined_keys = std::size_t{1} << 22;
inline constexpr std::size_t max_combined_bytes = std::size_t{1} << 29;

inline bool combiner_is_full(std::size_t keys, std::size_t bytes) {
  return keys >= max_combined_keys || bytes >= max_combined_bytes;
}

/// Of the rows that made a table's keys. Any table starts with mostly new keys, so a small one is not judged: a million
/// keys from so few rows mean that there are more than a full table would hold. In a loop a wrong guess would be paid
/// for in every round, so only a full table is judged.
inline bool combiner_is_futile(std::size_t keys, std::size_t rows, bool in_loop) {
  const std::size_t judged_keys = in_loop ? max_combined_keys : std::size_t{1} << 20;
  return keys >= judged_keys && rows < keys + keys / 8;
}

/// Keeps a combiner from filling a large table with keys that it may see only a few times each. While nearly all keys
/// are new, most rows go past the table. The rest still enter it, so on a long stream it comes to know enough of the
/// keys, and takes every row again.
class Bypass {
 public:
  /// Every shard pays for a table of its own, so the more there are, the sooner each is judged.
  explicit Bypass(std::size_t shards)
      : trusted_keys_(std::clamp(2 * useful_keys / shards, useful_keys / 8, useful_keys)) {}

  /// Whether these rows should go past the table.
  bool takes(std::size_t rows) {
    if (owed_rows_ == 0) return false;
    owed_rows_ -= std::min(owed_rows_, rows);
    return true;
  }

  /// These rows entered the table, which now has so many keys.
  void note(std::size_t rows, std::size_t keys) {
    rows_ += rows;
    if (rows_ < judged_rows) return;
    if (keys >= trusted_keys_) {
      // A quarter of the rows should find their keys, or that share of a quarter which a smaller table can hope for.
      const std::size_t wanted_hits = rows_ / 4 * std::min(keys, useful_keys) / useful_keys;
      const bool mostly_new = keys > known_keys_ + rows_ - wanted_hits;
      if (mostly_new) owed_rows_ = std::min(rows_, 2 * judged_rows) * passed_for_each;
      if (!mostly_new) trusted_keys_ = 2 * keys;
    }
    known_keys_ = keys;
    rows_ = 0;
  }

  /// The table has run out of room with so many keys, from so many rows.
  void note_full(std::size_t rows, std::size_t keys) {
    if (rows < keys + keys / 3) owed_rows_ = rows * passed_for_each;
  }

 private:
  static constexpr std::size_t judged_rows = 2048;
  static constexpr std::size_t passed_for_each = 64;
  static constexpr std::size_t useful_keys = std::size_t{1} << 16;

  std::size_t trusted_keys_;    ///< A smaller table is not judged.
  std::size_t known_keys_ = 0;  ///< Before the `rows_` that are not yet judged.
  std::size_t rows_ = 0;
  std::size_t owed_rows_ = 0;
};

/// Judges a combiner in a loop by whole rounds, since one is mostly like the last. After a round in which it did not
/// halve the rows it rests, until the rounds have grown or many have passed.
class RoundJudge {
 public:
  /// Whether these rows should go past the table.
  bool takes(std::size_t rows) {
    rows_ += rows;
    return resting_rounds_ != 0;
  }

  /// These rows entered the table, and made so many new keys.
  void note(std::size_t rows, std::size_t new_keys) {
    entered_rows_ += rows;
    new_keys_ += new_keys;
  }

  void end_round() {
    if (resting_rounds_ != 0) {
      resting_rounds_ = rows_ > 2 * judged_rows_ ? 0 : resting_rounds_ - 1;
    } else if (new_keys_ >= fewest_keys && 2 * new_keys_ > entered_rows_) {
      resting_rounds_ = longest_rest;
      judged_rows_ = rows_;
    }
    rows_ = entered_rows_ = new_keys_ = 0;
  }

 private:
  static constexpr std::size_t fewest_keys = 32;
  static constexpr std::size_t longest_rest = 32;

  std::size_t resting_rounds_ = 0;
  std::size_t judged_rows_ = 0;  ///< Of the round before its rest.
  std::size_t rows_ = 0;
  std::size_t entered_rows_ = 0;
  std::size_t new_keys_ = 0;
};

/// Decides for one combiner which rows enter its table, and when that is emptied.
class CombinerPolicy {
 public:
  struct Setting {
    bool passes_cheaply = false;  ///< Rows that go past the table cost no more than they would without a combiner.
    bool in_loop = false;
    std::size_t shards = 1;
  };

  explicit CombinerPolicy(Setting setting) : in_loop_(setting.in_loop) {
    if (setting.passes_cheaply && in_loop_) judge_.emplace();
    if (setting.passes_cheaply && !in_loop_) bypass_.emplace(setting.shards);
  }

  /// Whether there are so many keys that runs of them are worth looking for.
  [[nodiscard]] bool seeks_runs() const { return has_many_keys_ && !in_loop_; }

  /// Whether these rows should go past the table.
  bool passes(std::size_t rows) {
    return (judge_ && judge_->takes(rows)) || given_up_ || (bypass_ && bypass_->takes(rows));
  }

  /// These rows entered the table, which now has so many keys. `max_keys` also counts the keys of a table
  /// that an aggregate has of its own.
  bool must_flush(std::size_t rows, std::size_t keys, std::size_t max_keys, bool is_full) {
    rows_ += rows;
    has_many_keys_ = has_many_keys_ || keys >= many_keys;
    if (bypass_) bypass_->note(rows, max_keys);
    if (bypass_ && is_full) bypass_->note_full(rows_, max_keys);
    if (judge_) judge_->note(rows, keys - std::exchange(keys_, keys));
    given_up_ = combiner_is_futile(keys, rows_, in_loop_);
    return given_up_ || is_full || keys >= max_combined_keys;
  }

  /// In this round so many rows have made so many keys in a table with direct slots. That costs so little that it pays
  /// if it saves a quarter of the rows.
  void note_direct(std::size_t rows, std::size_t keys) {
    if (judge_) judge_->note(rows, keys * 2 / 3);
  }

  void note_flushed() { rows_ = keys_ = 0; }
  /// All later rows go past the table.
  void give_up() { given_up_ = true; }
  void rewind() {
    note_flushed();
    given_up_ = false;
    if (judge_) judge_->end_round();
  }

 private:
  static constexpr std::size_t many_keys = 4096;

  bool in_loop_;
  bool has_many_keys_ = false;
  bool given_up_ = false;
  std::size_t rows_ = 0;  ///< That the table has taken since it was empty.
  std::size_t keys_ = 0;
  std::optional<Bypass> bypass_;
  std::optional<RoundJudge> judge_;
};

}  // namespace cleave::aggregates
