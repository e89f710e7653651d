"""Standard errors, covariances, p-values and intervals, all from the triangular factor."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from fastpoly._inputs.columns import floats
from fastpoly._inputs.data import NO_EDGES, Data
from fastpoly._inputs.options import choice
from fastpoly._inputs.series import read_new_x, weighting_of
from fastpoly._limits import require_memory
from fastpoly._model.evaluation import cost_of, leverage_kernel, over_points, plain, values_kernel
from fastpoly._model.model import Floats, Model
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
            factors /= np.where(sizes > 0, sizes, 1)[:, None]
            out[span] = combine(factors, sizes * deviations[span, None])

    shared = len(form.designs) == 1 and not form.degrees.strides[0]
    cost, most = (
        (out[:1].size, None) if shared else (20 * terms**2 + terms**3 / 8, 2**18 // terms**2)
    )
    run(task, spans(len(out), cost, most), None)
    return out


def standard_errors(model: Model) -> Floats:
    return _from_factors(
        model, (model.form.terms,), lambda f, s: s * np.sqrt(np.einsum("skj,skj->sj", f, f))
    )


def covariances(model: Model) -> Floats:
    count, terms = len(model.form.statuses), model.form.terms
    require_memory(
        8 * count * terms**2, f"{count:,} covariances", "Take them for fit[i:j], a part at a time."
    )
    return _from_factors(
        model, (terms, terms), lambda f, s: s[:, :, None] * (f.mT @ f) * s[:, None]
    )


def p_values(model: Model, coefficients: Floats, errors: Floats) -> Floats:
    from scipy import special

    out, dof = np.empty_like(errors), model.dof[:, None]

    def task(span: slice) -> None:
        with np.errstate(all="ignore"):
            t = -np.abs(coefficients[span] / errors[span])
        out[span] = 2 * (
            special.ndtr(t) if model.weighting == SIGMAS else special.stdtr(dof[span], t)
        )

    run(task, spans(len(out), 200 * model.form.terms), None)
    return out


def interval(
    model: Model, x: Any, level: float, kind: str, weights: Any, sigma: Any, groups: Any
) -> tuple[Any, Any]:
    from scipy import special

    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r:.60}.")
    predicting = choice(kind, "kind", ("confidence", "prediction")) == "prediction"
    data, shape = read_new_x(x, model.shape, model.coordinate, groups, model.labels)
    form, tail = model.form, (1 - level) / 2
    require_memory(
        32 * data.size, f"{data.size:,} intervals", "Take fewer points or series at a time."
    )
    if model.weighting == SIGMAS:
        width = -special.ndtri(tail) * noise(model)
    else:
        dof, each = np.unique(model.dof, return_inverse=True)
        width = -special.stdtrit(dof, tail)[each] * noise(model)

    half = over_points(data, leverage_kernel(form), cost_of(form) * (1 + form.terms / 2))
    if predicting:
        new_noise = _new_noise(model, weights, sigma, shape).reshape(half.shape)
        half = np.hypot(half, new_noise / _at_each_point(data, form.header(ROOT_SCALE)))
    middle = over_points(data, values_kernel(form), cost_of(form))
    with np.errstate(over="ignore", invalid="ignore"):
        half *= _at_each_point(data, width)
        return plain((middle - half).reshape(shape)), plain(
            np.add(middle, half, out=half).reshape(shape)
        )


def _new_noise(model: Model, weights: Any, sigma: Any, shape: tuple[int, ...]) -> Floats:
    weighting, name, given = weighting_of(weights, sigma)
    if weighting == UNWEIGHTED and model.weighting != UNWEIGHTED:
        raise ValueError(
            "A weighted fit's prediction interval needs the noise of the new points. Pass their weights= or sigma=."
        )
    values = floats(1 if given is None else given, name)
    if (values < 0).any():
        raise ValueError(f"{name} must not be negative.")
    try:
        with np.errstate(divide="ignore"):
            return np.broadcast_to(values if weighting == SIGMAS else values**-0.5, shape)
    except ValueError:
        raise ValueError(
            f"{name} must broadcast to the shape {shape} of the bounds, not {values.shape}."
        ) from None


def _at_each_point(data: Data, by_series: Floats) -> Floats:
    if data.groups is None:
        return by_series[:, None]
    spread = np.full((1, data.n), np.nan)
    data.place(slice(0, data.count)).write(spread, np.repeat(by_series, data.lengths))
    return spread
