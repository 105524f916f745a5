"""Loops over the spans of a stream: what only real processes, signals and memory can show."""

from __future__ import annotations

import json
import signal
import time
from pathlib import Path

from support import CommandTest, Job, pipe_in, workers_of

TICKING = """input rows { at: i64, counts: bool } watermark at - 0
let counted = rows | where counts
loop tick over counted by at every 10 with total = (range n in 0..1) {
  let now = total | lookup (counted | group { fresh = count() }) | select { n = n + fresh }
  emit totals = now
  repeat if now
  next total = now
}
output totals
"""
ECHO = """input rows {{ at: i64, text: str }} {watermark}
loop tick over rows by at every 1000 with unused = (range n in 0..1) {{
  emit sizes = rows | group {{ n = count(), last = substr(last(text), 90, 10) }}
  next unused = unused
}}
output sizes
"""
LIVE = "run job.clv --in rows=-?live=yes --out out.csv --shards 2"


def cpu_ticks(job: Job) -> int:
    """Of its workers, in hundredths of a second."""
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in workers_of(job)]
    assert fields
    return sum(int(one[11]) + int(one[12]) for one in fields)


class LiveLoops(CommandTest):
    def feed(self, job: Job, rows: str, awaited: str) -> None:
        pipe_in(job, rows)
        self.await_file("out.csv", awaited)

    def test_an_idle_loop_sleeps_and_a_drain_stops_its_timer(self) -> None:
        self.write("job.clv", TICKING)
        job = self.start(LIVE)
        self.feed(job, "at,counts\n5,true\n31,true\n", "tick,n\n0,1\n10,1\n20,1\n")
        before = cpu_ticks(job)
        time.sleep(0.3)
        self.assertLess(cpu_ticks(job) - before, 10)
        job.send_signal(signal.SIGTERM)
        self.assertEqual(self.await_exit(job).status, 0)
        self.assertEqual(self.read("out.csv"), "tick,n\n0,1\n10,1\n20,1\n30,2\n")

    def test_a_row_that_is_filtered_out_still_moves_the_timer(self) -> None:
        self.write("job.clv", TICKING)
        job = self.start(LIVE)
        self.feed(job, "at,counts\n5,true\n25,false\n", "tick,n\n0,1\n10,1\n")
        job.send_signal(signal.SIGINT)
        self.assertEqual(self.await_exit(job).status, 0)
        self.assertEqual(self.read("out.csv"), "tick,n\n0,1\n10,1\n")

    def test_a_drain_stops_the_timer_of_a_loop_that_waited_for_it(self) -> None:
        self.write("job.clv", TICKING.replace(" watermark at - 0", "") + "output rows")
        job = self.start("run job.clv --in rows=-?live=yes --out rows=out.csv --out totals=ticks.csv --until-end")
        self.feed(job, "at,counts\n21,true\n5,true\n", "at,counts\n21,true\n5,true\n")
        job.send_signal(signal.SIGTERM)
        self.assertEqual(self.await_exit(job).status, 0)
        self.assertEqual(self.read("ticks.csv"), "tick,n\n0,1\n10,1\n20,2\n")

    def test_a_drained_job_resumes_with_its_timer_set(self) -> None:
        self.write("job.clv", TICKING)
        job = self.start(f"{LIVE} --checkpoint saved --checkpoint-every 20ms --on-stop drain")
        self.feed(job, "at,counts\n5,true\n12,true\n", "tick,n\n0,1\n")
        job.send_signal(signal.SIGTERM)
        self.assertEqual(self.await_exit(job).status, 0)
        self.assertEqual(self.read("out.csv"), "tick,n\n0,1\n10,2\n")
        job = self.start(f"{LIVE.replace('2', '3')} --checkpoint saved --checkpoint-every 20ms --resume")
        self.feed(job, "at,counts\n13,true\n40,true\n", "tick,n\n0,1\n10,3\n20,3\n30,3\n")
        job.send_signal(signal.SIGTERM)
        self.assertEqual(self.await_exit(job).status, 0)
        self.assertEqual(self.read("out.csv"), "tick,n\n0,1\n10,3\n20,3\n30,3\n")

    def test_what_would_wait_for_the_end_is_refused(self) -> None:
        plain = ECHO.format(watermark="watermark at - 0")
        for program, message in [
            (ECHO.format(watermark=""), "`loop` would wait(.|\n)*give the input `rows` a watermark on `at`"),
            (plain.replace("output sizes", "output unused"), "below its loop, `unused` would wait(.|\n)*`emit`"),
            (plain.replace("range n in 0..1", "rows | take 1"), "`loop` would wait(.|\n)*only the stream that"),
        ]:
            self.write("job.clv", program)
            outcome = self.cleave(LIVE, "at,text\n")
            self.assertEqual(outcome.status, 2, outcome.err)
            self.assertRegex(outcome.err, message)

    def test_carried_rows_come_at_the_end(self) -> None:
        self.write("job.clv", TICKING.replace("output totals", "output total").replace("repeat if now", ""))
        outcome = self.cleave(f"{LIVE} --until-end", "at,counts\n5,true\n6,true\n31,true\n")
        self.assertEqual((outcome.status, self.read("out.csv")), (0, "n\n3\n"), outcome.err)


class LoopsOverFiles(CommandTest):
    def test_a_timer_that_never_stops_fails_the_run(self) -> None:
        self.write("job.clv", """param LAST = 0
            let rows = range at in 0..1
            loop tick over rows by at every 1 with one = rows { repeat if one | where tick < LAST next one = one }
            output one""")
        outcome = self.cleave("run job.clv --shards 1 --set LAST=1000001")
        self.assertEqual(outcome.status, 1)
        self.assertIn("job.clv:3:13: error: `repeat if` still has rows a million rounds after", outcome.err)

    def test_waiting_rows_spill(self) -> None:
        count = 400_000
        self.write("job.clv", ECHO.format(watermark=""))
        self.write("rows.csv", "at,text\n" + "".join(f"{-row % 4000},{row:0100}\n" for row in range(count)))
        outcome = self.cleave("run job.clv --in rows.csv --shards 1 --memory 64MiB --report report.json")
        lasts = {0: count - 1, 1000: count - 1000, 2000: count - 2000, 3000: count - 3000}
        expected = "".join(f"{at},100000,{row:010}\n" for at, row in lasts.items())
        self.assertEqual(outcome.out, "tick,n,last\n" + expected, outcome.err)
        self.assertGreater(json.loads(self.read("report.json"))["workers"][0]["spilled_bytes"], 0)
