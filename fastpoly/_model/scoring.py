"""Residuals and metrics of a fit on any data."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastpoly._inputs.columns import column
from fastpoly._inputs.data import Data
from fastpoly._inputs.options import Search, read_metrics
from fastpoly._inputs.series import read_series
from fastpoly._model.evaluation import cost_of, over_points, values_kernel
from fastpoly._model.model import Floats, Model
from fastpoly._routes.choosing import make_request
from fastpoly._routes.form import Form
from fastpoly._routes.validating import empty_scores, part_of
from fastpoly._threads import run
from fastpoly.kernels.lanes import LANES
from fastpoly.kernels.score import TEST
from fastpoly.kernels.score_given import score_residuals


def read_like(model: Model, x: Any, y: Any, weights: Any, sigma: Any, groups: Any) -> Data:
    """Read data that are laid out as the fit's were."""
    if groups is not None and model.labels is None:
        raise ValueError("This fit was made without groups, so leave groups= out.")
    y = column(y, "y")
    shape = y.values.shape
    if groups is None and len(shape) != len(model.shape) + 1:
        fix = (
            "Pass the rows' groups= too."
            if model.labels is not None
            else "Pass it as it was passed to fit."
        )
        raise ValueError(
            f"y of shape {shape} does not hold the series of a fit of shape {model.shape}. {fix}"
        )
    axis = -1 if model.labels is not None else model.axis
    data = read_series(
        x, y, weights, sigma, axis, groups, coordinate=model.coordinate, labels=model.labels
    )
    if data.shape != model.shape:
        raise ValueError(f"y holds a batch of shape {data.shape}, but the fit's is {model.shape}.")
    return data


def residual_table(form: Form, data: Data, workers: int | None = None) -> Floats:
    return over_points(replace(data, w=None), values_kernel(form), 1 + cost_of(form), workers)


def scores(model: Model, data: Data, metric: str) -> Floats:
    if not isinstance(metric, str):
        raise ValueError(f"metric must be one name, such as 'rmse', not {metric!r:.60}.")
    request = make_request(Search(0, read_metrics(metric)))
    out = empty_scores(data.count, 1, request)
    counting = np.arange(data.lengths.max(initial=0) // LANES + 1, dtype=np.uint64)
    kernel = values_kernel(model.form)

    def task(span: slice) -> None:
        chunk = data.read(data.place(span))
        residuals = np.empty((1 if data.groups else span.stop - span.start, chunk.y.shape[1]))
        kernel(chunk, span, residuals)
        score_residuals(chunk._replace(x=residuals), counting, request, part_of(out, span))

    run(task, data.spans(3 + cost_of(model.form), 100), None)
    return out.values[TEST, :, 0].copy()
