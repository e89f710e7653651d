"""Residuals and metrics of a fit on any data."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import column
from fastpoly._inputs.data import Data
from fastpoly._inputs.faults import raise_for_common_faults, warn_of_statuses
from fastpoly._inputs.options import Search, choice
from fastpoly._inputs.series import read_series, require_labels
from fastpoly._model.evaluation import cost_of, over_points, values_kernel
from fastpoly._model.model import Model
from fastpoly._routes.choosing import make_request
from fastpoly._routes.scores import empty_scores, part_of
from fastpoly._status import Status
from fastpoly._threads import run
from fastpoly.kernels.lanes import LANES
from fastpoly.kernels.score import METRICS, TEST
from fastpoly.kernels.score_given import score_residuals


def read_like(model: Model, x: Any, y: Any, weights: Any, sigma: Any, groups: Any) -> Data:
    """Read data that are laid out as the fit's were."""
    labels = None if groups is None else require_labels(model.labels)
    y = column(y, "y")
    if groups is None and y.values.ndim != len(model.shape) + 1:
        fix = "Lay it out as for fit." if model.labels is None else "Pass the rows' groups= too."
        raise ValueError(
            f"y of shape {y.values.shape} does not hold a batch of shape {model.shape}. {fix}"
        )
    axis = model.axis if model.labels is None else -1
    data = read_series(
        x, y, weights, sigma, axis, groups, coordinate=model.coordinate, labels=labels
    )
    if data.shape != model.shape:
        raise ValueError(f"y holds a batch of shape {data.shape}, but the fit's is {model.shape}.")
    return data


def residual_table(model: Model, data: Data) -> Floats:
    form, workers = model.form, model.workers
    return over_points(replace(data, w=None), values_kernel(form), 1 + cost_of(form), workers)


def scores(model: Model, data: Data, metric: str) -> Floats:
    request = make_request(Search(0, (choice(metric, "metric", METRICS),)))
    out = empty_scores(data.count, 1, request)
    counting = np.arange(data.longest // LANES + 1, dtype=np.uint64)
    kernel = values_kernel(model.form)

    def task(span: slice) -> None:
        chunk = data.read(data.place(span))
        residuals = np.empty((1 if data.groups else span.stop - span.start, chunk.y.shape[1]))
        kernel(chunk, span, residuals)
        if (infinite := np.isinf(chunk.x)).any():  # Its NaN residual would pass for a gap.
            residuals[infinite & ~np.isnan(chunk.y)] = np.inf
        score_residuals(chunk._replace(x=residuals), counting, request, part_of(out, span))

    run(task, data.spans(3 + cost_of(model.form), 100), model.workers)
    _report(data, out.statuses)
    return out.values[TEST, :, 0].copy()


def _report(data: Data, statuses: NDArray[np.int8]) -> None:
    """As for a fit, except that series of a batch which have no points here get a quiet NaN."""
    if statuses.any():
        raise_for_common_faults(data)
        statuses[statuses == Status.TOO_FEW_POINTS] = Status.OK
        if statuses.any():
            warn_of_statuses(statuses, "Their score is NaN.")
