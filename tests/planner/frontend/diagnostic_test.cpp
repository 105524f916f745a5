#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/planner/frontend/mistakes.hpp"

namespace cleave::frontend {
namespace {

using mistakes::expect_all;
using mistakes::message;

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Diagnostics, Syntax) {
  expect_all(
      "output r = rows ",
      {
          {"| $wehre$ n > 0", "expected an operator, found `wehre`", "did you mean `where`?"},
          {"$where$ n > 0", "expected a declaration, found `where`", "put `|` before an operator"},
          {"| where n $=$ 0", "expected the end of `where`, found `=`", "to compare, write `==`"},
          {"| where 0 < n $<$ 9", "comparisons do not chain", "join them with `and`"},
          {"| where n > 0 $&$& true", "unexpected character `&`", "write `and`"},
          {"| where name == $\"$a", "this text has no closing quote",
           "close it on the same line; a line break is written \\n"},
          {R"(| where matches(name, "$\d$"))", "unknown escape", "the escapes are JSON's; a backslash is written \\\\"},
          {R"(| where name == "$\ud800$")", "this is half of a surrogate pair",
           "write both halves, or the character itself"},
          {"| where n > $9223372036854775808$", "this number does not fit an i64", "add `.0` to make it an f64"},
          {"| where ts + $5min$ > ts", "a number cannot end in `min`", "a duration ends in us, ms, s, m, h or d"},
          {"| set { y = $999999999999d$ }", "this duration is too long", "its microseconds must fit an i64"},
          {"| select { name $n$ }", "expected `,` or `}`, found `n`", "it is written as in `select { a, b = x + 1 }`"},
          {"| set { $in$ = 1 }", "expected a name, found `in`", "a reserved word is a name only in backticks"},
          {"| group { count$($) }", "expected `=`, found `(`", "each value needs a name, as in `total = ...`"},
          {"| set { y = if n > 0 then 1 $}$", "expected `else`, found `}`",
           "an `if` that gives a value needs both arms"},
      });
}

TEST(Diagnostics, HabitsOfOtherLanguages) {
  const std::string sorts = "it is written as in `sort a, b desc`";
  const std::string siblings = "is assigned in this block, whose assignments do not see one another";
  expect_all("output r = rows ",
             {
                 {"| sort by $n$", "expected the end of `sort`, found `n`", sorts},
                 {"| sort n $asc$", "expected the end of `sort`, found `asc`", sorts},
                 {"| join (rows | take 1) on n $using$ x", "expected the end of `join`, found `using`",
                  "it is written as in `join others on key, left == right else null`"},
                 {"$outptu$ rows", "expected a declaration, found `outptu`", "did you mean `output`?"},
                 {"$//$ all of them", "expected the end of `output`, found `//`", "a comment starts with `#`"},
                 {"| $filter$ n > 0", "expected an operator, found `filter`", "write `where`"},
                 {"| where n > 0 |$|$ n < 9", "expected an operator, found `|`", "write `or`, or `+` to join texts"},
                 {"| where n $in$ [1]", "expected the end of `where`, found `in`",
                  "the values go in round brackets, as in `x in (1, 2)`"},
                 {"| set { y = x *$*$ 2 }", "expected an expression, found `*`", "write `pow(x, y)`"},
                 {"| set { y = $1h30m$ }", "a number cannot end in `h30m`",
                  "a duration has one unit, as in `90m`; or add them, as in `1h + 30m`"},
                 {"| set { y = len($a$) }", "argument 1 of `len` must be str, but this is f64[3]",
                  "take one element, as in `a[0]`"},
                 {"| group { y = $percentile$(x) }", "no function named `percentile`", "write `quantile(x, 0.5)`"},
                 {"| group { y = count(), z = $y$ + 1 }", "`y` " + siblings, "use it in a `set` after the block"},
                 {"| select { y = 1, z = $y$ }", "`y` " + siblings, "use it in a `set` after the block"},
                 {"kernel k() -> (y: f64) { return $1$ }", "expected `=`, found `1`",
                  "a kernel has no `return`; assign to its results"},
                 {"let k = $5$", "expected a stream, found `5`", "`let` names a stream, and `param` a value"},
             });
  expect_all(
      "", {{"// that$'$s all", "unexpected character `'`", "a comment starts with `#`"},
           {"input u { Flight $Date$: time }", "expected `:`, found `Date`",
            "a name with spaces or signs goes in backticks"},
           {"loop i in 0..2 with s = rows $|$ take 1 {}", "expected `{`, found `|`",
            "a pipeline after `with` goes in round brackets"},
           {"$r$ = rows", "expected a declaration, found `r`", "a pipeline follows `let NAME =` or `output NAME =`"}});
}

TEST(Diagnostics, AFormatThatWouldMisreadTimes) {
  expect_all("output r = rows | set { y = time(name, ",
             {{R"($"%F %H:%m"$) })", "this is no format of a time",
               "it gives the month twice; `%m` is the month and `%M` the minute"}});
}

TEST(Diagnostics, ALongLineIsCutAroundThePlace) {
  const std::string text = "\"" + repeated("é", 500) + "\"";
  EXPECT_EQ(message("param P = " + text + " + zzz + " + text),
            "p.clv:1:516: error: no value named `zzz`\n..." + repeated("é", 95) + "\" + zzz + \"" + repeated("é", 197) +
                "...\n" + std::string(102, ' ') + "^^^ a name must be declared before it is used");
}

TEST(Diagnostics, Expressions) {
  const std::string constants = "use arithmetic on literals, params and sizes";
  expect_all(
      "output r = rows | set { y = ",
      {
          {"$nmae$ }", "no column named `nmae`", "did you mean `name`?"},
          {"$zzz$ }", "no column named `zzz`", "choose from `name`, `n`, `x`, `o`, `ts`, `a`"},
          {"$sqr$(x) }", "no function named `sqr`", "did you mean `sqrt`?"},
          {"name $*$ n }", "cannot apply `*` to str and i64",
           "convert first, with a function such as `i64`, `f64` or `str`"},
          {"ts $+$ ts }", "cannot apply `+` to time and time",
           "a time moves by a duration, such as `5m`, and two times differ by one"},
          {"a $==$ a }", "cannot apply `==` to f64[3] and f64[3]", "arrays cannot be compared; compare their elements"},
          {"a $+$ [1, 2] }", "cannot apply `+` to f64[3] and i64[2]", "the shapes must be the same"},
          {"$if$ true then n else name }", "the arms of this `if` are i64 and str",
           "convert one to the type of the other"},
          {"not $n$ }", "a condition must be bool, but this is i64", "compare it with something"},
          {"a[$x$] }", "a subscript must be i64, but this is f64", "convert it with `i64(...)`"},
          {"$a$[0, 0] }", "f64[3] takes 1 subscript, not 2", "give at most one for each dimension"},
          {"a[0$..$n] }", "the length of a slice must be a constant",
           "write its end as its start plus a constant, as in `a[k..k + 3]`"},
          {"a[0$:$2] }", "expected `..`, found `:`", "a slice is written with both its ends, as in `a[0..3]`"},
          {"$0xFG$ }", "this is no hexadecimal number", "after `0x`, write only the digits 0 to 9 and a to f"},
          {"$0x10000000000000000$ }", "this number does not fit an i64", "64 bits are 16 hexadecimal digits"},
          {"[0 for i in 0..$pow$(2, 63)] }", "this power does not fit an i64",
           "an integer is needed here, and the highest is 2^63 - 1"},
          {"[0 for i in 0..$pow$(2, -1)] }", "a bound must be i64, but this is f64", "convert it with `i64(...)`"},
          {"$null$ }", "nothing gives this null a type",
           "declare one, as in `x: f64? = null`, or write `if false then 0.0 else null`"},
          {"$[$o] }", "an array cannot hold f64?", "replace null with `??`"},
          {"[0 for i in 0..$n$] }", "a bound of an array must be a constant", constants},
          {"[0 for i in 0..1 $//$ 0] }", "a bound of an array cannot be computed", "it overflows, or divides by zero"},
          {"$[$0 for i in 0..65536, j in 0..32769] }",
           "i64[65536, 32769] is too large: an array has at most 2^31 elements", "spread the data over several rows"},
          {"sum(1 for $n$ in 0..3) }", "the name `n` is already in use", "choose another"},
          {"$len$(name, 1) }", "`len` takes 1 argument, not 2", ""},
          {"$count$() }", "the aggregate `count` cannot be used here", "it belongs directly in `group`"},
          {"$f64$(ts) }", "cannot convert time to f64", "convert it with `f64(i64(...))`"},
      });
}

TEST(Diagnostics, BreaksSlicesAndArms) {
  expect_all(
      "kernel k(m: f64[4, 4], n: i64) -> (r: f64[4, 4], c: i32) { ",
      {
          {"if n > 0 { $break$ } }", "`break` is outside any loop",
           "it leaves the innermost `while` or `for` of its kernel"},
          {"while $n$ {} }", "a condition must be bool, but this is i64", "compare it with something"},
          {"while true { continue $}$ }", "expected `=`, found `}`",
           "a kernel has no `continue`; put the steps that it would skip under an `if`"},
          {"$r$[0] = m[1] }", "a row or slice cannot be assigned to",
           "store its elements, as in `r[i in 0..N] = ...`, with an index for each dimension"},
          {"var lo = n  let hi = lo + 2  lo += 1  let s = m[lo$..$hi] }", "the length of a slice must be a constant",
           "write its end as its start plus a constant, as in `a[k..k + 3]`"},
          {"c = $if$ n > 0 then 1 else 3000000000 }", "a value for `c` must be i32, but this is i64",
           "convert it with `i32(...)`"},
      });
}

TEST(Diagnostics, Operators) {
  expect_all(
      "output r = rows | ",
      {
          {"union $rowz$", "no stream named `rowz`", "did you mean `rows`?"},
          {"distinct | $stack$ 3 { n }", "`stack` needs an ordered stream, and this one has no order",
           "put `sort` before it"},
          {"stack $0$ { n }", "the size of `stack` must be at least 1, not 0", ""},
          {"stack 3 { $o$ }", "an array cannot hold f64?", "replace null with `??`"},
          {"stack 3 { $v$ = name }", "an array cannot hold str", "it holds bool or numbers"},
          {"stack 3 { $rows$ = n }", "`stack` makes a column `rows` of its own", "choose another name"},
          {"stack 3 { n, $n$ = 1 }", "there is already a column named `n`", "name each column once"},
          {"set { y = $bit_and$(n, x) }", "cannot apply `bit_and` to i64 and f64",
           "convert first, with a function such as `i64`, `f64` or `str`"},
          {"set { y = $pi$(n) }", "`pi` takes 0 arguments, not 1", ""},
          {"distinct | $take$ 3", "`take` needs an ordered stream, and this one has no order", "put `sort` before it"},
          {"distinct | group { y = $first$(x) }", "`first` needs an ordered stream, and this one has no order",
           "put `sort` before the operator, or use `min_by` or `max_by`"},
          {"take $-1$", "the count of `take` is -1", "it cannot be negative"},
          {"select { n, $n$ = 1 }", "there is already a column named `n`", "name each column once"},
          {"group by name { y = $x$ }", "`x` is not a key, so a group has no one value of it",
           "add it to `by`, or use an aggregate such as `max(x)`"},
          {"group { y = sum($mean$(x)) }", "the aggregate `mean` cannot be used here",
           "it belongs directly in `group`"},
          {"group { y = quantile(x, $1.5$) }", "the fraction of `quantile` must be a constant from 0 to 1",
           "the median is 0.5"},
          {"scan with { s = 0 } { s = s $+$ x }", "the state `s` must be i64, but this is f64",
           "a state keeps the type that it has in `with`; declare it there as `s: f64 = ...`"},
          {"scan with { s = 0, t = $s$ } { s = t }", "no column named `s`",
           "choose from `name`, `n`, `x`, `o`, `ts`, `a`"},
          {"$join$ rows on n", "both sides of `join` have a column named `name`", "`rename` one, or `drop` it"},
          {"without rows on $n$ == name", "`n` is i64 on the left, but `name` is str on the right",
           "convert one of them with `set` first"},
          {"$union$ (rows | drop x)", "the right side of `union` has no column `x`",
           "give both sides the same columns with `select`"},
          {"$lookup$ (rows | select { p = n, q = x }) else { p = 0 }", "`else` gives no value for `q`",
           "add one, such as `q = null`"},
          {"explode e in $name$", "cannot explode str",
           "give a range, an array, `split(s, sep)`, `words(s)` or `elements(s)`"},
      });
}

TEST(Diagnostics, Declarations) {
  const std::string only_vars = "only results and `var`s can; copy it into one";
  expect_all(
      "", {
              {"param $n$ = 1", "`n` is the name of a column", "choose another"},
              {"param P = 1 output r = rows | set { $P$ = 2 }", "`P` is the name of a param", "choose another"},
              {"let $rows$ = rows", "the name `rows` is already in use", "choose another"},
              {"output rows output $rows$", "`rows` is already an output", "remove one of them"},
              {"fn f(v: i64) = $f$(v)", "`f` cannot call itself", "use a `for` loop in a kernel"},
              {"fn f(v: i64) = $P$ param P = 1", "no value named `P`", "choose from `v`"},
              {"kernel k(v: f64[N]) -> (y: f64) { y = $totl$ }", "no value named `totl`", "choose from `N`, `v`, `y`"},
              {"kernel k(v: f64[N]) -> (y: f64) { $v$[0] = 1 }", "`v` cannot change", only_vars},
              {"kernel k() -> (y: f64) { let c = 1 $c$ = 2 }", "`c` cannot change", only_vars},
              {"kernel k() -> (y: i64) { y $/=$ 2 }", "a value for `y` must be i64, but this is f64",
               "convert it with `i64(...)`"},
              {"kernel k(v: $f64$?) -> (y: f64) {}", "a kernel holds no optional value",
               "leave out any `?`, and replace null with `??`"},
              {"kernel k() -> (y: f64[2]) { let b[i in 1..3] = 0.0 y = $b$ }",
               "`b` does not start at index 0, so it cannot be used whole", "give it subscripts"},
              {"kernel k(v: f64) -> (y: f64) {} output r = rows | set { y = k($o$) }",
               "`v` of `k` must be f64, but this is f64?", "replace null with `??`"},
              {"kernel k() -> (y: f64, z: f64) {} output r = rows | set { y = $k$() }", "`k` gives 2 results, not 1",
               "name each, as in `(y, z) = k(...)`"},
              {"fn f(u: f64[N], v: f64[N]) = u + v output r = rows | set { y = f(a, $[$1.0]) }",
               "`v` of `f` must be f64[3], but this is f64[1]", "the shapes must be the same"},
              {"kernel k(v: f64[N]) -> (y: f64[2]) { y = $v$ } output r = rows | set { y = k(a) }",
               "a value for `y` must be f64[2], but this is f64[3] (line 2 calls `k` with N = 3)",
               "the shapes must be the same"},
              {"extern $`a(); b`$() -> f64 from \"l.so\"", "`a(); b` cannot be the name of a C function",
               "use the name that it exports"},
          });
}

TEST(Diagnostics, Locations) {
  const std::string constants = "use arithmetic on literals, params and sizes";
  const std::string pass = "pass it in as an argument";
  const std::string together = "bring them to one location with `send` or `broadcast`";
  const std::string in_order = "`in order` needs rows that still have the order of one process's stream, but ";
  const std::string sort_later = "leave out `in order`, and `sort` the rows where they arrive";
  expect_all(
      "process p cluster one[1] ",
      {
          {"process $main$", "the name `main` is already in use", "choose another"},
          {"cluster d[$0$]", "a cluster cannot have 0 members", "give it from 1 to 1024"},
          {"cluster d[$1025$]", "a cluster cannot have 1025 members", "give it from 1 to 1024"},
          {"cluster d[$self$]", "the size of a cluster must be a constant", constants},
          {"input e { v: i64 } at $one$", "an input cannot be at the cluster `one`",
           "read it at a process, and `send` or `broadcast` its rows"},
          {"output $r$ = rows | broadcast one", "an output cannot be at the cluster `one`",
           "move its rows to a process, as in `| send main`"},
          {"let r = rows | send $mian$", "no location named `mian`", "did you mean `main`?"},
          {"let r = rows | send $p$[0]", "`p` is a process, so it has no members", "remove the brackets"},
          {"let r = rows | send $one$", "`send` needs a member of the cluster `one`",
           "choose one, as in `one by key` or `one[id % size(one)]`, or use `broadcast`"},
          {"let r = rows | send $p$ by n", "`p` is a process, so it has no members", "remove `by` and its keys"},
          {"let r = rows | send one[0] $by$ n", "this `send` names its member already", "remove the brackets or `by`"},
          {"let r = rows | send one by $pair$ = [n, n]", "a key of `send` must be a scalar, but this is i64[2]",
           "give its elements one by one"},
          {"let r = rows | send one[$hash$()]", "`hash` takes at least 1 argument, not 0", ""},
          {"let r = rows | send one[$try$(n)]", "a member's number must be i64, but this is i64?",
           "replace null with `??`"},
          {"let r = rows | send p from $n$", "there is already a column named `n`", "name each column once"},
          {"let r = rows | broadcast $p$", "`broadcast` needs a cluster, but `p` is a process", "use `send`"},
          {"let r = rows | send p | $union$ rows",
           "the left side of `union` is at `p`, but the right side is at `main`", together},
          {"let r = rows | $without$ (range n in 0..1 at one) on n",
           "the left side of `without` is at `main`, but the right side is at `one`", together},
          {"let r = rows | broadcast one | send p | $take$ 1",
           "`take` needs an ordered stream, and this one has no order",
           "put `sort` before it, or add `in order` to the `send` on line 2"},
          {"let r = rows | broadcast one | broadcast one | send p $in$ order",
           in_order + "the `broadcast` on line 2 loses it", "add `in order` to the `broadcast` on line 2"},
          {"let r = rows | broadcast one | send p | send one[0] | broadcast one | send p $in$ order",
           in_order + "the `broadcast` on line 2 loses it",
           "add `in order` to the `send` on line 2 and the `broadcast` on line 2"},
          {"let r = rows | distinct | broadcast one | broadcast one | send p $in$ order",
           in_order + "the `distinct` on line 2 loses it", "`sort` the rows before they leave `main`"},
          {"let r = rows | distinct | send p $in$ order", in_order + "the `distinct` on line 2 loses it",
           "`sort` the rows before they leave `main`"},
          {"let r = rows | broadcast one | distinct | send p $in$ order",
           in_order + "the `distinct` on line 2 loses it", sort_later},
          {"let r = rows | broadcast one | sort n | broadcast one $in$ order",
           in_order + "the `sort` on line 2 gives each member an order of its own", sort_later},
          {"let r = range n in 0..1 at one | send p $in$ order",
           in_order + "the `range` on line 2 gives each member an order of its own",
           "make the range at a process, and `broadcast` it"},
          {"let r = rows | send p from s $in$ order", "`in order` must come before `from`", "write `in order from s`"},
          {"let r = rows | take $self$", "the count of `take` must be a constant", constants},
          {"param P = size($p$)", "`p` is a process, so it has no size", "name a cluster"},
          {"param P = size($1$)", "`size` takes the name of a cluster", "for the length of a text, use `len`"},
          {"param P = $self$", "`self` cannot be used in a param", "a param is the same at every member; use an `fn`"},
          {"kernel k() -> (y: i64) { y = $self$ }", "`self` cannot be used in a kernel", pass},
          {"kernel k(v: f64[N]) -> (y: i64) { y = size(one) + $self$ }", "`self` cannot be used in a kernel", pass},
          {"fn me() = self kernel k() -> (y: i64) { y = $me$() }", "the `self` in `me` cannot be used in a kernel",
           pass},
      });
}

TEST(Diagnostics, WatermarksWindowsAndQuorums) {
  expect_all(
      "",
      {
          {"input e { t: time? } watermark $t$ - 5m", "a watermark needs a time or an integer, but `t` is time?",
           "remove the `?`: every row must have one"},
          {"input e { t: f64 } watermark $t$ - 5", "a watermark needs a time or an integer, but `t` is f64",
           "name a field of type `time`, `i64` or `i32`"},
          {"input e { t: i64 } watermark t - (1 $-$ 5)", "the allowance of a watermark is -4", "it cannot be negative"},
          {"input e { t: time } watermark t - $5$", "the allowance of a watermark must be a duration, but this is i64",
           "give it a unit, as in `5m`"},
          {"input e { t: time } watermark t - (1m $-$ 5m)", "the allowance of a watermark is negative",
           "remove the sign"},
          {"let r = rows | window $n$ every 1h { c = count() }", "`window` needs a time, but `n` is i64",
           "if it counts seconds since 1970, write `time(i64(...) * 1000000)`"},
          {"let r = rows | window ts every $0s$ { c = count() }", "the `every` of a window is zero", "make it longer"},
          {"let r = rows | window ts every 1h size ts $-$ ts { c = count() }",
           "the `size` of a window must be a constant", "use literals and params"},
          {"let r = rows | window ts every 7m since $1h$ { c = count() }",
           "the `since` of a window must be a multiple of its `every`",
           "change one of them, as in `every 10m since 1h`"},
          {"let r = rows | window ts every 1m size 2m since $1h$ { c = count() }",
           "a window has either `size` or `since`",
           "`size` slides over the latest rows, and `since` gives running totals that start anew"},
          {"let r = rows | window ts every 1h by $window_end$ = n { c = count() }",
           "there is already a column named `window_end`", "name each column once"},
          {"let r = rows | quorum $0$ by n", "the count of `quorum` is 0", "make it at least 1"},
          {"let r = rows | quorum 3 of $2$ by n", "the `of` of this `quorum` is 2", "make it at least 3"},
          {"let r = rows | distinct | $quorum$ 2 by n { c = count() }",
           "a `quorum` with assignments needs an ordered stream, and this one has no order", "put `sort` before it"},
      });
}

TEST(Diagnostics, Halos) {
  expect_all(
      "let r = rows | halo ",
      {
          {"p = $x$ by n width 1 else 0", "a tile must be an array, but this is f64",
           "make one with `[...]` or a comprehension"},
          {"p = $a$ by n, m = n width 1 else 0", "a tile needs a dimension for each of the 2 keys, but this is f64[3]",
           "give it more dimensions, or name fewer keys"},
          {"p = a by $x$ width 1 else 0", "the keys of `halo` must be integers, but `x` is f64",
           "number the tiles along each dimension"},
          {"p = a by $k$ = i64(o) width 1 else 0", "the keys of `halo` cannot be null, but `k` is i64?",
           "give it a value with `??`"},
          {"p = a by n width $4$ else 0", "a width of 4 reaches past the next tile, which is f64[3]",
           "use a width of at most 3, or larger tiles"},
          {"p = a by n width $n$ else 0", "the width of `halo` must be a constant",
           "use arithmetic on literals, params and sizes"},
          {"p = a by n width 1 wrap $0$", "a grid cannot wrap after 0 tiles", "give a number above zero"},
          {"p = a by n width 1 wrap $2$, 2", "`wrap` needs a number of tiles for each key, but has 2 for 1",
           "list them in the order of the keys"},
          {"p = a by n width 1 else $x$", "the `else` of `halo` must be a constant", "use a literal or a `param`"},
          {"$a$ = a by n width 1 else 0", "there is already a column named `a`", "name each column once"},
      });
  expect_all(
      "let r = rows | set { b = if n > 0 then a else null } | halo ",
      {{"p = $b$ by n width 1 else 0", "a tile cannot be null, but this is f64[3]?", "give it a value with `??`"}});
}

TEST(Diagnostics, LoopsOverSpans) {
  const std::string body = " with s = rows { next s = s }";
  expect_all(
      "cluster c[2] let spread = rows | broadcast c loop tick over ",
      {
          {"$row$ by n every 1" + body, "no stream named `row`", "did you mean `rows`?"},
          {"rows $|$ take 1", "expected `by`, found `|`", "give the pipeline a name with `let` first"},
          {"rows by n $with$", "expected `every`, found `with`", "give the length of a span, as in `every 10s`"},
          {"$spread$ by n every 1" + body, "a loop goes over a stream at a process, but `spread` is at the cluster `c`",
           "`send` it to a process first, and back to the cluster in the loop"},
          {"rows by $x$ every 1" + body, "a loop goes by a time or an integer, but `x` is f64",
           "make one with `set` first"},
          {"rows by n every $1s$" + body, "`n` is an integer, so its spans cannot have a duration",
           "give a number, as in `every 10`"},
          {"rows by n every $0$" + body, "the `every` of a loop is zero", "make it longer"},
          {"rows by ts every $0s$" + body, "the `every` of a loop is zero", "make it longer"},
      });
}

TEST(Diagnostics, LoopBodies) {
  const std::string keeps = "a carried column keeps the type that it starts with; start it with ";
  expect_all(
      "process p loop i in 0..3 with state = rows { ",
      {
          {"next state = state next $state$ = rows }", "`state` already has a `next`",
           "remove one, or `union` the two streams"},
          {"next $stat$ = state }", "this loop does not carry `stat`", "did you mean `state`?"},
          {"loop j in 0..i with t = state { next $state$ = t } }", "this loop does not carry `state`",
           "it carries `t`"},
          {"next $state$ = state | drop n }", "the `next` of `state` has no column `n`",
           "give it the columns that the stream starts with"},
          {"next $state$ = state | set { m = 1 } }", "`state` starts without the column `m` that its `next` has",
           "`drop` it, or give it a first value before the loop"},
          {"next $state$ = state | set { n = x } }", "`n` is i64 in `state`, but f64 in its `next`",
           keeps + "`set { n: f64 = n }`"},
          {"next $state$ = state | set { x = o } }", "`x` is f64 in `state`, but f64? in its `next`",
           keeps + "`set { x: f64? = x }`"},
          {"next $state$ = state | send p }", "`state` is at `main`, but its `next` is at `p`",
           "bring it back with `send` or `broadcast`"},
          {"emit $state$ = rows next state = state }", "the name `state` is already in use", "choose another"},
          {"emit seen = state next state = $seen$ }", "`seen` is emitted, and has its rows only below the loop",
           "give this round's rows a name with `let`"},
          {"repeat if state $repeat$ if rows }", "a loop has at most one `repeat if`", "`union` the two streams"},
          {"next state = state | set { $i$ = 1 } }", "`i` is the name of a loop counter", "choose another"},
          {"next state = rows | take $i$ + 1 }", "the count of `take` must be a constant, and a loop counter is not",
           "use arithmetic on literals, params and sizes"},
          {"next state = state | $take$ 1 }", "`take` needs an ordered stream, and this one has no order",
           "put `sort` before it"},
          {"loop $i$ in 0..1 with t = state { next t = t } }", "the name `i` is already in use", "choose another"},
          {"let states = state next state = state } output $states$", "no stream named `states`",
           "did you mean `state`?"},
      });
}

TEST(Diagnostics, LoopHeads) {
  const std::string members = "all members run the same rounds; test it inside the loop";
  const std::string rename = "rename the counter or the column";
  expect_all("fn me() = self ",
             {
                 {"loop i in 0..3 with $s$ = rows { }", "the loop gives `s` no `next`",
                  "add `next s = ...`; a stream that never changes can be read without `with`"},
                 {"loop i in 0..3 with $rows$ = rows { }", "the name `rows` is already in use", "choose another"},
                 {"loop i in 0..3 with row = rows, t = $row$ { }", "no stream named `row`", "did you mean `rows`?"},
                 {"loop n in 0..3 with $s$ = rows { }", "the column `n` of `s` has the name of a loop counter", rename},
                 {"loop n in 0..3 with s = range k in 0..1 { repeat if $rows$ }",
                  "the column `n` of `rows` has the name of a loop counter", rename},
                 {"loop i in 0..$self$ with s = rows { }", "`self` cannot be used in the range of a loop", members},
                 {"loop i in $me$()..3 with s = rows { }", "the `self` in `me` cannot be used in the range of a loop",
                  members},
                 {"param steps = 1 loop step in 0..$step$ with s = rows { }", "no value named `step`",
                  "did you mean `steps`?"},
             });
}

TEST(Diagnostics, EncodingsAndEnds) {
  EXPECT_EQ(message("\xEF\xBB\xBFinput r { größe: i64 }\r\noutput r\r\n"), "accepted");
  EXPECT_THAT(message("\xEF\xBB\xBFinput r { größe: i46 }\r\n"), testing::StartsWith("p.clv:1:18: error: no type"));
  EXPECT_THAT(message("# Mac\rinput\u00a0r {\u200b n: i64 }\r\routput s\r"),
              testing::StartsWith("p.clv:4:8: error: no"));
  EXPECT_THAT(message(std::string("i\0n\0", 4)), testing::EndsWith("i n \n ^ save the text as UTF-8, not UTF-16"));
  EXPECT_THAT(message("param p = \u201ex\u201c"), testing::EndsWith("^ text goes in straight double quotes"));
  EXPECT_THAT(message("param p = \u20131"), testing::EndsWith("^ write a plain `-`"));
  for (const char* bad : {"\xE9", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    EXPECT_THAT(message(std::string("\n# é") + bad), testing::ContainsRegex("^p.clv:2:4: error: the byte 0x.. is not"));
  }
  EXPECT_EQ(message(""), "p.clv:1:1: error: the program has no output\n\n^ add one, as in `output result = ...`");
}

TEST(Diagnostics, Settings) {
  const std::string program = "param SIDE = 3\noutput r = range i in 0..SIDE";
  EXPECT_EQ(message(program, {{"side", "4"}}),
            "--set side=4: error: the program has no param named `side`; did you mean `SIDE`?");
  EXPECT_EQ(message(program, {{"SIDE", "4.5"}}),
            "--set SIDE=4.5: error: cannot read \"4.5\" as i64; a param keeps the type that line 1 gives it");
}

TEST(Diagnostics, DepthAndGrowthAreBounded) {
  constexpr int many = 5000;
  const std::string where = "output r = range i in 0..1 | where ";
  const std::string kernel = "kernel k() -> (y: f64) { ";
  for (const std::string& deep :
       {where + repeated("(", many), where + repeated("- ", many), where + repeated("not ", many),
        where + repeated("i + ", many), where + repeated("f(", many), "output r = " + repeated("(r | union ", many),
        kernel + repeated("if true { ", many), kernel + repeated("if true {} else ", many),
        kernel + "for " + repeated("i in 0..1, ", many) + "i in 0..1 {} }"}) {
    EXPECT_THAT(message(deep).substr(0, 80), testing::HasSubstr("error: this is nested more than 500 levels deep"));
  }
  std::string doubling = "fn f0(v: f64) = v\n";
  for (int i = 1; i < 40; ++i) doubling += fmt::format("fn f{0}(v: f64) = f{1}(v) + f{1}(v)\n", i, i - 1);
  EXPECT_THAT(message(doubling), testing::HasSubstr("error: the program grows too large"));
}

}  // namespace
}  // namespace cleave::frontend
