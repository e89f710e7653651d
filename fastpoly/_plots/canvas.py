"""Axes of y against x, where x may be times and the points may number millions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastpoly._arrays import Floats
from fastpoly._extras import require
from fastpoly._inputs.coordinate import Coordinate
from fastpoly._plots.style import axes, finish, padded

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_CROWD = 60  # Points, above which their markers shrink and fade.


class Canvas:
    """Axes that take x as the kernels see it, and whose y limits ignore the curves."""

    def __init__(self, ax: "Axes | None", coordinate: Coordinate, points: Sequence[Floats]) -> None:
        self.ax, self._coordinate = axes(ax), coordinate
        x, y = finite(np.hstack([np.empty((2, 0)), *points]))
        seconds = replace(coordinate, time_unit="s").in_units(np.abs(x)).max(initial=0)
        # matplotlib's dates are floats of days, too coarse for a very short record.
        self._dated = coordinate.kind == "datetimes" and not 0 < seconds < 1
        self._count, self._limits = len(y), padded(y)
        if self.ax.has_data():  # Keep in view what was drawn before.
            ends = (*self._limits, *self.ax.get_ylim())
            self._limits = min(ends), max(ends)
        self.ax.set_ylim(self._limits)

    def points(self, points: Floats, marker: str, colour: str, **style: Any) -> None:
        x, y = finite(points)
        thinning = min(1, _CROWD / max(self._count, 1))
        style = {
            "markersize": max(6.5 * thinning**0.3, 1),
            "alpha": max(0.9 * thinning**0.2, 0.1),
            "markeredgewidth": 0,
            "rasterized": thinning < 0.01,  # Or a vector file would list every point.
        } | style
        self.ax.plot(self._shown(x), y, marker, color=colour, **style)

    def curve(self, x: Floats, y: Floats, **style: Any) -> "Line2D":
        return self.ax.plot(self._shown(x), self._near(y), zorder=3, **style)[0]

    def band(self, x: Floats, bounds: Sequence[Floats], colour: str, label: str | None) -> None:
        if np.isfinite(bounds).any():
            lower, upper = map(self._near, bounds)
            band = self.ax.fill_between(self._shown(x), lower, upper, color=colour, label=label)
            band.set(alpha=0.22, linewidth=0, zorder=2.5)

    def finish(
        self, names: Mapping[str, str], title: str, named: Sequence["Line2D"] = ()
    ) -> "Axes":
        x_name, coordinate = names.get("x", "x"), self._coordinate
        if self._dated:
            formatter = require("matplotlib.dates", "plot").ConciseDateFormatter
            self.ax.xaxis.set_major_formatter(formatter(self.ax.xaxis.get_major_locator()))
        elif coordinate.kind == "datetimes":
            x_name += f" ({coordinate.tick} after {coordinate.origin})"
        elif coordinate.kind == "timedeltas":
            x_name += f" ({coordinate.time_unit})"
        elif coordinate.shift:
            x_name += f" {'-' if coordinate.shift > 0 else '+'} {abs(coordinate.shift)}"
        return finish(self.ax, x_name, names.get("y", "y"), title, named)

    def _shown(self, x: Floats) -> Any:
        if self._dated:
            return self._coordinate.outward(x)
        # Huge integers stay shifted, as floats could not tell them apart.
        return self._coordinate.in_units(x) if self._coordinate.kind == "timedeltas" else x

    def _near(self, y: Floats) -> Floats:
        """Renderers garble lines whose ends lie very far outside the picture."""
        low, high = self._limits
        return np.clip(y, low - 1e4 * (high - low), high + 1e4 * (high - low))


def finite(points: Floats) -> Floats:
    """The points that can be drawn, from a row of x and a row of y."""
    return points[:, np.isfinite(points).all(axis=0)]
