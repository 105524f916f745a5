#include <gmock/gmock.h>

#include <string>

#include "planner/frontend/language.hpp"
#include "planner/pipeline.hpp"

namespace cleave::tests {
namespace {

std::string on_live_input(const std::string& pipeline) {
  planner::Options options;
  options.live_inputs = {"feed"};
  const std::string inputs = "input feed { k: i64, ts: time } watermark ts - 1s input file { k: i64, v: i64 }\n";
  try {
    planner::make_plan(frontend::check({"p.clv", inputs + "output o = " + pipeline}), options);
  } catch (const ProgramError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Matches, WaitForTheEndOfASideThatDecidesWhatHasNoMatch) {
  for (const char* const pipeline :
       {"feed | join file on k else null | window ts every 1s { n = count() }",
        "feed | within file on k | window ts every 1s { n = count() }", "file | join (feed | drop k)"}) {
    EXPECT_EQ(on_live_input(pipeline), "accepted") << pipeline;
  }
  for (const char* const pipeline :
       {"file | join feed on k else null", "file | join feed on k full", "feed | join file on k full"}) {
    EXPECT_THAT(on_live_input(pipeline),
                testing::AllOf(testing::HasSubstr("`join` would wait for the end of the live input `feed`"),
                               testing::HasSubstr("read that side from a file")));
  }
  EXPECT_THAT(on_live_input("file | within feed on k"), testing::HasSubstr("`within` would wait"));
}

}  // namespace
}  // namespace cleave::tests
