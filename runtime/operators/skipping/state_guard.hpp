#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "planner/plan/abi.h"
#include "planner/plan/actions.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {

/// Keeps the states of a scan as if the rows that fail in it had never come. The generated function is called on a
/// *window* of a batch at a time, and stops at a row that fails.
class StateGuard {
 public:
  explicit StateGuard(const plan::Compute& action);

  /// These hold the states of keys from a checkpoint.
  void note_restored(columns::Rows slots);

  /// Starts a batch whose keys have these slots. Both must last until the next.
  void begin(columns::Rows slots, const state::Records& records, std::size_t slot_end);
  /// Before a call: shows it the states of these rows, and copies those that a failing row may spoil.
  void open_window(cl_call& call, std::size_t first, std::size_t count);
  /// After a call that has stopped at this row. Gives the earlier rows of the window that must be run again, since
  /// their key's state has been set back to before them.
  columns::RowList undo(cl_call& call, std::size_t row);
  /// Before a call on one of those.
  void open_again(cl_call& call, std::size_t row);
  /// After the batch: the slots of the new keys of which every row has failed. Not for a scan with deadlines.
  columns::RowList take_unstarted();

 private:
  static constexpr std::uint32_t no_copy = UINT32_MAX;

  /// A record as it was before the window.
  struct Copy {
    std::uint32_t slot = 0;
    std::size_t at = 0;  ///< In `copied_bytes_`, where its long texts follow it.
  };

  void show_states(cl_call& call, std::size_t first, std::size_t count);
  void copy_states(std::size_t first, std::size_t count);
  void set_back(cl_call& call, std::uint32_t slot);
  void unstart(cl_call& call, std::uint32_t slot);

  const std::size_t record_bytes_;
  const bool may_spoil_;
  const bool starts_itself_;  ///< The function tells a key's first row by its deadline.
  std::vector<std::size_t> text_offsets_;

  columns::Rows slots_;
  const state::Records* records_ = nullptr;
  std::size_t first_ = 0;  ///< Of the window.

  std::vector<std::uint8_t> started_;  ///< By slot: it has a state, or gets one in this window.
  columns::RowList starting_;          ///< The rows of the window that are their keys' first.
  columns::RowList unstarted_;         ///< Slots whose first row has failed.
  columns::RowList shown_slots_;
  std::vector<char*> shown_records_;

  std::vector<Copy> copies_;
  columns::RowList copy_of_;  ///< By slot: an index into `copies_`.
  std::string copied_bytes_;
};

}  // namespace cleave::operators
