"""`fastpoly conditioning`."""
# ruff: noqa: B008 (the option groups are frozen, so they are safe defaults)

from decimal import Decimal
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

import fastpoly as fp
from fastpoly._text import counted
from fastpoly.cli._data import FILE_HELP, Missing, Name, open_table
from fastpoly.cli._json import members
from fastpoly.cli._kinds import WHOLE
from fastpoly.cli._layout import paragraph, table
from fastpoly.cli._output import PlotOutput, Report
from fastpoly.cli._search import DEFAULT_MAX_DEGREE
from fastpoly.cli._terminal import computing

_GRID_POINTS = 100


def conditioning(
    file: Annotated[str | None, Parameter(help=f"{FILE_HELP} Without it, x is a grid.")] = None,
    /,
    *,
    x: Annotated[Name, Parameter(help="The default is the first of numbers or dates.")] = None,
    y: Annotated[Name, Parameter(help="The default is random noise.")] = None,
    missing: Missing = (),
    max_degree: Annotated[int, WHOLE, Parameter(help="The last degree.")] = (DEFAULT_MAX_DEGREE),
    output: PlotOutput = PlotOutput(),
) -> None:
    """See how many digits each way of fitting keeps on your x.

    Examples

        fastpoly conditioning
        fastpoly conditioning gapminder.tsv --x pop --plot digits.png
    """
    output.check(file)
    if file is not None:
        points, values, used = _read(file, x, y, missing)
    elif x or y:
        raise ValueError("--x and --y name columns of FILE; give a file, or leave them out")
    else:
        points, values = np.linspace(-1, 1, _GRID_POINTS), None
        used = f"Using {_GRID_POINTS} evenly spaced x from -1 to 1, and noise for y."
    with computing("Measuring"):
        result = fp.conditioning(points, max_degree, y=values)
    report = Report(
        text=lambda: _describe(result),
        fields=lambda: members(result, "condition", "log10_condition", "digits"),
        frame=result.to_frame,
        draw=lambda ax: result.plot(ax=ax),
        notes=(used,),
    )
    output.deliver(report)


def _read(file: str, x: str | None, y: str | None, missing: Missing) -> tuple[Any, Any, str]:
    data = open_table(file, missing)
    y_columns = [data.column(y)] if y else []
    (x_column,) = [data.column(x)] if x else data.default_columns(1, besides=y_columns)
    points, values = x_column.numbers_or_dates(), y_columns[0].numbers() if y else None
    gaps = np.count_nonzero(np.isnan(points) | (values is not None and np.isnan(values)))
    used = f"Using x = {x_column.title}; y = {y_columns[0].title if y else 'noise'}."
    dropped = f", {gaps:,} dropped as missing" * bool(gaps)
    return points, values, f"{used} {counted(len(data), 'row')}{dropped}."


def _describe(result: Any) -> list[str]:
    degrees = range(np.count_nonzero(~np.isnan(result.digits["auto"])))
    digits = {name: [f"{kept:.1f}" for kept in row[degrees]] for name, row in result.digits.items()}
    condition = {
        name: [f"{10 ** Decimal(exponent):.3g}" for exponent in row[degrees]]  # Past 1e308 too.
        for name, row in result.log10_condition.items()
    }
    return [
        paragraph(
            f"At degree {degrees[-1]}, fastpoly (auto) keeps {digits['auto'][-1]} digits, and "
            f"NumPy's polyfit keeps {digits['polyfit'][-1]}.",
            f"The condition number is {condition['auto'][-1]} in fastpoly's basis, and "
            f"{condition['power'][-1]} in powers of x.",
        ),
        f"Correct digits of predictions between the x:\n{table({'degree': degrees, **digits})}",
        f"Condition numbers:\n{table({'degree': degrees, **condition})}",
    ]
