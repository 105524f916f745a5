#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include <array>
#include <bit>
#include "runtime/columns/position.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/compiled/host.hpp"
#include "runtime/compiled/library.hpp"
#include "runtime/compiled/team.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/state/records.hpp"

namespace cleave::operators {
namespace {

using columns::Batch;
using columns::Column;
using ir::Fault;

/// Fewer operations than this do not pay for waking a thread.
constexpr std::size_t least_shared_work = 200'000;

/// Copies the first rows of an output to memory of their size, so that a few rows do not hold on to room for many.
void shrink(Column& column, std::size_t rows) {
  Column small = Column::make(column.type, rows);
  std::copy_n(column.cells.get(), rows * columns::cell_width(column.type), small.cells.get());
  if (column.null_flags) std::copy_n(column.nulls(), rows, small.nulls());
  if (column.payload) {
    const std::size_t bytes = column.type.bytes();
    const auto elements = columns::allocate(rows * bytes);
    std::copy_n(static_cast<const std::byte*>(column.payload.get()), rows * bytes, elements.get());
    for (std::size_t row = 0; row < rows; ++row) {
      if (!small.is_null(row)) small.as<std::byte*>()[row] = elements.get() + row * bytes;
    }
    small.payload = elements;
  }
  column = std::move(small);
}

/// What a routine made of some rows: those before the fault, if there is one.
struct Outcome {
  Batch rows;
  std::optional<RowFault> fault;
};

class Compute final : public Operator {
 public:
  Compute(const plan::Compute& action, const Context& context)
      : action_(action),
        fields_(context.inputs.at(0)),
        made_(std::span(context.stage.fields).subspan(action.passed.size())),
        positioned_(context.stage.positioned),
        routine_(context.library->routine(action.symbol)),
        constants_(columns::weightless(routine_)),
        shared_inputs_(made_.size()),
        team_(*routine_, action.scratch_bytes, context.threads, context.worker_id.member, context.counters) {
    std::size_t array_bytes = 1;
    for (std::size_t output = 0; output < made_.size(); ++output) {
      if (routine_->stores[output] != 0) array_bytes += made_[output].type.bytes();
      makes_texts_ = makes_texts_ || made_[output].type.scalar == columns::Scalar::Str;
      for (std::size_t input = 0; input < fields_.size(); ++input) {
        if (routine_->shares[output * fields_.size() + input] != 0) shared_inputs_[output].push_back(input);
      }
    }
    call_rows_ = std::clamp<std::size_t>(columns::batch_bytes / array_bytes, 1, columns::batch_rows);
    if (routine_->row_work != 0) call_rows_ = std::max(call_rows_, team_.threads().lanes());
    if (action.scans)
      states_.emplace(
          context.keys(0, action.keys),
          state::Records(action.state, [this](std::byte* cell, const columns::Text& text) { own(cell, text); }));
  }

  void accept(std::size_t /*port*/, Batch batch, Emitter& out) override {
    if (batch.rows <= call_rows_ && !makes_texts_) return run(batch, out);
    waiting_ = std::move(batch);
    resume(out);
  }

  [[nodiscard]] bool busy() const override { return waiting_.rows != 0; }

  void resume(Emitter& out) override {
    std::size_t rows = std::min(call_rows_, waiting_.rows);
    // Rows that share one long text may each get a copy of it.
    if (makes_texts_) rows = columns::rows_within(columns::slice(waiting_, 0, rows), columns::max_batch_bytes);
    const Batch part = columns::slice(waiting_, 0, rows);
    waiting_ = rows < waiting_.rows ? columns::slice(waiting_, rows, waiting_.rows - rows) : Batch{};
    run(part, out);
  }

  bool rewind() override { return !states_; }

  void save(state::Saver& out) override {
    if (action_.state.bytes != 0) states_.value().save(out, 0);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, Batch batch) override { states_.value().restore(batch); }

 private:
  /// Makes a scan's state hold a copy of a text, as its generated code would.
  void own(std::byte* cell, const columns::Text& text) {
    static const auto own_text = compiled::Host::services().own;
    own_text(&team_.lane(0).call, new (cell) cl_owned_text{}, std::bit_cast<cl_text>(text));
  }

  /// Gives a call the slots of a batch's keys, and the records behind them.
  void attach_states(const Batch& batch, cl_call& call) {
    call.known_keys = states_->size();
    call.slots = states_->insert(batch).data();
    // Generated code shifts a 32-bit slot, so the one array of records is shown as two chunks.
    call.chunk_shift = 31;
    for (std::size_t chunk = 0; chunk << call.chunk_shift < states_->size(); ++chunk) {
      state_chunks_[chunk] = reinterpret_cast<char*>(states_->values().at(chunk << call.chunk_shift));
    }
    call.state_chunks = state_chunks_.data();
  }

  void run(const Batch& batch, Emitter& out) {
    compiled::Threads& threads = team_.threads();
    if (states_ || threads.lanes() == 1 || batch.rows * routine_->row_work < least_shared_work) {
      deliver(compute(team_.lane(0), batch), out);
      return;
    }
    std::mutex mutex;
    std::map<std::size_t, Outcome> outcomes;
    threads.share(batch.rows, least_shared_work / 8 / routine_->row_work + 1,
                  [&](std::size_t lane, std::size_t first, std::size_t end) {
                    Outcome outcome = compute(team_.lane(lane), columns::slice(batch, first, end - first));
                    const std::scoped_lock lock(mutex);
                    outcomes.emplace(first, std::move(outcome));
                  });
    for (auto& [first, outcome] : outcomes) {
      if (!deliver(std::move(outcome), out)) break;
    }
  }

  /// False after a fault.
  bool deliver(Outcome outcome, Emitter& out) {
    if (outcome.rows.rows != 0) out.emit(std::move(outcome.rows));
    if (!outcome.fault) return true;
    waiting_ = {};
    out.fail(std::move(*outcome.fault));
    return false;
  }

  Outcome compute(compiled::Lane& lane, const Batch& batch) {
    lane.inputs.clear();
    for (const Column& column : std::span(batch.columns).first(fields_.size())) {
      lane.inputs.push_back({column.cells.get(), column.nulls(), nullptr});
    }
    lane.outputs.clear();
    std::vector<Column> made;
    made.reserve(made_.size());
    for (std::size_t output = 0; output < made_.size(); ++output) {
      Column& column = made.emplace_back(Column::make(made_[output].type, batch.rows));
      std::shared_ptr<std::byte> elements;
      if (routine_->stores[output] != 0) {
        column.payload = elements = columns::allocate(batch.rows * column.type.bytes());
        team_.poison(elements.get(), batch.rows * column.type.bytes());
      }
      lane.outputs.push_back({column.cells.get(), column.nulls(), elements.get()});
    }
    if (action_.filters && lane.kept_rows.size() < batch.rows) lane.kept_rows.resize(batch.rows);
    cl_call& call = lane.call;
    if (states_) attach_states(batch, call);
    call.rows = batch.rows;
    call.inputs = lane.inputs.data();
    call.outputs = lane.outputs.data();
    call.kept_rows = lane.kept_rows.data();
    team_.poison(call.scratch, action_.scratch_bytes);
    const std::size_t done = team_.run(*routine_, call);

    const columns::Owner texts = lane.host.take_kept();
    Outcome outcome;
    if (call.kept != 0) {
      Batch& result = outcome.rows = pass(call, batch, done);
      for (std::size_t output = 0; output < made.size(); ++output) {
        if (result.rows < batch.rows / 2) shrink(made[output], result.rows);
        if (!made[output].payload) made[output].payload = payload(output, batch, texts);
        result.columns.push_back(std::move(made[output]));
      }
    }
    if (done < batch.rows) outcome.fault = fault(call.fault, batch, done);
    return outcome;
  }

  /// The passed columns and positions of the rows that a call kept, among the first `done`.
  [[nodiscard]] Batch pass(const cl_call& call, const Batch& batch, std::size_t done) const {
    const auto choose = [&](const Column& column) {
      return call.kept == done ? column : columns::gather(column, {call.kept_rows, call.kept});
    };
    Batch result{call.kept};
    result.columns.reserve(action_.passed.size() + made_.size());
    for (const std::size_t column : action_.passed) result.columns.push_back(choose(batch.columns[column]));
    if (positioned_ && batch.position) result.position = choose(*batch.position);
    return result;
  }

  /// Owns what an output points at, other than arrays that it stores itself.
  [[nodiscard]] columns::Owner payload(std::size_t output, const Batch& batch, const columns::Owner& texts) const {
    const columns::Type& type = made_[output].type;
    if (!type.is_array() && type.scalar != columns::Scalar::Str) return nullptr;
    std::vector<columns::Owner> owners{constants_};
    if (!type.is_array()) owners.push_back(texts);
    for (const std::size_t input : shared_inputs_[output]) owners.push_back(batch.columns[input].payload);
    return columns::join_owners(std::move(owners));
  }

  [[nodiscard]] RowFault fault(const cl_fault& raised, const Batch& batch, std::size_t row) const {
    RowFault fault{static_cast<Fault>(raised.kind), {raised.line, raised.column, raised.width}};
    if (fault.fault == Fault::OutOfBounds) fault.detail = ir::bounds_detail(raised.index, raised.begin, raised.end);
    if (is_about_text(fault.fault)) fault.detail = compiled::view(raised.text);
    if (batch.position) fault.position = columns::position_bytes(*batch.position, row);

    // A column may be an input twice, but is described once.
    std::vector<ir::Field> fields;
    Batch shown{batch.rows};
    std::set<std::string_view> names;
    for (std::size_t input = 0; input < fields_.size(); ++input) {
      if (!names.insert(fields_[input].name).second) continue;
      fields.push_back(fields_[input]);
      shown.columns.push_back(batch.columns[input]);
    }
    fault.values = columns::describe_row(fields, shown, row);
    return fault;
  }

  const plan::Compute action_;
  const std::vector<ir::Field> fields_;
  const std::span<const ir::Field> made_;
  const bool positioned_;
  const std::shared_ptr<const cl_routine> routine_;
  const columns::Owner constants_;                       ///< The arrays and texts of the generated code.
  std::vector<std::vector<std::size_t>> shared_inputs_;  ///< For each output, the inputs that it may point into.
  compiled::Team team_;
  bool makes_texts_ = false;
  std::size_t call_rows_ = 1;
  std::optional<state::KeyedState<state::Records>> states_;  ///< Of a scan.
  std::array<char*, 2> state_chunks_{};
  Batch waiting_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Compute& action, const Context& context) {
  ensure(context.library != nullptr, "a stage computes, but no code is loaded");
  return spilling<Compute>(action, context, action.scans ? action.keys : 0);
}

}  // namespace cleave::operators
