"""Running and planning."""

import inspect
import json
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

from . import _engine
from ._errors import JobWarning, RunFailure
from ._request import Request, request
from ._table import Table

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class FaultOutcome(NamedTuple):
    """What became of a fault that a job was given."""

    fault: str
    struck: bool
    rows_read: int
    description: str


class Results(dict[str, Table]):
    """A table for each output that has no address, and for each tap. It also has what the job said of itself."""

    def __init__(self, results: _engine.Results, said: list[str]) -> None:
        super().__init__((name, Table(table)) for name, table in results.tables)
        self.report: dict[str, Any] = json.loads(results.report)
        self.warnings = said
        self.faults = [FaultOutcome(it.fault, it.struck, it.rows_read, it.description) for it in results.faults]


class Plan:
    """What runs where, and why. It prints as `cleave plan` does, and a notebook shows its picture."""

    def __init__(self, planned: _engine.Plan) -> None:
        self._plan = planned

    def __repr__(self) -> str:
        return self._plan.text()

    def to_dict(self) -> dict[str, Any]:
        """As `--format json`."""
        return dict(json.loads(self._plan.json()))

    def dot(self) -> str:
        """The picture, in Graphviz's language."""
        return self._plan.dot()

    def svg(self) -> str:
        """The picture. Raises RunFailure if Graphviz's `dot` is missing."""
        return self._plan.svg()

    def _repr_svg_(self) -> str | None:
        """Without Graphviz, a notebook falls back on the text."""
        try:
            return self.svg()
        except RunFailure:
            return None


def with_arguments_of(prepare: Callable[Arguments, Request]
                      ) -> Callable[[Callable[[Request], Answer]], Callable[Arguments, Answer]]:
    """Gives a function of a request the signature of the one that makes it, for type checkers and `help` too."""
    def decorate(act: Callable[[Request], Answer]) -> Callable[Arguments, Answer]:
        signature = inspect.signature(prepare).replace(return_annotation=act.__annotations__["return"])

        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
            # A wrong keyword is refused here, or the message would name `prepare`.
            signature.bind(*arguments, **keywords)
            return act(prepare(*arguments, **keywords))

        call.__name__, call.__qualname__, call.__doc__ = act.__name__, act.__qualname__, act.__doc__
        setattr(call, "__signature__", signature)
        return call

    return decorate


@with_arguments_of(request)
def run(job: Request) -> Results:
    """Runs a program, given as a path or a `Program`, and returns a dict of a `Table` for each output.

    `inputs` gives each input an address, anything with `__arrow_c_stream__`, a NumPy array, or a dict of lists or
    arrays. An output that `outputs` binds to an address is written there instead. `params` replaces the values of
    params, and `shards` is by default the number of cores. docs/python.md has the other options.

    Other threads run meanwhile. Ctrl-C ends the job and its processes. Errors derive from `cleave.Error`.
    """
    said: list[str] = []

    def hear(text: str) -> None:
        said.append(text)
        if job.on_warning is not None:
            job.on_warning(text)
        else:
            warnings.warn(text, JobWarning, stacklevel=4)

    return Results(_engine.run(job.program, job.inputs, job.options, hear), said)


@with_arguments_of(request)
def plan(job: Request) -> Plan:
    """Plans a job as `run` would with the same arguments, and runs nothing. Inputs may be left out."""
    return Plan(_engine.Plan(job.program, job.inputs, job.options))
