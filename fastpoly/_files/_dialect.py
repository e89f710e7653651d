"""Which separator and decimal mark a text uses."""

import re
from itertools import islice

from fastpoly._files._cells import decimal_marks, is_value
from fastpoly._files._records import SAMPLE_ROWS, SPACES, Record, lower_half, sample

_DELIMITERS = "\t;,|"
_WIDE_GAP = re.compile(r"[ \t]{2,}")


def find_separator(text: str) -> tuple[str, str]:
    """Return the separator, and the text to split by it. `text` has no comments."""
    if declared := re.match(rf'"?sep=([{_DELIMITERS}]).*', text):  # Excel's convention.
        return declared[1], text[declared.end() :]

    head = "".join(line[0] for line in islice(re.finditer(r".+\n", text), SAMPLE_ROWS))
    words = sample(head, SPACES)
    scores = {mark: _value_characters(sample(head, mark)) for mark in _DELIMITERS if mark in head}
    if "," in scores and _commas_are_decimal(words):
        del scores[","]
    if "\t" in scores and len(_widths(words)) == 1 < len(_widths(sample(head, "\t"))):
        del scores["\t"]  # Runs of tabs that only line the columns up.
    if any(scores.values()):
        _check_not_one_column(words)
        return max(scores, key=scores.__getitem__), text
    if _cells_hold_spaces(words, sample(_gaps_to_tabs(head), "\t")):
        return "\t", _gaps_to_tabs(text)
    if all(is_value(line.strip()) for line in head.splitlines()[-1:]):
        return "\t", text  # One column, in which a date may have a space before its time.
    return SPACES, text


def find_decimal(rows: list[Record], separator: str) -> str | None:
    """The decimal mark, if some numbers allow only that one and none only the other."""
    numbers = {cell: marks for row in rows for cell in row.cells if (marks := decimal_marks(cell))}
    possible = {".", ","}.intersection(*numbers.values())
    if len(possible) == 1:
        return possible.pop()
    # Spreadsheets write semicolons where the comma is taken for decimals.
    if possible and separator == ";" and any("," in number for number in numbers):
        return ","
    return None


def _value_characters(rows: list[Record]) -> int:
    """How much of the text a separator turns into values; 0 unless it splits most rows."""
    rows = lower_half(rows)
    split = [row.cells for row in rows if len(row.cells) > 1]
    if 2 * len(split) < len(rows):
        return 0
    return sum(len(cell) for cells in split for cell in cells if is_value(cell))


def _widths(rows: list[Record]) -> set[int]:
    return {len(row.cells) for row in lower_half(rows)}


def _commas_are_decimal(words: list[Record]) -> bool:
    """Tell `1,5 2,5` from `1,5,2,5` and from `1, 5`."""
    with_comma = [word for row in words for word in row.cells if "," in word]
    return 1 not in _widths(words) and all(
        is_value(word) and not word.endswith(",") for word in with_comma
    )


def _gaps_to_tabs(text: str) -> str:
    return "\n".join(_WIDE_GAP.sub("\t", line.strip()) for line in text.split("\n"))


def _cells_hold_spaces(words: list[Record], phrases: list[Record]) -> bool:
    """Whether wide gaps make a table, header included, that single spaces would cut further."""
    widths = _widths(phrases)
    if len(widths) != 1 or widths == {1}:
        return False
    full = [row for row in phrases if len(row.cells) in widths]
    lines = {row.line for row in full}
    cut = [row.cells for row in words if row.line in lines]
    if any(map(is_value, full[0].cells)) or all(len(cells) in widths for cells in cut):
        return False
    # Right-aligned columns are one space apart wherever their cells fill them.
    is_also_a_table = len(set(map(len, cut))) == 1
    return not (is_also_a_table and any(map(_holds_several_cells, full[-1].cells)))


def _holds_several_cells(phrase: str) -> bool:
    """`3 north` and `north 2.5` do, but not a date with its time, or a label such as `Site 1`."""
    first, *rest = phrase.split() or [""]
    if not rest or is_value(phrase):
        return False
    return any(map(is_value, [first, *rest[:-1]])) or (
        is_value(rest[-1]) and not rest[-1].isdigit()
    )


def _check_not_one_column(words: list[Record]) -> None:
    """Under a lone name, `1,5` may be one number or two."""
    lines = [" ".join(row.cells) for row in words]
    numbers = [line for line in lines if "," in line]
    is_titled = bool(numbers) and lines[0] != numbers[0]
    if is_titled and all("," in decimal_marks(number) for number in numbers):
        raise ValueError(
            f"{numbers[0]!r} may be one number with a decimal comma, or two columns; "
            "add a first line sep=; for one column, or name both columns in the header"
        )
