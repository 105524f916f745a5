"""`cleave plan --after PASS`."""

from __future__ import annotations

import re
from pathlib import Path

from support import CommandTest

MANUAL = Path(__file__).resolve().parents[2] / "docs/internals/passes.md"

TOP = """input rows { key: str, n: i64, note: str }
output top = rows | sort n desc | take 3 | select { key }
"""

# The guard that keeps the inner loop's `lookup` from failing in no round shares the bound, which binds variables.
SHARED_BOUND = """fn square(v: i64) = v * v
input rows { n: i64 }
loop i in 0..2 with outer = rows {
  loop j in 0..square(i + 1) + sum(k for k in 0..i) with inner = outer {
    next inner = inner | union (rows | lookup rows on n)
  }
  next outer = inner
}
output outer
"""


class PlanAfterTest(CommandTest):
    def graph(self, options: str, program: str = TOP) -> str:
        self.write("job.clv", program)
        outcome = self.cleave(f"plan job.clv {options}")
        self.assertEqual((outcome.status, outcome.err), (0, ""))
        return outcome.out

    def test_it_stops_after_the_pass_that_is_named(self) -> None:
        self.assertNotIn("limit 3", self.graph("--after sort-outputs"))
        self.assertIn("limit 3", self.graph("--after limit-sorts"))
        self.assertNotIn("exchange", self.graph("--after pin"))
        self.assertIn("route gather, combined", self.graph("--after place-exchanges"))

    def test_a_disabled_pass_changes_nothing(self) -> None:
        self.assertEqual(self.graph("--after limit-sorts --disable combine"), self.graph("--after sort-outputs"))

    def test_the_sources_inform_the_passes(self) -> None:
        self.assertIn("live", self.graph("--after mark-live --in rows=rows.csv?live=yes --until-end"))
        self.assertNotIn("live", self.graph("--after mark-live"))

    def test_an_unknown_name_lists_the_passes_of_the_manual(self) -> None:
        self.write("job.clv", TOP)
        outcome = self.cleave("plan job.clv --after prnue")
        table = MANUAL.read_text().partition("| Passes | Work |")[2].partition("\n\n")[0]
        names = ", ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)).replace("`", "")
        self.assertEqual((outcome.status, outcome.out, outcome.err),
                         (2, "", f"error: --after: no pass is named `prnue`; choose from {names}\n"))

    def test_a_large_stencil_in_a_select_becomes_a_kernel(self) -> None:
        program = """param N = 4000
input rows { a: f64[N] }
output smooth = rows | select { b = [a[(i - 1) % N] + a[(i + 1) % N] for i in 0..N] }
"""
        self.assertIn("in 1..3999", self.graph("--after split-edges", program))
        self.assertNotIn("kernel", self.graph("--after split-edges --set N=10", program))

    def test_a_bound_that_binds_variables_may_be_shared(self) -> None:
        self.assertEqual(self.graph("--after prune-exchanges", SHARED_BOUND).count("for k in"), 3)
