"""Correct digits, counted as the accuracy promise counts them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._status import warn

PROMISED = 12


def correct_digits(got: ArrayLike, want: ArrayLike, floor: ArrayLike) -> NDArray[np.float64]:
    """From 0 to 16 for each value, against the larger of it and the floor. NaN agrees with NaN."""
    got, want = np.asarray(got, float), np.asarray(want, float)
    with np.errstate(all="ignore"):
        digits = -np.log10(np.abs(got - want) / np.fmax(np.abs(want), floor))
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    return np.where(same, 16.0, np.clip(np.nan_to_num(digits), 0, 16)) + 0.0  # Never -0.0.


def warn_of_lost_digits(basis: str, got: ArrayLike, want: ArrayLike, floor: ArrayLike) -> None:
    if (digits := correct_digits(got, want, floor).min(initial=16)) < PROMISED:
        warn(
            f'basis="{basis}" keeps as few as {digits:.1f} correct digits here. '
            f'basis="auto" keeps {PROMISED}.'
        )
