// Each hint that a message offers is followed here, and must give a program that is accepted.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <vector>

#include "planner/frontend/hints.hpp"
#include "planner/frontend/language.hpp"

namespace cleave::frontend {
namespace {

std::string verdict(const std::string& text) {
  const std::string head =
      "cluster c[3]\n"
      "input rows { s: str, n: i64, x: f64, o: f64?, t: time, d: duration, ok: bool, v: f64[3], w: f64[3]?,\n"
      "             m: f64[2, 2], `Flight Date`: time }\n"
      "output rows\n";
  try {
    check({"p.clv", head + text});
  } catch (const ProgramError& error) {
    return error.what();
  }
  return "accepted";
}

/// A program with a part written as `«wrong¦cured»` once or more, and what the message about the wrong one offers.
struct Remedy {
  std::string program;
  std::string hint;
};

std::string version(std::string program, bool cured) {
  const std::string open = "«";
  const std::string middle = "¦";
  const std::string close = "»";
  for (std::size_t start = 0; (start = program.find(open)) != std::string::npos;) {
    const std::size_t bar = program.find(middle, start);
    const std::size_t end = program.find(close, bar);
    const std::size_t from = cured ? bar + middle.size() : start + open.size();
    program.replace(start, end + close.size() - start, program.substr(from, (cured ? end : bar) - from));
  }
  return program;
}

void expect_cured(const std::string& prefix, const std::vector<Remedy>& remedies) {
  for (const Remedy& remedy : remedies) {
    const std::string wrong = verdict(version(prefix + remedy.program, false));
    EXPECT_THAT(wrong.substr(wrong.rfind('\n') + 1), testing::HasSubstr(remedy.hint)) << wrong;
    EXPECT_EQ(verdict(version(prefix + remedy.program, true)), "accepted");
  }
}

TEST(Hints, OfExpressions) {
  expect_cured("let r = rows | set { y = ",
               {
                   {"len(«n¦str(n)») }", "`str(...)`"},
                   {"year(«s¦time(s)») }", "`time(...)`"},
                   {"v[«x¦i64(x)»] }", "`i64(...)`"},
                   {"v[«ok¦i64(ok)»] }", "`i64(...)`"},
                   {"v[«s¦i64(s)»] }", "if it spells a number, convert it with `i64(...)`"},
                   {"«f64(t)¦f64(i64(t))» }", "`f64(i64(...))`"},
                   {"«f64(d)¦seconds(d)» }", "`seconds(...)`"},
                   {"«i32(t)¦i32(i64(t))» }", "`i32(i64(...))`"},
                   {"str(m«¦[0, 0]») }", "`a[0, 0]`"},
                   {"not n«¦ > 0» }", "compare it"},
                   {"«d¦seconds(d)» * 2.5 }", "`seconds(...)`"},
                   {"«t¦i64(t)» * 2 }", "`i64(...)` of a time"},
                   {"t + «5¦5m» }", "`5m`"},
                   {R"(t > «"2001-01-31"¦time("2001-01-31")» })", R"(`time("2001-01-31")`)"},
                   {"truncate(t, «5¦5m») }", "`5m`"},
                   {"s + «n¦str(n)» }", "`str`"},
                   {"«v == v¦v[0] == v[0]» }", "compare their elements"},
                   {"if ok then v else «0¦[0, 0, 0]» }", "the shapes must be the same"},
                   {"w ?? «0¦[0, 0, 0]» }", "the shapes must be the same"},
                   {"o ?? «s¦f64(s)» }", "convert one"},
                   {"[o«¦ ?? 0»] }", "`??`"},
                   {"«null¦if false then 0.0 else null» }", "`if false then 0.0 else null`"},
                   {"sum(«v¦v[i] for i in 0..3») }", "`sum(a[i] for i in 0..N)`"},
                   {"argmin(«v¦v[i] for i in 0..3») }", "`argmin(a[i] for i in 0..N)`"},
                   {"sum(«d¦seconds(d)» for i in 0..3) }", "`seconds(...)`"},
                   {"sum(«s¦f64(s)» for i in 0..3) }", "`f64(...)`"},
                   {"sum(v«¦[i]» for i in 0..3) }", "give it subscripts"},
                   {"«size(s + s)¦len(s + s)» }", "`len`"},
                   {"9223372036854775808«¦.0» }", "add `.0`"},
                   {"«1h30m¦1h + 30m» }", "`1h + 30m`"},
                   {"«x ** 2¦pow(x, 2)» }", "`pow(x, y)`"},
                   {R"(matches(s, "«\d¦\\d»") })", R"(a backslash is written \\)"},
                   {R"(matches(s, "a" + "«(¦\\(»") })", "RE2"},
                   {R"(extract(s, "«*¦.*»") })", "RE2"},
               });
}

TEST(Hints, OfOperators) {
  expect_cured("let r = rows | ",
               {
                   {"send c«[s]¦ by s»", "`send c by key`"},
                   {"send c«¦[n % size(c)]»", "`c[id % size(c)]`"},
                   {"send c[try(n)«¦ ?? 0»]", "`??`"},
                   {"«broadcast¦send» main", "use `send`"},
                   {"distinct«¦ | sort n» | take 1", "put `sort` before it"},
                   {"distinct | group { y = «first(x)¦min_by(x, t)» }", "`min_by`"},
                   {"group by n { y = «`Flight Date`¦max(`Flight Date`)» }", "`max(`Flight Date`)`"},
                   {"group { y = mean(«ok¦i64(ok)») }", "`i64(...)`"},
                   {"group { y = mean(«t¦i64(t)») }", "`i64(...)`"},
                   {"group { y = sum(«s¦f64(s)») }", "`f64(...)`"},
                   {"group { y = median(v«¦[0]») }", "give it subscripts"},
                   {"«set { p = words(s) }¦explode p in words(s)»", "`explode piece in words(...)`"},
                   {"«¦set { s = time(s) } | »window s every 1m { k = count() }", "`time(...)`"},
                   {R"(«¦set { n = time(i64(n) * 1000000) } | »window n every 1m { k = count() })",
                    "`time(i64(...) * 1000000)`"},
                   {"window t every 5«¦m» { k = count() }", "`5m`"},
                   {"scan with { k«¦: f64» = 0 } { k = k + x }", "`k: f64 = ...`"},
                   {"scan with { k«¦: f64[3]?» = [0, 0, 0] } { k = w }", "`k: f64[3]? = ...`"},
                   {"scan with { k«¦: str?» = s } { k = null }", "`k: str? = ...`"},
                   {"scan with { k = s } { k = «n¦str(n)» }", "`str(...)`"},
                   {"lookup (rows | select { p = n, `a b` = w }) else { p = 0«¦, `a b` = null» }", "``a b` = null`"},
                   {"«¦set { n = str(n) } | »without rows on n == s", "with `set` first"},
                   {"without (rows | select { other = t }) on `Flight Date`«¦ == other»", "``Flight Date` == other`"},
                   {"set { y«¦: f64?» = null }", "`x: f64? = null`"},
               });
}

TEST(Hints, OfDeclarations) {
  const auto looping = [](const std::string& first, const std::string& hint, const std::string& next) {
    return Remedy{fmt::format("loop i in 0..2 with k = (rows | select {{ y = {} }}«¦ | {}») {{\n"
                              "  next k = rows | select {{ y = {} }} }}",
                              first, hint, next),
                  fmt::format("`{}`", hint)};
  };
  expect_cured("", {
                       looping("v", "set { y: f64[3]? = y }", "w"),
                       looping("[0, 0, 0]", "set { y: f64[3]? = y }", "w"),
                       looping("0", "set { y: f64? = y }", "o"),
                       {"«¦fn frobnicate(p: f64) = p »let r = rows | set { y = frobnicate(x) }", "as an `fn`"},
                       {"let r = rows | set { y = «frobnicate¦tanh»(x) }", "`tanh`"},
                       {"let r = rows | set { a = 1, b = 2, y = «frobnicate¦n» }", "choose from `s`, `n`"},
                       {"param P = «null¦if false then 0.0 else null»", "`if false then 0.0 else null`"},
                       {"kernel k() -> (p: f64, q: f64, r: f64) {} let u = rows | set { «y¦(p, q, r)» = k() }",
                        "`(p, q, r) = k(...)`"},
                       {"kernel k(p: f64«?¦») -> (q: f64) {}", "leave out any `?`"},
                       {"kernel k(p: f64[3]) -> (q: f64) {} let u = rows | set { y = k(w«¦ ?? v») }", "`??`"},
                       {"kernel k(p: f64) -> (q: f64) { «p¦var u = p u» = 1 }", "copy it into one"},
                       {"output u = rows | broadcast c«¦ | send main»", "`| send main`"},
                   });
}

TEST(Hints, OfFunctionsFromOtherLanguages) {
  const auto offered = [](const std::string& name) {
    const std::string hint = hint_for_name("function", name);
    return hint.substr(hint.find('`') + 1, hint.rfind('`') - hint.find('`') - 1);
  };
  std::istringstream scalars(
      "coalesce isnull length substring strip ln exp2 arctan arcsin arccos signum gammaln power mod "
      "greatest least int float date");
  const std::string row = "let r = rows | set { a = o, b = x, y = x, start = 0, count = 1 } | ";
  for (std::string name; scalars >> name;) EXPECT_EQ(verdict(row + "set { z = " + offered(name) + " }"), "accepted");
  for (const char* name : {"avg", "percentile", "std", "nunique"}) {
    EXPECT_EQ(verdict(row + "group { z = " + offered(name) + " }"), "accepted");
  }
}

}  // namespace
}  // namespace cleave::frontend
