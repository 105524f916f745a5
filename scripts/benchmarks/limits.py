"""How CPU time and peak memory grow when a program, a row or a record is ten times the usual size."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .harness import FOLDER, BenchmarkError, Figure, Session

GROWTH = 10
# Caches and the C compiler's own tables make a little more than proportion unavoidable.
MOST_GROWTH = 15
ROWS = 5_000
NUMBERS = "input rows { k: i64, x: f64 }\n"
FEW_NUMBERS = "k,x\n1,0.5\n2,1.5\n"


@dataclass(frozen=True)
class Job:
    program: str
    data: str = FEW_NUMBERS
    suffix: str = "csv"


def long_pipeline(lines: int) -> Job:
    steps = (f"  | set {{ x = x * 0.5 + {n}.25, k = k + {n % 7} }}\n" if n % 10 else f"  | where k != -{n}\n"
             for n in range(lines))
    return Job(f"{NUMBERS}output result = rows\n{''.join(steps)}")


def widening_pipeline(lines: int) -> Job:
    steps = (f"  | set {{ c{n + 1} = c{n} * 0.5 + {n}.25 }}\n" for n in range(lines))
    return Job(f"{NUMBERS}output result = rows | set {{ c0 = x }}\n{''.join(steps)}")


def many_streams(lines: int) -> Job:
    count = lines // 5
    streams = (f"let s{n + 1} = s{n}\n  | where x > -{n}\n  | group by k {{ x = max(x) }}\n"
               "  | union rows\n  | distinct\n" for n in range(count))
    return Job(f"{NUMBERS}let s0 = rows\n{''.join(streams)}output result = s{count}\n")


def many_kernels(lines: int) -> Job:
    count = lines // 10
    kernels = (f"""kernel f{n}(a: f64[N]) -> (b: f64[N]) {{
  let mean = sum(a[i] for i in 0..N) / N
  for i in 0..N {{
    b[i] = a[i] - mean
    if b[i] < 0 {{
      b[i] = b[i] * 0.{n + 1}
    }}
  }}
}}
""" for n in range(count))
    calls = (f"  | set {{ v = f{n}(v) }}\n" for n in range(count))
    start = "output result = rows | set { v = [x * i for i in 0..32] }\n"
    return Job(NUMBERS + "".join(kernels) + start + "".join(calls))


def long_kernel(lines: int) -> Job:
    steps = (f"  let t{n + 1} = t{n} * 0.5 + a[{n % 32}]\n" for n in range(lines))
    return Job(f"{NUMBERS}kernel f(a: f64[32]) -> (b: f64) {{\n  let t0 = a[0]\n{''.join(steps)}  b = t{lines}\n}}\n"
               "output result = rows | set { x = f([x * i for i in 0..32]) }\n")


def wide(columns: int, suffix: str, operator: str, formula: str) -> Job:
    names = [f"c{n}" for n in range(columns)]
    rows = [[(row * 7 + n) % 100 for n in range(columns)] for row in range(ROWS)]
    if suffix == "csv":
        lines = [",".join(names), *(",".join(map(str, row)) for row in rows)]
    else:
        lines = [json.dumps(dict(zip(names, row))) for row in rows]
    fields = ", ".join(f"{name}: i64" for name in names)
    formulas = ", ".join(f"{name} = {formula.format(name)}" for name in names[1:])
    return Job(f"input rows {{ {fields} }}\noutput result = rows | {operator} {{ {formulas} }}\n",
               "\n".join(lines) + "\n", suffix)


def long_record(megabytes: int, suffix: str) -> Job:
    text = 'a "b",\nc d' * (megabytes * 100_000)
    quoted = text.replace('"', '""')
    data = f'k,text\n1,"{quoted}"\n' if suffix == "csv" else json.dumps({"k": 1, "text": text}) + "\n"
    return Job("input rows { k: i64, text: str }\noutput result = rows | set { n = len(text) }\n", data, suffix)


# What grows, its usual size, and the job at a size.
SHAPES: list[tuple[str, int, Callable[[int], Job]]] = [
    ("lines, one pipeline", 500, long_pipeline),
    ("lines, each adding a column", 500, widening_pipeline),
    ("lines, many streams", 500, many_streams),
    ("lines, many kernels", 500, many_kernels),
    ("lines, one kernel", 500, long_kernel),
    ("columns of CSV, each computed", 100, lambda size: wide(size, "csv", "set", "{} * 2 + 1")),
    ("columns of JSON Lines, each summed", 100, lambda size: wide(size, "jsonl", "group by c0", "sum({})")),
    ("MB in a CSV record", 5, lambda size: long_record(size, "csv")),
    ("MB in a JSON Lines record", 5, lambda size: long_record(size, "jsonl")),
]


def cost(session: Session, job: Job) -> tuple[float, float]:
    """The CPU seconds of all its processes, the C compiler's included, and the peak MiB of the largest."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        Path(folder, "job.clv").write_text(job.program)
        Path(folder, f"rows.{job.suffix}").write_text(job.data)
        # A child of this process would start with its peak memory, so a small one stands between.
        command = ["time", "--format=%U %S %M", "--output=cost", str(session.cleave), "run", "job.clv", "--shards", "2",
                   "--in", f"rows.{job.suffix}", "--out", "result.csv"]
        if subprocess.run(command, cwd=folder, env=os.environ | {"XDG_CACHE_HOME": folder}).returncode != 0:
            raise BenchmarkError(f"this job failed:\n{job.program[:200]}")
        user, system, kibibytes = map(float, Path(folder, "cost").read_text().split())
        return user + system, kibibytes / 1024


def measure(session: Session) -> Iterator[Figure]:
    for what, usual, make in SHAPES:
        size = session.rows(usual)
        jobs = make(size), make(size * GROWTH)
        runs = [(*cost(session, jobs[0]), *cost(session, jobs[1])) for _ in range(session.runs)]
        seconds, memory, more_seconds, more_memory = (median(run[place] for run in runs) for place in range(4))
        growths = more_seconds / seconds, more_memory / memory
        yield Figure(f"{size * GROWTH:,} {what}",
                     f"{more_seconds:.2f} s ({growths[0]:.1f} times), {more_memory:.0f} MiB ({growths[1]:.1f} times)",
                     f"{size:,}: {seconds:.2f} s, {memory:.0f} MiB", f"at most {MOST_GROWTH} times",
                     max(growths) <= MOST_GROWTH)
