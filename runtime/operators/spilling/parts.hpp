#pragma once

#include <cstddef>
#include <vector>

#include "runtime/spill/partitions.hpp"
#include "runtime/state/saver.hpp"

// What a keyed operator has put on disk, divided by key.
namespace cleave::operators {

/// Pieces on disk, for a checkpoint.
struct PortPieces {
  std::vector<spill::Piece> pieces{};
  /// The table of saved state that each belongs to, or null for input.
  std::vector<const state::SavedTable*> tables{};
};

/// All that a fresh operator needs to do the work of some keys.
struct Part {
  struct Table {
    state::SavedTable label;
    spill::Run rows;
  };

  std::vector<Table> tables{};       ///< The state that those keys had.
  std::vector<spill::Run> inputs{};  ///< For each port, the rows that came after it.
  std::size_t level = 0;             ///< How often its rows have been divided.
  bool is_divisible = true;          ///< Dividing it again may help.

  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] std::size_t bytes() const;
  void list(std::size_t port, PortPieces& out);
};

/// Divides an operator's state, and its later input, into parts.
class Division final : public state::Saver {
 public:
  /// By so many leading columns. The operator's pending output goes to `output`.
  Division(spill::Budget& budget, std::size_t keys, std::size_t ports, std::size_t level, spill::Run& output);

  void keyed_state(const state::SavedTable& table, columns::Batch batch) override;
  void pending_input(std::size_t port, columns::Batch batch) override;
  void pending_output(columns::Batch batch) override { output_.add(batch); }
  void broadcast_state(const state::SavedTable& table, columns::Batch batch) override;
  void erased_keys(const state::SavedTable& table, columns::Batch keys) override;

  void list(std::size_t port, PortPieces& out);
  /// Appends the parts that have any rows.
  void finish(std::vector<Part>& parts);

 private:
  struct Table {
    state::SavedTable label;
    spill::Partitions rows;
  };

  void flush_tables();

  spill::Budget& budget_;
  std::size_t keys_;
  std::size_t level_;
  spill::Run& output_;
  std::vector<Table> tables_;
  std::vector<spill::Partitions> inputs_;
  bool tables_have_waiting_rows_ = false;
};

}  // namespace cleave::operators
