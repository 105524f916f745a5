#include "runtime/operators/routine_runner.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/columns/position.hpp"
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

}  // namespace

RoutineRunner::RoutineRunner(const plan::Compute& action, const Context& context, std::vector<ir::Field> made)
    : action_(action),
      fields_(context.inputs.at(0).begin(), context.inputs.at(0).end() - (action.weighted ? 1 : 0)),
      made_(std::move(made)),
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
  call.rows = batch.rows;
  call.inputs = lane.inputs.data();
  call.outputs = lane.outputs.data();
  call.kept_rows = lane.kept_rows.data();
  team_.poison(call.scratch, action_.scratch_bytes);
  const std::size_t done = team_.run(*routine_, call);

  const columns::Owner texts = lane.host.take_kept();
  RoutineOutcome outcome;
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

Batch RoutineRunner::pass(const cl_call& call, const Batch& batch, std::size_t done) const {
  const auto choose = [&](const Column& column) {
    return call.kept == done ? column : columns::gather(column, {call.kept_rows, call.kept});
  };
  Batch result{call.kept};
  result.columns.reserve(action_.passed.size() + made_.size());
  for (const std::size_t column : action_.passed) result.columns.push_back(choose(batch.columns[column]));
  if (positioned_ && batch.position) result.position = choose(*batch.position);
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

}  // namespace cleave::operators
