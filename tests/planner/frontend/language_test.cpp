#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "planner/frontend/language.hpp"
#include "planner/ir/verifier.hpp"

namespace cleave::frontend {
namespace {

using namespace ir;
using Table = std::vector<std::pair<std::string, std::string>>;

Graph checked(const std::string& text, const Settings& settings = {}) {
  const std::string head =
      "input rows { s: str, k: i32, n: i64, h: f32, x: f64, o: i64?, t: time, a: f64[3], b: bool }\n";
  return check({"jobs/p.clv", head + text}, settings);
}

std::string spell(const Graph& graph, const Expr& expression) {
  static const std::map<Op, std::string> names{
      {Op::Add, "+"},           {Op::Subtract, "-"},    {Op::Multiply, "*"},        {Op::FloorDivide, "//"},
      {Op::If, "if"},           {Op::Let, "let"},       {Op::Not, "not"},           {Op::IsNull, "null?"},
      {Op::And, "and"},         {Op::Or, "or"},         {Op::Coalesce, "coalesce"}, {Op::Less, "<"},
      {Op::SumOver, "sum"},     {Op::Element, "at"},    {Op::Sqrt, "sqrt"},         {Op::Promote, "promote"},
      {Op::Require, "require"}, {Op::Within, "within"}, {Op::Stack, "stack"},       {Op::Abs, "abs"}};
  if (expression->op == Op::Variable) return graph[expression->variables[0]].name;
  if (expression->op == Op::Constant) {
    return std::visit(Overloaded{[](std::monostate) { return std::string("null"); },
                                 [](const auto& value) { return fmt::format("{}", value); }},
                      expression->constant);
  }
  std::vector<std::string> parts;
  for (const VariableId variable : expression->variables) parts.push_back(graph[variable].name);
  for (const Expr& operand : expression->operands) parts.push_back(spell(graph, operand));
  const std::string name = expression->op == Op::Convert      ? to_string(expression->type)
                           : expression->op == Op::CallKernel ? graph.kernels[expression->callee].name
                                                              : names.at(expression->op);
  return fmt::format("{}({})", name, fmt::join(parts, ", "));
}

std::string names_of(const Graph& graph, const Columns& columns) {
  std::vector<std::string> names;
  for (const VariableId column : columns) names.push_back(graph[column].name);
  return fmt::format("{}", fmt::join(names, ","));
}

/// The nodes between the input and the output, each as its operator, its definitions and its columns.
std::string outline(const Graph& graph) {
  std::vector<std::string> nodes;
  for (std::size_t id = 1; id + 1 < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    std::string text = std::holds_alternative<Map>(node.op) ? "map" : traits_of(node.op).keyword;
    if (const auto* map = std::get_if<Map>(&node.op)) {
      for (const RowStep& step : map->steps) {
        const auto& define = std::get<Define>(step);
        text += fmt::format(" {}={}", names_of(graph, define.targets), spell(graph, define.value));
      }
    }
    nodes.push_back(fmt::format("{} [{}]{}", text, names_of(graph, node.columns), node.ordered ? "" : " unordered"));
  }
  return fmt::format("{}", fmt::join(nodes, " | "));
}

Expr value_of(const Graph& graph) { return std::get<Define>(std::get<Map>(graph.nodes[1].op).steps[0]).value; }
std::string last_type(const Graph& graph) { return to_string(graph.outputs[0].fields.back().type); }

TEST(Checker, TypesOfExpressions) {
  const Table table{{"k + 1", "i32"},
                    {"k + 3000000000", "i64"},
                    {"k + P", "i64"},
                    {"k * 0.5", "f64"},
                    {"h * 0.1", "f32"},
                    {"h * -2", "f32"},
                    {"h * 1e300", "f64"},
                    {"h * n", "f32"},
                    {"h * x", "f64"},
                    {"k / k", "f64"},
                    {"h / k", "f32"},
                    {"k // 2", "i32"},
                    {"o + 1", "i64?"},
                    {"o ?? 0.5", "f64"},
                    {"k + null", "i32?"},
                    {"o is null", "bool"},
                    {"o > 1 and b", "bool?"},
                    {"if o > 1 then k else 0", "i32"},
                    {"if b then null else a", "f64[3]?"},
                    {"t - t", "duration"},
                    {"t - 1h", "time"},
                    {"-(t - t) + 1s", "duration"},
                    {"s + \"!\"", "str"},
                    {"extract(s, s)", "str?"},
                    {"try(i32(s))", "i32?"},
                    {"sqrt(k)", "f64"},
                    {"pow(h, 2)", "f32"},
                    {"round(k, -1)", "i32"},
                    {"is_nan(a)", "bool[3]"},
                    {"a * o", "f64[3]?"},
                    {"f32(a) * [1, 2, 0.5]", "f32[3]"},
                    {"[[k, 0], [k, 1]]", "i32[2, 2]"},
                    {"[a for i in 1..3]", "f64[2, 3]"},
                    {"[0 for i in 3..1]", "i64[0]"},
                    {"sum(k for i in 0..o)", "i32?"},
                    {"argmax(a[i] for i in 0..3)", "i64"},
                    {"min(s, s)", "str"}};
  for (const auto& [text, type] : table) {
    EXPECT_EQ(last_type(checked("param P = 1 output r = rows | select { y = " + text + " }")), type) << text;
  }
}

TEST(Checker, LoopsKeepWhatAnOutputNeeds) {
  const Graph graph = checked(R"(
      loop unread in 0..1 with u = rows { repeat if u next u = u }
      loop i in 0..3 with idle = rows, votes = range v in 0..1, kept = (rows | select { n, x }) {
        next idle = kept | lookup (rows | drop n, x) | select { s, k, n, h, x, o, t, a, b }
        next votes = votes
        loop j in 0..i with inner = kept { next inner = inner | select { x = n, n } }
        next kept = inner
        repeat if votes
      }
      output kept)");
  verify(graph, "check");
  std::vector<std::string> nodes;
  for (const Node& node : graph.nodes) {
    std::string text = fmt::format("{}[{}]", node.name, names_of(graph, node.columns));
    if (const auto* carry = std::get_if<Carry>(&node.op)) text += fmt::format(" carry {}", carry->slot);
    if (const auto* leave = std::get_if<Leave>(&node.op)) text += fmt::format(" leave {}", leave->slot);
    if (const auto* next = std::get_if<Next>(&node.op))
      text += fmt::format(" next {} {}", next->slot, names_of(graph, next->from));
    if (std::holds_alternative<Repeat>(node.op)) text += " repeat";
    nodes.push_back(node.loop ? fmt::format("{}: {}", *node.loop, text) : text);
  }
  EXPECT_EQ(fmt::format("{}", fmt::join(nodes, " | ")),
            "rows[s,k,n,h,x,o,t,a,b] | [v] | [n,x] | 0: votes[v] carry 0 | 0: kept[n,x] carry 1 | 0: [] next 0 v | "
            "1: inner[n,x] carry 2 | 1: [x,n] | 1: [n,x] | 1: [] next 2 n,x | 0: inner[n,x] leave 2 | "
            "0: [] next 1 n,x | 0: [] repeat | kept[n,x] leave 1 | kept[]");
  ASSERT_EQ(graph.loops.size(), 2);
  EXPECT_EQ(graph.loops[1].parent, 0);
  EXPECT_EQ(graph.loops[1].end->op, Op::Counter);
  EXPECT_EQ(graph.loops[1].end->callee, 0);
}

TEST(Checker, NoWatermarkEntersALoop) {
  const Graph graph =
      checked("input w { ts: time } watermark ts - 1s loop i in 0..2 with c = w { next c = w | sort ts } output c");
  EXPECT_FALSE(graph.nodes.at(2).streams);
}

TEST(Checker, TypesOfAggregates) {
  const Table table{{"by s { y = sum(k) }", "i64"},         {"{ y = sum(h) }", "f64"},
                    {"by s { y = sum(o) }", "i64"},         {"by s { y = mean(a) }", "f64[3]"},
                    {"by s { y = mean(o) }", "f64?"},       {"{ y = min(k) }", "i32?"},
                    {"by s { y = max_by(t, o) }", "time?"}, {"by s { y = stddev(x) }", "f64?"},
                    {"by s { y = quantile(h, 1) }", "f32"}, {"{ y = bins(2, k, a) }", "f64[2, 3]"},
                    {"{ y = count_distinct(o) }", "i64"},   {"by s { y = last(b) }", "bool"}};
  for (const auto& [text, type] : table) EXPECT_EQ(last_type(checked("output r = rows | group " + text)), type) << text;
}

TEST(Checker, ExpressionsAreConvertedFoldedAndInlined) {
  const Table table{{"k + n * 2", "+(i64(k), *(n, 2))"},
                    {"not o ?? 1 < 2 or b and b", "or(not(<(coalesce(o, 1), 2)), and(b, b))"},
                    {"o is not null", "not(null?(o))"},
                    {"floor(n)", "n"},
                    {"-9223372036854775808", "-9223372036854775808"},
                    {"-7 // 2 * 10 + -7 % 3", "-38"},
                    {"1 // 0", "//(1, 0)"},
                    {"9223372036854775807 + 1", "+(9223372036854775807, 1)"},
                    {"i32(1e10)", "i32(10000000000)"},
                    {"i64(ceil(N / 2))", "3"},
                    {"min(0.0, -0.0)", "-0"},
                    {"f32(0.1)", "0.10000000149011612"},
                    {"1.5h + 250ms", "5400250000"},
                    {"if N > 1 and true then a[N - 3] else 1 // 0", "at(a, 2)"},
                    {"[[1, 2], [3, 4]][1, 0]", "3"},
                    {R"("\u00e9\ud83d\ude00\n")", "é😀\n"},
                    {"sum(i * j for i in 0..N, j in 0..i)", "sum(i, 0, 5, sum(j, 0, i, *(i, j)))"},
                    {"square(n + 1)", "let(v, +(n, 1), *(v, v))"},
                    {"square(N)", "25"},
                    {"square(o)", "if(null?(o), null, let(v, require(o), *(v, v)))"},
                    {"abs(a)", "abs(at(a, 2))"}};
  for (const auto& [text, spelling] : table) {
    const Graph graph = checked(
        "param N = 5 fn square(v: i64) = v * v fn abs(v: f64[M]) = abs(v[M - 1]) "
        "output r = rows | select { y = " +
        text + " }");
    EXPECT_EQ(spell(graph, value_of(graph)), spelling) << text;
  }
}

TEST(Checker, OperatorsBecomeNodes) {
  const std::string narrow = "map [k,x] | ";
  const Table table{
      {"set { k = x, y = k }", "map k=x y=k [k,x,y]"},
      {"number i by d = k // 2", "map d=//(k, 2) [k,x,d] | number [k,x,d,i]"},
      {"explode e in 0..k",
       "map argument of explode=0 argument of explode=i64(k) "
       "[k,x,argument of explode,argument of explode] | explode [k,x,e]"},
      {"group by k { p = sum(x * 2), q = sum(x * 2) + stddev(x) }",
       "map argument of sum=*(x, 2) [k,x,argument of sum] | group [k,sum(...),stddev(x)] unordered | "
       "map p=sum(...) q=+(sum(...), stddev(x)) [k,p,q] unordered"},
      {"group { p = bins(4, k, k) }",
       "map argument of bins=within(i64(k)) [k,x,argument of bins] | "
       "group [bins(..., k)] unordered | map p=require(bins(..., k)) [p] unordered"},
      {"join (rows | select { n, s }) on k == n",
       "map [n,s] | map i64(k)=i64(k) [k,x,i64(k)] | join [k,x,s] unordered"},
      {"lookup (rows | select { k, n }) on k else { n = x }",
       "map [k,n] | lookup [k,x,n,matched] | map n=if(matched, promote(n), x) [k,x,n]"},
      {"union (rows | select { x = h, k })", "map x=h [x,k] | map f64(x)=f64(x) [x,k,f64(x)] | union [k,x] unordered"}};
  for (const auto& [text, nodes] : table) {
    EXPECT_EQ(outline(checked("output r = rows | select { k, x } | " + text)), narrow + nodes) << text;
  }
}

/// A program that reads `wide`, whose columns are c0, c1, ...
Graph checked_wide(int columns, const std::string& stages) {
  std::string fields = "c0: i64";
  for (int column = 1; column < columns; ++column) fields += fmt::format(", c{}: i64", column);
  return check({"p.clv", fmt::format("input wide {{ {} }} output r = wide {}", fields, stages)});
}

TEST(Checker, RowWiseOperatorsShareANodeInAWideStream) {
  std::string stages = "| drop c0, c0 | set { c0 = c1 + 1 } | where c0 > 0";
  for (int column = 1; column < 800; ++column) stages += fmt::format(" | drop c{}", column);
  const Graph graph = checked_wide(1000, stages);
  verify(graph, "check");
  ASSERT_EQ(graph.nodes.size(), 3U);
  const std::vector<Field>& fields = graph.outputs[0].fields;
  ASSERT_EQ(fields.size(), 201U);
  EXPECT_EQ(fields.front().name, "c800");
  EXPECT_EQ(fields.back().name, "c0");
}

TEST(Checker, AColumnDroppedFromAWideStreamIsGone) {
  for (const char* use : {"where c7 > 0", "drop c7", "set { y = c7 }", "set { c7 = 1 } | drop c7 | where c7 > 0"}) {
    EXPECT_THAT([&] { checked_wide(200, fmt::format("| drop c7 | {}", use)); },
                testing::ThrowsMessage<ProgramError>(testing::AllOf(testing::HasSubstr("no column named `c7`"),
                                                                    testing::Not(testing::HasSubstr("mean `c7`")))));
  }
}

TEST(Checker, ASyntaxErrorComesBeforeAnEarlierTypeError) {
  EXPECT_THAT([] { checked("output r = rows | where missing | take"); },
              testing::ThrowsMessage<ProgramError>(testing::HasSubstr("expected an expression")));
}

TEST(Checker, OnlyAnUnchangedColumnKeepsItsIdentity) {
  const Graph graph = checked("output r = rows | select { s, copy = k }");
  EXPECT_EQ(graph.nodes[1].columns[0], graph.nodes[0].columns[0]);
  EXPECT_NE(graph.nodes[1].columns[1], graph.nodes[0].columns[1]);
}

TEST(Checker, SortBreaksTiesOnlyWhereThereIsNoOrder) {
  const auto keys = [](const std::string& before) {
    const Graph graph = checked("output r = rows | select { s, k, n }" + before + " | sort k desc");
    std::string text;
    for (const SortKey& key : std::get<Sort>(graph.nodes[graph.nodes.size() - 2].op).keys) {
      text += graph[key.column].name + (key.descending ? "-" : "+");
    }
    return text;
  };
  EXPECT_EQ(keys(""), "k-");
  EXPECT_EQ(keys(" | distinct"), "k-s+n+");
}

TEST(Checker, ScanKeepsTheLastValueOfEachState) {
  const Graph graph = checked(
      "kernel two(v: f64) -> (p: f64, q: i64) {} "
      "output r = rows | select { x } | scan with { (u, w) = two(x) } { u = 1, y = u, (z, u) = two(y) }");
  const auto& scan = std::get<Scan>(graph.nodes[2].op);
  EXPECT_EQ(names_of(graph, graph.nodes[2].columns), "x,u,w,y,z");
  EXPECT_EQ(spell(graph, scan.states[1].first), "two.q(x)");
  EXPECT_EQ(spell(graph, scan.steps.back().value), "promote(u)");
  EXPECT_EQ(scan.states[0].next, scan.steps.back().targets[0]);
  EXPECT_EQ(scan.states[1].next, scan.states[1].variable);
}

TEST(Checker, KernelsAreSpecialisedOncePerShape) {
  const Graph graph = checked(R"(
    kernel idle() -> (y: f64) {}
    kernel inner(v: f64[N]) -> (y: f64) { let last = N - 1  let w[i in 1..last + 1] = v[i]  y += w[last] }
    kernel outer(v: f64[N]) -> (y: f64) { y = inner(v) + inner([1, 2]) }
    output r = rows | select { y = outer(a) + inner(a) })");
  std::vector<std::string> names;
  names.reserve(graph.kernels.size());
  for (const Kernel& kernel : graph.kernels) names.push_back(kernel.name);
  EXPECT_THAT(names, testing::ElementsAre("idle", "inner", "inner", "outer"));
  const Block& body = graph.kernels[1].body;
  const Variable& box = graph[std::get<DefineBox>(body[0].action).target];
  EXPECT_EQ(to_string(box.type), "f64[2]");
  EXPECT_THAT(box.origin, testing::ElementsAre(1));
  EXPECT_EQ(spell(graph, std::get<Assign>(body[1].action).value), "+(y, at(w, 2))");
}

TEST(Checker, EachUseBindsVariablesOfItsOwn) {
  const Graph graph = checked(
      "param A = [i for i in 0..3] fn f(v: i64) = sum(A[j] * v for j in 0..3) "
      "output r = rows | select { y = f(n + 1) + f(n + 1) }");
  std::vector<VariableId> bound;
  walk(value_of(graph), [&](const Expression& part) {
    if (part.op != Op::Variable) bound.insert(bound.end(), part.variables.begin(), part.variables.end());
  });
  EXPECT_EQ(names_of(graph, bound), "v,j,i,v,j,i");
  EXPECT_EQ(std::set(bound.begin(), bound.end()).size(), bound.size());
}

TEST(Checker, SettingsKeepTheParamsType) {
  const std::vector<std::array<std::string, 3>> table{{"1", "-4", "-4"},
                                                      {"0.5", "2", "2"},
                                                      {"0.5", "-inf", "-inf"},
                                                      {"\"a\"", "b \"c", "b \"c"},
                                                      {"1h", "90.5s", "90500000"},
                                                      {"true", "false", "0"},
                                                      {"[0.5, 1]", "[1, 2]", "stack(1, 2)"},
                                                      {"time(\"2001-01-01\")", "2002-02-02", "1012608000000000"}};
  for (const auto& [first, setting, spelling] : table) {
    const std::string text = "param P = " + first + " output r = rows | select { y = P }";
    const Graph graph = checked(text, {{"P", setting}});
    EXPECT_EQ(spell(graph, value_of(graph)), spelling);
    EXPECT_EQ(last_type(graph), last_type(checked(text)));
  }
}

TEST(Checker, SendsAndQuorumsGetTheirOperandsFromAMap) {
  const Graph graph = checked(R"(
    cluster c[3]
    output r = rows | select { n } | send c[n] from first | send main | quorum 2 of size(c) by m = n + 1 when first < 1)");
  EXPECT_EQ(outline(graph),
            "map [n] | map member=within(n) [n,member] | send [n,first] | send [n,first] unordered | "
            "map m=+(n, 1) condition of quorum=<(first, 1) [n,first,m,condition of quorum] unordered | "
            "quorum [m] unordered");
  EXPECT_EQ(graph.locations[graph.nodes[3].location].members, 3U);
  EXPECT_EQ(graph.nodes[4].location, 0U);
  EXPECT_EQ(std::get<Quorum>(graph.nodes[6].op).of, 3);
}

TEST(Checker, WhichOperatorsKeepAWatermark) {
  const std::string window = " | window ts every 1h { c = count() }";
  const std::vector<std::pair<std::string, bool>> table{
      {"where v > 0 | number i | take 2 by v | explode j in 0..v" + window, true},
      {"lookup (rows | select { v = n, x }) on v | without rows on v == n" + window, true},
      {"select { u = ts } | set { ts: time? = u }" + window, true},
      {"scan with { p = ts } { p = ts } | sort p", true},
      {"scan with { p = ts } { q = p } | sort q", false},
      {"set { ts = 1s + truncate(ts - 1m, 1h) }" + window, true},
      {R"(set { ts = truncate(ts, "month", "Asia/Tokyo") })" + window, true},
      {"set { ts = ts + v * 1s }" + window, false},
      {"set { n = i64(ts) // 10 * 3 - 1 } | set { n = n - n % 7 } | sort n", true},
      {"set { n = i64(ts) * -1 } | sort n", false},
      {"set { n = 0 - i64(ts) } | sort n", false},
      {"set { n = i64(ts) - v % 7 } | sort n", false},
      {"sort ts, v desc" + window, true},
      {"sort ts desc", false},
      {"sort v, ts" + window, false},
      {"union e | where v > 0 | sort ts", true},
      {"union (e | set { ts = ts + 1s })" + window, true},
      {"union (e | set { ts = ts + v * 1s })" + window, false},
      {"broadcast c" + window + " | send main", true},
      {"send c[0] | send main" + window, true},
      {"distinct" + window, true},
      {"join (rows | select { v = n }) on v" + window, false},
      {"where true" + window + " | sort window_end", true},
  };
  for (const auto& [stages, expected] : table) {
    std::optional<bool> last;
    const Graph graph = checked("cluster c[1] input e { v: i64, ts: time } watermark ts - 5m output r = e | " + stages);
    for (const Node& node : graph.nodes) {
      if (std::holds_alternative<Window>(node.op) || std::holds_alternative<Sort>(node.op)) last = node.streams;
    }
    EXPECT_EQ(last, expected) << stages;
  }
}

TEST(Checker, WhatNoOutputNeedsIsDropped) {
  const Graph graph = checked(R"(
    let idle = rows | distinct
    input near { v: i64 } from "data/v.csv?sep=;"
    input far { v: i64 } from "tcp://localhost:1"
    output both = near | union far)");
  EXPECT_THAT(graph.unused_inputs, testing::ElementsAre("rows"));
  ASSERT_EQ(graph.nodes.size(), 4U);
  EXPECT_EQ(std::get<Read>(graph.nodes[1].op).input, 1U);
  EXPECT_THAT(graph.nodes[2].inputs, testing::ElementsAre(0, 1));
  EXPECT_EQ(graph.nodes[2].name, "both");
  EXPECT_EQ(graph.inputs[0].from, "jobs/data/v.csv?sep=;");
  EXPECT_EQ(graph.inputs[1].from, "tcp://localhost:1");
}

TEST(Documentation, EveryProgramChecks) {
  const std::filesystem::path root = CLEAVE_SOURCE_DIR;
  std::vector<std::filesystem::path> pages{root / "README.md"};
  for (const auto& entry : std::filesystem::directory_iterator(root / "docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  int programs = 0;
  for (const std::filesystem::path& page : pages) {
    std::ifstream file(page);
    std::string lines_above;
    for (std::string line; std::getline(file, line);) {
      lines_above += '\n';
      if (line != "```clv") continue;
      std::string program = lines_above;
      for (; std::getline(file, line) && line != "```"; lines_above += '\n') program += line + '\n';
      lines_above += '\n';
      EXPECT_NO_THROW(check({page.string(), program}));
      ++programs;
    }
  }
  EXPECT_GT(programs, 0);
}

}  // namespace
}  // namespace cleave::frontend
