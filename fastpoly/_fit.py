"""`fastpoly.fit`."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._digits import warn_of_lost_digits
from fastpoly._inputs.data import Data
from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.options import (
    Basis,
    read_clip,
    read_degrees,
    read_fit_options,
    read_workers,
)
from fastpoly._inputs.series import is_plain, read_names, read_series
from fastpoly._limits import MAX_DEGREE, require_memory
from fastpoly._model.bases import probes
from fastpoly._model.evaluation import at_kernel_x
from fastpoly._model.fit import Fit
from fastpoly._model.model import Model
from fastpoly._routes.automatic import automatic_degrees
from fastpoly._routes.clipping import fit_clipped
from fastpoly._routes.fitting import fit_batch, fit_record
from fastpoly._routes.form import Form
from fastpoly._routes.plan import Plan
from fastpoly.kernels.fit_sure import Options
from fastpoly.kernels.form import (
    CENTRE,
    COEFFICIENTS,
    COLUMN,
    NEWTON,
    RESIDUAL_NORM,
    ROOT_SCALE,
    TOTAL_NORM,
    design_size,
)

_LAST, _AUTO, _DAYS = -1, "auto", "D"


def fit(
    x: ArrayLike,
    y: ArrayLike,
    degree: int | ArrayLike | Literal["auto"],
    *,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    axis: int = -1,
    groups: ArrayLike | None = None,
    basis: Basis = "auto",
    through: Sequence[tuple[Any, float]] | None = None,
    clip: float | tuple[float | None, float | None] | None = None,
    time_unit: str = "D",
    workers: int | None = None,
) -> Fit:
    """Fit a polynomial to one series, to each of a batch, or to each group of a long table.

    `degree` may differ between series, or be "auto" to choose it by leave-one-out. `through`
    forces the curve through some points, and `clip` refits without outliers.

    >>> fp.fit([0, 1, 2, 3], [[2, 5, 8, 11], [1, 3, None, 7]], 1).coef.round(12)
    array([[2., 3.],
           [1., 2.]])
    """
    if (
        weights is sigma is groups is through is clip is workers is None
        and type(degree) is int
        and axis is _LAST  # Equal values that are other objects take the general path.
        and basis is _AUTO
        and time_unit is _DAYS
        and is_plain(x, y)
        and 0 <= degree <= MAX_DEGREE
        and (record := fit_record(x, y, degree + 1)) is not None
    ):
        return Fit._of_record(record, degree + 1)

    data = read_series(x, y, weights, sigma, axis, groups, time_unit)
    options, workers = read_fit_options(basis, through, data.coordinate), read_workers(workers)
    limits, pinned = None if clip is None else read_clip(clip), len(options.through_x)
    if limits:
        require_memory(data.size, f"Clipping {data.size:,} points", "Fit the batch in parts.")
    if isinstance(degree, str) and degree == "auto":
        degrees = automatic_degrees(data, options, limits, workers)
    else:
        degrees = read_degrees(degree, data.shape, pinned)

    plan = Plan.of(data, degrees, options, workers)
    form, inliers = fit_clipped(data, degrees, plan, limits)
    least = degrees if isinstance(degrees, int) else pinned
    report_faults(data, form.statuses, least, options.through_x)
    data = inliers
    if pinned:
        total_norms = _total_norms(data, options, workers)
        form.solutions[:, TOTAL_NORM] = total_norms * form.header(ROOT_SCALE)
    if options.basis != NEWTON:
        _check_basis(data, form, plan, basis)
    kept = None if data.kept is None else data.like_y(data.kept)
    layout = data.shape, data.coordinate, data.labels, data.axis
    names = read_names(x, y, groups)
    return Fit(Model(form, *layout, data.weighting, pinned, kept, names, workers))


@np.errstate(over="ignore")
def _total_norms(data: Data, options: Options, workers: int | None) -> NDArray[np.float64]:
    """The residuals of the null model: zero for a fit through the origin alone, else y's mean."""
    free = Options(NEWTON, options.through_x[:0], options.through_y[:0])
    level = fit_batch(data, 0, Plan.of(data, 0, free, workers))
    about_mean = level.solutions[:, RESIDUAL_NORM] / level.header(ROOT_SCALE)
    if options.through_y.tolist() != [0] or data.coordinate.in_units(options.through_x)[0]:
        return about_mean
    mean = level.solutions[:, CENTRE] + level.solutions[:, COEFFICIENTS]
    root_weight = level.header(design_size(0) + COLUMN) / level.header(ROOT_SCALE)
    return np.hypot(about_mean, mean * root_weight)


def _check_basis(data: Data, form: Form, plan: Plan, basis: str) -> None:
    """Compare with the default basis, at its nodes and across each series' range."""
    newton = plan._replace(options=plan.options._replace(basis=NEWTON))
    right = fit_batch(data, form.degrees, newton)
    model = Model(right, data.shape, pinned=len(plan.options.through_x))
    x = probes(model)
    warn_of_lost_digits(basis, at_kernel_x(form, x), at_kernel_x(right, x), model.spread[:, None])
