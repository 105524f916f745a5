#!/usr/bin/env python3
"""Holds the includes of the given C++ files, named from the project's root, to the table in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PLAN = {"planner/graph", "planner/plan"}
PLANNER = PLAN | {"planner", "planner/language", "planner/loops", "planner/shard", "planner/kernels",
                  "planner/codegen", "planner/deploy"}
WORKER = PLAN | {"runtime/data", "runtime/io", "runtime/operators", "runtime/checkpoint", "transport"}
RUNTIME = WORKER | {"runtime/worker", "runtime/launch", "runtime/reference"}

# What each folder may include besides itself.
ALLOWED: dict[str, set[str]] = {
    "planner/graph": set(),
    "planner/language": {"planner/graph"},
    "planner/kernels": {"planner/graph"},
    "planner/loops": {"planner/graph"},
    "planner/shard": {"planner/graph"},
    "planner/plan": {"planner/graph"},
    "planner/codegen": PLAN | {"planner/kernels"},
    "planner/deploy": PLAN,
    "planner/explain": PLAN | {"planner/deploy"},
    "planner": PLANNER,
    "transport": set(),
    "runtime/data": {"planner/graph"},
    "runtime/io": {"planner/graph", "runtime/data", "transport"},
    "runtime/checkpoint": PLAN | {"runtime/data", "runtime/io", "transport"},
    "runtime/operators": PLAN | {"runtime/data"},
    "runtime/worker": WORKER,
    "runtime/launch": WORKER | {"runtime/worker", "planner/deploy"},
    "runtime/reference": {"planner/graph", "runtime/data", "runtime/io"},
    "include/cleave": set(),
    "api": PLANNER | RUNTIME | {"include/cleave"},
    "bench": PLANNER | RUNTIME | {"api", "planner/explain"},
    "schema": {"planner/graph", "planner/language", "runtime/data", "runtime/io"},
    "cli": PLANNER | RUNTIME | {"include/cleave", "api", "bench", "schema", "planner/explain"},
    "examples/embedding": {"include/cleave"},
    "scripts/benchmarks": set(),
    "scripts/benchmarks/polybench": set(),
}


def faults(path: Path) -> Iterator[str]:
    folder = path.parent.as_posix()
    if path.parts[0] == "tests":
        return
    if folder not in ALLOWED:
        yield f"{path}: error: the table in {__file__} has no row for {folder}"
        return
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        include = re.match(r'\s*#\s*include\s*(["<])(.+?)[">]', line)
        if not include:
            continue
        header = Path(include[2])
        if header.is_file() and header.parent.as_posix() not in ALLOWED[folder] | {folder}:
            yield f"{path}:{number}: error: {folder} may not include {header}"
        elif include[1] == '"' and (path.parent / header).is_file():
            yield f"{path}:{number}: error: name {header} from the project's root"


def main() -> int:
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
