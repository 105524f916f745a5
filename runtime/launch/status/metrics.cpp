#include "runtime/launch/status/metrics.hpp"

#include <fmt/format.h>

#include <limits>

#include "planner/ir/source.hpp"
#include "planner/plan/layout.hpp"
#include "runtime/launch/status/exposition.hpp"
#include "runtime/launch/status/sender_metrics.hpp"
#include "runtime/worker/meter.hpp"
#include "runtime/worker/watermark_flows.hpp"

namespace cleave::launch {
namespace {

/// Stages are numbered as `cleave plan` numbers them.
std::string stage_label(plan::StageId stage) { return fmt::format("stage=\"{}\"", stage + 1); }

class JobMetrics : Exposition {
 public:
  JobMetrics(const plan::Plan& plan, const worker::Progress& progress)
      : plan_(plan), layout_(plan), progress_(progress) {}

  std::string text(const std::vector<worker::Counters>& attempt, const std::vector<WorkerFigures>& processes,
                   const History& history) && {
    add_job(history);
    add_checkpoints(history.usage);
    add_clients(history.clients);
    add_sender_metrics(*this, plan_.inputs, progress_.live_inputs);
    add_processes(processes);
    add_workers();
    add_stages();
    add_state();
    add_exchanges();
    add_hot_keys(attempt);
    return take();
  }

 private:
  using Counters = worker::Counters;
  using StageCounters = worker::StageCounters;

  void add_job(const History& history) {
    family("job_info", "The program that is running.");
    sample("program=" + label_value(plan_.source.path), 1);
    single("uptime_seconds", "Time since the launcher started.", history.seconds);
    single("read_rows_total", "Rows read from all inputs.", progress_.rows_read);
    single("read_bytes_total", "Bytes read from all inputs.", progress_.bytes_read);
    single("written_bytes_total", "Bytes of rows passed to all sinks.", progress_.bytes_written);
    single("late_rows_total", "Rows dropped for coming after the watermark.", progress_.dropped.late);
    single("skipped_rows_total", "Bad rows that were skipped.", progress_.dropped.skipped);
    single("failed_rows_total", "Rows skipped because an expression failed.", progress_.dropped.failed);
    single("dropped_replies_total", "Replies to clients that had left.", progress_.dropped.replies);
    single("checkpoints_total", "Checkpoints committed.", history.checkpoints);
    single("restarts_total", "Restarts from a checkpoint.", history.restarts);
    if (progress_.round) single("loop_round", "The counter of the outermost running loop.", *progress_.round);
    single("launcher_cpu_seconds_total", "CPU time of the launcher.", worker::process_cpu_seconds());
    single("launcher_resident_bytes", "Memory of the launcher.", worker::resident_bytes());
  }

  void add_checkpoints(const checkpoint::Usage& usage) {
    if (usage.newest) {
      single("checkpoint_age_seconds", "Time since the newest checkpoint was written.", usage.newest->age_seconds);
      single("checkpoint_bytes", "The size of the files that the newest checkpoint needs.", usage.newest->bytes);
    }
    family("journal_bytes", "The size of an input's journal.");
    for (std::size_t input = 0; input < usage.journal_bytes.size(); ++input) {
      if (const auto bytes = usage.journal_bytes[input])
        sample("input=" + label_value(plan_.inputs[input].name), *bytes);
    }
  }

  void add_clients(const std::vector<SocketClients>& sockets) {
    family("connected_clients", "The open connections to the port of an input or an output.");
    for (const SocketClients& socket : sockets) {
      sample(fmt::format(R"(stream={},port="{}")", label_value(socket.stream), socket.port), socket.clients);
    }
  }

  void add_processes(const std::vector<WorkerFigures>& processes) {
    family("worker_info", "The host and the process that run a shard.");
    for (std::size_t worker = 0; worker < processes.size(); ++worker) {
      const WorkerFigures& process = processes[worker];
      if (process.pid == 0) continue;
      sample(fmt::format(R"({},host={},pid="{}")", shard_labels(worker), label_value(process.host), process.pid), 1);
    }
  }

  void add_workers() {
    by_worker("worker_rows_in_total", "Rows that a shard took from inputs and from other shards.", &Counters::rows_in);
    by_worker("worker_cpu_seconds_total", "CPU time of a shard.", &Counters::cpu_seconds);
    by_worker("worker_resident_bytes", "Memory of a shard.", &Counters::resident_bytes);
    by_worker("worker_spilled_bytes_total", "Bytes that a shard has written to its spill file.",
              &Counters::spilled_bytes);
  }

  void add_stages() {
    family("stage_info", "What a stage of the plan does.");
    for (plan::StageId id = 0; id < plan_.stages.size(); ++id) {
      const plan::Stage& stage = plan_.stages[id];
      sample(fmt::format("{},line=\"{}\",title={}", stage_label(id), ir::program_line(plan_.source, stage.span.line),
                         label_value(stage.title)),
             1);
    }
    by_stage("stage_taken_rows_total", "Rows that a stage took on a shard.", &StageCounters::rows_taken);
    by_stage("stage_emitted_rows_total", "Rows that a stage emitted on a shard.", &StageCounters::rows_emitted);
    by_stage("stage_busy_seconds_total", "Time that a shard spent in a stage.", &StageCounters::busy_seconds);
    family("stage_watermark_seconds", "The Unix time that no later row of a stage on a shard is before.");
    add_watermarks(true);
    family("stage_watermark", "The integer that no later row of a stage on a shard is below.");
    add_watermarks(false);
  }

  void add_watermarks(bool of_times) {
    each_stage([&](plan::StageId id, const std::string& labels, const StageCounters& counters) {
      if (!counters.watermark || *counters.watermark == std::numeric_limits<std::int64_t>::max()) return;
      if ((worker::counted_watermark(plan_, plan_.stages[id]) == ir::Scalar::Time) != of_times) return;
      sample(labels, static_cast<double>(*counters.watermark) / (of_times ? 1e6 : 1));
    });
  }

  void add_state() {
    const auto with_stream = [this](plan::StageId id, const std::string& labels) {
      return labels + ",stream=" + label_value(plan_.stages[id].stream);
    };
    family("stage_state_keys", "The keys that an operator holds on a shard, or its rows if it has no keys.");
    each_stage([&](plan::StageId id, const std::string& labels, const StageCounters& counters) {
      if (counters.state_keys) sample(with_stream(id, labels), *counters.state_keys);
    });
    family("stage_state_bytes", "The memory that a stage has taken on a shard, and not freed.");
    each_stage([&](plan::StageId id, const std::string& labels, const StageCounters& counters) {
      sample(with_stream(id, labels), counters.state_bytes);
    });
  }

  void add_exchanges() {
    family("exchange_sent_bytes_total", "Bytes of rows that a shard sent to others in an exchange.");
    each_stage([&](plan::StageId id, const std::string& labels, const StageCounters& counters) {
      if (std::holds_alternative<plan::Exchange>(plan_.stages[id].action)) sample(labels, counters.bytes_sent);
    });
  }

  void add_hot_keys(const std::vector<Counters>& attempt) {
    family("exchange_hot_key_ratio", "The estimated share of an exchange's rows that have one of its commonest keys.");
    for (plan::StageId id = 0; id < plan_.stages.size(); ++id) {
      std::uint64_t routed = 0;
      for (const Counters& counters : attempt)
        routed += id < counters.stages.size() ? counters.stages[id].rows_taken : 0;
      for (const worker::HotKey& key : worker::hottest_keys(attempt, id)) {
        sample(stage_label(id) + ",key=" + label_value(key.value),
               static_cast<double>(key.rows) / static_cast<double>(routed));
      }
    }
  }

  [[nodiscard]] std::string shard_labels(std::size_t worker) const {
    const plan::WorkerId& worker_id = layout_.worker_id(worker);
    return fmt::format(R"(location={},member="{}",shard="{}")", label_value(plan_.locations[worker_id.location].name),
                       worker_id.member, worker_id.shard);
  }

  void each_worker(auto visit) const {
    for (std::size_t worker = 0; worker < progress_.workers.size(); ++worker) {
      if (progress_.workers[worker].stages.size() != plan_.stages.size()) continue;
      visit(layout_.worker_id(worker).location, shard_labels(worker), progress_.workers[worker]);
    }
  }

  /// An exchange is on the shards at both its ends.
  void each_stage(auto visit) const {
    each_worker([&](std::size_t location, const std::string& labels, const Counters& counters) {
      for (plan::StageId id = 0; id < plan_.stages.size(); ++id) {
        const plan::Stage& stage = plan_.stages[id];
        const bool sends = std::holds_alternative<plan::Exchange>(stage.action) &&
                           plan_.stages[stage.inputs[0].stage].location == location;
        if (sends || stage.location == location) visit(id, labels + "," + stage_label(id), counters.stages[id]);
      }
    });
  }

  void by_worker(std::string_view name, std::string_view help, auto field) {
    family(name, help);
    each_worker([&](std::size_t, const std::string& labels, const Counters& all) { sample(labels, all.*field); });
  }

  void by_stage(std::string_view name, std::string_view help, auto field) {
    family(name, help);
    each_stage([&](plan::StageId, const std::string& labels, const StageCounters& all) { sample(labels, all.*field); });
  }

  const plan::Plan& plan_;
  plan::Layout layout_;
  const worker::Progress& progress_;
};

}  // namespace

std::string format_metrics(const plan::Plan& plan, const worker::Progress& totals,
                           const std::vector<worker::Counters>& attempt, const std::vector<WorkerFigures>& processes,
                           const History& history) {
  return JobMetrics(plan, totals).text(attempt, processes, history);
}

}  // namespace cleave::launch
