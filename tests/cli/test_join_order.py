"""What the planner learns of its inputs, and how it arranges joins and groups by that."""

from __future__ import annotations

import gzip
import json
import re

from support import CommandTest

SALES = 24000
HEAD = """
input sales { id: i64, shop: i64, item: i64, day: i64 }
input shops { shop: i64, town: str }
input items { item: i64, kind: i64 }
"""
SOURCES = {"sales": "sales.csv", "shops": "shops.csv", "items": "items.csv"}


class JoinOrder(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.sales = [(i, i * 7 % 50, i * 13 % 1000, i // 240) for i in range(SALES)]
        self.write("sales.csv", "id,shop,item,day\n" + "".join("%d,%d,%d,%d\n" % row for row in self.sales))
        self.write("shops.csv", "shop,town\n" + "".join(f"{shop},t{shop % 5}\n" for shop in range(60)))
        self.write("items.csv", "item,kind\n" + "".join(f"{item},{item % 100}\n" for item in range(1000)))

    def succeed(self, command: str, steps: str, options: str = "", stdin: str | None = None, **sources: str) -> str:
        self.write("job.clv", f"{HEAD}output o = {steps}\n")
        bound = " ".join(f"--in {name}={file}" for name, file in (SOURCES | sources).items() if name in steps)
        outcome = self.cleave(f"{command} job.clv {bound} --shards 2 {options}", stdin)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.out

    def choices(self, steps: str, options: str = "", **sources: str) -> dict[str, str]:
        plan = json.loads(self.succeed("plan", steps, f"--format json {options}", **sources))
        return {choice["what"]: choice["why"] for choice in plan["choices"]
                if choice["rule"] in ("order-joins", "build-side", "push-groups")}

    def estimated_sales(self, source: str, steps: str = "") -> int:
        choices = self.choices(f"shops | join (sales {steps}) on shop", sales=source)
        why = choices["`join` holds shops, and sales passes by"]
        return int(re.findall(r"\d+", why)[1])

    def test_rows_and_filters_are_estimated_in_every_format(self) -> None:
        self.write("copy.clv", HEAD + "output o = sales")
        for sink in ("sales.parquet", "sales.jsonl", "parts.csv/"):
            self.assertEqual(self.cleave(f"run copy.clv --in sales=sales.csv --out {sink} --shards 3").status, 0)
        for source in ("sales.csv", "sales.parquet", "sales.jsonl", "parts.csv/"):
            for steps, rows in (("", SALES), ("| where item % 4 == 1", SALES / 4), ("| where day >= 70", SALES * 0.3)):
                with self.subTest(source=source, steps=steps):
                    self.assertAlmostEqual(self.estimated_sales(source, steps) / rows, 1, delta=0.3)

    def test_a_side_with_a_hot_key_is_not_held(self) -> None:
        rows = range(150000)
        self.write("shops.csv", "shop,town\n" + "".join(f"{shop},{'t' * 120}\n" for shop in rows))
        for hot, choices in (False, ["`join` holds sales, and shops passes by"]), (True, []):
            sales = (f"{i},{7 if hot and i % 10 else i},0,0\n" for i in rows)
            self.write("sales.csv", "id,shop,item,day\n" + "".join(sales))
            self.assertEqual(list(self.choices("sales | join shops on shop | select { id, town }")), choices)

    def test_a_packed_file_is_estimated_roughly(self) -> None:
        self.write("sales.csv.gz", "").write_bytes(gzip.compress(self.read("sales.csv").encode()))
        self.assertAlmostEqual(self.estimated_sales("sales.csv.gz") / SALES, 1, delta=0.8)

    def test_a_pipe_is_left_for_the_job(self) -> None:
        steps = "shops | join sales on shop | group { n = count(), last = max(id) }"
        answer = self.succeed("run", steps, stdin=self.read("sales.csv"), sales="-")
        self.assertEqual(answer, f"n,last\n{SALES},{SALES - 1}\n")

    def test_a_bad_input_is_reported_by_the_job_alone(self) -> None:
        self.write("sales.csv", self.read("sales.csv").replace("\n3,", "\nthree,", 1))
        self.write("broken.parquet", "PAR1" + "x" * 300000 + "PAR1")
        for source, place in (("sales.csv", "sales.csv:5:"), ("broken.parquet", "broken.parquet: error:")):
            self.succeed("plan", "shops | join sales on shop", sales=source)
            outcome = self.cleave(f"run job.clv --in sales={source} --in shops=shops.csv --shards 2")
            self.assertEqual(outcome.status, 1)
            self.assertIn(place, outcome.err)

    def test_the_join_that_drops_most_rows_comes_first(self) -> None:
        steps = "shops | join sales on shop | join (items | where kind == 3) on item | select { id, town }"
        self.assertIn("`join` holds items, and sales passes by", self.choices(steps))
        self.assertEqual(self.choices(steps, "--disable order-joins --disable build-side"), {})
        expected = "".join(f"{id},t{shop % 5}\n" for id, shop, item, _ in self.sales if item % 100 == 3)
        self.assertEqual(self.succeed("run", steps), "id,town\n" + expected)

    def test_a_good_order_is_kept(self) -> None:
        self.assertEqual(self.choices("sales | join (items | where kind == 3) on item | join shops on shop"), {})

    def test_a_test_goes_where_there_are_few_rows(self) -> None:
        steps = 'sales | join items on item | within (shops | where town == "t0") on kind == shop'
        self.assertIn("`within` tests items", self.choices(steps))

    def test_counts_are_taken_before_a_left_join(self) -> None:
        steps = "shops | join sales on shop else null"
        steps += " | group by shop { rows = count(), sold = count(id), last = max(id) }"
        self.assertIn("sales is grouped by shop before the `join`", self.choices(steps))
        last = {shop: id for id, shop, _, _ in self.sales}
        expected = "".join(f"{shop},480,480,{last[shop]}\n" if shop in last else f"{shop},1,0,\n" for shop in range(60))
        self.assertEqual(self.succeed("run", steps), "shop,rows,sold,last\n" + expected)
        self.assertEqual(self.choices(steps, "--disable push-groups"), {})
        self.assertEqual(self.choices(steps.replace("max(id)", "sum(id)")), {})
