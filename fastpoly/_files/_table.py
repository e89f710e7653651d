"""A file's columns, found by name, by number or by what they hold."""

from collections.abc import Collection
from itertools import islice

import pandas as pd

from fastpoly._files._cells import tidy
from fastpoly._files._column import Column, Grid

_NAMES_TO_LIST = 40


class Table:
    """What `read_table` returns. `len(table)` counts its data rows."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.columns = [Column(grid, index) for index in range(len(grid.names))]

    def __len__(self) -> int:
        return len(self._grid.typed)

    def column(self, key: str | int) -> Column:
        """The column with this name, or this name in another case, or this number from 1."""
        key = str(key)
        matches = (
            [column for column in self.columns if column.name == key]
            or [column for column in self.columns if _folded(column.name) == _folded(key)]
            or [column for column in self.columns if str(column.number) == key]
        )
        if not matches:
            raise ValueError(f"there is no column {key!r}; the columns are {_listed(self.columns)}")
        if len(matches) > 1:
            raise ValueError(f"{key!r} could be column {_listed(matches)}; give its number")
        return matches[0]

    def default_columns(self, count: int = 2, *, besides: Collection[Column] = ()) -> list[Column]:
        """The first `count` columns that hold numbers or dates, other than those `besides`."""
        usable = (c for c in self.columns if c not in besides and c.holds_values)
        found = list(islice(usable, count))
        if len(found) < count:
            raise ValueError(
                "too few columns hold numbers or dates; "
                f"choose with --x and --y among {_listed(self.columns)}"
            )
        return found

    def rows(self) -> pd.DataFrame:
        """The data rows as text, each cell as it was written."""
        cells = self._grid.text(list(self._grid.typed))
        return cells.set_axis([column.title for column in self.columns], axis="columns")


def _folded(name: str) -> str:
    return tidy(name).casefold()


def _listed(columns: list[Column]) -> str:
    shown = ", ".join(f"{c.number} {c.name[:60]!r}" for c in columns[:_NAMES_TO_LIST])
    hidden = len(columns) - _NAMES_TO_LIST
    return f"{shown} and {hidden} more" if hidden > 0 else shown
