"""A job that runs in the background: starting it, reaching its sockets, and watching its processes through /proc."""

import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .harness import FOLDER, BenchmarkError

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 60


class Job:
    def __init__(self, launcher: "subprocess.Popen[bytes]") -> None:
        self.launcher = launcher

    def connect(self, port: int) -> socket.socket:
        """Waits until the job listens on the port."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.launcher.poll() is None and time.monotonic() < deadline:
            with suppress(ConnectionRefusedError):
                connection = socket.create_connection((LOOPBACK, port))
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection
            time.sleep(0.02)
        raise BenchmarkError(f"the job did not listen on port {port}")

    def cpu_seconds(self) -> float:
        """Of every thread of the launcher and of its children, which are the workers."""
        threads = list(Path(f"/proc/{self.launcher.pid}/task").iterdir())
        workers = [worker for thread in threads for worker in (thread / "children").read_text().split()]
        if not workers:
            raise BenchmarkError("the job has no workers")
        threads += [thread for worker in workers for thread in Path(f"/proc/{worker}/task").iterdir()]
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def launcher_peak_bytes(self) -> int:
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self.launcher.pid}/status").read_text())
        if not peak:
            raise BenchmarkError("the job ended before its input did")
        return int(peak[1]) * 1024

    def finish(self) -> None:
        """Ends standard input, and waits for the job to succeed."""
        self.launcher.communicate(timeout=PATIENCE_SECONDS)
        if self.launcher.returncode != 0:
            raise BenchmarkError(f"exit status {self.launcher.returncode} from the job")


@contextmanager
def started(*command: str | Path) -> Iterator[Job]:
    """The job's standard input is a pipe. It does not outlive the block."""
    with subprocess.Popen(command, cwd=FOLDER, stdin=subprocess.PIPE) as launcher:
        try:
            yield Job(launcher)
        finally:
            launcher.kill()


def free_ports() -> tuple[int, int]:
    with socket.create_server((LOOPBACK, 0)) as first, socket.create_server((LOOPBACK, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]
