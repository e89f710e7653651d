"""Sums of errors at every degree, and facts about the points that they are summed over.

Errors arrive as z - q c: weighted deviations of y, less the orthonormal polynomials q times their
coefficients c. Either q or c may be floats, so the same code serves tiles across and along series.
"""

from typing import NamedTuple

import numpy as np

from fastpoly.kernels.compiling import Flag, Int, Rows, kernel, view
from fastpoly.kernels.lanes import (
    LANES,
    Array,
    Lanes,
    any_lane,
    larger,
    largest,
    smaller,
    smallest,
    splat,
    total,
    where,
)
from fastpoly.kernels.survey import Frame
from fastpoly.kernels.tiles import BLOCK, Points
from fastpoly.kernels.twofold import exact_sum, exact_total, product

# Sums have a row for each kind, up to the last that the call needs. The loss is that of one point.
SQUARES, SHRUNK_SQUARES, ABSOLUTE, RELATIVE, LOSS_SQUARES, LOSS_WEIGHTS, KINDS = range(7)
SQUARED_LOSS, ABSOLUTE_LOSS, RELATIVE_LOSS = range(3)
SHRINK = 2.0**-512  # Lets errors up to the largest float be squared.

# SLIP and SPREAD are the sums of w d and w d d, where d is the scaled distance from the MEAN.
WEIGHT, POINTS, WEIGHT_SQUARES, OVER_Y, SLIP, SPREAD, MEAN, Y_MIN, Y_MAX, FACTS = range(10)

GROUP = 4  # Degrees taken in one sweep over the points, so that they stay in registers.


class Side(NamedTuple):
    """The training or the test rows of a tile."""

    points: Points
    frame: Frame
    z: Array  # Weighted deviations of y.
    rows: Rows


class Fitted(NamedTuple):
    """Every degree's fit at a block of rows. Unless it is empty, `gain` inflates each error."""

    q: Array
    gain: Array
    c: Array
    terms: Int


@view
def block_of(side: Side, start: Int, size: Int) -> Side:
    return Side(side.points, side.frame, side.z, side.rows[start : start + size])


@kernel
def padded(terms: Int) -> Int:
    return (terms + GROUP - 1) // GROUP * GROUP


@kernel
def add_group(
    sums: Array, k: Int, first: Lanes, second: Lanes, third: Lanes, fourth: Lanes
) -> None:
    sums[k], sums[k + 1] = sums[k] + first, sums[k + 1] + second
    sums[k + 2], sums[k + 3] = sums[k + 2] + third, sums[k + 3] + fourth


@kernel
def add_errors(
    z: Array, rows: Rows, fitted: Fitted, factors: Array | None, residuals: Array, sums: Array
) -> None:
    """Add a block's squared errors, or its absolute errors times `factors`."""
    q, gain, c, terms = fitted
    for k in range(0, terms, GROUP):
        c0, c1, c2, c3 = c[k], c[k + 1], c[k + 2], c[k + 3]
        s0 = s1 = s2 = s3 = splat(0.0)
        for i in range(len(rows)):
            e0 = (residuals[i] if k else z[rows[i]]) - c0 * q[i, k]
            e1 = e0 - c1 * q[i, k + 1]
            e2 = e1 - c2 * q[i, k + 2]
            residuals[i] = e3 = e2 - c3 * q[i, k + 3]
            if len(gain):
                e0, e1 = e0 * gain[i, k], e1 * gain[i, k + 1]
                e2, e3 = e2 * gain[i, k + 2], e3 * gain[i, k + 3]
            if factors is None:
                s0, s1, s2, s3 = s0 + e0 * e0, s1 + e1 * e1, s2 + e2 * e2, s3 + e3 * e3
            else:
                s0, s1 = s0 + abs(e0) * factors[i], s1 + abs(e1) * factors[i]
                s2, s3 = s2 + abs(e2) * factors[i], s3 + abs(e3) * factors[i]
        add_group(sums, k, s0, s1, s2, s3)


@kernel
def add_rare_sums(
    z: Array, rows: Rows, fitted: Fitted, loss: Int, lines: Array, sums: Array
) -> None:
    """Add a block's shrunk squares and, if there is room, what the spread of its losses needs."""
    q, gain, c, terms = fitted
    residuals, roots, factors = lines[0], lines[1], lines[1 if loss == ABSOLUTE_LOSS else 2]
    for i in range(len(rows)):
        residuals[i] = z[rows[i]]
    for k in range(terms):
        shrunk = loss_squares = loss_weights = splat(0.0)
        for i in range(len(rows)):
            residuals[i] -= c[k] * q[i, k]
            error = abs(residuals[i] * gain[i, k]) if len(gain) else abs(residuals[i])
            small = larger(error, 2.0**12) * SHRINK  # The floor keeps slow subnormals away.
            weighted_loss = error * (error if loss == SQUARED_LOSS else factors[i])
            shrunk += small * small
            loss_squares += weighted_loss * weighted_loss
            loss_weights += weighted_loss * (roots[i] * roots[i])
        sums[SHRUNK_SQUARES, k] += shrunk
        if len(sums) > LOSS_SQUARES:
            sums[LOSS_SQUARES, k] += loss_squares
            sums[LOSS_WEIGHTS, k] += loss_weights


@kernel
def tally(block: Side, fitted: Fitted, loss: Int, lines: Array, sums: Array) -> None:
    """Add a block of rows to every kind of sum that there is room for."""
    points, frame, z, rows = block
    kinds, residuals, roots, relative_roots = len(sums), lines[0], lines[1], lines[2]
    add_errors(z, rows, fitted, None, residuals, sums[SQUARES])
    for i in range(len(rows) if kinds > ABSOLUTE else 0):
        roots[i] = points.root[rows[i]] * frame.root_scale
        if kinds > RELATIVE:
            size = abs(points.y[rows[i]] * frame.scale)
            relative_roots[i] = where(roots[i] > 0, roots[i] / size, 0.0)
    for kind in range(ABSOLUTE, min(kinds, RELATIVE + 1)):
        add_errors(z, rows, fitted, lines[kind - 1], residuals, sums[kind])
    if kinds > LOSS_SQUARES or (kinds > SHRUNK_SQUARES and overflows(sums[SQUARES], fitted.terms)):
        add_rare_sums(z, rows, fitted, loss, lines, sums)


@kernel
def overflows(squares: Array, terms: Int) -> Flag:
    """Whether any sum is within reach of the largest float."""
    peak = splat(0.0)
    for k in range(terms):
        peak = larger(squares[k], peak)
    return any_lane(peak > 1e250)


@kernel
def descend(squared_residual: Lanes, c: Array, terms: Int, along: Flag, squares: Array) -> None:
    """The training sums of every degree, from that of the highest."""
    share = 1 / LANES if along else 1.0  # The lanes of a tile along one series are added up later.
    for k in range(terms - 1, -1, -1):
        squares[k] = squared_residual * share
        squared_residual += c[k] * c[k]


@kernel
def describe(side: Side, along: Flag, full: Flag, facts: Array) -> None:
    """The weight of a side and, if `full`, every other fact that a metric can need."""
    points, frame, _, rows = side
    weight = zero = splat(0.0)
    for start in range(0, len(rows), BLOCK):
        part = zero
        for row in rows[start : start + BLOCK]:
            root = points.root[row] * frame.root_scale
            part += root * root
        weight += part
    facts[WEIGHT] = total(weight) if along else weight
    if not full:
        return

    y_sum = y_error = count = weight_squares = over_y = slip = spread = zero
    low, high = splat(np.inf), splat(-np.inf)
    for row in rows:
        root, y = points.root[row] * frame.root_scale, points.y[row] * frame.scale
        w, present = root * root, root > 0
        term, term_error = product((w, zero), (y, zero))
        y_sum, error = exact_sum(y_sum, term)
        y_error += error + term_error
        low, high = where(present, smaller(y, low), low), where(present, larger(y, high), high)
        count += where(present, 1.0, 0.0)
        weight_squares += w * w
        over_y += where(present, w / abs(y), 0.0)
    mean = (exact_total(y_sum, y_error) if along else y_sum + y_error) / facts[WEIGHT]
    for start in range(0, len(rows), BLOCK):
        part = zero
        for row in rows[start : start + BLOCK]:
            root = points.root[row] * frame.root_scale
            distance = root * (points.y[row] * frame.scale - mean)
            slip += root * distance
            part += distance * distance
        spread += part
    sums = count, weight_squares, over_y, slip, spread
    for fact in range(POINTS, MEAN):
        facts[fact] = total(sums[fact - POINTS]) if along else sums[fact - POINTS]
    facts[MEAN] = mean
    facts[Y_MIN], facts[Y_MAX] = (
        (splat(smallest(low)), splat(largest(high))) if along else (low, high)
    )
