"""Times, durations, decimals and other libraries' scalars, to and from the engine's values."""

import datetime as dt
import decimal
import sys
from typing import Any

from ._engine import Value

EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)
MICROSECOND = dt.timedelta(microseconds=1)
LARGEST_SCALE = 18


def to_datetime(microseconds: int) -> dt.datetime:
    return EPOCH + to_timedelta(microseconds)


def to_timedelta(microseconds: int) -> dt.timedelta:
    return dt.timedelta(microseconds=microseconds)


def to_decimal(units: int, scale: int) -> decimal.Decimal:
    return decimal.Decimal(f"{units}e-{scale}")


def as_instant(time: dt.date) -> dt.datetime:
    """A time without a zone is in UTC, and a date is its midnight there."""
    if not isinstance(time, dt.datetime):
        time = dt.datetime.combine(time, dt.time())
    return time if time.utcoffset() is not None else time.replace(tzinfo=dt.timezone.utc)


def from_numpy(value: Any) -> Any:
    """A NumPy scalar or array in Python's own types, and anything else as it is."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, (numpy.generic, numpy.ndarray)):
        return value
    # Finer units would become bare integers.
    return (value.astype(f"{value.dtype.kind}8[us]") if value.dtype.kind in "Mm" else value).tolist()


def from_decimal(number: decimal.Decimal) -> Value:
    if number.is_finite() and (not number or abs(number.adjusted()) <= LARGEST_SCALE):
        numerator, denominator = number.as_integer_ratio()
        for scale in range(LARGEST_SCALE + 1):
            units, rest = divmod(numerator * 10**scale, denominator)
            if rest == 0 and -2**63 <= units < 2**63:
                return Value.decimal(units, scale)
    raise ValueError(f"no `decimal` holds {number}")


def simplified(value: object) -> object:
    """For the binding: a Value, or an object of a built-in type. Raises ValueError if there is none."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, dt.date):
        return Value.time((as_instant(value) - EPOCH) // MICROSECOND)
    if isinstance(value, dt.timedelta):
        if (microseconds := value // MICROSECOND).bit_length() > 63:
            raise ValueError(f"no `duration` holds {value}")
        return Value.duration(microseconds)
    if isinstance(value, decimal.Decimal):
        return from_decimal(value)
    if type(plain := from_numpy(value)) is type(value):
        raise ValueError(f"Cleave has no type for a value of the type `{type(value).__name__}`")
    return plain
