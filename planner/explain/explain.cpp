#include "planner/explain/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "planner/deploy/placement.hpp"
#include "planner/explain/conditions.hpp"
#include "planner/explain/phrases.hpp"
#include "planner/ir/source.hpp"
#include "planner/plan/layout.hpp"

namespace cleave::explain {
namespace {

using Json = nlohmann::ordered_json;

/// An exchange, in the program's names.
struct Move {
  plan::StageId stage = 0;
  const plan::Exchange* exchange = nullptr;
  std::string from;
  std::string to;
  std::vector<std::string> key{};
  std::uint32_t line = 0;
};

std::vector<Move> moves_of(const plan::Plan& plan) {
  std::vector<Move> moves;
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    const auto* exchange = std::get_if<plan::Exchange>(&stage.action);
    if (exchange == nullptr || plan.is_by_changes(stage)) continue;
    const plan::Port& port = stage.inputs.at(0);
    moves.push_back({.stage = id,
                     .exchange = exchange,
                     .from = plan.locations[plan.stages[port.stage].location].name,
                     .to = plan.locations[stage.location].name,
                     .key = key_names(stage),
                     .line = ir::program_line(plan.source, stage.span.line)});
  }
  return moves;
}

std::string destination(const Move& move) {
  switch (move.exchange->route) {
    case plan::Route::Hash: return fmt::format("the shard that owns its ({})", fmt::join(move.key, ", "));
    case plan::Route::Replicate: return "every shard";
    case plan::Route::Gather: return "shard 0";
    case plan::Route::Any: return move.exchange->addressed ? "the shard that asked for it" : "any one shard";
    case plan::Route::Blocks: return "the shard that owns its block of the order";
  }
  throw InternalError("unknown route");
}

/// A numbered row of a table, with its detail underneath.
std::string entry(const plan::Plan& plan, plan::StageId stage, const std::string& summary, const std::string& detail) {
  const std::string front =
      fmt::format("  {:>3}  {:<9} ", stage + 1, ir::name_line(plan.source, plan.stages[stage].span.line));
  std::string text = front + summary + "\n";
  if (!detail.empty()) text += std::string(front.size() + 2, ' ') + detail + "\n";
  return text;
}

/// Names a stage's inputs, unless it simply goes on from the stage above it.
std::string inputs_of(const plan::Stage& stage, plan::StageId id) {
  if (stage.inputs.empty() || (stage.inputs.size() == 1 && stage.inputs[0].stage + 1 == id)) return "";
  std::vector<plan::StageId> numbers;
  numbers.reserve(stage.inputs.size());
  for (const plan::Port& port : stage.inputs) numbers.push_back(port.stage + 1);
  return fmt::format("  [from {}]", fmt::join(numbers, " and "));
}

std::string locations_text(const plan::Plan& plan) {
  std::string text;
  for (std::size_t location = 0; location < plan.locations.size(); ++location) {
    text += fmt::format("\nLocation {}: {}\n", plan.locations[location].name, describe(plan.locations[location]));
    for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
      const plan::Stage& stage = plan.stages[id];
      if (stage.location == location && !plan.is_by_changes(stage))
        text += entry(plan, id, (stage.loop ? "each round: " : "") + stage.title + inputs_of(stage, id), stage.note);
    }
  }
  return text;
}

/// How a send turns members into physical ids, and back.
std::string id_mapping(const plan::Plan& plan, const Move& move) {
  const plan::Stage& stage = plan.stages[move.stage];
  const plan::Location& from = plan.locations[plan.stages[stage.inputs[0].stage].location];
  const plan::Location& to = plan.locations[stage.location];
  std::string shard = "0";
  if (move.exchange->route == plan::Route::Hash)
    shard = fmt::format("hash({}) % {}", fmt::join(move.key, ", "), to.shards);
  if (move.exchange->route == plan::Route::Replicate) shard = fmt::format("each of 0..{}", to.shards);
  if (move.exchange->route == plan::Route::Any) shard = fmt::format("any of 0..{}", to.shards);
  const char* const members =
      move.exchange->audience == plan::Audience::Named ? "for the member m that the row names" : "for every member m";
  std::string text = to.members == 1 ? fmt::format("to physical id {}", shard)
                                     : fmt::format("to physical id m * {} + {}, {}", to.shards, shard, members);
  if (move.exchange->appends_sender) {
    text +=
        fmt::format("; the receiver sets {} = the sender's physical id / {}", stage.fields.back().name, from.shards);
  }
  return text;
}

std::string exchanges_text(const plan::Plan& plan) {
  const std::vector<Move> moves = moves_of(plan);
  if (moves.empty()) return "\nExchanges: none; no row moves between shards\n";
  std::string text = "\nExchanges\n";
  for (const Move& move : moves) {
    const std::string summary = fmt::format("{}: each row goes {}to {}{}{}", route_name(move.exchange->route),
                                            move.from == move.to ? "" : fmt::format("from {} ", move.from),
                                            destination(move), move.from == move.to ? "" : " of " + move.to,
                                            move.exchange->combined ? ", after each shard has combined its own" : "");
    text += entry(plan, move.stage, (plan.stages[move.stage].loop ? "each round, " : "") + summary,
                  "why: " + move.exchange->why);
    if (move.exchange->audience != plan::Audience::Own)
      text += fmt::format("{:19}ids: {}\n", "", id_mapping(plan, move));
  }
  return text;
}

std::string choices_text(const plan::Plan& plan) {
  std::string text = plan.choices.empty() ? "" : "\nChoices\n";
  for (const ir::Choice& choice : plan.choices) {
    text += fmt::format("  {:<9} {}: {}\n{:14}why: {}\n", ir::name_line(plan.source, choice.span.line), choice.rule,
                        choice.what, "", choice.why);
  }
  return text;
}

std::string growths_text(const plan::Plan& plan) {
  std::string text = plan.growths.empty() ? "" : "\nState that can grow for ever\n";
  for (const plan::Growth& growth : plan.growths) {
    text += fmt::format("  {:<9} {}; {}\n", ir::name_line(plan.source, growth.span.line), growth.what, growth.cure);
  }
  return text;
}

std::string skipping_text(const plan::Plan& plan) {
  std::string text;
  for (const ir::Input& input : plan.inputs) {
    if (input.wanted.is_always()) continue;
    text += fmt::format("\nInput {}: may skip row groups in which no row has {}\n", input.name,
                        describe(input.wanted, input.fields));
  }
  return text;
}

std::string loops_text(const plan::Plan& plan) {
  std::string text;
  for (const plan::LoopSummary& loop : plan.loops) {
    if (loop.changes) continue;
    text += fmt::format("\nLoop on {}: ", ir::name_line(plan.source, loop.span.line));
    text += loop.pinned.empty()
                ? "nothing is pinned\n"
                : fmt::format("pinned, and so computed and placed once: {}\n", fmt::join(loop.pinned, ", "));
  }
  return text;
}

std::string kernels_text(const plan::Plan& plan) {
  std::string text;
  for (const Passage& kernel : kernel_passages(plan)) {
    text += fmt::format("\nKernel {}: {}\n", kernel.heading, kernel.lines[0]);
    for (const std::string& line : std::span(kernel.lines).subspan(1)) text += fmt::format("  {}\n", line);
  }
  return text;
}

std::string hot_loop_text(const plan::Plan& plan, const plan::HotLoop& loop) {
  std::string vectors = "perhaps vectorised: that is up to the C compiler, and only GCC can be asked";
  if (loop.vectorised == false) vectors = "not vectorised: " + loop.vector_obstacle;
  if (loop.vectorised == true) {
    vectors = loop.vector_index == loop.index ? "vectorised" : fmt::format("vectorised across `{}`", loop.vector_index);
    if (!loop.vector_obstacle.empty()) vectors += ", but " + loop.vector_obstacle;
  }
  return fmt::format(
      "  {}, {}{}\n    {}\n    {}\n", ir::name_line(plan.source, loop.line),
      loop.index.empty() ? "in a `while`" : fmt::format("over `{}`", loop.index),
      loop.kernel.empty() ? "" : ", in kernel " + loop.kernel, vectors,
      loop.threaded ? fmt::format("threaded over `{}`", loop.thread_index) : "not threaded: " + loop.thread_obstacle);
}

std::string hot_loops_text(const plan::Plan& plan, const std::vector<plan::HotLoop>& loops) {
  std::string text = loops.empty() ? "" : "\nHot loops\n";
  for (const plan::HotLoop& loop : loops) text += hot_loop_text(plan, loop);
  return text;
}

std::string placement_text(const plan::Plan& plan, const std::vector<deploy::Host>& hosts) {
  std::string text = hosts.empty() ? "" : "\nPlacement\n";
  for (const Passage& host : host_passages(plan, hosts))
    text += fmt::format("  {}: {}\n", host.heading, fmt::join(host.lines, "\n    "));
  return text;
}

Json hosts_json(const plan::Plan& plan, const std::vector<deploy::Host>& hosts, const deploy::Placement& placement) {
  const std::vector<deploy::HostLoad> loads = deploy::estimate_loads(plan, placement, hosts.size());
  Json entries = Json::array();
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    entries.push_back({{"name", hosts[host].name},
                       {"slots", hosts[host].slots},
                       {"shards", std::ranges::count(placement, host)},
                       {"load", loads[host].share},
                       {"bytes_sent", std::round(loads[host].bytes_sent)},
                       {"bytes_received", std::round(loads[host].bytes_received)}});
  }
  return entries;
}

Json placement_json(const plan::Plan& plan, const std::vector<deploy::Host>& hosts,
                    const deploy::Placement& placement) {
  const plan::Layout layout(plan);
  Json workers = Json::array();
  for (std::size_t worker = 0; worker < placement.size(); ++worker) {
    const plan::WorkerId& worker_id = layout.worker_id(worker);
    workers.push_back({{"location", plan.locations[worker_id.location].name},
                       {"member", worker_id.member},
                       {"shard", worker_id.shard},
                       {"host", hosts[placement[worker]].name}});
  }
  return workers;
}

/// `numbered` counts the groups of the whole program.
Json kernel_json(const plan::KernelSummary& kernel, std::size_t& numbered) {
  Json groups = Json::array();
  for (const plan::KernelSummary::Nest& nest : kernel.groups) {
    groups.push_back({{"number", ++numbered},
                      {"writes", nest.writes},
                      {"loop_order", nest.loop_order},
                      {"tiles", nest.tiles},
                      {"threaded", nest.threaded},
                      {"notes", nest.notes}});
  }
  return {{"name", kernel.name},
          {"groups", groups},
          {"scratch_bytes", kernel.scratch_bytes},
          {"scratch_bytes_without_reuse", kernel.scratch_bytes_without_reuse}};
}

Json hot_loop_json(const plan::Plan& plan, const plan::HotLoop& loop) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"line", ir::program_line(plan.source, loop.line)},
          {"kernel", or_null(loop.kernel)},
          {"index", or_null(loop.index)},
          {"vectorised", loop.vectorised ? Json(*loop.vectorised) : Json()},
          {"vector_index", or_null(loop.vector_index)},
          {"vector_obstacle", or_null(loop.vector_obstacle)},
          {"threaded", loop.threaded},
          {"thread_index", or_null(loop.thread_index)},
          {"thread_obstacle", or_null(loop.thread_obstacle)}};
}

}  // namespace

std::string as_text(const plan::Plan& plan, const std::vector<deploy::Host>& hosts,
                    const std::vector<plan::HotLoop>& hot_loops) {
  return fmt::format("Plan for {}\n{}{}{}{}{}{}{}{}{}", plan.source.path, locations_text(plan), exchanges_text(plan),
                     choices_text(plan), growths_text(plan), skipping_text(plan), loops_text(plan), kernels_text(plan),
                     hot_loops_text(plan, hot_loops), placement_text(plan, hosts));
}

std::string as_json(const plan::Plan& plan, const std::vector<deploy::Host>& hosts,
                    const std::vector<plan::HotLoop>& hot_loops) {
  Json document;
  for (const char* list : {"locations", "exchanges", "choices", "growing", "skipping", "loops", "kernels", "hot_loops"})
    document[list] = Json::array();
  for (const plan::Location& location : plan.locations) {
    document["locations"].push_back(
        {{"name", location.name}, {"members", location.members}, {"shards", location.shards}});
  }
  for (const Move& move : moves_of(plan)) {
    if (move.exchange->orders) continue;
    document["exchanges"].push_back({{"from", move.from},
                                     {"to", move.to},
                                     {"kind", route_name(move.exchange->route)},
                                     {"key", move.key},
                                     {"combined", move.exchange->combined},
                                     {"in_loop", plan.stages[move.stage].loop.has_value()},
                                     {"line", move.line},
                                     {"why", move.exchange->why}});
  }
  for (const ir::Choice& choice : plan.choices) {
    document["choices"].push_back({{"rule", choice.rule},
                                   {"line", ir::program_line(plan.source, choice.span.line)},
                                   {"what", choice.what},
                                   {"why", choice.why}});
  }
  for (const plan::Growth& growth : plan.growths) {
    document["growing"].push_back(
        {{"line", ir::program_line(plan.source, growth.span.line)}, {"what", growth.what}, {"cure", growth.cure}});
  }
  for (const ir::Input& input : plan.inputs) {
    if (input.wanted.is_always()) continue;
    document["skipping"].push_back({{"input", input.name}, {"wanted", describe(input.wanted, input.fields)}});
  }
  for (const plan::LoopSummary& loop : plan.loops) {
    if (loop.changes) continue;
    document["loops"].push_back({{"line", ir::program_line(plan.source, loop.span.line)}, {"pinned", loop.pinned}});
  }
  std::size_t groups = 0;
  for (const plan::KernelSummary& kernel : plan.kernels) document["kernels"].push_back(kernel_json(kernel, groups));
  for (const plan::HotLoop& loop : hot_loops) document["hot_loops"].push_back(hot_loop_json(plan, loop));
  if (!hosts.empty()) {
    const deploy::Placement placement = deploy::place(plan, hosts);
    document["placement"] = placement_json(plan, hosts, placement);
    document["hosts"] = hosts_json(plan, hosts, placement);
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cleave::explain
