"""Folders of many small files, and of compressed ones, beside DuckDB."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from . import datasets, engines
from .harness import FOLDER, Figure, Session, run, seconds

STATIONS = 400


@dataclass(frozen=True)
class Lake:
    title: str
    files: int
    rows_a_file: int
    extension: str
    options: str
    reader: str


CSV = engines.READINGS
LAKES = [Lake("small CSV files", 10_000, 100, "csv", "FORMAT csv", CSV),
         Lake("small Parquet files", 10_000, 100, "parquet", "FORMAT parquet", "read_parquet('{readings}')"),
         Lake("gzip files", 100, 100_000, "csv.gz", "FORMAT csv, COMPRESSION gzip", CSV),
         Lake("zstd files", 100, 100_000, "csv.zst", "FORMAT csv, COMPRESSION zstd", CSV)]


def made(session: Session, lake: Lake, files: int) -> str:
    """The name of a folder of so many files. It is made only once."""
    name = f"lake-{files}-{lake.extension.replace('.', '-')}"
    if not (FOLDER / name).exists():
        rows = datasets.temperatures(session, files * lake.rows_a_file, STATIONS)
        print(f"making {FOLDER / name}", file=sys.stderr)
        unfinished = FOLDER / "unfinished-lake"
        shutil.rmtree(unfinished, ignore_errors=True)
        run(session.duckdb, "-c", f"""
            SET threads = 1;
            COPY (SELECT *, (row_number() OVER () - 1) // {lake.rows_a_file} AS file FROM {CSV.format(readings=rows)})
            TO '{unfinished.name}' ({lake.options}, PARTITION_BY file)""")
        for number, file in enumerate(sorted(unfinished.glob("*/*"))):
            file.rename(unfinished / f"{number:05}.{lake.extension}")
        for emptied in unfinished.glob("file=*"):
            emptied.rmdir()
        unfinished.rename(FOLDER / name)
    return name


def measure(session: Session) -> Iterator[Figure]:
    for lake in LAKES:
        files = session.rows(lake.files)
        folder = made(session, lake, files)
        query = engines.SUMMARY.replace(CSV, lake.reader).format(readings=f"{folder}/*")
        script = f"SET threads = {engines.THREADS}; COPY ({query}) TO 'duckdb.csv' (HEADER)"
        peer = engines.Peer("DuckDB", partial(seconds, session.duckdb, "-c", script), "duckdb.csv")
        job = partial(engines.cleave, session, engines.JOBS["stations"], {"readings": folder}, engines.THREADS, "one")
        ours, theirs = session.medians(job, peer.time)
        engines.check_agreement(lake.title, peer)
        yield Figure(f"{files:,} {lake.title} of {lake.rows_a_file:,} rows, {engines.THREADS} shards",
                     f"{ours:.2f} s ({ours / theirs:.2f} times)", f"DuckDB: {theirs:.2f} s",
                     "no slower", ours <= theirs)
