"""`scan … until`: what it holds, and when it writes."""

import json
import os
import select

from support import PATIENCE, CommandTest, pipe_in

COUNTS = """input events {{ id: i64, name: str, ts: time }} watermark ts - 1s
    output o = events | sort ts | scan by {key} with {{ n = 0 }} {{ n = n + 1 }} until {rest}"""


class Timers(CommandTest):
    def workers(self, field: str) -> int:
        return sum(worker[field] for worker in json.loads(self.read("r.json"))["workers"])

    def test_an_expiry_is_written_when_the_watermark_reaches_it(self) -> None:
        self.write("job.clv", COUNTS.format(key="name", rest="ts + 5s as over | where over | select { name, n }"))
        job = self.start("run job.clv --in -?live=yes&time=unix --shards 3")
        assert job.stdin and job.stdout
        pipe_in(job, "id,name,ts\n0,a,10\n1,a,12\n2,b,18\n")
        written = ""
        while "a,2\n" not in written:
            self.assertTrue(select.select([job.stdout], [], [], PATIENCE)[0])
            written += os.read(job.stdout.fileno(), 100).decode()
        self.assertEqual((written, self.finish(job, "3,b,19\n")), ("name,n\na,2\n", (0, "b,2\n", "")))

    def test_rows_that_every_reader_drops_are_not_made(self) -> None:
        for condition, drops in [("over", True), ("n > 1 and over", True), ("over or n > 1", False),
                                 ("1 // (n - 1) > 0 and over", False)]:
            self.write("job.clv", COUNTS.format(key="name", rest=f"ts + 5s as over | where {condition}"))
            status, plan, _ = self.cleave("plan job.clv")
            self.assertEqual((status, "emit only the expiries" in plan), (0, drops), condition)

    def test_keys_are_freed(self) -> None:
        sizes = 50_000, 250_000
        for rows in sizes:
            self.write(f"{rows}.csv", "id,name,ts\n" + "".join(f"{i},{i:0100},{i}\n" for i in range(rows)))
        for key, rest in [("name", "ts + 1m as over | where over"), ("name", "ts + 1m"), ("name, ts", "null")]:
            self.write("job.clv", COUNTS.format(key=key, rest=rest + " | drop ts"))
            peaks = []
            for rows in sizes:
                outcome = self.cleave(f"run job.clv --in {rows}.csv?live=yes&time=unix --out o.csv --shards 1 "
                                      "--report r.json")
                self.assertEqual((outcome.status, self.read("o.csv").count("\n")), (0, rows + 1))
                peaks.append(self.workers("peak_rss_bytes"))
            self.assertLess(peaks[1], peaks[0] + (12 << 20), rest)

    def test_keys_spill(self) -> None:
        self.write("job.clv", """output o = range i in 0..150000 | set { ts = time(i // 3) } | sort ts
            | scan by name = pad(str(i % 140000), 150, "0") with { n = 0 } { n = n + 1 } until ts + 1d as over
            | number place | where place % 1000 == 0 | select { i, ts, n, over }""")
        free = self.cleave("run job.clv --shards 2")
        self.assertEqual((free.status, free.out.count("\n")), (0, 291))
        self.assertEqual(self.cleave("run job.clv --shards 2 --memory 32M --report r.json"), free)
        self.assertGreater(self.workers("spilled_bytes"), 150 * 100_000)
