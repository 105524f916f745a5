"""What the planner finds that an input's rows must meet to matter, and the row groups that are skipped for it."""

from __future__ import annotations

import json
import random

from peers import PeerTest
from support import CommandTest

FIELDS = "n: i64, small: i32, x: f64?, s: str?, t: time, ok: bool?, price: decimal(2)"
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
    'where starts_with(s, "ab") and x is not null': 'x is not null and starts_with(s, "ab")',
    "where not (x < 1.5)": "x >= 1.5 or is_nan(x)",
    "where n > 1.5 and small <= 2.5": "n > 1 and small <= 2",
    "where n == 1.5": "false",
    "where price <= 0.06 + 0.01 and price > -3": "price <= 0.07 and price > -3.00",
    "where year(t) == 2024": 't >= time("2024-01-01T00:00:00Z") and t < time("2025-01-01T00:00:00Z")',
    "where year(t) > 1969": 't >= time("1970-01-01T00:00:00Z")',
    "where not ok": "ok == false",
    "where EVERYTHING or large(n)": "n > 20",
    "where if ok then n > 1 else false": "ok == true and n > 1",
    "where n > 1 and len(s) > 2": "n > 1",
    "select { k = n, high = x > 3 } | where high and k < 0": "n < 0 and x > 3",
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
    'where year(t, "Asia/Tokyo") == 2024',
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
        text = self.cleave("plan job.clv").out
        self.assertIn("Input rows: may skip row groups in which no row has n > 5 or n < 1\n", text)

    def test_only_an_inner_join_lets_its_right_side_skip(self) -> None:
        head = "input a { k: i64 }\ninput b { k: i64, v: i64 }\noutput o = a | "
        self.assertEqual(self.wanted(head + "join b on k | where v > 1"), {"b": "v > 1"})
        self.assertEqual(self.wanted(head + "lookup b on k else { v = 2 } | where v > 1"), {})

    def test_any_row_may_move_a_watermark(self) -> None:
        program = "input rows { n: i64, t: time } watermark t - 1s\noutput o = rows | where n > 1"
        self.assertEqual(self.wanted(program), {})


MIXED = "n: i64?, u: i64, x: f64?, s: str?, t: time, price: decimal(3), ok: bool"
CONSTANTS = {
    "n": ["-3", "0", "2", "1.5"],
    "u": ["0", "2147483648", "4294967295"],
    "x": ["0.0", "-0.0", "1.5", "-1"],
    "s": ['""', '"a"', '"é"', '"zz"'],
    "t": ['time("1970-01-01")', 'time("1969-12-31T23:59:59.999999Z")'],
    "price": ["-0.01", "0", "2.56"],
    "ok": ["true", "false"],
}


def random_filter(rng: random.Random, depth: int) -> str:
    if depth > 0 and rng.random() < 0.7:
        left, right = random_filter(rng, depth - 1), random_filter(rng, depth - 1)
        return rng.choice([f"({left} and {right})", f"({left} or {right})", f"not ({left})"])
    if rng.random() < 0.2:
        return rng.choice(["n is null", "x is not null", "is_nan(x)", 'starts_with(s, "z")', 'starts_with(s, "é")'])
    field = rng.choice(list(CONSTANTS))
    return f"{field} {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {rng.choice(CONSTANTS[field])}"


class RowGroups(PeerTest):
    def rows_read(self, line: str) -> tuple[str, int]:
        status, out, err = self.cleave(f"run {line} --shards 2 --report report.json")
        self.assertEqual(status, 0, err)
        return out, sum(worker["rows_in"] for worker in json.loads(self.read("report.json"))["workers"])

    def test_skipping_changes_no_result(self) -> None:
        self.python("""
            import random
            rng, count = random.Random(1), 120
            def column(kind, *values):
                return pa.array([rng.choice(values) for _ in range(count)], kind)
            prices = [decimal.Decimal(text) for text in ("-0.01", "0.00", "1.28", "2.56")]
            pq.write_table(pa.table({
                "id": range(count),
                "n": column(pa.int8(), None, -3, 0, 2),
                "u": column(pa.uint32(), 0, 2 ** 31, 2 ** 32 - 1),
                "x": column(pa.float32(), None, float("nan"), -0.0, 0.0, 1.5),
                "s": column(pa.string(), None, "", "a", "é", "éa", "z" * 5000),
                "t": column(pa.timestamp("ns"), -1001, -1, 0, 999),
                "price": column(pa.decimal128(20, 2), *prices),
                "ok": column(pa.bool_(), True, False),
            }), "mixed.parquet", row_group_size=2)""")
        rng, count = random.Random(2), 40
        inputs = "".join(f'input i{n} {{ id: i64, {MIXED} }} from "mixed.parquet"\n' for n in range(count))
        parts = [f"(i{n} | where {random_filter(rng, 2)} | select {{ filter = {n}, id }})" for n in range(count)]
        self.write("job.clv", f"{inputs}let all = {parts[0]}\noutput o = all | union {' | union '.join(parts[1:])}")
        out, rows = self.rows_read("job.clv")
        self.assertEqual(out, self.cleave("run job.clv --reference").out)
        self.assertLess(rows, 0.85 * self.rows_read("job.clv --disable skip")[1])

    def test_groups_and_folders_are_skipped_unless_they_may_have_a_bad_row(self) -> None:
        self.python("""
            import os
            for year in (2023, 2024):
                os.makedirs(f"lake/year={year}")
                table = pa.table({"n": range(100), "v": [2 ** 40 if n == 5 else n for n in range(100)],
                                  "w": [None if n == 15 else n for n in range(100)]})
                pq.write_table(table, f"lake/year={year}/a.parquet", row_group_size=10)
            pq.write_table(table, "bare.parquet", row_group_size=10, write_statistics=["n"])""")

        def job(fields: str, test: str = "n >= 98") -> str:
            self.write("job.clv", f"input rows {{ n: i64, {fields} }}\noutput o = rows | where {test} | select {{ n }}")
            return "job.clv --in"

        self.assertEqual(self.rows_read(job("v: i64, w: i32?") + " lake"), ("n\n98\n99\n98\n99\n", 20))
        self.assertEqual(self.rows_read("job.clv --in lake --disable skip"), ("n\n98\n99\n98\n99\n", 200))
        self.assertEqual(self.rows_read("job.clv --in bare.parquet"), ("n\n98\n99\n", 100))
        self.assertEqual(self.rows_read(job("year: i64", "year == 2024 and n < 1") + " lake"), ("n\n0\n", 10))
        for fields, place in [("v: i32, year: i64", ":6: error: .*`v`"), ("w: i64, year: i64", ":16: error: .*`w`")]:
            status, _, err = self.cleave(f"run {job(fields, 'n >= 98 and year == 2024')} lake")
            self.assertEqual(status, 1)
            self.assertRegex(err, "year=2023/a.parquet" + place)
