"""Sends `in order` in real processes: on a live input, and between hosts."""

from __future__ import annotations

import signal

from support import CommandTest, pipe_in

CHAIN = """cluster ring[3]
input rows { key: str, n: i64 }
output sums = rows
  | send ring[n % 3]
  | broadcast ring in order from leader
  | where self != leader
  | scan by key with { total = 0 } { total = total + n }
  | send main in order from replica
"""
HEADER = "key,n,leader,total,replica\n"
ANSWERS = {"a,1\n": "a,1,1,1,0\na,1,1,1,2\n", "b,5\n": "b,5,2,5,0\nb,5,2,5,1\n", "a,3\n": "a,3,0,3,1\na,3,0,4,2\n"}


class InOrderTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("chain.clv", CHAIN)

    def test_a_live_row_waits_for_no_later_input(self) -> None:
        """Each row misses two members at the first hop, and one at the second."""
        out = self.write("out.csv", "")
        job = self.start("run chain.clv --in -?live=yes&header=no --out out.csv --shards 2")
        expected = HEADER
        for row, answer in ANSWERS.items():
            pipe_in(job, row)
            expected += answer
            self.wait_until(lambda: out.exists() and out.read_text() == expected)
        job.send_signal(signal.SIGINT)
        self.assertEqual(self.await_exit(job).status, 0)

    def test_members_on_several_hosts(self) -> None:
        self.write("in.csv", "key,n\n" + "".join(ANSWERS))
        outcome = self.cleave("run chain.clv --in in.csv --nodes 3")
        self.assertEqual(outcome, (0, HEADER + "".join(ANSWERS.values()), ""))
