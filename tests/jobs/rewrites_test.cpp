// Where filters end up and what is shared, and that the reference does with a rewritten graph what it did before.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "planner/ir/code_printer.hpp"
#include "planner/ir/verifier.hpp"
#include "planner/passes/filters/passes.hpp"
#include "planner/passes/passes.hpp"
#include "planner/passes/sharing/passes.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random_programs.hpp"
#include "tests/jobs/seeds.hpp"

namespace cleave::tests {
namespace {

ir::Graph rewritten(ir::Graph graph) {
  for (const auto pass : {passes::share_nodes, passes::push_filters, passes::share_expressions, passes::prune_columns,
                          passes::narrow_columns, passes::prune_columns}) {
    graph = pass(std::move(graph));
    ir::verify(graph, "a rewrite");
  }
  return graph;
}

/// `join(a[x > 1], b)`: each operator with its inputs, and then its filters and what it computes other than copies. A
/// stream that was met before is `^`.
std::string outline(const ir::Graph& graph, ir::NodeId id, std::vector<bool>& met) {
  const ir::Node& node = graph.nodes[id];
  if (met[id]) return "^";
  met[id] = true;
  if (const auto* const read = std::get_if<ir::Read>(&node.op)) return graph.inputs[read->input].name;
  std::string text = outline(graph, node.inputs[0], met);
  if (const auto* const map = std::get_if<ir::Map>(&node.op)) {
    for (const ir::RowStep& step : map->steps) {
      const ir::Expr& value = ir::expression_of(step);
      const std::string spelt = ir::CodePrinter(graph).expression(value);
      if (std::holds_alternative<ir::Filter>(step)) {
        text += "[" + spelt + "]";
      } else if (!value->operands.empty() && value->op != ir::Op::If) {
        text += "{" + spelt + "}";
      }
    }
    return text;
  }
  if (std::holds_alternative<ir::Write>(node.op)) return text;
  if (node.inputs.size() == 2) text += ", " + outline(graph, node.inputs[1], met);
  const auto* const join = std::get_if<ir::Join>(&node.op);
  return fmt::format("{}{}({})", join != nullptr && join->matched ? "left " : "", ir::traits_of(node.op).keyword, text);
}

std::vector<InputFile> small_tables() {
  std::string a = "k,x,f,s\n";
  std::string b = "j,y,t\n";
  for (int row = 0; row < 40; ++row) {
    a += fmt::format("{},{},{},w{}\n", row % 9, row % 7 == 0 ? "" : fmt::to_string(row % 5),
                     row % 2 == 0 ? "0.0" : "-0.0", row % 12);
    b += fmt::format("{},{},v{}\n", row % 11 == 0 ? "" : fmt::to_string(row % 6), row % 4, row % 12);
  }
  return {{"a.csv", a}, {"b.csv", b}};
}

ir::SourceText program_of(const std::string& pipeline) {
  return {"p.clv",
          "input a { k: i64, x: i64?, f: f64, s: str }\ninput b { j: i64?, y: i64, t: str }\noutput o = " + pipeline};
}

void expect_outlines(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [pipeline, expected] : cases) {
    const Job job(program_of(pipeline), small_tables());
    const Outcome outcome = job.run_reference([&, &expected = expected, &pipeline = pipeline](ir::Graph graph) {
      graph = rewritten(std::move(graph));
      std::vector<bool> met(graph.nodes.size());
      EXPECT_EQ(outline(graph, graph.nodes.size() - 1, met), expected) << pipeline;
      return graph;
    });
    EXPECT_EQ(job.difference(job.run_reference(), outcome), "") << pipeline;
  }
}

TEST(Rewrites, FiltersGoToTheSidesOfAMatch) {
  expect_outlines({
      {"a | join b on k == j | where x > 1 and y < 3 and x != y", "join(a[x > 1], b[y < 3])[x != y]"},
      {"a | join b on k == j | where k > 2", "join(a[k > 2], b[j > 2])"},
      {"a | join (b | where j > 2) on k == j", "join(a[k > 2], b[j > 2])"},
      {"a | join (b | where j > 2) on k == j else null", "left join(a, b[j > 2])"},
      {"a | where k > 2 | without b on k == j", "without(a[k > 2], b[j > 2])"},
      {"a | without (b | where j > 2) on k == j", "without(a, b[j > 2])"},
      {"a | within b on k == j | where x > 1", "within(a[x > 1], b)"},
      {"a | join b on k == j | where x == 1 and y == 2 or x == 3 and y == 0",
       "join(a[(x == 1) or (x == 3)], b[(y == 2) or (y == 0)])[((x == 1) and (y == 2)) or ((x == 3) and (y == 0))]"},
      {"a | join b on k == j | where x == 1 or y == 2", "join(a, b)[(x == 1) or (y == 2)]"},
      {"a | join b on k == j else null | where y > 1", "join(a, b[y > 1])"},
      {"a | join b on k == j else { y = 0, t = \"\" } | where y > 1", "join(a, b[y > 1])"},
      {"a | join b on k == j else null | where y is null", "left join(a, b)[is_null(if matched then y else null)]"},
      {"a | lookup (b | group by j { y = max(y) }) on k == j else drop | where y > 1 and k > 2",
       "lookup(a[k > 2], group(b[j > 2])[`max(y)` > 1])"},
      {"a | lookup (b | group { y = max(y) }) | where k > 2", "lookup(a[k > 2], group(b))"},
  });
}

TEST(Rewrites, FiltersPassWhatKeepsRowsOrKeysApart) {
  expect_outlines({
      {"a | sort x | explode i in 0..2 | where k > 1 and i > 0", "explode(sort(a[k > 1]))[i > 0]"},
      {"a | group by k { n = count() } | where k > 1 and n > 4", "group(a[k > 1])[`count()` > 4]"},
      {"a | select { k, x } | distinct | where x > 1", "distinct(a[x > 1])"},
      {"a | number i by k | take 2 by k | where k > 1 and x > 1", "take(number(a[k > 1]))[x > 1]"},
      {"a | take 9 | where k > 1", "take(a)[k > 1]"},
      {"a | group by f { n = count() } | where 1 / f > 0", "group(a)[(1.0 / f) > 0.0]"},
      {"a | select { k } | union (b | select { k = j }) | where k > 1", "union(a[k > 1], b[j > 1])"},
      {"a | sort x | set { m = k % 3 } | where m == 1 | drop m", "sort(a[(k % 3) == 1])"},
      {"a | where contains(s, \"1\") and s != \"w1\" and k > 1", "a[k > 1][s != \"w1\"][contains(s, \"1\")]"},
  });
}

TEST(Rewrites, FiltersKeepTheFailures) {
  expect_outlines({
      {"a | set { q = 10 // k } | sort x | where k > 0", "sort(a{10 //! k}[k > 0])"},
      {"a | sort x | where k > 0 and 10 // k > 1 and x > 1", "sort(a[k > 0])[(10 //! k) > 1][x > 1]"},
      {"a | sort k | where x > 0 and 10 // k > 1", "sort(a[(x > 0) ?? true])[(x > 0) and ((10 //! k) > 1)]"},
      {"a | lookup (b | group by j { y = max(y) }) on k == j | where k < 3", "lookup(a, group(b))[k < 3]"},
      {"a | lookup b on k == j else drop | where k > 7 and y > 9", "lookup(a[k > 7], b)[y > 9]"},
      {"a | assert k > 0 | where k > 0 | select { k }", "assert(a)[k > 0]"},
      {"a | sort x | where matches(s, \"1$\") and k % -2 == 0", "sort(a[(k % -2) == 0][matches(s, \"1$\")])"},
  });
}

TEST(Rewrites, WorkIsDoneOnce) {
  expect_outlines({
      {"a | sort s | where k == 1 | union (a | sort s | where k == 2)",
       "union(sort(a[(k == 1) or (k == 2)])[k == 1], ^[k == 2])"},
      {"a | group by k { n = count() } | join (a | group by k { top = max(x) }) on k", "join(group(a), ^)"},
      {"a | sort s | take 1 | union (a | sort s | take 2)", "union(take(sort(a)), take(sort(^)))"},
      {"a | where k > 1 | union (a | where k > 1)", "union(a[k > 1], ^[k > 1])"},
      // The first sort's failure is reported, although the second fails on an earlier row.
      {"a | sort k | set { q = 1 // (k - 5) } | union (a | sort k | set { q = 1 // k })",
       "union(sort(a){1 //! (k -! 5)}, sort(^){1 //! k})"},
      {"a | where upper(s) != \"W1\" | select { u = upper(s) }", "a{upper(s)}[`upper(...)` != \"W1\"]"},
      {"a | select { u = if k > 1 then upper(s) else \"\", v = upper(s) }", "a{upper(s)}"},
  });
}

TEST(Rewrites, AWideColumnIsSummedUpBeforeItIsHeld) {
  expect_outlines({
      {"a | join b on k == j | select { k, v = starts_with(t, \"v1\") }", "join(a, b{starts_with(t, \"v1\")})"},
      {"a | join b on k == j | select { t, v = starts_with(t, \"v1\") }", "join(a, b){starts_with(t, \"v1\")}"},
      {"a | sort k | where len(s) > k // k | select { k }", "sort(a)[len(s) > (k //! k)]"},
  });
}

TEST(Rewrites, EachReadingOfAnInputFailsAndCountsAsTheOneDid) {
  struct Case {
    int left_zero;
    int right_zero;
    const char* address;
  };
  for (const Case& one : {Case{6, 2, "a.csv"}, {2, 6, "a.csv"}, {20, 20, "a.csv"}, {20, 20, "a.csv?bad=skip"}}) {
    const std::string pipeline = fmt::format(
        "a | select {{ k, m = x }} | set {{ q = 9 // (k - {}) }} | join (a | set {{ r = 9 // (k - {}) }}) on k",
        one.left_zero, one.right_zero);
    std::vector<InputFile> tables = small_tables();
    tables[0] = {one.address, tables[0].text + "bad,1,1,w\n"};
    const Job job(program_of(pipeline), tables);
    Trial trial = random_trial(3, 1);
    trial.options.rereadable_inputs = {"a"};
    const plan::Plan plan = job.compile(trial);
    EXPECT_EQ(plan.inputs.size(), 2U);
    const Outcome reference = job.run_reference();
    EXPECT_EQ(reference.skipped_rows, reference.error.empty() ? 1U : 0U);
    EXPECT_EQ(job.difference(reference, job.run(plan, trial)), "") << pipeline;
  }
}

/// Without generated code or workers these are quick, so there are more of them than of the other random programs.
TEST(Rewrites, KeepTheMeaningOfRandomPrograms) {
  constexpr std::uint64_t each = 3;
  for (const std::uint64_t first : test_seeds()) {
    for (std::uint64_t seed = first * each; seed < (first + 1) * each; ++seed) {
      const RandomProgram program = random_program(seed);
      if (program.has_loop || program.largest_input > 300) continue;
      SCOPED_TRACE(fmt::format("seed {}\n{}", seed, program.text));
      const Job job({"random.clv", program.text}, program.inputs);
      EXPECT_EQ(job.difference(job.run_reference(), job.run_reference(rewritten)), "");
    }
  }
}

}  // namespace
}  // namespace cleave::tests
