"""Runs a scheduler's daemons from a temporary folder, in a network namespace that has nothing but loopback."""

from __future__ import annotations

import ctypes
import os
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

BINARY = str(Path(os.environ["CLEAVE_BINARY"]).resolve())
PATIENCE = 90.0
CLONE_NEWUTS = 0x04000000
CLONE_NEWNET = 0x40000000

PROGRAM = """param note = ""
# "Quoted", \\ and $(HOME),\tthen é, \x85 and 𝄞
input rows { key: str, n: i64 } from "rows.csv"

output totals = rows
  | group by key { total = sum(n) }
  | select { key, total, noted = note }
"""
ROWS = "key,n\n" + "".join(f"k{row % 101},{row}\n" for row in range(5000))
# Each piece means something to a shell, to sbatch, to YAML or to the kubelet.
AWKWARD = "it's \"$HOME\" $(JOB_COMPLETION_INDEX) $$ `id` %j \\ é𝄞\u2028\r\n#SBATCH --nodes=9\n#PBS -l nodes=9\n  ---\n"


class SiteTest(unittest.TestCase):
    root: Path
    environment: dict[str, str]
    daemons: dict[str, subprocess.Popen[bytes]]

    @classmethod
    def isolate(cls, *programs: str) -> None:
        """Moves this process, and so all that it starts, to a new network and to the host name `localhost`."""
        missing = [program for program in ("ip", *programs) if not shutil.which(program)]
        if missing:
            raise unittest.SkipTest(f"not on the PATH: {', '.join(missing)}")
        if os.geteuid() != 0:
            raise unittest.SkipTest("making a network namespace needs root")
        if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0:
            raise unittest.SkipTest(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        socket.sethostname("localhost")
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        # With 127.0.0.1 alone, getaddrinfo holds that the machine has no IPv4.
        subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)

        root = tempfile.TemporaryDirectory()
        cls.addClassCleanup(root.cleanup)
        cls.root = Path(root.name)
        foreign = ("SLURM", "SBATCH", "SALLOC", "KUBE", "ETCD")
        cls.environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        cls.daemons = {}

    @classmethod
    def serve(cls, *words: str) -> None:
        with (cls.root / f"{words[0]}.log").open("w") as log:
            daemon = subprocess.Popen(words, cwd=cls.root, env=cls.environment, stdin=subprocess.DEVNULL, stdout=log,
                                      stderr=log)
        cls.daemons[words[0]] = daemon
        cls.addClassCleanup(daemon.wait)
        cls.addClassCleanup(daemon.kill)

    @classmethod
    def wait_until(cls, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            if time.monotonic() > deadline or any(daemon.poll() is not None for daemon in cls.daemons.values()):
                logs = [f"{name}:\n{(cls.root / f'{name}.log').read_text()[-2000:]}" for name in cls.daemons]
                raise AssertionError("\n".join(["the condition never came to hold", *logs]))
            time.sleep(0.2)

    @classmethod
    def attempt(cls, *words: str, **options: Any) -> subprocess.CompletedProcess[bytes]:
        options = {"cwd": cls.root, "input": b"", **options}
        return subprocess.run(words, env=cls.environment, capture_output=True, timeout=PATIENCE, **options)

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="it's 100%j ", dir=self.root))
        (self.folder / "totals.clv").write_text(PROGRAM, encoding="utf-8")
        (self.folder / "rows.csv").write_text(ROWS)
        self.setting = ("--set", f"note={AWKWARD}")
        self.expected = self.output(BINARY, "run", "totals.clv", *self.setting, "--reference")

    def output(self, *words: str, **options: Any) -> bytes:
        done = self.attempt(*words, cwd=self.folder, **options)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stdout
