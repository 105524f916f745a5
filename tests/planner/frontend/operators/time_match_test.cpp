#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend::mistakes {
namespace {

TEST(TimeMatches, Mistakes) {
  const std::string form = "an interval is written `ts in opened..opened + 1h`";
  const std::string ends = "its end is left out, so that must be above its start";
  expect_all(
      "let b = rows | select { k = n, t = ts, u = ts, y = x } output r = rows | ",
      {
          {"join b on ts in t + 1s..t $+$ 1s", "this interval is empty", ends},
          {"join b on n in k..k $-$ 1", "this interval is empty", ends},
          {"join b on ts in t $|$ take 1", "expected `..`, found `|`", form},
          {"join b on ts in t..$u$", "the interval starts from `t`, but ends from `u`",
           "end it at `t` plus the longest that it can be, and test `u` with `where` after a `join`"},
          {"join b on n in $0$..k", "each end of an interval is a column of the other side, plus or minus a constant",
           form},
          {"join b on n in k..k + $k$", "the offset of an interval of integers must be a constant",
           "match the widest interval that you need, and test the rest with `where` after a `join`"},
          {"join b on ts in t..t + $5$", "the offset of an interval of times must be a duration, but this is i64",
           "give it a unit, as in `5m`"},
          {"join b on n in k..k + 9223372036854775807 $+$ 1", "this end of the interval is too far from its column",
           "keep the offset within 64 bits"},
          {"join b on $x$ in y..y + 1", "`x` is f64, but this match needs a time or an integer",
           "convert it with `set` first, or test it with `where` after a `join`"},
          {"join b on ts $in$ k..k + 1", "`ts` is time on the left, but `k` is i64 on the right",
           "convert one of them with `set` first"},
          {"lookup b on n $>=$ t", "`n` is i64 on the left, but `t` is time on the right",
           "convert one of them with `set` first"},
          {"without rows on ts in $ts$..ts + 1s", "both times of this match are named `ts`", "`rename` one of them"},
          {"join b on ts in t..t + 1s, n $in$ k..k + 1", "a match can have only one interval or `>=`",
           "test the other with `where` after a `join`"},
          {"within b on ts $>=$ t", "only a `lookup` can match with `>=`",
           "give the match both ends, as in `ts in opened..opened + 1h`"},
          {"lookup b on ts $in$ t..t + 1s", "a `lookup` cannot match an interval, which may hold many rows",
           "use `join` for all of them, or match the latest, as in `ts >= quoted`"},
      });
}

}  // namespace
}  // namespace cleave::frontend::mistakes
