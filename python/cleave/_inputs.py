"""Python's tables as the engine's frames. No other library is imported: each is known by the interfaces that it has."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

from ._engine import Frame, Program, Tensor
from ._errors import BadCall, Error
from ._values import from_numpy

# Gives the places of the names that an input reads. Other columns may cost much to convert, or not convert at all.
Chooser = Callable[[list[str]], list[int]]


def address(place: str | os.PathLike[str]) -> str:
    """A path object never stands for a standard stream."""
    if isinstance(place, str):
        return place
    path = os.fspath(place)
    return f"./{path}" if path == "-" else path


def is_of(library: str, data: object, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, name) for name in classes))


def has_masked_values(array: Any) -> bool:
    return hasattr(array, "mask") and bool(array.mask.any())


def tensor(array: Any) -> Tensor:
    layout = array.__array_interface__
    return Tensor(layout["data"][0], layout["typestr"], layout["shape"], layout["strides"] or (), array)


def add_array(frame: Frame, name: str, array: Any) -> None:
    if array.ndim == 0:
        raise BadCall(f"error: the column `{name}` is one value; give a list or an array")
    if array.dtype.kind in "OT" or has_masked_values(array):
        frame.add_list(name, from_numpy(array))
    else:
        frame.add_tensor(name, tensor(array))


def add_series(frame: Frame, name: str, series: Any) -> None:
    """pandas needs pyarrow to make a stream, and that refuses some columns of objects."""
    try:
        stream = series.__arrow_c_stream__()
    except (AttributeError, ImportError, NotImplementedError, OverflowError, TypeError, ValueError):
        add_array(frame, name, series.to_numpy(object, na_value=None) if series.hasnans else series.to_numpy())
    else:
        frame.add_stream(name, stream)


def add_column(frame: Frame, name: str, column: Any) -> None:
    if is_of("pandas", column, "Series", "Index"):
        add_series(frame, name, column)
    elif hasattr(column, "__arrow_c_stream__"):
        frame.add_stream(name, column.__arrow_c_stream__())
    elif hasattr(column, "__arrow_c_array__"):
        frame.add_array(name, *column.__arrow_c_array__())
    elif hasattr(column, "__array__"):
        add_array(frame, name, as_array(column))
    elif isinstance(column, Iterable) and not isinstance(column, (str, bytes, Mapping, Set)):
        frame.add_list(name, column if isinstance(column, list) else list(column))
    else:
        raise BadCall(f"error: the column `{name}` is of the type `{type(column).__name__}`; give a list or an array")


def as_array(data: Any) -> Any:
    """NumPy's own arrays stay as they are, since a masked one would lose its mask."""
    numpy = sys.modules.get("numpy")
    return data if numpy is not None and isinstance(data, numpy.ndarray) else data.__array__()


def frame_of_columns(columns: Iterable[tuple[object, object]], choose: Chooser) -> Frame:
    named = [(str(name), column) for name, column in columns]
    frame = Frame()
    for place in choose([name for name, _ in named]):
        add_column(frame, *named[place])
    return frame


def frame_of_array(array: Any, choose: Chooser) -> Frame:
    if array.dtype.names:
        return frame_of_columns(((name, array[name]) for name in array.dtype.names), choose)
    if array.dtype.kind in "OT" or has_masked_values(array):
        raise BadCall("error: an array of objects, or with masked values, needs a name; pass {name: array}")
    return Frame.of_tensor(tensor(array))


def frame_of(data: Any, choose: Chooser) -> Frame:
    if is_of("pandas", data, "DataFrame"):
        # The named levels of its index are columns too.
        levels = [(name, data.index.get_level_values(name).to_series())
                  for name in data.index.names if name is not None and name not in data.columns]
        return frame_of_columns([*data.items(), *levels], choose)
    if is_of("polars", data, "DataFrame"):
        data = data[:, choose(data.columns)]
    if hasattr(data, "__arrow_c_stream__"):
        return Frame.of_stream(data.__arrow_c_stream__())
    if isinstance(data, Mapping):
        return frame_of_columns(data.items(), choose)
    if hasattr(data, "__array__"):
        return frame_of_array(as_array(data), choose)
    raise BadCall(f"error: Cleave cannot read a value of the type `{type(data).__name__}`; give an address, a data "
                  "frame, a NumPy array or a dict of columns")


def source(program: Program, name: str, data: object) -> str | Frame:
    if isinstance(data, (str, os.PathLike)):
        return address(data)
    try:
        return frame_of(data, lambda names: Frame.needed_columns(program, name, names))
    except Error as error:
        raise type(error)(f"error: the input `{name}`: {str(error).removeprefix('error: ')}") from None


def sources(program: Program, inputs: Mapping[str, object] | None) -> dict[str, str | Frame]:
    if inputs is None:
        return {}
    if not isinstance(inputs, Mapping) or not all(isinstance(name, str) for name in inputs):
        raise BadCall("error: `inputs` must be a dict from the names of the program's inputs to their rows")
    return {name: source(program, name, data) for name, data in inputs.items()}
