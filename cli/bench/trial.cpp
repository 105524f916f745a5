// From the counters of a run to the terms in which it is analysed.

#include <algorithm>

#include "cli/bench/experiment.hpp"
#include "planner/ir/source.hpp"
#include "runtime/worker/key_sketch.hpp"

namespace cleave::bench {
namespace {

Work work_of(const plan::Stage& stage) {
  if (std::holds_alternative<plan::Read>(stage.action)) return Work::Reading;
  if (std::holds_alternative<plan::Exchange>(stage.action)) return Work::Exchanging;
  return std::holds_alternative<plan::Write>(stage.action) ? Work::Writing : Work::Computing;
}

/// For each stage that works on gathered rows, the reason for the gathering.
std::vector<std::string> reasons_for_one_shard(const plan::Plan& plan) {
  std::vector<std::string> reasons(plan.stages.size());
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    if (const auto* exchange = std::get_if<plan::Exchange>(&stage.action)) {
      if (exchange->route == plan::Route::Gather) reasons[id] = exchange->why;
    } else if (!stage.inputs.empty() && stage.inputs.front().route == plan::Route::Gather) {
      reasons[id] = reasons[stage.inputs.front().stage];
    }
  }
  return reasons;
}

/// The keys with 1% of the rows that a stage took, less what a census may miss.
std::vector<HotKey> hot_keys_of(
    plan::StageId id, const launch::Figures& figures,
    std::vector<worker::HotKey> worker::StageCounters::* list = &worker::StageCounters::hot_keys) {
  constexpr double least_share = 0.01 - worker::KeySketch::census_error;
  std::uint64_t taken = 0;
  for (const worker::Counters& counters : figures.counters) taken += counters.stages.at(id).rows_taken;
  std::vector<HotKey> keys;
  for (const worker::HotKey& key : worker::hottest_keys(figures.counters, id, SIZE_MAX, list)) {
    const double share = static_cast<double>(key.rows) / static_cast<double>(std::max(taken, key.rows));
    if (share >= least_share) keys.push_back({key.value, share});
  }
  return keys;
}

void find_hot_keys(const plan::Plan& plan, plan::StageId id, const launch::Figures& figures, Exchange& exchange) {
  const plan::Stage& stage = plan.stages[id];
  const auto greatest = [](const std::vector<HotKey>& keys) { return keys.empty() ? 0 : keys.front().share; };
  exchange.hot_keys = hot_keys_of(id, figures);
  // Without a census no pairs are counted, and a key is taken to be as common at one member as at another.
  exchange.pinned_share =
      std::max(greatest(hot_keys_of(id, figures, &worker::StageCounters::hot_pairs)),
               greatest(exchange.hot_keys) / static_cast<double>(plan.locations[stage.location].members));
  if (std::get<plan::Exchange>(stage.action).splits_hot_keys) exchange.pinned_share = 0;
  const plan::StageId before = stage.inputs.front().stage;
  if (exchange.combined && worker::CombinerCensus::suits(plan, before))
    exchange.hot_keys = hot_keys_of(before, figures);
}

Exchange exchange_of(const plan::Plan& plan, plan::StageId id, const launch::Figures& figures) {
  const plan::Stage& stage = plan.stages[id];
  const auto& planned = std::get<plan::Exchange>(stage.action);
  Exchange exchange{.line = ir::program_line(plan.source, stage.span.line),
                    .route = planned.route,
                    .to = plan.locations[stage.location].name,
                    .combined = planned.combined};
  for (const std::size_t column : planned.key) exchange.key.push_back(stage.fields[column].name);
  exchange.orders = planned.orders;
  const std::size_t members = plan.locations[stage.location].members;
  if (planned.audience == plan::Audience::Named && members > 1) exchange.member_rows.resize(members);
  for (std::size_t worker = 0; worker < figures.workers.size(); ++worker) {
    const worker::StageCounters& counters = figures.counters.at(worker).stages.at(id);
    exchange.bytes += counters.bytes_sent;
    if (figures.workers[worker].location != exchange.to) continue;
    exchange.rows.push_back(counters.rows_emitted);
    if (!exchange.member_rows.empty()) exchange.member_rows[figures.workers[worker].member] += counters.rows_emitted;
  }
  if (!planned.orders) find_hot_keys(plan, id, figures, exchange);
  return exchange;
}

/// The stages' own times leave out receiving messages and the threads of kernels, so they only divide a worker's time.
std::vector<double> cpu_seconds_of(plan::StageId id, const launch::Figures& figures,
                                   const std::vector<Shard>& workers) {
  std::vector<double> seconds(figures.workers.size());
  for (std::size_t worker = 0; worker < seconds.size(); ++worker) {
    const worker::Counters& counters = figures.counters.at(worker);
    double in_stages = 0;
    for (const worker::StageCounters& stage : counters.stages) in_stages += stage.cpu_seconds;
    const Shard& shard = workers[worker];
    const double cpu = std::max(shard.cpu_seconds - shard.link_cpu_seconds - shard.fixed_cpu_seconds, 0.0);
    seconds[worker] = in_stages > 0 ? cpu * counters.stages.at(id).cpu_seconds / in_stages : 0;
  }
  return seconds;
}

/// Counts a stage's rows and bytes, and bounds them by those of the stages before it.
void count_rows(const plan::Plan& plan, plan::StageId id, const launch::Figures& figures, Trial& trial) {
  const plan::Stage& planned = plan.stages[id];
  const auto* const exchange = std::get_if<plan::Exchange>(&planned.action);
  Stage& stage = trial.stages[id];
  stage.location = stage.grows_with = plan.locations[planned.location].name;
  for (const worker::Counters& worker : figures.counters) {
    const worker::StageCounters& counters = worker.stages.at(id);
    stage.rows += exchange != nullptr ? counters.rows_emitted : counters.rows_taken;
    stage.bytes += counters.bytes_sent;
  }
  if (planned.inputs.empty() || planned.inputs.front().stage >= id) return;
  const Stage& before = trial.stages[planned.inputs.front().stage];
  if (exchange != nullptr) {
    if (exchange->route != plan::Route::Replicate) stage.grows_with = before.location;
    if (exchange->combined) stage.most_rows = before.rows;
    stage.pinned_share = trial.exchanges.back().pinned_share;
    stage.placed_by = trial.exchanges.size() - 1;
    stage.sent_by = planned.inputs.front().stage;
  } else {
    if (before.work == Work::Exchanging) {
      stage.most_rows = before.most_rows;
      stage.grows_with = before.grows_with;
    }
    if (stage.why_single.empty()) stage.placed_by = before.placed_by;
    stage.pinned_share = stage.why_single.empty() ? before.pinned_share
                                                  : 1 / static_cast<double>(plan.locations[planned.location].members);
  }
}

}  // namespace

Trial trial_of(const plan::Plan& plan, const launch::Figures& figures) {
  Trial trial{.rows = figures.rows_read,
              .relayed_bytes = figures.launcher.data_bytes,
              .launcher_cpu_seconds = figures.launcher.cpu_seconds,
              .merging_cpu_seconds = figures.launcher.writing_seconds};
  for (const launch::WorkerFigures& worker : figures.workers) {
    const worker::Counters& counters = figures.counters.at(trial.workers.size());
    trial.workers.push_back({worker.location, worker.member, worker.shard, worker.host, worker.cpu_seconds,
                             worker.peak_rss_bytes, counters.link_cpu_seconds, counters.start_cpu_seconds,
                             std::max(counters.cpu_seconds - counters.main_cpu_seconds, 0.0), counters.waited_seconds});
  }
  const std::vector<std::string> reasons = reasons_for_one_shard(plan);
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    const Work work = work_of(stage);
    trial.stages.push_back({ir::program_line(plan.source, stage.span.line), stage.title, work,
                            work == Work::Exchanging ? "" : reasons[id], cpu_seconds_of(id, figures, trial.workers)});
    if (work == Work::Exchanging) trial.exchanges.push_back(exchange_of(plan, id, figures));
    count_rows(plan, id, figures, trial);
    if (!std::holds_alternative<plan::Range>(stage.action)) continue;
    for (const worker::Counters& counters : figures.counters) trial.rows += counters.stages.at(id).rows_emitted;
  }
  return trial;
}

// Plans at different counts differ only in combiners, and in the stages that put rows in order.
void adopt_keys(Trial& timed, const Trial& census) {
  const auto hashes = [](const Exchange& exchange) { return exchange.route == ir::Route::Hash && !exchange.orders; };
  auto counted = census.exchanges.begin();
  for (Exchange& exchange : timed.exchanges) {
    if (!hashes(exchange)) continue;
    counted = std::find_if(counted, census.exchanges.end(), hashes);
    ensure(counted != census.exchanges.end(), "a job hashes the same streams at every count");
    exchange.hot_keys = counted->hot_keys;
    exchange.pinned_share = counted->pinned_share;
    ++counted;
  }
  for (Stage& stage : timed.stages) {
    if (stage.placed_by) stage.pinned_share = timed.exchanges[*stage.placed_by].pinned_share;
  }
}

}  // namespace cleave::bench
