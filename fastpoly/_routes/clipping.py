"""Refitting without outliers until the points kept stop changing."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import Data
from fastpoly._routes.fitting import fit_batch, fit_in_pieces, fit_own
from fastpoly._routes.form import Form
from fastpoly._routes.plan import Plan
from fastpoly._routes.sharing import longest_in_memory
from fastpoly._threads import run
from fastpoly.kernels.clipping import mark_kept, mark_present
from fastpoly.kernels.fit_sure import fit_pending

ROUNDS = 20

Limits = tuple[float, float]  # In robust standard deviations, below and above.


def fit_clipped(
    data: Data, degree: int | NDArray[np.int64], plan: Plan, limits: Limits | None
) -> tuple[Form, Data]:
    """The fits, and the data with only the points that they use."""
    if limits is None:
        return fit_batch(data, degree, plan), data
    form = fit_batch(data, degree, plan) if data.count == 1 else fit_own(data, degree, plan)
    form.powers, kept = None, data.empty_table(bool)
    kept.fill(False)
    inliers, chunks = replace(data, kept=kept), data.spans(40, 500)
    longest = min(data.longest, longest_in_memory(plan.terms))
    has_long_series = longest < data.longest
    inner = plan if len(chunks) == 1 else plan._replace(workers=1)

    def task(span: slice) -> None:
        place, degrees, room = data.place(span), form.degrees[span], form.room(span)
        chunk = data.read(place)
        shape = 1 if data.groups else len(degrees), chunk.y.shape[1]
        flags, active = np.empty(shape, bool), room[2] == 0
        masked = chunk._replace(y=np.empty(shape))
        mark_present(chunk, flags)
        for _ in range(ROUNDS):
            if not mark_kept(chunk, degrees, *room, *limits, active, flags, masked.y):
                break
            fit_pending(masked, degrees, plan.terms, longest, plan.options, *room)
            if has_long_series:
                place.write(kept, flags)
                fit_in_pieces(inliers, inner, form, span)
        place.write(kept, flags)

    run(task, chunks, plan.workers)
    return form, inliers
