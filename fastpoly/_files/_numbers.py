"""Numbers from the cells that pandas left as text."""

from contextlib import suppress

import numpy as np
import pandas as pd

from fastpoly._files._cells import GROUPING, MINUS, NUMBER, OTHER_MARK, BadCell, is_date


def parse_numbers(cells: pd.Series, decimal: str | None) -> pd.Series:
    """Convert cells that have no gaps. Without `decimal`, they must show their own mark."""
    cells = cells.astype(object)  # Arrow's strings have another dialect of patterns.
    decimal = decimal or _own_decimal_mark(cells)
    readable = cells.str.fullmatch(NUMBER[decimal])
    if not readable.all():
        row = readable.idxmin()
        raise BadCell(row, _why_not_a_number(cells[row], decimal))

    spelling = str.maketrans(decimal + MINUS, ".-", OTHER_MARK[decimal] + GROUPING)
    plain = cells.str.translate(spelling)
    with suppress(ValueError, OverflowError):
        return plain.astype(np.int64)
    return plain.astype(np.float64)


def _own_decimal_mark(cells: pd.Series) -> str:
    has_comma = cells.str.contains(",", regex=False)
    if not has_comma.any():
        return "."
    readable = {decimal: cells.str.fullmatch(pattern) for decimal, pattern in NUMBER.items()}
    if readable["."].all() and readable[","].all():
        raise BadCell(
            has_comma.idxmax(),
            "is ambiguous, as its comma may mark decimals or thousands; "
            "write the column with decimal points and no thousands separators",
        )
    return max(readable, key=lambda decimal: readable[decimal].sum())


def _why_not_a_number(cell: str, decimal: str) -> str:
    if NUMBER[OTHER_MARK[decimal]].fullmatch(cell):
        return f"does not use the decimal mark {decimal!r} of other numbers; use one throughout"
    if is_date(cell):
        return "is a date, where a number is needed; only x can hold dates"
    return "is not a number; correct it, or pass it to --missing if it marks a gap"
