"""The jobs of engines.py and series.py in Polars: `polars_jobs.py JOB OUTPUT INPUT...`, or `--version`."""

import sys
from collections.abc import Callable

import polars as pl  # type: ignore[import]


def temperatures(path: str) -> pl.LazyFrame:
    return pl.scan_csv(path, schema={"station": pl.String, "temp": pl.Float64})


def summary(readings: str) -> pl.LazyFrame:
    temp = pl.col("temp")
    return (temperatures(readings).group_by("station")
            .agg(n=pl.len(), low=temp.min(), mean=temp.mean(), high=temp.max()).sort("station"))


def join(orders: str, customers: str) -> pl.LazyFrame:
    return (pl.scan_csv(orders, schema={"customer": pl.Int64, "amount": pl.Float64})
            .join(pl.scan_csv(customers, schema={"customer": pl.Int64, "region": pl.String}), on="customer")
            .group_by("region").agg(n=pl.len(), total=pl.col("amount").sum()).sort("region"))


def top(readings: str) -> pl.LazyFrame:
    return (temperatures(readings).group_by("station").agg(pl.col("temp").top_k(3)).explode("temp", empty_as_null=False)
            .sort("temp", "station", descending=[True, False]))


def decimals(lines: str) -> pl.LazyFrame:
    """A product has only the larger scale of its factors, so the price is widened first."""
    money = pl.Decimal(15, 2)
    net = pl.col("price").cast(pl.Decimal(38, 6)) * (1 - pl.col("discount"))
    return (pl.scan_csv(lines, schema={"kind": pl.Int32, "price": money, "discount": money, "tax": money})
            .group_by("kind").agg(listed=pl.col("price").sum(), total=net.sum(),
                                  charged=(net * (1 + pl.col("tax"))).sum()).sort("kind"))


def days(visits: str) -> pl.LazyFrame:
    return (pl.scan_csv(visits, schema={"ts": pl.Datetime("us", "UTC"), "bytes": pl.Int64})
            .group_by(day=pl.col("ts").dt.convert_time_zone("America/New_York").dt.date())
            .agg(n=pl.len(), total=pl.col("bytes").sum()).sort("day"))


def words(text: str) -> pl.LazyFrame:
    return (pl.scan_csv(text, has_header=False, quote_char=None, schema={"line": pl.String})
            .select(word=pl.col("line").str.to_lowercase().str.split(" ")).explode("word", empty_as_null=False)
            .group_by("word").agg(n=pl.len()).sort("n", "word", descending=[True, False]).head(50))


def prices(path: str) -> pl.LazyFrame:
    return pl.scan_csv(path, schema={"ts": pl.Datetime("us", "UTC"), "symbol": pl.String, "price": pl.Float64})


def by_symbol(rows: pl.LazyFrame, value: pl.Expr) -> pl.LazyFrame:
    return (rows.with_columns(value=value).group_by("symbol")
            .agg(n=pl.len(), total=pl.col("value").sum(), high=pl.col("value").max()).sort("symbol"))


def as_of(trades: str, quotes: str) -> pl.LazyFrame:
    quoted = prices(quotes).rename({"price": "bid"})
    matched = prices(trades).join_asof(quoted, on="ts", by="symbol", check_sortedness=False).drop_nulls("bid")
    return by_symbol(matched, pl.col("price") / pl.col("bid"))


def rolling_rows(trades: str) -> pl.LazyFrame:
    return by_symbol(prices(trades), pl.col("price").rolling_mean(100, min_samples=1).over("symbol"))


def rolling_time(trades: str) -> pl.LazyFrame:
    return by_symbol(prices(trades), pl.col("price").rolling_mean_by("ts", "1m").over("symbol"))


JOBS: dict[str, Callable[..., pl.LazyFrame]] = {
    "stations": summary, "keys": summary, "join": join, "top": top, "decimals": decimals, "words": words,
    "days": days, "as-of": as_of, "rolling-rows": rolling_rows, "rolling-time": rolling_time}

if __name__ == "__main__":
    if sys.argv[1] == "--version":
        print(pl.__version__)
    else:
        JOBS[sys.argv[1]](*sys.argv[3:]).sink_csv(sys.argv[2], engine="streaming")
