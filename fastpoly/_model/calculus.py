"""Integrals, roots and inverses, from the stable form and never from the powers."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.legendre import leggauss

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import Column, broadcast, floats
from fastpoly._inputs.data import Data, Rows
from fastpoly._limits import require_memory
from fastpoly._model.bases import probes, sample
from fastpoly._model.evaluation import at_kernel_x, leverage_kernel, over_points, plain
from fastpoly._model.model import Model
from fastpoly._model.uncertainty import noise
from fastpoly._threads import run, spans
from fastpoly.kernels.evaluate import solve_between
from fastpoly.kernels.form import CENTRE, COEFFICIENTS, EPSILON

# Roots of each derivative bracket those of the one before. Starting from this order, a miss needs
# more roots than this in one cell of the grid, where the curve is then flat to rounding.
_DEEPEST_ORDER, _CELLS = 8, 8

_gauss_legendre = cache(leggauss)


def integrate(model: Model, a: Any, b: Any) -> Any:
    """Gauss-Legendre quadrature, which is exact for the degree."""
    low, high, form = model.coordinate.read(a, "a"), model.coordinate.read(b, "b"), model.form
    if np.isinf(low).any() or np.isinf(high).any():
        raise ValueError("a and b must be finite: a polynomial's integral to infinity diverges.")
    try:
        shape = np.broadcast_shapes(model.shape, low.shape, high.shape)
    except ValueError:
        raise ValueError(
            f"a and b must broadcast with the batch's shape {model.shape}, but have shapes "
            f"{low.shape} and {high.shape}."
        ) from None
    if shape != model.shape:
        count, each = math.prod(shape), 8 * (form.designs.shape[1] + 4 * form.terms + 8)
        require_memory(count * each, f"{count:,} integrals", "Take fewer at a time.")
        series = np.arange(len(form.statuses)).reshape(model.shape)
        form = form.take(np.broadcast_to(series, shape).ravel())
    low, high = (np.broadcast_to(end, shape).ravel() for end in (low, high))
    t, weights = _gauss_legendre(form.terms // 2 + 1)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = sample(form, low, high, t) @ (weights / 2) + form.solutions[:, CENTRE]
        return plain((mean * (high - low) / model.coordinate.unit).reshape(shape))


def _solve(
    model: Model, order: int, unit: float, targets: Floats, below: Floats, above: Floats
) -> Floats:
    """Where a derivative meets each target, between an x that falls short and one that exceeds."""
    form, out = model.form, np.empty(len(targets))
    fitted = model.design, form.solutions[0], form.terms, order, unit

    def task(span: slice) -> None:
        solve_between(*fitted, targets[span], below[span], above[span], out[span])

    run(task, spans(len(out), 5 * form.terms), model.workers)
    return out


def _crossings(
    model: Model, order: int, unit: float, target: float, x: Floats, misses: Floats
) -> Floats:
    """The solution in each interval of x over which the miss changes sign."""
    left = np.flatnonzero(np.sign(misses[:-1]) * np.sign(misses[1:]) < 0)
    rising, targets = misses[left] < 0, np.full(len(left), target, float)
    return _solve(model, order, unit, targets, x[left + ~rising], x[left + rising])


def _monotone_pieces(model: Model, low: float, high: float) -> tuple[Floats, Floats]:
    """The ends of the intervals on which one fit only rises or only falls, and its values there."""
    knots = np.unique(np.clip(np.append(probes(model), [low, high]), low, high))
    grid = np.append(np.linspace(knots[:-1], knots[1:], _CELLS, endpoint=False, axis=1), high)
    zeros, unit = np.empty(0), (high - low) / model.form.terms
    for order in range(min(int(model.form.degrees[0]) - 1, _DEEPEST_ORDER), 0, -1):
        x = np.union1d(grid, zeros)
        slopes = at_kernel_x(model.form, x[None], order, unit)[0]
        met = x[slopes == 0][: model.form.terms]
        zeros = np.append(_crossings(model, order, unit, 0, x, slopes), met)
    ends = np.union1d([low, high], zeros)
    return ends, at_kernel_x(model.form, ends[None])[0]


def _rounding(model: Model) -> float:
    """How near a value the curve must come to touch it."""
    solution = model.form.solutions[0]
    size = np.abs(solution[COEFFICIENTS : COEFFICIENTS + model.form.terms]).sum()
    return float(EPSILON * (64 * size + 2 * abs(solution[CENTRE])))


@np.errstate(all="ignore")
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
    clusters = np.split(touches, np.flatnonzero(np.diff(touches) > 1) + 1)
    touched = [ends[cluster[len(cluster) // 2]] for cluster in clusters if len(cluster)]
    crossed = _crossings(model, 0, 1.0, float(target), ends, misses)
    return model.coordinate.outward(np.union1d(crossed, touched))


@np.errstate(all="ignore")
def inverse(model: Model, y: Any, sigma: Any, bounds: Any) -> tuple[Any, Any]:
    model.require_single("inverse")
    readings, form = floats(y, "y_new"), model.form
    targets, shape = readings.ravel(), readings.shape
    reading_noise = broadcast(floats(sigma, "sigma"), shape, "sigma").ravel()
    if (reading_noise < 0).any():
        raise ValueError("sigma is a standard deviation, so it must not be negative.")
    x = _solve(model, 0, 1.0, targets, *_brackets(model, targets, _search_bounds(model, bounds)))

    points = Data(Rows(Column(x)), None, (), len(x))
    curve_noise = (
        over_points(points, leverage_kernel(form), form.terms, model.workers)[0] * noise(model)[0]
    )
    slope = at_kernel_x(form, x[None], 1, model.coordinate.unit)[0]
    errors = np.hypot(curve_noise, reading_noise) / np.abs(slope)
    found = model.coordinate.outward(x).reshape(shape)
    return plain(found) if found.dtype == float else found[()], plain(errors.reshape(shape))


def _brackets(model: Model, targets: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    """An x where the fit is below each target and one where it is above, or NaN unless unique."""
    (ends, values), rounding = _monotone_pieces(model, *bounds), _rounding(model)
    solutions, (below, above) = np.zeros(len(targets), int), np.empty((2, len(targets)))
    for end, value in zip(ends, values, strict=True):
        touched = np.abs(targets - value) <= rounding
        solutions += touched
        below[touched] = above[touched] = end
    for k in range(1, len(ends)):
        under, over = (k - 1, k) if values[k - 1] < values[k] else (k, k - 1)
        inside = (targets > values[under] + rounding) & (targets < values[over] - rounding)
        solutions += inside
        below[inside], above[inside] = ends[under], ends[over]
    below[solutions != 1] = np.nan
    return below, above


def _search_bounds(model: Model, bounds: Any) -> Floats:
    if bounds is None:
        low, high = model.bounds[0]
        return np.array([low, high]) + 0.01 * (high - low) * np.array([-1, 1])
    ends = model.coordinate.read(bounds, "bounds")
    if ends.shape != (2,) or not 0 < ends[1] - ends[0] < np.inf:
        raise ValueError(f"bounds must be a finite, rising (low, high), not {bounds!r:.60}.")
    return ends
