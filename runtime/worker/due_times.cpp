#include "runtime/worker/due_times.hpp"

#include <utility>
#include <variant>

#include "runtime/io/live/time_options.hpp"

namespace cleave::worker {

DueTimes::DueTimes(Shard& shard) : plan_(shard.plan), shard_(shard), paths_(shard.plan) {
  for (plan::StageId id = 0; id < plan_.stages.size(); ++id) {
    const plan::Stage& stage = plan_.stages[id];
    const auto* const read = std::get_if<plan::Read>(&stage.action);
    if (read == nullptr || stage.watermarks.empty()) continue;
    const std::string& address = shard.bindings.sources[plan_.inputs[read->input].rereads.value_or(read->input)];
    if (io::TimeOptions(io::Address(address)).follows_clock()) reads_.push_back({id});
  }
}

void DueTimes::await(plan::StageId stage, std::size_t port, std::size_t column, std::int64_t watermark) {
  waits_.push_back({paths_.place_of(stage, port, column), watermark});
}

void DueTimes::await_span(std::size_t loop, std::int64_t watermark) {
  if (const auto place = paths_.spans_of(loop)) waits_.push_back({*place, watermark});
}

bool DueTimes::report() {
  bool sent = false;
  if (waits_ != reported_) {
    for (Read& read : reads_) {
      std::vector<std::int64_t> watermarks;
      for (const Wait& wait : waits_) {
        const std::optional<std::int64_t> due = paths_.least_that_meets(read.stage, wait.place, wait.watermark, {});
        if (due) watermarks.push_back(*due);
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
