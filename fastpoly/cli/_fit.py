"""`fastpoly fit`."""
# ruff: noqa: B008 (the option groups are frozen, so they are safe defaults)

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from cyclopts import Group, Parameter

import fastpoly as fp
from fastpoly._text import printable
from fastpoly.cli._data import Columns, Dataset, File
from fastpoly.cli._fit_text import describe_fit
from fastpoly.cli._json import members
from fastpoly.cli._output import ModelOutput, Report
from fastpoly.cli._terminal import computing

Points = tuple[tuple[str, float], ...]

_MEMBERS = ("degree", "coef", "stderr", "r2", "rss", "residual_std", "dof", "n_used", "status")
_MORE_FOR_ONE_INPUT = ("pvalue", "domain", "chebyshev", "legendre", "origin", "time_unit", "kept")
_MORE_FOR_SEVERAL = ("terms", "features", "powers", "dropped")


@Parameter(name="*", group=Group("The curve", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Curve:
    degree: Annotated[str, Parameter(metavar="N")] = "auto"
    """A number, or auto for the lowest that leave-one-out cannot tell from the best."""

    through: Annotated[Points, Parameter(metavar="X Y", show_default=False)] = ()
    """Force the curve through this point. Repeat it for more points."""

    clip: Annotated[float | None, Parameter(metavar="N")] = None
    """Refit without the points beyond this many robust standard deviations."""

    formula: Literal["python", "c", "excel"] | None = None
    """Also print the curve as an expression that keeps its digits."""

    variable: Annotated[str, Parameter(metavar="NAME")] = "x"
    """What the formula calls x, such as A2."""

    def __post_init__(self) -> None:
        if self.degree != "auto" and not self.degree.isdecimal():
            raise ValueError(f"--degree must be auto or a whole number from 0, not {self.degree!r}")


def fit(
    file: File,
    /,
    *,
    columns: Columns = Columns(),
    curve: Curve = Curve(),
    output: ModelOutput = ModelOutput(),
) -> None:
    """Fit a polynomial to a file's data.

    Examples

        fastpoly fit cars.csv --plot fit.png
        fastpoly fit cars.csv --degree 2 --through 0 0 --formula excel
        fastpoly fit gapminder.tsv --by country --degree 1 --save life.model
    """
    output.check(file)
    if len(columns.x) > 1 and (curve.through or curve.clip or curve.formula or output.plot):
        raise ValueError("--through, --clip, --formula and --plot take one --x; leave them out")
    data = Dataset(file, columns)
    with computing("Fitting"), data.locating_faults():
        result = (_fit_several if data.has_several_inputs else _fit_one)(data, curve)
    formulas = _formulas(result, curve) if curve.formula else None
    more = _MORE_FOR_SEVERAL if data.has_several_inputs else _MORE_FOR_ONE_INPUT
    report = Report(
        text=lambda: describe_fit(result, data, curve.degree == "auto", formulas),
        fields=lambda: (
            members(result, *_MEMBERS, *more) | data.fields(result) | {"formula": formulas}
        ),
        frame=lambda: data.with_series_names(result.to_frame()),
        draw=lambda ax: _draw(result, data, ax),
        save=result.save,
        notes=(data.describe(),),
    )
    output.deliver(report)


def _fit_one(data: Dataset, curve: Curve) -> Any:
    through = [(_read_x(x, data.x.dtype), y) for x, y in curve.through] or None
    degree: Any = curve.degree if curve.degree == "auto" else int(curve.degree)
    result = fp.fit(data.x, data.y, degree, through=through, clip=curve.clip, **data.keywords)
    if not result.shape:
        result.summary()  # For its warning, where coef cannot hold the fit.
    return result.named(**data.names)


def _fit_several(data: Dataset, curve: Curve) -> Any:
    weights = data.keywords.get("weights")
    if curve.degree == "auto":
        scores = fp.multivariate.cross_validate(
            data.x, data.y, data.default_max_degree, folds="loo", rule="1se", weights=weights
        )
        degree = int(np.max(scores.best_degree, initial=0))  # A batch shares its terms.
    else:
        degree = int(curve.degree)
    return fp.multivariate.fit(data.x, data.y, degree, weights=weights).named(y=data.names["y"])


def _read_x(text: str, dtype: np.dtype) -> Any:
    is_date = dtype.kind == "M"
    try:
        return np.datetime64(text) if is_date else float(text)
    except ValueError:
        kind = "a date such as 2024-01-31" if is_date else "a number"
        raise ValueError(f"the X of --through must be {kind}, like x, not {text!r}") from None


def _formulas(result: Any, curve: Curve) -> Any:
    """Text for one fit, and for a batch a list with None where there is no fit."""
    if result.shape:
        return [_formulas(result[position], curve) for position in range(len(result.status))]
    return None if result.status else result.formula(curve.formula, curve.variable)


def _draw(result: Any, data: Dataset, ax: Any) -> None:
    result.plot(data.x, data.y, groups=data.keywords.get("groups"), ax=ax)
    if data.y.ndim > 1:  # The library numbers the series of a batch.
        for entry in ax.get_legend().get_texts():
            position, _, degree = entry.get_text().partition(":")
            if degree:
                name = printable(data.y_names[int(position)])
                entry.set(text=f"{name}:{degree}", parse_math=False)
