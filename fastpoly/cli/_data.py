"""From FILE and the column options to the arrays of a call."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from cyclopts import Group, Parameter
from numpy.typing import NDArray

from fastpoly._text import counted
from fastpoly.cli._kinds import Words
from fastpoly.cli._search import DEFAULT_MAX_DEGREE

if TYPE_CHECKING:
    from pandas import DataFrame

    from fastpoly._files import Column, Table

COLUMNS = Group("Columns, by name or by number from 1", sort_key=1)

FILE_HELP = "Delimited or aligned text, a workbook, Parquet, or - for standard input."
File = Annotated[str, Parameter(help=FILE_HELP)]
Names = Annotated[Words, Parameter(metavar="COLUMN...", group=COLUMNS)]
Name = Annotated[str | None, Parameter(metavar="COLUMN", group=COLUMNS)]
Missing = Annotated[
    Words, Parameter(metavar="VALUE...", group=COLUMNS, help="More marks of a gap, such as -99.")
]

Y_NAME_SEPARATOR = "; "  # A model has one name for y, however many series it holds.
_MOST_DEFAULT_TERMS = 300


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Columns:
    x: Names = ()
    """The input, or several. The default is the first column of numbers or dates."""

    y: Names = ()
    """The values to fit, or several. The default is the next column of numbers."""

    by: Name = None
    """Fit each label in this column on its own."""

    weights: Name = None
    """Multiplies each squared residual."""

    sigma: Name = None
    """Each y's known standard deviation."""

    missing: Missing = ()

    def __post_init__(self) -> None:
        if self.weights and self.sigma:
            raise ValueError("give --weights or --sigma, not both: sigma s means a weight of 1/s^2")
        if self.by and (len(self.x) > 1 or len(self.y) > 1):
            raise ValueError("--by takes one --x and one --y; run the command once for each")
        if self.sigma and len(self.x) > 1:
            raise ValueError("--sigma takes one --x; give several a column of 1/s^2 as --weights")


def open_table(file: str, missing: Sequence[str]) -> "Table":
    from fastpoly._files import read_table

    return read_table(file, missing)


def listed(columns: Sequence["Column"]) -> str:
    return ", ".join(column.title for column in columns)


class Dataset:
    """The chosen columns. Several x make a dict of columns, and several y a batch."""

    def __init__(self, file: str, options: Columns) -> None:
        table = open_table(file, options.missing)
        self.roles = _choose(table, options)
        self.x_names, self.y_names = ([c.key for c in self.roles[role]] for role in "xy")
        self.has_several_inputs = len(self.x_names) > 1

        self.x: Any = (
            {column.key: column.values_or_labels() for column in self.roles["x"]}
            if self.has_several_inputs
            else self.roles["x"][0].numbers_or_dates()
        )
        series = [column.numbers() for column in self.roles["y"]]
        self.y = np.stack(series) if len(series) > 1 else series[0]
        self.keywords: dict[str, Any] = {
            role: column.numbers() for role in ("weights", "sigma") for column in self.roles[role]
        }
        self.names = {"x": self.x_names[0], "y": Y_NAME_SEPARATOR.join(self.y_names)}
        for column in self.roles["by"]:
            self.keywords["groups"], self.names["groups"] = column.labels(), column.key
        if self.gaps.all():
            raise ValueError(f"every row has a gap, so choose other columns. {self.describe()}")

    @property
    def subject(self) -> str:
        by = f" by {listed(self.roles['by'])}" if self.roles["by"] else ""
        return f"{listed(self.roles['y'])} against {listed(self.roles['x'])}{by}"

    @property
    def default_max_degree(self) -> int:
        """With several inputs, the terms soon outgrow the rows and the time."""
        if not self.has_several_inputs:
            return DEFAULT_MAX_DEGREE
        # A column of labels gives an indicator for each but one.
        inputs = sum(len({*x} - {None}) - 1 if x.dtype == object else 1 for x in self.x.values())
        most = min(self.y.shape[-1] // 2, _MOST_DEFAULT_TERMS)
        degrees = range(1, DEFAULT_MAX_DEGREE + 1)
        return max((d for d in degrees if comb(max(inputs, 0) + d, d) <= most), default=1)

    def series(self, result: Any) -> Any:
        """The name of each series of a result."""
        return result.groups.tolist() if self.roles["by"] else self.y_names

    @property
    def series_heading(self) -> str:
        # The space keeps a column called r2 or degree apart from the figure of that name.
        return f"{listed(self.roles['by']) or 'y'} "

    def with_series_names(self, frame: "DataFrame") -> "DataFrame":
        """The library numbers the series of a batch."""
        if self.y.ndim == 1 or "series" not in frame:
            return frame
        return frame.assign(series=np.array(self.y_names)[frame["series"]])

    def fields(self, result: Any) -> dict[str, Any]:
        """The JSON that says what was used."""
        groups = {"groups": result.groups} if self.roles["by"] else {}
        return {"columns": {role: [c.key for c in used] for role, used in self._used()}, **groups}

    @cached_property
    def gaps(self) -> NDArray[np.bool_]:
        """Which points of y are missing."""
        import pandas as pd

        gaps = pd.DataFrame(self.x).isna().any(axis="columns").to_numpy() | pd.isna(self.y)
        for role, values in self.keywords.items():
            gaps |= pd.isna(values) | (role == "weights" and values == 0)
        return gaps

    def describe(self) -> str:
        """The columns used, and the rows dropped."""
        dropped = np.atleast_2d(self.gaps).sum(axis=1)
        used = "; ".join(f"{role} = {listed(columns)}" for role, columns in self._used())
        text = f"Using {used}. {counted(self.y.shape[-1], 'row')}"
        if not dropped.any():
            return f"{text}."
        if len(set(dropped)) == 1:
            return f"{text}, {dropped[0]:,} dropped as missing."
        each = zip(dropped, self.y_names, strict=True)
        return f"{text}; dropped as missing: {', '.join(f'{n:,} for {y}' for n, y in each if n)}."

    @contextmanager
    def locating_faults(self) -> Iterator[None]:
        """Turn the library's `y[3]` into the line and column of the file."""
        try:
            yield
        except ValueError as error:
            cell = re.match(r"(x|y|weights|sigma)\[(\d+)\](.*)", str(error))
            if not cell or len(self.roles[cell[1]]) != 1:
                raise
            raise ValueError(self.roles[cell[1]][0].locate(int(cell[2])) + cell[3]) from None

    def _used(self) -> list[tuple[str, list["Column"]]]:
        return [(role, columns) for role, columns in self.roles.items() if columns]


def _choose(table: "Table", options: Columns) -> dict[str, list["Column"]]:
    single = {"by": options.by, "weights": options.weights, "sigma": options.sigma}
    keys = {"x": options.x, "y": options.y}
    keys |= {role: () if key is None else (key,) for role, key in single.items()}
    roles = {role: list(dict.fromkeys(map(table.column, given))) for role, given in keys.items()}
    for role in "xy":
        taken = [column for columns in roles.values() for column in columns]
        roles[role] = roles[role] or table.default_columns(1, besides=taken)
    return roles
