#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/spill/run.hpp"

namespace cleave::spill {

/// Makes one ascending stream of runs that each ascend by position. It holds a piece of each, so if there are many it
/// first merges some into longer ones.
class Merger {
 public:
  explicit Merger(Budget& budget, std::vector<Run> runs = {});

  /// None of its rows may come before one that `has_below` or `take` has found.
  void add(Run run);
  /// Whether the next batch lies below these position bytes. They must never fall from one call to the next.
  bool has_below(std::string_view limit);

  [[nodiscard]] bool empty() const { return ready_.empty() && sources_.empty(); }
  /// The next rows. It must not be empty.
  columns::Batch take();
  /// For a checkpoint, appends the rows that are left: some on disk, and some in memory, each ascending in itself.
  void list(std::vector<Piece>& pieces, std::vector<columns::Batch>& batches);

 private:
  struct Source {
    Run run;
    columns::Batch head{};  ///< Its rows come before those of the run.
  };

  void merge_shortest();
  void merge_heads(std::optional<std::string> frontier);

  Budget* budget_;
  std::vector<Source> sources_;  ///< Each has rows.
  std::deque<columns::Batch> ready_;
};

}  // namespace cleave::spill
