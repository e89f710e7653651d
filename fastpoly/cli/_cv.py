"""`fastpoly cv`."""
# ruff: noqa: B008 (the option groups are frozen, so they are safe defaults)

from typing import Any

import numpy as np

import fastpoly as fp
from fastpoly._text import describe_winners
from fastpoly.cli._data import Columns, Dataset, File
from fastpoly.cli._json import members
from fastpoly.cli._layout import figure, paragraph, table
from fastpoly.cli._output import PlotOutput, Report
from fastpoly.cli._search import Search
from fastpoly.cli._terminal import computing

_MEMBERS = ("best_degree", "score", "best_degree_by_fold", "status", "train", "test")


def cv(
    file: File,
    /,
    *,
    columns: Columns = Columns(),
    search: Search = Search(),
    output: PlotOutput = PlotOutput(),
) -> None:
    """Choose the degree for a file's data, by cross-validation.

    Examples

        fastpoly cv wage.csv --x age --y wage --plot errors.png
        fastpoly cv auto.csv --x horsepower --y mpg --folds loo --metric mse
        fastpoly cv gapminder.tsv --x year --y lifeExp --by country --rule 1se
    """
    output.check(file)
    data = Dataset(file, columns)
    arguments = search.arguments(data.default_max_degree)
    with computing("Cross-validating"), data.locating_faults():
        validate = fp.multivariate.cross_validate if data.has_several_inputs else fp.cross_validate
        result = validate(data.x, data.y, **arguments, **data.keywords)
    result.names = data.names  # For the labels of the picture.
    describe = _describe_batch if np.ndim(result.best_degree) else _describe_one
    report = Report(
        text=lambda: describe(result, data, search),
        fields=lambda: members(result, *_MEMBERS) | data.fields(result),
        frame=lambda: data.with_series_names(result.to_frame()),
        draw=lambda ax: result.plot(ax=ax),
        notes=(data.describe(),),
    )
    output.deliver(report)


def _describe_one(result: Any, data: Dataset, search: Search) -> list[str]:
    best, metric = result.best_degree, next(iter(result.test))
    if best < 0:
        answer = f"No degree has a finite test {metric}"
    else:
        answer = f"Degree {best} is best, with test {metric} {figure(result.score[best])}"
    is_capped = 0 < best == len(result.score) - 1
    blocks = [
        paragraph(
            f"{answer}.",
            _describe_method(result, data, search),
            search.describe_rule(),
            "It is the highest degree tried, so a larger --max-degree may do better." * is_capped,
        )
    ]
    for metric in result.test:
        train, test = (
            _over_folds(side[metric], result.test[metric]) for side in (result.train, result.test)
        )
        degrees = range(np.flatnonzero(~np.isnan(train) | ~np.isnan(test)).max(initial=0) + 1)
        figures = {f"train {metric}": train[degrees], f"test {metric}": test[degrees]}
        blocks.append(table({"degree": degrees, **figures}, best))
    return blocks


def _describe_batch(result: Any, data: Dataset, search: Search) -> list[str]:
    best, metric = result.best_degree, next(iter(result.test))
    winners = describe_winners(np.bincount(best + 1)[1:])
    columns = {
        data.series_heading: data.series(result),
        "best degree": [degree if degree >= 0 else "none" for degree in best.tolist()],
    }
    for metric, values in result.test.items():
        at_best = _over_folds(values, values)[np.arange(len(best)), best]
        columns[f"test {metric}"] = np.where(best >= 0, at_best, np.nan)
    return [
        paragraph(
            f"{winners.capitalize()}.",
            _describe_method(result, data, search),
            search.describe_rule(),
        ),
        table(columns),
    ]


def _describe_method(result: Any, data: Dataset, search: Search) -> str:
    folds = search.describe(result.best_degree_by_fold.shape[-1])
    return f"Tried degrees 0 to {result.score.shape[-1] - 1} for {data.subject}, with {folds}."


def _over_folds(errors: Any, test: Any) -> Any:
    """The figures that the picture shows."""
    from fastpoly._plots.errors import mean_over_folds

    return mean_over_folds(errors, test)
