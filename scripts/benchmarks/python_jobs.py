"""Usage: python_jobs.py JOB WAY ROWS

One way of doing a job of the `python` group, in a process of its own. Prints, as JSON, its answer, the seconds
of a second call and, for `group`, the frame's bytes and the most memory that a call added.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np

SHARDS = {"cleave": 2, "one-shard": 1}
KEYS = 1000
SMALL_CALLS = 21

GROUP = """input sales { shop: i64, amount: f64, units: i64 }
output totals = sales | group by shop { n = count(), total = sum(amount), most = max(units) }"""

# A level that follows the readings, but by no more than a step at a time. No cumulative function of NumPy gives that.
SCAN = """input readings { sensor: i64, x: f64 }
output levels = readings
  | scan by sensor with { level = 0.0 } { level = level + max(-0.02, min(0.02, 0.1 * (x - level))) }
  | select { level }"""

Call = Callable[[], Any]


def columns(rows: int, *names: str) -> dict[str, Any]:
    """Keys, floats and small integers, under as many names as are given."""
    chance = np.random.default_rng(1)
    makers: list[Call] = [lambda: chance.integers(KEYS, size=rows), lambda: chance.random(rows),
                          lambda: chance.integers(100_000, size=rows)]
    return {name: make() for name, make in zip(names, makers)}


def with_cleave(text: str, name: str, rows: object, way: str = "cleave") -> Call:
    cleave = import_module("cleave")
    return lambda: next(iter(cleave.run(cleave.Program(text), {name: rows}, shards=SHARDS[way]).values()))


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def bytes_in_use() -> int:
    """By this process and all below it. A page that several have counts once."""
    total = 0
    with suppress(OSError):
        for pid in family(os.getpid()):
            total += 1024 * int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total


def added_bytes(call: Call) -> int:
    samples, done = [bytes_in_use()], threading.Event()

    def watch() -> None:
        while not done.wait(0.001):
            samples.append(bytes_in_use())

    watcher = threading.Thread(target=watch)
    watcher.start()
    for _ in range(3):
        call()
    done.set()
    watcher.join()
    return max(samples) - samples[0]


def timed(call: Call) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def group(way: str, rows: int) -> dict[str, Any]:
    pl = import_module("polars")
    frame = pl.DataFrame(columns(rows, "shop", "amount", "units"))

    def call() -> Any:
        if way == "cleave":
            return pl.DataFrame(with_cleave(GROUP, "sales", frame)())
        return frame.group_by("shop").agg(n=pl.len(), total=pl.sum("amount"), most=pl.max("units"))

    # Memory comes first, since an allocator keeps what an earlier call has freed. Compiling is not part of it.
    if way == "cleave":
        with_cleave(GROUP, "sales", frame.head(1))()
    added = added_bytes(call)
    totals, seconds = timed(call)
    return {"answer": totals.sort("shop").to_numpy().ravel().tolist(), "seconds": seconds,
            "frame_bytes": frame.estimated_size(), "added_bytes": added}


def follow(sensors: Any, readings: Any) -> Any:
    levels, out = np.zeros(KEYS), np.empty(len(readings))
    for row in range(len(readings)):
        level = levels[sensors[row]]
        out[row] = levels[sensors[row]] = level + max(-0.02, min(0.02, 0.1 * (readings[row] - level)))
    return out


def follow_one(readings: Any) -> Any:
    level, out = 0.0, []
    for x in readings.to_numpy().tolist():
        level += max(-0.02, min(0.02, 0.1 * (x - level)))
        out.append(level)
    return import_module("pandas").Series(np.array(out), readings.index)


def scan(way: str, rows: int) -> dict[str, Any]:
    data = columns(rows, "sensor", "x")
    if way == "pandas":
        frame = import_module("pandas").DataFrame(data)
        levels, seconds = timed(lambda: frame.groupby("sensor", group_keys=False)["x"].apply(follow_one))
    elif way == "numba":
        compiled = import_module("numba").njit(follow)
        compiled(*data.values())
        levels, seconds = timed(lambda: compiled(*data.values()))
    else:
        pl, call = import_module("polars"), with_cleave(SCAN, "readings", data, way)
        call()
        levels, seconds = timed(lambda: pl.DataFrame(call())["level"])
    # The weights make the rows' order count.
    return {"answer": [len(levels), float((np.asarray(levels) * (1 + np.arange(rows) % 7)).sum())], "seconds": seconds}


def small(_way: str, rows: int) -> dict[str, Any]:
    call = with_cleave(GROUP, "sales", columns(rows, "shop", "amount", "units"))
    call()
    tables, seconds = zip(*(timed(call) for _ in range(SMALL_CALLS)))
    return {"answer": [sum(tables[-1].to_dict()["n"])], "seconds": float(np.median(seconds))}


if __name__ == "__main__":
    job, way, count = sys.argv[1:]
    outcome = {"group": group, "scan": scan, "small": small}[job](way, int(count))
    version = "" if way in SHARDS else metadata.version(way)
    print(json.dumps(outcome | {"version": version}))
