"""Fits of a batch that shares x: one design for all or, where gaps differ, at least one basis."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.data import ALL, NO_EDGES, Data, Place
from fastpoly._routes.form import Form
from fastpoly._routes.plan import Plan
from fastpoly._routes.sharing import Shared, empty_basis, longest_in_memory
from fastpoly._threads import run
from fastpoly.kernels.form import COEFFICIENTS, HIGH, LOW, design_size
from fastpoly.kernels.gapped import fit_gapped, tabulate_chebyshev
from fastpoly.kernels.powers import Powers, to_powers
from fastpoly.kernels.refine import WIDE_ROOTS
from fastpoly.kernels.shared import fit_shared
from fastpoly.kernels.survey import PENDING
from fastpoly.kernels.tiles import Chunk

_FEWEST_SHARING, _FEWEST_CONVERTED = 16, 2000


def fit_one_design(data: Data, degrees: NDArray[np.int64], plan: Plan) -> Form | None:
    """Fit the series without gaps of their own, if that is worth a pass over the batch."""
    suitable = data.shares_design and not plan.refined and not len(plan.options.through_x)
    if not suitable or data.count < _FEWEST_SHARING or data.n > longest_in_memory(plan.terms):
        return None
    form, shared = plan.empty_form(degrees, designs=1), Shared.of(data)
    if shared is None or not _suits_most(data, shared.roots):
        return None
    rows, q = np.arange(data.n, dtype=np.uint64), empty_basis(data.n, plan.terms)
    rank, form.designs[0] = shared.factor(rows, rows[:0], plan.terms, plan.options.basis, q)
    factored = shared.roots, rows, form.designs[0], q, rank
    powers = _powers_during_fit(data, form.designs[0], form)

    def task(span: slice) -> None:
        y, out = data.read(data.place(span)).y, (form.solutions[span], form.statuses[span])
        fit_shared(y, degrees[span], *factored, powers(span), *out)

    run(task, data.spans(0.3 + 0.04 * plan.terms, 15, across=True), plan.workers)
    return form


def _suits_most(data: Data, roots: Floats) -> bool:
    """Wide weights need the sure route. Gaps are judged from a sample of the series."""
    if roots.max() > WIDE_ROOTS * roots.min(where=roots > 0, initial=np.inf):
        return False
    sample = data.subset(np.arange(_FEWEST_SHARING) * (data.count // _FEWEST_SHARING))
    gaps = np.isnan(sample.read(sample.place(slice(0, sample.count))).y[:, roots > 0])
    return bool(2 * np.count_nonzero(gaps.any(1)) <= sample.count)


def one_basis_route(data: Data, form: Form) -> Callable[[Chunk, slice], None] | None:
    """A way to fit chunks into the form from one table of moments, if x allows it."""
    columns = 2 * form.terms
    if data.groups is not None or not data.x.shared or data.n > longest_in_memory(columns):
        return None
    (x,) = data.x.read(Place(ALL, ALL))
    low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
    if not -1e300 < low < high < 1e300:
        return None
    table = empty_basis(data.n, columns)
    design = np.zeros(design_size(table.shape[1]))
    design[LOW], design[HIGH] = low, high
    tabulate_chebyshev(x, design, table)
    powers = _powers_during_fit(data, design, form)

    def fit_chunk(chunk: Chunk, span: slice) -> None:
        fit_gapped(chunk, form.degrees[span], table, design, powers(span), *form.room(span))
        if form.statuses[span].min() == PENDING:
            form.powers = None  # The next route has bases of its own.

    return fit_chunk


def _powers_during_fit(data: Data, design: Floats, form: Form) -> Callable[[slice], Powers]:
    """Where each chunk's powers go. For a large batch, that saves a pass through memory."""
    nowhere = np.empty((0, 0))
    if data.count >= _FEWEST_CONVERTED:
        basis, each_term = np.empty((form.terms,) * 2), np.eye(COEFFICIENTS + form.terms)
        units = float(data.coordinate.offset), data.coordinate.unit
        to_powers(design[None], each_term[COEFFICIENTS:], NO_EDGES, *units, basis)
        if np.isfinite(basis).all():
            form.powers = out = np.empty((data.count, form.terms))
            return lambda span: Powers(basis, out[span])
    return lambda span: Powers(nowhere, nowhere)
