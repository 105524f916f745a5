#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend {
namespace {

TEST(Diagnostics, Rolling) {
  mistakes::expect_all(
      "let r = rows | ",
      {
          {"rolling $0$ { c = count() }", "the size of a frame is 0", "make it at least 1"},
          {"rolling $5m$ { c = count() }", "the size of a frame of rows must be an integer, but this is duration",
           "for a frame of time, name the column and the size, as in `rolling ts size 1m`"},
          {"distinct | $rolling$ 3 { c = count() }", "`rolling` needs an ordered stream, and this one has no order",
           "put `sort` before it"},
          {"sort n, ts | rolling $ts$ size 1m { c = count() }",
           "`rolling` needs a stream that is ordered by `ts` first", "put `sort ts` before it"},
          {"sort ts desc | rolling $ts$ size 1m { c = count() }",
           "`rolling` needs a stream that is ordered by `ts` first", "put `sort ts` before it"},
          {"sort name | rolling $name$ size 1m { c = count() }", "`rolling` needs a time, but `name` is str",
           "make one with `set` and `time(...)` first"},
          {"sort ts | rolling ts size $0s$ { c = count() }", "the `size` of a frame is zero", "make it longer"},
          {"rolling 3 { c = count(), d = $c$ }",
           "`c` is assigned in this block, whose assignments do not see one another",
           "use it in a `set` after the block"},
      });
}

}  // namespace
}  // namespace cleave::frontend
