"""Runs cleave on a cluster's launcher, and holds a job in mid-run by feeding it through a pipe."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any, NamedTuple

from cluster import BINARY, HOSTS, LAUNCHER, PATIENCE, WORKER_BINARY, Cluster, Process, comes_to_hold

PROMISED_SECONDS = 10

# Rows cross between every pair of hosts, state grows in a scan and a group, and `marks` shows how far the job is.
PROGRAM = """input rows { id: i64, key: i64 }
let running = rows | scan by key with { mixed = 0 } { mixed = (mixed * 31 + id) % 1000003 }
output history = running
output totals = running | group by bucket = mixed % 17 { n = count(), total = sum(mixed / 3) }
output marks = running | where id % 1000 == 900 | select { id }
"""
# Each fits in a pipe, so feeding one never blocks.
PARTS = [
    "".join(f'{{"id":{n},"key":{n * n % 101}}}\n' for n in range(first, first + 1000)) for first in (0, 1000, 2000)
]
SINKS = "--out history=history.csv --out totals=totals.csv"

check = unittest.TestCase()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def across_hosts(cluster: Cluster, ssh: str | None = None) -> list[str]:
    (cluster.work / "hosts").write_text(f"{HOSTS[0]} slots=1\nroot@{HOSTS[1]} slots=1\n{HOSTS[2]} slots=1\n")
    return ["--hosts", "hosts", "--ssh", ssh or cluster.ssh, "--listen", LAUNCHER, "--worker-binary", WORKER_BINARY]


class Job:
    numbers = itertools.count()

    def __init__(self, cluster: Cluster, *arguments: str | Path) -> None:
        self.cluster = cluster
        stem = cluster.work / f"job{next(self.numbers)}"
        self.out, self.err, self.report_file = (stem.with_suffix(suffix) for suffix in (".out", ".err", ".json"))
        command = [BINARY, "run", *arguments, "--report", self.report_file]
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = cluster.start(LAUNCHER, *command, stdin=subprocess.PIPE, stdout=out, stderr=err, bufsize=0)

    def ended(self) -> bool:
        return self.process.poll() is not None

    def await_exit(self, seconds: float = PATIENCE) -> Outcome:
        """Leaves its standard input open."""
        check.assertTrue(comes_to_hold(self.ended, seconds), f"still running after {seconds} s: {self.err.read_text()}")
        return Outcome(self.process.returncode, self.out.read_text(), self.err.read_text())

    def finish(self) -> Outcome:
        assert self.process.stdin
        self.process.stdin.close()
        return self.await_exit()

    def report(self) -> Any:
        return json.loads(self.report_file.read_text())


def workers_on(cluster: Cluster, node: str) -> list[Process]:
    return [process for process in cluster.processes(node) if process.words[1:3] == ["worker", "--number"]]


def assert_no_process_left(cluster: Cluster, cut_off: str | None = None) -> None:
    """The sshd of a host that is cut off from the launcher cannot learn that its sessions are over."""

    def left() -> list[tuple[str, Process]]:
        return [
            (node, process)
            for node in (LAUNCHER, *HOSTS)
            for process in cluster.processes(node)
            if not (node in HOSTS and process.pid == cluster.daemons[node].pid)
            and not (node == cut_off and process.name == "sshd")
        ]

    comes_to_hold(lambda: not left(), PROMISED_SECONDS)
    check.assertEqual(left(), [])


@functools.cache
def answers() -> dict[str, bytes]:
    """What the reference interpreter makes of PROGRAM and PARTS."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "held.clv").write_text(PROGRAM)
        command = [BINARY, "run", "held.clv", "--reference", "--in", "-?format=jsonl", *SINKS.split()]
        marks = subprocess.check_output(command, input="".join(PARTS).encode(), cwd=folder, timeout=PATIENCE)
        return {"marks": marks, **{path.name: path.read_bytes() for path in folder.glob("*.csv")}}


class HeldJob(Job):
    """PROGRAM, which goes only as far as it is fed."""

    def __init__(self, cluster: Cluster, *arguments: str) -> None:
        (cluster.work / "held.clv").write_text(PROGRAM)
        super().__init__(cluster, "held.clv", "--in", "-?format=jsonl", "--batch", "50", *SINKS.split(), *arguments)

    def feed(self, part: int) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(PARTS[part].encode())

    def advance(self, part: int) -> None:
        """Returns when rows near the part's end have come out; with `--checkpoint`, they are then committed."""
        self.feed(part)
        mark = str(part * 1000 + 900)
        comes_to_hold(lambda: self.ended() or mark in self.out.read_text().split())
        check.assertIn(mark, self.out.read_text().split(), self.err.read_text())

    def assert_right_files(self) -> Outcome:
        outcome = self.finish()
        check.assertEqual(outcome.status, 0, outcome.err)
        for name in ("history.csv", "totals.csv"):
            check.assertEqual((self.cluster.work / name).read_bytes(), answers()[name], name)
        return outcome

    def assert_completes(self, restarts: int = 0) -> None:
        check.assertEqual(self.assert_right_files().out.encode(), answers()["marks"])
        check.assertEqual(self.report()["restarts"], restarts, self.err.read_text())
