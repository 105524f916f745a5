"""`--skip-failures`, the first skipped rows of a live job, and state that can grow for ever."""

from __future__ import annotations

import json
import os
import select
import shutil

from support import PATIENCE, CommandTest, Job, pipe_in
from test_samples import SAMPLES

SHARES = """input bills { who: str, parts: i64, at: i64 } watermark at - 0
output shares = bills
  | scan by who with { n = 0 } { n = n + 1 }
  | select { n, share = 60 // parts }
"""
HEADER = "who,parts,at\n"
LIVE = "input e { k: str, ts: time, on: bool } watermark ts - 1m\ninput t { k: str, v: i64 }\noutput o = e\n"


class FailingRowsTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("shares.clv", SHARES)
        self.write("bills.csv", HEADER + "a,2,1\na,0,2\na,3,3\n")
        self.said = ""

    def await_said(self, job: Job, text: str) -> None:
        assert job.stderr is not None
        while text not in self.said:
            self.assertTrue(select.select([job.stderr], [], [], PATIENCE)[0], f"{text!r} is not in {self.said!r}")
            more = os.read(job.stderr.fileno(), 4096).decode()
            self.assertTrue(more, f"{text!r} is not in {self.said!r}")
            self.said += more

    def test_the_error_advises_the_flag_which_counts_and_lists_the_row(self) -> None:
        line = "run shares.clv --in bills.csv"
        self.assertIn("or pass --skip-failures", self.cleave(line).err)
        for how in "--reference", "--shards 2":
            outcome = self.cleave(f"{line} {how} --skip-failures --rejects rejects.jsonl --report report.json")
            said = "warning: skipped 1 failing row; see rejects.jsonl\n"
            self.assertEqual(outcome, (0, "n,share\n1,30\n3,20\n", said))
            self.assertEqual(json.loads(self.read("report.json"))["failed_rows"], 1)
            row = json.loads(json.loads(self.read("rejects.jsonl"))["text"])
            self.assertEqual(row, {"who": "a", "parts": 0, "at": 2, "n": 2})

    def test_verify_skips_too(self) -> None:
        outcome = self.cleave("verify shares.clv --in bills.csv --shards 2 --skip-failures")
        self.assertIn("the same as the reference (2 rows, with 1 failing row skipped)", outcome.out)

    def test_a_live_job_reports_the_first_of_each_kind_at_once(self) -> None:
        job = self.start("run shares.clv --in -?live=yes&bad=skip&late=skip --shards 2 --skip-failures")
        assert job.stdin is not None
        job.stdin.write(HEADER)
        for rows, kind in ("a,0,5\n", "failing"), ("a,x,6\n", "bad"), ("a,1,1\n", "late"):
            pipe_in(job, 2 * rows)
            self.await_said(job, f"skipped a {kind} row")
        self.assertEqual(self.said.count("later ones are only counted"), 3)
        self.assertIn("warning: shares.clv:3:5: `scan` keeps a state for each key, so its state can grow", self.said)
        self.assertEqual(self.finish(job).err.count("warning: skipped 2 "), 3)

    def test_a_job_that_an_earlier_version_stored_can_skip(self) -> None:
        """Its scan overflows on the first of two rows for one key."""
        for sample in SAMPLES / "format1/live", SAMPLES / "format2/live":
            self.folder = shutil.copytree(sample, self.temporary.with_name(sample.parent.name))
            recipe = json.loads(self.read("sample.json"))
            more = f"80,a,{2**63 - 1},,2020-01-01T05:00:00\n81,a,1,,2020-01-01T05:01:00\n"
            line = f"{recipe['arguments']} --skip-failures"
            self.assertEqual(self.cleave(f"{line} --reference", recipe["whole_input"] + more).status, 0)
            expected = self.read("timely.jsonl")
            shutil.copy(sample / "timely.jsonl", self.folder)
            shutil.copy(sample / "windows.jsonl", self.folder)
            outcome = self.cleave(f"{line} --checkpoint state --resume --shards 2", recipe["resumed_input"] + more)
            self.assertIn("skipped 1 failing row", outcome.err)
            self.assertEqual(self.read("timely.jsonl"), expected)


class GrowthTest(CommandTest):
    def growing(self, steps: str, more: str = "?live=yes") -> list[dict[str, object]]:
        self.write("p.clv", f"{LIVE}  | {steps}\n")
        self.write("e.csv", "k,ts,on\n")
        outcome = self.cleave(f"plan p.clv --in e=e.csv{more} --format json")
        self.assertEqual(outcome.err, "")
        return list(json.loads(outcome.out)["growing"])

    def test_plan_names_what_never_forgets(self) -> None:
        for steps, what, cure in [
            ("scan by k with { n = 0 } { n = n + 1 }", "`scan` keeps a state for each key", "`until`"),
            ("rank r on ts by k", "`rank` keeps a state for each key", "watermark"),
            ("select { k } | distinct", "`distinct` keeps each different row", "watermark"),
            ("quorum 2 by k", "`quorum` keeps each key", "`of`"),
            ("rolling 3 by k { n = count() }", "`rolling` keeps the last rows of each key", "`size`"),
            ("join (e | select { k }) on k", "`join` keeps the rows of both sides", "both sides"),
            ("group by k { n = count() }", "`group` keeps a state for each key", "`window`"),
        ]:
            with self.subTest(steps):
                [entry] = self.growing(steps, "?live=yes --until-end")
                self.assertEqual((entry["line"], entry["what"]), (4, what))
                self.assertIn(cure, str(entry["cure"]))
        text = self.cleave("plan p.clv --in e.csv?live=yes --until-end").out
        self.assertIn("grow for ever\n  line 4    `group`", text)

    def test_plan_raises_no_false_alarm(self) -> None:
        self.assertEqual(self.growing("number n by k", ""), [])
        for steps in [
            "sort ts | scan by k with { n = 0 } { n = n + 1 } until ts + 1h",
            "number n by k, hour = truncate(ts, 1h)",
            "number n by on",
            "take 9 | number n by k",
            "distinct",
            "quorum 2 of 3 by k",
            "window ts every 1m by k { n = count() } | sort window_start, n | take 1 by window_start",
            "sort ts | rolling ts size 1h by k { n = count() }",
            "join (e | select { ts }) on ts",
            "join (e | select { k, later = ts }) on k, ts in later - 1m..later",
            "lookup t on k | join (t | select { v }) on v",
        ]:
            with self.subTest(steps):
                self.assertEqual(self.growing(steps), [])
