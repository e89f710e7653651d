"""Excel and OpenDocument workbooks."""

import io

import pandas as pd

from fastpoly._extras import require
from fastpoly.files._cells import tidy
from fastpoly.files._text import TextGrid

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_workbook(data: bytes, missing: frozenset[str]) -> TextGrid:
    """Read the first sheet that has cells as text, where titles and headers are understood."""
    calamine = require("python_calamine", "excel")
    try:
        with pd.ExcelFile(io.BytesIO(data), engine="calamine") as workbook:
            sheets = (
                workbook.parse(name, header=None, dtype=object, na_filter=False)
                for name in workbook.sheet_names
            )
            sheet = next((sheet for sheet in sheets if not sheet.empty), pd.DataFrame())
    except calamine.CalamineError as error:
        raise ValueError(
            f"the file is a damaged or locked workbook, or another kind of archive ({error}); "
            "save it again as .xlsx or CSV"
        ) from None
    # Without line breaks in the cells, line numbers are the sheet's row numbers.
    cells = sheet.map(lambda cell: tidy(str(cell)))
    text = cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    return TextGrid(text, missing, separator="\t", decimal=".")
