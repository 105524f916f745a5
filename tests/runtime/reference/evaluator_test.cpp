#include <utility>

#include "tests/runtime/reference/harness.hpp"

namespace cleave::reference {
namespace {

class Expressions : public Reference {
 protected:
  /// Each expression sees columns that the checker cannot fold. It gives a cell's text, or the cause of its failure.
  static void expect_values(const std::vector<std::pair<std::string, std::string>>& cases,
                            const std::string& declarations = "") {
    for (const auto& [expression, expected] : cases) {
      std::string text =
          outcome(declarations +
                  "\noutput o = range one in 1..2 | set { zero = one - 1, unit = f64(one), nan = 0 / zero,"
                  " top = 9223372036854775807 * one, none = try(one // zero) }"
                  " | select { x = " +
                  expression + " }");
      if (const std::size_t end = text.find(", in the row where one = 1"); end != std::string::npos) {
        const std::size_t start = text.find("error: ") + 7;
        text = text.substr(start, end - start);
      }
      if (text.ends_with('\n')) text.pop_back();
      if (text.starts_with('"')) text = text.substr(1, text.size() - 2);
      EXPECT_EQ(text, expected) << expression;
    }
  }
};

TEST_F(Expressions, Integers) {
  expect_values({
      {"[7, -7, 7, -7] * one // [2, 2, -2, -2]", "[3,-4,-4,3]"},
      {"[7, -7, 7, -7] * one % [2, 2, -2, -2]", "[1,1,-1,-1]"},
      {"one / 2", "0.5"},
      {"one % zero", "integer division by zero"},
      {"top + one", "overflow: the result does not fit its type"},
      {"(-top - 1) // -one", "overflow: the result does not fit its type"},
      {"(-top - 1) % -one", "0"},
      {"abs(-top - 1)", "overflow: the result does not fit its type"},
      {"i32(one) + 2147483647", "overflow: the result does not fit its type"},
      {"i32(top)", "the number does not fit the integer type"},
      {"i64(-2.9 * unit)", "-2"},
      {"i64(f64(top))", "the number does not fit the integer type"},
      {"i64(-f64(top))", "-9223372036854775808"},
      {"i64(nan)", "the number does not fit the integer type"},
      {"round(-25 * one, -1)", "-30"},
      {"i64(one > 0) + i64(1s)", "1000001"},
  });
}

TEST_F(Expressions, Floats) {
  expect_values({
      {"unit // 0.1", "9.0"},
      {"[-1.5, 1.5, -0.0] % unit", "[0.5,0.5,0.0]"},
      {"unit % -1.0", "-0.0"},
      {"[unit // 0.0, unit % 0.0]", "[inf,nan]"},
      {"round(2.675 * unit, 2)", "2.67"},
      {"round([-2.5, 0.5] * unit)", "[-3.0,1.0]"},
      {"f64(f32(unit) * 16777216 + 1)", "16777216.0"},
      {"i64(f32(one * 1152921573326323713))", "1152921642045800448"},  // By way of f64 it would round down.
      {"fma(0.1 * unit, 10.0, -1.0)", "5.551115123125783e-17"},
      {"[min(0.0, -0.0 * unit), max(-0.0 * unit, 0.0)]", "[-0.0,0.0]"},
      {"is_nan([min(unit, nan), max(nan, unit), unit])", "[true,true,false]"},
      {"[nan == nan, nan != nan, nan >= unit, -0.0 * unit == 0.0]", "[false,true,false,true]"},
      {"round([exp(unit), log(2 * unit), sin(unit), cos(unit), tan(unit)], 4)", "[2.7183,0.6931,0.8415,0.5403,1.5574]"},
      {"round([tanh(unit), atan2(unit, 2.0), pow(2.0, unit / 2), erfc(unit)], 4)", "[0.7616,0.4636,1.4142,0.1573]"},
      {"pow(f32(unit) * 2, 3) + sqrt(f32(unit) * 4)", "10.0"},
  });
}

TEST_F(Expressions, FurtherMath) {
  expect_values({
      {"round([atan(unit), asin(unit), acos(unit / 2), sinh(unit), cosh(unit)], 4)",
       "[0.7854,1.5708,1.0472,1.1752,1.5431]"},
      {"round([log2(8 * unit), log10(100 * one), cbrt(-27 * one), erf(unit), lgamma(4 * unit)], 4)",
       "[3.0,2.0,-3.0,0.8427,1.7918]"},
      {"[log1p(1e-20 * unit), expm1(1e-20 * unit), hypot(3 * unit, -4)]", "[1e-20,1e-20,5.0]"},
      {"sign([-2.5 * unit, -0.0, 0.0, inf(), nan])", "[-1.0,-0.0,0.0,1.0,nan]"},
      {"[pi(), -inf(), sign(one)]", "[3.141592653589793,-inf,1.0]"},
  });
  expect_values({{"[sign(one), pi(), random(one)]", "[11,3,4]"}},
                "fn sign(n: i64) = n + 10 fn pi() = 3 fn random(n: i64) = 4");
}

TEST_F(Expressions, Bits) {
  expect_values({
      {"[bit_and(12 * one, 10), bit_or(12 * one, 10), bit_xor(12 * one, 10), bit_not(one)]", "[8,14,6,-2]"},
      {"[popcount(-one), popcount(i32(-one))]", "[64,32]"},
      {"[shift_right(-one, 60), shift_right(i32(-one), 28), shift_left(i32(one), 31)]", "[15,15,-2147483648]"},
      {"[shift_left(one, 64), shift_left(i32(one), 32), shift_right(-one, -1), shift_left(i32(one), 4294967296)]",
       "[0,0,0,0]"},
      {"[wrapping_add(top, one), wrapping_mul(top, 2), wrapping_mul(i32(one) * 65536, 65536)]",
       "[-9223372036854775808,-2,0]"},
  });
}

/// The words of Philox4x32-10 are 6627e8d5 e169c58d … where all is 0, and 408f276d 41c83b0e … where all bits are set.
TEST_F(Expressions, RandomNumbers) {
  expect_values({
      {"i64(random(zero, 0, 0) * pow(2, 53))", std::to_string(0xe169c58d6627e8d5 >> 11)},
      {"i64(random(i32(-one), -1, -1) * pow(2, 53))", std::to_string(0x41c83b0e408f276d >> 11)},
      {"random(1, 2, [one, 3])[1] == random(1, 2, 3)", "true"},
  });
}

TEST_F(Expressions, NullsAndGuards) {
  expect_values({
      {"none + 1", ""},
      {"none > 0 and one == 0", "false"},
      {"none > 0 and one == 1", ""},
      {"none > 0 or one == 1", "true"},
      {"not (none > 0)", ""},
      {"if none > 0 then one // zero else 5", "5"},
      {"one == 0 and one // zero > 0", "false"},
      {"none > 0 and one // zero > 0", "integer division by zero"},
      {"none + one // zero", "integer division by zero"},
      {"none ?? one ?? one // zero", "1"},
      {"none is null", "true"},
      {"[1, 2][none]", ""},
      {"[[1, 2]][one, 5]", "out of bounds: 1 is not in 0..1"},
  });
}

TEST_F(Expressions, TextAndTime) {
  expect_values(
      {
          {R"(len("né" + str(one)))", "3"},
          {R"(substr("añob", one, 2))", "ño"},
          {R"(substr("abc", -one, 2) + substr("abc", one, -1) + substr("abc", 2 * one, top))", "abc"},
          {R"(upper("é-az" + str(unit)) + lower("ÉAZ") + trim("\t x \n"))", "É-AZ1.0éazx"},
          {R"(replace("aaa" + str(one), "aa", "b") + replace("c", "", "d"))", "ba1c"},
          {R"re(extract("x" + str(one), "x(\\d)"))re", "1"},
          {R"re([extract(str(one), "1") is null, extract(str(one), "(a)?1") is null, extract(str(one), "(a*)1") is null])re",
           "[false,true,false]"},
          {R"(matches("a", "(" + str(one)))", R"(bad regex "(1")"},
          {R"(i64(str(unit)))", R"(cannot read "1.0" as that kind of number)"},
          {R"(time(str(one)))", R"(cannot read "1" as a time)"},
          {R"(time("0" + str(one) + "/02/2003", "%d/%m/%Y"))", "2003-02-01T00:00:00Z"},
          {R"(parts(time("1969-12-31T23:59:59")))", "[1969,12,31,23,59,2]"},
          {R"(parts(time("2400-02-29 01:02")))", "[2400,2,29,1,2,1]"},
          {R"(truncate(time("1969-12-31T23:59:59"), 1h))", "1969-12-31T23:00:00Z"},
          {R"(truncate(time("2000-01-01"), 0s))", "`truncate` needs a duration above zero"},
          {R"(seconds(time("2000-01-01") - time("2000-01-02") + 250ms))", "-86399.75"},
      },
      "fn parts(t: time) = [year(t), month(t), day(t), hour(t), minute(t), weekday(t)]");
}

TEST_F(Expressions, Reductions) {
  expect_values({
      // Terms 0 and 4 cancel before the ones are added; from left to right three ones would be lost.
      {"sum([1e16, 1.0, 1.0, 1.0, -1e16][k - 3] for k in 3..8)", "3.0"},
      {"sum([top, 1, 0, 0, -top][k] for k in 0..5)", "1"},
      {"sum([top, -1, 0, 0, 1][k] for k in 0..5)", "overflow: the result does not fit its type"},
      {"sum(if k == 0 then none else top for k in 0..20)", ""},
      {"sum(if k == 0 then none else one // zero for k in 0..2)", "integer division by zero"},
      {"sum(-0.0 * unit for k in 0..8)", "0.0"},
      {"min(unit for k in 0..zero)", "inf"},
      {"max(i32(k) for k in 0..zero)", "-2147483648"},
      {"argmax([1, 3, 3][k] for k in 0..3)", "1"},
      {"argmin([0.0, nan, -1.0, nan][k] for k in 0..4)", "1"},
      {"argmin([0.0, -0.0][k] for k in 0..2)", "1"},
      {"argmin(k for k in one..one)", "an empty range has no best index"},
      {"[10 * i + j * one for i in 1..3, j in 4..7]", "[[14,15,16],[24,25,26]]"},
  });
}

TEST_F(Expressions, Kernels) {
  expect_values(
      {
          {"shifted([1, 2, 3, 4] * one)", "[1,1,2,3]"},
          {"shifted(shifted([1, 2, 3, 4] * one))", "[1,1,1,2]"},
          {"kept([1, 2] * one)", "[10,4]"},
          {"backwards(3 * one)", "210"},
          {"boxed(3 * one)", "9"},
          {"boxed(one)", "out of bounds: 1 is not in 2..4"},
          {"try(boxed(one)) ?? boxed(2 * one)", "4"},
      },
      R"(
    kernel shifted(a: i64[N]) -> (b: i64[N]) { b = a  b[i in 1..N] = b[i - 1] }
    kernel kept(a: i64[2]) -> (b: i64[2]) { b = a  let old = b  b[0] = 9  b = b + old }
    kernel backwards(n: i64) -> (r: i64) { for i in reverse 0..n { var digit: i64  digit += i  r = 10 * r + digit } }
    kernel boxed(n: i64) -> (r: i64) { let squares[i in 2..4] = i * i  r = squares[n] }
  )");
}

TEST_F(Expressions, Externs) {
  expect_values(
      {
          {"ldexpf(f32(unit) * 1.5, i32(3))", "12.0"},
          {R"(atoi("-4" + str(one)))", "-41"},
          {"memcmp([i32(one), i32(2)], [i32(1), i32(3)], 4) == 0", "true"},
          {"memcmp([i32(one), i32(2)], [i32(1), i32(3)], 8) < 0", "true"},
      },
      R"(
    extern ldexpf(x: f32, power: i32) -> f32 from "libm.so.6"
    extern atoi(digits: str) -> i32 from "libc.so.6"
    extern memcmp(a: i32[2], b: i32[2], bytes: i64) -> i32 from "libc.so.6"
  )");
  EXPECT_EQ(outcome("extern f(x: i64) -> i64 from \"no.so\"\noutput o = range i in 0..1 | set { y = f(i) }"),
            "p.clv:1:8: error: cannot load the library of `f`: no.so: cannot open shared object file: No such file or "
            "directory");
  EXPECT_EQ(outcome("extern f(x: i64) -> i64 from \"libm.so.6\"\noutput o = range i in 0..1 | set { y = f(i) }"),
            "p.clv:1:8: error: libm.so.6 has no function `f`");
}

}  // namespace
}  // namespace cleave::reference
