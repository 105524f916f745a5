#include <gtest/gtest.h>

#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend {
namespace {

TEST(Decimals, MistakesAreExplained) {
  mistakes::expect_all(
      "output r = rows | set { p = decimal(x, 10) } | ",
      {
          {"set { y = p $*$ p }", "this product has 20 digits after the point, and a decimal has at most 18",
           "shorten a factor with `round(x, digits)`, or convert one with `f64(...)`"},
          {"set { y = p + $1e-30$ }", "this number stands beside a decimal, and has more digits than one can hold",
           "shorten it, or convert it with `f64(...)` to compute in floats"},
          {"set { y = decimal(p, $19$) }", "a decimal cannot have 19 digits after the point", "it has from 0 to 18"},
          {"set { y: decimal(2) = $p$ }", "`y` must be decimal(2), but this is decimal(10)",
           "round it with `decimal(..., 2)`"},
          {"set { y: decimal(2) = $0.125$ }", "`y` must be decimal(2), but this is f64",
           "round it with `decimal(..., 2)`"},
          {"set { y: decimal(12$,$ 2) = 1 }", "expected `)`, found `,`",
           "give only the digits after the point, from 0 to 18, as in `decimal(2)`"},
          {"scan with { s = 0 } { s = s $+$ p }", "the state `s` must be i64, but this is decimal(10)",
           "a state keeps the type that it has in `with`; declare it there as `s: decimal(10) = ...`"},
          {"group { y = concat(name, $name$) }", "the separator of `concat` must be a constant",
           "`a + b` joins two texts of one row"},
      });
}

}  // namespace
}  // namespace cleave::frontend
