"""`fastpoly.verify`: the engine's errors beside the exact ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly import reference
from fastpoly._arrays import Floats
from fastpoly._cross_validate import cross_validate
from fastpoly._digits import correct_digits
from fastpoly._inputs.data import Data
from fastpoly._inputs.options import integer
from fastpoly._inputs.seeds import as_array
from fastpoly._inputs.series import read_series
from fastpoly._status import Status
from fastpoly._sweep import Sweep
from fastpoly._text import counted
from fastpoly.folds import Pair
from fastpoly.kernels.tiles import SIGMAS, WEIGHTS

_DATA_OPTIONS = ("weights", "sigma", "axis", "groups", "time_unit")
_WEIGHT_OPTIONS = {WEIGHTS: "weights", SIGMAS: "sigma"}


@dataclass(frozen=True, repr=False, eq=False)
class Verification:
    """How many digits of the train and test errors agree with exact arithmetic, from 0 to 16.

    `digits_by_degree` is the fewest over the folds, metrics and series checked, or NaN for a degree
    that the engine and the reference both find unsupported. `series` says which were checked: by
    flat position, by label for groups, or by seed for a sweep.

    >>> check = fp.verify(range(5), [3, 1, 4, 1, 5], 4)
    >>> check.digits_by_degree >= 12
    array([ True,  True,  True,  True, False])
    >>> float(check.digits_by_degree[4])
    nan
    """

    digits_by_degree: Floats
    series: NDArray

    def __repr__(self) -> str:
        return (
            f"At least {np.floor(10 * self.digits) / 10:z} correct digits, against mpmath, on "
            f"{counted(len(self.series), 'series')} (fewest at degree "
            f"{np.nanargmin(self.digits_by_degree)})"
        )

    @property
    def digits(self) -> float:
        """The fewest correct digits at any degree.

        >>> fp.verify(range(5), [3, 1, 4, 1, 5]).digits >= 12
        True
        """
        return float(np.nanmin(self.digits_by_degree))


def verify(
    x: ArrayLike | Sweep,
    y: ArrayLike | None = None,
    max_degree: int = 19,
    *,
    folds: Any = 5,
    count: int = 3,
    **options: Any,
) -> Verification:
    """Check `cross_validate(x, y, ...)`, with any of its options, or a sweep, against mpmath.

    The engine runs on the whole batch, so that it takes the routes of the real call. Then `count`
    series, spread evenly over those that have a result, are worked out exactly.

    >>> x = np.geomspace(1e-3, 1e3, 30)
    >>> fp.verify(x, np.log(x), 10).digits >= 12
    True
    >>> fp.verify(fp.sweep(np.sin, range(20), seeds=99, max_degree=5)).series
    array([ 0, 49, 98])
    """
    count = integer(count, "count", 1)
    if isinstance(x, Sweep):
        if y is not None or options or (max_degree, type(folds), folds) != (19, int, 5):
            raise TypeError("A sweep knows its own data and options. Pass only count= with it.")
        return _verify_sweep(x, count)
    if y is None:
        raise TypeError("verify needs both x and y, or else the result of fastpoly.sweep.")

    result = cross_validate(x, y, max_degree, folds=folds, **options)
    data = read_series(x, y, **{name: options[name] for name in _DATA_OPTIONS if name in options})
    chosen = _spread_over(np.ravel(result.status) == Status.OK, count)
    digits = []
    for series in chosen:
        pairs = result._pairs[int(data.lengths[series])]
        where = (*np.unravel_index(series, data.shape), slice(len(pairs)))
        errors = [[result.train[name][where], result.test[name][where]] for name in result.test]
        splits = "loo" if result._leave_one_out else pairs
        digits.append(_digits(np.array(errors), list(result.test), data, series, splits))
    labels = chosen if data.labels is None else data.labels[chosen]
    return Verification(np.fmin.reduce(digits), labels)


def _verify_sweep(sweep: Sweep, count: int) -> Verification:
    job, metrics, won = sweep._job, list(sweep.test), sweep.best_degree >= 0
    kept = len(sweep.test[metrics[0]])
    chosen = _spread_over(won[:kept] if won[:kept].sum() >= count else won, count)
    splits = "loo" if job.request.leave_one_out else job.pairs
    seeds, digits = [as_array(sweep._seeds[place : place + 1]) for place in chosen], []
    for place, seed in zip(chosen, seeds, strict=True):
        if place < kept:
            errors = np.array([[sweep.train[m][place], sweep.test[m][place]] for m in metrics])
        else:  # A job's routes do not depend on how many seeds it is given.
            errors = job.run(seed, 1, 1).errors.reshape(len(metrics), 2, len(job.pairs), -1)
        digits.append(_digits(errors, metrics, job.data(seed), 0, splits))
    return Verification(np.fmin.reduce(digits), np.concatenate(seeds))


def _spread_over(usable: NDArray[np.bool_], count: int) -> NDArray[np.int64]:
    """Up to `count` of the usable positions, evenly from the first to the last."""
    if not len(places := np.flatnonzero(usable)):
        raise ValueError(
            "No series has a best degree, so there is nothing to verify. Check that they have "
            "enough points, and no zero in the first metric's denominator."
        )
    return places[np.linspace(0, len(places) - 1, min(count, len(places))).round().astype(int)]


def _digits(
    errors: Floats, metrics: Sequence[str], data: Data, series: int, splits: list[Pair] | str
) -> Floats:
    """By degree, for one series' errors of shape (metric, train or test, fold, degree)."""
    points = data.read(data.piece(series, slice(0, int(data.lengths[series]))))
    weighting: dict[str, Any] = {
        name: points.w[0] for kind, name in _WEIGHT_OPTIONS.items() if kind == data.weighting
    }
    exact = reference.cross_validate(
        points.x[0], points.y[0], errors.shape[-1] - 1, folds=splits, metrics=metrics, **weighting
    )
    digits = []
    for name, got in zip(metrics, errors, strict=True):
        want = np.array([exact.train[name], exact.test[name]], float)
        floor = exact.loss_of_spread[name].astype(float)
        if name == "mse":  # On the scale of y, or a small error would pass with half its digits.
            got, want, floor = np.sqrt(got), np.sqrt(want), np.sqrt(floor)
        compared = ~(np.isnan(got) & np.isnan(want))
        digits.append(np.where(compared, correct_digits(got, want, floor), np.nan))
    return np.fmin.reduce(digits, axis=(0, 1, 2))
