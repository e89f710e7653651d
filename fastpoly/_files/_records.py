"""Text as rows of cells that know their line."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

SPACES = " "  # As a separator, any run of spaces.
SAMPLE_ROWS = 300

# A line may also start with a spreadsheet's error, such as #N/A or #DIV/0!.
_COMMENT = r"#(?!N/A|[A-Z/0]+[!?])"


class Record(NamedTuple):
    line: int
    cells: list[str]


def blank_comments(text: str) -> str:
    """Empty the comments and the rows of bare separators, so that other lines keep their number."""
    # The lookahead passes over ordinary lines at little cost.
    skipped = rf'\n(?=[ \t#,;"])(?:[ \t]*{_COMMENT}.*|(?:[ \t,;]|"")++(?=\n))'
    return re.sub(skipped, "\n", f"\n{text}\n")[1:]


def records(text: str, separator: str) -> Iterator[Record]:
    lines = (match[0] for match in re.finditer(r".*\n?", text))
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells:
                yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {line} has an endless cell; look for an unclosed quote") from None


def sample(text: str, separator: str) -> list[Record]:
    """The first rows, with their cells trimmed."""
    first = islice(records(text, separator), SAMPLE_ROWS)
    return [Record(line, [cell.strip() for cell in cells]) for line, cells in first]


def lower_half(rows: list[Record]) -> list[Record]:
    """The rows that are least likely to be titles."""
    return rows[len(rows) // 2 :]


def comments(text: str, separator: str) -> Iterator[Record]:
    """The comment lines, split as if they were rows."""
    line, counted = 1, 0
    for comment in re.finditer(rf"\n([ \t]*{_COMMENT}.*)", f"\n{text}") if "#" in text else ():
        line, counted = line + text.count("\n", counted, comment.start()), comment.start()
        yield Record(line, sample(comment[1], separator)[0].cells)
