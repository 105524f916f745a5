"""The arguments that `run` and `plan` share, as the engine takes them."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple

from . import _engine
from ._errors import BadCall
from ._inputs import address, sources
from ._program import Program, checked

UPGRADES = {False: _engine.Upgrade.No, True: _engine.Upgrade.Yes, "drop": _engine.Upgrade.Drop}


class Request(NamedTuple):
    program: _engine.Program
    inputs: dict[str, str | _engine.Frame]
    options: _engine.RunOptions
    on_warning: Callable[[str], object] | None


def own_command() -> str:
    """The `cleave` that pip put beside `--target`, or else in the prefix of lib/pythonX.Y/site-packages."""
    site = Path(os.path.abspath(__file__)).parents[1]
    commands = (folder / "bin" / "cleave" for folder in (site, site.parent.parent.parent))
    return str(next(filter(Path.is_file, commands), "cleave"))


def plain(value: Any) -> Any:
    """The binding takes paths as text, and dicts but no other mappings."""
    if isinstance(value, os.PathLike):
        return address(value)
    return {name: plain(item) for name, item in value.items()} if isinstance(value, Mapping) else value


def assign(options: object, **values: object) -> None:
    """None leaves the library's default."""
    for name, value in values.items():
        try:
            if value is not None:
                setattr(options, name, plain(value))
        except TypeError:
            kind = request.__annotations__[name].removesuffix(" | None")
            raise BadCall(f"error: `{name}` cannot be {reprlib.repr(value)}; its type is {kind}, "
                          "and no count is negative") from None


def period(value: object) -> object:
    """The binding takes a timedelta or a float, but no integer."""
    return float(value) if isinstance(value, int) else value


def request(
    program: Program | str | os.PathLike[str],
    inputs: Mapping[str, object] | None = None,
    *,
    outputs: Mapping[str, str | os.PathLike[str]] | None = None,
    params: Mapping[str, object] | None = None,
    shards: int | None = None,
    shards_at: Mapping[str, int] | None = None,
    taps: Sequence[str] = (),
    reference: bool = False,
    skip_failures: bool = False,
    rejects: str | os.PathLike[str] | None = None,
    skip_bad_rows: bool = False,
    skip_late_rows: bool = False,
    memory: int | None = None,
    spill: str | os.PathLike[str] | None = None,
    nodes: int | None = None,
    hosts: str | os.PathLike[str] | None = None,
    ssh: str | os.PathLike[str] | None = None,
    listen: str | None = None,
    worker_binary: str | os.PathLike[str] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: timedelta | float | None = None,
    resume: bool = False,
    upgrade: bool | Literal["drop"] = False,
    faults: Sequence[str] = (),
    on_warning: Callable[[str], object] | None = None,
) -> Request:
    # To the library, no shards means the command's default.
    if shards == 0:
        raise BadCall("error: `shards` cannot be 0; leave it out to use every core")
    options = _engine.RunOptions()
    assign(options, outputs=outputs, reference=reference, rejects=rejects, skip_bad_rows=skip_bad_rows)
    assign(options.job, shards=0 if shards is None else shards, shards_at=shards_at, taps=taps,
           skip_failures=skip_failures, skip_late_rows=skip_late_rows, memory=memory, spill=spill, nodes=nodes,
           hosts=hosts, ssh=ssh, listen=listen, worker_binary=worker_binary or own_command(), checkpoint=checkpoint,
           checkpoint_every=period(checkpoint_every), resume=resume, upgrade=UPGRADES.get(upgrade, upgrade),
           faults=faults)
    job = checked(program, params)
    return Request(job, sources(job, inputs), options, on_warning)
