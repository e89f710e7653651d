"""`fastpoly.cross_validate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.groups import Groups
from fastpoly._inputs.options import Basis, Metric, Rule, read_search, read_workers
from fastpoly._inputs.series import read_names, read_series
from fastpoly._routes.choosing import (
    check_basis,
    is_leave_one_out,
    make_request,
    no_winner,
    pairs_by_length,
)
from fastpoly._routes.validating import validate_batch
from fastpoly._status import Status
from fastpoly._text import counted, describe_winners, series_names
from fastpoly.folds import Pair
from fastpoly.kernels.form import NEWTON
from fastpoly.kernels.score import TEST, TRAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

Errors = dict[str, NDArray[np.float64]]


@dataclass(repr=False, eq=False)
class CrossValidation:
    """Errors by fold and degree, and the degrees that they choose.

    `train` and `test` map each metric to an array of shape `B + (folds, max_degree + 1)`. `score`
    is the first metric's test value, averaged over the folds.

    >>> fp.cross_validate(range(9), [k**3 for k in range(9)]).best_degree
    3
    """

    train: Errors
    test: Errors
    score: NDArray[np.float64]
    best_degree: Any
    best_degree_by_fold: NDArray[np.int64]
    status: Any
    groups: NDArray | None
    names: dict[str, str]
    _pairs: dict[int, list[Pair]]
    _rows: Groups | None = None
    _axis: int = -1
    _leave_one_out: bool = False

    def __repr__(self) -> str:
        metric, folds = next(iter(self.test)), self.best_degree_by_fold.shape[-1]
        how = (
            "Leave-one-out"
            if self._leave_one_out
            else f"Cross-validation on {counted(folds, 'fold')}"
        )
        if np.ndim(self.best_degree):
            return f"{how} of {counted(self.best_degree.size, 'series')}: {describe_winners(np.bincount(self.best_degree.ravel() + 1, minlength=1)[1:])}"
        if self.best_degree < 0:
            return f"{how}: no degree has a finite test {metric}"
        return f"{how}: degree {self.best_degree} wins, with test {metric} {self.score[self.best_degree]:.6g}"

    @cached_property
    def splits(self) -> list[Pair]:
        """Each fold's training and test rows. In a long table, they are those of all groups."""
        if self._rows is None:
            return next(iter(self._pairs.values()))
        _, edges, order = self._rows
        starts = {n: edges[:-1][np.diff(edges) == n] for n in self._pairs}

        def rows(fold: int, side: int) -> NDArray[np.int64]:
            parts = [
                np.add.outer(starts[n], pairs[fold][side])
                for n, pairs in self._pairs.items()
                if fold < len(pairs)
            ]
            places = np.concatenate(parts, axis=None)
            return np.sort(places if order is None else order[places])

        return [
            (rows(f, TRAIN), rows(f, TEST))
            for f in range(max(map(len, self._pairs.values()), default=0))
        ]

    def to_frame(self) -> "DataFrame":
        """A row for each series, fold and degree.

        >>> fp.cross_validate(range(9), range(9), 2).to_frame().columns.tolist()
        ['series', 'fold', 'degree', 'train_rmse', 'test_rmse']
        """
        import pandas as pd

        *_, folds, degrees = next(iter(self.test.values())).shape
        series, fold, degree = np.indices((np.size(self.best_degree), folds, degrees)).reshape(
            3, -1
        )
        columns = {
            "series": series_names(self.groups, np.size(self.best_degree))[series],
            "fold": fold,
            "degree": degree,
        }
        for metric in self.test:
            columns |= {
                f"train_{metric}": self.train[metric].ravel(),
                f"test_{metric}": self.test[metric].ravel(),
            }
        return pd.DataFrame(columns)

    def plot(
        self, metric: Metric | None = None, fold: int | None = None, *, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw train and test error against degree, and mark the winner.

        >>> fp.cross_validate(range(9), [k % 4 for k in range(9)]).plot().get_yscale()
        'log'
        """
        from fastpoly._plots.errors import plot_cross_validation

        return plot_cross_validation(self, metric, fold, ax)

    def plot_fold(
        self,
        x: ArrayLike,
        y: ArrayLike,
        fold: int,
        degrees: int | Sequence[int],
        *,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw one fold's training and test points under the curves of some degrees.

        >>> x, y = range(9), [k % 4 for k in range(9)]
        >>> len(fp.cross_validate(x, y).plot_fold(x, y, 0, [1, 3]).lines) >= 2
        True
        """
        from fastpoly._plots.fits import plot_fold

        return plot_fold(self, x, y, fold, degrees, ax)


def cross_validate(
    x: ArrayLike,
    y: ArrayLike,
    max_degree: int = 19,
    *,
    folds: Any = 5,
    metrics: Metric | Sequence[Metric] = ("rmse",),
    rule: Rule = "min",
    min_degree: int = 0,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    axis: int = -1,
    groups: ArrayLike | None = None,
    basis: Basis = "auto",
    time_unit: str = "D",
    workers: int | None = None,
) -> CrossValidation:
    """Score every degree up to `max_degree` on every fold, and choose one for each series.

    `folds` is a count, "loo", a scheme from `fastpoly.folds`, a scikit-learn splitter, or
    (train, test) index pairs. The first metric decides.

    >>> x = np.linspace(0, 1, 50)
    >>> y = np.sin(9 * x) + np.random.default_rng(0).normal(0, 0.1, 50)
    >>> fp.cross_validate(x, y).best_degree
    9
    """
    search = read_search(max_degree, metrics, rule, min_degree, basis)
    data, workers = (
        read_series(x, y, weights, sigma, axis, groups, time_unit),
        read_workers(workers),
    )
    pairs = pairs_by_length(data, folds)
    request = make_request(
        search, max(map(len, pairs.values()), default=1), is_leave_one_out(folds)
    )
    scores = validate_batch(data, pairs, request, workers)
    report_faults(data, scores.statuses, 0, otherwise=no_winner(search))
    if request.basis != NEWTON:
        check_basis(data, pairs, request, workers)

    folds_run = scores.winners.shape[1] - 1
    values = scores.values.reshape(len(search.metrics), 2, *data.shape, folds_run, request.terms)
    winners = scores.winners.astype(np.int64).reshape(*data.shape, folds_run + 1)
    return CrossValidation(
        train=dict(zip(search.metrics, values[:, TRAIN], strict=True)),
        test=dict(zip(search.metrics, values[:, TEST], strict=True)),
        score=scores.score.reshape(*data.shape, request.terms),
        best_degree=winners[..., -1].copy() if data.shape else int(winners[-1]),
        best_degree_by_fold=winners[..., :-1],
        status=scores.statuses.reshape(data.shape) if data.shape else Status(scores.statuses[0]),
        groups=data.labels,
        names=read_names(x, y, groups),
        _pairs=pairs,
        _rows=data.groups,
        _axis=data.axis,
        _leave_one_out=request.leave_one_out,
    )
