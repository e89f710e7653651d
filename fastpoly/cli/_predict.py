"""`fastpoly predict`."""
# ruff: noqa: B008 (the option groups are frozen, so they are safe defaults)

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from cyclopts import Parameter

import fastpoly as fp
from fastpoly._text import counted
from fastpoly.cli._data import Y_NAME_SEPARATOR, File, Missing, Name, Names, listed, open_table
from fastpoly.cli._output import Output, Report
from fastpoly.cli._terminal import computing

if TYPE_CHECKING:
    from pandas import DataFrame

    from fastpoly._files import Column, Table


def predict(
    model: Annotated[str, Parameter(help="A file that fit --save wrote.")],
    file: File,
    /,
    *,
    x: Annotated[Names, Parameter(help="The input, if FILE has another name for it.")] = (),
    by: Annotated[Name, Parameter(help="The labels, if FILE has another name for them.")] = None,
    missing: Missing = (),
    output: Output = Output(),
) -> None:
    """Print a file's rows as CSV, with a saved fit's prediction added.

    Examples

        fastpoly fit cars.csv --save cars.model
        fastpoly predict cars.model new.csv
        fastpoly predict cars.model new.csv --x mph --out predicted.csv
    """
    output.check(model, file)
    fit, table = fp.load(model), open_table(file, missing)
    find_inputs = _one_input if isinstance(fit, fp.Fit) else _several_inputs
    new_x, keywords, used = find_inputs(fit, table, x, by)
    with computing("Predicting"):
        prediction = fit(new_x, **keywords)
    unknown = np.isnan(prediction).reshape(-1, len(table)).any(axis=0).sum()
    gaps = f", {unknown:,} without a prediction, as x is missing or a label has no fit" * bool(
        unknown
    )
    report = Report(
        frame=lambda: _with_predictions(table.rows(), prediction, fit.names),
        fields=lambda: {"prediction": prediction},
        notes=(f"Using {used}. {counted(len(table), 'row')}{gaps}.",),
    )
    output.deliver(report)


def _one_input(
    fit: Any, table: "Table", x: tuple[str, ...], by: str | None
) -> tuple[Any, dict[str, Any], str]:
    """The new x, the keywords of the call, and the columns that they came from."""
    if len(x) > 1:
        raise ValueError(f"this model has one input, not {len(x)}; give one --x")
    is_bare_list = [column.name for column in table.columns] == ["1"]
    if x or ("x" in fit.names and not is_bare_list):
        column = _find(table, x[0] if x else None, fit.names.get("x"), "--x")
    else:
        (column,) = table.default_columns(1)
    values, used = column.numbers_or_dates(), f"x = {column.title}"
    if fit.groups is None:
        if by:
            raise ValueError("this model was fitted without --by; leave it out")
        return values, {}, used
    labels = _find(table, by, fit.names.get("groups"), "--by")
    return values, {"groups": labels.labels(fit.groups)}, f"{used}; by = {labels.title}"


def _several_inputs(
    fit: Any, table: "Table", x: tuple[str, ...], by: str | None
) -> tuple[Any, dict[str, Any], str]:
    saved = fit.inputs
    if by or len(x) not in (0, len(saved)):
        raise ValueError(f"this model takes {len(saved)} --x and no --by: {', '.join(saved)}")
    pairs = zip(x or [None] * len(saved), saved, strict=True)
    columns = [_find(table, given, name, "--x") for given, name in pairs]
    values = {
        name: column.labels(fit.categories[name])
        if name in fit.categories
        else column.numbers_or_dates()
        for name, column in zip(saved, columns, strict=True)
    }
    return values, {}, f"x = {listed(columns)}"


def _find(table: "Table", given: str | None, saved: str | None, option: str) -> "Column":
    if given:
        return table.column(given)
    if saved is None:
        raise ValueError(f"the model does not name its column for {option}; give {option} COLUMN")
    try:
        return table.column(saved)
    except ValueError as error:
        raise ValueError(f"{error}. The model expects it; choose another with {option}") from None


def _with_predictions(rows: "DataFrame", prediction: Any, names: dict[str, str]) -> "DataFrame":
    series = prediction.reshape(-1, len(rows))
    y_names: Sequence[object] = names.get("y", "").split(Y_NAME_SEPARATOR)
    if len(y_names) != len(series):
        y_names = range(1, len(series) + 1)
    for y, values in zip(y_names, series, strict=True):
        title = f"prediction_{y}" if len(series) > 1 else "prediction"
        # FILE may hold an earlier model's predictions, which are kept for comparison.
        titles = (title + f"_{n}" * (n > 1) for n in count(1))
        rows[next(free for free in titles if free not in rows)] = values
    return rows
