"""Everyday jobs beside DuckDB, Polars and single-purpose C++, and how each scales with shards and with rows."""

import csv
import filecmp
import json
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from . import datasets
from .harness import FOLDER, HERE, ROOT, BenchmarkError, Figure, Session, compiled, run, seconds

ROWS = 20_000_000
STATIONS = 10_000
SENSORS = 100_000
ROWS_A_KEY = 10
THREADS = 2
MANY_SHARDS = 64

Inputs = dict[str, str]


@dataclass(frozen=True)
class Job:
    """With a `query`, the peers are DuckDB and the job of this name in polars_jobs.py; without, NAME.cpp."""

    title: str
    program: Path
    inputs: Callable[[Session, int], Inputs]
    target: float
    query: str = ""
    source_options: str = ""


def many_keys(rows: int) -> int:
    return max(1, rows // ROWS_A_KEY)


def few_stations(session: Session, rows: int) -> Inputs:
    return {"readings": datasets.temperatures(session, rows, STATIONS)}


def many_stations(session: Session, rows: int) -> Inputs:
    return {"readings": datasets.temperatures(session, rows, many_keys(rows))}


def sales(session: Session, rows: int) -> Inputs:
    return {"orders": datasets.purchases(session, rows, many_keys(rows)),
            "customers": datasets.customers(session, many_keys(rows))}


def billed(session: Session, rows: int) -> Inputs:
    return {"lines": datasets.billed_lines(session, rows)}


def visits(session: Session, rows: int) -> Inputs:
    return {"visits": datasets.visits(session, rows)}


def prose(session: Session, rows: int) -> Inputs:
    return {"text": datasets.text(session, rows)}


def sensors(session: Session, rows: int) -> Inputs:
    """The sensors shrink with --scale, so that even in a trial they fill their history and raise alerts."""
    return {"readings": datasets.sensor_readings(session, rows, session.rows(SENSORS))}


def read_csv(source: str, **columns: str) -> str:
    """The SQL that reads an input, whose file's name is filled in later."""
    types = ", ".join(f"{name} := '{kind}'" for name, kind in columns.items())
    return f"read_csv('{{{source}}}', header = true, auto_detect = false, columns = struct_pack({types}))"


READINGS = read_csv("readings", station="VARCHAR", temp="DOUBLE")
SUMMARY = f"SELECT station, count(*), min(temp), avg(temp), max(temp) FROM {READINGS} GROUP BY station ORDER BY station"
JOBS = {
    "stations": Job("stations, {rows:,} rows, {stations:,} keys", ROOT / "examples" / "stations.clv", few_stations, 0.5,
                    SUMMARY),
    "keys": Job("stations, {rows:,} rows, {keys:,} keys, sorted", ROOT / "examples" / "stations.clv", many_stations,
                0.7, SUMMARY),
    "join": Job("join of {rows:,} rows with {keys:,}, then a group", HERE / "regions.clv", sales, 0.8, f"""
        SELECT region, count(*), sum(amount)
        FROM {read_csv("orders", customer="BIGINT", amount="DOUBLE")}
        JOIN {read_csv("customers", customer="BIGINT", region="VARCHAR")} USING (customer)
        GROUP BY region ORDER BY region"""),
    "top": Job("top 3 of each of {stations:,} keys, {rows:,} rows", HERE / "hottest.clv", few_stations, 0.8, f"""
        SELECT station, unnest(max(temp, 3)) AS high FROM {READINGS} GROUP BY station ORDER BY high DESC, station"""),
    "decimals": Job("sums of decimals and their products, {rows:,} rows", HERE / "billing.clv", billed, 0.5, f"""
        SELECT kind, sum(price), sum(price * (1 - discount)), sum(price * (1 - discount) * (1 + tax))
        FROM {read_csv("lines", kind="INTEGER", price="DECIMAL(15, 2)", discount="DECIMAL(15, 2)",
                       tax="DECIMAL(15, 2)")}
        GROUP BY kind ORDER BY kind"""),
    "words": Job("word count, {rows:,} words", ROOT / "examples" / "words.clv", prose, 0.8, """
        SELECT word, count(*) AS n
        FROM (SELECT unnest(string_split(lower(line), ' ')) AS word
              FROM read_csv('{text}', header = false, auto_detect = false, columns = struct_pack(line := 'VARCHAR')))
        GROUP BY word ORDER BY n DESC, word LIMIT 50""", source_options="?format=lines"),
    "days": Job("a group by local day, {rows:,} rows", HERE / "days.clv", visits, 0.5, f"""
        SELECT timezone('America/New_York', ts)::DATE AS day, count(*), sum(bytes)
        FROM {read_csv("visits", ts="TIMESTAMPTZ", bytes="BIGINT")} GROUP BY day ORDER BY day"""),
    "sensors": Job("sensors, {rows:,} rows, {sensors:,} sensors", ROOT / "examples" / "sensors.clv", sensors, 1.25),
}


@dataclass(frozen=True)
class Peer:
    name: str
    time: Callable[[], float]
    output: str


def measure(session: Session, names: Sequence[str] = ()) -> Iterator[Figure]:
    """Figures of one kind stay together: first every job beside its peers, then every job's speed-up, and so on."""
    for kind in zip(*(measure_job(session, name) for name in names or JOBS)):
        yield from kind


def peers_of(session: Session, name: str, inputs: Inputs) -> list[Peer]:
    if not JOBS[name].query:
        program = compiled(name, "-O3", "-march=native", "-ffp-contract=off")
        return [Peer("C++", partial(seconds, program, *inputs.values(), "single.csv"), "single.csv")]
    return database_peers(session, name, inputs, JOBS[name].query.format(**inputs))


def database_peers(session: Session, name: str, inputs: Inputs, query: str) -> list[Peer]:
    """DuckDB and Polars. Asking for their versions also brings their code into the page cache."""
    # DuckDB takes a CSV file that it does not sample for a tiny one, and would match as-of by a nested loop.
    script = f"SET threads = {THREADS}; SET asof_loop_join_threshold = 0; COPY ({query}) TO 'duckdb.csv' (HEADER)"
    polars = session.polars_python, HERE / "polars_jobs.py"
    return [Peer(f"DuckDB {run(session.duckdb, '--version').split()[0].lstrip('v')}",
                 partial(seconds, session.duckdb, "-c", script), "duckdb.csv"),
            Peer(f"Polars {run(*polars, '--version').strip()}",
                 partial(seconds, *polars, name, "polars.csv", *inputs.values(),
                         environment={"POLARS_MAX_THREADS": str(THREADS)}), "polars.csv")]


def cleave(session: Session, job: Job, inputs: Inputs, shards: int, label: str) -> float:
    """Writes LABEL.csv, and its report to LABEL.json."""
    bindings = [word for name, file in inputs.items() for word in ("--in", f"{name}={file}{job.source_options}")]
    return seconds(session.cleave, "run", job.program, "--shards", str(shards), "--threads", "1", *bindings,
                   "--out", f"{label}.csv", "--report", f"{label}.json")


def cpu_seconds(label: str) -> dict[str, float]:
    """Of each process in a run."""
    report = json.loads((FOLDER / f"{label}.json").read_text())
    shards = {f"shard {worker['shard']}": float(worker["cpu_seconds"]) for worker in report["workers"]}
    return shards | {"the launcher": float(report["launcher_cpu_seconds"])}


def measure_job(session: Session, name: str) -> list[Figure]:
    job, rows, few_rows = JOBS[name], session.rows(ROWS), session.rows(ROWS // 10)
    inputs = job.inputs(session, rows)
    on_two = partial(cleave, session, job, inputs, THREADS, "two")
    on_a_tenth = partial(cleave, session, job, job.inputs(session, few_rows), THREADS, "tenth")
    peers = peers_of(session, name, inputs)
    cpu_on_one: list[float] = []
    busiest_on_many: list[tuple[float, str]] = []

    def on_one() -> float:
        took = cleave(session, job, inputs, 1, "one")
        cpu_on_one.append(sum(cpu_seconds("one").values()))
        return took

    def on_many() -> float:
        took = cleave(session, job, inputs, MANY_SHARDS, "many")
        busiest_on_many.append(max((used, process) for process, used in cpu_seconds("many").items()))
        return took

    def side_by_side() -> float:
        """One-shard jobs that share nothing but the machine, so that what slows them is not Cleave's to mend."""
        with ThreadPoolExecutor(THREADS) as pool:
            copies = pool.map(partial(cleave, session, job, inputs, 1), [f"copy-{copy}" for copy in range(THREADS)])
            return statistics.mean(copies)

    # These two bring the inputs into the page cache for every engine, and the job's code into Cleave's cache.
    on_a_tenth()
    on_two()
    tenth, one, two, beside, _, *theirs = session.medians(on_a_tenth, on_one, on_two, side_by_side, on_many,
                                                          *(peer.time for peer in peers), warm_up=False)
    for label in "two", "many":
        if not filecmp.cmp(FOLDER / "one.csv", FOLDER / f"{label}.csv", shallow=False):
            raise BenchmarkError(f"{name}: one.csv and {label}.csv in {FOLDER} differ, with only the shards changed")
    for peer in peers:
        check_agreement(name, peer)

    title = job.title.format(rows=rows, keys=many_keys(rows), stations=STATIONS, sensors=session.rows(SENSORS))
    ours, shards = (two, f"{THREADS} shards") if job.query else (one, "1 shard")
    whole = statistics.median(cpu_on_one)
    share, busiest = sorted(busiest_on_many)[len(busiest_on_many) // 2]
    return [
        Figure(f"{title}, {shards}", f"{ours:.2f} s ({ours / min(theirs):.2f} times)",
               "; ".join(f"{peer.name}: {took:.2f} s" for peer, took in zip(peers, theirs)),
               f"at most {job.target} times", ours <= job.target * min(theirs)),
        Figure(f"{name}, {THREADS} shards", f"{two:.2f} s ({one / two:.2f} times as fast)",
               f"1 shard: {one:.2f} s; the machine allows {THREADS * one / beside:.2f} times",
               "90% of what it allows", one / two >= 0.9 * THREADS * one / beside),
        Figure(f"{name}, CPU time of the busiest process at {MANY_SHARDS} shards",
               f"{share:.3f} s (1/{whole / share:.1f}), {busiest}", f"1 shard and its launcher: {whole:.2f} s",
               "at most 1/25", 25 * share <= whole),
        Figure(f"{name}, ten times the rows", f"{two:.2f} s ({two / tenth:.1f} times)", f"a tenth: {tenth:.2f} s",
               "at most 11 times", two <= 11 * tenth)]


def same_cell(ours: str, theirs: str) -> bool:
    """The peers' sums are not exact, so a cell with a fraction may differ in its last digits."""
    try:
        return ours == theirs or ("." in ours and math.isclose(float(ours), float(theirs), rel_tol=1e-11, abs_tol=1e-9))
    except ValueError:
        return False


def check_agreement(name: str, peer: Peer) -> None:
    with (FOLDER / "one.csv").open(newline="") as ours, (FOLDER / peer.output).open(newline="") as theirs:
        pairs = zip_longest(csv.reader(ours), csv.reader(theirs))
        next(pairs)
        compared = 0
        for compared, (our, their) in enumerate(pairs, 1):
            if our != their and not (our and their and len(our) == len(their) and all(map(same_cell, our, their))):
                raise BenchmarkError(f"{name}, row {compared}: Cleave wrote {our} where {peer.name} wrote {their}")
    if compared == 0:
        raise BenchmarkError(f"{name} wrote no row, so there is nothing to compare: raise --scale")
