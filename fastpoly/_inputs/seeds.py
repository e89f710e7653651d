"""The seeds of a sweep. A count stays a range, so that it costs no memory."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.options import integer

Seeds = range | NDArray

_HALF = 2**64


def read_seeds(given: Any) -> Seeds:
    if (
        isinstance(given, range)
        and given
        and 0 <= min(given[0], given[-1]) <= max(given[0], given[-1]) < 2**62
    ):
        return given
    if not isinstance(given, range) and np.ndim(given) == 0:
        return range(integer(given, "seeds, as a count,", 1, 2**62))
    seeds = np.array(given)
    if seeds.dtype.kind not in "iu":  # NumPy turns a mix of small and large integers into floats.
        seeds = np.array(given, object)
    whole = seeds.dtype != object or all(
        isinstance(s, Integral) and not isinstance(s, bool) for s in seeds.flat
    )
    if (
        seeds.ndim != 1
        or not len(seeds)
        or not whole
        or seeds.min() < 0
        or int(seeds.max()) >= _HALF**2
    ):
        raise ValueError(
            "seeds must be a count, or a sequence of integers from 0 to 2**128 - 1 that is not empty."
        )
    return seeds


def as_array(seeds: Seeds) -> NDArray:
    return (
        np.arange(seeds.start, seeds.stop, seeds.step, np.int64)
        if isinstance(seeds, range)
        else seeds
    )


def seed_halves(seeds: Seeds) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The bits of each seed's low and high half."""
    values = as_array(seeds)
    if values.dtype != object:
        return values.astype(np.int64, copy=False), np.zeros(len(values), np.int64)
    high, low = np.array([divmod(int(seed), _HALF) for seed in values], np.uint64).view(np.int64).T
    return low, high
