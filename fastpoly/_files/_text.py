"""Delimited and space-aligned text, read by pandas once its dialect and layout are known."""

import io
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import Any

import pandas as pd

from fastpoly._files._cells import decimal_marks
from fastpoly._files._dialect import find_decimal, find_separator
from fastpoly._files._layout import find_layout
from fastpoly._files._records import SPACES, Record, blank_comments, comments, records, sample

# Before 3.1, pandas rounds some decimals wrongly unless it is asked not to.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


class TextGrid:
    """A `Grid` over text. The separator and decimal mark are found unless they are given."""

    def __init__(
        self,
        written: str,
        missing: frozenset[str],
        separator: str | None = None,
        decimal: str | None = None,
    ) -> None:
        text = blank_comments(written)
        self._separator, text = (separator, text) if separator else find_separator(text)
        rows = sample(text, self._separator)
        layout = find_layout(rows, list(comments(written, self._separator)), missing)
        self.names = layout.names
        self.missing = missing
        self.decimal = decimal or find_decimal(layout.data, self._separator)

        self._text = text
        self._first_line = layout.data[0].line
        self._body = text.split("\n", self._first_line - 1)[-1].encode()
        self.typed = self._read(
            na_values=[marker for marker in missing if not decimal_marks(marker)],
            decimal=self.decimal or ".",
            **_EXACT,
        )
        if self.typed.shape[1] != len(self.names) or self._may_have_short_rows():
            self._check_widths()
        self._check_no_total()

    def text(self, indices: list[int]) -> pd.DataFrame:
        # dtype=str takes three times as long, as it looks up each cell among those before it.
        return self._read(usecols=indices, converters=dict.fromkeys(indices, str), na_filter=False)

    def locate(self, row: int) -> str:
        return f"line {max(record.line for record in islice(self._data(), row + 1))}"

    def _data(self) -> Iterator[Record]:
        rows = records(self._text, self._separator)
        return dropwhile(lambda row: row.line < self._first_line, rows)

    def _read(self, **options: Any) -> pd.DataFrame:
        try:
            return pd.read_csv(
                io.BytesIO(self._body),
                sep=r"\s+" if self._separator == SPACES else self._separator,
                header=None,
                skipinitialspace=True,
                keep_default_na=False,
                low_memory=False,
                **options,
            )
        except pd.errors.ParserError:
            self._check_widths()
            last = max(row.line for row in self._data())
            raise ValueError(f"line {last} opens a quote that is never closed; close it") from None

    def _may_have_short_rows(self) -> bool:
        """pandas pads a short row in silence, which leaves a gap in the last column."""
        if not self.typed.iloc[:, -1].hasnans:
            return False
        if self._separator == SPACES or b'"' in self._body:
            return True
        return self._body.count(self._separator.encode()) != self.typed.size - len(self.typed)

    def _check_widths(self) -> None:
        for line, cells in self._data():
            if len(cells) != len(self.names):
                raise ValueError(
                    f"line {line} has {len(cells)} cell(s) where other rows have "
                    f"{len(self.names)}; write NA in a gap, put quotes around a cell that holds "
                    "the separator, or start the line with # if it is not data"
                ) from None

    def _check_no_total(self) -> None:
        """A total under a column of labels would pass for one more point."""
        labels = self.typed[0]
        last = labels.iloc[-1]
        if _TOTAL.fullmatch(str(last).strip()) and (labels == last).sum() == 1:
            raise ValueError(
                f"{self.locate(len(labels) - 1)} looks like a row of totals ({last!r}); "
                "delete it, or change that label if it is data"
            )
