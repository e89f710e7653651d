"""Dates from text, in the one spelling that fits the whole column."""

from contextlib import suppress
from datetime import datetime
from itertools import product

import pandas as pd

from fastpoly._files._cells import BadCell

# No format has a two-digit year, whose century would be a guess.
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%m/%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y"),
    *("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%B %Y", "%B-%Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_FIX = "write the dates with a four-digit year first, as in 2024-01-31 or 2024-01-31 15:30"


def parse_dates(cells: pd.Series) -> pd.Series:
    """Convert cells that have no gaps, counting those with a time zone in UTC."""
    dated = cells.mask(cells.isin(["now", "today"]))  # pandas would read the clock.
    readings = [
        pd.to_datetime(dated, format=spelling, errors="coerce", utc=True)
        for spelling in _spellings(cells.iloc[0])
    ]
    best = max(readings, key=pd.Series.count)
    if best.hasnans:
        raise BadCell(best.isna().idxmax(), f"is not a date in the column's spelling; {_FIX}")
    for other in readings:
        if not other.hasnans and (differs := other != best).any():
            raise BadCell(differs.idxmax(), f"is ambiguous, as day or month may be first; {_FIX}")
    return best.dt.tz_localize(None)


def _spellings(example: str) -> list[str]:
    spellings = ["ISO8601"]
    for day, time in product(_DAYS, _TIMES):
        with suppress(ValueError):
            datetime.strptime(example, day + time)
            spellings.append(day + time)
    return spellings
