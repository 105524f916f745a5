#include "cli/verify/layouts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "planner/ir/wording.hpp"

namespace cleave::cli {
namespace {

bool fixes_every_location(const ir::Graph& graph, const planner::Options& options) {
  return std::ranges::all_of(graph.nodes, [&](const ir::Node& node) {
    return options.shards_at.contains(graph.locations[node.location].name);
  });
}

}  // namespace

std::vector<ShardLayout> layouts_to_try(const ir::Graph& graph, const Arguments& arguments) {
  planner::Options options{.disabled = {arguments.disabled.begin(), arguments.disabled.end()}};
  std::vector<std::size_t> counts;
  for (const std::string& shards : arguments.shards) {
    if (!fix_location(shards, options)) std::ranges::copy(parse_shard_counts(shards), std::back_inserter(counts));
  }
  const bool all_fixed = fixes_every_location(graph, options);
  if (counts.empty() && all_fixed) return {{fmt::format("{}", fmt::join(arguments.shards, " ")), options}};
  if (counts.empty()) counts = {1, 2, 5};

  std::vector<ShardLayout> layouts;
  for (const std::size_t count : counts) {
    const auto repeats = [&](const ShardLayout& other) { return all_fixed || other.options.shards == count; };
    options.shards = count;
    if (std::ranges::none_of(layouts, repeats)) layouts.push_back({counted(count, "shard"), options});
  }
  return layouts;
}

std::vector<ShardLayout> layouts_to_resume_on(const ir::Graph& graph, std::vector<ShardLayout> layouts) {
  planner::Options options = layouts.front().options;
  if (layouts.size() > 1 || fixes_every_location(graph, options)) return layouts;
  const std::size_t given = options.shards;
  for (const std::size_t count :
       given <= 2 ? std::array{3 - given, std::size_t{3}} : std::array{given - 1, (given - 1) / 2}) {
    options.shards = count;
    layouts.push_back({counted(count, "shard"), options});
  }
  return layouts;
}

}  // namespace cleave::cli
