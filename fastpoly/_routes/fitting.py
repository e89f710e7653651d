"""The driver for fits: each route takes what it can be trusted with, and hands on the rest.

shared design -> Chebyshev moments -> sure route in memory -> long series in pieces
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import ALL, Data, Place
from fastpoly._limits import require_memory
from fastpoly._routes.form import Form
from fastpoly._routes.long import PIECE, LongSeries, may_use_moments
from fastpoly._routes.sharing import Shared, empty_basis, longest_in_memory
from fastpoly._status import Status
from fastpoly._threads import run
from fastpoly.kernels.fit_sure import Options, fit_pending, fit_plain, fit_weighted, record_size
from fastpoly.kernels.form import COEFFICIENTS, COUNT, design_size
from fastpoly.kernels.gapped import fit_gapped, tabulate_chebyshev
from fastpoly.kernels.moments import TILE, fit_by_moments
from fastpoly.kernels.pieces import judge
from fastpoly.kernels.refine import WIDE_ROOTS
from fastpoly.kernels.shared import fit_shared
from fastpoly.kernels.survey import PENDING, PRESENT, ROOT_HIGH, ROOT_LOW
from fastpoly.kernels.tiles import UNWEIGHTED

# Up to this many points times terms, a call takes the sure route and is refined in double-double.
SMALL = 2**14
_FEWEST_SHARING = 16
_MOST_WORK_TO_RESTATE = 2e8  # Points times squared terms.


class Plan(NamedTuple):
    """What stays the same when part of a batch is fitted again."""

    terms: int
    refined: bool
    options: Options
    workers: int | None

    @classmethod
    def of(
        cls, data: Data, degree: int | NDArray[np.int64], options: Options, workers: int | None
    ) -> "Plan":
        terms = (degree if isinstance(degree, int) else int(degree.max(initial=0))) + 1
        return cls(terms, data.size * terms <= SMALL, options, workers)


def fit_batch(data: Data, degree: int | NDArray[np.int64], plan: Plan) -> Form:
    if isinstance(degree, int):
        if (form := _fit_alone(data, plan)) is not None:
            return form
        degree = np.ndarray(data.count, np.int64, np.array([degree], np.int64), strides=(0,))
    if (form := _fit_shared(data, degree, plan)) is not None:
        left = np.flatnonzero(form.statuses)
        if 2 * len(left) <= data.count:
            if len(left):
                form.put(left, fit_own(data.subset(left), degree[left], plan))
            return form
    del form
    return fit_own(data, degree, plan)


def _fit_alone(data: Data, plan: Plan) -> Form | None:
    """One small series takes the entry that compiles soonest, unless it is at fault."""
    if data.count != 1 or not plan.refined or not may_use_moments(plan.options):
        return None
    x, y, w, weighting, _ = data.read(data.place(slice(0, 1)))
    record = np.empty(record_size(plan.terms))
    if weighting == UNWEIGHTED:
        status = fit_plain(x[0], y[0], plan.terms, record)
    else:
        status = fit_weighted(x[0], y[0], w[0], weighting, plan.terms, record)
    return None if status else Form.of_record(record, plan.terms)


def _empty_form(degrees: NDArray[np.int64], designs: int, plan: Plan) -> Form:
    count, size = len(degrees), design_size(plan.terms)
    width = COEFFICIENTS + plan.terms * (1 + plan.refined)
    require_memory(
        8 * (count * (width + plan.terms) + designs * size),
        f"{count:,} fits of degree {plan.terms - 1}",
        "Fit the batch in parts, or lower the degree.",
    )
    return Form(
        plan.terms,
        np.empty((designs, size)),
        np.empty((count, width)),
        degrees,
        np.empty(count, np.int8),
    )


def _fit_shared(data: Data, degrees: NDArray[np.int64], plan: Plan) -> Form | None:
    """Fit the series without gaps of their own, if that is worth a pass over the batch."""
    terms, options = plan.terms, plan.options
    suitable = data.shares_design and not plan.refined and not len(options.through_x)
    if not suitable or data.count < _FEWEST_SHARING or data.n > longest_in_memory(terms):
        return None
    form = _empty_form(degrees, 1, plan)
    if (shared := Shared.of(data)) is None:
        return None
    if shared.roots.max() > WIDE_ROOTS * shared.roots.min(where=shared.roots > 0, initial=2):
        return None
    sample = data.subset(np.arange(_FEWEST_SHARING) * (data.count // _FEWEST_SHARING))
    gaps = np.isnan(sample.read(sample.place(slice(0, _FEWEST_SHARING))).y[:, shared.roots > 0])
    if 2 * np.count_nonzero(gaps.any(1)) > _FEWEST_SHARING:
        return None
    rows, q = np.arange(data.n, dtype=np.uint64), empty_basis(data.n, terms)
    rank, design = shared.factor(rows, rows[:0], terms, options.basis, q)
    form.designs[0], form.common_basis = design, 0

    def task(span: slice) -> None:
        y = data.read(data.place(span)).y
        fit_shared(
            y,
            form.degrees[span],
            shared.roots,
            rows,
            design,
            q,
            rank,
            form.solutions[span],
            form.statuses[span],
        )

    run(task, data.spans(0.3 + 0.04 * terms, 15, across=True), plan.workers)
    return form


def fit_own(data: Data, degrees: NDArray[np.int64], plan: Plan) -> Form:
    """Give every series a design of its own."""
    (terms, refined, options, workers), form = plan, _empty_form(degrees, data.count, plan)
    fast = not refined and may_use_moments(options)
    longest = data.n if data.groups is None else int(data.lengths.max(initial=0))
    # Lanes across series need many of them, and either short ones or a layout that suits that.
    many = data.count >= _FEWEST_SHARING // 2
    by_point = data.groups is None and data.axis != len(data.shape)
    longest_across = many * (PIECE if by_point else TILE)
    table = _chebyshev_table(data, terms) if fast and many else None
    form.common_basis = 0 if table else None
    longest_sure = min(longest, longest_in_memory(terms))

    def task(span: slice) -> bool:
        chunk, degrees = data.read(data.place(span)), form.degrees[span]
        out = form.designs[span], form.solutions[span], form.statuses[span]
        out[2].fill(PENDING)
        if table:
            fit_gapped(chunk, degrees, *table, *out)
        if not table or out[2].min() == PENDING:
            form.common_basis = None
        if fast and out[2].min() == PENDING:
            fit_by_moments(chunk, degrees, longest_across, PIECE, *out)
        if out[2].min() == PENDING:
            fit_pending(chunk, degrees, terms, longest_sure, options, *out)
        return bool(out[2].any())

    cost = 0.8 + 0.1 * terms + 0.02 * terms**2 * (not fast)
    across = fast and data.size <= longest_across * data.count
    if data.groups is None and data.n > PIECE:
        form.statuses.fill(PENDING)
    elif not any(run(task, data.spans(cost, 30 + 2 * terms**2, across), workers)):
        return form
    pending, lengths = np.flatnonzero(form.statuses == PENDING), data.lengths
    # Threads go to whole series or to the pieces of each, whichever there are more of.
    outer, inner = (workers, 1) if longest <= PIECE else (1, workers)
    run(
        lambda i: _fit_long(LongSeries(data, i, int(lengths[i]), inner), options, form),
        pending.tolist(),
        outer,
    )
    failed = np.flatnonzero(form.statuses)
    if form.common_basis is not None:
        form.common_basis = int(np.argmin(form.statuses != 0))
    form.solutions[failed] = form.designs[failed, :COUNT] = form.designs[failed, COUNT + 1 :] = (
        np.nan
    )
    return form


def _chebyshev_table(data: Data, terms: int) -> tuple | None:
    """What `fit_gapped` needs, if the series share an x that suits it."""
    if data.groups is not None or not data.x.shared or data.n > longest_in_memory(2 * terms):
        return None
    (x,) = data.x.read(Place(ALL, ALL))
    low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
    if not -1e300 < low < high < 1e300:
        return None
    table = empty_basis(data.n, 2 * terms)
    tabulate_chebyshev(x, low, high, table)
    return np.arange(data.n, dtype=np.uint64), table, low, high


def _fit_long(long: LongSeries, options: Options, form: Form) -> None:
    index, terms = long.series, int(form.degrees[long.series]) + 1
    found, result = long.survey_and_try(terms, options)
    status = judge(found)[0]
    form.designs[index] = form.solutions[index] = 0
    form.designs[index, COUNT] = found[PRESENT]
    if status == Status.OK:
        status = Status.TOO_FEW_POINTS
        if terms and (result := result or long.factor(found, terms, options)).rank == terms:
            status, size = Status.OK, design_size(terms)
            form.designs[index, :size] = result.design[:size]
            form.solutions[index, : len(result.solution)] = result.solution
    form.statuses[index] = status
    if (
        status == Status.OK
        and not result.by_moments
        and found[ROOT_HIGH] / WIDE_ROOTS > found[ROOT_LOW]
        and long.length * terms**2 <= _MOST_WORK_TO_RESTATE
    ):
        # Only the route in memory can move a fit off nodes that wide weights have made poor.
        one = slice(index, index + 1)
        form.statuses[one] = PENDING
        chunk, out = (
            long.data.read(long.data.place(one)),
            (form.designs[one], form.solutions[one], form.statuses[one]),
        )
        fit_pending(chunk, form.degrees[one], form.terms, long.length, options, *out)
