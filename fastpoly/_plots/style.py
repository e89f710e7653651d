"""The look that all pictures share: colours, axes, labels and legends."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

from fastpoly._arrays import Floats
from fastpoly._extras import require
from fastpoly._text import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


# Okabe and Ito's colours, which colour-blind readers can tell apart, less the faint yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, VERMILION = COLOURS[:2]
GREY = "#666666"
MARKERS = "osDPX*h"
_DASHES = ("-", "--", "-.", ":")
_LONGEST_TEXT = 60
_MARGIN = 0.06


def axes(ax: "Axes | None", height: float = 4.4) -> "Axes":
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot")
    return pyplot.subplots(figsize=(8.5, height), layout="constrained")[1]


def line_styles(colours: Sequence[str] = COLOURS) -> Iterator[dict[str, Any]]:
    """Lines that differ in dashes as well as in colour, so that they survive grey print."""
    for colour, dashes in zip(cycle(colours), cycle(_DASHES), strict=False):
        yield {"color": colour, "linestyle": dashes}


def padded(values: Floats) -> tuple[float, float]:
    """Limits with some room around the values, even if they are all alike or there are none."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    room = _MARGIN * (high - low) if high - low > 1e-13 * abs(high) else max(0.5, abs(high) / 1e3)
    return low - room, high + room


def finish(
    ax: "Axes", x_label: str, y_label: str, title: str = "", named: Sequence["Artist"] = ()
) -> "Axes":
    """Label the axes and add the legend.

    `named` artists carry users' labels, which matplotlib would hide if they began with "_".
    """
    entries = list(dict.fromkeys([*named, *ax.get_legend_handles_labels()[0]]))
    legend = ax.legend(
        entries,
        [" "] * len(entries),
        title=" " if title else None,
        handlelength=2.8,
        fontsize="small",
        title_fontsize="small",
        ncols=1 + len(entries) // 20,
        **_legend_place(ax),
    )
    texts = {ax.xaxis.label: x_label, ax.yaxis.label: y_label, legend.get_title(): title}
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        texts[text] = str(entry.get_label())
    for text, words in texts.items():
        text.set(text=_shortened(printable(words)), parse_math=False, usetex=False)
    for handle in filter(None, legend.legend_handles):
        if hasattr(handle, "set_markersize"):  # A dot from a crowd is too faint to serve as a key.
            handle.set(markersize=6, alpha=1)
    ax.grid(alpha=0.2)
    return ax


def _legend_place(ax: "Axes") -> dict[str, Any]:
    """Beside the axes, where it hides nothing, if they fill a row and the figure will make room."""
    cell = ax.get_subplotspec()
    if cell and cell.is_first_col() and cell.is_last_col() and ax.figure.get_constrained_layout():
        return {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    return {"loc": "best"}


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
