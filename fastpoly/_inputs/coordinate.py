"""How the user's x, which may be times or huge integers, becomes the kernels' float64 x."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.columns import Column, KindError, column

_DAY = Fraction(86_400)
_SECONDS = {
    "Y": _DAY * 1461 / 4,
    "M": _DAY * 1461 / 48,
    "W": _DAY * 7,
    "D": _DAY,
    "h": _DAY / 24,
    "m": _DAY / 1440,
} | {unit: Fraction(1, 1000**k) for k, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])}
TIME_UNITS = ("ns", "us", "ms", "s", "m", "h", "D", "W", "Y")
_KINDS = {"M": "datetimes", "m": "timedeltas"}
_EXACT = 2**53
_NOT_A_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Coordinate:
    """Kernels see x less `shift`, counted for times in `tick`s."""

    kind: str = "numbers"
    shift: int = 0
    tick: str = "s"
    time_unit: str = "D"

    @classmethod
    def of(cls, x: Column, time_unit: str) -> "Coordinate":
        if not isinstance(time_unit, str) or time_unit not in TIME_UNITS:
            raise ValueError(
                f"time_unit must be one of {', '.join(TIME_UNITS)}, not {time_unit!r}."
            )
        dtype = x.values.dtype
        if dtype.kind in "fb" or dtype.itemsize < 8:
            return NUMBERS
        values, tick = _ticks(x.values)
        low, high = _range(values, x.gaps, dtype.kind in "mM")
        if dtype.kind != "M":  # The shift must be a float, for the conversion to powers.
            low = int(float(low)) if max(-low, high) > _EXACT else 0
        return cls(_KINDS.get(dtype.kind, "numbers"), low, tick, time_unit)

    @property
    def unit(self) -> float:
        """The ticks in one of the units that coefficients are per."""
        if self.kind == "numbers":
            return 1.0
        return float(_SECONDS[self.time_unit] / _SECONDS[self.tick])

    @property
    def offset(self) -> int:
        """The ticks from the origin of the powers to the kernels' zero."""
        return 0 if self.kind == "datetimes" else self.shift

    @property
    def origin(self) -> Any:
        if self.kind == "numbers":
            return 0.0
        return self._time(self.shift - self.offset, self.tick)

    def require_same_kind(self, x: Column, name: str) -> None:
        kind = _KINDS.get(x.values.dtype.kind, "numbers")
        if kind != self.kind and not _is_all_missing(x):
            raise KindError(f"This fit's x is {self.kind}, but {name} is {kind}. Pass {self.kind}.")

    def read(self, given: Any, name: str) -> NDArray[np.float64]:
        """A small argument that stands for x, as the kernels see it, with NaN at the gaps."""
        x = column(given, name, times=True)
        self.require_same_kind(x, name)
        return x.with_nan(self.inward(np.atleast_1d(x.values)).reshape(x.values.shape))

    def inward(self, x: NDArray) -> NDArray[np.float64]:
        if x.dtype.kind in "fb" or (x.dtype.kind in "iu" and not self.shift):
            return x.astype(float) - self.shift if self.shift else x.astype(float, copy=False)
        values, tick = _ticks(x)
        ratio = _SECONDS[tick] / _SECONDS[self.tick]
        whole, part = divmod(self.shift, ratio)
        result = _difference(values, whole)
        if ratio != 1:
            result = result * float(ratio.numerator) / float(ratio.denominator) - float(part)
        return np.where(np.isnat(x), np.nan, result) if x.dtype.kind in "mM" else result

    def in_units(self, x: NDArray[np.float64]) -> NDArray[np.float64]:
        """The variable that the coefficients are powers of."""
        return (x + self.offset) / self.unit

    def outward(self, x: NDArray[np.float64]) -> NDArray:
        """Back to the user's kind of x. Times come in microseconds, or finer if the fit's were."""
        if self.kind == "numbers":
            return x + self.shift
        tick = min(self.tick, "us", key=_SECONDS.__getitem__)
        ratio = int(_SECONDS[self.tick] / _SECONDS[tick])
        if (abs(self.shift) + np.nanmax(np.abs(x), initial=0)) * ratio >= 2**63:
            tick, ratio = self.tick, 1
        half = np.trunc(x * ratio / 2)  # Two times may lie further apart than a timedelta holds.
        first, second = (part.astype(f"m8[{tick}]") for part in (half, np.round(x * ratio - half)))
        return self._time(self.shift * ratio, tick) + first + second

    def _time(self, ticks: int, tick: Any) -> Any:
        return (np.datetime64 if self.kind == "datetimes" else np.timedelta64)(ticks, tick)


NUMBERS = Coordinate()


def _is_all_missing(x: Column) -> bool:
    """Then its kind says nothing: `[None]` and `[nan]` may stand for missing times."""
    missing = np.isnan(x.values) if x.values.dtype.kind == "f" else np.zeros(x.values.shape, bool)
    return bool(np.all(missing if x.gaps is None else missing | x.gaps))


def _ticks(x: NDArray) -> tuple[NDArray[np.integer], str]:
    if x.dtype.kind not in "mM":
        return x, "s"
    tick = np.datetime_data(x.dtype)[0]
    if x.dtype.kind == "M" and tick in ("Y", "M", "W"):  # Calendar months and years vary in length.
        tick = "D"
    if tick in ("Y", "M"):
        months = x.astype("m8[M]").view(np.int64)
        return np.where(np.isnat(x), _NOT_A_TIME, months * int(_SECONDS["M"])), "s"
    tick = "s" if tick == "generic" else tick
    return x.astype(f"{x.dtype.kind}8[{tick}]", copy=False).view(np.int64), tick


def _range(values: NDArray[np.integer], gaps: NDArray | None, times: bool) -> tuple[int, int]:
    if gaps is not None:
        values = values[~gaps]
    if times and values.size and values.min() == _NOT_A_TIME:
        values = values[values != _NOT_A_TIME]
    return (int(values.min()), int(values.max())) if values.size else (0, 0)


def _difference(values: NDArray[np.integer], shift: int) -> NDArray[np.float64]:
    """values - shift, rounded once. Taken in two halves, it cannot overflow."""
    values = values if values.dtype.itemsize == 8 else values.astype(np.int64)
    high = (values >> 32).astype(float) - float(shift >> 32)
    return high * 2.0**32 + ((values & 0xFFFFFFFF).astype(float) - (shift & 0xFFFFFFFF))
