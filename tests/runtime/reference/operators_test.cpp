#include "runtime/io/rejects.hpp"
#include "runtime/io/source.hpp"
#include "tests/runtime/reference/harness.hpp"

namespace cleave::reference {
namespace {

/// The aggregates of a column `x` of this type, whose cells are separated by blanks. `_` is null.
Case aggregated(const std::string& type, std::string cells, const std::string& aggregates, const std::string& row) {
  std::string csv = "k,x\n";
  for (cells += ' '; cells.size() > 1; cells.erase(0, cells.find(' ') + 1)) {
    csv += "0," + (cells[0] == '_' ? "" : cells.substr(0, cells.find(' '))) + '\n';
  }
  return {"input t { x: " + type + " }\noutput o = t | number i | group { " + aggregates + " }", row + '\n', {csv}};
}

TEST_F(Reference, SumsAreExactAndRoundedOnce) {
  const std::string sum = "s = sum(x)";
  expect_outcomes({
      aggregated("f64", "1e308 1e308 1 -1e308 -1e308", sum, "1.0"),
      aggregated("f64", "9007199254740992 1", sum, "9007199254740992.0"),
      aggregated("f64", "9007199254740992 3", sum, "9007199254740996.0"),
      aggregated("f64", "-9007199254740992 -1 -5e-324", sum, "-9007199254740994.0"),
      aggregated("f64", "5e-324 1 5e-324 -1", sum, "1e-323"),
      aggregated("f64", "1.7976931348623157e308 9.9e291", sum, "1.7976931348623157e+308"),
      aggregated("f64", "1.7976931348623157e308 1e292", sum, "inf"),
      aggregated("f64", "1e308 1e308 -inf", sum, "-inf"),
      aggregated("f64", "inf -inf", sum, "nan"),
      aggregated("f64", "-0.0", sum, "0.0"),
      aggregated("f32", "16777216 1", sum, "16777217.0"),
      aggregated("i64", "9223372036854775807 5 -6", sum, "9223372036854775806"),
      aggregated("i64", "9223372036854775807 9223372036854775807", "s = try(sum(x)), m = mean(x)",
                 ",9.223372036854776e+18"),
  });
}

TEST_F(Reference, VarianceIsExact) {
  const std::string both = "v = variance(x), s = stddev(x)";
  expect_outcomes({
      aggregated("f64", "1000000001 1000000003 1000000005", both, "4.0,2.0"),
      aggregated("i64", "9223372036854775807 9223372036854775805 9223372036854775806", both, "1.0,1.0"),
      aggregated("f64", "0 0 1", "v = variance(x)", "0.3333333333333333"),
      aggregated("f64", "0 4e-162", "v = variance(x)", "1e-323"),
      aggregated("f64", "0 1e-200", both, "0.0,7.071067811865475e-201"),
      aggregated("f64", "1e200 -1e200", both, "inf,1.414213562373095e+200"),
      aggregated("f64", "1 inf", both, "nan,nan"),
      aggregated("f64?", "inf _", both, ","),
  });
}

TEST_F(Reference, OtherAggregates) {
  expect_outcomes({
      aggregated("f64", "", "n = count(), s = sum(x), m = mean(x), l = min(x), q = quantile(x, 0.5), f = first(x)",
                 "0,0.0,,,,"),
      aggregated("f64?", "_ 0.0 -0.0 nan nan 2",
                 "a = count(), b = count(x), c = count_if(x >= 0), d = count_distinct(x), e = first(x), f = last(x)",
                 "6,5,3,3,,2.0"),
      aggregated("f64", "0.0 -0.0", "a = min(x), b = max(x)", "-0.0,0.0"),
      aggregated("f64", "1 nan 2", "a = min(x), b = max(x), c = min_by(i, x), d = max_by(i, x)", "nan,nan,0,1"),
      aggregated("i64?", "_ 5 5 1 1", "a = min_by(-i, x), b = max_by(i, x)", "-4,1"),
      aggregated("i64", "40 10 30 20", "a = quantile(x, 0), b = quantile(x, 0.5), c = quantile(x, 0.51)", "10,20,30"),
      aggregated("i64?", "1 _ 3", "a = max(x * [1, -1]), b = mean(x + [0, i])", R"("[3,-1]","[2.0,3.0]")"),
      aggregated("i64?", "2 _ 0 2", "a = bins(3, x, [1, i])", R"("[[1,2],[0,0],[2,3]]")"),
  });
}

const std::string pair = "input a { k: f64?, x: i64 }\ninput b { k: f64?, y: i64 }\noutput o = ";
const std::vector<std::string> sides = {"k,x\n-0.0,1\nnan,2\n,3\n7,4\n", "k,y\n0.0,10\nnan,20\n,30\n,40\n"};

TEST_F(Reference, KeysAreCanonicalAndNullsMatchNothing) {
  expect_outcomes({
      {pair + "a | join b on k", "-0.0,1,10\nnan,2,20\n", sides},
      {pair + "a | lookup b on k else drop", "-0.0,1,10\nnan,2,20\n", sides},
      {pair + "a | lookup b on k else { y = -x }", "-0.0,1,10\nnan,2,20\n,3,-3\n7.0,4,-4\n", sides},
      {pair + "a | without b on k", ",3\n7.0,4\n", sides},
      {pair + "a | union (b | select { x = y, k }) | group by k { s = sum(x) }", ",73\n0.0,11\n7.0,4\nnan,22\n", sides},
      {pair + "a | drop x | union (b | drop y) | distinct", "\"\"\n0.0\n7.0\nnan\n", sides},
      {pair + "a | union (b | select { k, x = y }) | sort k desc | select { x }", "2\n20\n4\n10\n1\n3\n30\n40\n",
       sides},
  });
}

TEST_F(Reference, OrderedOperators) {
  const std::string range = "output o = range i in 0..5 | ";
  expect_outcomes({
      {range + "scan by k = i % 2 with { s = 10 * i } { before = s, s = s + i }",
       "0,0,0,0\n1,1,11,10\n2,0,2,0\n3,1,14,11\n4,0,6,2\n"},
      {range + "number n by k = i // 2 | take 2 by n", "0,0,0\n1,0,1\n2,1,0\n3,1,1\n"},
      {range + "set { k = i % 2 } | sort k desc | select { i }", "1\n3\n0\n2\n4\n"},
      {range + "where i < 3 | explode j in 0..try(2 // i)", "1,0\n1,1\n2,0\n"},
      {range + "take 1 | explode j in [[4, 3], [2, 1]] | drop i", "4\n3\n2\n1\n"},
      {range + R"(take 1 | explode p in split("::a:::", "::"))", "0,\"\"\n0,a\n0,:\n"},
      {range + R"(take 1 | explode p in words(" b\t\na "))", "0,b\n0,a\n"},
      {range + "join (range j in 0..4 | select { i = j // 2, m = -j }) on i", "0,-1\n0,0\n1,-3\n1,-2\n"},
  });
}

TEST_F(Reference, TheEarliestFailureIsReported) {
  const std::string table = "input t { x: i64 }\noutput o = t\n";
  const std::string division = ": error: integer division by zero, in the row ";
  expect_outcomes({
      // A later operator fails on an earlier row.
      {table + "| set { a = 1 // x }\n| number n\n| set { b = 1 // (x - 1) }",
       "p.clv:5:15" + division + "at 0.csv:4",
       {"x\n2\n\n1\n0\n"}},
      {table + "| set { a = 1 // x }", "p.clv:3:15" + division + "at 0.csv:2", {"x\n0\nbad\n"}},
      {table + "| set { a = 1 // x }\n| take 2", "p.clv:3:15" + division + "at 0.csv:3", {"x\n1\n0\n"}},
      // What waits for a cut stream gives nothing to fail on.
      {table + "| set { a = 1 // x }\n| lookup (t | where 1 // (x - 5) > 0) on x",
       "p.clv:3:15" + division + "at 0.csv:3",
       {"x\n2\n0\n5\n"}},
      {table + "| sort x | set { a = 1 // (x % 2) }", "p.clv:3:24" + division + "with x = 2", {"x\n4\n2\n1\n"}},
      {table + "| distinct | set { a = 1 // x }", "p.clv:3:26" + division + "with x = 0", {"x\n4\n0\n"}},
      // On one row the index of `explode` decides before the place in the program does.
      {"let s = range i in 3..5 | explode j in 0..3\noutput a = s | where 1 // (j - 2) > 0\n"
       "output b = s | where 1 // (j - 1) > 0",
       "p.clv:3:24" + division + "where i = 3"},
      {table + "| explode p in split(\"a\", substr(\"b\", 0, x))",
       "p.clv:3:3: error: the separator is empty, in the row at 0.csv:3",
       {"x\n1\n0\n"}},
      {table + "| group { b = bins(2, x, 1) }",
       "p.clv:3:15: error: out of bounds: 2 is not in 0..2, in the row at 0.csv:3",
       {"x\n1\n2\n"}},
      {pair + "a | lookup b on k", "p.clv:3:16: error: `lookup` has no match for k = null, in the row at 0.csv:4",
       sides},
      {pair + "a | lookup b on k",
       "p.clv:3:16: error: the right side of `lookup` repeats the key k = 1.0, in the row at 1.csv:3",
       {sides[0], "k,y\n1,1\n1,2\n1,bad\n"}},
      {pair + "a | lookup (b | drop k)",
       "p.clv:3:16: error: the right side of `lookup` has more than one row, in the row at 1.csv:3", sides},
  });
}

const std::string reciprocals = "input t { x: i64, s: str }\noutput o = t | where 1 // x > 0 | select { s }";
const std::string zero_divisor = "p.clv:2:24: error: integer division by zero, in the row at ";

TEST_F(Reference, LinesAndRecordsAreCountedAcrossBlocksAndFiles) {
  std::string csv = "x,s\n";
  std::string json = "[";
  for (int row = 0; row < 500; ++row) {
    csv += "\"1\",\"a\n0,b\"\n";
    json += R"({"x": 1, "s": "a"},)";
  }
  put("a.csv", csv);
  put("b.csv", csv + "0,c\n");
  put("c.json", json + R"({"x": 0, "s": "c"}])");
  for (const std::size_t rows : {1, 7, 10'000}) {
    EXPECT_EQ(outcome(reciprocals, {{"*.csv"}, {}, "", rows}), zero_divisor + "b.csv:1002");
    EXPECT_EQ(outcome(reciprocals, {{"c.json"}, {}, "", rows}), zero_divisor + "c.json, record 501");
  }
}

TEST_F(Reference, BadRowsStopTheRunOrAreSkipped) {
  put("t.csv", "x,s\n1,a\nnope,b\n1,c\n");
  const std::string message = outcome(reciprocals, {{"t.csv"}});
  const std::string target = "t.csv:3: error: ";
  ASSERT_EQ(message.substr(0, target.size()), target);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator("."), {}), 1) << "a failed run leaves no file";

  EXPECT_EQ(execute(reciprocals, {{"t.csv?bad=skip"}, {}, "rejects.jsonl"}).skipped, 1);
  EXPECT_EQ(contents("out0.csv"), "s\na\nc\n");
  EXPECT_EQ(contents("rejects.jsonl"),
            io::reject_line("t.csv", 3, {.reason = message.substr(target.size()), .text = "nope,b"}));
}

TEST_F(Reference, EachMemberHasItsOwnRows) {
  const std::string head = "cluster c[3] input t { x: i64 } fn next() = (self + 1) % size(c)\noutput o = ";
  const std::string zero = "error: integer division by zero, in the row ";
  expect_outcomes({
      {head + "t | send c[x % 3] from p | number i | send c[next()] from a | send main from b",
       "0,0,0,0,1\n1,0,0,1,2\n3,0,1,0,1\n",
       {"x\n0\n1\n3\n"}},
      {head + "t | broadcast c | where x > self | group { n = count() } | send main from m",
       "0,2\n1,1\n2,0\n",
       {"x\n1\n2\n"}},
      {head + "range i in 0..self at c | send main from m", "0,1\n0,2\n1,2\n"},
      {"process p output o = range i in 0..2 | sort i desc | send p | set { me = self }", "1,0\n0,0\n"},
      {head + "t | send c[x] | send main",
       "p.clv:2:21: error: out of bounds: 3 is not in 0..3, in the row at 0.csv:3",
       {"x\n2\n3\n"}},
      // The earliest row fails, whichever member has it, and then the lowest member.
      {head + "t | send c[x] | where 1 // 0 > x | send main", "p.clv:2:36: " + zero + "at 0.csv:2", {"x\n2\n0\n"}},
      {head + "t | broadcast c | set { m = self } | distinct | where 1 // (1 - min(m, 1)) > 0 | send main",
       "p.clv:2:68: " + zero + "with x = 7, m = 1",
       {"x\n7\n"}},
  });
}

TEST_F(Reference, QuorumGivesEachKeyOnce) {
  const std::string head = "input t { k: i64?, yes: bool? }\noutput o = t | quorum ";
  const std::vector<std::string> votes{"k,yes\n1,true\n2,true\n,true\n1,true\n2,\n,true\n1,true\n"};
  expect_outcomes({
      {head + "2 of 3 by k when yes | set { n = 1 }", ",1\n1,1\n", votes},
      {head + "4 by known = k is not null", "true\n", votes},
      {head + "1 of 2 by k when not yes",
       "p.clv:2:16: error: `quorum` got more rows for k = 1 than its `of` promises, in the row at 0.csv:8", votes},
  });
}

TEST_F(Reference, QuorumAggregatesTheRowsThatMakeItsCount) {
  const std::string head = "input t { k: str, n: i64 }\noutput o = t | quorum ";
  const std::vector<std::string> votes{"k,n\na,1\nb,0\nb,2\nb,3\na,4\na,50\nc,6\n"};
  expect_outcomes({
      {head + "2 of 3 by k { total = sum(n), span = last(n) - first(n) }", "b,2,2\na,5,3\n", votes},
      {head + "2 by k when n != 0 { least = min(12 // n), rows = count() } | number i", "b,4,2,0\na,3,2,1\n", votes},
      {head + "3 by k {}", "b\na\n", votes},
      {head + "1 of 2 by k { n = max(n) }",
       "p.clv:2:16: error: `quorum` got more rows for k = \"b\" than its `of` promises, in the row at 0.csv:5", votes},
  });
}

TEST_F(Reference, WindowsTumbleSlideAndLeaveGaps) {
  const auto windows = [](const std::string& shape, const std::string& expected) {
    return Case{"input t { ts: time?, k: str } output o = t | window ts " + shape +
                    " { stop = i64(window_end) // 1000000, n = count(), k0 = first(k) }"
                    " | select { start = i64(window_start) // 1000000, stop, n, k0 }",
                expected,
                {"ts,k\n1970-01-01T00:00:03Z,b\n1969-12-31T23:59:59Z,c\n,d\n1970-01-01T00:00:02Z,a\n"}};
  };
  expect_outcomes({
      windows("every 2s", "-2,0,1,c\n2,4,2,b\n"),
      windows("every 2s by k", "-2,0,1,c\n2,4,1,a\n2,4,1,b\n"),
      windows("every 2s size 3s", "-2,1,1,c\n0,3,1,a\n2,5,2,b\n"),
      windows("every 2s size 1s", "2,3,1,a\n"),
      windows("every 106751991d size 106751991d + 4h", "-9223372022400,14400,3,b\n0,9223372036800,2,b\n"),
      // The last day that a time can reach has no end.
      {"input t { ts: time } output o = t | set { ts = ts + 106751991d } | window ts every 1d { n = count() } | select "
       "{ n }",
       "1\n",
       {"ts\n1969-12-31\n1970-01-01\n1970-01-01\n"}},
  });
}

TEST_F(Reference, LateRowsAreJudgedInInputOrderAcrossFiles) {
  const std::string program = "input t { ts: time, v: i64 } watermark ts - 2s output o = t | select { v }";
  const auto at = [](int second) { return "1970-01-01T00:00:0" + std::to_string(second) + "Z"; };
  const auto reason = [](int second) {
    return io::late_reason({"ts", {ir::Scalar::Time}}, second * 1'000'000L, 5'000'000, 2'000'000);
  };
  put("a.csv", "ts,v\n" + at(5) + ",1\n" + at(3) + ",2\n");
  put("b.csv", "ts,v\n" + at(2) + ",3\n" + at(9) + ",bad\n" + at(1) + ",4\n" + at(4) + ",5\n");
  put("c.json", R"([{"v": 1, "ts": ")" + at(5) + R"("}, {"v": 2, "ts": ")" + at(0) + R"("}])");
  const std::string bad = outcome(program, {{"b.csv"}}).substr(std::string("b.csv:3: error: ").size());
  for (const std::size_t rows : {1, 100}) {
    EXPECT_EQ(outcome(program, {{"[ab].csv"}, {}, "", rows}), "b.csv:2: error: " + reason(2));
    EXPECT_EQ(outcome(program, {{"c.json"}, {}, "", rows}), "c.json, record 2: error: " + reason(0));
    const io::Dropped dropped = execute(program, {{"[ab].csv?late=skip&bad=skip"}, {}, "rejects.jsonl", rows});
    EXPECT_EQ(dropped.late, 2);
    EXPECT_EQ(dropped.skipped, 1);
    EXPECT_EQ(contents("out0.csv"), "v\n1\n2\n5\n");
    EXPECT_EQ(contents("rejects.jsonl"), io::reject_line("b.csv", 2, {.reason = reason(2), .text = at(2) + ",3"}) +
                                             io::reject_line("b.csv", 3, {.reason = bad, .text = at(9) + ",bad"}) +
                                             io::reject_line("b.csv", 4, {.reason = reason(1), .text = at(1) + ",4"}));
  }
}

}  // namespace
}  // namespace cleave::reference
