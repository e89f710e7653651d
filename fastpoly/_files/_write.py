"""CSV that reads back exactly, and in which spreadsheets and terminals find nothing to run."""

import csv
import os
import re
from typing import Any, TextIO

import pandas as pd

from fastpoly._atomic import replacing
from fastpoly._files._cells import NUMBER
from fastpoly._text import printable

_ANY_NUMBER = "|".join(pattern.pattern for pattern in NUMBER.values())
_FORMULA = re.compile(rf"\s*(?=[-=+@].)(?!(?ai:{_ANY_NUMBER})\s*\Z)", re.S)
_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")


def write_table(frame: pd.DataFrame, target: str | os.PathLike[str] | TextIO) -> None:
    """Write `frame` as CSV to a stream, or replace a file. Only a named index is written."""
    if isinstance(target, str | os.PathLike):
        with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
            write_table(frame, stream)
        return

    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    writer = csv.writer(target, lineterminator="\n")
    writer.writerow(_inert(str(name)) for name in frame.columns)
    writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))


def _cells(column: pd.Series) -> list[Any]:
    cells = column.to_numpy(object, na_value="").tolist()
    if column.dtype.kind != "O":
        return cells
    texts = list(map(str, cells))
    # Nearly every column is harmless, and this finds it out without a loop in Python.
    if "".join(texts).isprintable() and not any(map(_FORMULA.match, texts)):
        return texts
    return list(map(_inert, texts))


def _inert(cell: str) -> str:
    """An apostrophe makes a spreadsheet show as text what it would take for a formula."""
    cell = f"'{cell}" if _FORMULA.match(cell) else cell
    # Python may leave a lone carriage return unquoted, where it would start a new row.
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub(lambda control: printable(control[0]), cell)
