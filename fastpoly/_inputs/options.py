"""The small arguments."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.columns import KindError, column, floats, is_sequence
from fastpoly._inputs.coordinate import Coordinate
from fastpoly._limits import MAX_DEGREE
from fastpoly.kernels.fit_sure import Options
from fastpoly.kernels.score import METRICS

Basis = Literal["auto", "chebyshev", "legendre", "power"]  # In the order of the kernels' codes.
Metric = Literal["mse", "rmse", "nrmse", "nrmse_mean", "mae", "are", "r2"]
Rule = Literal["min", "1se"]

BASES, _RULES = get_args(Basis), get_args(Rule)
_NO_POINTS = np.empty(0)


class Search(NamedTuple):
    """How to choose a degree."""

    max_degree: int
    metrics: tuple[str, ...] = ("rmse",)
    rule: str = "min"
    min_degree: int = 0
    basis: int = 0


def is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool | np.timedelta64)


def integer(value: Any, name: str, lowest: int, highest: int | None = None) -> int:
    if type(value) is not int:
        value = value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
        if not is_number(value, Integral):
            raise KindError(f"{name} must be an integer, not {value!r:.60}.")
        value = int(value)
    if value < lowest or (highest is not None and value > highest):
        allowed = f"{lowest} or more" if highest is None else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")
    return value


def choice(value: Any, name: str, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r:.60}.")
    return value


def read_workers(workers: Any) -> int | None:
    return None if workers is None else integer(workers, "workers, if not None,", 1)


def read_basis(basis: Any) -> int:
    return BASES.index(choice(basis, "basis", BASES))


def read_metrics(metrics: Any) -> tuple[str, ...]:
    names = list(metrics) if is_sequence(metrics) else [metrics]
    return tuple(dict.fromkeys(choice(name, "A metric", METRICS) for name in names or [None]))


def read_search(max_degree: Any, metrics: Any, rule: Any, min_degree: Any, basis: Any) -> Search:
    highest = integer(max_degree, "max_degree", 0, MAX_DEGREE)
    lowest = integer(min_degree, "min_degree, which cannot exceed max_degree,", 0, highest)
    rule = choice(rule, "rule", _RULES)
    return Search(highest, read_metrics(metrics), rule, lowest, read_basis(basis))


def read_degrees(degree: Any, shape: tuple[int, ...], pinned: int) -> int | NDArray[np.int64]:
    """One degree for all, or a flat array of each series' own."""
    if isinstance(degree, str):
        raise ValueError(f'degree must be an integer, an array or "auto", not {degree!r:.60}.')
    if type(degree) is int or not is_sequence(degree):
        name = f"degree, to pass through {pinned} points," if pinned else "degree"
        return integer(degree, name, pinned, MAX_DEGREE)
    degrees, gaps = column(degree, "degree")
    if degrees.size and degrees.dtype.kind not in "iu":
        raise KindError(f"An array of degrees must hold integers, not {degrees.dtype}.")
    if degrees.shape != shape:
        raise ValueError(
            f"degree must be one integer or have the batch's shape {shape}, not {degrees.shape}."
        )
    if gaps is not None and gaps.any():
        raise ValueError("degree has a missing entry. Use -1 for a series that is to have no fit.")
    for extreme in (degrees.min(initial=0), degrees.max(initial=0)):
        integer(int(extreme), "Each degree", -1, MAX_DEGREE)
    degrees = degrees.astype(np.int64).ravel()
    return np.where(degrees < pinned, -1, degrees)


def read_fit_options(basis: Any, through: Any, coordinate: Coordinate) -> Options:
    if through is None:
        return Options(read_basis(basis), _NO_POINTS, _NO_POINTS)
    try:
        pairs = [(x, y) for x, y in through]
    except (TypeError, ValueError):
        raise ValueError(
            f"through must be a list of (x, y) points, such as [(0, 0)], not {through!r:.60}."
        ) from None
    x = coordinate.read([x for x, _ in pairs], "through's x")
    y = floats([y for _, y in pairs], "through's y")
    if x.ndim != 1 or y.ndim != 1 or not np.isfinite([x, y]).all():
        raise ValueError("Each point of through needs one finite x and one finite y.")
    if len(set(x)) < len(x):
        raise ValueError("through has two points at the same x. Keep one of them.")
    return Options(read_basis(basis), x, y)


def read_clip(clip: Any) -> tuple[float, float]:
    """The limits below and above, which are infinite on a free side."""
    given = clip.tolist() if isinstance(clip, np.ndarray) else clip
    sides = given if isinstance(given, tuple | list) else (given, given)
    if len(sides) != 2 or not all(side is None or (is_number(side) and side > 0) for side in sides):
        raise ValueError(
            "clip must be a positive number of standard deviations, or (below, above) with None "
            f"for a free side, not {clip!r:.60}."
        )
    below, above = floats([np.inf if side is None else side for side in sides], "clip").tolist()
    return below, above
