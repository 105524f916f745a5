#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend::mistakes {
namespace {

TEST(Rank, Mistakes) {
  expect_all("output r = rows | ",
             {
                 {"distinct | $rank$ r on n", "`rank` needs an ordered stream, and this one has no order",
                  "put `sort` before it"},
                 {"dense_rank r on $a$", "`dense_rank` cannot compare arrays", "name their elements"},
                 {"rank $n$ on x", "there is already a column named `n`", "name each column once"},
                 {"rank r on x $desc$", "expected the end of the columns, found `desc`",
                  "rows are ranked as they come, so put `desc` in a `sort` before"},
                 {"sort $1$ | rank r on n", "a literal puts no rows in order", "name a column"},
             });
}

}  // namespace
}  // namespace cleave::frontend::mistakes
