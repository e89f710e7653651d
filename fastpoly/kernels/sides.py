"""One side of a fold, and its errors under a fit from any route."""

from typing import NamedTuple

from fastpoly.kernels.compiling import Flag, Int, Integers, Rows, allocating, kernel, view
from fastpoly.kernels.form import cell, fill, forward_substitute, tabulate
from fastpoly.kernels.lanes import LANES, Array, Lanes, splat, total, where
from fastpoly.kernels.memory import empty_floats, empty_lanes, floats
from fastpoly.kernels.survey import Frame, deviation
from fastpoly.kernels.tally import Fitted, Side, block_of, padded, tally
from fastpoly.kernels.tiles import BLOCK, Points

STRIP = 8  # Rows whose polynomials are tabulated at a time.
# Above this, residual / (1 - leverage) loses digits, and the point is refitted without itself.
LEVERAGE_LIMIT = 1 - 2.0**-7


class Folds(NamedTuple):
    """Training and test rows of each fold in turn."""

    rows: Rows
    edges: Integers
    counting: Rows  # 0, 1, 2 and so on, to one row of Lanes past the longest series or side.


class Strip(NamedTuple):
    """Room to tabulate and tally a few rows."""

    q: Array
    gain: Array
    c: Array
    lines: Array


@allocating
def empty_strip(terms: Int) -> Strip:
    q, gain = empty_lanes((STRIP, padded(terms))), empty_lanes((STRIP, padded(terms)))
    strip = Strip(q, gain, empty_floats((padded(terms),)), empty_lanes((3, BLOCK)))
    for values in (floats(q), floats(gain), floats(strip.lines)):
        fill(values, 0.0)
    return strip


@view
def rows_of(folds: Folds, fold: Int, side: Int) -> Rows:
    return folds.rows[folds.edges[2 * fold + side] : folds.edges[2 * fold + side + 1]]


@kernel
def deviate(points: Points, rows: Int, frame: Frame, z: Array) -> Lanes:
    """Fill z, and return the unweighted sum of squared deviations."""
    squares = splat(0.0)
    for i in range(rows):
        distance = where(points.root[i] > 0, deviation(frame, points.y[i]), 0.0)
        z[i] = points.root[i] * frame.root_scale * distance
        squares += distance * distance
    return squares


@kernel
def inflate(q: Array, terms: Int, gain: Array) -> Lanes:
    """Set one row's gains to 1 / (1 - leverage), or to 0 in the lanes that it returns as 1."""
    slack = splat(1.0)
    for k in range(terms):
        slack -= q[k] * q[k]
        gain[k] = 1 / slack
    risky = slack < 1 - LEVERAGE_LIMIT
    for k in range(terms):
        gain[k] = where(risky, 0.0, gain[k])
    return where(risky, 1.0, 0.0)


@kernel
def tally_side(
    side: Side, design: Array, rank: Int, loss: Int, strip: Strip, risky: Array, sums: Array
) -> None:
    """Add the errors of a side along one series, under a design whose last column is y.

    Unless `risky` is empty, each error is that of the fit without its point, or is marked there.
    """
    points, left_out = side.points, len(risky) > 0
    q, gain, c, _ = fitted = Fitted(strip.q, strip.gain[: STRIP * left_out], strip.c, rank)
    fill(c, 0.0)
    for k in range(rank):
        c[k] = design[cell(k, rank)]
    for start in range(0, len(side.rows), STRIP):
        block = block_of(side, start, STRIP)
        for i, row in enumerate(block.rows):
            tabulate(design, rank, points.x[row], points.root[row] * side.frame.root_scale, q[i])
        forward_substitute(design, rank, q, len(block.rows))
        for i in range(len(block.rows) * left_out):
            risky[block.rows[i]] = inflate(q[i], rank, gain[i])
        tally(block, fitted, loss, strip.lines, sums)


@kernel
def book(sums: Array, lane: Int, adding: Flag, into: Array) -> None:
    """Put sums along one series in its lane of a ledger, or add them to it."""
    values, width = floats(into), sums.shape[1]
    for kind in range(len(sums)):
        for k in range(width):
            at = (kind * width + k) * LANES + lane
            values[at] = total(sums[kind, k]) + (values[at] if adding else 0.0)


@kernel
def copy_lane(values: Array, lane: Int, into: Array) -> None:
    for i in range(len(values)):
        floats(into)[i * LANES + lane] = floats(values)[i * LANES]
