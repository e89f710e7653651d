"""The fast route for cross-validation: Forsythe's (1957) three-term recurrence, with a monitor.

It gives every degree in O(n d), but silently loses orthogonality at isolated points. What a
polynomial gains there shows as a product with the constant that is no longer zero (Paige's
analysis of the Lanczos method), and that bounds the harm to the errors.
"""

from typing import NamedTuple

import numpy as np

from fastpoly.kernels.compiling import Flag, Int, allocating, kernel
from fastpoly.kernels.form import EPSILON, fill
from fastpoly.kernels.lanes import (
    Array,
    Lanes,
    Mask,
    larger,
    largest,
    splat,
    sqrt,
    total,
    unit_scale,
    where,
)
from fastpoly.kernels.memory import empty_lanes, floats
from fastpoly.kernels.score import TEST, TRAIN, Ledger, Request, clear
from fastpoly.kernels.sides import STRIP, Strip, empty_strip
from fastpoly.kernels.survey import ROOT_LOW, X_HIGH, X_LOW
from fastpoly.kernels.tally import (
    ABSOLUTE,
    SQUARES,
    WEIGHT,
    Fitted,
    Side,
    block_of,
    descend,
    padded,
    tally,
)

TOLERANCE = 3e-13
ROUNDING = 16 * EPSILON  # What the last bits of y may move a prediction by, for each unit of reach.
# A row for each degree: the recurrence, y's monic and orthonormal coefficients, and the monitor's
# loss of orthogonality and sum of squares over the test points.
ALPHA, BETA, MONIC, ORTHONORMAL, OVER_NORM, LEAK, REACH, STEPS = range(8)


class Profile(NamedTuple):
    """What is known of the whole series."""

    found: Array
    variance: Lanes
    weighted: Flag


class Workspace(NamedTuple):
    lines: Array
    steps: Array
    strip: Strip
    along: Flag


@allocating
def workspace(rows: Int, terms: Int, along: Flag) -> Workspace:
    steps = empty_lanes((STEPS, padded(terms + 1)))
    fill(floats(steps), 0.0)
    return Workspace(empty_lanes((5, rows | 1)), steps, empty_strip(terms), along)


@kernel
def pooled(value: Lanes, along: Flag) -> Lanes:
    return splat(total(value)) if along else value


@kernel
def exact_map(found: Array) -> tuple[Lanes, Lanes]:
    """A shift and scale that round no x, to a range near 4, where monic norms stay near 1."""
    low, high = found[X_LOW], found[X_HIGH]
    shift = where((high <= 2 * low) | (low >= 2 * high), 0.5 * low + 0.5 * high, 0.0)
    return shift, 2 * unit_scale(0.7 * (high - low))


@kernel
def recur(side: Side, profile: Profile, terms: Int, work: Workspace) -> tuple[Lanes, Lanes]:
    """Fill the steps from the training side; return the sum and peak of the squared residuals."""
    (lines, steps, _, along), (found, _, weighted) = work, profile
    t, residuals, last, before, roots = lines[0], lines[1], lines[2], lines[3], lines[4]
    (shift, scale), size = exact_map(found), len(side.rows)
    norm = moment = with_y = splat(0.0)
    for i in range(size):
        row = side.rows[i]
        t[i], residuals[i] = (side.points.x[row] - shift) * scale, side.z[row]
        last[i] = root = side.points.root[row] * side.frame.root_scale
        before[i] = 0.0
        if weighted:
            roots[i] = root
        norm += root * root
        moment += root * root * t[i]
        with_y += root * residuals[i]

    over_last_norm, leak = splat(0.0), splat(0.0)
    for k in range(terms):
        norm = pooled(norm, along)
        over_norm = 1 / norm
        alpha, c = pooled(moment, along) * over_norm, pooled(with_y, along) * over_norm
        beta, over_last_norm = norm * over_last_norm, over_norm
        steps[ALPHA, k], steps[BETA, k], steps[MONIC, k] = alpha, beta, c
        steps[ORTHONORMAL, k], steps[OVER_NORM, k] = c * sqrt(norm), over_norm
        steps[LEAK, k] = pooled(leak, along)
        norm = moment = with_y = leak = splat(0.0)
        # Turning back each time starts on the rows that are still in the first cache.
        for j in range(size):
            i = j if k & 1 else size - 1 - j
            value, place = last[i], t[i]
            residuals[i] = residual = residuals[i] - c * value
            before[i] = following = (place - alpha) * value - beta * before[i]
            square = following * following
            norm += square
            moment += square * place
            with_y += following * residual
            leak += following * roots[i] if weighted else following
        last, before = before, last

    steps[LEAK, terms], squares, peak = pooled(leak, along), splat(0.0), splat(0.0)
    for i in range(size):
        square = residuals[i] * residuals[i]
        squares, peak = squares + square, larger(square, peak)
    return pooled(squares, along), splat(largest(peak)) if along else peak


@kernel
def tally_side(side: Side, found: Array, request: Request, work: Workspace, sums: Array) -> None:
    points, steps, (shift, scale) = side.points, work.steps, exact_map(found)
    q, t = work.strip.q, work.strip.lines[1]
    fitted = Fitted(q, q[:0], steps[MONIC], request.terms)
    fill(steps[REACH], 0.0)
    clear(sums)
    for start in range(0, len(side.rows), STRIP):
        block = block_of(side, start, STRIP)
        for i, row in enumerate(block.rows):
            t[i] = (points.x[row] - shift) * scale
            q[i, 0] = points.root[row] * side.frame.root_scale
        for k in range(1, request.terms):
            alpha, beta, reach = steps[ALPHA, k - 1], steps[BETA, k - 1], steps[REACH, k]
            for i in range(len(block.rows)):
                q[i, k] = value = (t[i] - alpha) * q[i, k - 1] - beta * q[i, max(k - 2, 0)]
                reach += value * value
            steps[REACH, k] = reach
        tally(block, fitted, request.loss, work.strip.lines, sums)


@kernel
def monitor(
    profile: Profile,
    lightest: Lanes,
    peak: Lanes,
    terms: Int,
    work: Workspace,
    squares: Array,
    weight: Lanes,
) -> Mask:
    """Where every degree's errors can be trusted, given the test side's squares and weight."""
    steps, over_weight = work.steps, where(weight > 0, 1 / weight, 0.0)
    over_lightest, over_width = 1 / lightest, 1 / steps[BETA, min(terms - 1, 1)]
    leak = drift = splat(0.0)
    reach, trusted = steps[OVER_NORM, 0], steps[OVER_NORM, 0] < np.inf
    for k in range(1, terms):
        # Gains at several points can cancel in one product, so the next and the last count too.
        seen = steps[LEAK, k] * steps[LEAK, k]
        seen += 0.25 * steps[LEAK, k + 1] * steps[LEAK, k + 1] * over_width
        leak = larger(leak * steps[BETA, k - 1], seen)
        # The gain enters the fit times its coefficient, and times any residual in a tight cluster.
        c = steps[ORTHONORMAL, k]
        drift += (c * c + 0.25 * peak) * leak * steps[OVER_NORM, k]
        reach += pooled(steps[REACH, k], work.along) * steps[OVER_NORM, k] * over_weight
        size = larger(pooled(squares[k], work.along) * over_weight, profile.variance)
        excess = larger(0.0, sqrt(drift) * over_lightest - ROUNDING)
        harmless = excess * excess * reach <= TOLERANCE**2 * size
        # A sudden fall in the norm means that the distinct x have run out.
        trusted = trusted & harmless & (steps[BETA, k] > 1e-3) & (size < 1e250)
    return trusted


@kernel
def validate_fold(
    sides: tuple[Side, Side],
    profile: Profile,
    request: Request,
    work: Workspace,
    ledger: Ledger,
    fold: Int,
) -> Mask:
    """Enter a described fold's errors in the ledger, and return where they can be trusted."""
    terms, sums = request.terms, ledger.sums[fold]
    squared_residual, peak = recur(sides[TRAIN], profile, terms, work)
    for side in range(TRAIN if request.kinds > ABSOLUTE else TEST, 2):
        tally_side(sides[side], profile.found, request, work, sums[side])
    descend(squared_residual, work.steps[ORTHONORMAL], terms, work.along, sums[TRAIN, SQUARES])
    fill(ledger.ranks[fold], terms)
    lightest = profile.found[ROOT_LOW] * sides[TRAIN].frame.root_scale
    weight = ledger.facts[fold, TEST, WEIGHT]
    return monitor(profile, lightest, peak, terms, work, sums[TEST, SQUARES], weight)
