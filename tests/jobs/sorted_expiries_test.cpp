// The rows of a scan with expiries have positions of their own, by which a later sort breaks its ties.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/jobs/job.hpp"

namespace cleave::tests {
namespace {

TEST(Expiries, KeepTheirOrderThroughASampleSort) {
  std::string events = "id,ts\n";
  for (int row = 0; row < 300; ++row) events += fmt::format("{},{}\n", row, row / 2);
  const Job job({"expiries.clv", R"(
input events { id: i64, ts: time }
output o = events | sort ts | set { key = id % 7 }
  | scan by key with { n = 0 } { n = n + 1 } until ts + 2s as over
  | sort key)"},
                {{"events.csv?time=unix", events}});
  const Outcome reference = job.run_reference();
  ASSERT_EQ(reference.error, "");
  EXPECT_EQ(job.difference(reference, job.run({.options = {.shards = 3}, .sizes_known = false})), "");
}

}  // namespace
}  // namespace cleave::tests
