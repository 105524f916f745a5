"""A small kernel that is called once a row: vectorised across rows, and one row at a time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .harness import HERE, BenchmarkError, Figure, Session, run, seconds


def measure(session: Session) -> Iterator[Figure]:
    rows = session.rows(10_000_000)
    across: list[str | Path] = [session.cleave, "run", HERE / "options.clv", "--shards", "1", "--threads", "1",
                                "--set", f"ROWS={rows}"]
    singly = [*across, "--disable", "tile"]
    # These runs also fill the cache of compiled code.
    if run(*across) != run(*singly):
        raise BenchmarkError("options.clv gives another total with `--disable tile`")
    ours, theirs = session.medians(partial(seconds, *across), partial(seconds, *singly), warm_up=False)
    yield Figure(f"options, {rows:,} rows, vectorised across rows",
                 f"{ours:.2f} s ({theirs / ours:.2f} times the speed)", f"one row at a time: {theirs:.2f} s")
