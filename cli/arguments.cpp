#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>

#include "api/bind.hpp"
#include "api/default_shards.hpp"
#include "cli/commands.hpp"
#include "planner/ir/source.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::cli {
namespace {

constexpr std::size_t max_threads = 4096;
constexpr std::size_t max_batch_rows = 1'000'000'000;

/// A number and a unit. KB and the like are powers of 1000; KiB, and a bare K as for Slurm or Docker, of 1024.
std::uint64_t parse_size(std::string_view option, std::string_view text) {
  constexpr double largest = 0x1p62;
  double bytes = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), bytes, std::chars_format::fixed);
  std::string unit(end + (end != text.end() && *end == ' ' ? 1 : 0), text.end());
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::tolower(letter); });
  bool is_known = unit.empty() || unit == "b";
  if (const std::size_t power = is_known ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
      power != std::string_view::npos) {
    unit.erase(0, 1);
    is_known = unit.empty() || unit == "b" || unit == "i" || unit == "ib";
    bytes *= std::pow(unit == "b" ? 1000 : 1024, power + 1);
  }
  if (error == std::errc() && is_known && bytes >= 0 && bytes <= largest) return static_cast<std::uint64_t>(bytes);
  throw ProgramError(fmt::format("error: {} takes a size, such as 512MiB or 1.5GB, not `{}`", option, text));
}

}  // namespace

std::size_t parse_count(std::string_view option, std::string_view text, std::size_t most) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 1 || count > most) {
    throw ProgramError(fmt::format("error: {} takes a whole number from 1 to {}, not `{}`", option, most, text));
  }
  return count;
}

std::vector<std::size_t> parse_shard_counts(std::string_view list, std::string_view option) {
  std::vector<std::size_t> counts;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    counts.push_back(parse_count(option, list.substr(start, end - start), api::max_shards));
    start = end + 1;
  }
  return counts;
}

bool fix_location(const std::string& shards, planner::Options& options) {
  const std::size_t equals = shards.rfind('=');
  if (equals == std::string::npos) return false;
  options.shards_at[shards.substr(0, equals)] = parse_count("--shards", shards.substr(equals + 1), api::max_shards);
  return true;
}

frontend::Settings parse_settings(const Arguments& arguments) {
  frontend::Settings settings;
  for (const std::string& setting : arguments.settings) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw ProgramError(fmt::format("error: --set takes PARAM=VALUE, not `{}`", setting));
    }
    settings.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return settings;
}

void warn_of_unused_assertions(const ir::Graph& graph) {
  for (const ir::SourceSpan& span : graph.unused_assertions) {
    warn(ir::name_place(graph.source, span) + ": " + unused_assertion);
  }
}

ir::Graph load_program(const Arguments& arguments) {
  ir::Graph graph = api::load(arguments.program, parse_settings(arguments), api::named_streams(arguments.outputs));
  warn_of_unused_assertions(graph);
  return graph;
}

planner::Options planning_options(const ir::Graph& graph, const Arguments& arguments,
                                  const std::vector<deploy::Host>& hosts) {
  planner::Options options{.shards = 0,
                           .disabled = {arguments.disabled.begin(), arguments.disabled.end()},
                           .unsorted = arguments.unsorted,
                           .until_end = arguments.until_end};
  for (const std::string& shards : arguments.shards) {
    if (!fix_location(shards, options)) options.shards = parse_count("--shards", shards, api::max_shards);
  }
  if (options.shards == 0) api::choose_default_shards(options, graph, hosts);
  return options;
}

std::chrono::microseconds checkpoint_period(const Arguments& arguments) {
  if (!arguments.checkpoint_every) return arguments.launching.checkpoint_period;
  const std::chrono::microseconds period(columns::parse_duration(*arguments.checkpoint_every).value_or(0));
  if (period < std::chrono::milliseconds(1) || period > std::chrono::days(365)) {
    throw ProgramError(
        fmt::format("error: --checkpoint-every takes a duration from 1ms to 365d, such as 200ms, 10s or 5m, not `{}`",
                    *arguments.checkpoint_every));
  }
  return period;
}

io::Bindings bind_inputs(const ir::Graph& graph, const Arguments& arguments) {
  io::Bindings bindings{.rejects = arguments.rejects, .threads = 0, .spill = arguments.spill};
  bindings.skip_failures = arguments.skip_failures;
  if (arguments.memory) bindings.memory = parse_size("--memory", *arguments.memory);
  if (arguments.threads) bindings.threads = parse_count("--threads", *arguments.threads, max_threads);
  if (arguments.batch) bindings.batch_rows = parse_count("--batch", *arguments.batch, max_batch_rows);
  bindings.sources = api::bind_sources(graph, arguments.inputs);
  return bindings;
}

io::Bindings bind_streams(const ir::Graph& graph, const Arguments& arguments) {
  io::Bindings bindings = bind_inputs(graph, arguments);
  bindings.sinks = api::bind_sinks(graph, arguments.outputs);
  api::check_bindings(graph, bindings, arguments.program, arguments.report);
  return bindings;
}

std::optional<checkpoint::Options> recovery_options(const Arguments& arguments) {
  if (!arguments.upgrade.empty() && !arguments.resume) throw ProgramError("error: --upgrade needs --resume");
  if (arguments.checkpoint.empty()) {
    if (arguments.on_stop == "suspend") throw ProgramError("error: --on-stop suspend needs --checkpoint DIR");
    if (!arguments.resume && !arguments.checkpoint_every) return std::nullopt;
    throw ProgramError(
        fmt::format("error: {} needs --checkpoint DIR", arguments.resume ? "--resume" : "--checkpoint-every"));
  }
  std::map<std::string, std::string> last_settings;
  for (const std::string& setting : arguments.settings) last_settings[setting.substr(0, setting.find('='))] = setting;
  checkpoint::Options options{.folder = arguments.checkpoint, .resume = arguments.resume};
  using enum checkpoint::Upgrade;
  if (!arguments.upgrade.empty()) options.upgrade = arguments.upgrade == "drop" ? Drop : Yes;
  for (const auto& [name, setting] : last_settings) options.settings.push_back("--set " + setting);
  if (arguments.unsorted) options.settings.emplace_back("--unsorted");
  if (arguments.until_end) options.settings.emplace_back("--until-end");
  return options;
}

void print(std::string_view text) {
  const bool failed = std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0;
  // A reader that has left wants no more text, and the command's exit status still counts.
  if (failed && errno != EPIPE) {
    throw RunError(fmt::format("error: cannot write to standard output: {}", std::strerror(errno)));
  }
}

}  // namespace cleave::cli
