"""Live jobs: latency between sockets, the cost of idling, and the memory of windows."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from .harness import FOLDER, HERE, BenchmarkError, Figure, Session, compiled, run
from .live import LOOPBACK, PATIENCE_SECONDS, free_ports, started

SHARDS = 2

RATE = 100_000
PACED_ROWS = 5 * RATE
IDLE_SECONDS = 3

FED_ROWS = 100_000_000
# The shape of event_feed.cpp's rows.
SLOT_SECONDS = 20
SLOT_KEYS = 100
SLOT_ROWS = 1000 * SLOT_SECONDS


def measure(session: Session) -> Iterator[Figure]:
    yield from sockets(session)
    yield peak_memory(session, "sliding windows", "windows.clv", window_totals)


def measure_expiry(session: Session) -> Iterator[Figure]:
    yield peak_memory(session, "keys that expire", "sessions.clv", session_totals)


def check_lines(name: str, expected: Iterable[str]) -> None:
    with (FOLDER / name).open() as written:
        for number, (ours, right) in enumerate(zip_longest(written, expected), start=1):
            if ours != right:
                raise BenchmarkError(f"{FOLDER / name}:{number}: Cleave wrote {ours!r} in place of {right!r}")


def sockets(session: Session) -> Iterator[Figure]:
    """The job idles after its load, with both clients still connected."""
    client, rows = compiled("paced_client"), session.rows(PACED_ROWS)

    def trial() -> tuple[float, float, float]:
        source_port, sink_port = free_ports()
        with (started(session.cleave, "run", HERE / "balances.clv", "--shards", str(SHARDS),
                      "--in", f"tcp://{LOOPBACK}:{source_port}", "--out", f"tcp://{LOOPBACK}:{sink_port}") as job,
              job.connect(sink_port) as sink, job.connect(source_port) as source):
            ends = source.fileno(), sink.fileno()
            median, tail = map(float, run(client, *map(str, (*ends, rows, RATE)), descriptors=ends).split())
            before = job.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            idle = (job.cpu_seconds() - before) / IDLE_SECONDS
            job.launcher.terminate()
            job.finish()
        return median, tail, idle

    trials = [trial() for _ in range(session.runs)]
    median, tail, idle = (statistics.median(taken[figure] for taken in trials) for figure in range(3))
    yield Figure(f"keyed scan from socket to socket, {rows:,} rows at {RATE:,} a second, {SHARDS} shards",
                 f"p99 latency {tail:.2f} ms (median {median:.2f} ms)", "", "p99 under 5 ms", tail < 5)
    yield Figure("the same job when idle, launcher and workers", f"{idle:.2%} of a core", "", "under 1%", idle < 0.01)


def window_totals(slots: int) -> Iterator[str]:
    """A window spans two slots. In each second, a key's amounts are the milliseconds that end in its two digits."""
    yield "start,key,n,total\n"
    amounts = [range(key, 1000, SLOT_KEYS) for key in range(SLOT_KEYS)]
    aggregates = [f"{SLOT_SECONDS * len(each)},{SLOT_SECONDS * sum(each)}" for each in amounts]
    for first in range(-1, slots):
        for key in range(max(first, 0) * SLOT_KEYS, min(first + 2, slots) * SLOT_KEYS):
            yield f"{first * SLOT_SECONDS},{key},{aggregates[key % SLOT_KEYS]}\n"


def session_totals(slots: int) -> Iterator[str]:
    """The lines that sessions.clv writes. A key's amounts are the milliseconds at which it comes in each second."""
    yield "key,n,total\n"
    for key in range(slots * SLOT_KEYS):
        yield f"{key},{SLOT_ROWS // SLOT_KEYS},{SLOT_SECONDS * sum(range(key % SLOT_KEYS, 1000, SLOT_KEYS))}\n"


def peak_memory(session: Session, title: str, program: str, expected: Callable[[int], Iterable[str]]) -> Figure:
    feed = compiled("event_feed")

    def peak_mebibytes(slots: int) -> float:
        with started(session.cleave, "run", HERE / program, "--shards", str(SHARDS), "--report", "report.json",
                     "--in", "events=-?live=yes&time=unix_ms", "--out", "cleave.csv") as job:
            subprocess.run([feed, str(slots)], stdout=job.launcher.stdin, check=True, timeout=PATIENCE_SECONDS + slots)
            launcher = job.launcher_peak_bytes()
            job.finish()
        check_lines("cleave.csv", expected(slots))
        workers = json.loads((FOLDER / "report.json").read_text())["workers"]
        return (launcher + sum(float(worker["peak_rss_bytes"]) for worker in workers)) / 2**20

    many, few = (session.rows(rows // SLOT_ROWS) for rows in (FED_ROWS, FED_ROWS // 10))
    large, small = session.medians(lambda: peak_mebibytes(many), lambda: peak_mebibytes(few), warm_up=False)
    return Figure(f"peak memory of launcher and workers, {title} on a live pipe, {many * SLOT_ROWS:,} rows",
                  f"{large:.1f} MiB ({large / small:.2f} times)", f"{few * SLOT_ROWS:,} rows: {small:.1f} MiB",
                  "at most 1.2 times", large <= 1.2 * small)
