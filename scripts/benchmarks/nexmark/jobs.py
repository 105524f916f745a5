"""Nexmark's events as files, and a query as a live job on one shard."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from ..harness import FOLDER, BenchmarkError, Session, run
from . import generate

QUERIES = Path(__file__).resolve().parent / "queries"
ANSWER = FOLDER / "nexmark.csv"
# These hold three of the longest span for which any query keeps state.
FEW_EVENTS = 200_000


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    """Of the launcher and the worker, after compiling."""
    worker_mebibytes: float


def events_file(count: int) -> Path:
    """It is made only once."""
    path = FOLDER / f"nexmark-{count}.csv"
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        generate.write_events(FOLDER / "unfinished.csv", count)
        (FOLDER / "unfinished.csv").rename(path)
    return path


def run_query(session: Session, query: str, count: int, wrapper: tuple[str, ...] = ()) -> Cost:
    """Leaves the rows in ANSWER."""
    inputs = [f"--in=events={events_file(count).name}?header=no&time=unix_ms&live=yes"]
    if query == "q13":
        generate.write_side(FOLDER / "nexmark-side.csv")
        inputs.append("--in=side=nexmark-side.csv")
    # Otherwise the job would pay for emptying the file.
    ANSWER.unlink(missing_ok=True)
    run(*wrapper, session.cleave, "run", QUERIES / f"{query}.clv", *inputs, "--out", ANSWER.name,
        "--report", "report.json", "--shards", "1", "--threads", "1")
    report = json.loads((FOLDER / "report.json").read_text())
    [worker] = report["workers"]
    return Cost(report["launcher_cpu_seconds"] + worker["cpu_seconds"], worker["peak_rss_bytes"] / 2**20)


def check_answer(query: str, peer: str, lines: list[str]) -> None:
    """Compares ANSWER with the peer's lines, in any order."""
    ours, theirs = sorted(ANSWER.read_text().splitlines()[1:]), sorted(lines)
    if not theirs:
        raise BenchmarkError(f"{query} gave no row, so there is nothing to compare: raise --scale")
    if ours != theirs:
        example = min(set(ours) ^ set(theirs), default="one that is repeated")
        raise BenchmarkError(f"{query}: Cleave's {len(ours)} rows are not {peer}'s {len(theirs)}; see {example}")
