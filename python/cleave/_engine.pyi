"""The binding of include/cleave, in python/binding."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any

version: str


class Value:
    @staticmethod
    def time(microseconds: int, /) -> Value: ...
    @staticmethod
    def duration(microseconds: int, /) -> Value: ...
    @staticmethod
    def decimal(units: int, scale: int, /) -> Value: ...


class Tensor:
    def __init__(self, address: int, type: str, shape: Sequence[int], strides: Sequence[int], owner: object, /): ...


class Frame:
    @staticmethod
    def needed_columns(program: Program, input: str, names: list[str], /) -> list[int]: ...
    @staticmethod
    def of_tensor(tensor: Tensor, /) -> Frame: ...
    @staticmethod
    def of_stream(capsule: object, /) -> Frame: ...
    def add_stream(self, name: str, capsule: object, /) -> None: ...
    def add_array(self, name: str, schema: object, array: object, /) -> None: ...
    def add_tensor(self, name: str, tensor: Tensor, /) -> None: ...
    def add_list(self, name: str, objects: list[Any], /) -> None: ...


class Table:
    rows: int
    names: list[str]
    types: list[str]
    def values(self, column: int, first: int, count: int, /) -> list[Any]: ...
    def stream(self) -> object: ...
    def schema(self) -> object: ...


class Program:
    @staticmethod
    def from_text(text: str, params: dict[str, str], /) -> Program: ...
    @staticmethod
    def from_file(path: str, params: dict[str, str], /) -> Program: ...


class Upgrade(enum.Enum):
    No = 0
    Yes = 1
    Drop = 2


class JobOptions:
    """Its members are assigned by name."""


class RunOptions:
    """Its other members are assigned by name."""

    job: JobOptions


class FaultOutcome:
    fault: str
    struck: bool
    rows_read: int
    description: str


class Results:
    tables: list[tuple[str, Table]]
    faults: list[FaultOutcome]
    report: str


class Plan:
    def __init__(self, program: Program, inputs: dict[str, str | Frame], options: RunOptions, /): ...
    def text(self) -> str: ...
    def json(self) -> str: ...
    def dot(self) -> str: ...
    def svg(self) -> str: ...


def run(program: Program, inputs: dict[str, str | Frame], options: RunOptions, on_warning: Callable[[str], None],
        /) -> Results: ...
