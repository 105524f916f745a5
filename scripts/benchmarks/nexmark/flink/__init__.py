"""Five queries of Nexmark beside Flink SQL, on the same file of events.

Start-up is left out of both: a rate is that of the events by which a long run exceeds a short one.
"""

import csv
import os
import re
import shutil
import statistics
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from string import Template

from ...harness import FOLDER, BenchmarkError, Figure, Session, from_conda_forge, run
from ..jobs import FEW_EVENTS, check_answer, events_file, run_query

HERE = Path(__file__).resolve().parent
WORK = FOLDER / "flink-jobs"
QUERIES = ("q3", "q5", "q7", "q8", "q11")
MANY_EVENTS = 2_000_000
SPEED_TARGET = 12
MEMORY_TARGET = 0.2
JAVA_OPTIONS = ("-XX:+UseSerialGC", "-Xmx512m", "--add-opens=java.base/java.util=ALL-UNNAMED")
# A child of this process would start with its peak memory, so a small one stands between.
WATCHED = ("time", "--format=%M", "--output=peak")


def peak_mebibytes() -> float:
    """Of the largest process in the last command that was WATCHED."""
    return int((FOLDER / "peak").read_text()) / 1024


def find_jars() -> Path:
    if home := os.environ.get("FLINK_HOME"):
        return Path(home).absolute() / "lib"
    python = from_conda_forge("flink", "apache-flink-libraries=2.2.0", "python", "Flink is needed: set FLINK_HOME")
    return Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip()) / "pyflink" / "lib"


class Flink:
    def __init__(self) -> None:
        jars = find_jars()
        if not (core := next(jars.glob("flink-dist-*.jar"), None)):
            raise BenchmarkError(f"{jars} has no flink-dist jar: set FLINK_HOME to the folder that holds Flink's `lib`")
        if not shutil.which("javac"):
            raise BenchmarkError("Flink needs Java 17 with `javac`, as in Debian's openjdk-17-jdk-headless")
        self.name = "Flink " + core.stem.removeprefix("flink-dist-")
        self.classes = f"{FOLDER}:{jars}/*"
        run("javac", "-proc:none", "-cp", self.classes, "-d", FOLDER, HERE / "Runner.java")

    def cpu_seconds(self, query: str, counts: Sequence[int]) -> list[float]:
        """Runs the query on each count of events, all in one process."""
        shutil.rmtree(WORK, ignore_errors=True)
        WORK.mkdir()
        schema = Template((HERE / "schema.sql").read_text())
        scripts = [WORK / f"{number}.sql" for number in range(len(counts))]
        for script, count in zip(scripts, counts):
            script.write_text(schema.substitute(events=events_file(count), answer=script.with_suffix(""),
                                                query=(HERE / f"{query}.sql").read_text()))
        printed = run(*WATCHED, "java", *JAVA_OPTIONS, "-cp", self.classes, "Runner", *scripts)
        return [float(line) for line in printed.split()]

    def first_answer(self) -> list[str]:
        """Its lines, as Cleave would spell them."""
        def respelt(cell: str) -> str:
            return datetime.fromisoformat(cell).isoformat() + "Z" if re.match(r"\d{4}-\d\d-\d\d ", cell) else cell

        return [",".join(map(respelt, row))
                for part in (WORK / "0").glob("part-*") for row in csv.reader(part.read_text().splitlines())]


def measure(session: Session) -> Iterator[Figure]:
    flink = Flink()
    for query in QUERIES:
        yield from compare(session, flink, query)


def compare(session: Session, flink: Flink, query: str) -> Iterator[Figure]:
    few, many = session.rows(FEW_EVENTS), session.rows(MANY_EVENTS)
    # The first run of each engine is not timed. It lets Java compile Flink's hot code, and Cleave the job's.
    counts = [many, *[few, many] * session.runs]

    def rate(engine: str, cpu_seconds: Sequence[float]) -> float:
        extra = statistics.median(cpu_seconds[2::2]) - statistics.median(cpu_seconds[1::2])
        if extra <= 0:
            raise BenchmarkError(f"{query}: {engine} took no longer for more events: raise --scale")
        return (many - few) / extra / 1e6

    costs = [run_query(session, query, count, WATCHED) for count in counts]
    # The launcher is at most as large as the largest process.
    our_memory = peak_mebibytes() + costs[-1].worker_mebibytes
    ours = rate("Cleave", [cost.cpu_seconds for cost in costs])
    theirs = rate(flink.name, flink.cpu_seconds(query, counts))
    their_memory = peak_mebibytes()
    check_answer(query, flink.name, flink.first_answer())
    yield Figure(f"{query}, events a CPU second", f"{ours:.2f}M ({ours / theirs:.1f} times)",
                 f"{flink.name}: {theirs:.2f}M", f"at least {SPEED_TARGET} times", ours >= SPEED_TARGET * theirs)
    yield Figure(f"{query}, peak memory", f"{our_memory:.0f} MiB ({our_memory / their_memory:.2f} times)",
                 f"{flink.name}: {their_memory:.0f} MiB", f"at most {MEMORY_TARGET} times",
                 our_memory <= MEMORY_TARGET * their_memory)
