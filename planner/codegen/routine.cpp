#include "planner/codegen/routine.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "planner/codegen/across.hpp"
#include "planner/codegen/codegen.hpp"
#include "planner/codegen/constants.hpp"
#include "planner/codegen/expression.hpp"
#include "planner/codegen/kernel.hpp"
#include "planner/codegen/lanes/loop.hpp"
#include "planner/codegen/lanes/rows.hpp"
#include "planner/codegen/plain_filters.hpp"
#include "planner/codegen/scalar.hpp"
#include "planner/codegen/state.hpp"
#include "planner/plan/abi.h"

namespace cleave::codegen {
namespace {

using ir::Scalar;
using ir::VariableId;

constexpr std::size_t prefetch_rows = 8;
constexpr std::size_t prefetch_bytes = 512;
constexpr std::size_t cache_line = 64;

/// A bit for each, by its number.
constexpr std::uint64_t faults_about_text() {
  std::uint64_t bits = 0;
  for (unsigned kind = 0; kind < 64; ++kind) bits |= ir::is_about_text(static_cast<ir::Fault>(kind)) ? 1ULL << kind : 0;
  return bits;
}

/// Where one state stands among a key's bytes.
struct StateCell {
  ir::Scan::State state;
  ir::Type type;
  std::size_t offset = 0;
  std::size_t null_offset = 0;

  [[nodiscard]] bool is_text() const { return type.scalar == Scalar::Str; }
  [[nodiscard]] std::string pointer() const {
    return fmt::format("(({}*)(state + {}))", is_text() ? "cl_owned_text" : c_type(type.scalar), offset);
  }
};

class RoutineWriter {
 public:
  RoutineWriter(const ir::Graph& graph, const std::vector<Callee>& kernels, const Routine& routine,
                kernels::VariableSet in_place, const AcrossRows& across)
      : graph_(graph),
        routine_(routine),
        in_place_(std::move(in_place)),
        strip_(across.strip ? &*across.strip : nullptr),
        across_(across),
        body_(graph, kernels),
        layout_(lay_out_states(graph, routine)),
        stores_(routine.outputs.size()) {
    for (const plan::RecordColumn& column : layout_.columns) {
      cells_.push_back({routine.states[cells_.size()], column.field.type, column.offset, column.null_offset});
    }
  }

  Function write(const std::string& symbol, bool reuse, std::size_t work, const Constants& constants,
                 std::string& code) {
    prepare_constants(body_, constants);
    const std::vector<std::size_t> used = used_inputs();
    for (const std::size_t input : used) declare_column("in", input, routine_.inputs[input]);
    for (std::size_t output = 0; output < routine_.outputs.size(); ++output) {
      declare_column("out", output, routine_.outputs[output]);
    }
    if (strip_) declare_strip(body_, *strip_);
    if (across_.lanes) lanes_.emplace(body_, *across_.lanes);
    body_.open("for (; row < rows; ++row)");
    if (strip_) fill_strip(body_, *strip_);
    if (lanes_) lanes_->refill();
    if (makes_text()) body_.line("call->texts = 0;");
    for (const std::size_t input : used) load(input);
    if (!cells_.empty()) open_state();
    run_steps();
    for (std::size_t output = 0; output < routine_.outputs.size(); ++output) emit(output);
    if (filters_) body_.line("kept_rows[kept] = row;");
    body_.line("kept += {};", passes_);
    if (filters_) body_.line("dropped:;");
    save_state();
    if (fails_after_scan(routine_)) save_state_of_failed_row();
    body_.close();

    // GCC 12 zeroes the whole cl_routine if this table is declared with no entry.
    const std::size_t table_size = routine_.outputs.size() * routine_.inputs.size() + 1;
    const Written rows = body_.finish(reuse);
    code += fmt::format(R"(
{7}static cl_size {0}_run(cl_call* call) {{
  char* restrict const scratch = __builtin_assume_aligned(call->scratch, cl_scratch_alignment);
  cl_u32* restrict const kept_rows = call->kept_rows;
  const cl_size rows = call->rows;
  cl_size row = 0, kept = 0;
{1}fail:
  call->kept = kept;
  return row;
}}
const cl_routine {0} = {{{0}_run, (const cl_u8[]){{{2}}}, (const cl_u8[{6}]){{{3}}}, {4}, {5}}};
)",
                        symbol, rows.code, fmt::join(stores_, ", "), shares_, rows.needs.chunk_bytes, work, table_size,
                        body_.attributes());
    return {symbol,
            layout_,
            rows.needs.scratch_bytes,
            {},
            fails_after_scan(routine_),
            may_spoil_state(routine_, in_place_)};
  }

 private:
  void walk_all(const std::function<void(const ir::Expression&)>& visit) const {
    for (const ir::Scan::State& state : routine_.states) {
      ir::walk(state.first, visit);
      ir::walk(graph_.read(state.next), visit);
    }
    for (const ir::RowStep& step : routine_.steps) {
      const auto* filter = std::get_if<ir::Filter>(&step);
      ir::walk(filter ? filter->condition : std::get<ir::Define>(step).value, visit);
    }
    for (const VariableId output : routine_.outputs) ir::walk(graph_.read(output), visit);
    if (routine_.clock) ir::walk(graph_.read(*routine_.clock), visit);
  }

  [[nodiscard]] std::vector<std::size_t> used_inputs() const {
    std::set<VariableId> read;
    walk_all([&](const ir::Expression& part) {
      if (part.op == ir::Op::Variable) read.insert(part.variables[0]);
    });
    std::vector<std::size_t> used;
    for (std::size_t input = 0; input < routine_.inputs.size(); ++input) {
      if (read.erase(routine_.inputs[input]) != 0) used.push_back(input);
    }
    return used;
  }

  [[nodiscard]] bool makes_text() const {
    bool found = false;
    walk_all([&](const ir::Expression& part) {
      found = found || part.type.scalar == Scalar::Str || part.op == ir::Op::CallKernel;
    });
    return found;
  }

  void declare_column(std::string_view side, std::size_t index, VariableId variable) {
    const ir::Type& type = graph_[variable].type;
    body_.line("{0}* restrict const {1}{2} = call->{1}puts[{2}].cells;", c_type(type), side, index);
    if (type.optional) body_.line("cl_u8* restrict const {0}{1}_nulls = call->{0}puts[{1}].nulls;", side, index);
  }

  void load(std::size_t input) {
    const ir::Type& type = graph_[routine_.inputs[input]].type;
    Value value{body_.local(c_type(type), fmt::format("in{}[row]", input))};
    if (type.optional) value.null = body_.local("cl_u8", fmt::format("in{}_nulls[row]", input));
    if (type.is_array() || type.scalar == Scalar::Str) value.sources = {input};
    body_.bound[routine_.inputs[input]] = value;
  }

  /// Opens the block for a key's first row. A key that has expired leaves the memory of its texts to the next.
  void open_first_row() {
    if (routine_.clock) {
      const Value& now = body_.bound.at(*routine_.clock);
      body_.open("if (!state[{}] && *{} <= ({} ? -__INT64_MAX__ - 1 : {}))", cells_.back().null_offset,
                 cells_.back().pointer(), now.null_flag(), now.code);
      return;
    }
    body_.open("if (CL_RARELY(call->slots[row] == call->known_keys))");
    body_.line("++call->known_keys;");
    for (const StateCell& cell : cells_) {
      if (cell.is_text()) body_.line("{}->buffer = 0;", cell.pointer());
    }
  }

  void open_state() {
    const auto state_of = [&](std::string_view row) {
      return fmt::format("cl_state(call->state_chunks, call->chunk_shift, call->slots[{}], {})", row, layout_.bytes);
    };
    body_.open("if (row + {} < rows)", prefetch_rows);
    const std::string ahead = body_.local("const char*", state_of(fmt::format("row + {}", prefetch_rows)));
    for (std::size_t offset = 0; offset < std::min(layout_.bytes, prefetch_bytes); offset += cache_line) {
      body_.line("__builtin_prefetch({} + {}, 1);", ahead, offset);
    }
    body_.close();
    body_.line("char* const state = {};", state_of("row"));
    open_first_row();
    for (const StateCell& cell : cells_) {
      if (cell.type.is_array()) {
        save_null(cell, {.null = evaluate_into(body_, cell.state.first, cell.pointer())});
      } else {
        save(cell, evaluate(body_, cell.state.first));
      }
    }
    body_.close();
    for (const StateCell& cell : cells_) {
      const char* const member = cell.type.is_array() ? "" : cell.is_text() ? "->text" : "[0]";
      Value value{.code = body_.local(c_type(cell.type), cell.pointer() + member), .transient = true};
      if (cell.type.optional) value.null = body_.local("cl_u8", fmt::format("state[{}]", cell.null_offset));
      body_.bound[cell.state.variable] = value;
    }
  }

  void save_null(const StateCell& cell, const Value& value) {
    if (cell.type.optional) body_.line("state[{}] = {};", cell.null_offset, value.null_flag());
  }

  void save(const StateCell& cell, const Value& value) {
    if (cell.is_text()) {
      body_.line("cl_host.own(call, {}, {});", cell.pointer(), zero_if_null(cell.type, value));
    } else if (cell.type.is_array()) {
      body_.open("if (!{} && {} != {})", value.null_flag(), cell.pointer(), value.code);
      body_.copy(cell.type, cell.pointer(), value.code);
      body_.close();
    } else {
      body_.line("*{} = {};", cell.pointer(), value.code);
    }
    save_null(cell, value);
  }

  /// Runs last in a row, since the steps and outputs read the old state in place. A next value that may point into
  /// another state is copied before any is written.
  void save_state() {
    const auto texts = std::ranges::count_if(cells_, &StateCell::is_text);
    const auto arrays = std::ranges::count_if(cells_, [](const StateCell& cell) { return cell.type.is_array(); });
    std::vector<std::pair<const StateCell*, Value>> changes;
    for (const StateCell& cell : cells_) {
      if (cell.state.next == cell.state.variable) continue;
      Value value = body_.bound.at(cell.state.next);
      if (value.transient && cell.is_text() && texts > 1) {
        value.code = body_.local("cl_text", fmt::format("cl_host.copy(call, {})", zero_if_null(cell.type, value)));
      } else if (value.transient && cell.type.is_array() && arrays > 1 && !made_.contains(cell.state.next)) {
        value.code = body_.reserve(cell.type).code;
        evaluate_into(body_, graph_.read(cell.state.next), value.code);
      }
      changes.emplace_back(&cell, value);
    }
    for (const auto& [cell, value] : changes) save(*cell, value);
  }

  /// The scan has had a row that fails in a later step, so that row leaves its state if the job goes on.
  void save_state_of_failed_row() {
    body_.line("continue;");
    body_.line("{}:;", body_.exit);
    body_.line("if (!call->skips_failures) goto fail;");
    if (std::ranges::any_of(cells_, &StateCell::is_text)) {
      // The text of the fault may be a state's, which is about to be overwritten.
      body_.line("if ({}ull >> call->fault.kind & 1) call->fault.text = cl_host.copy(call, call->fault.text);",
                 faults_about_text());
    }
    save_state();
    body_.line("call->has_left_state = 1;");
    body_.line("goto fail;");
  }

  /// The memory of an output's array in this row.
  std::string output_room(std::size_t output) {
    const ir::Type& type = graph_[routine_.outputs[output]].type;
    stores_[output] = 1;
    const std::string pointer = c_type(type.scalar) + "*";
    return body_.local(pointer,
                       fmt::format("({})call->outputs[{}].elements + kept * {}", pointer, output, type.elements()));
  }

  /// They take one branch, or none if a row that passes them has nothing more to do.
  void run_plain_filters(std::span<const ir::RowStep> filters, bool are_last) {
    const std::string passes = write_plain_filters(body_, filters);
    if (are_last && routine_.outputs.empty()) {
      passes_ = passes;
    } else {
      body_.line("if (!{}) goto dropped;", passes);
    }
    filters_ = true;
  }

  void run_steps() {
    std::map<VariableId, const StateCell*> cell_of;
    for (const StateCell& cell : cells_) cell_of.try_emplace(cell.state.next, &cell);
    std::map<VariableId, std::size_t> output_of;
    for (std::size_t output = 0; output < routine_.outputs.size(); ++output)
      output_of.try_emplace(routine_.outputs[output], output);
    const Room room = [&](VariableId target) -> Value {
      made_.insert(target);
      if (in_place_.contains(target)) return {.code = cell_of.at(target)->pointer(), .transient = true};
      if (!output_of.contains(target)) return body_.reserve(graph_[target].type);
      return {.code = output_room(output_of[target]), .transient = true};
    };
    const kernels::Lifetimes lifetimes = live_arrays(routine_);
    body_.live = lifetimes.live_at(0);
    for (std::size_t index = 0; index < routine_.steps.size(); ++index) {
      if (index == routine_.scan_steps && fails_after_scan(routine_)) body_.exit = "fail_after_scan";
      if (strip_ && index == strip_->first_step) take_lane(body_, *strip_);
      const auto rest = std::span(routine_.steps).subspan(index);
      if (const std::size_t plain = strip_ || lanes_ ? 0 : count_plain_filters(rest); plain != 0) {
        run_plain_filters(rest.first(plain), plain == rest.size());
        for (const std::size_t last = index + plain - 1; index < last; ++index) lifetimes.pass(index, body_.live);
      } else if (const auto* filter = std::get_if<ir::Filter>(&routine_.steps[index])) {
        ensure(index >= routine_.scan_steps, "codegen: a filter stands among a scan's steps");
        const Value condition = evaluate(body_, filter->condition);
        body_.line("if ({} || !{}) goto dropped;", condition.null_flag(), condition.code);
        filters_ = true;
      } else {
        const auto& step = std::get<ir::Define>(routine_.steps[index]);
        const std::size_t top = body_.scratch_top;
        if (!lanes_ || !lanes_->define(step)) define(body_, step, room);
        body_.entrust(top, step.targets);
      }
      lifetimes.pass(index, body_.live);
    }
  }

  static std::string zero_if_null(const ir::Type& type, const Value& value) {
    if (value.null.empty()) return value.code;
    return fmt::format("{} ? ({}){{0}} : {}", value.null, c_type(type), value.code);
  }

  void emit(std::size_t output) {
    const VariableId variable = routine_.outputs[output];
    const ir::Type& type = graph_[variable].type;
    Value value = body_.bound.at(variable);
    if (type.is_array() && value.transient && stores_[output] == 0) {
      value.code = output_room(output);
      evaluate_into(body_, graph_.read(variable), value.code);
    } else if (type.scalar == Scalar::Str && value.transient) {
      value.code = fmt::format("({0}.size <= cl_inline_limit ? {0} : cl_host.keep(call, {0}))", value.code);
    }
    body_.line("out{}[kept] = {};", output, zero_if_null(type, value));
    if (type.optional) body_.line("out{}_nulls[kept] = {};", output, value.null_flag());
    if (value.transient) return;
    for (const std::size_t input : value.sources) {
      shares_ += fmt::format("[{}] = 1, ", output * routine_.inputs.size() + input);
    }
  }

  const ir::Graph& graph_;
  const Routine& routine_;
  kernels::VariableSet in_place_;  ///< Next values that are made in the memory of their state.
  const RowStrip* strip_;          ///< Null if nothing is computed across rows.
  const AcrossRows& across_;
  std::optional<RowLanesWriter> lanes_;
  Body body_;
  std::vector<StateCell> cells_;
  plan::RecordLayout layout_;
  std::set<VariableId> made_;  ///< Arrays that have memory of their own.
  std::vector<int> stores_;
  std::string shares_ = "0, ";  ///< The initialiser of that table, which names the entries that are not 0.
  bool filters_ = false;
  std::string passes_ = "1";  ///< Whether a row that has come through the steps is kept.
};

}  // namespace

Function write_routine(const ir::Graph& graph, const std::vector<Callee>& kernels, const Routine& routine,
                       const RoutineChoices& choices, std::string& code) {
  return RoutineWriter(graph, kernels, routine, choices.in_place, choices.across)
      .write(choices.symbol, choices.reuse, choices.row_work, choices.constants, code);
}

}  // namespace cleave::codegen
