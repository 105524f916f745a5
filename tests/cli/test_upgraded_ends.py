"""`--upgrade` of jobs with topics and replies, and what it tells a late row."""

from __future__ import annotations

import json

from services import ROWS, ServiceTest
from test_kafka_live import SAVED, LiveTest
from topics import rows

TOTALS = """input rows { key: str, n: i64 }
let totals = rows | scan by key with { total = 0 } { total = total + n }
output out = totals | select { key, total }
"""


class Topics(LiveTest):
    def test_a_job_between_topics_loses_and_repeats_nothing(self) -> None:
        topic, out = self.mock.create("rows", 2), self.mock.create("out", 1)
        line = f"run job.clv --in {topic} {SAVED} --shards 1 --resume --upgrade --out {out}"
        tenfold = TOTALS.replace("+ n", "+ 10 * n")
        wider = tenfold.replace("n: i64", "n: i64, note: str?").replace("key, total", "key, total, note")
        # The third program replays what the second had delivered, and the last starts the output afresh.
        steps = [(TOTALS, "", self.stop), (tenfold, "", self.kill_launcher),
                 (tenfold + "let unused = rows", "", self.stop), (wider, "", self.stop), (wider, "?key=key", self.stop)]
        for count, (program, options, end) in enumerate(steps):
            self.write("job.clv", program)
            self.put("rows", count % 2, rows(("a", 1)))
            job = self.start(line + options)
            self.wait_until(lambda: len(self.consume("out")) > count or job.poll() is not None)
            end(job)
        written = [json.loads(row) for row in self.consume("out")]
        self.assertEqual([(row["total"], "note" in row) for row in written],
                         [(1, False), (11, False), (21, False), (31, True), (41, True)])
        self.assertEqual(self.consume("out", "%k")[-2:], ["", "a"])


class Replies(ServiceTest):
    def test_replies_may_become_rows_for_all_and_back(self) -> None:
        self.write("job.clv", """input rows { caller: i64, n: i64 }
            output out = rows | scan with { total = 0 } { total = total + n } | select { caller, total }""")
        to_all = "--in tcp://127.0.0.1:0?client=caller&header=no --resume --out tcp://127.0.0.1:0"
        replies = f"{to_all}?to=caller&header=no"
        self.serve(replies)
        self.send("1\n" * 3)
        self.client.close()
        self.stop()
        self.serve(f"{to_all} --upgrade")
        self.send("10\n")
        with self.connect("out") as client, client.makefile() as reader:
            self.assertRegex(reader.readline() + reader.readline(), r"\Acaller,total\n\d+,13\n")
        self.stop()
        self.serve(f"{to_all} --upgrade")
        self.send("100\n")
        self.assertIn("rows were still waiting for a reader", self.stop())
        self.launch(f"{replies} --upgrade")
        self.assertIn("the rows that output `out` has yet to deliver", self.ends(2))
        self.serve(f"{replies} --upgrade=drop")
        self.send("1000\n")
        with self.client.makefile() as reader:
            self.assertEqual(reader.readline(), "1113\n")
        self.crash()
        self.serve(f"{to_all} --upgrade")
        with self.connect("out") as client, client.makefile() as reader:
            self.assertRegex(reader.readline() + reader.readline(), r"\Acaller,total\n\d+,1113\n")
        self.stop()


class LateRows(ServiceTest):
    def test_the_error_names_the_watermark_and_no_time_that_was_made_up(self) -> None:
        line = "run job.clv --in=-?live=yes&header=no --shards 1 --checkpoint saved --resume --upgrade"
        for allowance, text in (0, "11,1\n"), (60, "5,1\n"):
            self.write("job.clv", ROWS.replace("- 0", f"- {allowance}") + "output out = rows | sort t")
            said = self.cleave(line, text).err
        self.assertIn("its `t` is 5, and the watermark, with its allowance of 60, has reached 11;", said)
