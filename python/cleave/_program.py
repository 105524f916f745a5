"""Programs and their params."""

from __future__ import annotations

import datetime as dt
import decimal
import os
from collections.abc import Mapping

from . import _engine
from ._errors import BadCall
from ._values import MICROSECOND, as_instant, from_numpy, to_decimal


def spelt(name: str, value: object) -> str:
    """As for `--set`."""
    value = from_numpy(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (str, int, float, os.PathLike)):
        return str(value)
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, dt.date):
        return as_instant(value).astimezone(dt.timezone.utc).isoformat()
    if isinstance(value, dt.timedelta):
        return f"{to_decimal(value // MICROSECOND, 6):f}s"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(spelt(name, element) for element in value)}]"
    if value is None:
        return "null"
    raise BadCall(f"error: the param `{name}` cannot take a value of the type `{type(value).__name__}`")


def settings(params: Mapping[str, object] | None) -> dict[str, str]:
    return {str(name): spelt(name, value) for name, value in (params or {}).items()}


class Program:
    """The text of a program, which is checked at once. Any number of jobs and threads may share it.

    Its `params` replace the program's own values, and those of a call replace them in turn.
    """

    def __init__(self, text: str, params: Mapping[str, object] | None = None) -> None:
        if not isinstance(text, str):
            raise BadCall("error: `Program` takes a program's text; give a path to `run` as it is")
        self._text = text
        self._settings = settings(params)
        self._checked = _engine.Program.from_text(text, self._settings)

    def __repr__(self) -> str:
        return f"cleave.Program({self._text!r}, {self._settings!r})"

    def __reduce__(self) -> tuple[type[Program], tuple[str, dict[str, str]]]:
        return Program, (self._text, self._settings)


def checked(program: Program | str | os.PathLike[str], params: Mapping[str, object] | None) -> _engine.Program:
    if isinstance(program, Program):
        if not params:
            return program._checked
        return _engine.Program.from_text(program._text, program._settings | settings(params))
    if not isinstance(program, (str, os.PathLike)):
        raise BadCall(f"error: the program must be a path or a `cleave.Program`, not `{type(program).__name__}`")
    path = os.fspath(program)
    if ("\n" in path or "output " in path) and not os.path.exists(path):
        raise BadCall("error: no file has that name; if this is a program's text, pass `cleave.Program(text)`")
    return _engine.Program.from_file(path, settings(params))
