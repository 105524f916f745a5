"""A keyed aggregate on two shards: its speed beside DuckDB, its memory as the input grows, and its start-up time."""

import csv
import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .harness import FOLDER, ROOT, BenchmarkError, Figure, Session, run, seconds

ROWS = 20_000_000
KEYS = 10_000
SHARDS = 2


def measure(session: Session) -> Iterator[Figure]:
    yield speed(session)
    yield memory(session)
    yield from start_up(session)


def readings(session: Session, rows: int) -> str:
    """Stations in random order, with names of 3 to 24 bytes, and temperatures with one decimal."""
    return session.data(f"stations-{rows}-{KEYS}.csv", f"""
        SELECT substr(md5(key::VARCHAR), 1, (2 + hash(key) % 19)::INTEGER) || key AS station,
               ((tenths - 999) * 0.1)::DECIMAL(4, 1) AS temp
        FROM (SELECT hash(i) % {KEYS} AS key, (hash(i + {rows}) % 1999)::INTEGER AS tenths FROM range({rows}) AS t(i))
        """)


def stations(session: Session, source: str) -> list[str | Path]:
    return [session.cleave, "run", ROOT / "examples" / "stations.clv", "--shards", str(SHARDS),
            "--in", source, "--out", "cleave.csv"]


def check_agreement() -> None:
    """DuckDB's sums are not exact, so means may differ in their last digits. All else must be equal."""
    ours, theirs = (list(csv.reader((FOLDER / name).read_text().splitlines())) for name in ("cleave.csv", "duckdb.csv"))
    if len(ours) != len(theirs) or len(ours) < 2:
        raise BenchmarkError(f"Cleave wrote {len(ours)} lines, and DuckDB {len(theirs)}")
    for our, their in zip(ours[1:], theirs[1:]):
        same = our[0] == their[0] and all(float(our[column]) == float(their[column]) for column in (1, 2, 4))
        if not same or not math.isclose(float(our[3]), float(their[3]), abs_tol=1e-9):
            raise BenchmarkError(f"Cleave wrote {our} where DuckDB wrote {their}")


def speed(session: Session) -> Figure:
    rows = session.rows(ROWS)
    source = readings(session, rows)
    query = f"""
        SET threads = {SHARDS};
        COPY (SELECT station, count(*), min(temp), avg(temp), max(temp)
              FROM read_csv('{source}', header = true, auto_detect = false,
                            columns = {{'station': 'VARCHAR', 'temp': 'DOUBLE'}})
              GROUP BY station ORDER BY station) TO 'duckdb.csv' (HEADER)"""
    ours, theirs = session.medians(lambda: seconds(*stations(session, source)),
                                   lambda: seconds(session.duckdb, "-c", query))
    check_agreement()
    version = run(session.duckdb, "--version").split()[0]
    return Figure(f"stations, {rows:,} rows, {KEYS:,} keys, {SHARDS} shards",
                  f"{ours:.2f} s ({ours / theirs:.2f} times)", f"DuckDB {version}, {SHARDS} threads: {theirs:.2f} s",
                  "at most 1 times", ours <= theirs)


def memory(session: Session) -> Figure:
    def peak_mebibytes(rows: int) -> float:
        run(*stations(session, readings(session, rows)), "--report", "report.json")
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
