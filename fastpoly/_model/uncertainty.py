"""Standard errors, covariances, p-values and intervals, all from the triangular factor."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import broadcast, floats
from fastpoly._inputs.data import NO_EDGES, Data
from fastpoly._inputs.options import choice, is_number
from fastpoly._inputs.series import read_new_x, weighting_of
from fastpoly._limits import require_memory
from fastpoly._model.evaluation import cost_of, leverage_kernel, over_points, plain, values_kernel
from fastpoly._model.model import Model
from fastpoly._threads import run, spans
from fastpoly.kernels.form import ROOT_SCALE
from fastpoly.kernels.powers import orthonormal_powers
from fastpoly.kernels.tiles import SIGMAS, UNWEIGHTED


def noise(model: Model) -> Floats:
    """What turns deviations under a design's scaled weights into those of y."""
    return model.form.header(ROOT_SCALE) if model.weighting == SIGMAS else model.scaled_noise


def _from_factors(
    model: Model, shape: tuple[int, ...], combine: Callable[[Floats, Floats], Floats]
) -> Floats:
    """Combine, for each series, a matrix F and sizes s such that cov = outer(s, s) * (F.T @ F)."""
    form, terms, deviations = model.form, model.form.terms, noise(model)
    shift, unit = float(model.coordinate.offset), model.coordinate.unit
    out = np.empty((len(deviations), *shape))

    def task(span: slice) -> None:
        designs, degrees = form.designs_of(span), form.degrees[span]
        factors = np.empty((len(designs), terms, terms))
        orthonormal_powers(designs, NO_EDGES, shift, unit, factors)
        if degrees.min() < terms - 1:
            factors = np.where((np.arange(terms) <= degrees[:, None])[..., None], factors, 0)
        with np.errstate(all="ignore"):  # Sizes are taken out, as their squares could overflow.
            sizes = np.einsum("skj->sj", np.abs(factors))
            factors = np.where(
                np.isinf(factors),
                np.sign(factors),
                factors / np.where(sizes > 0, sizes, 1)[:, None],
            )
            out[span] = combine(factors, sizes * deviations[span, None])

    if len(form.designs) == 1 and not form.degrees.strides[0]:  # One factor serves a whole chunk.
        chunks = spans(len(out), math.prod(shape))
    else:
        chunks = spans(len(out), 20 * terms**2 + terms**3 / 8, most=2**18 // terms**2)
    run(task, chunks, model.workers)
    return out


def standard_errors(model: Model) -> Floats:
    def combine(factors: Floats, sizes: Floats) -> Floats:
        return sizes * np.sqrt(np.einsum("skj,skj->sj", factors, factors))

    return _from_factors(model, (model.form.terms,), combine)


def covariances(model: Model) -> Floats:
    def combine(factors: Floats, sizes: Floats) -> Floats:
        return sizes[:, :, None] * (factors.mT @ factors) * sizes[:, None]

    count, terms = len(model.form.statuses), model.form.terms
    way_out = "Take them for fit[i:j], a part at a time."
    require_memory(8 * count * terms**2, f"{count:,} covariances", way_out)
    return _from_factors(model, (terms, terms), combine)


def plain_covariance(design: Floats, terms: int, deviation: float) -> Floats | None:
    """For one fit in raw x, without the set-up of a batch. None if its size needs more care."""
    factor = np.empty((terms, terms))
    orthonormal_powers(design[None], NO_EDGES, 0.0, 1.0, factor[None])
    if not (np.vdot(factor, factor) < 1e100 and deviation < 1e100):
        return None
    factor *= deviation
    return np.dot(factor.T, factor)


def p_values(model: Model, coefficients: Floats, errors: Floats) -> Floats:
    from scipy import special

    out, dof = np.empty_like(errors), model.dof[:, None]

    def task(span: slice) -> None:
        with np.errstate(all="ignore"):
            t = -np.abs(coefficients[span] / errors[span])
        tail = special.ndtr(t) if model.weighting == SIGMAS else special.stdtr(dof[span], t)
        out[span] = 2 * tail

    run(task, spans(len(out), 200 * model.form.terms), model.workers)
    return out


def interval(
    model: Model, x: Any, level: float, kind: str, weights: Any, sigma: Any, groups: Any
) -> tuple[Any, Any]:
    if not is_number(level) or not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r:.60}.")
    predicting = choice(kind, "kind", ("confidence", "prediction")) == "prediction"
    data, shape = read_new_x(x, model.shape, model.coordinate, groups, model.labels)
    way_out = "Take fewer points or series at a time."
    require_memory(32 * data.size, f"{data.size:,} intervals", way_out)

    middle = over_points(data, values_kernel(model.form), cost_of(model.form), model.workers)
    with np.errstate(all="ignore"):
        half = _root_leverages(model, data) * _at_each_point(data, noise(model))
        if predicting:
            np.hypot(half, _new_noise(model, data, weights, sigma, shape), out=half)
        half *= _at_each_point(data, _quantiles(model, float(level)))
        lower, upper = middle - half, np.add(middle, half, out=half)
    return plain(lower.reshape(shape)), plain(upper.reshape(shape))


def _root_leverages(model: Model, data: Data) -> Floats:
    """A row for each series, or one for all if they share their design, degree and new x."""
    form = model.form
    if len(form.designs) == 1 < data.count and data.shares_design and not np.ptp(form.degrees):
        form, data = form.take(slice(0, 1)), replace(data, shape=())
    return over_points(
        data, leverage_kernel(form), cost_of(form) * (1 + form.terms / 2), model.workers
    )


def _quantiles(model: Model, level: float) -> Floats:
    """How many standard errors each series' bounds lie from its curve."""
    from scipy import special

    if model.weighting == SIGMAS:
        return np.full(len(model.form.statuses), -special.ndtri((1 - level) / 2))
    dof, each = np.unique(model.dof, return_inverse=True)
    return -special.stdtrit(dof, (1 - level) / 2)[each]


def _new_noise(
    model: Model, data: Data, weights: Any, sigma: Any, shape: tuple[int, ...]
) -> Floats:
    """The standard deviation of each new point. A known sigma is never rescaled."""
    weighting, name, given = weighting_of(weights, sigma)
    if weighting == UNWEIGHTED and model.weighting != UNWEIGHTED:
        raise ValueError(
            "A weighted fit's prediction interval needs the noise of the new points. "
            "Pass their weights= or sigma=."
        )
    values = floats(1 if given is None else given, name)
    if (values < 0).any():
        raise ValueError(f"{name} must not be negative. Use NaN where it is unknown.")
    deviations = broadcast(values if weighting == SIGMAS else values**-0.5, shape, name)
    deviations = deviations.reshape(data.count if data.groups is None else 1, data.n)
    if weighting == SIGMAS:
        return deviations
    return deviations * _at_each_point(data, noise(model) / model.form.header(ROOT_SCALE))


def _at_each_point(data: Data, by_series: Floats) -> Floats:
    if data.groups is None:
        return by_series[:, None]
    spread = np.full((1, data.n), np.nan)
    data.place(slice(0, data.count)).write(spread, np.repeat(by_series, data.lengths))
    return spread
