"""Sentences and tables for standard output, within 80 columns."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fastpoly._text import printable

WIDTH = 80
_MOST_ROWS = 250
_WIDEST_KEY = 24
_GAP = 2
_BEST = "<- best"


def paragraph(*sentences: str) -> str:
    """Each sentence starts a line. Empty ones are left out."""
    return _rendered(Text("\n".join(map(printable, filter(None, sentences)))))


def table(columns: Mapping[str, Any], best: int | None = None) -> str:
    """Columns that do not fit go on below, beside the first again. `best` marks a row."""
    keys, *others = (
        [printable(heading), *map(figure, islice(values, _MOST_ROWS))]
        for heading, values in columns.items()
    )
    first = next(iter(columns.values()))
    room = WIDTH + _GAP - min(_width(keys), _WIDEST_KEY) - (0 if best is None else _width([_BEST]))
    blocks: list[list[list[str]]] = [[]]
    for column in others:
        if blocks[-1] and sum(map(_width, [*blocks[-1], column])) > room:
            blocks.append([])
        blocks[-1].append(column)
    text = "\n\n".join(_grid([keys, *block], isinstance(first[0], str), best) for block in blocks)
    hidden = len(first) - _MOST_ROWS
    return text + f"\n... and {hidden:,} more, which --out and --json include." * (hidden > 0)


def _width(cells: list[str]) -> int:
    return max(map(cell_len, cells)) + _GAP


def _grid(columns: list[list[str]], has_labels: bool, best: int | None) -> str:
    """Only the first column may wrap."""
    (key, *headings), *rows = (list(map(Text, row)) for row in zip(*columns, strict=True))
    grid = Table(box=None, pad_edge=False)
    grid.add_column(key, justify="left" if has_labels else "right", overflow="fold")
    for heading in headings:
        grid.add_column(heading, justify="right", no_wrap=True)
    for position, row in enumerate(rows):
        is_best = position == best
        grid.add_row(*row, *[_BEST] * is_best, style="bold" if is_best else None)
    return _rendered(grid)


def figure(value: Any, digits: int = 6) -> str:
    if not isinstance(value, float):
        return printable(value)
    return "-" if math.isnan(value) else f"{value + 0:.{digits}g}"  # Adding 0 unsigns -0.


def _rendered(content: Text | Table) -> str:
    console = Console(width=WIDTH)
    with console.capture() as capture:
        console.print(content)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())
