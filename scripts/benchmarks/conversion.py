"""CSV to Parquet beside DuckDB, at the same level of zstd."""

from collections.abc import Iterator
from functools import partial

from . import datasets
from .engines import THREADS, read_csv
from .harness import FOLDER, BenchmarkError, Figure, Session, run, seconds

ROWS = 5_000_000
LEVEL = 3
TIME_TARGET = 0.6
SIZE_TARGET = 1.15
SQL_TYPES = {"i64": "BIGINT", "f64": "DOUBLE", "str": "VARCHAR", "time": "TIMESTAMPTZ", "bool": "BOOLEAN",
             "decimal(2)": "DECIMAL(18, 2)"}


def shipments(session: Session, rows: int) -> str:
    """Serial and random keys, money, measurements, a few categories, nulls and free text."""
    def draw(column: int, count: int) -> str:
        return f"(hash(i + {column * rows}) % {count})::BIGINT"

    words = "['late', 'box', 'fragile', 'door', 'call', 'before', 'noon', 'left', 'with', 'neighbour', 'return', 'wet']"
    note = ", ".join(f"{words}[1 + {draw(10 + place, 16)}]" for place in range(6))
    return session.data(f"shipments-{rows}.csv", f"""
        SELECT i // 4 AS id, {draw(1, 1_000_000)} AS part, 1 + {draw(2, 50)} AS units,
               ({draw(3, 10_000_000)} * 0.01)::DECIMAL(9, 2) AS price, {draw(4, 2**40)} / 1e9 AS weight,
               strftime(TIMESTAMP '2020-01-01' + to_days({draw(5, 2000)}::INTEGER), '%Y-%m-%dT%H:%M:%SZ') AS sent,
               ['air', 'rail', 'road', 'sea', NULL][1 + {draw(6, 5)}] AS mode, {draw(7, 10)} = 0 AS insured,
               concat_ws(' ', 'ref', {draw(8, 1000)}, {note}) AS note
        FROM range({rows}) AS t(i)""")


def measure(session: Session) -> Iterator[Figure]:
    rows = session.rows(ROWS)
    yield from convert(session, f"shipments, {rows:,} rows", shipments(session, rows), id="i64", part="i64",
                       units="i64", price="decimal(2)", weight="f64", sent="time", mode="str?", insured="bool",
                       note="str")
    yield from convert(session, f"sensors, {rows:,} rows", datasets.sensor_readings(session, rows, 100_000),
                       sensor="str", ts="time", value="f64")
    yield from convert(session, f"stations, {rows:,} rows", datasets.temperatures(session, rows, 10_000),
                       station="str", temp="f64")


def convert(session: Session, title: str, file: str, **fields: str) -> Iterator[Figure]:
    declared = ", ".join(f"{name}: {kind}" for name, kind in fields.items())
    (FOLDER / "convert.clv").write_text(f"input rows {{ {declared} }}\noutput rows\n")
    source = read_csv("file", **{name: SQL_TYPES[kind.rstrip("?")] for name, kind in fields.items()}).format(file=file)
    ours, theirs = session.medians(
        partial(seconds, session.cleave, "run", "convert.clv", "--shards", str(THREADS), "--threads", "1", "--in", file,
                "--out", f"cleave.parquet?level={LEVEL}"),
        partial(seconds, session.duckdb, "-c", f"SET threads = {THREADS}; COPY (FROM {source}) TO 'duckdb.parquet' "
                                               f"(COMPRESSION zstd, COMPRESSION_LEVEL {LEVEL})"))
    engines = "cleave", "duckdb"
    digest = f"SELECT count(*), sum(hash(file_row_number, {', '.join(fields)})) FROM '{{}}.parquet'"
    if len({run(session.duckdb, "-csv", "-c", digest.format(engine)) for engine in engines}) != 1:
        raise BenchmarkError(f"{title}: cleave.parquet and duckdb.parquet in {FOLDER} have different rows")
    our_size, their_size = ((FOLDER / f"{engine}.parquet").stat().st_size / 1e6 for engine in engines)
    yield Figure(f"CSV to Parquet, {title}", f"{ours:.2f} s ({ours / theirs:.2f} times)", f"DuckDB: {theirs:.2f} s",
                 f"at most {TIME_TARGET} times", ours <= TIME_TARGET * theirs)
    yield Figure("the size of that file", f"{our_size:.1f} MB ({our_size / their_size:.2f} times)",
                 f"DuckDB: {their_size:.1f} MB", f"at most {SIZE_TARGET} times", our_size <= SIZE_TARGET * their_size)
