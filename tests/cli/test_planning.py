"""What `cleave plan` says of moved filters and shared work, and inputs that are read more than once."""

from __future__ import annotations

import json

from support import CommandTest

PROGRAM = """input rows { k: i64, x: i64 }
output o = rows
  | join (rows | group by k { middle = mean(x) }) on k
  | where x > middle and k < 2
  | group by k { n = count() }
"""
ANSWER = "k,n\n0,50\n1,50\n"


class PlanningTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("make.clv", "output rows = range i in 0..1000 | select { k = i % 10, x = i }")
        self.write("job.clv", PROGRAM)
        (self.folder / "lake").mkdir()
        for name in ("rows.csv", "rows.parquet", "lake/a.parquet"):
            self.cleave(f"run make.clv --reference --out {name}")

    def choices(self, rule: str, options: str) -> list[tuple[int, str]]:
        plan = json.loads(self.cleave(f"plan job.clv --format json {options}").out)
        return [(choice["line"], choice["what"]) for choice in plan["choices"] if choice["rule"] == rule]

    def test_the_plan_says_where_a_filter_went(self) -> None:
        self.assertCountEqual(self.choices("push-filters", "--in rows.parquet"),
                              [(4, "a filter on k runs before the `group` on line 3"),
                               (4, "a filter on k runs before the `join` on line 3")])
        self.assertEqual(self.choices("push-filters", "--disable push-filters"), [])

    def test_only_columns_are_read_again(self) -> None:
        for source in ("rows.parquet", "lake"):
            self.assertEqual(self.choices("share", f"--in {source}"), [(3, "rows is read 2 times")])
        for options in ("--in rows.csv", "--in rows.parquet --disable share", "--in rows.parquet?live=yes --until-end"):
            self.assertEqual(self.choices("share", options), [])

    def test_reading_again_keeps_the_answer_with_checkpoints_too(self) -> None:
        for options in ("", "--checkpoint state"):
            self.assertEqual(self.cleave(f"run job.clv --in rows.parquet --shards 2 {options}").out, ANSWER)
        self.write("o.csv", ANSWER)
        verified = self.cleave("verify job.clv --in rows.parquet --shards 2 --expect o.csv --fault kill:main@500")
        self.assertEqual(verified.status, 0, verified.err)
