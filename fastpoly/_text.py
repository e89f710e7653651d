"""Plain text for results that print themselves."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def printable(text: Any) -> str:
    """Users' text, with whatever a terminal would act on spelt out."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp") else c
        for c in str(text)
    )


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Right-aligned columns, with floats to six digits."""
    cells = [header, *(list(map(_cell, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)).rstrip() for row in cells)


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else printable(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def series_names(labels: NDArray | None, count: int) -> NDArray:
    """What tables call the first series: their labels, or their flat positions."""
    return np.arange(count) if labels is None else labels[:count]


def describe_winners(counts: NDArray[np.int64]) -> str:
    """The degrees that won most often."""
    leaders = [k for k in np.argsort(-counts, kind="stable")[:3] if counts[k]]
    wins = [f"degree {k} won {counted(counts[k], 'time')}" for k in leaders]
    return ", ".join(wins) or "no degree won"
