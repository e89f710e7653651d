"""One column, as the kind of array that a command needs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastpoly._files._cells import BadCell, decimal_marks, is_date, mostly_values, tidy
from fastpoly._files._dates import parse_dates
from fastpoly._files._numbers import parse_numbers

_CELLS_TO_JUDGE = 1000


class Grid(Protocol):
    """The data rows of a file, with rows and columns numbered from 0."""

    names: list[str]  # Empty text for a column without a name.
    typed: pd.DataFrame  # Numbers or dates where the library that read the file could tell.
    decimal: str | None
    missing: frozenset[str]

    def text(self, indices: list[int]) -> pd.DataFrame:
        """Some columns' cells as written."""

    def locate(self, row: int) -> str:
        """Where the user finds this row, such as "line 12"."""


@dataclass(eq=False)
class Column:
    """A column of a `Table`. Every array has one entry a row, with gaps as NaN, NaT or None."""

    _grid: Grid
    _index: int

    @property
    def number(self) -> int:
        return self._index + 1

    @property
    def name(self) -> str:
        """The name in the header, or else the number."""
        return self._grid.names[self._index] or str(self.number)

    @property
    def key(self) -> str:
        """What finds the column again: its name, or its number if another has that name too."""
        return self.name if self._grid.names.count(self.name) == 1 else str(self.number)

    @property
    def title(self) -> str:
        """What people are shown."""
        return self._grid.names[self._index] or f"column {self.number}"

    def locate(self, row: int) -> str:
        return f"{self._grid.locate(row)}, column {self.name!r}"

    @property
    def holds_values(self) -> bool:
        """Whether it holds numbers or dates, rather than labels or nothing."""
        if self._typed.dtype.kind in "iufMm":
            return bool(self._typed.notna().any())
        return mostly_values(self._first_cells)

    def numbers(self) -> NDArray[Any]:
        """int64 if every cell is an integer, otherwise float64."""
        numbers = self._typed
        if numbers.dtype.kind not in "iuf":
            numbers = self._parse(partial(parse_numbers, decimal=self._grid.decimal))
        # As a number, the marker -99 also stands for -99.0.
        for marker in self._grid.missing:
            if decimal_marks(marker):
                value = parse_numbers(pd.Series([marker.replace(",", ".")], dtype=object), ".")[0]
                numbers = numbers.mask(numbers == value)
        if not numbers.hasnans and np.can_cast(numbers.to_numpy().dtype, np.int64):
            return numbers.to_numpy(np.int64)
        return numbers.to_numpy(np.float64, na_value=np.nan)

    def numbers_or_dates(self) -> NDArray[Any]:
        """For x: as `numbers`, or datetime64 in UTC."""
        if isinstance(self._typed.dtype, pd.DatetimeTZDtype):
            return self._typed.dt.tz_convert(None).to_numpy()
        if self._typed.dtype.kind in "Mm":
            return self._typed.to_numpy()
        if self._typed.dtype.kind == "O" and self._first_cells.map(is_date).mean() >= 0.5:
            return self._parse(parse_dates).to_numpy()
        return self.numbers()

    def labels(self, known: Iterable[Any] | None = None) -> NDArray[np.object_]:
        """Text, or integers if every label is a plain one, so that 2 sorts before 10.

        With the `known` labels of an earlier file, each cell is the one spelt like it, if any.
        """
        codes, spellings = pd.factorize(self._cells)
        distinct = pd.Series(map(tidy, spellings), dtype=object)
        if known is not None:
            by_spelling = {tidy(str(label)): label for label in known}
            distinct = pd.Series([by_spelling.get(cell) for cell in distinct], dtype=object)
        elif distinct.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
            distinct = distinct.map(int)
        labels = np.full(len(self._typed), None, dtype=object)
        labels[self._cells.index] = distinct.to_numpy(object)[codes]
        return labels

    def values_or_labels(self) -> NDArray[Any]:
        """For one of several inputs, which may be a category."""
        return self.numbers_or_dates() if self.holds_values else self.labels()

    @property
    def _typed(self) -> pd.Series:
        return self._grid.typed[self._index]

    @cached_property
    def _cells(self) -> pd.Series:
        """The text of the cells that are not gaps, indexed by row."""
        is_text = pd.api.types.is_string_dtype(self._typed)  # Then it need not be read again.
        written = self._typed if is_text else self._grid.text([self._index])[self._index]
        cells = written.dropna().str.strip()
        return cells[~cells.isin(self._grid.missing)]

    @property
    def _first_cells(self) -> pd.Series:
        return self._cells.head(_CELLS_TO_JUDGE).astype(object)

    def _parse(self, parser: Callable[[pd.Series], pd.Series]) -> pd.Series:
        try:
            return parser(self._cells).reindex(self._typed.index)
        except BadCell as bad:
            cell = self._cells[bad.row][:60]
            raise ValueError(f"{self.locate(bad.row)}: {cell!r} {bad.problem}") from None
