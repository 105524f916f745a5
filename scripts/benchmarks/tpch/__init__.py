"""The 22 queries of TPC-H as people write them, from Parquet and from CSV, beside DuckDB.

The tables have only the shape of TPC-H's, so the figures cannot be compared with published ones.
"""

import csv
import json
import math
import re
import shutil
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..engines import THREADS
from ..harness import FOLDER, BenchmarkError, Figure, Session, run, seconds

HERE = Path(__file__).resolve().parent
MOST_FOR_A_QUERY = 1.25
MOST_ON_AVERAGE = {"parquet": 0.5, "csv": 0.35}


def tables(session: Session, kind: str) -> dict[str, Path]:
    """They are made only once."""
    folder, draft = FOLDER / f"tpch-{session.scale}-{kind}", FOLDER / "tpch-unfinished"
    if not folder.exists():
        if kind == "csv":
            sources = tables(session, "parquet")
            script = "".join(f"COPY (FROM '{path}') TO '{name}.csv';" for name, path in sources.items())
        else:
            script = f"SET VARIABLE size = {session.scale}; {(HERE / 'generate.sql').read_text()}"
        print(f"making {folder}", file=sys.stderr)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        run("env", "--chdir", draft, session.duckdb, "-bail", "-c", script)
        draft.rename(folder)
    return {path.stem: path for path in sorted(folder.glob(f"*.{kind}"))}


def view(session: Session, name: str, path: Path) -> str:
    """DuckDB is told the types of a CSV file, as Cleave is, so that it spends no time on guessing them."""
    source = f"'{path}'"
    if path.suffix == ".csv":
        parquet = tables(session, "parquet")[name]
        described = run(session.duckdb, "-json", "-c", f"FROM (DESCRIBE FROM '{parquet}')")
        types = {column["column_name"]: column["column_type"] for column in json.loads(described)}
        source = f"read_csv({source}, header = true, auto_detect = false, columns = {types})"
    return f"CREATE VIEW {name} AS FROM {source}; "


def cells_agree(ours: str, theirs: str) -> bool:
    """Decimals agree to the digit, but DuckDB's quotients and means may be rounded otherwise."""
    try:
        return ours.removesuffix("T00:00:00Z") == theirs or math.isclose(float(ours), float(theirs), rel_tol=1e-13)
    except ValueError:
        return False


def race(session: Session, query: Path, files: dict[str, Path], views: dict[str, str]) -> list[float]:
    sql = query.read_text().strip().rstrip(";")
    used = [name for name in files if re.search(rf"\b{name}\b", sql)]
    script = f"SET threads = {THREADS}; {''.join(views[name] for name in used)}COPY (\n{sql}\n) TO 'duckdb.csv'"
    times = session.medians(
        partial(seconds, session.cleave, "run", query.with_suffix(".clv"), "--shards", str(THREADS), "--threads", "1",
                *(f"--in={name}={files[name]}" for name in used), "--out", "one.csv"),
        partial(seconds, session.duckdb, "-c", script))
    ours, theirs = ([cell for row in csv.reader((FOLDER / name).read_text().splitlines()) for cell in row]
                    for name in ("one.csv", "duckdb.csv"))
    if len(ours) != len(theirs) or not all(map(cells_agree, ours, theirs)):
        raise BenchmarkError(f"{query.stem}: Cleave and DuckDB give different answers")
    return times


def measure(session: Session) -> Iterator[Figure]:
    for kind, label in (("parquet", "Parquet"), ("csv", "CSV")):
        files = tables(session, kind)
        views = {name: view(session, name, path) for name, path in files.items()}
        ratios = []
        for query in sorted((HERE / "queries").glob("*.sql")):
            ours, theirs = race(session, query, files, views)
            ratios.append(ours / theirs)
            yield Figure(f"TPC-H {query.stem}, {label}", f"{ours:.3f} s ({ratios[-1]:.2f} times)",
                         f"DuckDB: {theirs:.3f} s", f"at most {MOST_FOR_A_QUERY} times", ratios[-1] <= MOST_FOR_A_QUERY)
        mean = statistics.geometric_mean(ratios)
        yield Figure(f"TPC-H, {label}, geometric mean", f"{mean:.2f} times", "DuckDB",
                     f"at most {MOST_ON_AVERAGE[kind]} times", mean <= MOST_ON_AVERAGE[kind])
