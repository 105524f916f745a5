"""Times one query over Parquet tables, beside DuckDB."""

import sys
from dataclasses import dataclass
from functools import partial

from ..engines import THREADS, Peer, check_agreement
from ..harness import FOLDER, Figure, Session, run, seconds

MOST_FOR_SPILLING = 2.5


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    fields: str
    columns: str
    """In SQL, from the row's number `i`. `{rows}` is the table's size."""

    def file(self, session: Session) -> str:
        rows = session.rows(self.rows)
        name = f"analytics-{self.name}-{rows}.parquet"
        if not (FOLDER / name).exists():
            print(f"making {FOLDER / name}", file=sys.stderr)
            query = f"SELECT {self.columns.format(rows=rows)} FROM range({rows}) AS t(i)"
            run(session.duckdb, "-c", f"COPY ({query}) TO 'unfinished.parquet'")
            (FOLDER / "unfinished.parquet").rename(FOLDER / name)
        return name


@dataclass(frozen=True)
class Query:
    """Both spellings give the same rows in the same order."""

    name: str
    tables: tuple[Table, ...]
    pipeline: str
    sql: str
    budget_mib: int = 0
    """If it is set, the query is also timed in this much memory, which is a third to a fifth of what it takes."""


def measure_query(session: Session, query: Query) -> list[Figure]:
    files = {table.name: table.file(session) for table in query.tables}
    inputs = "".join(f"input {table.name} {{ {table.fields} }}\n" for table in query.tables)
    (FOLDER / "analytics.clv").write_text(f"{inputs}output answer = {query.pipeline}\n")
    cleave = partial(seconds, session.cleave, "run", "analytics.clv", "--shards", str(THREADS), "--threads", "1",
                     *(f"--in={name}={file}" for name, file in files.items()), "--out", "one.csv")
    views = "".join(f"CREATE VIEW {name} AS FROM '{file}'; " for name, file in files.items())

    def race(options: tuple[str, ...], settings: str) -> list[float]:
        script = f"SET threads = {THREADS}; {settings}{views}COPY ({query.sql}) TO 'duckdb.csv' (HEADER)"
        peer = Peer("DuckDB", partial(seconds, session.duckdb, "-c", script), "duckdb.csv")
        times = session.medians(partial(cleave, *options), peer.time)
        check_agreement(query.name, peer)
        return times

    ours, theirs = race((), "")
    figures = [Figure(query.name, f"{ours:.3f} s ({ours / theirs:.2f} times)", f"DuckDB: {theirs:.3f} s",
                      "no slower", ours <= theirs)]
    if query.budget_mib:
        limit = f"{query.budget_mib}MiB"
        spilled, theirs = race(("--memory", limit), f"SET memory_limit = '{limit}'; ")
        figures.append(Figure(f"{query.name}, in {query.budget_mib} MiB",
                              f"{spilled:.3f} s ({spilled / ours:.2f} times its time in memory)",
                              f"DuckDB: {theirs:.3f} s", f"at most {MOST_FOR_SPILLING} times, and no slower",
                              spilled <= min(MOST_FOR_SPILLING * ours, theirs)))
    return figures
