#pragma once

#include <deque>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "runtime/spill/run.hpp"
#include "runtime/worker/checkpoints/restored_row_merger.hpp"
#include "runtime/worker/messages.hpp"

namespace cleave::worker {

/// No later row has position bytes below these.
struct Frontier {
  std::string bytes;
};

/// No later row has a time below this in one column of a port.
struct Watermark {
  std::size_t column = 0;
  std::int64_t time = earliest_time;
};

/// What flows from one task to the next on a shard.
using Item = std::variant<columns::Batch, Frontier, Watermark, Ending>;

/// What waits at one port of a task.
///
/// Its *backlog* is the leading batches that were restored, or that piled up while the task wanted another port. A
/// checkpoint saves the backlog as it is, but waits for any other batches to be taken. A backlog may spill, but
/// its first batch is always in memory.
class InputQueue {
 public:
  /// From now on it must not move.
  void spill_under(spill::Budget& budget) { budget_ = &budget; }

  /// With `piles_up`, the task is not taking from this queue for now.
  void push(Item item, bool piles_up);
  /// Null if it is empty.
  [[nodiscard]] const Item* front() const { return items_.empty() ? nullptr : &items_.front(); }
  Item pop();
  /// Makes two batches of the first, which must have more than so many rows.
  void split_front(std::size_t rows);

  [[nodiscard]] bool has_batches() const { return batches_ != 0; }
  [[nodiscard]] bool has_backlog() const { return backlog_ != 0; }
  /// About how much has piled up in memory.
  [[nodiscard]] std::size_t piled_bytes() const { return piled_bytes_; }

  /// Appends all its rows to two lists.
  void list(std::vector<spill::Piece>& pieces, std::vector<columns::Batch>& batches);
  /// For saving the pieces.
  [[nodiscard]] spill::PieceLog& piece_log() { return overflow_->log; }
  /// The restored rows of an `ordered` stream are merged back by position, as the rows before them arrive.
  void restore(columns::Batch batch, bool ordered);

 private:
  struct Overflow {
    Overflow(spill::Budget& budget, InputQueue& queue);

    spill::Claim claim;
    spill::Run run;
    std::size_t place = 0;  ///< How many items come before the run, if it has rows.
    spill::PieceLog log{};
  };

  void append(Item item);
  void merge_with_restored(Item item);
  [[nodiscard]] bool has_spilled() const { return overflow_ && !overflow_->run.empty(); }
  void claim();
  void spill_backlog();
  void load();

  std::deque<Item> items_;
  std::size_t batches_ = 0;
  std::size_t backlog_ = 0;
  std::size_t piled_bytes_ = 0;
  RestoredRowMerger restored_;
  std::vector<Watermark> withheld_;  ///< Until the restored rows have all been merged.
  bool has_frontiers_ = false;
  spill::Budget* budget_ = nullptr;
  std::unique_ptr<Overflow> overflow_;  ///< From the first backlog on.
};

}  // namespace cleave::worker
