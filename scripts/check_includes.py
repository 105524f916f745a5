#!/usr/bin/env python3
"""Holds the includes of the given C++ files, named from the project's root, to the table of folders in the manual."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TABLE = Path("docs/internals/architecture.md")
ROW = re.compile(r"^\| `([a-z_/]+)` \|[^|]*\|([^|]*)\|$", re.MULTILINE)


def read_layers() -> dict[str, set[str]]:
    """Each folder of the table, with all that it may include. Raises graphlib.CycleError if two need each other."""
    direct = {folder: re.findall(r"`(.+?)`", needs) for folder, needs in ROW.findall(TABLE.read_text(encoding="utf-8"))}
    layers: dict[str, set[str]] = {}
    for folder in graphlib.TopologicalSorter(direct).static_order():
        layers[folder] = {folder}.union(*(layers[need] for need in direct[folder]))
    return layers


def layer_of(path: Path, layers: dict[str, set[str]]) -> str | None:
    return next((folder.as_posix() for folder in path.parents if folder.as_posix() in layers), None)


def faults(path: Path, layers: dict[str, set[str]]) -> Iterator[str]:
    if path.parts[0] == "tests":
        return
    layer = layer_of(path, layers)
    if layer is None and path.parts[0] not in ("include", "examples", "python", "scripts"):
        yield f"{path}: error: the table in {TABLE} has no row for {path.parent}"
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        include = re.match(r'\s*#\s*include\s*(["<])(.+?)[">]', line)
        if not include:
            continue
        header = Path(include[2])
        if header.parts[0] == "include" and (layer is None or "api" in layers[layer]):
            continue
        if header.is_file() and header.parent != path.parent:
            if layer is None or layer_of(header, layers) not in layers[layer]:
                yield f"{path}:{number}: error: {layer or path.parent} may not include {header}"
        # The public headers are installed without the rest, and name each other as they stand.
        elif include[1] == '"' and path.parts[0] != "include" and (path.parent / header).is_file():
            yield f"{path}:{number}: error: name {header} from the project's root"


def main() -> int:
    layers = read_layers()
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name), layers)]
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
