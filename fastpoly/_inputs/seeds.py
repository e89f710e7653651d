"""The seeds of a sweep. A count stays a range, so that it costs no memory."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.options import integer

Seeds = range | NDArray

_HALF = 2**64
_MOST = 2**62


def read_seeds(given: Any) -> Seeds:
    if isinstance(given, range):
        ends = [given[0], given[-1]] if given and not given[_MOST:] else []
        _require_seeds(np.array(ends, object))
        return given
    if not isinstance(given, list | tuple) and np.ndim(given) == 0:
        return range(integer(given, "seeds, if not a sequence,", 1, _MOST))
    # Left to itself, NumPy turns a mix of small and large integers into floats.
    seeds = np.array(given, None if hasattr(given, "dtype") else object)
    _require_seeds(seeds)
    return seeds.astype(np.int64) if seeds.dtype == object and seeds.max() < 2**63 else seeds


def _require_seeds(seeds: NDArray) -> None:
    kinds = set(map(type, seeds.flat)) if seeds.dtype == object else {seeds.dtype.type}
    whole = all(issubclass(kind, Integral) and kind is not bool for kind in kinds)
    listed = whole and seeds.ndim == 1 and len(seeds) > 0
    if not listed or seeds.min() < 0 or int(seeds.max()) >= _HALF**2:
        raise ValueError(
            "seeds must be a count, or a sequence of 1 to 2**62 integers, each from 0 to "
            "2**128 - 1."
        )


def as_array(seeds: Seeds) -> NDArray:
    if not isinstance(seeds, range):
        return seeds
    if max(seeds.start, seeds.stop, abs(seeds.step)) > _MOST:
        return np.array(seeds, object)
    return seeds.start + seeds.step * np.arange(len(seeds), dtype=np.int64)


def seed_halves(seeds: Seeds) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The bits of each seed's low and high half."""
    values = as_array(seeds)
    if values.dtype != object:
        return values.astype(np.int64, copy=False), np.zeros(len(values), np.int64)
    high, low = np.array([divmod(int(seed), _HALF) for seed in values], np.uint64).view(np.int64).T
    return low, high
