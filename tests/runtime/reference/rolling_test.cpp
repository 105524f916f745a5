#include "tests/runtime/reference/harness.hpp"

namespace cleave::reference {
namespace {

TEST_F(Reference, RollingAggregatesTheLastRowsOfEachKey) {
  const std::string head = "input t { k: str, n: i64 }\noutput o = t | rolling ";
  const std::vector<std::string> rows{"k,n\na,1\nb,2\na,4\na,8\nb,16\n"};
  expect_outcomes({
      {head + "2 by k { total = sum(n), rise = n - first(n) }", "a,1,1,0\nb,2,2,0\na,4,5,3\na,8,12,4\nb,16,18,14\n",
       rows},
      {head + "(1 + 1) * 2 { k = concat(k, \"\"), n = count() }", "a,1\nab,2\naba,3\nabaa,4\nbaab,4\n", rows},
      {head + "9 by odd = n % 2 { n = max(n) } | drop k", "1,1\n2,0\n4,0\n8,0\n16,0\n", rows},
  });
}

TEST_F(Reference, RollingOverTimeLeavesOutItsFarEndAndLaterTies) {
  expect_outcomes({
      {"input t { s: i64?, n: i64 }\noutput o = t | set { ts = time(\"2020-01-01\") + s * 1s } | sort ts\n"
       "  | rolling ts size 10s { total = sum(n) } | select { total }",
       "1\n2\n4\n12\n28\n48\n",
       {"s,n\n,1\n,2\n0,4\n0,8\n9,16\n10,32\n"}},
  });
}

TEST_F(Reference, APipelineMayBeNamedRolling) {
  expect_outcomes({
      {"pipeline rolling(by: i64) = set { i = i + by }\noutput o = range i in 0..2 | rolling((5)) | rolling (2) { i = "
       "sum(i) }",
       "5\n11\n"},
  });
}

}  // namespace
}  // namespace cleave::reference
