#include "planner/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <span>

#include "planner/ir/limits.hpp"
#include "planner/ir/verifier.hpp"
#include "planner/ir/watermarks.hpp"
#include "planner/kernels/polyhedral/schedule.hpp"
#include "planner/kernels/tables/tables.hpp"
#include "planner/kernels/transforms/bounds_checks.hpp"
#include "planner/kernels/transforms/carried_elements.hpp"
#include "planner/kernels/transforms/passes.hpp"
#include "planner/kernels/transforms/speculation.hpp"
#include "planner/kernels/transforms/tabulation.hpp"
#include "planner/lowering/changes/change_bodies.hpp"
#include "planner/lowering/doubts.hpp"
#include "planner/lowering/driven_matches.hpp"
#include "planner/lowering/estimate.hpp"
#include "planner/lowering/growth.hpp"
#include "planner/lowering/lower.hpp"
#include "planner/lowering/row_groups.hpp"
#include "planner/lowering/versions/commits.hpp"
#include "planner/lowering/versions/table_changes.hpp"
#include "planner/pass_names.hpp"
#include "planner/passes/filters/passes.hpp"
#include "planner/passes/joins/passes.hpp"
#include "planner/passes/loops/counter_steps.hpp"
#include "planner/passes/loops/pinning.hpp"
#include "planner/passes/loops/products.hpp"
#include "planner/passes/loops/tables/hold_tables.hpp"
#include "planner/passes/passes.hpp"
#include "planner/passes/relational/failing_rows.hpp"
#include "planner/passes/relational/lost_watermarks.hpp"
#include "planner/passes/relational/periods.hpp"
#include "planner/passes/relational/wanted_rows.hpp"
#include "planner/passes/sharding/hot_keys.hpp"
#include "planner/passes/sharding/interval_buckets.hpp"
#include "planner/passes/sharing/passes.hpp"
#include "planner/passes/sieves/sieves.hpp"

namespace cleave::planner {
namespace {

using ir::Changes;
using ir::Graph;

constexpr std::string_view first_pass = "check";

struct Pass {
  std::string_view name;  ///< For `--after`, and for the verifier's message.
  Changes changes;
  bool runs;
  std::function<Graph(Graph)> rewrite;
  bool is_optional = true;  ///< The plan is right without it.
};

bool is_on(const Options& options, const char* optimisation) { return !options.disabled.contains(optimisation); }

/// In order. They keep a reference to the options.
std::vector<Pass> list_passes(const Options& options) {
  using enum Changes;
  const bool fuse = is_on(options, "fuse");
  const bool unroll = is_on(options, "unroll");
  const bool combine = is_on(options, "combine");
  const bool pin = is_on(options, "pin");
  const bool share = is_on(options, "share");
  const bool push_filters = is_on(options, "push-filters");
  // The state of such a job must be what its program says, whatever the steps below it do with their rows.
  const bool upgradable = options.recoverable && !options.live_inputs.empty();
  const auto schedule = [&options](Graph graph) {
    return kernels::schedule(std::move(graph), {is_on(options, "reorder"), is_on(options, "tile")});
  };
  const auto find_wanted = [&options](Graph graph) {
    return passes::find_wanted_rows(std::move(graph), options.evaluate);
  };
  const auto reread = [&options](Graph graph) {
    return passes::reread_inputs(std::move(graph), options.rereadable_inputs);
  };
  const auto narrow_columns = [](Graph graph) {
    return passes::narrow_columns(passes::prune_columns(std::move(graph)));
  };
  const auto mark_live = [&options](Graph graph) {
    graph = passes::mark_live(std::move(graph), options.live_inputs, options.until_end);
    return passes::add_periods(std::move(graph), options.partitioned_outputs, options.until_end);
  };
  const auto spread_distinct = [&options](Graph graph) {
    return passes::spread_distinct_counts(std::move(graph),
                                          is_on(options, "spread-keys") ? &options.statistics : nullptr);
  };
  const auto place_exchanges = [&options, combine, pin](Graph graph) {
    return passes::place_exchanges(
        std::move(graph), {options.statistics, combine, pin, options.parted_outputs, is_on(options, "spread-keys")});
  };
  const auto split_hot_keys = [&options, combine](Graph graph) {
    return passes::split_hot_keys(std::move(graph), options.statistics, combine);
  };
  const auto bucket_intervals = [&options](Graph graph) {
    return passes::bucket_intervals(std::move(graph), options.statistics);
  };
  const auto place_sieves = [&options](Graph graph) {
    return passes::place_sieves(std::move(graph), options.statistics, options.sieves_everywhere);
  };
  const auto push_groups = [&options](Graph graph) {
    return passes::push_groups(std::move(graph), options.statistics);
  };
  const passes::JoinFreedom freedom{is_on(options, "order-joins"), is_on(options, "build-side")};
  const auto order_joins = [&options, freedom](Graph graph) {
    return passes::order_joins(std::move(graph), options.statistics, freedom);
  };
  const auto hold_tables = [&options](Graph graph) {
    return passes::hold_tables(std::move(graph), options.statistics);
  };
  const auto add_pins = [pin](Graph graph) { return passes::add_pins(std::move(graph), pin); };
  const auto skip_failing_rows = [&options](Graph graph) {
    return passes::skip_failing_rows(std::move(graph), options.failing_rows);
  };
  return {
      {"skip-failures", Streams, options.failing_rows != ir::FailingRows::Stop, skip_failing_rows, false},
      {"mark-limits", Streams, true, ir::mark_limits},
      {"extract-kernels", Both, unroll, kernels::extract_kernels},
      {"prove", Kernels, true, kernels::prove_arithmetic},
      {"share-constants", Both, true, kernels::share_constants},
      {"prove-constants", Kernels, true, kernels::prove_arithmetic},
      {"lower-to-loops", Kernels, true, kernels::lower_to_loops},
      {"place-zeroing", Kernels, true, kernels::place_zeroing},
      {"inline", Kernels, true, kernels::inline_calls},
      {"name-values", Kernels, unroll, kernels::name_values},
      {"prove-inlined", Kernels, true, kernels::prove_arithmetic},
      {"speculate", Kernels, is_on(options, "reorder"), kernels::speculate},
      {"hoist", Kernels, true, kernels::hoist_loop_invariants},
      {"rematerialise", Kernels, fuse, kernels::rematerialise_arrays},
      {"fuse", Kernels, fuse, kernels::fuse_loops},
      {"tile-stencils", Kernels, fuse, kernels::tile_stencil_stages},
      {"tabulate", Kernels, fuse, kernels::tabulate},
      {"split-edges", Kernels, unroll, kernels::split_edges},
      {"unroll", Kernels, unroll, kernels::unroll_short_loops},
      {"prove-unrolled", Kernels, unroll, kernels::prove_arithmetic},
      {"contract-tables", Kernels, is_on(options, "reorder"), kernels::contract_tables},
      {"schedule", Kernels, true, schedule},
      {"hoist-assumptions", Kernels, true, kernels::hoist_assumptions},
      {"select", Kernels, unroll, kernels::make_selects},
      {"carry", Kernels, unroll, kernels::replace_carried_elements},
      {"show-rows", Streams, options.failing_rows == ir::FailingRows::List, passes::show_failing_rows, false},
      {"mark-live", Streams, true, mark_live, false},
      {"share", Streams, share, passes::share_nodes},
      {"reread", Streams, share && !options.recoverable, reread},
      {"push-filters", Streams, push_filters, upgradable ? passes::push_filters_up_to_state : passes::push_filters},
      {"find-wanted", Streams, is_on(options, "skip"), find_wanted},
      {"share-expressions", Streams, share, passes::share_expressions},
      {"narrow-columns", Streams, push_filters && !upgradable, narrow_columns},
      {"push-groups", Streams, is_on(options, "push-groups"), push_groups},
      {"order-joins", Streams, freedom.order || freedom.sides, order_joins},
      {"sort-outputs", Streams, !options.unsorted, passes::sort_outputs, false},
      {"limit-sorts", Streams, combine, passes::limit_sorts},
      {"spread-distinct", Streams, combine, spread_distinct},
      {"sieve", Streams, is_on(options, "sieve"), place_sieves},
      {"bucket-intervals", Streams, is_on(options, "spread-keys"), bucket_intervals},
      {"split-maps", Streams, true, passes::split_heavy_maps},
      {"prune", Streams, true, passes::prune_columns},
      {"pin", Streams, pin, passes::hoist_invariants},
      {"sink-counters", Streams, is_on(options, "incremental"), passes::sink_counter_steps},
      {"hold-tables", Streams, pin && is_on(options, "incremental"), hold_tables},
      {"place-exchanges", Streams, true, place_exchanges, false},
      {"split-hot-keys", Streams, is_on(options, "spread-keys"), split_hot_keys},
      {"enter-loops", Streams, true, add_pins, false},
      {"prune-exchanges", Streams, true, passes::prune_columns},
  };
}

/// Runs a pass over streams, and follows the watermarks anew. A rewrite that would take one from a live operator is not
/// made, since that would then wait for ever, or grow.
Graph rewrite_with_watermarks(Graph graph, const Pass& pass) {
  const auto is_released_live = [](const ir::Node& node) { return node.live && node.streams; };
  const std::optional<Graph> before =
      std::ranges::any_of(graph.nodes, is_released_live) ? std::optional(graph) : std::nullopt;
  graph = pass.rewrite(std::move(graph));
  ir::verify(graph, pass.name, pass.changes);
  ir::follow_watermarks(graph, true);
  if (!before || !passes::loses_live_watermark(*before, graph)) return graph;
  ensure(pass.is_optional, "a pass that every plan needs keeps the watermarks");
  return *before;
}

Graph run_passes(Graph graph, std::span<const Pass> passes) {
  const bool has_watermarks =
      std::ranges::any_of(graph.inputs, [](const ir::Input& input) { return input.watermark.has_value(); });
  for (const Pass& pass : passes) {
    if (!pass.runs) continue;
    if (has_watermarks && pass.changes != Changes::Kernels) {
      graph = rewrite_with_watermarks(std::move(graph), pass);
      continue;
    }
    graph = pass.rewrite(std::move(graph));
    ir::verify(graph, pass.name, pass.changes);
  }
  return graph;
}

void check_disabled(const std::set<std::string>& disabled) {
  const std::vector<std::string> optional_passes = optimisation_names();
  for (const std::string& name : disabled) {
    if (std::ranges::find(optional_passes, name) != optional_passes.end()) continue;
    throw ProgramError(
        fmt::format("error: --disable: no pass is named `{}`; choose from {}", name, fmt::join(optional_passes, ", ")));
  }
}

/// A location where nothing runs gets no shards.
std::vector<std::size_t> shard_counts(const Graph& graph, const Options& options) {
  std::vector<std::string> names;
  names.reserve(graph.locations.size());
  for (const ir::Location& location : graph.locations) names.push_back(location.name);
  for (const auto& [name, count] : options.shards_at) {
    if (std::ranges::find(names, name) != names.end()) continue;
    throw ProgramError(
        fmt::format("error: --shards: no location is named `{}`; choose from {}", name, fmt::join(names, ", ")));
  }
  std::vector<std::size_t> counts(names.size());
  for (const ir::Node& node : graph.nodes) {
    const auto chosen = options.shards_at.find(names[node.location]);
    counts[node.location] = chosen == options.shards_at.end() ? options.shards : chosen->second;
  }
  return counts;
}

plan::Plan lower_with(const Graph& graph, const Options& options, std::vector<passes::Product> products) {
  plan::Plan plan = lower(graph, shard_counts(graph, options), is_on(options, "pin"), options.recoverable,
                          {is_on(options, "tile"), is_on(options, "reuse")}, std::move(products));
  set_join_doubts(plan, graph, options.statistics, is_on(options, "build-side"));
  deal_row_groups(plan, options.grouped_outputs);
  read_table_changes(plan, graph);
  add_table_commits(plan);
  if (is_on(options, "incremental")) add_change_bodies(plan, graph, options.forced_changes);
  return plan;
}

/// Rounds by changes gain more, and need the plain stages. So a loop that has those in the `plain` plan gets none.
std::vector<passes::Product> choose_products(const Graph& graph, const Options& options, const plan::Plan& plain) {
  if (!is_on(options, "pin") || !is_on(options, "products")) return {};
  std::vector<passes::Product> products =
      passes::find_products(graph, options.statistics, shard_counts(graph, options));
  std::erase_if(products, [&](const passes::Product& product) {
    return std::ranges::any_of(plain.loops, [&](const plan::LoopSummary& loop) {
      return loop.changes && loop.changes->of == graph.nodes[product.match].loop;
    });
  });
  return products;
}

}  // namespace

std::vector<std::string> pass_names() {
  const Options options;
  std::vector<std::string> names{std::string(first_pass)};
  for (const Pass& pass : list_passes(options)) names.emplace_back(pass.name);
  return names;
}

std::vector<std::string> optimisation_names() {
  return {"combine",     "pin",   "fuse",         "unroll",      "reorder",     "tile",
          "reuse",       "skip",  "push-filters", "share",       "order-joins", "build-side",
          "push-groups", "sieve", "spread-keys",  "incremental", "products"};
}

Graph check(ir::SourceText source, const frontend::Settings& settings, const frontend::Taps& taps) {
  Graph graph = kernels::check_subscripts(frontend::check(std::move(source), settings, taps));
  ir::verify(graph, first_pass);
  return graph;
}

Graph graph_after(std::string_view pass, Graph graph, const Options& options) {
  check_disabled(options.disabled);
  if (pass == first_pass) return graph;
  const std::vector<Pass> passes = list_passes(options);
  const auto last = std::ranges::find(passes, pass, &Pass::name);
  if (last != passes.end()) return run_passes(std::move(graph), {passes.begin(), last + 1});
  throw ProgramError(
      fmt::format("error: --after: no pass is named `{}`; choose from {}", pass, fmt::join(pass_names(), ", ")));
}

Graph optimise(Graph graph, const Options& options) {
  check_disabled(options.disabled);
  return run_passes(std::move(graph), list_passes(options));
}

plan::Plan plan_optimised(const Graph& graph, const Options& options) {
  plan::Plan plan = lower_with(graph, options, {});
  if (std::vector<passes::Product> products = choose_products(graph, options, plan); !products.empty()) {
    std::vector<ir::Choice> choices = std::move(plan.choices);
    plan = lower_with(graph, options, std::move(products));
    plan.choices = std::move(choices);
  }
  if (is_on(options, "incremental")) drive_matches_from_right(plan);
  plan.choices.insert(plan.choices.begin(), graph.choices.begin(), graph.choices.end());
  plan.growths = find_growths(graph);
  plan.workload = estimate_workload(graph, options.statistics.input_bytes);
  return plan;
}

plan::Plan make_plan(Graph graph, const Options& options) {
  return plan_optimised(optimise(std::move(graph), options), options);
}

}  // namespace cleave::planner
