#include "runtime/worker/watermark_flows.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <variant>

#include "planner/calendar/arithmetic.hpp"

namespace cleave::worker {
namespace {

using WideTime = __int128_t;

constexpr std::int64_t no_watermark = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t last_watermark = std::numeric_limits<std::int64_t>::max();

std::int64_t clamped(WideTime value) {
  return static_cast<std::int64_t>(std::clamp<WideTime>(value, no_watermark, last_watermark));
}

WideTime floored(WideTime value, std::int64_t multiple) { return value - (value % multiple + multiple) % multiple; }

/// Some clocks have been put back across midnight, after which an earlier day starts again.
std::int64_t least_start(std::int64_t time, const ir::WatermarkStep& step) {
  constexpr std::int64_t second = 1'000'000;
  constexpr std::int64_t longest_change = 2 * std::int64_t{86'400};
  const calendar::Zone& zone = step.zone.empty() ? calendar::Zone::utc() : calendar::Zone::with_rules(step.zone);
  const auto start = [&](std::int64_t at) { return calendar::start_of(at, step.unit, zone).value_or(no_watermark); };
  auto before = static_cast<std::int64_t>(floored(time, second) / second);
  std::int64_t after = before + longest_change;
  const std::int32_t offset = zone.period_at(before).offset;
  if (zone.period_at(after).offset >= offset) return start(time);
  while (after - before > 1) {
    const std::int64_t middle = before + (after - before) / 2;
    (zone.period_at(middle).offset < offset ? after : before) = middle;
  }
  return std::min(start(time), start(clamped(WideTime{after} * second)));
}

/// Whether the rows that a port holds can have less in a column than its watermark.
bool is_held(const plan::Stage& stage, std::size_t index, std::size_t column) {
  const plan::Port& port = stage.inputs[index];
  if (!port.released_by || port.holding == ir::Holding::No) return false;
  return stage.inputs.size() > 1 || port.holding == ir::Holding::InOrder || column != *port.released_by;
}

}  // namespace

std::int64_t after_steps(std::int64_t value, const ir::WatermarkSteps& steps) {
  using Kind = ir::WatermarkStep::Kind;
  WideTime result = value;
  for (const ir::WatermarkStep& step : steps) {
    switch (step.kind) {
      case Kind::Add: result += step.amount; break;
      case Kind::Floor: result = floored(result, step.amount); break;
      case Kind::Multiply: result = WideTime{clamped(result)} * step.amount; break;
      case Kind::Divide: result = floored(result, step.amount) / step.amount; break;
      case Kind::StartOf: result = least_start(clamped(result), step); break;
    }
  }
  return clamped(result);
}

const ir::WatermarkSteps& steps_of(const plan::Stage& stage, std::size_t flow,
                                   const plan::WatermarkFlow::Source& source) {
  const auto* const window = std::get_if<plan::Window>(&stage.action);
  // The last of its group's keys is the start.
  const bool is_key = window != nullptr && stage.watermarks[flow].column + 1 < window->group.keys;
  const plan::Port& port = stage.inputs[source.port];
  return is_key && port.released_by == source.column ? port.bound : source.steps;
}

ir::Scalar counted_watermark(const plan::Plan& plan, const plan::Stage& stage) {
  if (!is_released(stage)) return stage.fields.at(stage.watermarks.at(0).column).type.scalar;
  const plan::Port& port = stage.inputs[0];
  return plan.stages[port.stage].fields[port.columns[port.released_by.value()]].type.scalar;
}

WatermarkFlows::WatermarkFlows(const plan::Stage& stage) : stage_(&stage) {
  for (const plan::Port& port : stage.inputs) {
    inputs_.push_back({std::vector(port.watermarks.empty() ? 0 : port.columns.size(), no_watermark)});
  }
  for (const plan::WatermarkFlow& flow : stage.watermarks) {
    for (const auto& [index, column, steps] : flow.sources) {
      const plan::Port& port = stage.inputs[index];
      std::vector<HeldValues>& held = inputs_[index].held;
      if (!is_held(stage, index, column) || std::ranges::count(held, column, &HeldValues::column) != 0) continue;
      const bool in_order = port.holding == ir::Holding::InOrder;
      const std::size_t key = port.released_by.value();
      if (in_order || port.columns[column] != port.columns[key]) held.emplace_back(key, column, in_order);
    }
  }
}

bool WatermarkFlows::raise(std::size_t port, std::size_t column, std::int64_t time) {
  std::int64_t& known = inputs_[port].watermarks.at(column);
  if (time <= known) return false;
  known = time;
  return true;
}

void WatermarkFlows::accept(std::size_t port, const columns::Batch& batch) {
  for (HeldValues& held : inputs_[port].held) held.add(batch);
}

void WatermarkFlows::restore(std::size_t port, std::uint8_t kind, const columns::Batch& batch) {
  const auto* const window = std::get_if<plan::Window>(&stage_->action);
  if (inputs_.at(port).held.empty() || (kind != 0 && window == nullptr)) return;
  columns::Batch rows = batch;
  if (window != nullptr) {
    // Each of its tables has the keys and then a start, which may be that of a block of windows.
    columns::Column& times = rows.columns.at(stage_->inputs[port].released_by.value());
    const columns::Column starts = std::exchange(times, columns::Column::make({ir::Scalar::Time}, rows.rows));
    for (std::size_t row = 0; row < rows.rows; ++row) {
      times.as<std::int64_t>()[row] = clamped(WideTime{starts.as<const std::int64_t>()[row]} + window->size - 1);
    }
  }
  for (HeldValues& held : inputs_[port].held) held.restore(rows);
}

std::int64_t WatermarkFlows::least_to_come(std::size_t port, std::size_t column) {
  Input& input = inputs_[port];
  if (!is_held(*stage_, port, column)) return input.watermarks[column];
  const std::size_t other = inputs_.size() - 1 - port;
  const std::int64_t bound =
      after_steps(inputs_[other].watermarks[stage_->inputs[other].released_by.value()], stage_->inputs[port].bound);
  const auto held = std::ranges::find(input.held, column, &HeldValues::column);
  return std::min(input.watermarks[column], held == input.held.end() ? bound : held->least(bound));
}

std::int64_t WatermarkFlows::value(std::size_t flow) {
  std::int64_t lowest = last_watermark;
  for (const auto& source : stage_->watermarks[flow].sources) {
    const std::int64_t least = least_to_come(source.port, source.column);
    lowest = std::min(lowest, least == no_watermark ? least : after_steps(least, steps_of(*stage_, flow, source)));
  }
  return lowest;
}

}  // namespace cleave::worker
