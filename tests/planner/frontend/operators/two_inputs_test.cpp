#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend::mistakes {
namespace {

TEST(Matches, Mistakes) {
  const std::string only_equal = "test the rest with `where`, on either side or after a `join`, which needs no `on`";
  expect_all(
      "let b = range k in 0..3 | set { v = k } output r = rows | ",
      {
          {"join b on n $<$ k", "rows can be matched only with `==`, an interval, or `>=` in a `lookup`", only_equal},
          {"within b on n == k and x $!=$ v", "rows can be matched only with `==`, an interval, or `>=` in a `lookup`",
           only_equal},
          {"join b on $lower$(name) == k + 1", "`lower(name)` is str on the left, but `k + 1` is i64 on the right",
           "convert one of them with `set` first"},
          {"join b on n == $null$", "null matches nothing", "find such rows with `where x is null`"},
          {"join b on n == k + $x$", "no column named `x`", "choose from `k`, `v`"},
          {"join b on n == k else $drop$", "expected `null` or `{`, found `drop`",
           "a `join` with no `else` leaves such rows out"},
          {"join b on n == k else { $x$ = 1 }", "`join` does not append `x`", "`else` gives only what it appends"},
          {"$join$ b on n == k + 1 else { v = 0 }", "`else` gives no value for `k`", "add one, such as `k = null`"},
          {"join b on n == k full $else$ null", "expected the end of `join`, found `else`",
           "a full join gives nulls; replace them with `??` after it"},
          {"within b $|$ take 1", "expected `on`, found `|`", "name the columns that must match"},
      });
}

}  // namespace
}  // namespace cleave::frontend::mistakes
