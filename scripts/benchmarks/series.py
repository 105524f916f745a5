"""As-of matches and rolling means over files in the order of their times, beside DuckDB and Polars."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from . import datasets
from .engines import ROWS, THREADS, check_agreement, database_peers, read_csv
from .harness import FOLDER, Figure, Session, seconds

TARGET = 0.5
TRADES_A_QUOTE = 10


@dataclass(frozen=True)
class Job:
    """Both spellings give each trade a `symbol` and a `value`. polars_jobs.py has the third, by the job's name."""

    title: str
    inputs: tuple[str, ...]
    pipeline: str
    sql: str


JOBS = {
    "as-of": Job(
        "as-of match of {trades:,} rows with {quotes:,}", ("trades", "quotes"),
        "trades | lookup (quotes | select { symbol, quoted = ts, bid = price }) on symbol, ts >= quoted else drop"
        " | set { value = price / bid }",
        "SELECT t.symbol, t.price / q.price AS value FROM {trades} AS t ASOF JOIN {quotes} AS q USING (symbol, ts)"),
    "rolling-rows": Job(
        "rolling means of 100 rows, over {trades:,}", ("trades",),
        "trades | rolling 100 by symbol { value = mean(price) }",
        "SELECT symbol, avg(price) OVER (PARTITION BY symbol ORDER BY ts ROWS 99 PRECEDING) AS value FROM {trades}"),
    "rolling-time": Job(
        "rolling means of a minute, over {trades:,} rows", ("trades",),
        "trades | sort ts | rolling ts size 1m by symbol { value = mean(price) }",
        "SELECT symbol, avg(price) OVER (PARTITION BY symbol ORDER BY ts RANGE INTERVAL 59999 MILLISECONDS PRECEDING)"
        " AS value FROM {trades}"),
}


def measure(session: Session) -> Iterator[Figure]:
    """Each job ends in three figures for each symbol, so that writing rows is not what is timed."""
    trades, quotes = session.rows(ROWS), session.rows(ROWS // TRADES_A_QUOTE)
    files = {"trades": datasets.prices(session, trades, 1), "quotes": datasets.prices(session, quotes, TRADES_A_QUOTE)}
    sources = {name: read_csv(name, ts="TIMESTAMP", symbol="VARCHAR", price="DOUBLE").format(**files) for name in files}
    for name, job in JOBS.items():
        inputs = {table: files[table] for table in job.inputs}
        (FOLDER / "series.clv").write_text(
            "".join(f"input {table} {{ ts: time, symbol: str, price: f64 }} watermark ts - 0s\n" for table in inputs)
            + f"output answer = {job.pipeline}\n"
            "  | group by symbol { n = count(), total = sum(value), high = max(value) } | sort symbol\n")
        cleave = partial(seconds, session.cleave, "run", "series.clv", "--shards", str(THREADS), "--threads", "1",
                         *(f"--in={table}={file}" for table, file in inputs.items()), "--out", "one.csv")
        peers = database_peers(session, name, inputs, "SELECT symbol, count(*), sum(value), max(value) "
                               f"FROM ({job.sql.format(**sources)}) GROUP BY symbol ORDER BY symbol")
        # This brings the inputs into the page cache for every engine, and the job's code into Cleave's cache.
        cleave()
        ours, *theirs = session.medians(cleave, *(peer.time for peer in peers), warm_up=False)
        for peer in peers:
            check_agreement(name, peer)
        yield Figure(job.title.format(trades=trades, quotes=quotes), f"{ours:.2f} s ({ours / min(theirs):.2f} times)",
                     "; ".join(f"{peer.name}: {took:.2f} s" for peer, took in zip(peers, theirs)),
                     f"at most {TARGET} times", ours <= TARGET * min(theirs))
