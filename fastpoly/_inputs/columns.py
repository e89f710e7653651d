"""Whatever holds numbers or times, as a NumPy array and its gaps, copied only if it must be."""

import datetime
from collections.abc import Callable, Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class KindError(TypeError, ValueError):
    """An argument of the wrong kind."""


class Column(NamedTuple):
    values: NDArray
    gaps: NDArray[np.bool_] | None = None  # Besides NaN and NaT.

    def map(self, change: Callable[[NDArray], NDArray]) -> "Column":
        """Rearrange the values and their gaps alike."""
        return Column(change(self.values), None if self.gaps is None else change(self.gaps))

    def with_nan(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values if self.gaps is None else np.where(self.gaps, np.nan, values)


def is_sequence(value: Any) -> bool:
    """Whether this holds several values, unlike text and 0-d arrays, which only seem to."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return several and getattr(value, "shape", None) != ()


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def column(given: Any, name: str, *, times: bool = False) -> Column:
    found = _unwrap(given, name)
    if found.values.dtype.kind == "O":
        found = _from_objects(found, name)
    kind = found.values.dtype.kind
    if kind in "fiub" or (times and kind in "mM"):
        return found
    if kind == "c":
        raise KindError(f"{name} is complex. Fit its real and imaginary parts as two series.")
    if kind in "mM":
        raise KindError(f"{name} holds times, which only x may. Convert it to numbers.")
    raise _not_numbers(name, found.values.flat[0] if found.values.size else found.values.dtype)


def floats(given: Any, name: str) -> NDArray[np.float64]:
    """For small arguments: a float64 copy, with NaN at the gaps."""
    found = column(given, name)
    return found.with_nan(found.values.astype(float))


def broadcast(values: NDArray, shape: tuple[int, ...], name: str) -> NDArray:
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(
            f"{name} must be one value or broadcast to shape {shape}, not {values.shape}."
        ) from None


def _unwrap(given: Any, name: str) -> Column:
    if isinstance(given, Column):
        return given
    if type(given) is np.ndarray:
        return Column(given)
    if isinstance(given, np.ma.MaskedArray):
        unmasked = given.mask is np.ma.nomask
        return Column(np.asarray(given.data), None if unmasked else np.asarray(given.mask))
    library = library_of(given)
    if library == "pandas" and _has_extension_dtype(given):
        return _from_pandas(given)
    if library == "polars" and _is_integer_with_nulls(given):  # NumPy would get rounded floats.
        return Column(given.fill_null(0).to_numpy(), given.is_null().to_numpy())
    try:
        values = np.asarray(given)
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length. Pad them with NaN, or pass a long table "
            "with groups=."
        ) from error
    if not isinstance(given, list | tuple):
        return Column(values)
    if values.ndim > 1 and any(isinstance(row, np.ma.MaskedArray) for row in given):
        return _unwrap(np.ma.stack(given), name)
    if values.ndim == 1 and values.dtype.kind == "f" and _starts_with_huge_integer(given):
        return Column(np.array(given, object))  # A NaN among them has made NumPy round them.
    return Column(values)


def _starts_with_huge_integer(numbers: Iterable) -> bool:
    for number in numbers:
        if number == number:
            return type(number) is int and abs(number) > 2**53
    return False


def _has_extension_dtype(given: Any) -> bool:
    return hasattr(type(given), "dtype") and not isinstance(given.dtype, np.dtype)


def _is_integer_with_nulls(given: Any) -> bool:
    return hasattr(given, "dtype") and given.dtype.is_integer() and given.has_nulls()


def _from_pandas(given: Any) -> Column:
    array = getattr(given, "array", given)
    if hasattr(array, "to_timestamp"):
        return Column(array.to_timestamp().to_numpy())
    if hasattr(array, "categories") and len(array.categories):
        categories = _unwrap(array.categories, "categories")
        return Column(categories.values[array.codes], array.codes < 0)
    dtype = np.dtype(getattr(array.dtype, "numpy_dtype", getattr(array.dtype, "base", object)))
    if dtype.kind in "mM":
        return _pandas_times(array, dtype)
    if dtype.kind in "fiub":
        return Column(array.to_numpy(dtype, na_value=dtype.type(0)), np.asarray(array.isna()))
    return Column(np.asarray(array))


def _pandas_times(array: Any, dtype: np.dtype) -> Column:
    """Aware times give UTC. Gaps are set aside, as Arrow's dates cannot convert theirs."""
    gaps = np.asarray(array.isna())
    if not gaps.any():
        return Column(array.to_numpy(dtype))
    values = np.zeros(len(gaps), dtype)
    values[~gaps] = array[~gaps].to_numpy(dtype)
    return Column(values, gaps)


def _from_objects(found: Column, name: str) -> Column:
    import pandas as pd

    gaps = np.asarray(pd.isna(found.values))
    gaps = gaps if found.gaps is None else gaps | found.gaps
    present = found.values[~gaps]
    kinds = set(map(type, present))

    def all_are(*allowed: type) -> bool:
        if np.timedelta64 in kinds and np.timedelta64 not in allowed:  # It passes for an integer.
            return False
        return bool(kinds) and all(issubclass(kind, allowed) for kind in kinds)

    if all_are(datetime.date, np.datetime64):
        converted = pd.to_datetime(present, utc=True).tz_convert(None).to_numpy()
    elif all_are(pd.Period):
        converted = np.array([period.start_time.to_datetime64() for period in present])
    elif all_are(datetime.timedelta, np.timedelta64):
        converted = pd.to_timedelta(present).to_numpy()
    elif all_are(Integral) and -(2**63) <= min(present) <= max(present) < 2**63:
        converted = present.astype(np.int64)
    elif not kinds or all_are(Real, Decimal, np.bool_):
        try:
            converted = present.astype(float)
        except OverflowError:
            raise ValueError(f"{name} has a value too large for float64. Rescale it.") from None
    else:
        others = (value for value in present if not isinstance(value, Real | Decimal))
        raise _not_numbers(name, next(others, present[0]))
    values = np.zeros(gaps.shape, converted.dtype)
    values[~gaps] = converted
    return Column(values, gaps)


def _not_numbers(name: str, example: Any) -> KindError:
    return KindError(
        f"{name} must hold numbers, but has {example!r:.60}. Pass an array or a list, converting "
        "any text first, as with pandas.to_numeric or pandas.to_datetime."
    )
