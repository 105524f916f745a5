"""A keyed aggregate on two shards: its memory as the input grows, and the start-up time of a job."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .datasets import temperatures
from .harness import FOLDER, ROOT, Figure, Session, run, seconds

ROWS = 20_000_000
KEYS = 10_000
SHARDS = 2


def measure(session: Session) -> Iterator[Figure]:
    yield memory(session)
    yield from start_up(session)


def memory(session: Session) -> Figure:
    def peak_mebibytes(rows: int) -> float:
        run(session.cleave, "run", ROOT / "examples" / "stations.clv", "--shards", str(SHARDS),
            "--in", temperatures(session, rows, KEYS), "--out", "cleave.csv", "--report", "report.json")
        workers = json.loads((FOLDER / "report.json").read_text())["workers"]
        return sum(float(worker["peak_rss_bytes"]) for worker in workers) / 2**20

    many, few = session.rows(ROWS), session.rows(ROWS // 10)
    large, small = session.medians(lambda: peak_mebibytes(many), lambda: peak_mebibytes(few))
    return Figure(f"peak memory of the workers, {many:,} rows", f"{large:.1f} MiB ({large / small:.2f} times)",
                  f"{few:,} rows: {small:.1f} MiB", "at most 1.2 times", large <= 1.2 * small)


def start_up(session: Session) -> Iterator[Figure]:
    """The job is the README's first, which has kernels to compile."""
    command: list[str | Path] = [session.cleave, "run", ROOT / "examples" / "sensors.clv", "--shards", str(SHARDS)]

    def with_empty_cache() -> float:
        with tempfile.TemporaryDirectory() as cache:
            return seconds(*command, environment={"XDG_CACHE_HOME": cache})

    warm, cold = session.medians(lambda: seconds(*command), with_empty_cache)
    for cache, took, limit in ("warm", warm, 0.15), ("cold", cold, 2.0):
        yield Figure(f"sensors on its sample, {cache} cache", f"{took:.3f} s", "", f"at most {limit} s", took <= limit)
