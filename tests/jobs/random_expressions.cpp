#include "tests/jobs/random_expressions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

namespace cleave::tests {

/// What a rule's expression can do besides giving a value.
enum class Hazard : std::uint8_t { None, Null, Overflow, Fault };

namespace {

using ir::Scalar;
using ir::Type;
using enum ir::Scalar;

/// A set of types: a bit for each scalar, and one for each shape.
using Kinds = unsigned;
constexpr Kinds kind(Scalar scalar) { return 1U << static_cast<unsigned>(without_scale(scalar)); }
constexpr Kinds integers = kind(I32) | kind(I64);
constexpr Kinds floats = kind(F32) | kind(F64);
constexpr Kinds numbers = integers | floats;
constexpr Kinds all = numbers | kind(Bool) | kind(Str) | kind(Time) | kind(Duration) | kind(Decimal);
constexpr Kinds single = 1U << 9U;
constexpr Kinds vector = 1U << 10U;
constexpr Kinds matrix = 1U << 11U;
constexpr Kinds arrays = vector | matrix;
constexpr Kinds any_shape = single | arrays;
constexpr Kinds one(Scalar scalar) { return kind(scalar) | single; }

using enum Hazard;

struct Definition {
  std::string_view use;
  std::string_view pattern;
  Fields scope{};
};

const std::vector<Definition>& all_definitions() {
  static const std::vector<Definition> definitions = {
      {"LIMIT", "param LIMIT = 3"},
      {"WAVE", "param WAVE = [sin(f64(j)) for j in 0..40]"},
      {"SQUARES", "param SQUARES = [j * j // (j - 90) for j in 0..80]"},
      {"blend(", "fn blend(p: f64, q: i64) = {f64!}", {{"p", {F64}}, {"q", {I64}}}},
      {"label(", "fn label(p: str, q: i32?) = {str!}", {{"p", {Str}}, {"q", {I32, {}, true}}}},
      {"shift(",
       "kernel shift(a: f64[N], x: f64) -> (out: f64[N]) {\n"
       "  out = a\n  out[i in 1..N] = out[i - 1]\n  out[0] = x\n}"},
      {"product(",
       "kernel product(a: f64[M, K], b: f64[K, N]) -> (c: f64[M, N]) {\n"
       "  for i in 0..M, j in 0..N, k in 0..K { c[i, j] += a[i, k] * b[k, j] }\n}"},
      {"tally(", "kernel tally(slots: i64[N]) -> (counts: i64[3]) {\n  for i in 0..N { counts[slots[i]] += 1 }\n}"},
      {"fold(",
       "kernel fold(a: f64[3], x: f64) -> (total: f64) {\n"
       "  let b[i in 0..3] = a[i] + {f64!}\n  var last = {f64!}\n"
       "  for i in reverse 0..3 {\n    if {bool!} { total += b[i] * last } else { last = b[i] }\n  }\n}",
       {{"a", {F64, {3}}}, {"x", {F64}}}},
      {"halve(",
       "kernel halve(x: f64, a: f64[N]) -> (y: f64) {\n  y = x\n  while abs(y) > 1 and abs(y) < 1e30 { y /= 2 }\n"
       "  for i in 0..N {\n    if a[i] < y { break }\n    y += a[i]\n  }\n}"},
      {"ends(",
       "kernel ends(a: f64[N]) -> (low: f64, high: f64) {\n"
       "  low = min(a[i] for i in 0..N)\n  high = max(a[i] for i in 0..N)\n}"},
  };
  return definitions;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace

/// In a pattern, `$` is a new index, `#` is the scale of the result, and `{NAME}` an expression of a type. NAME is a
/// scalar's name, or T: the result's type; E, V, M: its scalar, alone or as a vector or a matrix; N, I, D, S: one
/// number, integer, decimal or scalar type, the same throughout the pattern; A: a vector of N. It is optional if the
/// result is, unless `!` or `?` follows to say never or always. A `$` there lets it read the index.
struct Expressions::Rule {
  Kinds gives;
  std::vector<std::string_view> patterns;
  Hazard hazard = None;
};

const std::vector<Expressions::Rule>& Expressions::row_rules() {
  static const std::vector<Rule> rules = {
      {all | any_shape, {"(if {bool?} then {T} else {T})", "({T?} ?? {T})"}},
      {all | any_shape, {"(if {bool} then {T} else null)", "try({T})"}, Null},

      {one(Bool), {"({S} == {S})", "({S} != {S})", "({S} < {S})", "({S} <= {S})", "({S} > {S})", "({S} >= {S})"}},
      {one(Bool),
       {"({S} in ({S}, {S}, {S}))", "({N} not in (0, 1.5, 2))",
        "({N} in (7, 0, 1, 2, 3, 5, 8, 9, 10, 12, 14, 15, 17, 20, 21, 25, 30, 42, 50, 99, -1, -2, -4, -7, 3))"}},
      {one(Bool), {"({N} < {f64})", "({i32} == {N})", "({N} >= 2)", "is_nan({f64})", "is_nan({f32})"}},
      {one(Bool), {"({I} == {f32})", "({f32} < {I})", "({i64} >= {f64})", "({f64} != {i64})", "({f32} > 16777217)"}},
      {one(Bool),
       {"({bool} and {bool})", "({bool} or {bool})", "(not {bool})", "({S?} is null)", "({S?} is not null)"}},
      {one(Bool),
       {"contains({str}, {str})", "starts_with({str}, {str})", "ends_with({str}, {str})",
        R"(matches({str}, "^a|[0-9]+|ü."))"}},
      // The checker would refuse a bad pattern that is a constant, and `trim` makes it none.
      {one(Bool), {R"(matches({str}, trim({str}) + "*"))"}, Fault},

      {floats | any_shape, {"({T} + {T})", "({T} - {T})", "({T} * {T})", "({T} / {T})", "({T} // {T})", "({T} % {T})"}},
      {floats | any_shape, {"(-{T})", "abs({T})", "({T} * {E})", "({E} - {T})", "({T} + 0.1)", "fma({T}, {T}, {T})"}},
      {floats | any_shape,
       {"sqrt({T})", "exp({T})", "log({T})", "sin({T})", "cos({T})", "tan({T})", "tanh({T})", "erfc({T})",
        "atan2({T}, {T})", "pow({T}, {T})"}},
      {floats | any_shape,
       {"atan({T})", "asin({T})", "acos({T})", "sinh({T})", "cosh({T})", "log1p({T})", "expm1({T})", "log2({T})",
        "log10({T})", "cbrt({T})", "erf({T})", "lgamma({T})", "hypot({T}, {T})", "sign({T})"}},
      {one(F64), {"random({I}, {i64}, {i32})", "normal({i64}, 7, {I})", "({f64} * pi())", "min(f64({N}), inf())"}},
      // Sums of these must not overflow in every program.
      {integers | any_shape,
       {"bit_and({T}, {T})", "bit_or({T}, {E})", "bit_xor({T}, {T})", "bit_not({T})", "popcount({T})",
        "(shift_left({T}, {I}) % 101)", "(shift_right({T}, {I}) % 101)", "wrapping_add({T}, {T})",
        "(wrapping_mul({T}, {T}) % 101)"}},
      {floats | any_shape, {"floor({T})", "ceil({T})", "round({T})", "round({T}, 2)", "round({T}, {i64} % 5 - 1)"}},
      {numbers | any_shape, {"min({T}, {T})", "max({T}, {T})", "max({T}, {E})"}},
      {integers | any_shape,
       {"({T} + {T})", "({T} - {T})", "({T} * {T})", "(-{T})", "abs({T})", "({E} * {T})"},
       Overflow},
      {integers | any_shape, {"({T} % 5)", "({T} // 3)", "({T} % -4)", "floor({T})"}},
      {integers | any_shape, {"({T} // {T})", "({T} % {T})"}, Fault},

      {one(F64), {"f64({N})", "({I} / {I})", "(f64({f64}) * {N})", "seconds({duration})", "sqrt(f64({I}))"}},
      {one(F64), {"blend({f64!}, {i64!})", "fold({V!}, {f64!})"}},
      {one(F64), {"WAVE[{i64} % 40]", "({f64} * sum(WAVE[$] for $ in 0..40))", "f64(SQUARES[{i64} % 80])"}},
      {one(F64), {"[1 / (60 // (50 - $)) for $ in 0..60][{i64} % 60]"}, Fault},
      {floats | single,
       {"(if {bool?} then {I} else {T})", "({I?} ?? {T})", "min({I}, {T})", "max({T}, {I})", "[{I!}, {T!}][{i64} % 2]"},
       Overflow},
      {one(F64), {"f64({bool})", "(0.0 - f64({bool}))", "halve({f64!}, {M!}[{i64!} % 2])"}},
      {one(F32), {"f32({bool})"}},
      {one(I32), {"i32({bool})"}},
      {one(I64), {"({i64} % 0x1F)"}},
      {one(F32), {"f32({N})", "({f32} + {I})"}},
      {one(I64), {"i64({i32})", "i64({bool})", "i64({time})", "i64({duration})", "len({str})", "({i64} % LIMIT)"}},
      {one(I64), {"year({time})", "month({time})", "day({time})", "hour({time})", "minute({time})", "weekday({time})"}},
      {one(I64),
       {"second({time})", "week({time})", R"(hour({time}, "Europe/Berlin"))", R"(day({time}, "Pacific/Apia"))",
        R"(week({time}, "-03:30"))", "({duration} // 50m)"}},
      {one(I64), {"find({str}, {str})"}, Null},
      {one(I64), {"(hash({S?}) % 100)", "(hash({str?}, {f64?}, {S?}) % 100)"}},
      {one(I64), {"(i64({i64}) + {i32})"}, Overflow},
      {one(I64), {"i64({f64})", "i64({f32})", "i64({str})"}, Fault},
      {one(I32), {"i32({i64} % 100)"}},
      {one(I32), {"i32({N})", "i32({str})"}, Fault},
      {one(F64), {"f64({str})"}, Fault},
      {one(F32), {"f32({str})"}, Fault},

      {kind(Decimal) | any_shape,
       {"({T} + {T})", "({T} - {E})", "(-{T})", "abs({T})", "({T} * {i32})", "({T} + 0.5)", "min({T}, {I})",
        "round({T} * {D}, #)", "({T} % 0.7)", "(floor({T}) + {E})", "(ceil({T}) - {E})", "(round({T}, -1) + {E})"},
       Overflow},
      {one(Decimal), {"decimal({D}, #)", "decimal({I}, #)", "({T?} ?? 0.25)", "sum({T$} for $ in 0..9)"}, Overflow},
      {one(Decimal), {"decimal({N}, #)", "decimal({str}, #)", "({T} % {T})"}, Fault},
      {one(Bool), {"({D} < {N})", "({decimal} == {D})", "({D} >= 0.06 + 0.01)", "({i64} != {D})"}},
      {one(F64), {"f64({D})", "({decimal} / {D})", "({D} * f64({N}))"}},
      {one(I64), {"i64({D})", "({D} // 0.5)"}},

      {one(Str), {"({str} + {str})", "lower({str})", "upper({str})", "trim({str})", "label({str!}, {i32?})"}},
      {one(Str), {"substr({str}, {i64}, {i64})", R"(replace({str}, "a", {str}))", R"(replace({str}, {str}, "é"))"}},
      {one(Str),
       {"pad({str}, {i64} % 31 - 15, {str})", "str({N}, {i64} % 4)", "str(decimal({i32}, 3), 1)",
        R"re(replace_matches({str}, "([a-c])|ü*", "<\\1>"))re", R"(str({time}, "%a %F %T %Z", "Europe/Berlin"))"}},
      {one(Str),
       {R"(split_part({str}, " ", {i64} % 3))", R"(json("[[1, 2], \"ü\", " + str({i64}) + "]", str({i64} % 4)))"},
       Null},
      {one(Str), {R"((json({str}, "") ?? ""))", R"((split_part({str}, trim({str}), 1) ?? ""))"}, Fault},
      {one(Str), {"str({S})", "sha256({str})"}},
      {one(Str), {R"re(extract({str}, "([a-z]+) ?(.)"))re", R"(extract({str}, "a."))"}, Null},
      {one(Str), {R"re((extract({str}, "^.(\\C)") ?? ""))re"}, Fault},

      {one(Time), {"({time} + {duration})", "({time} - {duration})", "truncate({time}, 1h)", "truncate({time}, 7d)"}},
      {one(Time), {"time({str})", R"(time({str}, "%d/%m/%Y"))", "truncate({time}, {duration})"}, Fault},
      {one(Time),
       {R"(truncate({time}, "day", "America/Sao_Paulo"))", R"(truncate({time}, "week"))",
        R"(truncate({time}, "month", "Asia/Tokyo"))", R"(truncate({time}, "year"))",
        "add_months({time}, {i64} % 30 - 15)", R"(add_days({time}, {i64} % 400, "Europe/Berlin"))", "time({i32})"}},
      {one(Time), {R"(time({str}, "Europe/Berlin"))", R"(time(str({time}, "%F %T"), "%F %T", "Pacific/Apia"))"}, Fault},
      {one(F64), {"({duration} / {duration})"}},
      {one(Duration), {"({duration} * ({i64} % 5))", "({duration} // 3)", "({duration} % 7m)"}},
      {one(Duration), {"({time} - {time})", "({duration} + {duration})", "({duration} - {duration})"}},

      {numbers | single, {"{V}[1]", "{V}[{i64} % 3]", "{M}[{i64} % 2, 1]"}},
      {numbers | single, {"{V}[{I}]"}, Fault},
      {numbers | single, {"min({V}[$] for $ in 0..3)", "max({T$} for $ in 0..3)"}},
      {floats | single,
       {"sum({T$} for $ in 0..11)", "sum({V}[$] * {V}[$] for $ in 0..3)", "sum({T$} for $ in 0..({i64!} % 20))",
        "max({T$} for $ in 1..({i64!} % 4))"}},
      {integers | single, {"sum({T$} for $ in 0..9)", "sum({M}[$, $_] for $ in 0..2, $_ in 0..2)"}, Overflow},
      {one(I64), {"argmin({A}[$] for $ in 0..3)", "argmax({N$} for $ in 2..6)"}},
      {one(I64), {"argmax({N$} for $ in 0..({i64!} % 8))"}, Fault},

      {numbers | vector, {"[{E!}, {E!}, {E!}]", "[{E!$} for $ in 0..3]", "[{V!}[2 - $] for $ in 0..3]"}},
      {numbers | vector, {"[{V!}, {V!}][{i64} % 2]", "[{E!$} for $ in 0..pow(2, 3)][2..5]"}},
      {numbers | vector, {"[{V!}, {V!}][{I}]"}, Fault},
      {numbers | single, {"{V}[1..3][{i64} % 2]", "max({M}[1], {M}[0..2, 1])[0]"}},
      {numbers | matrix, {"[[{E!}, {E!}], [{E!}, {E!}]]", "[{M!}[$_, $] for $ in 0..2, $_ in 0..2]"}},
      {kind(F64) | vector, {"shift({V!}, {f64!})"}},
      {kind(F64) | matrix, {"product({M!}, {M!})"}},
      {kind(I64) | vector, {"tally({V!} % 3)"}},
      {kind(I64) | vector, {"tally({V!})"}, Fault},
  };
  return rules;
}

const std::vector<Expressions::Rule>& Expressions::aggregate_rules() {
  static const std::vector<Rule> rules = {
      {all | any_shape, {"min_by({T}, {S})", "max_by({T}, {S})"}},
      {all | any_shape, {"first({T})", "last({T})"}},
      {all | any_shape, {"min({T})", "max({T})"}},
      {all | single, {"quantile({T}, 0.5)", "quantile({T}, 0.0)", "quantile({T}, 0.28)", "quantile({T}, 1.0)"}},
      {one(I64), {"count()", "count({S?})", "count_if({bool?})"}},
      {one(I64), {"count_distinct({S?})"}},
      {one(I64), {"sum({I?})"}, Overflow},
      {one(I64), {"(count() // count_if({bool}))"}, Fault},
      {one(F64), {"sum({f64?})", "sum({f32?})"}},
      {one(F64), {"mean({N})", "(count_if({bool}) / count())"}},
      {one(F64), {"variance({N})", "stddev({N})", "variance({D})", "median({N})", "median({D})", "mean({D})"}, Null},
      {one(F64),
       {"covariance({N}, {f64})", "covariance({D}, {N})", "correlation({f64}, {N})", "correlation({N}, {D})"},
       Null},
      {kind(F64) | arrays, {"variance({T})", "stddev({T})"}, Null},
      {kind(Decimal) | any_shape, {"sum({T?})"}, Overflow},
      {one(Str), {R"(concat({str}, ", "))", R"(concat({str}, ""))"}},
      {kind(F64) | arrays, {"sum({T?})", "mean({T})"}},
      {kind(I64) | arrays, {"sum({T?})"}, Overflow},
      {kind(F64) | vector, {"bins(3, {i64} % 3, {f64})"}},
      {kind(I64) | vector, {"bins(3, {i64} % 3, {I})"}, Overflow},
  };
  return rules;
}

bool Expressions::fits(const Rule& rule, const Type& type) const {
  const Kinds wanted = kind(type.scalar) | (single << type.shape.size());
  if ((rule.gives & wanted) != wanted || (rule.hazard == Null && !type.optional)) return false;
  return site_ != Site::Kernel || rule.hazard == None;
}

std::string Expressions::row(const Type& type, const Fields& scope, int depth) {
  if (depth == 0 || random_.one_in(6)) return leaf(type, scope);
  while (true) {
    const Rule& rule = row_rules()[random_.below(row_rules().size())];
    if (fits(rule, type)) return apply(rule, type, scope, depth - 1);
  }
}

std::string Expressions::aggregate(const Type& type, const Fields& scope, bool ordered) {
  while (true) {
    const Rule& rule = aggregate_rules()[random_.below(aggregate_rules().size())];
    if (fits(rule, type) && (ordered || !rule.patterns.front().starts_with("first"))) {
      return apply(rule, type, scope, random_.between(0, 1));
    }
  }
}

std::string Expressions::apply(const Rule& rule, const Type& type, const Fields& scope, int depth) {
  const std::string_view pattern = random_.pick(rule.patterns);
  const auto has = [&](std::string_view part) { return contains(pattern, part); };
  const bool calls = std::ranges::any_of(all_definitions(), has, &Definition::use);
  const bool numeric = std::ranges::none_of(std::array{"?", "{S", "{str", "{time", "{duration", "{D", "{decimal"}, has);
  if ((site_ != Site::Row && calls) || (site_ == Site::Kernel && !numeric)) return leaf(type, scope);

  std::string text = expand(pattern, type, scope, depth);
  const bool fails = rule.hazard == Fault || (rule.hazard == Overflow && temper_.extreme);
  if (!fails || (temper_.skips && random_.one_in(2)) || (temper_.reckless && !random_.one_in(4))) return text;
  return type.optional ? fmt::format("try({})", text) : fmt::format("(try({}) ?? {})", text, literal(type));
}

std::string Expressions::expand(std::string_view pattern, const Type& type, const Fields& scope, int depth) {
  const Scalar number = random_.pick({I32, I64, F32, F64});
  const std::map<std::string_view, Type> types = {
      {"T", type},
      {"E", {type.scalar}},
      {"V", {type.scalar, {3}}},
      {"M", {type.scalar, {2, 2}}},
      {"N", {number}},
      {"A", {number, {3}}},
      {"I", {random_.pick({I32, I64})}},
      {"D", {ir::decimal_of(random_.pick({1, 2, 5}))}},
      {"decimal", {ir::decimal_of(2)}},
      {"S", {random_scalar(random_)}},
      {"bool", {Bool}},
      {"i32", {I32}},
      {"i64", {I64}},
      {"f32", {F32}},
      {"f64", {F64}},
      {"str", {Str}},
      {"time", {Time}},
      {"duration", {Duration}},
  };
  const std::string index = fmt::format("n{}", ++indexes_);
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '#') {
      text += std::to_string(scale_of(type.scalar));
      continue;
    }
    if (pattern[at] != '{' || std::isspace(pattern[at + 1]) != 0) {
      text += pattern[at] == '$' ? index : std::string(1, pattern[at]);
      continue;
    }
    const std::string_view hole = pattern.substr(at + 1, pattern.find('}', at) - at - 1);
    at += hole.size() + 1;
    Type operand = types.at(hole.substr(0, hole.find_first_of("!?$")));
    operand.optional = contains(hole, "?") || (type.optional && !contains(hole, "!"));
    Fields inner = scope;
    if (contains(hole, "$")) inner.push_back({index, {I64}});
    text += row(operand, inner, depth);
  }
  return text;
}

std::string Expressions::leaf(const Type& type, const Fields& scope) {
  if (random_.one_in(8)) return literal(type);
  const Fields usable = [&] {
    Fields fields = scope;
    fields.insert(fields.end(), counters_.begin(), counters_.end());
    fields = random_.shuffled(std::move(fields));
    std::erase_if(fields, [&](const ir::Field& field) { return field.type.shape != type.shape; });
    return fields;
  }();
  const auto read = [&](const ir::Field& field) {
    if (type.optional || !field.type.optional) return field.name;
    return fmt::format("({} ?? {})", field.name, literal(field.type));
  };
  for (const ir::Field& field : usable) {
    if (field.type.scalar == type.scalar) return read(field);
  }
  // With no column of the type, one that is converted still makes the value differ from row to row.
  for (const ir::Field& field : usable) {
    if (type.is_array()) break;
    const Scalar from = field.type.scalar;
    const std::string name = ir::to_string({type.scalar});
    if (type.scalar == Str || (ir::is_float(type.scalar) && ir::is_number(from))) {
      return fmt::format("{}({})", name, read(field));
    }
    if (ir::is_integer(type.scalar) && ir::is_integer(from)) return fmt::format("{}({} % 50)", name, read(field));
    if (ir::is_decimal(type.scalar) && (ir::is_integer(from) || ir::is_decimal(from))) {
      return fmt::format("decimal({} % 50, {})", read(field), scale_of(type.scalar));
    }
    if (type.scalar == Bool) return fmt::format("({} >= {})", read(field), literal({from}));
  }
  return literal(type);
}

std::string Expressions::literal(const Type& type) {
  if (type.is_array()) {
    std::vector<std::string> parts(type.shape.front());
    for (std::string& part : parts) part = literal({type.scalar, {type.shape.begin() + 1, type.shape.end()}});
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  switch (without_scale(type.scalar)) {
    case Bool: return random_.pick({"true", "false"});
    case I32: return fmt::format("i32({})", literal({I64}));
    case I64: return random_.pick({"0", "1", "2", "3", "7", "(-1)", "(-5)"});
    case F32: return fmt::format("f32({})", literal({F64}));
    case F64: return random_.pick({"0.0", "(-0.0)", "1.0", "0.1", "2.5", "(-1.5e-3)", "1e20"});
    case Str:
      return random_.pick({R"("")", R"("a")", R"("b")", R"("7")", R"("ü\n\"*/\\%s")", R"("longer than a view")"});
    case Time: return random_.pick({R"(time("2001-01-31T14:00:00Z"))", R"(time("2024-03-03"))"});
    case Duration: return random_.pick({"0s", "250001us", "5m", "1h", "7d"});
    case Decimal:
      return fmt::format("decimal({}, {})", random_.pick({"0", "1", "-7", "0.5", "2.675"}), scale_of(type.scalar));
  }
  throw InternalError("unknown scalar");
}

std::string Expressions::definitions(std::string_view program) {
  std::string text;
  for (const Definition& definition : all_definitions()) {
    if (!contains(program, definition.use)) continue;
    site_ = definition.pattern.starts_with("kernel") ? Site::Kernel : Site::Function;
    text += expand(definition.pattern, {}, definition.scope, 2) + "\n";
  }
  site_ = Site::Row;
  return text;
}

}  // namespace cleave::tests
