"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator

import pandas as pd

from fastpoly._extras import require
from fastpoly._files._cells import is_value, tidy
from fastpoly._files._text import TextGrid

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_workbook(data: bytes, missing: frozenset[str]) -> TextGrid:
    """Read the first sheet that has values as text, where titles and headers are understood."""
    for sheet in _sheets(data):
        # Without line breaks in the cells, line numbers are the sheet's row numbers.
        cells = sheet.map(lambda cell: tidy(str(cell)))
        if any(map(is_value, cells.to_numpy().flat)):
            text = cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
            return TextGrid(text, missing, separator="\t", decimal=".")
    raise ValueError("no sheet of the workbook holds numbers or dates; check that it was saved")


def _sheets(data: bytes) -> Iterator[pd.DataFrame]:
    calamine = require("python_calamine", "excel")
    try:
        with pd.ExcelFile(io.BytesIO(data), engine="calamine") as workbook:
            for name in workbook.sheet_names:
                yield pd.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
    except calamine.CalamineError as error:
        raise ValueError(
            f"the file is a damaged or locked workbook, or another kind of archive ({error}); "
            "save it again as .xlsx or CSV"
        ) from None
