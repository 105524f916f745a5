"""Runs the binary that CLEAVE_BINARY names in a folder of its own, and checks that it leaves nothing behind."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

BINARY = str(Path(os.environ["CLEAVE_BINARY"]).resolve())
PATIENCE = 60.0

TOTALS = """input rows { key: str, n: i64 }
output totals = rows | group by key { total = sum(n) }
"""
ROWS = "key,n\na,1\nb,2\na,3\n"
ANSWER = "key,total\na,4\nb,2\n"

Job = subprocess.Popen[str]
GROWTH = re.compile(r"^warning: .*, so its state can grow for ever; .*\n", re.MULTILINE)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Process(NamedTuple):
    pid: int
    state: str
    session: int
    words: list[str]


def live_processes() -> Iterator[Process]:
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, _, _, session, *_ = (entry / "stat").read_text(errors="replace").rpartition(")")[2].split()
            if state != "Z":
                words = (entry / "cmdline").read_text(errors="replace").split("\0")
                yield Process(int(entry.name), state, int(session), words)


def processes_of(job: Job) -> list[Process]:
    return [process for process in live_processes() if process.session == job.pid]


def workers_of(job: Job) -> list[int]:
    """Their pids, in the order of their numbers."""
    workers = [process for process in processes_of(job) if process.words[1:3] == ["worker", "--number"]]
    return [process.pid for process in sorted(workers, key=lambda process: int(process.words[3]))]


def pipe_in(job: Job, text: str) -> None:
    """Its standard input stays open."""
    assert job.stdin is not None
    job.stdin.write(text)
    job.stdin.flush()


def port_of(address: str) -> int:
    return int(address.rpartition(":")[2])


def status_field(pid: int, name: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


class CommandTest(unittest.TestCase):
    hears_of_growth = False  # Most live jobs of the tests have state that can grow, and say so as they start.

    def setUp(self) -> None:
        root = tempfile.TemporaryDirectory()
        self.addCleanup(root.cleanup)
        self.folder = Path(root.name) / "work"
        self.temporary = Path(root.name) / ("longer-than-a-socket-address-" * 5)
        self.folder.mkdir()
        self.temporary.mkdir()
        self.written: set[str] = set()
        self.write("totals.clv", TOTALS)
        self.write("rows.csv", ROWS)

    def write(self, name: str, text: str) -> Path:
        self.written.add(name)
        (self.folder / name).write_text(text)
        return self.folder / name

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def library(self, name: str, code: str) -> None:
        source = self.write(f"{name}.c", "#include <signal.h>\n#include <unistd.h>\n" + code)
        subprocess.run(["cc", "-shared", "-fPIC", "-o", source.with_suffix(".so"), source], check=True)
        self.written.add(f"{name}.so")

    def start(self, line: str, variables: dict[str, str] | None = None, **options: Any) -> Job:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        job = subprocess.Popen(
            [BINARY, *line.split()],
            cwd=self.folder,
            env={**os.environ, "TMPDIR": str(self.temporary), **(variables or {})},
            start_new_session=True,
            text=True,
            **{**pipes, **options},
        )
        self.addCleanup(self.end, job)
        return job

    def end(self, job: Job) -> None:
        with job:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)

    def finish(self, job: Job, stdin: str | None = None) -> Outcome:
        out, err = job.communicate(stdin, timeout=PATIENCE)
        return Outcome(job.returncode, out, err if self.hears_of_growth or not err else GROWTH.sub("", err))

    def await_exit(self, job: Job, seconds: float = PATIENCE) -> Outcome:
        """Unlike `finish`, leaves its standard input open until it has ended."""
        job.wait(seconds)
        return self.finish(job)

    def cleave(self, line: str, stdin: str | None = None, **options: Any) -> Outcome:
        job = self.start(line, **options)
        outcome = self.finish(job, stdin)
        self.assertEqual(processes_of(job), [])
        self.assertEqual(list(self.temporary.iterdir()), [])
        return outcome

    def wait_until(self, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            self.assertLess(time.monotonic(), deadline, "the condition never came to hold")
            time.sleep(0.02)

    def await_file(self, name: str, text: str) -> None:
        self.wait_until(lambda: (self.folder / name).exists() and self.read(name) == text)

    def await_addresses(self, job: Job) -> dict[str, str]:
        """Where a job that was given a port 0 listens, by name. Those lines come in one write, and no more is read."""
        assert job.stderr is not None
        self.assertTrue(select.select([job.stderr], [], [], PATIENCE)[0], "the job says nothing")
        said = GROWTH.sub("", os.read(job.stderr.fileno(), 4096).decode(errors="surrogateescape"))
        self.assertRegex(said, r"\A(listening: \w+ \S+\n)+\Z")
        return {name: address for _, name, address in map(str.split, said.splitlines())}

    def connect_to(self, port: int) -> socket.socket:
        """On loopback, until the test ends."""
        return self.enterContext(socket.create_connection(("127.0.0.1", port), PATIENCE))

    def kill_launcher(self, job: Job) -> Outcome:
        """Returns once its workers have gone too."""
        job.kill()
        outcome = self.await_exit(job)
        self.wait_until(lambda: not processes_of(job))
        return outcome

    def kill_all(self, job: Job) -> None:
        os.killpg(job.pid, signal.SIGKILL)
        self.await_exit(job)
        self.wait_until(lambda: not processes_of(job))

    def assert_dies_with_launcher(self, job: Job, worker: int) -> None:
        """The worker is frozen first, so that it cannot notice the loss and leave by itself."""
        os.kill(worker, signal.SIGSTOP)
        self.kill_launcher(job)
        self.assert_nothing_left(job)

    def assert_nothing_left(self, job: Job) -> None:
        self.assertEqual(processes_of(job), [])
        self.assertEqual(list(self.temporary.iterdir()), [])
        self.assertEqual({path.name for path in self.folder.iterdir()}, self.written)
