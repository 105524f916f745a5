"""The Python package, frame in and frame out, beside Polars, pandas and Numba."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from .harness import HERE, BenchmarkError, Figure, Session, run

GROUP_ROWS = 20_000_000
SCAN_ROWS = 10_000_000
SMALL_ROWS = 1000
MOST_MEMORY = 1.3
LEAD_OVER_PANDAS = 5
MOST_SECONDS = 0.030


@dataclass
class Way:
    """One way of doing a job of python_jobs.py, and what each of its runs has said."""

    command: list[str | Path]
    environment: dict[str, str]
    outcomes: list[dict[str, Any]] = field(default_factory=list)

    def seconds(self) -> float:
        self.outcomes.append(json.loads(run(*self.command, environment=self.environment)))
        return float(self.outcomes[-1]["seconds"])

    def memory(self) -> float:
        """The frame's and what a call adds to it in all processes, over the frame's."""
        return median(1 + float(outcome["added_bytes"] / outcome["frame_bytes"]) for outcome in self.outcomes)

    @property
    def version(self) -> str:
        return str(self.outcomes[-1]["version"])


def built_package(session: Session) -> tuple[Path, Path]:
    """The Python for which the build folder of this `cleave` has the package, and the folder to import it from."""
    build = session.cleave.resolve().parent
    cache = build / "CMakeCache.txt"
    peers = re.search(r"^CLEAVE_PEERS:PATH=(.+)", cache.read_text(), re.MULTILINE) if cache.exists() else None
    if not peers or not (build / "python").exists():
        raise BenchmarkError(f"{build} has no Python package; configure it with CLEAVE_PEERS set to a conda prefix "
                             "that has nanobind, NumPy, pandas and Polars")
    run("cmake", "--build", build, "--target", "cleave_python")
    return Path(peers[1]) / "bin" / "python", build / "python"


def require_agreement(ours: Way, *others: Way) -> None:
    """Peers round their sums as they go."""
    for other in others:
        answers = ours.outcomes[-1]["answer"], other.outcomes[-1]["answer"]
        if len(answers[0]) != len(answers[1]) or not all(map(math.isclose, *answers)):
            raise BenchmarkError(f"Cleave's answer is not that of {other.command[-2]} for `{other.command[-3]}`")


def measure(session: Session) -> Iterator[Figure]:
    python, package = built_package(session)

    def way(job: str, name: str, rows: int) -> Way:
        interpreter = session.numba_python if name == "numba" else python
        return Way([interpreter, "-B", "-P", HERE / "python_jobs.py", job, name, str(rows)],
                   {"PYTHONPATH": str(package), "POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"})

    rows = session.rows(GROUP_ROWS)
    cleave, polars = (way("group", name, rows) for name in ("cleave", "polars"))
    ours, theirs = session.medians(cleave.seconds, polars.seconds, warm_up=False)
    require_agreement(cleave, polars)
    yield Figure(f"`group` over a Polars frame of {rows:,} rows, 2 shards", f"{ours:.3f} s ({ours / theirs:.2f} times)",
                 f"Polars {polars.version}: {theirs:.3f} s", "no slower", ours <= theirs)
    yield Figure("its peak memory in all processes, with the frame", f"{cleave.memory():.2f} times the frame",
                 f"Polars: {polars.memory():.2f} times", f"at most {MOST_MEMORY} times", cleave.memory() <= MOST_MEMORY)

    rows = session.rows(SCAN_ROWS)
    cleave, single, pandas, numba = (way("scan", name, rows) for name in ("cleave", "one-shard", "pandas", "numba"))
    ours, alone, applied, compiled = session.medians(cleave.seconds, single.seconds, pandas.seconds, numba.seconds,
                                                     warm_up=False)
    require_agreement(cleave, single, pandas, numba)
    yield Figure(f"`scan` for each key over {rows:,} rows, 2 shards",
                 f"{ours:.3f} s ({applied / ours:.1f} times as fast)",
                 f"pandas {pandas.version}, `groupby().apply`: {applied:.3f} s", f"{LEAD_OVER_PANDAS} times as fast",
                 ours * LEAD_OVER_PANDAS <= applied)
    yield Figure("the same", f"{ours:.3f} s ({ours / compiled:.2f} times)", f"Numba {numba.version}: {compiled:.3f} s",
                 "no slower", ours <= compiled)
    yield Figure("the same on 1 shard", f"{alone:.3f} s ({alone / compiled:.2f} times)",
                 f"Numba {numba.version}: {compiled:.3f} s")

    cleave = way("small", "cleave", SMALL_ROWS)
    ours, = session.medians(cleave.seconds, warm_up=False)
    if cleave.outcomes[-1]["answer"] != [SMALL_ROWS]:
        raise BenchmarkError("the small job did not count every row")
    yield Figure(f"a further call of a job over {SMALL_ROWS:,} rows, 2 shards", f"{ours * 1000:.1f} ms", "",
                 f"under {MOST_SECONDS * 1000:.0f} ms", ours < MOST_SECONDS)
