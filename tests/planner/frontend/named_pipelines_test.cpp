#include <gmock/gmock.h>

#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend::mistakes {
namespace {

TEST(NamedPipelines, Mistakes) {
  expect_all(
      "pipeline best(k: i64) = sort x | take k ",
      {
          {"output r = rows | $bets$(1)", "no operator or pipeline named `bets`", "did you mean `best`?"},
          {"output r = rows | $filter$(n > 1)", "no operator or pipeline named `filter`", "write `where`"},
          {"output r = rows | $best$ 1", "expected an operator, found `best`",
           "a pipeline is used with brackets, as in `best(...)`"},
          {"output r = rows | $best$()", "`best` takes 1 argument, not 0", "it is declared on line 2"},
          {"output r = rows | best($n$)", "`k` of `best` must be a constant",
           "use literals and params; the steps of a pipeline name their columns themselves"},
          {"output r = rows | best($1.5$)", "`k` of `best` must be i64, but this is f64", "convert it with `i64(...)`"},
          {"output r = rows | set { k = 1 } | $best$(1)", "the column `k` has the name of a parameter of `best`",
           "`rename` the column, or give the parameter another name"},
          {"pipeline $best$() = distinct", "the name `best` is already in use", "choose another"},
          {"pipeline $sort$() = distinct", "`sort` is the name of an operator", "choose another"},
          {"pipeline p(k: i64, $k$: str) = distinct", "the name `k` is already in use", "choose another"},
          {"pipeline p() = $p$() output r = rows | p()",
           "the pipeline `p` is not declared above this one (line 2 uses `p`)",
           "a pipeline can use only those above it, and not itself"},
          {"pipeline p() = union $s$ let s = rows | take 1 output r = rows | p()",
           "the stream `s` is declared below this pipeline (line 2 uses `p`)", "move it above"},
          {"pipeline p(n: i64) = union $rows$ output r = range i in 0..1 | p(1)",
           "the column `n` of `rows` has the name of a parameter (line 2 uses `p`)",
           "rename the parameter or the column"},
          {"pipeline p() = set { K = 1 } param K = 2 output r = rows | $p$()",
           "`p` makes a column `K`, which is the name of a param here", "rename one of them"},
      });
}

TEST(NamedPipelines, AreCheckedAtEachUse) {
  EXPECT_THAT(message("pipeline p() = where x > 0\noutput a = range x in 0..1 | p()\noutput b = range y in 0..1 | p()"),
              testing::StartsWith("p.clv:1:22: error: no column named `x` (line 3 uses `p`)"));
}

TEST(NamedPipelines, CannotGrowWithoutBound) {
  std::string text = "pipeline p0() = distinct\n";
  for (int level = 1; level <= 60; ++level)
    text += fmt::format("pipeline p{0}() = p{1}() | p{1}()\n", level, level - 1);
  EXPECT_THAT(message(text + "output o = range i in 0..1 | p60()"),
              testing::HasSubstr("grows too large once its pipelines"));
}

}  // namespace
}  // namespace cleave::frontend::mistakes
