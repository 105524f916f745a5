#include "runtime/worker/watermark_paths.hpp"

#include <algorithm>
#include <numeric>
#include <variant>

#include "runtime/worker/watermark_flows.hpp"

namespace cleave::worker {

WatermarkPaths::WatermarkPaths(const plan::Plan& plan) : plan_(plan), spans_(plan.loops.size()) {
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    flows_.emplace_back(stage.watermarks.size());
    if (std::holds_alternative<plan::SpanRows>(stage.action) && is_released(stage)) {
      spans_[stage.loop.value()] = place_of(id, 0, stage.inputs[0].released_by.value());
    }
  }
}

WatermarkPaths::Place WatermarkPaths::place_of(plan::StageId stage, std::size_t port, std::size_t column) const {
  const plan::Port& taken = plan_.stages[stage].inputs[port];
  return {taken.stage, taken.columns[column]};
}

std::optional<std::int64_t> WatermarkPaths::known(Place place) const {
  const std::vector<plan::WatermarkFlow>& flows = plan_.stages[place.stage].watermarks;
  const auto flow = std::ranges::find(flows, place.column, &plan::WatermarkFlow::column);
  return flow == flows.end() ? std::nullopt : flows_[place.stage][flow - flows.begin()];
}

std::optional<std::int64_t> WatermarkPaths::follow(plan::StageId read, std::int64_t watermark, Place place) {
  for (plan::StageId id = 0; id <= place.stage; ++id) {
    const plan::Stage& stage = plan_.stages[id];
    for (std::size_t flow = 0; flow < stage.watermarks.size(); ++flow) {
      std::optional<std::int64_t> value = id == read ? std::optional(watermark) : std::nullopt;
      if (std::holds_alternative<plan::Emit>(stage.action)) {
        const ir::LoopId loop = plan_.stages[stage.inputs[0].stage].loop;
        if (const std::optional<Place> spans = loop ? spans_[*loop] : std::nullopt) value = known(*spans);
      }
      for (const auto& source : stage.watermarks[flow].sources) {
        const std::optional<std::int64_t> taken = known(place_of(id, source.port, source.column));
        if (taken) value = std::min(value.value_or(INT64_MAX), after_steps(*taken, steps_of(stage, flow, source)));
      }
      flows_[id][flow] = value;
    }
  }
  return known(place);
}

/// Steps never descend, but some have no inverse, so this is a binary search.
std::optional<std::int64_t> WatermarkPaths::least_that_meets(plan::StageId read, Place place, std::int64_t wanted,
                                                             Bounds bounds) {
  const auto meets = [&](std::int64_t watermark) { return follow(read, watermark, place) >= wanted; };
  auto [low, high] = bounds;
  // Most often there are no steps.
  if (wanted > low && wanted < high && meets(wanted) && !meets(wanted - 1)) {
    return wanted;
  }
  if (!meets(high)) return {};
  while (low < high) {
    const std::int64_t middle = std::midpoint(low, high);
    if (meets(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace cleave::worker
