"""The fitted polynomials in powers, and in Chebyshev's and Legendre's bases."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.polynomial.chebyshev import chebpts1
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._digits import correct_digits
from fastpoly._inputs.data import NO_EDGES
from fastpoly._model.evaluation import at_kernel_x
from fastpoly._model.model import Model
from fastpoly._routes.form import Form
from fastpoly._threads import run, spans
from fastpoly.kernels.form import CENTRE, NODE, design_size
from fastpoly.kernels.powers import to_powers


def powers(model: Model) -> Floats:
    form, coordinate = model.form, model.coordinate
    if form.powers is not None:
        return form.powers
    out = np.empty((len(form.statuses), form.terms))
    units = NO_EDGES, float(coordinate.offset), coordinate.unit

    def task(span: slice) -> None:
        to_powers(form.designs_of(span), form.solutions[span], *units, out[span])

    run(task, spans(len(out), 5 + 0.3 * form.terms**2), model.workers)
    return out


def step_places(terms: int, part: int = NODE) -> list[int]:
    """Where a design holds the nodes, or another part of each step."""
    return [design_size(k) + part for k in range(1, terms)]


def recentred(form: Form, middles: Floats) -> Form:
    """The same curves over x - middle, so that points between large x need no rounding."""
    designs = np.empty((len(middles), form.designs.shape[1]))
    designs[:] = form.designs_of(slice(None))
    designs[:, step_places(form.terms)] -= middles[:, None]
    return replace(form, designs=designs, design_of=None)


def sample(form: Form, low: Floats, high: Floats, t: Floats) -> Floats:
    """Each curve less its centre, at points t of [-1, 1] mapped onto its own [low, high]."""
    out = np.empty((len(low), len(t)))

    def task(span: slice) -> None:
        part = recentred(form.take(span), low[span])
        part.solutions = part.solutions.copy()
        part.solutions[:, CENTRE] = 0
        out[span] = at_kernel_x(part, (0.5 * high[span] - 0.5 * low[span])[:, None] * (t + 1))

    run(task, spans(len(low), form.designs.shape[1], most=2**17 // form.designs.shape[1]), 1)
    return out


def classical(model: Model, vander: Callable[..., NDArray]) -> Floats:
    """Interpolate at Chebyshev's points, where both classical bases are well conditioned."""
    form, t, (low, high) = model.form, chebpts1(model.form.terms), model.bounds.T
    padding = (np.arange(form.terms) > form.degrees[:, None]) & (form.statuses == 0)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        coefficients = sample(form, low, high, t) @ np.linalg.inv(vander(t, form.terms - 1)).T
        coefficients[:, 0] += form.solutions[:, CENTRE]
    coefficients[padding] = 0
    return coefficients


def probes(model: Model) -> Floats:
    """For each series, x across its domain and at its nodes, which lie where the data do."""
    form, (low, high) = model.form, model.bounds.T[..., None]
    nodes = form.designs_of(slice(None))[:, step_places(form.terms)]
    nodes = np.broadcast_to(nodes, (len(low), form.terms - 1))
    across = low + (high - low) * (0.5 + 0.5 * chebpts1(2 * form.terms))
    return np.clip(np.hstack([low, high, nodes, across]), low, high)


def digits_kept(model: Model, rival: Callable[[Floats], Floats]) -> float:
    """How many digits of one fit another form of it keeps, on its domain."""
    x = probes(model)
    with np.errstate(all="ignore"):
        got = rival(model.coordinate.in_units(x))
    return float(correct_digits(got, at_kernel_x(model.form, x), model.spread).min())
