"""The commands, as the parser sees them."""

from collections.abc import Callable

from cyclopts import App, Parameter

from fastpoly.cli._conditioning import conditioning
from fastpoly.cli._cv import cv
from fastpoly.cli._fit import fit
from fastpoly.cli._predict import predict
from fastpoly.cli._sweep import sweep

app = App(
    name="fastpoly",
    help="""Fit polynomials and choose their degree, to twelve digits.

    Examples

        fastpoly cv data.csv --x age --y wage
        fastpoly fit data.csv --plot fit.png --save wage.model
        fastpoly predict wage.model new.csv
        fastpoly sweep --truth "sin(2*pi*x)" --noise 0.3

    Each command has its own --help.
    """,
    help_format="plaintext",
    # Without json_list, a column called [m] would be parsed as JSON.
    default_parameter=Parameter(negative=(), json_list=False),
)
_COMMANDS: list[Callable[..., None]] = [cv, fit, predict, sweep, conditioning]
for position, command in enumerate(_COMMANDS):
    app.command(command, sort_key=position)
