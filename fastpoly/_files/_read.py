"""From a path or standard input to a `Table`, by what the bytes are and not by the suffix."""

import math
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import charset_normalizer

from fastpoly._files import _parquet, _workbook
from fastpoly._files._cells import MISSING
from fastpoly._files._table import Table
from fastpoly._files._text import TextGrid

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_table(source: str | os.PathLike[str], missing: Iterable[str] = ()) -> Table:
    """Read text, a workbook or Parquet from a path, or from standard input for "-".

    `missing` adds to the cells that mark a gap. A faulty file raises `ValueError`.
    """
    data = sys.stdin.buffer.read() if os.fspath(source) == "-" else Path(source).read_bytes()
    markers = MISSING | {marker.strip() for marker in missing}
    if data.startswith(_workbook.SIGNATURES):
        return Table(_workbook.read_workbook(data, markers))
    if data.startswith(_parquet.SIGNATURE):
        return Table(_parquet.ParquetGrid(data, markers))
    return Table(TextGrid(_decode(data), markers))


def _decode(data: bytes) -> str:
    # The library's own ranking is made for prose, and takes UTF-8 symbols such as € for cp1252.
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise ValueError("the file is not text, a workbook or Parquet; save it as CSV in UTF-8")
    text = str(match)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:  # pandas would cut the cell short there.
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} has a NUL character; save the file again as CSV in UTF-8")
    if not text or text.isspace():
        raise ValueError("the file is empty; check the command or export that wrote it")
    return text
