"""Two builds of Cleave on the jobs of the other groups, in pairs. Both must write the same bytes."""

import filecmp
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import commit, engines, library, loops
from .harness import FOLDER, HERE, ROOT, BenchmarkError, Figure, Session, seconds

Arguments = list[str | Path]
TINY_JOB_RUNS = 20


def jobs(session: Session) -> Iterator[tuple[str, Arguments]]:
    examples = ROOT / "examples"
    for name, job in engines.JOBS.items():
        inputs = job.inputs(session, session.rows(engines.ROWS))
        bindings = [word for key, file in inputs.items() for word in ("--in", f"{key}={file}{job.source_options}")]
        for shards in "1", "2":
            yield f"{name}, --shards {shards}", [job.program, "--shards", shards, "--threads", "1", *bindings]
    two = "--shards", "2"
    yield "pagerank", [examples / "pagerank.clv", *two, "--in", loops.edges(session, session.rows(loops.NODES)),
                       "--set", f"ROUNDS={loops.RANK_ROUNDS}"]
    yield "kmeans", [examples / "kmeans.clv", *two, "--set", f"ROUNDS={loops.MEANS_ROUNDS}",
                     "--in", f"{loops.points(session, max(session.rows(loops.POINTS), loops.GROUPS))}?header=no",
                     "--set", f"K={loops.GROUPS}", "--set", f"DIMENSIONS={loops.DIMENSIONS}"]
    yield "small rounds", [HERE / "cursor.clv", *two, "--set", "CELLS=10", "--set", f"ROUNDS={session.rows(10_000)}"]
    yield "commit", [examples / "commit.clv", "--shards", "1", "--in", commit.orders(session)]


def compare(session: Session, other: Path, title: str, arguments: Arguments, repeats: int = 1) -> Figure:
    def timed(cleave: Path, output: str) -> float:
        return statistics.median(seconds(cleave, "run", *arguments, "--out", output) for _ in range(repeats))

    ours, theirs = session.medians(partial(timed, session.cleave, "ours.csv"), partial(timed, other, "theirs.csv"))
    if not filecmp.cmp(FOLDER / "ours.csv", FOLDER / "theirs.csv", shallow=False):
        raise BenchmarkError(f"the two builds write different bytes for {title}")
    return Figure(title, f"{ours:.3f} s ({ours / theirs:.2f} times)", f"{theirs:.3f} s")


def measure(session: Session, other: Path) -> Iterator[Figure]:
    yield compare(session, other, "a tiny job", [ROOT / "examples" / "sensors.clv", "--shards", "2"], TINY_JOB_RUNS)
    for title, arguments in jobs(session):
        yield compare(session, other, title, arguments)
    yield library.compare(session, other)
