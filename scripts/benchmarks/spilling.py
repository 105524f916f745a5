"""Jobs at five times their budget, beside their time in memory and DuckDB under the same limit."""

import filecmp
import json
from collections.abc import Iterator
from functools import partial

from .engines import THREADS, read_csv
from .harness import FOLDER, BenchmarkError, Figure, Session, run, seconds

ROWS = 2_000_000
TIMES_THE_BUDGET = 5
LEAST_MEBIBYTES = 16 * THREADS
TIME_TARGET = 2.5
MEMORY_TARGET = 1.5
JOBS = {
    "group": ("rows | group by key { rows = count(), total = sum(n), first = min(id) }",
              "SELECT key, count(*) AS rows, sum(n) AS total, min(id) AS first FROM {rows} GROUP BY key ORDER BY key"),
    "sort": ("rows | sort n desc, id", "FROM {rows} ORDER BY n DESC, id"),
    "join": ("rows | join (rows | select { key, other = id }) on key "
             "| group { pairs = count(), gap = max(id - other) }",
             "SELECT count(*) AS pairs, max(a.id - b.id) AS gap FROM {rows} AS a JOIN {rows} AS b USING (key)"),
}


def measure(session: Session) -> Iterator[Figure]:
    rows = session.rows(ROWS)
    key = " || ".join(f"md5((i % {rows - rows // 16} + {part * rows})::VARCHAR)" for part in range(3))
    file = session.data(f"long-keys-{rows}.csv",
                        f"SELECT i AS id, {key} AS key, (hash(i) % 1000)::BIGINT AS n FROM range({rows}) AS t(i)")
    # DuckDB's usual buffers for CSV would alone exceed the limit.
    source = read_csv("file", id="BIGINT", key="VARCHAR", n="BIGINT").format(file=file)
    source = source.removesuffix(")") + ", buffer_size = 4000000)"
    for name, (pipeline, query) in JOBS.items():
        (FOLDER / "spilling.clv").write_text(f"input rows {{ id: i64, key: str, n: i64 }}\noutput o = {pipeline}\n")
        yield from compare(session, f"{name} of {rows:,} rows", file, query.format(rows=source))


def compare(session: Session, title: str, file: str, query: str) -> Iterator[Figure]:
    def cleave(name: str, *options: str) -> float:
        return seconds(session.cleave, "run", "spilling.clv", "--shards", str(THREADS), "--threads", "1", "--in", file,
                       "--out", f"{name}.csv", "--report", f"{name}.json", *options)

    def mebibytes(name: str) -> int:
        workers = json.loads((FOLDER / f"{name}.json").read_text())["workers"]
        return sum(int(worker["peak_rss_bytes"]) for worker in workers) >> 20

    cleave("free")
    budget = max(mebibytes("free") // TIMES_THE_BUDGET, LEAST_MEBIBYTES)
    duckdb = partial(seconds, session.duckdb, "-c", f"SET threads = {THREADS}; SET memory_limit = '{budget}MiB'; "
                     f"SET temp_directory = 'duckdb-spill'; COPY ({query}) TO 'duckdb.csv'")
    measures = [partial(cleave, "free"), partial(cleave, "bounded", "--memory", f"{budget}MiB", "--spill", ".")]
    try:
        duckdb()
        free, ours, theirs = session.medians(*measures, duckdb, warm_up=False)
    except BenchmarkError:
        # DuckDB refuses some limits as too small. It must still give the answer to check ours by.
        run(session.duckdb, "-c", f"COPY ({query}) TO 'duckdb.csv'")
        (free, ours), theirs = session.medians(*measures, warm_up=False), None
    filecmp.clear_cache()
    for other in "free", "duckdb":
        if not filecmp.cmp(FOLDER / "bounded.csv", FOLDER / f"{other}.csv", shallow=False):
            raise BenchmarkError(f"{title}: bounded.csv and {other}.csv in {FOLDER} differ")
    used = mebibytes("bounded")
    yield Figure(f"{title} in {budget} MiB", f"{ours:.2f} s ({ours / free:.2f} times)", f"in memory: {free:.2f} s",
                 f"at most {TIME_TARGET} times", ours <= TIME_TARGET * free)
    if theirs is None:
        yield Figure("the same", f"{ours:.2f} s", "DuckDB: fails under that limit")
    else:
        yield Figure("the same", f"{ours:.2f} s ({ours / theirs:.2f} times)", f"DuckDB: {theirs:.2f} s",
                     "no slower", ours <= theirs)
    yield Figure("its resident memory", f"{used} MiB ({used / budget:.2f} times the budget)",
                 f"without one: {mebibytes('free')} MiB", f"under {MEMORY_TARGET} times", used < MEMORY_TARGET * budget)
