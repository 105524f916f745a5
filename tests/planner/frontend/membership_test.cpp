#include <map>

#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend::mistakes {
namespace {

TEST(Membership, Mistakes) {
  expect_all("output r = rows | where ", {
                                             {R"(n in (1, $"2"$))", "cannot apply `in` to i64 and str",
                                              "convert first, with a function such as `i64`, `f64` or `str`"},
                                             {"n in (1) $==$ true", "comparisons do not chain", "join them with `and`"},
                                             {"n in (1) $??$ true", "expected the end of the comparison, found `??`",
                                              "put the test with `in` in brackets"},
                                         });
}

TEST(Membership, AListOfConstantsIsComparisonsThatCannotFail) {
  std::string list = "0";
  for (int value = 1; value < 2000; ++value) list += fmt::format(", {}", value * 3);
  const ir::Graph graph = check({"p.clv", "input t { n: i32? }\noutput o = t | where n in (" + list + ")"});
  const ir::Expr& test = ir::expression_of(std::get<ir::Map>(graph.nodes.at(1).op).steps.at(0));
  std::map<ir::Op, int> counts;
  ir::walk(test, [&](const ir::Expression& part) { ++counts[part.op]; });
  using enum ir::Op;
  EXPECT_EQ(counts, (std::map<ir::Op, int>{{Or, 1999}, {Equal, 2000}, {Variable, 2000}, {Constant, 2000}}));
  EXPECT_FALSE(ir::may_fault(test));
}

}  // namespace
}  // namespace cleave::frontend::mistakes
