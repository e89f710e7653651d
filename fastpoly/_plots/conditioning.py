"""Condition numbers, and under them the digits that each method keeps."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np

from fastpoly._arrays import Floats
from fastpoly._plots.by_degree import DegreeAxes
from fastpoly._plots.style import MARKERS, axes, line_styles

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.gridspec import GridSpecBase

_FLOAT64_DIGITS = np.array([0.0, 16.0])


class Study(Protocol):
    @property
    def condition(self) -> Mapping[str, Floats]: ...

    @property
    def digits(self) -> Mapping[str, Floats]: ...


def plot_conditioning(study: Study, ax: "Axes | None") -> "Axes":
    """Split the axes' space into two panels, and return the upper, that of condition numbers."""
    upper = axes(ax, height=6.4)
    lower = _split(upper)
    conditions = np.array(list(study.condition.values()), float)
    terms = conditions.shape[1]
    methods = dict.fromkeys([*study.condition, *study.digits])  # A basis looks alike in both.
    styles = {
        method: style | {"marker": marker, "markerfacecolor": "none"}
        for method, style, marker in zip(methods, line_styles(), MARKERS, strict=False)
    }
    for chart, figures, label in (
        (DegreeAxes(upper, terms, conditions, log=True), study.condition, "condition number"),
        (DegreeAxes(lower, terms, _FLOAT64_DIGITS, log=False), study.digits, "correct digits"),
    ):
        for method, values in figures.items():
            chart.line(np.asarray(values, float), label=method, **styles[method])
        chart.finish(label)
    lower.set_yticks(range(0, 17, 4))
    return upper


def _split(ax: "Axes") -> "Axes":
    """Shrink the axes to their upper half, and return new ones in the lower."""
    halves: GridSpecBase
    if cell := ax.get_subplotspec():
        halves = cell.subgridspec(2, 1)
    else:
        left, bottom, right, top = ax.get_position().extents
        halves = ax.figure.add_gridspec(2, 1, left=left, bottom=bottom, right=right, top=top)
    ax.set_subplotspec(halves[0])
    return ax.figure.add_subplot(halves[1], sharex=ax)
