"""Scans and sums of Parquet files from three writers, beside DuckDB and Polars."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from .engines import ROWS, THREADS, Peer, check_agreement
from .harness import FOLDER, HERE, Figure, Session, python_with, run, seconds

TARGET = 0.6
WRITERS = ("pyarrow", "DuckDB", "Polars")
TABLE = """
    SELECT (hash(i) % 1000000000)::BIGINT AS id, (hash(i + {rows}) % 1000000) / 7 AS amount,
           (hash(i + 2 * {rows}) % 50)::INTEGER AS units, 'shop number ' || hash(i + 3 * {rows}) % 200 AS shop,
           substr(md5(i::VARCHAR), 1, (6 + hash(i) % 25)::INTEGER) AS note,
           CASE WHEN hash(i + 4 * {rows}) % 5 > 0 THEN (hash(i + 5 * {rows}) % 100000)::BIGINT END AS stock,
           CASE WHEN hash(i + 6 * {rows}) % 2 > 0 THEN (hash(i + 7 * {rows}) % 1000000) / 7 END AS refund
    FROM range({rows}) AS t(i)"""
PYARROW_COPY = "import sys, pyarrow.parquet as pq; pq.write_table(pq.read_table(sys.argv[1]), sys.argv[2])"


@dataclass(frozen=True)
class Scan:
    """Each sum is spelled alike for Cleave and in SQL, but for the length of a text."""

    fields: str
    sums: tuple[str, ...]


SCANS = {
    "numbers": Scan("id: i64, amount: f64, units: i32", ("id", "amount", "units")),
    "dictionary text": Scan("shop: str", ("len(shop)",)),
    "plain text": Scan("note: str", ("len(note)",)),
    "nullable": Scan("stock: i64?, refund: f64?", ("stock", "refund")),
}


def written_by(session: Session, writer: str, rows: int) -> str:
    name = f"scans-{rows}-{writer.lower()}.parquet"
    if not (FOLDER / name).exists():
        print(f"making {FOLDER / name}", file=sys.stderr)
        draft = "unfinished.parquet"
        if writer == "DuckDB":
            run(session.duckdb, "-c", f"COPY ({TABLE.format(rows=rows)}) TO '{draft}'")
        elif writer == "Polars":
            run(session.polars_python, HERE / "polars_scans.py", "copy", written_by(session, "DuckDB", rows), draft)
        else:
            run(python_with("pyarrow"), "-c", PYARROW_COPY, written_by(session, "DuckDB", rows), draft)
        (FOLDER / draft).rename(FOLDER / name)
    return name


def measure_scan(session: Session, name: str, writer: str) -> Figure:
    scan, rows = SCANS[name], session.rows(ROWS)
    file = written_by(session, writer, rows)
    totals = ", ".join(f"total{n} = sum({term})" for n, term in enumerate(scan.sums))
    (FOLDER / "scan.clv").write_text(f"input rows {{ {scan.fields} }}\noutput totals = rows | group {{ {totals} }}\n")
    sums = ", ".join(f"sum({term.replace('len(', 'length(')}) AS total{n}" for n, term in enumerate(scan.sums))
    query = f"SELECT {sums} FROM read_parquet('{file}')"
    polars = session.polars_python, HERE / "polars_scans.py"
    peers = [Peer("DuckDB", partial(seconds, session.duckdb, "-c",
                                    f"SET threads = {THREADS}; COPY ({query}) TO 'duckdb.csv' (HEADER)"), "duckdb.csv"),
             Peer("Polars", partial(seconds, *polars, "query", query, "polars.csv",
                                    environment={"POLARS_MAX_THREADS": str(THREADS)}), "polars.csv")]
    on_two = partial(seconds, session.cleave, "run", "scan.clv", "--shards", str(THREADS), "--threads", "1",
                     "--in", file, "--out", "one.csv")
    ours, *theirs = session.medians(on_two, *(peer.time for peer in peers))
    for peer in peers:
        check_agreement(name, peer)
    return Figure(f"{name}, {rows:,} rows from {writer}, {THREADS} shards",
                  f"{ours:.3f} s ({ours / min(theirs):.2f} times)",
                  "; ".join(f"{peer.name}: {took:.3f} s" for peer, took in zip(peers, theirs)),
                  f"at most {TARGET} times", ours <= TARGET * min(theirs))


def measure(session: Session) -> Iterator[Figure]:
    for name in SCANS:
        for writer in WRITERS:
            yield measure_scan(session, name, writer)
