"""The driver for fits: each route takes what it can be trusted with, and hands on the rest.

one design -> moments on one basis -> moments on each series' own -> sure route -> long series
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.data import Data
from fastpoly._routes.fitting_shared import fit_one_design, one_basis_route
from fastpoly._routes.form import Form
from fastpoly._routes.long import PIECE, LongSeries, may_use_moments
from fastpoly._routes.plan import SMALL, Plan
from fastpoly._routes.sharing import longest_in_memory
from fastpoly._status import Status
from fastpoly._threads import run
from fastpoly.kernels.fit_sure import Options, fit_pending, fit_plain, fit_weighted, record_size
from fastpoly.kernels.form import COEFFICIENTS, COUNT, design_size
from fastpoly.kernels.moments import TILE, fit_by_moments
from fastpoly.kernels.pieces import judge
from fastpoly.kernels.refine import WIDE_ROOTS
from fastpoly.kernels.survey import PENDING, PRESENT, ROOT_HIGH, ROOT_LOW
from fastpoly.kernels.tiles import UNWEIGHTED

_FEWEST_ACROSS = 8
_MOST_WORK_TO_RESTATE = 2e8  # Points times squared terms.


def fit_batch(data: Data, degree: int | NDArray[np.int64], plan: Plan) -> Form:
    if isinstance(degree, int) and (form := _fit_alone(data, plan)):
        return form
    degree = _each(degree, data.count)
    if form := fit_one_design(data, degree, plan):
        left = np.flatnonzero(form.statuses) if form.statuses.any() else degree[:0]
        if 2 * len(left) <= data.count:
            if len(left):
                form.put(left, fit_own(data.subset(left), degree[left], plan))
            return form
    del form
    return fit_own(data, degree, plan)


def _each(degree: int | NDArray[np.int64], count: int) -> NDArray[np.int64]:
    if isinstance(degree, int):  # As `np.broadcast_to`, which is five times as slow.
        return np.ndarray(count, np.int64, np.array([degree], np.int64), strides=(0,))
    return degree


def _fit_alone(data: Data, plan: Plan) -> Form | None:
    """One small series takes the entry that compiles soonest, unless it is at fault."""
    if data.count != 1 or not plan.refined or not may_use_moments(plan.options):
        return None
    x, y, w, weighting, _ = data.read(data.place(slice(0, 1)))
    if (record := fit_record(x[0], y[0], plan.terms, w[0], weighting)) is None:
        return None
    form = Form.of_record(record, plan.terms)
    if data.coordinate.offset or data.coordinate.unit != 1:
        form.powers = None
    return form


def fit_record(
    x: Any, y: Any, terms: int, w: Floats | None = None, weighting: int = UNWEIGHTED
) -> Floats | None:
    """The flat record of one series of float64, or None unless it is small and sound."""
    if len(x) * terms > SMALL:
        return None
    record = np.empty(record_size(terms))
    if weighting == UNWEIGHTED:
        return None if fit_plain(x, y, terms, record) else record
    return None if fit_weighted(x, y, w, weighting, terms, record) else record


def fit_own(data: Data, degree: int | NDArray[np.int64], plan: Plan) -> Form:
    """Give every series a design of its own."""
    form = plan.empty_form(_each(degree, data.count), designs=data.count)
    form.statuses.fill(PENDING)
    if data.groups is not None or data.n <= PIECE:
        _fit_in_chunks(data, plan, form)
    if form.statuses.any():
        fit_in_pieces(data, plan, form, slice(0, data.count))
        form.erase(np.flatnonzero(form.statuses))
    return form


def _fit_in_chunks(data: Data, plan: Plan, form: Form) -> None:
    terms, refined, options, workers = plan
    fast = not refined and may_use_moments(options)
    # Lanes across series need many of them, and either short ones or a layout that suits that.
    many = fast and data.count >= _FEWEST_ACROSS
    by_point = data.groups is None and data.axis != len(data.shape)
    longest_across = many * (PIECE if by_point else TILE)
    longest_sure = min(data.longest, longest_in_memory(terms))
    on_one_basis = one_basis_route(data, form) if many else None

    def task(span: slice) -> None:
        chunk, degrees, statuses = (
            data.read(data.place(span)),
            form.degrees[span],
            form.statuses[span],
        )
        if on_one_basis:
            on_one_basis(chunk, span)
        if fast and statuses.min() == PENDING:
            fit_by_moments(chunk, degrees, longest_across, PIECE, *form.room(span))
        if statuses.min() == PENDING:
            fit_pending(chunk, degrees, terms, longest_sure, options, *form.room(span))

    cost = 0.8 + 0.1 * terms + 0.02 * terms**2 * (not fast)
    across = bool(on_one_basis) or data.size <= longest_across * data.count
    run(task, data.spans(cost, 30 + 2 * terms**2, across), workers)


def fit_in_pieces(data: Data, plan: Plan, form: Form, span: slice) -> None:
    """Fit the series of a span that are still pending, which are the long ones."""
    pending, lengths = span.start + np.flatnonzero(form.statuses[span] == PENDING), data.lengths
    # Threads go to whole series or to the pieces of each, whichever there are more of.
    outer, inner = (plan.workers, 1) if data.longest <= PIECE else (1, plan.workers)

    def task(series: int) -> None:
        long = LongSeries(data, series, int(lengths[series]), inner)
        form.statuses[series] = _fit_long(long, plan.options, form)

    run(task, pending.tolist(), outer)


def _fit_long(long: LongSeries, options: Options, form: Form) -> int:
    """Fit one series into its place in the form, and return its status."""
    one, terms = slice(long.series, long.series + 1), int(form.degrees[long.series]) + 1
    (design,), (solution,), statuses = form.room(one)
    found, result = long.survey_and_try(terms, options)
    design[:], design[COUNT], solution[:] = 0, found[PRESENT], 0
    if status := judge(found)[0]:
        return status
    result = result or (long.factor(found, terms, options) if terms else None)
    if result is None or result.rank < terms:
        return Status.TOO_FEW_POINTS
    if not np.isfinite(result.solution[COEFFICIENTS:]).all():
        return Status.NOT_FINITE
    wide = found[ROOT_HIGH] / WIDE_ROOTS > found[ROOT_LOW]
    if wide and not result.by_moments and long.length * terms**2 <= _MOST_WORK_TO_RESTATE:
        # Only the route in memory can move a fit off nodes that wide weights have made poor.
        chunk = long.data.read(long.data.place(one))
        fit_pending(chunk, form.degrees[one], form.terms, long.length, options, *form.room(one))
        return statuses[0]
    design[: design_size(terms)] = result.design[: design_size(terms)]
    solution[: len(result.solution)] = result.solution
    return Status.OK
