"""A live job with a checkpoint folder, which a test starts, feeds and ends many times."""

from __future__ import annotations

import os
import signal
import socket
import tempfile
from collections.abc import Iterable
from pathlib import Path

from support import GROWTH, PATIENCE, CommandTest, Job, port_of, workers_of

ANY = "tcp://127.0.0.1:0?header=no"
ROWS = "input rows { t: i64, n: i64 } watermark t - 0\n"
SUMS = ROWS + "output out = rows | scan with { total = 0 } { total = total + n } | select { t, total }\n"
SUSPENDED = "warning: saved: the job is suspended; add `--resume` to go on, or remove the folder to start over\n"


def ones(times: Iterable[int]) -> str:
    return "".join(f"{t},1\n" for t in times)


def sums(first: int, last: int) -> str:
    """What SUMS writes for these of the rows `ones(range(last))`."""
    return "".join(f"{t},{t + 1}\n" for t in range(first, last))


class ServiceTest(CommandTest):
    def launch(self, options: str, variables: dict[str, str] | None = None) -> Job:
        """No checkpoint falls due, unless the options say so."""
        period = "" if "--checkpoint-every" in options else "--checkpoint-every 1h"
        log = self.enterContext(tempfile.NamedTemporaryFile())
        self.log = Path(log.name)
        self.job = self.start(f"run job.clv --checkpoint saved --shards 2 {period} {options}", variables, stderr=log)
        return self.job

    def serve(self, options: str) -> None:
        """Returns once the job takes rows, with a client of its input."""
        self.launch(options)
        self.wait_until(lambda: "listening: rows" in self.log.read_text() or self.job.poll() is not None)
        words = [line.split() for line in self.log.read_text().splitlines() if line.startswith("listening:")]
        self.ports = {name: port_of(address) for _, name, address in words}
        self.assertIn("rows", self.ports, self.said())
        self.client = self.connect("rows")

    def connect(self, name: str) -> socket.socket:
        return self.connect_to(self.ports[name])

    def send(self, text: str) -> None:
        self.client.sendall(text.encode())

    def said(self) -> str:
        lines = GROWTH.sub("", self.log.read_text()).splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith("listening:"))

    def ends(self, status: int = 0) -> str:
        self.assertEqual(self.job.wait(PATIENCE), status, self.said())
        return self.said()

    def stop(self) -> str:
        self.job.send_signal(signal.SIGTERM)
        return self.ends()

    def crash(self) -> None:
        os.killpg(self.job.pid, signal.SIGKILL)
        self.job.wait()

    def lose_a_worker(self) -> None:
        before = workers_of(self.job)
        os.kill(before[-1], signal.SIGKILL)
        self.wait_until(lambda: set(workers_of(self.job)) - set(before))

    def shows(self, text: str, name: str = "out.csv") -> None:
        def has_enough() -> bool:
            return self.job.poll() is not None or (self.folder / name).exists() and len(self.read(name)) >= len(text)

        self.wait_until(has_enough)
        self.assertEqual(self.read(name), text, self.said())
