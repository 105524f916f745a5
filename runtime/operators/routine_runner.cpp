#include "runtime/operators/routine_runner.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/columns/position.hpp"
#include "runtime/columns/row_json.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/compiled/host.hpp"
#include "runtime/compiled/library.hpp"

namespace cleave::operators {
namespace {

using columns::Batch;
using columns::Column;
using ir::Fault;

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

/// A column may be an input twice, but is shown once.
std::vector<std::size_t> shown_inputs(const plan::Compute& action, const std::vector<ir::Field>& inputs) {
  if (action.shown && !action.shown->empty()) return *action.shown;
  std::vector<std::size_t> shown;
  std::set<std::string_view> names;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (names.insert(inputs[input].name).second) shown.push_back(input);
  }
  return shown;
}

}  // namespace

RoutineRunner::RoutineRunner(const plan::Compute& action, const Context& context, std::vector<ir::Field> made)
    : action_(action),
      fields_(context.inputs.at(0).begin(), context.inputs.at(0).end() - (action.weighted ? 1 : 0)),
      made_(std::move(made)),
      positioned_(context.stage.positioned),
      routine_(context.library->routine(action.symbol)),
      constants_(columns::weightless(routine_)),
      shared_inputs_(made_.size()),
      team_(*routine_, action.scratch_bytes, context.threads, context.worker_id.member, context.counters),
      failed_rows_(context.failed_rows),
      shown_(shown_inputs(action, fields_)) {
  if (failed_rows_ != nullptr && action.state.bytes != 0) guard_.emplace(action);
  for (const std::size_t input : shown_) shown_fields_.push_back(fields_[input]);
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
}

Batch RoutineRunner::take_part(Batch& waiting) const {
  std::size_t rows = std::min(call_rows_, waiting.rows);
  // Rows that share one long text may each get a copy of it.
  if (makes_texts_) rows = columns::rows_within(columns::slice(waiting, 0, rows), columns::max_batch_bytes);
  if (rows == waiting.rows) return std::exchange(waiting, {});
  Batch part = columns::slice(waiting, 0, rows);
  waiting = columns::slice(waiting, rows, waiting.rows - rows);
  return part;
}

state::Records RoutineRunner::make_records() {
  // A restored text is copied as the generated code would.
  return state::Records(action_.state, [this](std::byte* cell, const columns::Text& text) {
    static const auto own_text = compiled::Host::services().own;
    own_text(&team_.lane(0).call, new (cell) cl_owned_text{}, std::bit_cast<cl_text>(text));
  });
}

void RoutineRunner::attach_states(columns::Rows slots, std::size_t known_keys, const state::Records& records,
                                  std::size_t slot_end) {
  if (guard_) return guard_->begin(slots, records, slot_end);
  cl_call& call = team_.lane(0).call;
  call.known_keys = known_keys;
  call.slots = slots.data();
  // Generated code shifts a 32-bit slot, so the one array of records is shown as two chunks.
  call.chunk_shift = 31;
  for (std::size_t chunk = 0; chunk << call.chunk_shift < slot_end; ++chunk) {
    state_chunks_[chunk] = reinterpret_cast<char*>(records.at(chunk << call.chunk_shift));
  }
  call.state_chunks = state_chunks_.data();
}

RoutineOutcome RoutineRunner::run(const Batch& batch, std::size_t lane_index) {
  compiled::Lane& lane = team_.lane(lane_index);
  Calls calls{lane, batch};
  calls.made.reserve(made_.size());
  calls.elements.resize(made_.size());
  for (std::size_t output = 0; output < made_.size(); ++output) {
    Column& column = calls.made.emplace_back(Column::make(made_[output].type, batch.rows));
    if (routine_->stores[output] == 0) continue;
    const std::shared_ptr<std::byte> elements = columns::allocate(batch.rows * column.type.bytes());
    team_.poison(elements.get(), batch.rows * column.type.bytes());
    column.payload = elements;
    calls.elements[output] = elements.get();
  }
  if ((action_.filters || failed_rows_ != nullptr) && lane.kept_rows.size() < batch.rows)
    lane.kept_rows.resize(batch.rows);
  RoutineOutcome outcome;
  if (failed_rows_ != nullptr) {
    run_skipping(calls, outcome);
  } else {
    calls.done = call(calls, 0, batch.rows);
    calls.kept = lane.call.kept;
  }

  const columns::Owner texts = lane.host.take_kept();
  if (calls.kept != 0) {
    Batch& result = outcome.rows = pass(calls);
    for (std::size_t output = 0; output < made_.size(); ++output) {
      Column& column = calls.made[output];
      if (result.rows < batch.rows / 2) shrink(column, result.rows);
      if (!column.payload) column.payload = payload(output, batch, texts);
      result.columns.push_back(std::move(column));
    }
  }
  if (calls.done < batch.rows) {
    outcome.fault = fault(lane.call.fault, batch, calls.done);
    outcome.fault->values = columns::describe_row(shown_fields_, shown_columns(batch), calls.done);
  }
  return outcome;
}

std::size_t RoutineRunner::call(Calls& calls, std::size_t first, std::size_t count) {
  const auto from = [](const Column& column, std::size_t row) -> cl_column {
    return {column.cells.get() + row * columns::cell_width(column.type),
            column.null_flags ? column.nulls() + row : nullptr, nullptr};
  };
  compiled::Lane& lane = calls.lane;
  lane.inputs.clear();
  for (const Column& column : std::span(calls.batch.columns).first(fields_.size()))
    lane.inputs.push_back(from(column, first));
  lane.outputs.clear();
  for (std::size_t output = 0; output < made_.size(); ++output) {
    cl_column& room = lane.outputs.emplace_back(from(calls.made[output], calls.kept));
    if (calls.elements[output] != nullptr)
      room.elements = calls.elements[output] + calls.kept * made_[output].type.bytes();
  }
  cl_call& call = lane.call;
  call.rows = count;
  call.inputs = lane.inputs.data();
  call.outputs = lane.outputs.data();
  call.kept_rows = lane.kept_rows.data() + calls.kept;
  team_.poison(call.scratch, action_.scratch_bytes);
  return team_.run(*routine_, call);
}

/// A call may prepare for all its rows before it meets one that fails. So after such a row it gets about as many as
/// came before that, which keeps the wasted work in proportion.
void RoutineRunner::run_skipping(Calls& calls, RoutineOutcome& outcome) {
  constexpr std::size_t least_window = 4;
  const std::size_t rows = calls.batch.rows;
  cl_call& last = calls.lane.call;
  last.skips_failures = 1;
  outcome.failed_rows = failed_rows_->branch();
  for (std::size_t window = rows; calls.done < rows;) {
    const std::size_t count = std::min(window, rows - calls.done);
    if (guard_) guard_->open_window(last, calls.done, count);
    last.has_left_state = 0;
    const std::size_t done = call(calls, calls.done, count);
    if (done == rows) {
      calls.done = rows;
      calls.kept = last.kept;
      return;
    }
    const std::span<std::uint32_t> kept(last.kept_rows, last.kept);
    if (!action_.filters) std::iota(kept.begin(), kept.end(), 0);
    for (std::uint32_t& row : kept) row += static_cast<std::uint32_t>(calls.done);
    calls.done += done;
    calls.kept += kept.size();
    window = std::max(2 * done, least_window);
    if (done == count) continue;
    if (!ir::is_skippable(static_cast<Fault>(last.fault.kind))) return;
    skip(calls, outcome);
  }
}

/// Passes over the row at which the last call has stopped.
void RoutineRunner::skip(Calls& calls, RoutineOutcome& outcome) {
  cl_call& last = calls.lane.call;
  const std::size_t row = calls.done++;
  outcome.skipped.push_back(static_cast<std::uint32_t>(row));
  const bool is_retraction = action_.weighted && calls.batch.columns.back().as<const std::int64_t>()[row] < 0;
  const auto describe = [&](bool with_values) {
    RowFault described = fault(last.fault, calls.batch, row);
    if (with_values) described.values = columns::row_as_json(shown_fields_, shown_columns(calls.batch), row);
    return described;
  };
  if (!is_retraction) outcome.failed_rows.add(describe);
  if (!guard_) return;
  for (const std::uint32_t earlier : guard_->undo(last, row)) {
    guard_->open_again(last, earlier);
    call(calls, earlier, 1);
  }
}

void RoutineRunner::report(RoutineOutcome& outcome) const {
  if (!outcome.failed_rows.empty()) failed_rows_->absorb(std::move(outcome.failed_rows));
}

Batch RoutineRunner::pass(const Calls& calls) const {
  const auto choose = [&](const Column& column) {
    return calls.kept == calls.done ? column : columns::gather(column, {calls.lane.kept_rows.data(), calls.kept});
  };
  Batch result{calls.kept};
  result.columns.reserve(action_.passed.size() + made_.size());
  for (const std::size_t column : action_.passed) result.columns.push_back(choose(calls.batch.columns[column]));
  if (positioned_ && calls.batch.position) result.position = choose(*calls.batch.position);
  return result;
}

columns::Owner RoutineRunner::payload(std::size_t output, const Batch& batch, const columns::Owner& texts) const {
  const columns::Type& type = made_[output].type;
  if (!type.is_array() && type.scalar != columns::Scalar::Str) return nullptr;
  std::vector<columns::Owner> owners{constants_};
  if (!type.is_array()) owners.push_back(texts);
  for (const std::size_t input : shared_inputs_[output]) owners.push_back(batch.columns[input].payload);
  return columns::join_owners(std::move(owners));
}

RowFault RoutineRunner::fault(const cl_fault& raised, const Batch& batch, std::size_t row) const {
  RowFault fault{static_cast<Fault>(raised.kind), {raised.line, raised.column, raised.width}};
  if (fault.fault == Fault::OutOfBounds) fault.detail = ir::bounds_detail(raised.index, raised.begin, raised.end);
  if (is_about_text(fault.fault)) fault.detail = compiled::view(raised.text);
  if (batch.position) fault.position = columns::position_bytes(*batch.position, row);
  return fault;
}

Batch RoutineRunner::shown_columns(const Batch& batch) const {
  Batch shown{batch.rows};
  for (const std::size_t input : shown_) shown.columns.push_back(batch.columns[input]);
  return shown;
}

}  // namespace cleave::operators
