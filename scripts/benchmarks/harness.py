"""Running, timing and reporting, for every group of benchmarks."""

import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDER = ROOT / "build" / "benchmark"


class BenchmarkError(Exception):
    """A command failed, or two answers disagree."""


@dataclass(frozen=True)
class Figure:
    job: str
    measured: str
    baseline: str
    target: str = ""
    met: bool | None = None


def run(*command: str | Path, environment: dict[str, str] | None = None, descriptors: Sequence[int] = ()) -> str:
    """Runs a command in the benchmark's folder, and returns what it prints."""
    done = subprocess.run(command, cwd=FOLDER, env=os.environ | (environment or {}), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, encoding="utf-8", pass_fds=descriptors)
    if done.returncode != 0:
        raise BenchmarkError(f"exit status {done.returncode} from {shlex.join(map(str, command))}")
    return done.stdout


def seconds(*command: str | Path, environment: dict[str, str] | None = None) -> float:
    start = time.perf_counter()
    run(*command, environment=environment)
    return time.perf_counter() - start


def compiled(name: str, *options: str) -> Path:
    run("g++", "-std=c++20", "-O2", *options, HERE / f"{name}.cpp", "-o", Path(name).name)
    return FOLDER / Path(name).name


def from_conda_forge(prefix: str, package: str, program: str, cure: str) -> Path:
    """A program of the package, which is installed under the benchmark's folder the first time."""
    installed = FOLDER / prefix / "bin" / program
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise BenchmarkError(f"{cure}, or put `micromamba` on PATH, which will install it")
        run("micromamba", "create", "--yes", "--prefix", FOLDER / prefix, "-c", "conda-forge", package)
    return installed


def python_with(library: str) -> Path:
    setting, package = f"{library.upper()}_PYTHON", library.lower()
    if named := os.environ.get(setting):
        return Path(shutil.which(named) or named).absolute()
    return from_conda_forge(package, package, "python", f"{library} is needed: set {setting} to a `python` that has it")


class Session:
    """The programs and settings of one run of the benchmarks."""

    def __init__(self, cleave: str | None, runs: int, scale: float) -> None:
        FOLDER.mkdir(parents=True, exist_ok=True)
        if cleave is None:
            run(ROOT / "scripts" / "cleave", "--help")
        self.cleave = Path(shutil.which(cleave) or cleave).absolute() if cleave else ROOT / "build" / "cleave"
        self.runs = runs
        self.scale = scale

    @cached_property
    def duckdb(self) -> Path:
        if on_path := shutil.which("duckdb"):
            return Path(on_path).absolute()
        return from_conda_forge("duckdb", "duckdb-cli", "duckdb", "DuckDB is needed: put `duckdb` on PATH")

    @cached_property
    def numba_python(self) -> Path:
        """Debian's Numba needs another Boost than the one Cleave is built with."""
        return python_with("Numba")

    @cached_property
    def polars_python(self) -> Path:
        return python_with("Polars")

    @cached_property
    def debian_python(self) -> Path:
        """With NumPy, OpenBLAS and Halide, which are installed if they are missing."""
        run("bash", "-ec", 'source "$1"; install_packages benchmark', "bash", ROOT / "scripts" / "common.sh")
        return Path("/usr/bin/python3")

    def rows(self, at_full_scale: int) -> int:
        return max(1, round(at_full_scale * self.scale))

    def data(self, name: str, query: str, header: bool = True) -> str:
        """The name of a CSV file in the benchmark's folder that holds the query's rows. It is made only once."""
        if not (FOLDER / name).exists():
            print(f"making {FOLDER / name}", file=sys.stderr)
            run(self.duckdb, "-c", f"COPY ({query}) TO 'unfinished.csv' (HEADER {header})")
            (FOLDER / "unfinished.csv").rename(FOLDER / name)
        return name

    def medians(self, *measures: Callable[[], float], warm_up: bool = True) -> list[float]:
        """Takes the measures in turn, so that a change in the machine's speed falls on all alike.

        A warm-up round, which fills the caches, is not counted. Every other round goes backwards.
        """
        samples: list[list[float]] = [[] for _ in measures]
        turns = list(zip(measures, samples))
        for _ in range(warm_up + self.runs):
            for measure, taken in turns:
                taken.append(measure())
            turns.reverse()
        return [statistics.median(taken[warm_up:]) for taken in samples]


def loopback_hosts(session: Session, hosts: int, slots: int) -> list[str | Path]:
    """The options of a run on hosts for which loopback addresses stand, as a shell does for ssh."""
    shell = FOLDER / "local-ssh"
    shell.write_text('#!/bin/sh\nexec sh -c "$2"\n')
    shell.chmod(0o755)
    (FOLDER / "hosts").write_text("".join(f"127.0.0.{2 + host} slots={slots}\n" for host in range(hosts)))
    return ["--hosts", "hosts", "--ssh", shell, "--listen", "127.0.0.1", "--worker-binary", session.cleave]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def table(figures: Sequence[Figure]) -> str:
    rows = [("job", "Cleave", "compared with", "target", "met"), ("---",) * 5]
    verdicts = {True: "yes", False: "no", None: ""}
    rows += [(f.job, f.measured, f.baseline, f.target, verdicts[f.met]) for f in figures]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
