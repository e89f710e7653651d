"""CSV that reads back exactly, and that a spreadsheet shows without running anything."""

import os
import re
from typing import TextIO

import pandas as pd

from fastpoly._atomic import replacing
from fastpoly.files._cells import decimal_marks

_FORMULA = re.compile(r"\s*[-=+@].", re.S)


def write_table(frame: pd.DataFrame, target: str | os.PathLike[str] | TextIO) -> None:
    """Write `frame` as CSV to a stream, or replace a file. Only a named index is written."""
    if isinstance(target, str | os.PathLike):
        with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
            write_table(frame, stream)
        return

    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            cells = [_inert(cell) for cell in frame.iloc[:, index].to_numpy(object)]
            frame.isetitem(index, pd.Series(cells, dtype=object))
    frame.rename(columns=_inert).to_csv(target, index=False, lineterminator="\n")


def _inert(cell: object) -> object:
    """An apostrophe makes a spreadsheet show as text what it would take for a formula."""
    if not isinstance(cell, str):
        return cell
    if _FORMULA.match(cell) and not decimal_marks(cell.strip()):
        cell = f"'{cell}"
    # Python may leave a lone carriage return unquoted, where it would start a new row.
    return cell.replace("\r\n", "\n").replace("\r", "\n")
