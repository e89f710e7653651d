"""`fastpoly.fit`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._digits import warn_of_lost_digits
from fastpoly._inputs.data import Data
from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.options import (
    Basis,
    Search,
    integer,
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
from fastpoly._routes import clipping
from fastpoly._routes.choosing import make_request, pairs_by_length
from fastpoly._routes.fitting import fit_batch
from fastpoly._routes.form import Form
from fastpoly._routes.plan import SMALL, Plan
from fastpoly._routes.validating import validate_batch
from fastpoly._status import warn
from fastpoly.kernels.fit_sure import Options, fit_plain, record_size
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

HIGHEST_AUTOMATIC_DEGREE = 19
_MOST_CHOICES = 5  # Of degree, between rounds of clipping, as the two can chase each other.
_SERIES_AT_A_TIME = 2**15  # While choosing degrees, which needs every degree's errors.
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
        and len(x) * (degree + 1) <= SMALL  # type: ignore[arg-type]
    ):
        record = np.empty(record_size(degree + 1))
        if not fit_plain(x, y, degree + 1, record):
            return Fit._of_record(record, degree + 1)

    data = read_series(x, y, weights, sigma, axis, groups, time_unit)
    options, workers = read_fit_options(basis, through, data.coordinate), read_workers(workers)
    limits, pinned = None if clip is None else read_clip(clip), len(options.through_x)
    if limits:
        require_memory(2 * data.size, f"Clipping {data.size:,} points", "Fit the batch in parts.")
    automatic = isinstance(degree, str) and degree == "auto"
    degrees = (
        _choose_degrees(data, pinned, workers)
        if automatic
        else read_degrees(degree, data.shape, pinned)
    )
    choices = 1
    if automatic and limits:
        # Outliers hide the curve from the first choice of degree, so choose again without them.
        # Begin with a cubic at least, as a flat line would clip a steep end along with them.
        choices = _MOST_CHOICES
        degrees = max(degrees, 3) if isinstance(degrees, int) else np.maximum(degrees, 3)
    for choices_left in reversed(range(choices)):
        plan = Plan.of(data, degrees, options, workers)
        form = fit_batch(data, degrees, plan)
        inliers = replace(data, kept=clipping.clip(data, form, plan, *limits)) if limits else data
        again = _choose_degrees(inliers, pinned, workers) if choices_left else degrees
        if again is degrees or np.array_equal(again, degrees):
            break
        degrees = again
    if automatic:
        _warn_if_capped(degrees)
    least = degrees if isinstance(degrees, int) else pinned
    report_faults(data, form.statuses, least, options.through_x)

    data = inliers
    if pinned:
        form.solutions[:, TOTAL_NORM] = _total_norms(data, options, workers) * form.header(
            ROOT_SCALE
        )
    if options.basis != NEWTON:
        _check_basis(data, form, plan, basis)
    kept = None if data.kept is None else data.like_y(data.kept)
    layout = data.shape, data.coordinate, data.labels, data.axis
    names = read_names(x, y, groups)
    return Fit(Model(form, *layout, data.weighting, pinned, kept, names, workers))


def _choose_degrees(data: Data, least: int, workers: int | None) -> int | NDArray[np.int64]:
    highest = integer(max(HIGHEST_AUTOMATIC_DEGREE, least), "degree", 0, MAX_DEGREE)
    request = make_request(Search(highest, rule="1se", min_degree=least), leave_one_out=True)
    require_memory(64 * data.count, f"{data.count:,} fits", "Fit the batch in parts.")
    degrees = np.empty(data.count, np.int64)
    for start in range(0, data.count, _SERIES_AT_A_TIME):
        series = np.arange(start, min(start + _SERIES_AT_A_TIME, data.count))
        part = data.subset(series) if data.count > len(series) else data
        scores = validate_batch(part, pairs_by_length(part, "loo"), request, workers)
        degrees[series] = scores.winners[:, -1]
    degrees = np.maximum(degrees, least)  # With too few points to leave one out, try the simplest.
    return degrees if data.shape else int(degrees[0])


def _warn_if_capped(degrees: int | NDArray[np.int64]) -> None:
    if capped := np.count_nonzero(degrees == HIGHEST_AUTOMATIC_DEGREE):
        which = "" if isinstance(degrees, int) else f" for {capped} series"
        warn(
            f'degree="auto" chose {HIGHEST_AUTOMATIC_DEGREE}, the highest that it tries{which}. A '
            "higher degree may fit better: use cross_validate with a larger max_degree."
        )


@np.errstate(over="ignore")
def _total_norms(data: Data, options: Options, workers: int | None) -> NDArray[np.float64]:
    """The residuals of the null model: zero for a fit through the origin alone, else y's mean."""
    free = Options(NEWTON, options.through_x[:0], options.through_y[:0])
    level = fit_batch(data, 0, Plan.of(data, 0, free, workers))
    about_mean = level.solutions[:, RESIDUAL_NORM] / level.header(ROOT_SCALE)
    if options.through_y.tolist() != [0] or data.coordinate.in_units(options.through_x)[0]:
        return about_mean
    mean = level.solutions[:, CENTRE] + level.solutions[:, COEFFICIENTS]
    return np.hypot(
        about_mean, mean * (level.header(design_size(0) + COLUMN) / level.header(ROOT_SCALE))
    )


def _check_basis(data: Data, form: Form, plan: Plan, basis: str) -> None:
    """Compare with the default basis, at its nodes and across each series' range."""
    newton = plan._replace(options=plan.options._replace(basis=NEWTON))
    right = fit_batch(data, form.degrees, newton)
    model = Model(right, data.shape, pinned=len(plan.options.through_x))
    x = probes(model)
    warn_of_lost_digits(basis, at_kernel_x(form, x), at_kernel_x(right, x), model.spread[:, None])
