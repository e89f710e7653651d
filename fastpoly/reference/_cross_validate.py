"""Exact cross-validation of one series."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._status import Status
from fastpoly.folds import Pair, resolve
from fastpoly.reference._metrics import METRICS, Judge, Scored, tie_tolerance
from fastpoly.reference._orthogonal import fits_by_degree, orthogonalise, values_at
from fastpoly.reference._precision import (
    NAN,
    Context,
    LostPrecision,
    Number,
    Numbers,
    PicklesExactly,
    context,
    plain,
    settle,
)
from fastpoly.reference._series import Series, read_degree, read_series

_NO_ERRORS = np.empty((0, 0), dtype=object)


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(PicklesExactly):
    """Exact errors by fold and degree. Members mean what they do in `fastpoly.cross_validate`.

    >>> cross_validate([6, 1, 4, 5], [4, 2, 5, 2], 1, folds=[([0, 1], [2])])
    Reference cross-validation: degree 1 wins, with test rmse 1.8 over 1 fold(s)
    """

    train: dict[str, Numbers]
    test: dict[str, Numbers]
    score: Numbers
    best_degree: int
    best_degree_by_fold: NDArray[np.int64]
    status: Status
    splits: list[Pair]
    # By metric, (train or test, fold, 1): the loss from an error of sd(y) at every point.
    loss_of_spread: dict[str, Numbers]

    def __repr__(self) -> str:
        if self.best_degree < 0:
            return "Reference cross-validation: no degree has a finite score"
        return (
            f"Reference cross-validation: degree {self.best_degree} wins, with test "
            f"{next(iter(self.test))} {mpmath.nstr(self.score[self.best_degree])} "
            f"over {len(self.splits)} fold(s)"
        )


def cross_validate(
    x: ArrayLike,
    y: ArrayLike,
    max_degree: int = 19,
    *,
    folds: Any = 5,
    metrics: str | Sequence[str] = ("rmse",),
    rule: str = "min",
    min_degree: int = 0,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
) -> CrossValidation:
    """Score every degree on every fold exactly, and choose one as `fastpoly.cross_validate` does.

    >>> cv = cross_validate(range(8), [k**3 for k in range(8)], folds="loo")
    >>> cv.best_degree, float(cv.score[3]), float(cv.score[7])
    (3, 0.0, nan)
    """
    degrees = read_degree(max_degree, "max_degree") + 1
    min_degree = read_degree(min_degree, "min_degree", highest=degrees - 1)
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    if not names or not set(names) <= set(METRICS):
        raise ValueError(f"metrics must be one or more of {', '.join(METRICS)}, not {metrics!r}.")
    if rule not in ("min", "1se"):
        raise ValueError(f'rule must be "min" or "1se", not {rule!r}.')
    series, used = read_series(x, y, weights, sigma)

    if isinstance(folds, str) and folds == "loo":
        splits = resolve([(slice(None), slice(None))], len(used))
        sides = [_leave_one_out(series, degrees)]
    else:
        splits = resolve(folds, len(used))
        position = np.cumsum(used) - 1
        kept = ([position[rows[used[rows]]] for rows in pair] for pair in splits)
        sides = [_fold(series, train, test, degrees) for train, test in kept]
    trains, tests = zip(*sides, strict=True)

    ctx = context(series.bits)
    spread = series.spread(ctx)

    def losses(name: str, side: Sequence[Scored]) -> Numbers:
        return np.array([METRICS[name].losses(ctx, s.points, s.errors, degrees) for s in side])

    def reported(name: str, loss: Numbers) -> Numbers:
        return plain(1 - loss if METRICS[name].complement else loss)

    def loss_of_spread(name: str, side: Sequence[Scored]) -> list[list[Number]]:
        return [[METRICS[name].loss_of(ctx, s.points, spread)] for s in side]

    test_losses = {name: losses(name, tests) for name in names}
    first = names[0]
    judge = Judge(ctx, METRICS[first], min_degree, tie_tolerance(ctx, series))

    def winner(among: list[int], rule: str) -> int:
        return judge.choose([tests[fold] for fold in among], test_losses[first][among], rule)

    tested = [fold for fold, test in enumerate(tests) if len(test.points)]
    score = test_losses[first][tested].mean(axis=0) if tested else np.full(degrees, NAN)
    best_degree = winner(tested, rule)
    return CrossValidation(
        train={name: reported(name, losses(name, trains)) for name in names},
        test={name: reported(name, test_losses[name]) for name in names},
        score=reported(first, score),
        best_degree=best_degree,
        best_degree_by_fold=np.array([winner([fold], "min") for fold in range(len(tests))]),
        status=Status.OK if best_degree >= 0 else Status.TOO_FEW_POINTS,
        splits=splits,
        loss_of_spread={
            name: plain([loss_of_spread(name, trains), loss_of_spread(name, tests)])
            for name in names
        },
    )


def _fold(
    series: Series, train_rows: NDArray[np.int64], test_rows: NDArray[np.int64], degrees: int
) -> tuple[Scored, Scored]:
    train, test = series[train_rows], series[test_rows]
    supported = min(degrees, train.distinct)
    if not supported:
        return Scored(train, _NO_ERRORS), Scored(test, _NO_ERRORS)

    def errors_on_both_sides(ctx: Context) -> Numbers:
        on_train = list(orthogonalise(ctx, train, supported - 1))
        on_test = values_at(ctx, (term for term, _ in on_train), test.x)
        return np.hstack([fits_by_degree(on_train) - train.y, fits_by_degree(on_test) - test.y])

    errors = settle(errors_on_both_sides, series.bits, series.unit)
    return Scored(train, errors[:, : len(train)]), Scored(test, errors[:, len(train) :])


def _leave_one_out(series: Series, degrees: int) -> tuple[Scored, Scored]:
    if not len(series):
        return Scored(series, _NO_ERRORS), Scored(series, _NO_ERRORS)
    supported = min(degrees, series.distinct)
    has_lone_x = 1 in Counter(series.x).values()
    supported_without_one = min(degrees, series.distinct - has_lone_x)

    def fitted_then_held_out_errors(ctx: Context) -> Numbers:
        expansion = list(orthogonalise(ctx, series, supported - 1))
        errors = fits_by_degree(expansion) - series.y
        leverage = np.cumsum([p * p * series.w / term.norm for term, p in expansion], axis=0)
        slack = (1 - leverage)[:supported_without_one]
        if (slack < ctx.sqrt(ctx.eps)).any():
            raise LostPrecision
        return np.vstack([errors, errors[:supported_without_one] / slack])

    errors = settle(fitted_then_held_out_errors, series.bits, series.unit)
    return Scored(series, errors[:supported]), Scored(series, errors[supported:])
