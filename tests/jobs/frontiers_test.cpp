// Loops that match a small changing stream with a large pinned one, and group what they find by an integer.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "tests/jobs/job.hpp"

namespace cleave::tests {
namespace {

/// A ring of 300 nodes with some chords, in which node 9 has more links than a batch has rows.
InputFile ring_with_hub() {
  std::string text = "src,dst,w\n";
  for (int node = 0; node < 300; ++node) {
    text += fmt::format("{},{},{}\n", node, (node + 1) % 300, node % 7 + 1);
    if (node % 3 == 0) text += fmt::format("{},{},{}\n", node, node * 37 % 300, 20);
  }
  for (int link = 0; link < 4200; ++link) text += fmt::format("9,{},{}\n", link % 150, 30 + link % 11);
  return {"edges.csv", text};
}

/// Shortest paths, where a node's key is `key` of its number `n`.
std::string search(const std::string& key, const std::string& offers) {
  return fmt::format(R"(
input edges {{ src: i64, dst: i64, w: i64 }}
fn key(n: i64) = {}
let links = edges | set {{ src = key(src), dst = key(dst) }}
let start = range n in 0..1 | select {{ node = key(n), d = 0 }}
loop r in 0..14 with best = start, front = start {{
  let offers = {}
  let better = offers | lookup best on node else {{ d = 100000 }} | where offer < d | select {{ node, d = offer }}
  next front = better
  next best = best | without better on node | union better
}}
output best)",
                     key, offers);
}

Outcome expect_as_reference(const std::string& program, std::uint64_t seed) {
  const Job job({"search.clv", program}, {ring_with_hub()});
  Outcome reference = job.run_reference();
  EXPECT_EQ(job.difference(reference, job.run(random_trial(1, seed))), "") << program;
  Recoveries recoveries;
  EXPECT_EQ(job.difference(reference, job.run_with_crashes(random_trial(3, seed), recoveries)), "") << program;
  return reference;
}

TEST(Frontiers, KeysMayBeDenseFarDescendingOrSparse) {
  std::uint64_t seed = 0;
  for (const char* const key : {"n", "5000000000 - 40 * n", "if n % 50 == 12 then n * 1000000007 else n"}) {
    const Outcome outcome = expect_as_reference(
        search(key, "front | join links on node == src | group by node = dst { offer = min(d + w) }"), ++seed);
    EXPECT_GT(std::ranges::count(outcome.outputs.at("best"), '\n'), 150);
  }
}

TEST(Frontiers, APinnedLeftSideIsIndexedAndKeepsItsOrder) {
  std::uint64_t seed = 0;
  for (const char* const offers :
       {"links | lookup front on src == node else drop | group by node = dst { offer = min(d + w) }",
        "links | within front on src == node | group by node = dst { offer = first(w) }",
        "links | within front on src == node | select { node = dst } | distinct | set { offer = r }"}) {
    const plan::Plan plan = Job({"search.clv", search("n", offers)}, {ring_with_hub()}).plan(random_trial(2, 1));
    EXPECT_THAT(plan.stages, testing::Contains(testing::Field(&plan::Stage::title, "index once links"))) << offers;
    EXPECT_EQ(expect_as_reference(search("n", offers), ++seed).error, "");
  }
}

TEST(Frontiers, APinnedLeftSideFailsAsItDidWhenReadWhole) {
  const std::string rest = " | group by node = dst { offer = min(d + w) }";
  const auto error = [&](const std::string& match) { return expect_as_reference(search("n", match + rest), 1).error; };
  EXPECT_THAT(error("links | lookup front on src == node else drop | where 99 // (w - 33) < 999"),
              testing::HasSubstr("by zero"));
  EXPECT_THAT(error("links | lookup (front | union (front | where r == 1)) on src == node else drop"),
              testing::HasSubstr("node = 1"));
}

}  // namespace
}  // namespace cleave::tests
