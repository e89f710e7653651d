"""One series, read without rounding."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Number
from typing import Any

import mpmath
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._limits import MAX_DEGREE
from fastpoly.reference._precision import (
    NAN,
    Context,
    Numbers,
    PicklesExactly,
    context,
    into,
    is_number,
    plain,
)

_GUARD_BITS = 128


@dataclass(frozen=True)
class Series(PicklesExactly):
    """Points with positive weights, none of them missing."""

    x: Numbers
    y: Numbers
    w: Numbers

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> "Series":
        return Series(self.x[rows], self.y[rows], self.w[rows])

    def into(self, ctx: Context) -> "Series":
        return Series(into(ctx, self.x), into(ctx, self.y), into(ctx, self.w))

    def mean(self, ctx: Context, values: Numbers) -> Any:
        return ctx.fdot(self.w, values) / ctx.fsum(self.w)

    def variance(self, ctx: Context) -> Any:
        return self.mean(ctx, (into(ctx, self.y) - self.mean(ctx, self.y)) ** 2)

    def spread(self, ctx: Context) -> Any:
        """The standard deviation of y, without weights, which errors are counted against."""
        unweighted = Series(self.x, self.y, np.full(len(self), ctx.one))
        return ctx.sqrt(unweighted.variance(ctx)) if len(self) else ctx.zero

    @cached_property
    def distinct(self) -> int:
        return len(set(self.x))

    @cached_property
    def bits(self) -> int:
        """A precision to start from. Below it, two runs could agree by dropping the same bits."""
        spans = (high - low for low, high in map(_bit_range, (self.x, self.y, self.w)))
        return _GUARD_BITS + 64 * -(-sum(spans) // 64)  # Rounded up, to reuse contexts.

    @cached_property
    def unit(self) -> Any:
        """The finest step in y that the data can express: its last bit, at the least weight."""
        lightest, heaviest = _bit_range(self.w)
        return mpmath.ldexp(1, _bit_range(self.y)[0] + lightest - heaviest)


def _bit_range(values: Numbers) -> tuple[int, int]:
    """The exponents that bound all the set bits of `values`."""
    parts = [(value.exp, value.exp + value.bc) for value in values if value] or [(0, 0)]
    return min(low for low, _ in parts), max(high for _, high in parts)


def exact(values: ArrayLike, name: str) -> Numbers:
    """An array of mpf, with NaN for every kind of missing entry."""
    if getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise TypeError(f"{name} holds times. Pass the reference their integer ticks.")

    def convert(value: Any, masked: bool) -> Any:
        if masked or value is None or value is np.ma.masked or type(value).__name__ == "NAType":
            return NAN
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, Number) or isinstance(value, complex | mpmath.mpc):
            raise TypeError(f"{name} must hold real numbers, not {value!r}.")
        return context(2 * _GUARD_BITS).convert(value)  # Rounds only fractions and decimals.

    mask = np.ma.getmask(values) if np.ma.isMaskedArray(values) else False
    with np.errstate(invalid="ignore"):  # Converting a NaN sets the processor's flag.
        numbers = np.frompyfunc(convert, 2, 1)(np.asarray(values, dtype=object), mask)
    return np.asarray(plain(numbers), dtype=object)


def read_series(
    x: ArrayLike, y: ArrayLike, weights: ArrayLike | None, sigma: ArrayLike | None = None
) -> tuple[Series, NDArray[np.bool_]]:
    """The usable points, and a mask of the rows that they came from."""
    if weights is not None and sigma is not None:
        raise ValueError("Give weights or sigma, not both: sigma means weights = sigma**-2.")
    name, given = ("weights", weights) if sigma is None else ("sigma", sigma)
    x, y, w = exact(x, "x"), exact(y, "y"), exact(1 if given is None else given, name)
    if y.ndim != 1 or x.shape != y.shape or w.shape not in ((), (1,), y.shape):
        raise ValueError(
            f"The reference takes one series: x, y and any {name} must be 1-D and equally long, "
            f"not of shapes {x.shape}, {y.shape} and {w.shape}."
        )
    w = np.broadcast_to(w, y.shape)
    used = is_number(x) & is_number(y) & is_number(w)
    used &= w != (0 if sigma is None else mpmath.inf)
    x, y, w = x[used], y[used], w[used]
    for label, values in (("x", x), ("y", y), (name, w)):
        if any(map(mpmath.isinf, values)):
            raise ValueError(f"{label} holds an infinity. Replace it with NaN to drop that point.")
    if any(w <= 0):
        raise ValueError(f"{name} must be positive. Use NaN to drop a point.")
    if sigma is not None:
        w = plain(into(context(_GUARD_BITS), w) ** -2)
    return Series(x, y, w), used


def read_degree(degree: Any, name: str, highest: int = MAX_DEGREE) -> int:
    if isinstance(degree, bool) or not isinstance(degree, Integral):
        raise TypeError(f"{name} must be an integer, not {degree!r}.")
    if not 0 <= int(degree) <= highest:
        raise ValueError(f"{name} must be from 0 to {highest}, not {degree}.")
    return int(degree)
