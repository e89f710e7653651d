"""Refitting without outliers until the points kept stop changing."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import Data
from fastpoly._routes.fitting import fit_own
from fastpoly._routes.form import Form
from fastpoly._routes.plan import Plan
from fastpoly._threads import run
from fastpoly.kernels.clipping import mark_kept, mark_present
from fastpoly.kernels.evaluate import evaluate

ROUNDS = 20


def clip(data: Data, form: Form, plan: Plan, below: float, above: float) -> NDArray[np.bool_]:
    """Refit the form in place, and return a table of the points that it then uses."""
    kept, proposed = data.empty_table(bool), data.empty_table(bool)
    kept.fill(False)

    def begin(span: slice) -> None:
        place = data.place(span)
        chunk = data.read(place)
        flags = np.empty(chunk.y.shape if data.groups else (span.stop - span.start, data.n), bool)
        mark_present(chunk, flags)
        place.write(kept, flags)

    def propose(series: NDArray[np.int64]) -> NDArray[np.int64]:
        """Judge these series' points, and return the series where that changes something."""
        part, changed = data.subset(series), np.empty(len(series))

        def task(span: slice) -> None:
            place, fitted = part.place(span), form.take(series[span])
            chunk, flags = part.read(place), np.array(place.read(kept))
            residuals = np.empty(flags.shape)
            evaluate(chunk, fitted.designs, fitted.solutions, form.terms, residuals)
            mark_kept(chunk._replace(x=residuals), below, above, flags, changed[span])
            place.write(proposed, flags)

        run(task, part.spans(20, 100), plan.workers)
        return series[changed > 0]

    def accept(series: NDArray[np.int64]) -> None:
        part = data.subset(series)
        for span in part.spans(1):
            place = part.place(span)
            place.write(kept, place.read(proposed))

    run(begin, data.spans(2), plan.workers)
    active = np.flatnonzero(form.statuses == 0)
    for _ in range(ROUNDS):
        if not len(active := propose(active)):
            break
        refit = fit_own(replace(data.subset(active), kept=proposed), form.degrees[active], plan)
        fitted = np.flatnonzero(
            refit.statuses == 0
        )  # A round that leaves too few points is not taken.
        active = active[fitted]
        form.put(active, refit.take(fitted))
        accept(active)
    return kept
