"""What checkpoints and encryption cost, and how soon many shards start."""

import contextlib
import json
import shutil
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .harness import FOLDER, HERE, ROOT, BenchmarkError, Figure, Session, run, seconds

SHARDS = 2
MANY_SHARDS = 64
KEYS = 900_000  # With the combiners' copies of the groups, a checkpoint has about 100 MB.
CHECKPOINT_SECONDS = 10
JOB_SECONDS = 33
SHUFFLED_ROWS = 100_000_000

Command = list[str | Path]


def measure(session: Session) -> Iterator[Figure]:
    yield checkpoints(session)
    yield encryption(session)
    yield start_up(session)


def job(session: Session, program: str, output: str, **parameters: int) -> Command:
    settings = [word for name, value in parameters.items() for word in ("--set", f"{name}={value}")]
    return [session.cleave, "run", HERE / program, "--shards", str(SHARDS), "--out", output, *settings]


def check_same(first: str, second: str) -> None:
    if (FOLDER / first).read_bytes() != (FOLDER / second).read_bytes():
        raise BenchmarkError(f"{first} and {second} differ, in {FOLDER}")


def watch_checkpoints(command: Command, folder: Path) -> tuple[float, int, int]:
    """The job's seconds, how many checkpoints it was seen to commit, and the bytes in the largest file of any."""
    shutil.rmtree(folder, ignore_errors=True)
    manifests: set[bytes] = set()
    largest = 0
    with ThreadPoolExecutor(1) as pool:
        timing = pool.submit(seconds, *command, "--checkpoint", folder)
        while not timing.done():
            with contextlib.suppress(FileNotFoundError):
                manifests.add((folder / "manifest.json").read_bytes())
                largest = max([largest, *(file.stat().st_size for file in folder.iterdir())])
            time.sleep(0.05)
        return timing.result(), len(manifests), largest


def checkpoints(session: Session) -> Figure:
    """The rows are as many as this machine takes JOB_SECONDS for, since the cost is a share of the time."""
    keys = session.rows(KEYS)

    def totals(rows: int, output: str) -> Command:
        return job(session, "totals.clv", output, ROWS=rows, KEYS=keys)

    trial = 30 * keys
    run(*totals(trial, "plain.csv"))
    rows = round(trial * JOB_SECONDS * session.scale / seconds(*totals(trial, "plain.csv")))
    milliseconds = session.rows(1000 * CHECKPOINT_SECONDS)
    seen: list[tuple[float, int, int]] = []

    def with_checkpoints() -> float:
        command: Command = [*totals(rows, "checkpointed.csv"), "--checkpoint-every", f"{milliseconds}ms"]
        seen.append(watch_checkpoints(command, FOLDER / "checkpoints"))
        return seen[-1][0]

    saved, plain = session.medians(with_checkpoints, lambda: seconds(*totals(rows, "plain.csv")), warm_up=False)
    check_same("checkpointed.csv", "plain.csv")
    _, counts, sizes = zip(*seen)
    if min(counts) == 0:
        raise BenchmarkError("the job ended before its first checkpoint; raise --scale")
    return Figure(f"{rows:,} rows into {keys:,} groups, {SHARDS} shards, a checkpoint every {milliseconds / 1000:g} s "
                  f"({statistics.median_low(counts)} of {max(sizes) / 1e6:.0f} MB)",
                  f"{saved:.2f} s ({saved / plain - 1:+.1%})", f"no checkpoints: {plain:.2f} s",
                  "under 5% more", saved < 1.05 * plain)


def encryption(session: Session) -> Figure:
    """Each shard has a loopback address for its host, and a shell stands in for ssh."""
    shell = FOLDER / "local-ssh"
    shell.write_text('#!/bin/sh\nexec sh -c "$2"\n')
    shell.chmod(0o755)
    (FOLDER / "hosts").write_text("".join(f"127.0.0.{2 + shard} slots=1\n" for shard in range(SHARDS)))
    rows = session.rows(SHUFFLED_ROWS)
    remote: Command = [*job(session, "shuffle.clv", "curve.csv", ROWS=rows), "--report", "report.json",
                       "--hosts", "hosts", "--ssh", shell, "--listen", "127.0.0.1", "--worker-binary", session.cleave]
    curve, ipc = session.medians(lambda: seconds(*remote),
                                 lambda: seconds(*job(session, "shuffle.clv", "ipc.csv", ROWS=rows)))
    check_same("curve.csv", "ipc.csv")
    sent = sum(worker["bytes_sent"] for worker in json.loads((FOLDER / "report.json").read_text())["workers"])
    return Figure(f"keyed scan of {rows:,} rows over CURVE on loopback, {SHARDS} shards, {sent / 1e6:,.0f} MB sent",
                  f"{curve:.2f} s ({curve / ipc:.2f} times)", f"Unix sockets: {ipc:.2f} s",
                  "at most 1.5 times", curve <= 1.5 * ipc)


def start_up(session: Session) -> Figure:
    """The whole run of a tiny job, in which every pair of shards connects."""
    command: Command = [session.cleave, "run", ROOT / "examples" / "stations.clv", "--shards", str(MANY_SHARDS)]
    (took,) = session.medians(lambda: seconds(*command))
    return Figure(f"stations on its sample, {MANY_SHARDS} local shards", f"{took:.2f} s", "", "at most 2 s", took <= 2)
