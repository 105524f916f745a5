"""Matches of two live inputs on a key that has a watermark."""

from __future__ import annotations

import json
import os

from support import CommandTest

UNMATCHED = """input dense { seq: i64, name: str } watermark seq - 0
input sparse { seq: i64, name: str } watermark seq - 0
output out = sparse | without dense on seq, name | select { seq }
"""


def rows(count: int, step: int, missing: int = -1) -> str:
    return "seq,name\n" + "".join(f"{seq},{seq:0200}\n" for seq in range(0, count, step) if seq != missing)


class TwoLiveInputs(CommandTest):
    def test_an_input_that_would_run_ahead_gives_way(self) -> None:
        self.write("job.clv", UNMATCHED)
        peaks = []
        for count in 100_000, 400_000:
            self.write("dense.csv", rows(count, 1, missing=60))
            self.write("sparse.csv", rows(count, 2))
            outcome = self.cleave("run job.clv --in dense=dense.csv?live=yes --in sparse=sparse.csv?live=yes "
                                  "--shards 1 --report report.json")
            self.assertEqual((outcome.status, outcome.out), (0, "seq\n60\n"), outcome.err)
            peaks.append(json.loads(self.read("report.json"))["workers"][0]["peak_rss_bytes"] >> 20)
        self.assertLess(peaks[1], peaks[0] + 12)

    def test_one_writer_may_feed_all_of_one_input_before_the_other(self) -> None:
        self.write("job.clv", UNMATCHED)
        for name in "dense", "sparse":
            os.mkfifo(self.folder / f"{name}.csv")
        job = self.start("run job.clv --in dense=dense.csv?live=yes --in sparse=sparse.csv?live=yes --shards 2")
        with (self.folder / "dense.csv").open("w") as dense, (self.folder / "sparse.csv").open("w") as sparse:
            sparse.write(rows(60_000, 1))
            sparse.flush()
            dense.write(rows(60_000, 1, missing=60))
        self.assertEqual(self.finish(job).out, "seq\n60\n")
