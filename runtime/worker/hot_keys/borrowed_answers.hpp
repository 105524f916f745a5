#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/columns/selection.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/key_table.hpp"
#include "runtime/worker/task.hpp"

namespace cleave::worker {

/// Lets a shard match the left rows of hot keys that are not its own. Once its right side is whole, a `join`, `lookup`
/// or `without` appends the same columns to every row with one key: the key's *answer*, of any number of rows. So a
/// shard asks the key's owner for that once, and from then on keeps the key's rows.
///
/// The answers are only a cache, and no checkpoint holds them. Waiting rows are restored on their keys' owners.
class BorrowedAnswers {
 public:
  /// Those of a stage, which its task shares with the sender of its left side. Null unless that splits hot keys.
  static std::shared_ptr<BorrowedAnswers> of(Shard& shard, plan::StageId id);

  BorrowedAnswers(Shard& shard, plan::StageId id);

  // For the sender.

  /// The keys of rows that have the exchange's columns.
  [[nodiscard]] columns::Batch keys_of(const columns::Batch& rows) const;
  /// Asks a shard for the answer to one such row, unless it has that or could not use it. The task is woken when no
  /// question is left open.
  bool ask(std::size_t owner, const columns::Batch& row, Task& waiter);
  [[nodiscard]] bool waits() const { return unanswered_ != 0; }
  /// Those of the rows that it can match. They must all come to this shard.
  columns::RowList claim(const columns::Batch& rows);

  // For the stage.

  void receive(message::HotKeyAnswer answer);
  /// Takes a left batch in the operator's place, and passes it the rows of the shard's own keys.
  void accept(operators::Operator& own, columns::Batch batch, operators::Emitter& out);
  [[nodiscard]] bool busy() const { return next_ < slots_.size(); }
  void resume(operators::Emitter& out) { out.emit(match_some(batch_rows_)); }

 private:
  struct Question {
    columns::Batch key;
    std::optional<columns::Batch> answer{};
  };

  void keep_answers();
  columns::Batch match_some(std::size_t most_rows);
  void accept_in_order(operators::Operator& own, columns::Batch batch, operators::Emitter& out);

  Shard& shard_;
  plan::StageId id_;
  const plan::Stage& stage_;
  std::size_t key_count_;
  std::size_t batch_rows_;

  std::vector<Question> questions_;
  std::size_t unanswered_ = 0;
  Task* waiter_ = nullptr;
  bool is_full_ = false;

  std::optional<state::KeyTable> keys_;
  columns::Batch answers_;                ///< By slot, end to end.
  std::vector<std::uint32_t> starts_{0};  ///< Of each slot's answer, and then the end of the last.
  std::size_t claimed_ = 0;               ///< Rows that are on their way from the sender.

  // The rows in hand, their slots, and how far it has come in them and in the answer to the next.
  columns::Batch rows_;
  columns::RowList slots_;
  std::size_t next_ = 0;
  std::uint32_t paired_ = 0;
};

}  // namespace cleave::worker
