"""Train and test error against degree."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastpoly._arrays import Floats
from fastpoly._inputs.options import choice, integer
from fastpoly._plots.by_degree import DegreeAxes
from fastpoly._plots.style import BLUE, GREY, VERMILION, axes
from fastpoly._text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastpoly._cross_validate import CrossValidation
    from fastpoly._sweep import Sweep

_SIDES: dict[str, dict[str, Any]] = {
    "train": {"color": BLUE, "marker": "o"},
    "test": {"color": VERMILION, "marker": "s"},
}
_MOST_FOLDS_DRAWN = 20
# An interpolating fit's training error is rounding noise, which would take up half the picture.
_LOWEST_SHARE_OF_TEST_ERROR = 1e-4


def plot_cross_validation(
    cv: "CrossValidation", metric: str | None, fold: int | None, ax: "Axes | None"
) -> "Axes":
    metric = _read_metric(metric, list(cv.test))
    folds, terms = cv.test[metric].shape[-2:]
    chosen, winners = slice(None), cv.best_degree
    title = f"mean of {folds} folds" if folds > 1 else ""
    if fold is not None:
        fold = integer(fold, "fold", 0, folds - 1)
        chosen, winners = slice(fold, fold + 1), cv.best_degree_by_fold[..., fold]
        title = f"fold {fold}"
    by_fold = [side[metric].reshape(-1, folds, terms)[:, chosen] for side in (cv.train, cv.test)]
    by_series = [mean_over_folds(errors, by_fold[1]) for errors in by_fold]
    spreads = [np.array([_quantile(errors, q) for q in (0.1, 0.5, 0.9)]) for errors in by_series]
    count, folds_shown = by_fold[0].shape[:2]

    chart = _error_axes(ax, metric, *spreads)
    for (side, style), (low, median, high), errors in zip(
        _SIDES.items(), spreads, by_fold, strict=True
    ):
        chart.line(median, label=side if count == 1 else f"{side}, median", **style)
        if count > 1:
            chart.band(low, high, style["color"], f"{side}, middle 80% of series")
        elif count and 1 < folds_shown <= _MOST_FOLDS_DRAWN:
            chart.threads(errors[0], style["color"])
            title = f"{folds} folds, and their mean"
    _mark_winner(chart.ax, winners, "series", list(cv.test), metric)
    return chart.finish(_axis_label(metric, cv.names.get("y")), title)


def plot_sweep(sweep: "Sweep", metric: str | None, ax: "Axes | None") -> "Axes":
    metric = _read_metric(metric, list(sweep.test))
    means, medians = [], []
    for overall, kept in ((sweep.mean_train, sweep.train), (sweep.mean_test, sweep.test)):
        means.append(mean_over_folds(overall[metric], sweep.mean_test[metric]))
        medians.append(_quantile(mean_over_folds(kept[metric], sweep.test[metric]), 0.5))

    chart = _error_axes(ax, metric, *np.stack([means, medians], axis=1))
    for (side, style), mean, median in zip(_SIDES.items(), means, medians, strict=True):
        chart.line(mean, label=f"{side}, mean", **style)
        if count := len(sweep.test[metric]):
            label = f"{side}, median of {counted(count, 'seed')}"
            chart.line(median, label=label, linestyle="--", markerfacecolor="white", **style)
    _mark_winner(chart.ax, sweep.best_degree, "seed", list(sweep.test), metric)
    return chart.finish(_axis_label(metric))


def _read_metric(metric: str | None, computed: list[str]) -> str:
    name = "metric, unless you add it to metrics= and run again,"
    return computed[0] if metric is None else choice(metric, name, computed)


def _axis_label(metric: str, y_name: str | None = None) -> str:
    name = "R²" if metric == "r2" else metric.upper()
    return f"{name} of {y_name}" if y_name else name


def mean_over_folds(errors: Floats, test: Floats) -> Floats:
    """As in `score`, folds without test points do not count."""
    tested = ~np.isnan(test).all(axis=-1, keepdims=True)
    with np.errstate(all="ignore"):
        return errors.sum(axis=-2, where=tested) / tested.sum(axis=-2)


def _quantile(rows: Floats, level: float) -> Floats:
    """Of each column, without its NaN. NumPy's would turn infinities into NaN, and warn."""
    if not len(rows):
        return np.full(rows.shape[1], np.nan)
    ordered, columns = np.sort(rows, axis=0), np.arange(rows.shape[1])
    place = level * np.maximum(np.count_nonzero(~np.isnan(rows), axis=0) - 1, 0)
    below, above = (ordered[to(place).astype(int), columns] for to in (np.floor, np.ceil))
    share = np.where(place % 1, place % 1, 0.5)  # Never 0, which times an infinity is NaN.
    return (1 - share) * below + share * above


def _error_axes(ax: "Axes | None", metric: str, train: Floats, test: Floats) -> DegreeAxes:
    shown, finite = np.append(train, test), test[np.isfinite(test)]
    if metric == "r2":  # It falls without bound, and all that matters happens near its best.
        best = finite.max() if finite.size else 0
        shown = np.maximum(shown, 2 * min(best, 0) - 1)
    elif (finite > 0).any():
        shown = shown[shown >= _LOWEST_SHARE_OF_TEST_ERROR * finite[finite > 0].min()]
    return DegreeAxes(axes(ax), train.shape[-1], shown, log=metric != "r2")


def _mark_winner(
    ax: "Axes", winners: ArrayLike, noun: str, computed: list[str], metric: str
) -> None:
    winners = np.ravel(winners)
    wins = np.bincount(winners[winners >= 0], minlength=1)
    if not wins.any():
        ax.plot([], [], linestyle="none", label="no degree wins")
        return
    label = f"degree {wins.argmax()} wins"
    if metric != computed[0]:
        label += f" by {_axis_label(computed[0])}"
    if len(winners) > 1:
        label += f" in {wins.max():,} of {counted(len(winners), noun)}"
    ax.axvline(int(wins.argmax()), color=GREY, linestyle=":", zorder=1, label=label)
