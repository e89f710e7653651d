"""Integrals, roots and inverses, from the stable form and never from the powers."""

from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss

from fastpoly._inputs.columns import Column, column, floats
from fastpoly._inputs.data import Data, Rows
from fastpoly._model.bases import probes, sample
from fastpoly._model.evaluation import at_kernel_x, leverage_kernel, over_points, plain
from fastpoly._model.model import Floats, Model
from fastpoly._model.uncertainty import noise
from fastpoly._threads import run, spans
from fastpoly.kernels.evaluate import solve_between
from fastpoly.kernels.form import CENTRE, COEFFICIENTS, EPSILON

# Roots of each derivative bracket those of the one before. Starting from this order, a miss needs
# more roots than this in one cell of the grid, where the curve is then flat to rounding.
_DEEPEST_ORDER, _CELLS = 8, 8


def kernel_x(model: Model, given: Any, name: str) -> Floats:
    values = column(given, name, times=True)
    model.coordinate.require_same_kind(values, name)
    x = model.coordinate.inward(np.atleast_1d(values.values)).reshape(values.values.shape)
    return x if values.gaps is None else np.where(values.gaps, np.nan, x)


def integrate(model: Model, a: Any, b: Any) -> Any:
    """Gauss-Legendre quadrature, which is exact for the degree."""
    low, high, form = kernel_x(model, a, "a"), kernel_x(model, b, "b"), model.form
    try:
        shape = np.broadcast_shapes(model.shape, low.shape, high.shape)
    except ValueError:
        raise ValueError(
            f"a and b must broadcast to the batch's shape {model.shape}, not {low.shape} and {high.shape}."
        ) from None
    if shape != model.shape:
        form = form.take(
            np.broadcast_to(np.arange(len(form.statuses)).reshape(model.shape), shape).ravel()
        )
    low, high = (np.broadcast_to(end, shape).ravel() for end in (low, high))
    if np.isinf(low).any() or np.isinf(high).any():
        raise ValueError("a and b must be finite: a polynomial's integral to infinity diverges.")
    t, weights = leggauss(form.terms // 2 + 1)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = sample(form, low, high, t) @ (weights / 2) + form.solutions[:, CENTRE]
        return plain((mean * (high - low) / model.coordinate.unit).reshape(shape))


def _solve(
    model: Model, order: int, unit: float, targets: Floats, below: Floats, above: Floats
) -> Floats:
    form, out = model.form, np.empty(len(targets))
    fitted = form.designs_of(slice(None))[0], form.solutions[0], form.terms, order, unit
    run(
        lambda s: solve_between(*fitted, targets[s], below[s], above[s], out[s]),
        spans(len(out), 5 * form.terms),
        None,
    )
    return out


def _crossings(
    model: Model, order: int, unit: float, target: float, x: Floats, misses: Floats
) -> Floats:
    """The solution in each interval of x over which the miss changes sign."""
    left = np.flatnonzero(np.sign(misses[:-1]) * np.sign(misses[1:]) < 0)
    rising = misses[left] < 0
    return _solve(
        model, order, unit, np.full(len(left), float(target)), x[left + ~rising], x[left + rising]
    )


def _monotone_pieces(model: Model, low: float, high: float) -> tuple[Floats, Floats]:
    """The ends of the intervals on which one fit rises or falls throughout, and its values there."""
    knots = np.unique(np.clip(np.append(probes(model), [low, high]), low, high))
    grid = np.append(np.linspace(knots[:-1], knots[1:], _CELLS, endpoint=False, axis=1), high)
    zeros, unit = np.empty(0), (high - low) / model.form.terms
    for order in range(min(int(model.form.degrees[0]) - 1, _DEEPEST_ORDER), 0, -1):
        x = np.union1d(grid, zeros)
        slopes = at_kernel_x(model.form, x[None], order, unit)[0]
        zeros = np.append(
            _crossings(model, order, unit, 0, x, slopes), x[slopes == 0][: model.form.terms]
        )
    ends = np.union1d([low, high], zeros)
    return ends, at_kernel_x(model.form, ends[None])[0]


def _rounding(model: Model) -> float:
    """How near a value the curve must come to touch it."""
    solution = model.form.solutions[0]
    size = np.abs(solution[COEFFICIENTS : COEFFICIENTS + model.form.terms]).sum()
    return float(EPSILON * (64 * size + 2 * abs(solution[CENTRE])))


def roots(model: Model, value: Any) -> Any:
    model.require_single("roots")
    target = floats(value, "value")
    if target.ndim or not np.isfinite(target):
        raise ValueError("value must be one finite number. For many readings, use inverse.")
    ends, values = _monotone_pieces(model, *model.bounds[0])
    misses = np.where(np.abs(values - target) <= _rounding(model), 0, values - target)
    if not misses.any():
        raise ValueError(f"The fit equals {target:g} everywhere, so it has no separate roots.")
    # Rounding can give a multiple root several turning points, which count as one.
    touches = np.flatnonzero(misses == 0)
    runs = np.split(touches, np.flatnonzero(np.diff(touches) > 1) + 1)
    touched = [ends[run_[len(run_) // 2]] for run_ in runs if len(run_)]
    return model.coordinate.outward(
        np.union1d(_crossings(model, 0, 1.0, float(target), ends, misses), touched)
    )


def inverse(model: Model, y: Any, sigma: Any, bounds: Any) -> tuple[Any, Any]:
    model.require_single("inverse")
    readings, reading_noise = floats(y, "y_new"), floats(sigma, "sigma")
    if (reading_noise < 0).any() or reading_noise.shape not in ((), readings.shape):
        raise ValueError(
            "sigma must not be negative, and be one number or have the shape of y_new."
        )
    ends, values = _monotone_pieces(model, *_search_bounds(model, bounds))
    targets, rounding = readings.ravel(), _rounding(model)
    solutions, below, above = (
        np.zeros(len(targets), int),
        np.empty(len(targets)),
        np.empty(len(targets)),
    )
    for k, end in enumerate(ends):
        touched = np.abs(targets - values[k]) <= rounding
        solutions += touched
        below[touched] = above[touched] = end
        if k:
            under, over = (k - 1, k) if values[k - 1] < values[k] else (k, k - 1)
            inside = (targets > values[under] + rounding) & (targets < values[over] - rounding)
            solutions += inside
            below[inside], above[inside] = ends[under], ends[over]
    below[solutions != 1] = np.nan
    x, form = _solve(model, 0, 1.0, targets, below, above), model.form

    points = Data(Rows(Column(x)), None, (), len(x))
    curve_noise = (
        over_points(points, leverage_kernel(form), form.terms).reshape(readings.shape)
        * noise(model)[0]
    )
    slope = at_kernel_x(form, x[None], 1, model.coordinate.unit).reshape(readings.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.hypot(curve_noise, reading_noise) / np.abs(slope)
    return model.coordinate.outward(x).reshape(readings.shape)[()], errors[()]


def _search_bounds(model: Model, bounds: Any) -> Floats:
    if bounds is None:
        low, high = model.bounds[0]
        return np.array([low, high]) + 0.01 * (high - low) * np.array([-1, 1])
    ends = kernel_x(model, bounds, "bounds")
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] >= ends[1]:
        raise ValueError(
            f"bounds must be a finite (low, high) with low < high, not {bounds!r:.60}."
        )
    return ends
