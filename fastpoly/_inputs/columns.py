"""Whatever holds users' numbers or times, as a NumPy array and its gaps, copying only if it must."""

import datetime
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
    values, gaps = column(given, name)
    return values.astype(float) if gaps is None else np.where(gaps, np.nan, values.astype(float))


def _unwrap(given: Any, name: str) -> Column:
    if isinstance(given, Column):
        return given
    if type(given) is np.ndarray:
        return Column(given)
    if isinstance(given, np.ma.MaskedArray):
        return Column(np.asarray(given.data), None if given.mask is np.ma.nomask else given.mask)
    library = library_of(given)
    if library == "pandas" and not isinstance(getattr(given, "dtype", np.dtype(int)), np.dtype):
        return _from_pandas(given)
    if (
        library == "polars"
        and hasattr(given, "dtype")
        and given.dtype.is_integer()
        and given.has_nulls()
    ):
        return Column(given.fill_null(0).to_numpy(), given.is_null().to_numpy())
    try:
        values = np.asarray(given)
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length. Pad them with NaN, or pass a long table "
            "with groups=."
        ) from error
    nested = isinstance(given, list | tuple) and values.ndim > 1
    if nested and any(isinstance(row, np.ma.MaskedArray) for row in given):
        return _unwrap(np.ma.stack(given), name)
    return Column(values)


def _from_pandas(given: Any) -> Column:
    array = getattr(given, "array", given)
    if hasattr(array, "to_timestamp"):
        return Column(array.to_timestamp().to_numpy())
    dtype = np.dtype(getattr(array.dtype, "numpy_dtype", getattr(array.dtype, "base", object)))
    if dtype.kind in "mM":
        return Column(array.to_numpy(dtype, na_value=dtype.type("NaT")))  # Aware times give UTC.
    if dtype.kind in "fiub":
        return Column(array.to_numpy(dtype, na_value=dtype.type(0)), np.asarray(array.isna()))
    return Column(np.asarray(array))


def _from_objects(found: Column, name: str) -> Column:
    import pandas as pd

    gaps = np.asarray(pd.isna(found.values))
    gaps = gaps if found.gaps is None else gaps | found.gaps
    present = found.values[~gaps]
    kinds = set(map(type, present))

    def all_are(*allowed: type) -> bool:
        return bool(kinds) and all(issubclass(kind, allowed) for kind in kinds)

    if all_are(datetime.date, np.datetime64):
        converted = pd.to_datetime(present, utc=True).tz_convert(None).to_numpy()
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
        raise _not_numbers(name, next(v for v in present if not isinstance(v, Real | Decimal)))
    values = np.zeros(gaps.shape, converted.dtype)
    values[~gaps] = converted
    return Column(values, gaps)


def _not_numbers(name: str, example: Any) -> KindError:
    return KindError(
        f"{name} must hold numbers, but has {example!r:.60}. Pass an array or a list, converting "
        "any text first, as with pandas.to_numeric or pandas.to_datetime."
    )
