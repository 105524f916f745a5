#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend::mistakes {
namespace {

TEST(ConstantTables, Mistakes) {
  expect_all("output r = table ",
             {
                 {"[{ p = 1, q = 2 }, { $p$ = 3 }]", "this row has no column `q`", "add one, such as `q = null`"},
                 {"[{ p = 1 }, { p = 3, $q$ = 2 }]", "the first row of this table has no column `q`",
                  "give every row the same columns; a value may be `null`"},
                 {"[{ p = 1, $p$ = 2 }]", "there is already a column named `p`", "name each column once"},
                 {R"([{ p = null }, { p = 1 }, { p = $"2"$ }])", "the column `p` mixes i64 and str",
                  "its values must have one type"},
                 {"[{ p = $null$ }, { p = null }]", "nothing gives this null a type",
                  "declare one, as in `x: f64? = null`, or write `if false then 0.0 else null`"},
             });
}

TEST(ConstantTables, TheWordIsStillAName) {
  EXPECT_EQ(message("let table = range rank in 0..1 output pipeline = table | rename { full = rank } | within table on "
                    "full == rank"),
            "accepted");
}

}  // namespace
}  // namespace cleave::frontend::mistakes
