"""Double-double arithmetic, for power coefficients that keep their last digits.

A pair holds a rounded value and the error that rounding made (Ogita, Rump and Oishi's
compensated arithmetic).
"""

from typing import TypeAlias

from fastpoly.kernels.compiling import kernel
from fastpoly.kernels.lanes import Lanes, fma, lane, rotated, rounded_product, swapped

Pair: TypeAlias = tuple[Lanes, Lanes]


@kernel
def exact_sum(a: Lanes, b: Lanes) -> Pair:
    rounded = a + b
    b_kept = rounded - a
    return rounded, (a - (rounded - b_kept)) + (b - b_kept)


@kernel
def product(a: Pair, b: Pair) -> Pair:
    rounded = rounded_product(a[0], b[0])
    return rounded, fma(a[0], b[0], -rounded) + a[0] * b[1] + a[1] * b[0]


@kernel
def add_product(start: Pair, a: Pair, b: Pair) -> Pair:
    term, term_error = product(a, b)
    rounded, error = exact_sum(start[0], term)
    return rounded, error + (start[1] + term_error)


@kernel
def exact_total(value: Lanes, error: Lanes) -> float:
    """The sum over the lanes of a pair, rounded once."""
    for _ in range(4):
        value, slip = exact_sum(value, swapped(value))
        value, error = rotated(value), rotated(error + swapped(error) + slip)
    return lane(value + error, 0)
