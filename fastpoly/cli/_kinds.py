"""Kinds of option value that several commands take."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, Token


def _whole_number(_: type, tokens: Sequence[Token]) -> int:
    """1e6 is one, but 2.5, which the parser would round, is not."""
    try:
        if (value := float(tokens[0].value)).is_integer():
            return int(value)
    except ValueError:
        pass
    raise ValueError(f"{tokens[0].value!r} is not a whole number.")


WHOLE = Parameter(converter=_whole_number, metavar="N")
Words = Annotated[tuple[str, ...], Parameter(consume_multiple=1, show_default=False)]
