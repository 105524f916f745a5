#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/operators/operator.hpp"
#include "runtime/state/packed_rows.hpp"

namespace cleave::operators {

/// Values for the rows of a stage's `kept_port`, by key, and those of them that match the batch in hand.
class PinnedIndex {
 public:
  /// Some of the matches, which have `rows` in all.
  struct Part {
    std::span<const state::MatchRun> runs;
    std::size_t rows = 0;
  };

  /// The key is so many leading columns of both ports.
  PinnedIndex(const Context& context, std::size_t keys, columns::Fields values);

  void add(const columns::Batch& keys, std::vector<columns::Column> values);
  /// It has all its rows. This may be said again.
  void finish();
  [[nodiscard]] bool is_finished() const { return rows_.is_packed(); }
  void end_round() { keys_.rewind_keeping_keys(); }
  /// Saves the values of each row, after its key if they lack that.
  void save(state::Saver& out, std::size_t port, bool lack_keys) {
    rows_.save(out, port, lack_keys ? &keys_ : nullptr);
  }

  /// Finds the matches of a batch of the other port.
  void match(const columns::Batch& batch);
  [[nodiscard]] bool has_matches() const { return next_run_ != run_end_; }
  /// The next matches, of at most so many rows. Valid until the next call.
  Part take(std::size_t most);
  /// Appends their values.
  void copy(const Part& part, std::vector<columns::Column>& out) const { rows_.copy_runs(part.runs, part.rows, out); }

 private:
  state::KeySet keys_;
  state::PackedRows rows_;
  std::vector<state::MatchRun> runs_;
  std::size_t next_run_ = 0;
  std::size_t run_end_ = 0;
  state::MatchRun rest_{};  ///< Of the next run, if the last part ended within it.
};

}  // namespace cleave::operators
