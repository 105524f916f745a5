#include <gtest/gtest.h>

#include <string>

#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend {
namespace {

TEST(Diagnostics, Deadlines) {
  const std::string needs = "`until` needs a stream that is ordered by a time column first";
  const std::string cure = "put `sort` before the `scan`, with a time as its first key and no `desc`";
  const std::string scan = "scan with { s = 0 } { s = s + 1 } ";
  mistakes::expect_all(
      "output r = rows | ",
      {
          {scan + "$until$ ts", needs, cure},
          {"sort ts desc | " + scan + "$until$ ts", needs, cure},
          {"sort ts | set { ts = ts - n * 1s } | " + scan + "$until$ ts", needs, cure},
          {"sort n, ts | " + scan + "$until$ ts", needs + ", but this one starts with `n`, which is i64", cure},
          {"sort ts | " + scan + "until $10s$", "the deadline must be a time, but this is duration",
           "add a duration to a time, as in `until ts + 10s`"},
          {"sort ts | rename { at = ts } | scan with { s = 0 } { $at$ = at + 1s } until at",
           "a `scan` with `until` cannot assign `at`, the time that its keys expire by",
           "give the new value another name"},
          {"sort ts | " + scan + "until ts as $name$", "there is already a column named `name`",
           "name each column once"},
          {"set { t: time? = ts } | sort t | " + scan + "until t as $over$",
           "`as` needs a time that cannot be null, but `t` is time?",
           "give the nulls a time with `set { t = t ?? ... }` before the `sort`"},
      });
}

}  // namespace
}  // namespace cleave::frontend
