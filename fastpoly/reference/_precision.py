"""Private mpmath contexts, and the loop that raises their precision.

An operation rounds to the precision of its left operand's context. Put arrays on the left too:
an mpf on the left of an array first tries, slowly, to convert it.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

import mpmath
import numpy as np
from numpy.typing import NDArray

Context: TypeAlias = Any
Number: TypeAlias = Any
Numbers: TypeAlias = NDArray[Any]

SETTLED_BITS = 100
NAN = mpmath.nan


class LostPrecision(ArithmeticError):
    """Tells `settle` that a run is mere rounding error, on which two runs could still agree."""


@lru_cache(maxsize=64)
def context(bits: int) -> Context:
    """A context whose precision never changes, so that threads can share it."""
    ctx = mpmath.MPContext()
    ctx.prec = bits
    return ctx


def into(ctx: Context, values: Any) -> Any:
    """The same numbers, unrounded, as members of another context."""
    return np.frompyfunc(ctx.convert, 1, 1)(np.asarray(values, dtype=object))


def plain(values: Any) -> Any:
    """The same numbers as ordinary `mpmath.mpf`, which pickle."""
    return into(mpmath.mp, values)


class PicklesExactly:
    """Pickles arrays of mpf by their bits, since mpmath rounds a pickled mpf when it loads."""

    def __getstate__(self) -> dict[str, Any]:
        return _map_numbers(lambda number: number._mpf_, vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_map_numbers(mpmath.mp.make_mpf, state))


def _map_numbers(change: Callable[[Any], Any], state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _map_numbers(change, value) for key, value in state.items()}
    if isinstance(state, np.ndarray) and state.dtype == object:
        return np.frompyfunc(change, 1, 1)(state)
    return state


def is_number(values: Any) -> NDArray[np.bool_]:
    return np.vectorize(lambda value: value == value, otypes=[bool])(values)


def settle(
    compute: Callable[[Context], Numbers], bits: int, unit: Any, settled_bits: int = SETTLED_BITS
) -> Numbers:
    """Double the precision, from `bits`, until two runs of `compute` agree.

    Each value must agree to `settled_bits` of the larger of itself and `unit`. An exact zero comes
    out as ever smaller noise, so what vanishes beside `unit` is returned as zero.
    """
    ctx = context(bits)
    negligible = np.frompyfunc(ctx.mag, 1, 1)(np.asarray(unit, dtype=object)) - settled_bits

    def agree(rough: Number, fine: Number, floor: int) -> bool:
        return ctx.mag(fine - rough) <= max(ctx.mag(fine) - settled_bits, floor)

    def clean(value: Number, floor: int) -> Number:
        return ctx.convert(value) if ctx.mag(value) > floor else ctx.zero

    rough = None
    while True:
        fine = None
        with suppress(LostPrecision):
            fine = compute(context(bits))
        if rough is not None and fine is not None:
            entries = np.broadcast(rough, fine, np.asarray(negligible, dtype=object))
            if all(agree(*entry) for entry in entries):
                return np.frompyfunc(clean, 2, 1)(fine, negligible)
        rough, bits = fine, 2 * bits
