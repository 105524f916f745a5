#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <cstring>

#include "api/bind.hpp"
#include "cli/commands.hpp"

namespace cleave::cli {
namespace {

constexpr std::size_t most_threads = 4096;
constexpr std::size_t most_batch_rows = 1'000'000'000;

}  // namespace

std::size_t parse_count(std::string_view option, std::string_view text, std::size_t most) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 1 || count > most) {
    throw ProgramError(fmt::format("error: {} takes a whole number from 1 to {}, not `{}`", option, most, text));
  }
  return count;
}

graph::Graph load_program(const Arguments& arguments) {
  language::Settings settings;
  for (const std::string& setting : arguments.settings) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw ProgramError(fmt::format("error: --set takes PARAM=VALUE, not `{}`", setting));
    }
    settings.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return api::load(arguments.program, settings);
}

planner::Options planning_options(const graph::Graph& graph, const Arguments& arguments) {
  planner::Options options{.shards = 0,
                           .disabled = {arguments.disabled.begin(), arguments.disabled.end()},
                           .unsorted = arguments.unsorted,
                           .until_end = arguments.until_end};
  for (const std::string& shards : arguments.shards) {
    const std::size_t equals = shards.rfind('=');
    if (equals == std::string::npos) {
      options.shards = parse_count("--shards", shards, api::most_shards);
    } else {
      options.shards_at[shards.substr(0, equals)] =
          parse_count("--shards", shards.substr(equals + 1), api::most_shards);
    }
  }
  if (options.shards == 0) {
    // Any location may be the bottleneck, so each gets enough workers to fill the cores.
    options.shards = api::cores_at_hand();
    for (const graph::Location& location : graph.locations) {
      options.shards_at.try_emplace(location.name, std::max<std::size_t>(options.shards / location.members, 1));
    }
  }
  return options;
}

io::Bindings bind_inputs(const graph::Graph& graph, const Arguments& arguments) {
  io::Bindings bindings{.rejects = arguments.rejects, .threads = 0};
  if (arguments.threads) bindings.threads = parse_count("--threads", *arguments.threads, most_threads);
  if (arguments.batch) bindings.batch_rows = parse_count("--batch", *arguments.batch, most_batch_rows);
  bindings.sources = api::bind_sources(graph, arguments.inputs);
  return bindings;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw RunError(fmt::format("error: cannot write to standard output: {}", std::strerror(errno)));
  }
}

}  // namespace cleave::cli
