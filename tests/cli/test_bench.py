"""`cleave bench`. Nothing here depends on how long a run takes."""

from __future__ import annotations

import json
import os
import re
from typing import Any
from xml.etree import ElementTree

import browser
from support import ROWS, CommandTest

RUNNING = """input rows { key: str, n: i64 }
output running = rows | scan by key with { total = 0 } { total = total + n }
"""
TWO_PLACES = """process tally
input rows { key: str, n: i64 }
output totals = rows | send tally | group by key { total = sum(n) }
"""
HOSTILE = "</svg><script>document.write(7)</script><img src=x>\x1b[2J\x9b"


class BenchTest(CommandTest):
    def skew(self, key: str) -> None:
        self.write("running.clv", RUNNING)
        self.write("skewed.csv", "key,n\n" + "".join(f"{key if n % 10 else n},{n}\n" for n in range(2000)))

    def bench(self, line: str, **options: Any) -> str:
        outcome = self.cleave(f"bench {line}", **options)
        self.assertEqual((outcome.status, outcome.err), (0, ""))
        return outcome.out

    def test_json_names_a_hot_key_and_projects_past_the_cores(self) -> None:
        self.skew("celebrity")
        core = {min(os.sched_getaffinity(0))}
        result = json.loads(self.bench("running.clv --in skewed.csv --repeats 2 --format json",
                                       preexec_fn=lambda: os.sched_setaffinity(0, core)))
        runs = result["runs"]
        self.assertEqual((result["rows"], result["cores"], runs[0]["speedup"]), (2000, 1, 1))
        self.assertEqual([(run["shards"], len(run["workers"]), len(run["seconds"])) for run in runs],
                         [(count, count, 2) for count in (1, 2, 4, 8)])
        self.assertEqual([run["projection"] is None for run in runs], [True, False, False, False])
        self.assertIn(result["recommended_shards"], (1, 2, 4, 8))
        (exchange,) = runs[3]["exchanges"]
        self.assertEqual((exchange["line"], exchange["key"], sum(exchange["rows_by_shard"])), (2, ["key"], 2000))
        self.assertEqual(runs[3]["busiest_shard_share"], max(exchange["rows_by_shard"]) / 2000)
        self.assertGreater(exchange["bytes"], 0)
        self.assertIn('Hot key: key = "celebrity" has', result["findings"][0])

    def exchanges(self, program: str, shards: str) -> tuple[list[list[Any]], list[str]]:
        """The exchanges at each count, and the findings."""
        self.write("job.clv", program)
        result = json.loads(self.bench(f"job.clv --shards {shards} --repeats 1 --format json"))
        return [run["exchanges"] for run in result["runs"]], result["findings"]

    def test_a_key_with_one_row_in_a_hundred_has_its_share(self) -> None:
        for hot, step in (
            ("i % 100 == 0", "scan by k with { s = 0 } { s = s + 1 } | where s < 0"),
            ("i >= 59400", "group by k { n = count() } | where n < 0"),
            ("i % 20000 < 200", "select { k } | distinct | group { n = count() }"),
        ):
            with self.subTest(step):
                program = f"output o = range i in 0..60000 | set {{ k = if {hot} then -1 else i }} | {step}"
                for exchanges in self.exchanges(program, "1,3")[0]:
                    (key,) = exchanges[0]["hot_keys"]
                    self.assertEqual(key["value"], "k = -1")
                    self.assertAlmostEqual(key["share"], 0.01, delta=0.0005)

    def test_an_uneven_member_is_named(self) -> None:
        (exchanges,), findings = self.exchanges("""cluster parts[3]
            output o = range i in 0..4000 | send parts[min(i % 10, 2)] | where i < 0 | send main""", "2")
        self.assertEqual(exchanges[0]["member_shares"], [0.1, 0.1, 0.8])
        self.assertIn("Uneven member: parts[2] gets 80% of the rows", findings[0])

    def test_one_location_varies_while_the_others_stay(self) -> None:
        self.write("two.clv", TWO_PLACES)
        for shards, expected in (
            ("tally=3,1 --shards 2", [(2, 1), (2, 3)]),
            ("main=1 --shards tally=1,2", [(1, 1), (1, 2)]),
            ("1,2 --shards tally=3", [(1, 3), (2, 3)]),
        ):
            with self.subTest(shards):
                result = json.loads(self.bench(f"two.clv --in rows.csv --repeats 1 --format json --shards {shards}"))
                places = [[worker["location"] for worker in run["workers"]] for run in result["runs"]]
                self.assertEqual([(names.count("main"), names.count("tally")) for names in places], expected)

    def test_hosts(self) -> None:
        self.write("hosts", "127.0.0.2\n127.0.0.3\n")
        self.write("shell", '#!/bin/sh\nshift\nexec sh -c "$*"\n').chmod(0o755)
        line = "totals.clv --in rows.csv --shards 1,2 --repeats 1 --hosts hosts --ssh ./shell --listen 127.0.0.1"
        result = json.loads(self.bench(f"{line} --format json"))
        self.assertEqual([worker["host"] for worker in result["runs"][1]["workers"]], ["127.0.0.2", "127.0.0.3"])

    def test_other_bytes_fail(self) -> None:
        self.library("stamp", "long stamp(long n) { return n == 2 ? getpid() : n; }\n")
        self.write("impure.clv", 'extern stamp(n: i64) -> i64 from "./stamp.so"\n'
                   "input rows { key: str, n: i64 }\noutput marked = rows | select { mark = stamp(n) }\n")
        outcome = self.cleave("bench impure.clv --in rows.csv --shards 1,2")
        self.assertEqual((outcome.status, outcome.out), (1, ""))
        self.assertIn("`marked` at 2 shards differs from that of the first run, at 1 shard, in line 3", outcome.err)

    def test_refusals(self) -> None:
        os.mkfifo(self.folder / "fifo")
        for words, status, message in (
            ("--in -", 2, "`rows` is a pipe or a device; save its rows in a file"),
            ("--in fifo", 2, "`rows` is a pipe or a device"),
            ("--in rows.csv?live=yes", 2, "`rows` is live"),
            ("--in missing.csv", 1, "missing.csv"),
            ("--in rows.csv --shards 1,,2", 2, "--shards takes a whole number from 1 to 1024, not ``"),
            ("--in rows.csv --shards 1,2 --shards main=1,2", 2, "give a list to only one --shards"),
            ("--in rows.csv --shards 1 --shards 2", 2, "set the same count"),
            ("--in rows.csv --shards main=2", 2, "every location has a fixed count"),
            ("--in rows.csv --shards nowhere=1,2", 2, "nowhere"),
            ("--in rows.csv --repeats 0", 2, "--repeats takes a whole number"),
        ):
            with self.subTest(words):
                outcome = self.cleave(f"bench totals.clv {words}", ROWS)
                self.assertEqual((outcome.status, outcome.out), (status, ""))
                self.assertIn(message, outcome.err)

    def test_the_terminal_gets_no_control_characters(self) -> None:
        self.skew(HOSTILE)
        text = self.bench("running.clv --in skewed.csv --shards 1,2 --repeats 1")
        self.assertIn("<script>", text)
        self.assertTrue(text.replace("\n", "").isprintable(), text)
        self.assertRegex(text, r"Recommended: --shards [12]\n")

    @browser.needs_chromium
    def test_the_page_keeps_a_key_as_text(self) -> None:
        self.skew(HOSTILE)
        html = self.bench("running.clv --in skewed.csv --shards 1,2 --repeats 1 --format html")
        page = browser.load(self.write("bench.html", html).as_uri())
        self.assertEqual([page.tags.count(tag) for tag in ("svg", "script", "img")], [3, 0, 0])
        self.assertEqual(sum("<script>document.write(7)" in text for text in page.texts), 3)
        charts = re.findall(r"^<svg .*?^</svg>$", html, re.MULTILINE | re.DOTALL)
        ids = [ElementTree.fromstring(chart).get("id") for chart in charts]
        self.assertEqual(ids, ["speedup", "load", "exchanges"])
