"""The metric of the messages that wait at the brokers."""

from __future__ import annotations

import http.client
import re
from contextlib import closing

from support import PATIENCE, port_of
from topics import KafkaTest, rows


class Backlog(KafkaTest):
    def backlog(self) -> int:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as server:
            server.request("GET", "/metrics")
            metrics = server.getresponse().read().decode()
        found = re.search(r"^cleave_input_backlog_messages\S* (\d+)$", metrics, re.MULTILINE)
        return int(found[1]) if found else -1

    def stall(self, options: str) -> None:
        """Nobody reads the output, and each message is a split, of which the job can hold only so many."""
        self.write("wide.clv", 'input rows { key: str, n: i64 }\n'
                               'output wide = rows | select { text = pad(key, 10000, "x") }')
        topic = self.mock.create("rows", 2)
        job = self.start(f"run wide.clv --in {topic} --shards 1 --batch 1 --status 127.0.0.1:0 {options}")
        self.port = port_of(self.await_addresses(job)["status"])
        self.wait_until(lambda: self.backlog() == 0)
        self.put("rows", 0, rows(("a", 0)) * 4000)
        self.wait_until(lambda: self.backlog() > 0)
        for partition in 0, 1:
            self.put("rows", partition, rows(("b", 1)) * 10_000)
            self.wait_until(lambda: self.backlog() > 10_000 * (partition + 1))
        self.assertLessEqual(self.backlog(), 24_000)

    def test_it_grows_while_the_job_is_stalled(self) -> None:
        self.stall("")

    def test_so_it_does_behind_a_journal(self) -> None:
        self.stall("--checkpoint saved")
