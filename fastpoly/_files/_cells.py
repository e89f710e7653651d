"""What the text of one cell looks like: a number, a date, a gap, a unit or a word."""

import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "NA", "NaN", "nan", "#N/A", "?", "***"})

MINUS = "\N{MINUS SIGN}"
GROUPING = "'\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
OTHER_MARK = {".": ",", ",": "."}


def _number_pattern(decimal: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{OTHER_MARK[decimal]}{GROUPING}]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[-+{MINUS}]?(?:{digits}(?:e[-+{MINUS}]?\d+)?|inf|infinity)", re.I | re.A)


NUMBER = {decimal: _number_pattern(decimal) for decimal in OTHER_MARK}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"""(?: \d{{1,4}} [-/.] \d\d? [-/.] \d{{1,4}}
           | \d{{4}} [-/] \d\d | \d\d? / \d{{4}}
           | (?:\d\d? [-\ ])? {_MONTH} [-\ ] (?:\d\d? ,?\ )? \d{{2,4}} )
         (?: [T\ ] \d\d? : \d\d [\d:.]* (?:\ ? (?:[AP]M | Z | UTC | [-+][\d:]+))? )?""",
    re.I | re.X,
)

_SYMBOL = r"""(?: [GMkhcmµμunp]? (?:m|g|s|A|K|mol|Hz|N|Pa|J|Wh?|V|Ω|[Oo]hm|[lL]|eV|bar|rad)
                | (?:°|deg)\ ?[CF]? | [CFh%] | min | sec | hr | d | yr | (?:day|hour|year)s?
                | in | ft | mi | mph | lbs? | psi | rpm | pp[mb] | dB | USD | EUR | GBP )
              (?: \^? -? [23] | [²³] )?"""
_UNIT = re.compile(rf"(?:1|{_SYMBOL}) (?: [/*·] {_SYMBOL} )*", re.X)


def decimal_marks(cell: str) -> set[str]:
    """The decimal marks under which `cell` is a number: both for 12 or 1,234, none for a word."""
    return {decimal for decimal, pattern in NUMBER.items() if pattern.fullmatch(cell)}


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def is_value(cell: str) -> bool:
    return bool(decimal_marks(cell)) or is_date(cell)


def is_unit(cell: str) -> bool:
    """Whether it is one of the common units, such as kg, °C or m/s^2."""
    return _UNIT.fullmatch(cell) is not None


def mostly_values(cells: Iterable[str]) -> bool:
    """Half is enough, so that a stray word is an error and does not make a column of labels."""
    values = [is_value(cell) for cell in cells]
    return any(values) and 2 * sum(values) >= len(values)


def tidy(cell: str) -> str:
    """Make texts that look the same equal, whatever their kind of spaces and accents."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


class BadCell(Exception):
    """A cell that cannot be converted. Its column knows on which line it stands."""

    def __init__(self, row: int, problem: str) -> None:
        self.row = row
        self.problem = problem
