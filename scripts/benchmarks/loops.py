"""Loops on two shards: PageRank beside C++, k-means beside NumPy, and memory as rounds go by."""

import csv
import json
import math
import statistics
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path

from .harness import FOLDER, HERE, ROOT, BenchmarkError, Figure, Session, compiled, run, seconds
from .live import started

SHARDS = 2

NODES = 1_000_000
EDGES_A_NODE = 10
RANK_ROUNDS = 20

POINTS = 1_000_000
DIMENSIONS = 64
GROUPS = 16
MEANS_ROUNDS = 8

SMALL_NODES = 5_000
FEW_ROUNDS, MANY_ROUNDS = 10, 1000


def measure(session: Session) -> Iterator[Figure]:
    yield from pagerank(session)
    yield kmeans(session)
    yield memory_over_rounds(session)


@dataclass
class Variant:
    """A command that writes one file, and the memory of each of its runs."""

    command: list[str | Path]
    output: Path
    peaks: list[float] = field(default_factory=list)

    def seconds(self) -> float:
        start, launcher = time.perf_counter(), 0
        with started(*self.command, "--out", self.output, "--report", "report.json") as job:
            while job.launcher.poll() is None:
                with suppress(BenchmarkError, OSError):
                    launcher = job.launcher_peak_bytes()
                time.sleep(0.005)
            took = time.perf_counter() - start
            job.finish()
        workers = json.loads((FOLDER / "report.json").read_text())["workers"]
        self.peaks.append(launcher + sum(float(worker["peak_rss_bytes"]) for worker in workers))
        return took

    def mebibytes(self) -> float:
        """The sum of the peaks of the launcher and the workers, without the warm-up if there was one."""
        return statistics.median(self.peaks[1:] or self.peaks) / 2**20


def variants(session: Session, program: Path, rounds: int, *options: str) -> tuple[Variant, Variant]:
    """The job as it is planned, and with `--disable pin`, which is slow and so runs once, after the other."""
    command: list[str | Path] = [session.cleave, "run", program, "--shards", str(SHARDS), "--set", f"ROUNDS={rounds}",
                                 *options]
    return (Variant(command, FOLDER / f"pinned-{rounds}.csv"),
            Variant([*command, "--disable", "pin"], FOLDER / f"unpinned-{rounds}.csv"))


def answer(pinned: Variant, unpinned: Variant) -> list[list[str]]:
    """The rows that both wrote."""
    text = pinned.output.read_text()
    if text != unpinned.output.read_text():
        raise BenchmarkError(f"{pinned.output} and {unpinned.output} differ")
    return list(csv.reader(text.splitlines()))[1:]


def edges(session: Session, nodes: int) -> str:
    """In random order. Sources are uniform, and targets lean toward the low numbers."""
    count = nodes * EDGES_A_NODE
    return session.data(f"edges-{nodes}-{count}.csv", f"""
        SELECT hash(i) % {nodes} AS src, floor(pow(hash(i + {count}) % 10000019 / 10000019, 2) * {nodes})::BIGINT AS dst
        FROM range({count}) AS t(i)""")


def check_ranks(ours: list[list[str]]) -> None:
    """The sums of the C++ are not exact, so ranks may differ in their last digits."""
    theirs = list(csv.reader((FOLDER / "csr.csv").read_text().splitlines()))[1:]
    for our, their in zip_longest(ours, theirs):
        if not our or not their or our[0] != their[0] or not math.isclose(float(our[1]), float(their[1]), rel_tol=1e-9):
            raise BenchmarkError(f"Cleave wrote {our} where the C++ wrote {their}")


def pagerank(session: Session) -> Iterator[Figure]:
    nodes = session.rows(NODES)
    source, baseline = edges(session, nodes), compiled("csr_pagerank")
    pinned, unpinned = variants(session, ROOT / "examples" / "pagerank.clv", RANK_ROUNDS, "--in", source)
    ours, theirs = session.medians(pinned.seconds, partial(seconds, baseline, source, str(RANK_ROUNDS), "csr.csv"))
    without = unpinned.seconds()
    check_ranks(answer(pinned, unpinned))
    yield Figure(f"pagerank, {nodes:,} nodes, {nodes * EDGES_A_NODE:,} edges, {RANK_ROUNDS} rounds, {SHARDS} shards",
                 f"{ours:.2f} s ({ours / theirs:.2f} times); with `--disable pin`, {without:.2f} s",
                 f"C++ over CSR, 1 thread: {theirs:.2f} s", "at most 1.3 times", ours <= 1.3 * theirs)
    yield Figure("its peak memory, all processes",
                 f"{pinned.mebibytes():.0f} MiB; with `--disable pin`, {unpinned.mebibytes():.0f} MiB", "",
                 "at most 400 MiB", pinned.mebibytes() <= 400)


def points(session: Session, count: int) -> str:
    """Overlapping clouds, one for each group, with two decimals and no header."""
    columns = ", ".join(f"((hash(hash(i) % {GROUPS} * {DIMENSIONS} + {axis}) % 400 "
                        f"+ hash(i * {DIMENSIONS} + {axis}) % 600) / 100)::DECIMAL(4, 2)" for axis in range(DIMENSIONS))
    return session.data(f"points-{count}-{DIMENSIONS}.csv", f"SELECT {columns} FROM range({count}) AS t(i)", False)


def check_groups(ours: list[list[str]], sizes: list[int], centers: list[list[float]]) -> None:
    """NumPy rounds distances in another way, so a few points midway between two centers may change sides."""
    if [int(row[0]) for row in ours] != [slot for slot, size in enumerate(sizes) if size]:
        raise BenchmarkError(f"Cleave found the groups {[row[:2] for row in ours]}, and NumPy the sizes {sizes}")
    for slot, size, center in ours:
        their_size, their_center = sizes[int(slot)], centers[int(slot)]
        if not math.isclose(int(size), their_size, rel_tol=1e-3) or math.dist(json.loads(center), their_center) > 0.01:
            raise BenchmarkError(f"group {slot} has {size} points around {center}, "
                                 f"but in NumPy {their_size} around {their_center}")


def kmeans(session: Session) -> Figure:
    count = max(session.rows(POINTS), GROUPS)
    source = points(session, count)
    pinned, unpinned = variants(session, ROOT / "examples" / "kmeans.clv", MEANS_ROUNDS, "--in", f"{source}?header=no",
                                "--set", f"K={GROUPS}", "--set", f"DIMENSIONS={DIMENSIONS}")
    python = session.debian_python
    printed: list[str] = []

    def in_numpy() -> float:
        start = time.perf_counter()
        printed.append(run(python, HERE / "numpy_kmeans.py", source, str(GROUPS), str(MEANS_ROUNDS)))
        return time.perf_counter() - start

    ours, theirs = session.medians(pinned.seconds, in_numpy)
    without = unpinned.seconds()
    reports = [json.loads(text) for text in printed[1:]]
    last, iterating = reports[-1], statistics.median(report["iterating_seconds"] for report in reports)
    check_groups(answer(pinned, unpinned), last["sizes"], last["centers"])
    return Figure(f"kmeans, {count:,} points of {DIMENSIONS}, K = {GROUPS}, {MEANS_ROUNDS} rounds, {SHARDS} shards",
                  f"{ours:.2f} s ({ours / theirs:.2f} times); with `--disable pin`, {without:.2f} s",
                  f"NumPy {last['version']}, {last['blas']}: {theirs:.2f} s, of which {iterating:.2f} s after loading",
                  "at most 1 times", ours <= theirs)


def memory_over_rounds(session: Session) -> Figure:
    nodes = session.rows(SMALL_NODES)
    source, baseline = edges(session, nodes), compiled("csr_pagerank")
    counts = FEW_ROUNDS, MANY_ROUNDS
    few, many = (variants(session, ROOT / "examples" / "pagerank.clv", rounds, "--in", source) for rounds in counts)
    session.medians(*(pinned.seconds for pinned, _ in (few, many)))
    for rounds, (pinned, unpinned) in zip(counts, (few, many)):
        unpinned.seconds()
        run(baseline, source, str(rounds), "csr.csv")
        check_ranks(answer(pinned, unpinned))
    small, small_without, large, large_without = (variant.mebibytes() for variant in (*few, *many))
    return Figure(f"peak memory of pagerank, {nodes * EDGES_A_NODE:,} edges, {MANY_ROUNDS:,} rounds",
                  f"{large:.1f} MiB ({large / small:.2f} times); with `--disable pin`, {large_without:.1f} MiB",
                  f"{FEW_ROUNDS} rounds: {small:.1f} MiB; with `--disable pin`, {small_without:.1f} MiB",
                  "at most 1.2 times", large <= 1.2 * small)
