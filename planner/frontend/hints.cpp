#include "planner/frontend/hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>
#include <vector>

#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/standard_library.hpp"

namespace cleave::frontend {
namespace {

struct Example {
  std::string_view keyword;
  std::string_view text;
};

/// Of declarations and steps. An operator has its example in its own row.
constexpr auto examples = std::to_array<Example>({
    {"import", "import \"std/linalg\""},
    {"param", "param LIMIT = 10"},
    {"process", "process leader"},
    {"cluster", "cluster workers[4]"},
    {"input", "input rows { ts: time, x: f64? } at main watermark ts - 5m from \"rows.csv\""},
    {"output", "output result = rows | where x > 0"},
    {"fn", "fn half(x: f64) = x / 2"},
    {"extern", "extern cbrt(x: f64) -> f64 from \"libm.so.6\""},
    {"kernel", "kernel twice(a: f64[N]) -> (b: f64[N]) { b[i in 0..N] = 2 * a[i] }"},
    {"pipeline", "pipeline top(n: i64) = sort x desc | take n"},
    {"let", "let kept = rows | where x > 0"},
    {"loop", "loop round in 0..10 with state = start { next state = state | ... }"},
    {"next", "next state = state | where x > 0"},
    {"emit", "emit history = rows | select { id, x }"},
    {"repeat", "repeat if changes | where x > 0"},
    {"range", "range i in 0..10 at main"},
    {"table", R"(table [{ id = 1, name = "one" }, { id = 2, name = "two" }])"},
    {"var", "var total: f64 = 0"},
    {"for", "for i in 0..N, j in reverse 0..i { ... }"},
    {"while", "while n > 1 { ... }"},
    {"if", "if x > 0 { ... } else { ... }"},
});

/// An empty neighbour stands for any.
struct Habit {
  std::string_view before;
  std::string_view token;
  std::string_view after;
  std::string_view hint;
};

constexpr std::string_view comments = "a comment starts with `#`";
constexpr std::string_view conditionals = "write `if c then a else b`";
constexpr std::string_view memberships = "the values go in round brackets, as in `x in (1, 2)`";
constexpr std::string_view returns = "a kernel has no `return`; assign to its results";

constexpr auto habits = std::to_array<Habit>({
    {"..", "=", "", "a range leaves out its upper end; write `0..N + 1`"},
    {"", "//", "", comments},
    {"", "/", "*", comments},
    {"", "-", "-", comments},
    {"*", "*", "", "write `pow(x, y)`"},
    {"(", "*", ")", "write `count()`"},
    {"<", ">", "", "write `!=`"},
    {"|", "|", "", "write `or`, or `+` to join texts"},
    {"", "AND", "", "write `and`"},
    {"", "OR", "", "write `or`"},
    {"NOT", "", "", "write `not`"},
    {":", "?", "", "the `?` follows the type, as in `f64?`"},
    {"", "?", "", conditionals},
    {"case", "when", "", conditionals},
    {"", "in", "[", memberships},
    {"", "not", "in", memberships},
    {"", "IN", "", "write `in`"},
    {"", "as", "", "the new name comes first, as in `total = x + y`"},
    {"", "like", "", "write `matches(s, regex)`, `contains(s, part)` or `starts_with(s, part)`"},
    {"", "+=", "", "outside a kernel, write `total = total + x`"},
    {"return", "", "", returns},
    {"continue", "", "", "a kernel has no `continue`; put the steps that it would skip under an `if`"},
});

struct Synonyms {
  std::string_view kind;
  std::string_view names;  ///< In lower case, each between spaces.
  std::string_view ours;
};

constexpr auto synonyms = std::to_array<Synonyms>({
    {"function", " avg average ", "mean(x)"},
    {"function", " percentile ", "quantile(x, 0.5)"},
    {"function", " std stdev ", "stddev(x)"},
    {"function", " nunique n_distinct ", "count_distinct(x)"},
    {"function", " coalesce ifnull nvl fillna ", "a ?? b"},
    {"function", " isnull is_null ", "x is null"},
    {"function", " length strlen ", "len(s)"},
    {"function", " string_agg group_concat listagg ", "concat(s, sep)"},
    {"function", " cov covar_samp ", "covariance(x, y)"},
    {"function", " corr ", "correlation(x, y)"},
    {"function", " substring ", "substr(s, start, count)"},
    {"function", " strip ", "trim(s)"},
    {"function", " ln ", "log(x)"},
    {"function", " exp2 ", "pow(2, x)"},
    {"function", " arctan ", "atan(x)"},
    {"function", " arcsin ", "asin(x)"},
    {"function", " arccos ", "acos(x)"},
    {"function", " signum sgn ", "sign(x)"},
    {"function", " gammaln ", "lgamma(x)"},
    {"function", " rand uniform ", "random(seed, stream, n)"},
    {"function", " randn gauss ", "normal(seed, stream, n)"},
    {"function", " xor ", "bit_xor(a, b)"},
    {"function", " power ", "pow(x, y)"},
    {"function", " mod ", "a % b"},
    {"function", " greatest ", "max(a, b)"},
    {"function", " least ", "min(a, b)"},
    {"function", " int ", "i64(x)"},
    {"function", " float double ", "f64(x)"},
    {"function", " date date_trunc ", R"(truncate(t, "day"))"},
    {"function", " strftime to_char ", "str(t, format)"},
    {"function", " strptime to_timestamp ", "time(s, format)"},
    {"function", " date_add dateadd ", "add_days(t, n)"},
    {"function", " lpad rpad zfill ", "pad(s, width, fill)"},
    {"function", " strpos instr position index_of ", "find(s, part)"},
    {"function", " regexp_replace ", "replace_matches(s, regex, new)"},
    {"function", " json_extract json_value ", "json(s, path)"},
    {"function", " lag lead cumsum ", "scan by key with { ... } { ... }"},
    {"operator", " filter having ", "where"},
    {"operator", " limit head top ", "take"},
    {"operator", " order order_by orderby sort_by ", "sort"},
    {"operator", " map mutate derive extend ", "set { ... }"},
    {"operator", " aggregate summarize summarise groupby group_by ", "group by key { ... }"},
    {"operator", " left left_join ", "join others on key else null"},
    {"operator", " full outer full_join outer_join ", "join others on key full"},
    {"operator", " cross cross_join ", "join others"},
    {"operator", " semi semi_join ", "within others on key"},
    {"operator", " anti anti_join ", "without others on key"},
    {"type", " int integer long bigint int64 ", "i64"},
    {"type", " float double real float64 ", "f64"},
    {"type", " string text varchar ", "str"},
    {"type", " date datetime timestamp ", "time"},
});

}  // namespace

std::string form_of(std::string_view keyword) {
  const auto form = [](std::string_view example) { return fmt::format("it is written as in `{}`", example); };
  if (const OperatorSyntax* row = find_operator(keyword)) return form(row->example);
  const auto* const found = std::ranges::find(examples, keyword, &Example::keyword);
  return found == examples.end() ? "" : form(found->text);
}

std::string hint_for_syntax(std::string_view before, std::string_view token, std::string_view after) {
  const auto fits = [](std::string_view wanted, std::string_view given) { return wanted.empty() || wanted == given; };
  const auto* const found = std::ranges::find_if(habits, [&](const Habit& habit) {
    return fits(habit.before, before) && fits(habit.token, token) && fits(habit.after, after);
  });
  return found == habits.end() ? "" : std::string(found->hint);
}

std::string hint_for_name(std::string_view kind, std::string_view name) {
  if (const std::string_view module = module_with(name); kind == "function" && !module.empty()) {
    return fmt::format("write `import \"{}\"` above", module);
  }
  std::string word = fmt::format(" {} ", name);
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto* const found = std::ranges::find_if(synonyms, [&](const Synonyms& some) {
    return some.kind == kind && some.names.find(word) != std::string_view::npos;
  });
  return found == synonyms.end() ? "" : fmt::format("write `{}`", found->ours);
}

std::string hint_for(const ir::Type& from, const ir::Type& to) {
  using ir::Scalar;
  if (from.is_array() && !to.is_array()) {
    return fmt::format("take one element, as in `a[{}]`", fmt::join(std::vector(from.shape.size(), 0), ", "));
  }
  if (from.shape != to.shape) return "the shapes must be the same";
  if (is_decimal(to.scalar) && from.scalar != to.scalar && !is_temporal(from.scalar)) {
    const bool widened = is_integer(from.scalar) || (is_decimal(from.scalar) && from.scalar < to.scalar);
    if (widened && from.optional && !to.optional) return "replace null with `??`";
    return widened ? "it is too large for that many digits"
                   : fmt::format("round it with `decimal(..., {})`", scale_of(to.scalar));
  }
  if (is_decimal(from.scalar) && to.scalar == Scalar::F64) return "replace null with `??`";
  const bool numbers =
      (is_number(from.scalar) || is_decimal(from.scalar) || from.scalar == Scalar::Bool) && is_number(to.scalar);
  if (widens(from.scalar, to.scalar)) return "replace null with `??`";
  if (to.scalar == Scalar::Duration) return "a duration is written like `5m`";
  if (to.scalar == Scalar::Bool)
    return from.is_array() ? "compare each element with something" : "compare it with something";
  const std::string name = ir::to_string({to.scalar});
  if (to.scalar == Scalar::Time) {
    if (is_integer(from.scalar)) return "if it counts seconds since 1970, write `time(i64(...) * 1000000)`";
    return from.scalar == Scalar::Str ? "convert it with `time(...)`" : "";
  }
  if (from.scalar == Scalar::Str) return fmt::format("if it spells a number, convert it with `{}(...)`", name);
  if (numbers || to.scalar == Scalar::Str || to.scalar == Scalar::I64)
    return fmt::format("convert it with `{}(...)`", name);
  if (from.scalar == Scalar::Duration && to.scalar == Scalar::F64) return "convert it with `seconds(...)`";
  if (is_decimal(to.scalar)) return fmt::format("convert it with `decimal(i64(...), {})`", scale_of(to.scalar));
  return fmt::format("convert it with `{}(i64(...))`", name);
}

std::string hint_for_number(const ir::Type& from) {
  using ir::Scalar;
  if (is_number(from.scalar) || is_decimal(from.scalar)) return "give it subscripts";
  const bool has_fractions = from.scalar == Scalar::Str || from.scalar == Scalar::Duration;
  return hint_for(from, {has_fractions ? Scalar::F64 : Scalar::I64, from.shape});
}

std::string hint_for_pair(const ir::Type& one, const ir::Type& other, std::string otherwise) {
  return one.shape == other.shape ? std::move(otherwise) : "the shapes must be the same";
}

}  // namespace cleave::frontend
