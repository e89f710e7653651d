"""`fastpoly.cross_validate`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._fit import fit
from fastpoly._inputs.data import Data
from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.groups import Groups
from fastpoly._inputs.options import BASES, Basis, Metric, Rule, integer, read_search, read_workers
from fastpoly._inputs.series import read_names, read_series
from fastpoly._plots.errors import plot_cross_validation
from fastpoly._plots.fits import plot_fold, read_points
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
from fastpoly.kernels.score import METRICS, TEST, TRAIN, Request, Scores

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
    _rows: Groups | None
    _length: int  # Of a series, or of the whole long table.
    _axis: int
    _time_unit: str
    _basis: Basis
    _weighted: bool
    _leave_one_out: bool

    def __repr__(self) -> str:
        metric, folds = next(iter(self.test)), counted(self.best_degree_by_fold.shape[-1], "fold")
        how = "Leave-one-out" if self._leave_one_out else f"Cross-validation on {folds}"
        best = self.best_degree
        if np.ndim(best):
            wins = np.bincount(best[best >= 0])
            return f"{how} of {counted(best.size, 'series')}: {describe_winners(wins)}"
        if best < 0:
            return f"{how}: no degree has a finite test {metric}"
        return f"{how}: degree {best} wins, with test {metric} {self.score[best]:.6g}"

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

        folds = max(map(len, self._pairs.values()), default=0)
        return [(rows(fold, TRAIN), rows(fold, TEST)) for fold in range(folds)]

    def to_frame(self) -> "DataFrame":
        """A row for each series, fold and degree.

        >>> fp.cross_validate(range(9), range(9), 2).to_frame().columns.tolist()
        ['series', 'fold', 'degree', 'train_rmse', 'test_rmse']
        """
        import pandas as pd

        count, (*_, folds, terms) = np.size(self.best_degree), next(iter(self.test.values())).shape
        series, fold, degree = np.indices((count, folds, terms)).reshape(3, -1)
        names = series_names(self.groups, count)
        columns = {"series": names[series], "fold": fold, "degree": degree}
        for metric in self.test:
            columns[f"train_{metric}"] = self.train[metric].ravel()
            columns[f"test_{metric}"] = self.test[metric].ravel()
        return pd.DataFrame(columns)

    def plot(
        self, metric: Metric | None = None, fold: int | None = None, *, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw train and test error against degree, and mark the winner.

        Errors are means over the folds, or those of one `fold`. A batch shows medians.

        >>> fp.cross_validate(range(9), [k % 4 for k in range(9)]).plot().get_yscale()
        'log'
        """
        return plot_cross_validation(self, metric, fold, ax)

    def plot_fold(
        self,
        x: ArrayLike,
        y: ArrayLike,
        fold: int,
        degrees: int | Sequence[int],
        *,
        weights: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        series: int = 0,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw one fold's training and test points under the curves of some degrees.

        Pass the data again, with any `weights` or `sigma`. Of a batch or a long table, pass one
        series, or pass all and give the flat position of the `series` to draw.

        >>> x, y = range(9), [k % 4 for k in range(9)]
        >>> fp.cross_validate(x, y).plot_fold(x, y, 0, [1, 3]).get_legend_handles_labels()[1]
        ['train', 'test', 'degree 1', 'degree 3']
        """
        data = self._read_again(x, y, weights, sigma)
        series = integer(series, "series", 0, data.count - 1)
        pairs = self._pairs[int(data.lengths[series])]
        fold = integer(fold, "fold", 0, len(pairs) - 1)
        train, test = (read_points(data, series, rows) for rows in pairs[fold])

        options: dict[str, Any] = {"basis": self._basis}
        if self._weighted:
            options["weights" if sigma is None else "sigma"] = train[2]
        highest = self.score.shape[-1] - 1
        fits = [
            fit(train[0], train[1], integer(degree, "Each degree", 0, highest), **options)
            for degree in np.ravel(np.array(degrees, object))
        ]
        title = "leave-one-out: fits to all points" if self._leave_one_out else f"fold {fold}"
        if data.shape:
            title += f" of series {series_names(data.labels, series + 1)[series]}"
        return plot_fold(train[:2], test[:2], fits, data.coordinate, self.names, title, ax)

    def _read_again(self, x: ArrayLike, y: ArrayLike, weights: Any, sigma: Any) -> Data:
        if self._weighted != (weights is not None or sigma is not None):
            raise ValueError(
                "These folds were weighted. Pass the same weights= or sigma= again."
                if self._weighted
                else "These folds were not weighted, so leave weights= and sigma= out."
            )
        axis = self._axis if np.ndim(y) == self.score.ndim else -1
        data = read_series(x, y, weights, sigma, axis, time_unit=self._time_unit)
        if self._rows is not None and (data.shape, data.n) == ((), self._length):
            return replace(data, groups=self._rows, shape=self._rows.labels.shape)
        if data.n not in self._pairs:
            raise ValueError(
                f"The folds were made for {counted(self._length, 'point')}, not {data.n:,}. "
                "Pass the x and y that were cross-validated."
            )
        return data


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
    data = read_series(x, y, weights, sigma, axis, groups, time_unit)
    workers, pairs = read_workers(workers), pairs_by_length(data, folds)
    most_folds = max(map(len, pairs.values()), default=1)
    request = make_request(search, most_folds, is_leave_one_out(folds))
    scores = validate_batch(data, pairs, request, workers)
    report_faults(data, scores.statuses, 0, otherwise=no_winner(search))
    if request.basis != NEWTON:
        check_basis(data, pairs, request, workers)
    return assemble(scores, request, data, pairs, read_names(x, y, groups))


def assemble(
    scores: Scores,
    request: Request,
    data: Data,
    pairs: dict[int, list[Pair]],
    names: dict[str, str],
) -> CrossValidation:
    metrics = [METRICS[code] for code in request.metrics]
    folds_run = scores.winners.shape[1] - 1
    values = scores.values.reshape(len(metrics), 2, *data.shape, folds_run, request.terms)
    winners = scores.winners.astype(np.int64).reshape(*data.shape, folds_run + 1)
    return CrossValidation(
        train=dict(zip(metrics, values[:, TRAIN], strict=True)),
        test=dict(zip(metrics, values[:, TEST], strict=True)),
        score=scores.score.reshape(*data.shape, request.terms),
        best_degree=winners[..., -1].copy() if data.shape else int(winners[-1]),
        best_degree_by_fold=winners[..., :-1],
        status=scores.statuses.reshape(data.shape) if data.shape else Status(scores.statuses[0]),
        groups=data.labels,
        names=names,
        _pairs=pairs,
        _rows=data.groups,
        _length=data.n,
        _axis=data.axis,
        _time_unit=data.coordinate.time_unit,
        _basis=BASES[request.basis],
        _weighted=data.w is not None,
        _leave_one_out=request.leave_one_out,
    )
