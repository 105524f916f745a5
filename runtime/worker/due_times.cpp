#include "runtime/worker/due_times.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <variant>

#include "runtime/io/live/time_options.hpp"
#include "runtime/worker/watermark_flows.hpp"

namespace cleave::worker {

DueTimes::DueTimes(Shard& shard) : plan_(shard.plan), shard_(shard), spans_(plan_.loops.size()) {
  for (plan::StageId id = 0; id < plan_.stages.size(); ++id) {
    const plan::Stage& stage = plan_.stages[id];
    flows_.emplace_back(stage.watermarks.size());
    if (std::holds_alternative<plan::SpanRows>(stage.action) && is_released(stage)) {
      spans_[stage.loop.value()] = place_of(id, 0, stage.inputs[0].released_by.value());
    }
    const auto* const read = std::get_if<plan::Read>(&stage.action);
    if (read == nullptr || stage.watermarks.empty()) continue;
    const std::string& address = shard.bindings.sources[plan_.inputs[read->input].rereads.value_or(read->input)];
    if (io::TimeOptions(io::Address(address)).follows_clock()) reads_.push_back({id});
  }
}

DueTimes::Place DueTimes::place_of(plan::StageId stage, std::size_t port, std::size_t column) const {
  const plan::Port& taken = plan_.stages[stage].inputs[port];
  return {taken.stage, taken.columns[column]};
}

void DueTimes::await(plan::StageId stage, std::size_t port, std::size_t column, std::int64_t watermark) {
  waits_.push_back({place_of(stage, port, column), watermark});
}

void DueTimes::await_span(std::size_t loop, std::int64_t watermark) {
  if (const std::optional<Place>& place = spans_[loop]) waits_.push_back({*place, watermark});
}

std::optional<std::int64_t> DueTimes::known(Place place) const {
  const std::vector<plan::WatermarkFlow>& flows = plan_.stages[place.stage].watermarks;
  const auto flow = std::ranges::find(flows, place.column, &plan::WatermarkFlow::column);
  return flow == flows.end() ? std::nullopt : flows_[place.stage][flow - flows.begin()];
}

std::optional<std::int64_t> DueTimes::follow(plan::StageId read, std::int64_t watermark, Place place) {
  for (plan::StageId id = 0; id <= place.stage; ++id) {
    const plan::Stage& stage = plan_.stages[id];
    for (std::size_t flow = 0; flow < stage.watermarks.size(); ++flow) {
      std::optional<std::int64_t> value = id == read ? std::optional(watermark) : std::nullopt;
      if (std::holds_alternative<plan::Emit>(stage.action)) {
        const ir::LoopId loop = plan_.stages[stage.inputs[0].stage].loop;
        if (const std::optional<Place> spans = loop ? spans_[*loop] : std::nullopt) value = known(*spans);
      }
      for (const auto& [port, column, steps] : stage.watermarks[flow].sources) {
        const std::optional<std::int64_t> taken = known(place_of(id, port, column));
        if (taken) value = std::min(value.value_or(INT64_MAX), after_steps(*taken, steps));
      }
      flows_[id][flow] = value;
    }
  }
  return known(place);
}

/// Steps never descend, but some have no inverse, so this is a binary search.
std::optional<std::int64_t> DueTimes::least_that_meets(plan::StageId read, const Wait& wait) {
  const auto meets = [&](std::int64_t watermark) { return follow(read, watermark, wait.place) >= wait.watermark; };
  constexpr std::int64_t year_10000 = 253'402'300'800'000'000;
  std::int64_t low = 0;
  std::int64_t high = year_10000;
  // Most often there are no steps.
  if (wait.watermark > low && wait.watermark < high && meets(wait.watermark) && !meets(wait.watermark - 1)) {
    return wait.watermark;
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

bool DueTimes::report() {
  bool sent = false;
  if (waits_ != reported_) {
    for (Read& read : reads_) {
      std::vector<std::int64_t> watermarks;
      for (const Wait& wait : waits_) {
        if (const std::optional<std::int64_t> due = least_that_meets(read.stage, wait)) watermarks.push_back(*due);
      }
      if (watermarks == read.reported) continue;
      read.reported = watermarks;
      shard_.mailbox.send(shard_.layout.launcher(),
                          message::InputReport{read.stage, message::Due{std::move(watermarks)}});
      sent = true;
    }
  }
  std::swap(waits_, reported_);
  waits_.clear();
  return sent;
}

}  // namespace cleave::worker
