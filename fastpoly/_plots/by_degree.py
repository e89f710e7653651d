"""Axes of values against degree, which stay readable through zeros, infinities and NaN."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastpoly._arrays import Floats
from fastpoly._plots.style import GREY, finish, padded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# matplotlib's logarithmic ticks overflow near the ends of float64.
_LARGEST_EXPONENT, _MOST_DECADES = 200, 100


class DegreeAxes:
    """Whatever lies beyond the limits is drawn at the edge, as a triangle that points to it."""

    def __init__(self, ax: "Axes", terms: int, shown: Floats, *, log: bool) -> None:
        """The limits take in those values of `shown` that the scale can show."""
        self.ax, self.degrees = ax, np.arange(terms)
        self._edge_markers: set[str] = set()
        shown = shown[np.isfinite(shown)]
        if log:
            exponents = np.log10(shown[shown > 0]).clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
            highest = exponents.min(initial=np.inf) + _MOST_DECADES
            low, high = padded(np.minimum(exponents, highest))
            self.limits = 10**low, 10**high
        else:
            self.limits = padded(shown)
        ax.set(yscale="log" if log else "linear", ylim=self.limits)
        ax.locator_params(axis="x", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])

    def line(self, values: Floats, **style: Any) -> None:
        """A line whose every point is accounted for."""
        drawn = np.clip(values, *self.limits)
        size = 4 if len(values) <= 40 else 2
        self.ax.plot(self.degrees, drawn, markevery=list(drawn == values), markersize=size, **style)
        for marker, beyond in (("v", values < drawn), ("^", values > drawn)):
            if beyond.any():
                edge = self.degrees[beyond], drawn[beyond]
                self.ax.plot(*edge, marker, color=style["color"], clip_on=False, zorder=3)
                self._edge_markers.add(marker)

    def threads(self, rows: Floats, colour: str) -> None:
        """Faint lines, for context."""
        drawn = np.clip(rows, *self.limits)
        self.ax.plot(self.degrees, drawn.T, color=colour, linewidth=0.6, alpha=0.35, zorder=1)

    def band(self, lower: Floats, upper: Floats, colour: str, label: str) -> None:
        edges = np.clip([lower, upper], *self.limits)
        self.ax.fill_between(self.degrees, *edges, color=colour, alpha=0.18, lw=0, label=label)

    def finish(self, y_label: str, title: str = "") -> "Axes":
        for marker, label in (("v", "below the scale"), ("^", "above the scale")):
            if marker in self._edge_markers:
                self.ax.plot([], [], marker, color=GREY, label=label)
        return finish(self.ax, "degree", y_label, title)
