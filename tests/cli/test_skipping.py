"""What the planner finds that an input's rows must meet to matter."""

from __future__ import annotations

import json

from support import CommandTest

FIELDS = "n: i64, small: i32, x: f64?, s: str?, t: time, ok: bool?"
HEAD = """
param LIMIT = 10
param SINCE = time("2024-01-01")
param EVERYTHING = false
fn large(v: i64) = v > 2 * LIMIT
let keys = range n in 0..3 | set { m = n }
"""

FOUND = {
    "where n > LIMIT": "n > 10",
    "where 5 >= n and small != 2": "n <= 5 and small != 2",
    'where t >= SINCE and t < time("2024-01-01") + 36h':
        't >= time("2024-01-01T00:00:00Z") and t < time("2024-01-02T12:00:00Z")',
    'where s == "b" or s == "a" or s is null': 's in ("a", "b") or s is null',
    'where not (s == "b" or s == "a")': 'not (s in ("a", "b"))',
    'where starts_with(s, "ab") and x is not null': 'starts_with(s, "ab") and x is not null',
    "where not (x < 1.5)": "x >= 1.5 or is_nan(x)",
    "where n > 1.5 and small <= 2.5": "n > 1 and small <= 2",
    "where n == 1.5": "false",
    "where not ok": "ok == false",
    "where EVERYTHING or large(n)": "n > 20",
    "where if ok then n > 1 else false": "ok == true and n > 1",
    "where n > 1 and len(s) > 2": "n > 1",
    "select { k = n, high = x > 3 } | where high and k < 0": "x > 3 and n < 0",
    "set { n = small } | where n > 1": "small > 1",
    "where n > 1 | set { m = n + 1 } | where small > 2": "n > 1",
    "where x > 1 and n + 1 > 2": "x > 1 or x is null",
    "sort x | explode i in 0..n | where n > 1 and i > 2": "n > 1",
    "group by n { c = count() } | where n > 1 and c > 2": "n > 1",
    "number i by s | where s == \"a\" and n > 1": 's == "a"',
    "where n > 1 | take 5": "n > 1",
    "join keys on n | where x > 1 and m > 1": "x > 1",
    "lookup keys on n else drop | where x > 1": "x > 1",
    "without keys on n | where x > 1": "x > 1",
    "select { n, m = n } | union keys | where m > 1": "n > 1",
}
NOT_FOUND = [
    "where n > 1 or len(s) > 2",
    "where n + 1 > 2 and x > 1",
    "set { m = n + 1 } | where n > 1",
    'where t > time("no time")',
    "set { n = len(s) } | where n > 1",
    "assert small > 0 | where n > 1",
    "number i | where n > 1",
    "take 5 | where n > 1",
    "take 5 by s | where n > 1",
    "scan with { top = 0 } { top = max(top, n) } | where n > 1",
    "group by s { n = max(n) } | where n > 1",
    "lookup keys on n | where x > 1",
    'explode part in split(s, s) | where n > 1',
]


class Conditions(CommandTest):
    def wanted(self, program: str, options: str = "") -> dict[str, str]:
        self.write("job.clv", program)
        outcome = self.cleave(f"plan job.clv --format json {options}")
        self.assertEqual(outcome.status, 0, outcome.err)
        return {entry["input"]: entry["wanted"] for entry in json.loads(outcome.out)["skipping"]}

    def test_filters_are_followed_back_as_far_as_no_other_row_can_matter(self) -> None:
        pipelines = [*FOUND, *NOT_FOUND]
        found = self.wanted(HEAD + "".join(f"input i{n} {{ {FIELDS} }}\noutput o{n} = i{n} | {steps}\n"
                                           for n, steps in enumerate(pipelines)))
        for n, steps in enumerate(pipelines):
            with self.subTest(steps):
                self.assertEqual(found.get(f"i{n}"), FOUND.get(steps))

    def test_every_reader_counts(self) -> None:
        program = "input rows { n: i64 }\noutput low = rows | where n < 1\noutput high = rows | where n > 5\n"
        self.assertEqual(self.wanted(program), {"rows": "n > 5 or n < 1"})
        self.assertEqual(self.wanted(program + "output all = rows | group { c = count() }"), {})
        self.assertEqual(self.wanted(program, "--disable skip"), {})
        self.assertIn("Input rows: may skip row groups in which no row has n > 5 or n < 1", self.cleave("plan job.clv").out)

    def test_only_an_inner_join_lets_its_right_side_skip(self) -> None:
        head = "input a { k: i64 }\ninput b { k: i64, v: i64 }\noutput o = a | "
        self.assertEqual(self.wanted(head + "join b on k | where v > 1"), {"b": "v > 1"})
        self.assertEqual(self.wanted(head + "lookup b on k else { v = 2 } | where v > 1"), {})

    def test_any_row_may_move_a_watermark(self) -> None:
        self.assertEqual(self.wanted("input rows { n: i64, t: time } watermark t - 1s\noutput o = rows | where n > 1"), {})
