#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "planner/ir/error.hpp"
#include "planner/ir/fault.hpp"
#include "planner/plan/layout.hpp"
#include "planner/plan/plan.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/columns/fields.hpp"
#include "runtime/state/saver.hpp"

namespace cleave::compiled {
class Library;
}

namespace cleave::spill {
class Budget;
}

namespace cleave::operators {

class FailedRows;
class UnsettledRows;

/// A row that stops the run.
struct RowFault {
  ir::Fault fault = ir::Fault::Overflow;
  ir::SourceSpan span{};
  std::string detail{};
  std::string position{};  ///< columns::position_bytes of the row; empty if it has none.
  std::string values{};    ///< columns::describe_row of it.
  std::string rank{};      ///< Of rows without positions at one member, that with the least of these is reported.
  void serialize(auto& archive) { archive(fault, span, detail, position, values, rank); }
};

/// Where an operator's results go.
class Emitter {
 public:
  virtual ~Emitter() = default;
  /// The batch may be empty. It has positions if the stage is `positioned`; any others are dropped.
  virtual void emit(columns::Batch batch) = 0;
  /// Promises that no later row of this shard has position bytes below these. Only an operator that makes a new order
  /// calls it: the worker passes on the frontiers of the others.
  virtual void advance(std::string frontier) = 0;
  /// Ends the operator, once it has emitted every row before the faulty one. It is never called again.
  virtual void fail(RowFault fault) = 0;
  /// The same, but the operator is given the rest of its input, which may hold an earlier faulty row.
  virtual void fail_at_end(RowFault fault) { fail(std::move(fault)); }
};

/// One stage on one shard. It knows nothing of sockets, credit or other shards' progress. A call emits about one
/// batch; an operator with more to say is `busy`, and is resumed when there is room, before it is given anything else.
class Operator {
 public:
  virtual ~Operator() = default;
  /// False holds back the port's rows, and its end.
  [[nodiscard]] virtual bool wants(std::size_t /*port*/) const { return true; }
  /// The port is wanted, but other work should go first: it is served only when the worker has nothing else to do.
  [[nodiscard]] virtual bool can_wait(std::size_t /*port*/) const { return false; }
  /// The batch is not empty, but may be of any size. It has positions if the stage that made it is `positioned`.
  virtual void accept(std::size_t port, columns::Batch batch, Emitter& out) = 0;
  /// The port has no more rows. Never called once a failure upstream has cut an input short.
  virtual void finish(std::size_t /*port*/, Emitter& /*out*/) {}
  /// No later row of the port has a value below this in that column, which may be any of `Port::watermarks`. A port's
  /// end is told by `finish` alone. The worker passes watermarks on as the stage says, once the operator is neither
  /// `busy` nor `defers`. It lowers them for the rows that `Port::holding` describes, which it sees in `accept` and
  /// `restore`. So a table of `kind` 0 that is saved for such a port must have the port's watermarked columns where the
  /// port has them. Only a window's tables differ, and `WatermarkFlows::restore` knows how.
  virtual void watermark(std::size_t /*port*/, std::size_t /*column*/, std::int64_t /*time*/, Emitter& /*out*/) {}
  /// While it is not `busy`: the least watermark in that column which may make it emit, if there is one. An input that
  /// follows the clock moves on as soon as that is due.
  [[nodiscard]] virtual std::optional<std::int64_t> awaited(std::size_t /*port*/, std::size_t /*column*/) { return {}; }
  /// No later row of the first port has position bytes below these. Only an operator that makes a new order is told.
  virtual void frontier(const std::string& /*bytes*/, Emitter& /*out*/) {}
  [[nodiscard]] virtual bool busy() const { return false; }
  virtual void resume(Emitter& /*out*/) {}
  /// Called after a whole round if the stage has `kept_in`. True: it is ready for another, and acts as a new operator
  /// would, but for the rows of its `kept_port`, which still stand; that port will be finished again, with no rows.
  /// False: it has no `kept_port` and nothing worth keeping, and a new one takes its place.
  virtual bool rewind() { return false; }

  /// The rows of its first port that wait for the second's watermark, if it holds any such. They hold back its
  /// frontier.
  [[nodiscard]] virtual const UnsettledRows* unsettled() const { return nullptr; }

  /// Whether it has put rows aside until its input ends, so that the frontiers of that input do not hold for it.
  [[nodiscard]] virtual bool defers() const { return false; }
  /// The same stage on another shard defers an ordered stream. No merge will take rows until that ends, so this one
  /// must defer too.
  virtual void defer() {}
  /// A failure upstream has cut the port short. One that defers emits what it would have emitted by now.
  virtual void cut(std::size_t /*port*/) {}

  /// True: from now on it emits all that it has to say of a first-port batch before it takes the next, and keeps no
  /// trace of it. Rows that agree on their key get the same columns appended.
  [[nodiscard]] virtual bool answers_at_once() const { return false; }

  /// How many keys it holds in memory, or rows if it does not hold them by key; none if it keeps no state. It is asked
  /// only for the metrics, between any two calls, and must not go through its state to answer.
  [[nodiscard]] virtual std::optional<std::size_t> key_count() const { return std::nullopt; }

  /// False while it is in the middle of a batch. One that is `busy` and can be saved is held still for a checkpoint.
  [[nodiscard]] virtual bool can_save() const { return !busy(); }
  /// A checkpoint is coming, and there is room for a batch. A combiner may emit one that it would else have to save,
  /// whether or not it is `busy`. False: it has none.
  virtual bool flush(Emitter& /*out*/) { return false; }
  /// Changes nothing that can be seen. In a loop it is called only after `rewind`, and only with a `kept_port`.
  virtual void save(state::Saver& out) = 0;
  /// Stored with each table that it saves. It rises whenever their columns or meaning change, and the checkpoint's
  /// migration must then convert the older ones.
  [[nodiscard]] virtual std::uint32_t state_version() const = 0;
  /// Whether `save` has something to say even after the last row, so that the operator must be kept.
  [[nodiscard]] virtual bool saves_after_end() const { return false; }
  /// Takes some of what any number of shards saved, before all other calls. Ends and watermarks are not saved: every
  /// port is finished again in time, and no row may be emitted twice for that.
  virtual void restore(std::size_t port, std::uint8_t kind, columns::Batch batch) = 0;
};

/// An operator that has nothing to save whenever it `can_save`.
class StatelessOperator : public Operator {
 public:
  void save(state::Saver& /*out*/) final {}
  [[nodiscard]] std::uint32_t state_version() const final { return 1; }
  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch /*batch*/) final {
    throw InternalError("state was saved for an operator that has none");
  }
};

/// What an operator is made from. Everything that it refers to outlives the operator.
struct Context {
  const plan::Stage& stage;
  std::vector<std::vector<ir::Field>> inputs;  ///< For each port.
  plan::WorkerId worker_id{};
  std::size_t shards = 1;
  std::size_t epoch_rows = columns::batch_rows;  ///< `--batch`: the block of a range.
  const compiled::Library* library = nullptr;
  std::span<const std::int64_t> counters{};  ///< Of each loop. They change between rounds.
  std::size_t threads = 1;
  bool recoverable = false;           ///< It may be saved.
  std::uint64_t generation = 0;       ///< How often its state has been restored, since the job began.
  spill::Budget* budget = nullptr;    ///< Without one, nothing spills.
  bool may_defer = false;             ///< Nothing needs its rows before its input ends, as a live job or a `take` may.
  std::vector<bool> unread{};         ///< By column of the stage, if known: no port takes it, so any cells will do.
  FailedRows* failed_rows = nullptr;  ///< With it, a row whose expression fails goes there, and the operator goes on.

  /// The leading fields of a port.
  [[nodiscard]] columns::Fields keys(std::size_t port, std::size_t count) const {
    return columns::Fields(inputs.at(port)).first(count);
  }
  [[nodiscard]] bool rewinds() const { return stage.kept_in.has_value(); }
};

/// Spares the work of carrying positions that nothing will read.
inline void drop_unused_positions(columns::Batch& batch, const plan::Stage& stage) {
  if (!stage.positioned) batch.position.reset();
}

/// For `Operator::awaited`: the watermark that is so far past a time. Nothing if there is none.
inline std::optional<std::int64_t> watermark_past(std::int64_t time, std::int64_t distance = 1) {
  std::int64_t watermark = 0;
  return __builtin_add_overflow(time, distance, &watermark) ? std::nullopt : std::optional(watermark);
}

/// Each operator's source specialises this for its action. An action that has none does not link.
template <class Action>
std::unique_ptr<Operator> make_operator(const Action& action, const Context& context);

}  // namespace cleave::operators
