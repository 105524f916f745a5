#include <gtest/gtest.h>

#include "tests/planner/codegen/harness.hpp"

namespace cleave::codegen {
namespace {

struct Case {
  std::string expression;
  Row row;
  std::string expected;
};

/// Compiles all the expressions as one program, and runs each on its row.
void check(const std::string& fields, const std::vector<Case>& cases, const std::string& declarations = "") {
  std::string program = fmt::format("{}\ninput rows {{ {} }}\n", declarations, fields);
  std::vector<std::string> expressions;
  for (const Case& one : cases) {
    if (!expressions.empty() && expressions.back() == one.expression) continue;
    program += fmt::format("output o{} = rows | select {{ r = {} }}\n", expressions.size(), one.expression);
    expressions.push_back(one.expression);
  }
  const Loaded loaded(program);
  for (const Case& one : cases) {
    Stage stage = loaded.stage(std::ranges::find(expressions, one.expression) - expressions.begin());
    stage.feed({one.row});
    EXPECT_EQ(stage.lines(), Lines{one.expected}) << fmt::format("{} of {}", one.expression, fmt::join(one.row, ", "));
  }
}

const std::string lowest = "-9223372036854775808";
const std::string highest = "9223372036854775807";
const std::string overflow = "error: overflow: the result does not fit its type";
const std::string by_zero = "error: integer division by zero";
const std::string no_fit = "error: the number does not fit the integer type";

TEST(Values, Integers) {
  check("a: i64, b: i64", {
                              {"a + b", {highest, "1"}, overflow},
                              {"a - b", {lowest, "1"}, overflow},
                              {"a * b", {"4294967296", "-2147483648"}, lowest},
                              {"a * b", {"4294967296", "2147483648"}, overflow},
                              {"-a", {lowest, "0"}, overflow},
                              {"abs(a)", {lowest, "0"}, overflow},
                              {"abs(a)", {"-3", "0"}, "3"},
                              {"a // b", {"-7", "2"}, "-4"},
                              {"a // b", {"1", "0"}, by_zero},
                              {"a // b", {lowest, "-1"}, overflow},
                              {"a % b", {"7", "-2"}, "-1"},
                              {"a % b", {lowest, "-1"}, "0"},
                              {"a % 10 * 3 - 1", {"-1", "0"}, "26"},
                              {"i32(a)", {"2147483648", "0"}, no_fit},
                              {"i32(a) + i32(b)", {"2147483647", "1"}, overflow},
                              {"round(a, b)", {"-15", "-1"}, "-20"},
                              {"round(i32(a), b)", {"2147483647", "-1"}, overflow},
                              {"1 // b + a * a", {highest, "0"}, by_zero},
                              {"([a, 1] // [1, b])[0] + a", {highest, "0"}, by_zero},
                              {"[a, 1] // [1, b] + a", {highest, "0"}, by_zero},
                              {"[10, 20, 30][a]", {"3", "0"}, "error: out of bounds: 3 is not in 0..3"},
                              {"[[1, 2], [3, 4]][a, b]", {"1", "0"}, "3"},
                              {"[[1, 2], [3, 4]][a, b]", {"-1", "9"}, "error: out of bounds: -1 is not in 0..2"},
                              {"sum(i for i in a..b)", {"-3", "18"}, "147"},
                              {"sum(i for i in a..b)", {highest, lowest}, "0"},
                              {"sum(a for i in 0..b)", {highest, "2"}, overflow},
                              {"sum(i * j for i in 0..a, j in 0..b)", {"10", "11"}, "2475"},
                              {"min(i for i in a..b)", {"1", "1"}, highest},
                              {"argmax(i % 3 for i in a..b)", {"3", "20"}, "5"},
                              {"argmax(i % 3 for i in a..b)", {"3", "3"}, "error: an empty range has no best index"},
                          });
}

TEST(Values, Floats) {
  check("x: f64, y: f64", {
                              {"x // y", {"1", "0.1"}, "9.0"},
                              {"x // y", {"-1", "0"}, "-inf"},
                              {"x % y", {"-1", "3"}, "2.0"},
                              {"x % y", {"4", "-2"}, "-0.0"},
                              {"min(x, y)", {"0", "-0.0"}, "-0.0"},
                              {"min(x, y)", {"1", "nan"}, "nan"},
                              {"max(x, y)", {"-0.0", "0"}, "0.0"},
                              {"max(x, y)", {"nan", "inf"}, "nan"},
                              {"argmin([1.0, x, y][i] for i in 0..3)", {"0", "-0.0"}, "2"},
                              {"argmax([1.0, x, y][i] for i in 0..3)", {"nan", "nan"}, "1"},
                              {"i64(x)", {"9223372036854775808", "0"}, no_fit},
                              {"i64(x)", {"nan", "0"}, no_fit},
                              {"i64(x)", {lowest, "0"}, lowest},
                              {"i32(x)", {"-2147483648.9", "0"}, "-2147483648"},
                              {"round(x)", {"0.49999999999999994", "0"}, "0.0"},
                              {"round(x, 2)", {"2.675", "0"}, "2.67"},
                              {"pow(x, y) + exp(x - x) + f64(cos(f32(x - x)))", {"2", "10"}, "1026.0"},
                              {"fma(x, x, y) > 0", {"0.1", "-0.01"}, "true"},
                              // Lanes 0 and 4 cancel before either meets a 1.
                              {"sum([x, 1.0, 1.0, 1.0, y][i] for i in 0..5)", {"1e20", "-1e20"}, "3.0"},
                          });
}

TEST(Values, SurviveTheCompilersShortcuts) {
  check("x: f64[2], y: f64[2]",
        {
            {"0.0 - abs(x)", {"0", "0"}, "[0.0,0.0]"},
            {"f64(f32(x))", {"0.1", "0"}, "[0.10000000149011612,0.10000000149011612]"},
            {"[x[0] * x[0] - y[0], x[1] * x[1] + y[1]]", {"0.1", "0.010000000000000002"}, "[0.0,0.020000000000000004]"},
        });
}

TEST(Values, Nulls) {
  check("p: bool?, q: bool?, n: i64?", {
                                           {"p and q", {"null", "false", "0"}, "false"},
                                           {"p and q", {"null", "true", "0"}, "null"},
                                           {"p or q", {"null", "true", "0"}, "true"},
                                           {"p or q", {"false", "null", "0"}, "null"},
                                           {"p and 1 // n > 0", {"false", "null", "0"}, "false"},
                                           {"p and 1 // n > 0", {"null", "null", "0"}, by_zero},
                                           {"if p then 1 else 2", {"null", "null", "0"}, "2"},
                                           {"5 // n", {"null", "null", "null"}, "null"},
                                           {"try(5 // n) ?? -1", {"null", "null", "0"}, "-1"},
                                           {"(not p) is null", {"null", "null", "0"}, "true"},
                                           {"[1, 2] * n", {"null", "null", "null"}, "null"},
                                           {"try([1, 2] + n) ?? [7, 8]", {"null", "null", "null"}, "[7,8]"},
                                           {"sum(n + 1 // (2 - i) for i in 0..3)", {"null", "null", "null"}, by_zero},
                                           {"max(n + i for i in 0..3)", {"null", "null", "null"}, "null"},
                                       });
}

TEST(Values, Texts) {
  const std::string long_text = "Zürich – Genève, première classe";
  check("s: str, t: str",
        {
            {"s + t", {"twelve bytes", "!"}, "twelve bytes!"},
            {"len(s) * 100 + len(t)", {long_text, "é€twelve"}, "3208"},
            {"s == t", {"thirteen byte", "thirteen bytE"}, "false"},
            {"s + t == \"thirteen byte\"", {"thirteen", " byte"}, "true"},
            {"s < t", {"abcd", "abcd\x01"}, "true"},
            {"s < t", {"é", "z"}, "false"},
            {"max(s, t)", {long_text, "Z"}, long_text},
            {"upper(s) + lower(t)", {"aé`{z", "@AZ["}, "AÉ`{Z@az["},
            {"trim(s)", {"\t\v a b \r\n", ""}, "a b"},
            {"substr(s, 7, 8)", {long_text, ""}, "– Genève"},
            {"substr(s, -1, 2)", {long_text, ""}, "Zü"},
            {"replace(s, t, \"<long enough>\")", {"aaa", "aa"}, "<long enough>a"},
            {"replace(s, t, \"<long enough>\")", {"aaa", ""}, "aaa"},
            {"starts_with(s, t) and ends_with(s, t) and contains(s, t)", {"abxab", "ab"}, "true"},
            {"matches(s, t)", {"x", "("}, "error: bad regex \"(\""},
            {"extract(s, t)", {long_text, ", (.*)"}, "première classe"},
            {"extract(s, t)", {"b", "(a)?b"}, "null"},
            {"extract(s, t)", {"", "(a*)"}, ""},
            {"i64(s + t)", {"1234567890", "123x"}, "error: cannot read \"1234567890123x\" as that kind of number"},
            {"str(f64(s) * 2) + str(s == t)", {"1.25", ""}, "2.5false"},
            {"year(time(s, t))", {"03/1999", "%m/%Y"}, "1999"},
            {"time(s)", {"soon", ""}, "error: cannot read \"soon\" as a time"},
            {R"(s + "\"); exit(1); /* */ \\ ??/ %s {} \u00e97")", {"", ""}, R"("); exit(1); /* */ \ ??/ %s {} é7)"},
            {R"(len(s + "a\u0000b\n"))", {"", ""}, "4"},
        });
}

TEST(Values, Times) {
  const std::string parts = "[year(t), month(t), day(t), hour(t), minute(t), weekday(t)]";
  check("t: time, d: duration",
        {
            {parts, {"2000-02-29T23:59:59Z", "1s"}, "[2000,2,29,23,59,1]"},
            {parts, {"1900-03-01T00:00:00Z", "1s"}, "[1900,3,1,0,0,3]"},
            {parts, {"1969-12-31T23:59:59Z", "1s"}, "[1969,12,31,23,59,2]"},
            {"i64(truncate(t, d))", {"1969-12-31T23:59:59Z", "1h"}, "-3600000000"},
            {"i64(truncate(t, d))", {"1970-01-01T00:00:00Z", "0s"}, "error: `truncate` needs a duration above zero"},
            {"seconds(t + d - t)", {"1970-01-01T00:00:00Z", "250ms"}, "0.25"},
            {"i64(t + d + 20us)", {"1970-01-01T00:00:00Z", "1ms"}, "1020"},
        });
}

TEST(Values, Kernels) {
  const std::string kernels = R"(
    extern labs(n: i64) -> i64 from "libc.so.6"
    extern atol(s: str) -> i64 from "libc.so.6"
    kernel shift(a: i64[N]) -> (b: i64[N]) { b = a  b[i in 1..N] = b[i - 1] }
    kernel flip(a: i64[N]) -> (b: i64[N]) { b = a  b = [b[N - 1 - i] for i in 0..N] }
    kernel snapshot(a: i64[N]) -> (b: i64[N]) { b = a  let old = b  b[0] = 100  b[1] = old[0] }
    kernel moving_box(a: i64[N]) -> (b: i64[N]) { b = a  b[i in 0..b[0]] = b[N - 1 - i] }
    kernel edges(n: i64) -> (b: i64[4]) { b[i in 1..3] = n }
    kernel boxed(n: i64) -> (x: i64) { let a[i in 5..8] = i * i  x = a[n] }
    kernel fresh(n: i64) -> (x: i64) { for i in reverse 0..n { var a: i64[2]  a[1] += i  x = x * 10 + a[1] } }
    kernel pair(n: i64) -> (q: i64, a: i64[2]) { q = 6 // n  if q > 2 { a = 1 } else { a = 2 } }
    kernel nested(n: i64) -> (x: i64) { let (q, a) = pair(n)  let b = shift([q, a[0], 0])  x = b[1] * 10 + b[2] }
  )";
  check("n: i64",
        {
            {"shift([n, 2, 3, 4])", {"1"}, "[1,1,2,3]"},
            {"flip([n, 2, 3])", {"1"}, "[3,2,1]"},
            {"snapshot([n, 2, 3])", {"1"}, "[100,1,3]"},
            {"moving_box([n, 7, 8, 9])", {"3"}, "[9,8,7,9]"},
            {"edges(n)", {"7"}, "[0,7,7,0]"},
            {"boxed(n * n)", {"2"}, "error: out of bounds: 4 is not in 5..8"},
            {"boxed(n + 4)", {"3"}, "49"},
            {"fresh(n)", {"4"}, "3210"},
            {"nested(n)", {"2"}, "31"},
            {"nested(n)", {"0"}, by_zero},
            {"try(nested(n))", {"0"}, "null"},
            {"labs(n) + atol(str(n))", {"-1234567890123"}, "0"},
        },
        kernels);
}

}  // namespace
}  // namespace cleave::codegen
