"""Where the titles end, what the columns are called, and where the data start."""

import re
import warnings
from statistics import mode
from typing import NamedTuple

from fastpoly._files._cells import is_unit, is_value, mostly_values
from fastpoly._files._records import Record, lower_half


class Layout(NamedTuple):
    names: list[str]  # One for each column; empty text where the header gives none.
    data: list[Record]


class _Pattern(NamedTuple):
    """What the data rows have in common."""

    width: int
    value_columns: list[int]
    missing: frozenset[str]

    def over_values(self, row: Record) -> list[str]:
        return [row.cells[index] for index in self.value_columns if index < len(row.cells)]

    def may_name_values(self, row: Record) -> bool:
        return len(row.cells) == self.width > 1 and all(map(_is_name, self.over_values(row)))

    def is_heading(self, row: Record) -> bool:
        cells = self.over_values(row)
        filled = [cell for cell in cells if cell not in self.missing]
        if not filled:
            return len(row.cells) < self.width or not any(cells)
        # The first decides, since the others may be named by numbers, as in `time,1,2,3`.
        return not is_value(filled[0])

    def fits(self, row: Record) -> bool:
        if len(row.cells) != self.width or self.is_heading(row):
            return False
        cells = {row.cells[index] for index in self.value_columns}
        return all(map(is_value, cells - self.missing))

    def header_rank(self, row: Record) -> tuple[bool, int, bool]:
        names = set(filter(_is_name, row.cells))
        return 1 < len(names) <= self.width, len(names), len(row.cells) == self.width


def find_layout(rows: list[Record], comments: list[Record], missing: frozenset[str]) -> Layout:
    """Split the first rows of a file, judging by the columns that hold values further down."""
    pattern = _find_pattern(rows, missing)
    first_fit = next((i for i, row in enumerate(rows) if pattern.fits(row)), len(rows) - 1)
    headings = [row for row in rows[:first_fit] if pattern.is_heading(row)]
    if headings:
        header = _choose_header(headings, pattern)
        # Units and rules under the header go, but a faulty first row stays, to be reported.
        units = [row for row in headings if not any(map(is_value, row.cells))]
        data = [row for row in rows if row.line > header.line and row not in units]
        names = header.cells
    else:
        data = rows
        names = _commented_header(comments, rows[0].line, pattern.width)
    if 0 not in pattern.value_columns:
        _check_comments_are_not_labels(comments, pattern)
    if not _is_header(names, pattern.width):
        names = []
    return Layout((names + [""] * pattern.width)[: pattern.width], data)


def _choose_header(headings: list[Record], pattern: _Pattern) -> Record:
    """The lowest of the rows with most names, unless it holds the units of the one above."""
    header = max(reversed(headings), key=pattern.header_rank)
    above = next((row for row in headings if row.line == header.line - 1), None)
    if above is None or not pattern.may_name_values(above):
        return header
    if all(is_unit(cell) for cell in pattern.over_values(header) if _is_name(cell)):
        return above
    warnings.warn(
        f"line {header.line} is taken as the header, and line {above.line} as a title; "
        "start the one that is not the header with # to settle it",
        stacklevel=2,
    )
    return header


def _find_pattern(rows: list[Record], missing: frozenset[str]) -> _Pattern:
    with_values = lower_half([row for row in rows if any(map(is_value, row.cells))])
    if not with_values:
        raise ValueError(
            "no row holds numbers or dates; the file should have columns of plain numbers with "
            "commas, semicolons, tabs or spaces between them, on lines that do not start with #"
        )
    width = mode(len(row.cells) for row in with_values)
    columns = zip(*(row.cells for row in with_values if len(row.cells) == width), strict=True)
    value_columns = [
        index
        for index, cells in enumerate(columns)
        if mostly_values(cell for cell in cells if cell not in missing)
    ]
    return _Pattern(width, value_columns, missing)


def _is_name(cell: str) -> bool:
    """Numbers, `(kg)`, `[m]` and `-----` are not."""
    return re.match(r"(?![(\[]).*\w", cell) is not None and not is_value(cell)


def _is_header(cells: list[str], width: int) -> bool:
    """A lone cell over several columns is a title."""
    return len(cells) > 1 or width == 1


def _commented_header(comments: list[Record], first_line: int, width: int) -> list[str]:
    """A header such as NumPy's `# x y`, on the line above the data."""
    for line, cells in comments:
        if line == first_line - 1:
            first = cells[0].lstrip("# ")
            names = [first, *cells[1:]] if first or len(cells) == width else cells[1:]
            if len(names) == width and not any(map(is_value, names)):
                return names
    return []


def _check_comments_are_not_labels(comments: list[Record], pattern: _Pattern) -> None:
    for row in comments:
        if re.match(r"#\S", row.cells[0]) and pattern.fits(row):
            raise ValueError(
                f"line {row.line} may be a comment or a row labelled {row.cells[0]!r}; "
                "put a space after the # of a comment, or quotes around a label"
            )
