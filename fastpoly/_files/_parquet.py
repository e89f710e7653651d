"""Parquet files, whose columns come with names and types."""

import pandas as pd

from fastpoly._extras import require

SIGNATURE = b"PAR1"


class ParquetGrid:
    """A `Grid` over a Parquet file."""

    decimal: str | None = None

    def __init__(self, data: bytes, missing: frozenset[str]) -> None:
        arrow = require("pyarrow", "parquet")
        parquet = require("pyarrow.parquet", "parquet")
        try:
            table = parquet.ParquetFile(arrow.BufferReader(data)).read()
            table.validate(full=True)
            frame = table.to_pandas(
                ignore_metadata=True, date_as_object=False, integer_object_nulls=True
            )
        except (arrow.ArrowException, OSError, ValueError) as error:
            raise ValueError(f"the Parquet file is damaged ({error}); export it again") from None
        if frame.empty:
            raise ValueError("the Parquet file has no rows; export it again with its data")
        # pandas stores an index without a name as a column, which would be the default x.
        frame = frame.loc[:, ~frame.columns.str.startswith("__index_level_")]
        self.names = list(frame.columns)
        self.typed = frame.set_axis(range(len(self.names)), axis="columns")
        self.missing = missing

    def text(self, indices: list[int]) -> pd.DataFrame:
        cells = self.typed[indices].astype(object)
        return cells.map(str).astype(object).mask(cells.isna(), "")

    def locate(self, row: int) -> str:
        return f"row {row + 1}"
