// Loops whose pinned edges are matched with changing values, and then grouped.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "tests/jobs/cases.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

constexpr int product_nodes = 40;

/// With `hub`, one node has more edges than are summed at once.
std::string product_edges(std::uint64_t seed, bool hub) {
  Random random(seed);
  std::string text = "src,dst,w,maybe,tag\n";
  for (int edge = 0; edge < (hub ? 4600 : 200); ++edge) {
    const int src = edge < product_nodes ? product_nodes - 1 - edge : static_cast<int>(random.below(product_nodes));
    const int dst = edge < product_nodes ? edge : edge < 200 ? static_cast<int>(random.below(product_nodes)) : 3;
    text += fmt::format("{},{},{},{},a name that is not short {}\n", src, dst, random.between(-50, 99) / 7.0,
                        random.one_in(5) ? "" : std::to_string(src), src);
  }
  return text;
}

struct ProductCase {
  const char* name;
  const char* pipeline;  ///< From `edges` and `values { src, x }` to `{ node, y }`.
  bool fails = false;
  bool hub = false;
};

Job product_job(const std::string& pipeline, std::uint64_t seed, bool hub = false) {
  const std::string text = fmt::format(R"(
input edges {{ src: i64, dst: i64, w: f64, maybe: i64?, tag: str }}
let nodes = edges | select {{ node = src }} | distinct
loop round in 0..3 with state = (nodes | select {{ node, x = 1 / (node + 3) }}) {{
  let values = state | select {{ src = node, x }}
  let product = {}
  emit products = product
  next state = nodes | lookup (product | group by node {{ y = max(y) }}) on node else {{ y = 0.5 }} | select {{ node, x = y / 3 }}
}}
output products
)",
                                       pipeline);
  return {{"product.clv", text}, {{"edges.csv", product_edges(seed, hub)}}};
}

/// Rounds by changes, which a random trial may force, would take a product's place.
Trial product_trial(std::size_t shards, std::uint64_t seed) {
  Trial trial = random_trial(shards, seed);
  trial.options.forced_changes.reset();
  return trial;
}

bool has_product(const plan::Plan& plan) {
  return std::ranges::any_of(
      plan.stages, [](const plan::Stage& stage) { return std::holds_alternative<plan::Product>(stage.action); });
}

const ProductCase product_cases[] = {
    {"sum", "edges | lookup values on src | group by node = dst { y = sum(x) }", false, true},
    {"weights", "edges | lookup values on src | group by node = dst { y = sum(w * x), z = sum(w) }"},
    {"wide_terms", "edges | lookup values on src | group by node = dst { y = sum(x * exp(20 * w)) }"},
    {"other_aggregates",
     "edges | lookup values on src | group by node = dst { y = min(x), n = count(), m = median(w), t = max_by(tag, w) "
     "}",
     false, true},
    {"filter",
     "edges | lookup values on src | where w * x > 0.3 | group by node = dst { y = sum(x), t = max_by(tag, w), m = "
     "median(x) }"},
    {"dropped_edges", "edges | lookup values on maybe == src else drop | group by node = dst { y = sum(x) }"},
    {"null_keys", "edges | lookup values on maybe == src else { x = 2.5 } | group by node = dst, maybe { y = sum(x) }"},
    {"texts",
     "edges | lookup (values | lookup (edges | select { src, tag } | distinct) on src | select { tag, x, again = tag "
     "}) "
     "on tag | group by node = dst { y = sum(x), last = max(again) }"},
    {"grouped_by_the_key", "edges | lookup values on src | group by node = src { y = sum(w * x) }"},
    {"join", "edges | join values on src | group by node = dst { y = sum(x) }"},
    {"join_with_repeats",
     "edges | join (values | union (values | set { x = -3 * x })) on src | group by node = dst { y = sum(w * x) }"},
    {"left_join", "edges | join values on maybe == src else { x = 1.5 } | group by node = dst { y = mean(x) }"},
    {"no_match", "edges | lookup (values | where src % 7 != 8 - round * 2) on src | group by node = dst { y = sum(x) }",
     true},
    {"null_has_no_match", "edges | lookup values on maybe == src | group by node = dst { y = sum(x) }", true},
    {"no_match_before_a_bad_edge",
     "edges | set { dst = dst % (src - 9) } | lookup (values | where src != 30) on src "
     "| group by node = dst { y = sum(x) }",
     true},
    {"repeated_key",
     "edges | lookup (values | union (values | where src == 5 and round == 1)) on src "
     "| group by node = dst { y = sum(x) }",
     true},
};

void expect_as_reference(const Job& job, std::uint64_t seed, bool fails) {
  const Outcome reference = job.run_reference();
  ASSERT_EQ(!reference.error.empty(), fails) << reference.error;
  for (const std::size_t shards : {1, 2, 5}) {
    Trial trial = product_trial(shards, seed * 8 + shards);
    trial.sizes_known = shards == 2;
    const plan::Plan plan = job.compile(trial);
    ASSERT_TRUE(has_product(plan));
    EXPECT_EQ(job.difference(reference, job.run(plan, trial)), "") << describe(trial);
  }
  Recoveries recoveries;
  Trial crashing = product_trial(3, seed);
  crashing.sizes_known = false;
  EXPECT_EQ(job.difference(reference, job.run_with_crashes(crashing, recoveries)), "") << describe(crashing);
}

class Products : public testing::TestWithParam<ProductCase> {};

TEST_P(Products, MatchTheReference) {
  const std::uint64_t seed = setting("CLEAVE_TEST_SEED", 1);
  expect_as_reference(product_job(GetParam().pipeline, seed, GetParam().hub), seed, GetParam().fails);
}

INSTANTIATE_TEST_SUITE_P(Case, Products, testing::ValuesIn(product_cases), CaseName());

TEST(Product, InAnInnerLoopHasTheEdgesOfTheOuterRound) {
  const std::uint64_t seed = setting("CLEAVE_TEST_SEED", 1);
  for (const char* const edges : {"edges", "some"}) {
    const std::string text = fmt::format(R"(
input edges {{ src: i64, dst: i64, w: f64, maybe: i64?, tag: str }}
loop outer in 0..4 with state = (edges | group by src {{ x = sum(w) }}) {{
  let some = edges | where (src + dst + outer) % 4 != 0
  loop inner in 0..(outer + 1) % 3 with values = state {{
    next values = {} | lookup values on src else drop | group by node = dst {{ x = sum(x * w) }} | select {{ src = node, x }}
  }}
  next state = values
}}
output state
)",
                                         edges);
    expect_as_reference({{"inner.clv", text}, {{"edges.csv", product_edges(seed, false)}}}, seed, false);
  }
}

TEST(Product, IsNotMadeOfAJoinWithFewValues) {
  const Job job = product_job("edges | join (values | where x > 0.3) on src | group by node = dst { y = sum(x) }", 1);
  EXPECT_FALSE(has_product(job.plan(product_trial(2, 1))));
}

}  // namespace
}  // namespace cleave::tests
