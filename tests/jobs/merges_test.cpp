// One ordered stream that feeds two merges, on a credit that lets each sender have one parcel in flight.

#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "tests/jobs/job.hpp"

namespace cleave::tests {
namespace {

// Each shard has one key, and makes several batches with no frontier of their own between them.
TEST(Merges, DoNotAwaitEachOtherWhenEachBranchDropsTheRowsOfOneShard) {
  const std::string branches =
      "output a = s | where k != 0 | take 100000 | group { n = count() }\n"
      "output b = s | where k != 1 | take 100000 | group { n = count() }";
  for (const char* const source :
       {"let rows = range i in 0..60000 | set { k = i % 2 } | number m by k\n"
        "loop r in 0..1 with c = rows {\n next c = c\n emit s = c\n}\n",
        "let s = range i in 0..40 | set { k = i % 2 } | number m by k | explode j in 0..1500\n"}) {
    const Job job({"merges.clv", source + branches}, {});
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      const Outcome outcome = job.run({.options = {.shards = 2}, .credit = {1, 1}, .seed = seed});
      EXPECT_EQ(job.difference({.outputs = {{"a", "n\n30000\n"}, {"b", "n\n30000\n"}}}, outcome), "") << source;
    }
  }
}

}  // namespace
}  // namespace cleave::tests
