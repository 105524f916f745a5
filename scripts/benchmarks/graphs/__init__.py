"""Graph programs on two shards, beside the same algorithms in C++ on one thread, from CSV to CSV."""

import csv
import json
import math
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..harness import FOLDER, HERE, ROOT, BenchmarkError, Figure, Session, compiled, run, seconds

NATIVE = "-O3", "-march=native"
RANK_ROUNDS = 20
# On a grid nearly every label changes in every round, so wcc gets a smaller one.
RACES = [("bfs", "rmat"), ("bfs", "grid"), ("bfs", "broom"), ("sssp", "rmat"), ("sssp", "grid"), ("sssp", "broom"),
         ("wcc", "rmat"), ("wcc", "small grid"), ("wcc", "broom"), ("pagerank", "rmat"), ("pagerank", "grid")]


def graph(session: Session, name: str) -> Path:
    """A folder with `vertices.csv` and `edges.csv`. It is made only once."""
    size = {"rmat": session.rows(2**18).bit_length() - 1, "grid": math.isqrt(session.rows(500**2)),
            "small grid": math.isqrt(session.rows(250**2)), "broom": session.rows(400_000)}[name]
    kind = name.split()[-1]
    folder = FOLDER / f"{kind}-{size}"
    if not folder.exists():
        unfinished = FOLDER / "unfinished-graph"
        unfinished.mkdir(exist_ok=True)
        run(compiled("graphs/make_graph"), kind, str(size), unfinished)
        unfinished.rename(folder)
    return folder


def check(ours: Path, theirs: Path, slack: float) -> None:
    got, wanted = (list(csv.reader(path.read_text().splitlines()))[1:] for path in (ours, theirs))
    if len(got) != len(wanted):
        raise BenchmarkError(f"Cleave wrote {len(got)} rows, and the C++ {len(wanted)}")
    for our, their in zip(got, wanted):
        if our != their and (our[0] != their[0] or not math.isclose(float(our[1]), float(their[1]), rel_tol=slack)):
            raise BenchmarkError(f"Cleave wrote {our} where the C++ wrote {their}")


def without_compiling(session: Session, job: list[str | Path]) -> float:
    took = seconds(session.cleave, "run", *job, "--shards", "2", "--out", "ours.csv", "--report", "report.json")
    return took - float(json.loads((FOLDER / "report.json").read_text())["compile_seconds"])


def measure(session: Session) -> Iterator[Figure]:
    frontiers, ranks = compiled("graphs/baseline", *NATIVE), compiled("csr_pagerank", *NATIVE)
    ratios = []
    for algorithm, name in RACES:
        folder = graph(session, name)
        job: list[str | Path] = ["--in", f"edges={folder}/edges.csv"]
        if algorithm == "pagerank":
            job += [ROOT / "examples" / "pagerank.clv"]
            peer = partial(seconds, ranks, folder / "edges.csv", str(RANK_ROUNDS), "theirs.csv")
        else:
            job += [HERE / "graphs" / f"{algorithm}.clv", "--in", f"vertices={folder}/vertices.csv"]
            job += [] if algorithm == "wcc" else ["--set", "DIRECTED=false"]
            peer = partial(seconds, frontiers, algorithm, folder, "theirs.csv")
        ours, theirs = session.medians(partial(without_compiling, session, job), peer)
        # The sums of the C++ are not exact.
        check(FOLDER / "ours.csv", FOLDER / "theirs.csv", 1e-9 if algorithm == "pagerank" else 0)
        ratios.append(ours / theirs)
        yield Figure(f"{algorithm}, {name}", f"{ours:.3f} s ({ours / theirs:.2f} times)", f"C++: {theirs:.3f} s",
                     "at most 3 times", ours <= 3 * theirs)
    mean = statistics.geometric_mean(ratios)
    yield Figure("geometric mean", f"{mean:.2f} times", "", "at most 1.2 times", mean <= 1.2)
