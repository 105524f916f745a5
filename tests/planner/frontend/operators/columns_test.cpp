#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend::mistakes {
namespace {

TEST(Rename, Mistakes) {
  expect_all("output r = rows | rename ",
             {
                 {"{ n = $count$ }", "no column named `count`", "the new name comes first, as in `count = n`"},
                 {"{ $x$ = n }", "there is already a column named `x`", "`drop` it first, or rename it too"},
                 {"{ p = n, $p$ = x }", "there is already a column named `p`", "name each column once"},
                 {"{ p = n, q = $n$ }", "`n` is renamed twice", "make a copy of it with `set`"},
                 {"{ p = n $+$ 1 }", "expected `,` or `}`, found `+`", "it is written as in `rename { new = old }`"},
             });
}

}  // namespace
}  // namespace cleave::frontend::mistakes
