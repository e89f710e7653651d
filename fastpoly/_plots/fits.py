"""Points, and the curves that were fitted to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastpoly._arrays import Floats
from fastpoly._inputs.coordinate import NUMBERS, Coordinate
from fastpoly._inputs.data import Data, Selection
from fastpoly._plots.canvas import Canvas, finite
from fastpoly._plots.style import BLUE, COLOURS, GREY, MARKERS, VERMILION, line_styles
from fastpoly._text import counted, series_names
from fastpoly.kernels.tiles import SIGMAS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

    from fastpoly._model.fit import Fit

_CURVE_POINTS = 801
_MOST_SERIES_DRAWN = 200


def plot_fit(fit: "Fit", data: Data, names: Mapping[str, str], ax: "Axes | None") -> "Axes":
    # This twin takes x as the kernels see it, so curves can pass between whole ticks of time.
    twin = type(fit)(replace(fit._model, coordinate=NUMBERS, kept=None))
    drawn = range(min(data.count, _MOST_SERIES_DRAWN))
    points = [read_points(data, series, slice(0, data.lengths[series])) for series in drawn]
    fits = [twin[np.unravel_index(series, fit.shape)] if fit.shape else twin for series in drawn]

    canvas = Canvas(ax, data.coordinate, points)
    if not fit.shape:
        _draw_one(canvas, twin, points[0], fit.kept)
        return canvas.finish(names, "")
    if len(fits) > len(COLOURS):
        _draw_crowd(canvas, fits, points)
        first = f"first {len(fits)} of " if len(fits) < data.count else ""
        return canvas.finish(names, first + counted(data.count, "series"))
    curves = _draw_few(canvas, fits, points, series_names(fit.groups, len(fits)))
    return canvas.finish(names, f"{names.get('groups', 'series')}, with 95% bands", curves)


def plot_fold(
    train: Floats,
    test: Floats,
    fits: Sequence["Fit"],
    coordinate: Coordinate,
    names: Mapping[str, str],
    title: str,
    ax: "Axes | None",
) -> "Axes":
    """`train` and `test` have a row of x and a row of y. They and the fits use the kernels' x."""
    canvas = Canvas(ax, coordinate, [train, test])
    canvas.points(train, "o", BLUE, label="train")
    canvas.points(test, "^", VERMILION, label="test")
    x = _across(np.hstack([train, test]))
    for fit, style in zip(fits, line_styles(COLOURS[2:]), strict=False):
        canvas.curve(x, fit(x), label=f"degree {fit.degree}", **style)
    return canvas.finish(names, title)


def read_points(data: Data, series: int, rows: Selection) -> Floats:
    """A row each of x, y and any weights or sigma. Points that carry no weight get a y of NaN."""
    chunk = data.read(data.piece(series, rows))
    if data.w is None:
        return np.vstack([chunk.x, chunk.y])
    weightless = np.isnan(chunk.w) | (chunk.w == (np.inf if data.weighting == SIGMAS else 0))
    return np.vstack([chunk.x, np.where(weightless, np.nan, chunk.y), chunk.w])


def _draw_one(canvas: Canvas, fit: "Fit", points: Floats, kept: Any) -> None:
    x = _across(points)
    clipped = ~kept if np.shape(kept) == points[0].shape else np.zeros(points.shape[1], bool)
    canvas.points(points[:, ~clipped], "o", BLUE, label="data")
    if finite(points[:, clipped]).size:
        canvas.points(points[:, clipped], "X", GREY, label="left out", alpha=1)
    canvas.curve(x, fit(x), color=VERMILION, label=_degree_label([fit]))
    canvas.band(x, fit.interval(x), VERMILION, "95% confidence band")


def _draw_few(
    canvas: Canvas, fits: Sequence["Fit"], points: Sequence[Floats], labels: Any
) -> list["Line2D"]:
    curves = []
    for fit, own, label, marker, style in zip(
        fits, points, labels, MARKERS, line_styles(), strict=False
    ):
        x = _across(own)
        canvas.points(own, marker, style["color"])
        canvas.band(x, fit.interval(x), style["color"], None)
        curves.append(canvas.curve(x, fit(x), label=f"{label}: {_degree_label([fit])}", **style))
    return curves


def _draw_crowd(canvas: Canvas, fits: Sequence["Fit"], points: Sequence[Floats]) -> None:
    """Too many series to tell apart: show the shape of the whole."""
    canvas.points(np.hstack(points), "o", BLUE, label="data")
    style = {"color": VERMILION, "linewidth": 0.7, "alpha": min(0.9, 4 / len(fits) ** 0.5)}
    curves = [
        canvas.curve(x, fit(x), **style) for fit, x in zip(fits, map(_across, points), strict=True)
    ]
    curves[0].set_label(_degree_label(fits))


def _degree_label(fits: Sequence["Fit"]) -> str:
    degrees = sorted({fit.degree for fit in fits if not fit.status})
    if len(degrees) > 1:
        return f"degrees {degrees[0]} to {degrees[-1]}"
    return f"degree {degrees[0]}" if degrees else "no fit"


def _across(points: Floats) -> Floats:
    """An even grid over the points' x."""
    x = finite(points)[0]
    return np.linspace(x.min(), x.max(), _CURVE_POINTS) if len(x) else x
