#include "runtime/worker/exchange/clustering.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "runtime/columns/routing.hpp"

namespace cleave::worker {
namespace {

TEST(Clustering, KeepsEveryRowAndPutsEachShardsTogether) {
  constexpr std::size_t rows = 10'000;
  constexpr std::size_t shards = 5;
  const columns::Column keys = columns::Column::make({columns::Scalar::I64}, rows);
  const std::span numbers(keys.as<std::int64_t>(), rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  const columns::Batch whole = columns::concatenate(cluster({{rows, {keys}}}, {0}, 3, shards));
  ASSERT_EQ(whole.rows, rows);

  std::vector<std::uint64_t> routes(rows);
  columns::route_hashes(whole.columns, routes);
  for (std::uint64_t& route : routes) route = columns::shard_of_hash(route, shards);
  routes.erase(std::unique(routes.begin(), routes.end()), routes.end());
  EXPECT_EQ(routes, (std::vector<std::uint64_t>{3, 4, 0, 1, 2}));

  const std::span clustered(whole.columns[0].as<std::int64_t>(), rows);
  std::ranges::sort(clustered);
  EXPECT_TRUE(std::ranges::equal(clustered, numbers));
}

}  // namespace
}  // namespace cleave::worker
