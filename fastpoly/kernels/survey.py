"""The first pass over a series: its gaps, its faults, and the scales to compute in."""

from typing import NamedTuple

import numpy as np

from fastpoly._status import Status
from fastpoly.kernels.compiling import Int, kernel
from fastpoly.kernels.lanes import (
    Array,
    Lanes,
    larger,
    largest,
    smaller,
    smallest,
    splat,
    sqrt,
    total,
    unit_scale,
    where,
)
from fastpoly.kernels.tiles import SIGMAS, UNWEIGHTED, Points

OK, TOO_FEW_POINTS, NOT_FINITE, BAD_WEIGHT = map(int, Status)
PENDING = -1  # A route leaves this status on series that it hands to the next.

# A survey holds three sums, three minima and three maxima.
PRESENT, ROOT_SUM, Y_SUM, X_LOW, Y_LOW, ROOT_LOW, X_HIGH, Y_HIGH, ROOT_HIGH, SURVEY = range(10)


class Frame(NamedTuple):
    """Routes fit (y - centre) * scale with roots times root_scale. Scales are powers of two."""

    status: Lanes
    centre: Lanes
    scale: Lanes
    root_scale: Lanes


@kernel
def root_of(given: Lanes, weighting: Int) -> Lanes:
    """The square root of a weight, or of 1 / sigma**2. It is negative if what was given is."""
    return 1 / given if weighting == SIGMAS else where(given < 0, -1.0, sqrt(given))


@kernel
def begin_survey(found: Array) -> None:
    for i in range(X_LOW):
        found[i], found[X_LOW + i], found[X_HIGH + i] = 0.0, np.inf, -np.inf


@kernel
def survey(points: Points, rows: Int, weighting: Int, found: Array) -> None:
    """Add a tile to a survey, turn its weights into roots, and zero its gaps."""
    count = root_sum = y_sum = splat(0.0)
    x_low, y_low, root_low = found[X_LOW], found[Y_LOW], found[ROOT_LOW]
    x_high, y_high, root_high = found[X_HIGH], found[Y_HIGH], found[ROOT_HIGH]
    for i in range(rows):
        x, y = points.x[i], points.y[i]
        root = splat(1.0) if weighting == UNWEIGHTED else root_of(points.root[i], weighting)
        present = (x == x) & (y == y) & (abs(root) > 0)
        x_low, x_high = (
            where(present, smaller(x, x_low), x_low),
            where(present, larger(x, x_high), x_high),
        )
        y_low, y_high = (
            where(present, smaller(y, y_low), y_low),
            where(present, larger(y, y_high), y_high),
        )
        root_low = where(present, smaller(root, root_low), root_low)
        x, y, root = where(present, x, 0.0), where(present, y, 0.0), where(present, root, 0.0)
        points.x[i], points.y[i], points.root[i] = x, y, root
        root_high = larger(root, root_high)
        count += where(present, 1.0, 0.0)
        root_sum += root
        y_sum += root * y
    found[PRESENT] += count
    found[ROOT_SUM] += root_sum
    found[Y_SUM] += y_sum
    found[X_LOW], found[Y_LOW], found[ROOT_LOW] = x_low, y_low, root_low
    found[X_HIGH], found[Y_HIGH], found[ROOT_HIGH] = x_high, y_high, root_high


@kernel
def pool_survey(found: Array) -> None:
    """Give every lane the survey of all lanes together, for a tile along one series."""
    for i in range(X_LOW):
        found[i] = total(found[i])
        found[X_LOW + i] = smallest(found[X_LOW + i])
        found[X_HIGH + i] = largest(found[X_HIGH + i])


@kernel
def frame_of(found: Array) -> Frame:
    low, high = found[Y_LOW], found[Y_HIGH]
    half_range = 0.5 * high - 0.5 * low
    finite = (half_range < np.inf) & (found[X_HIGH] - found[X_LOW] < np.inf)
    status = where(finite, OK, NOT_FINITE)
    status = where((found[ROOT_LOW] < 0) | (found[ROOT_HIGH] == np.inf), BAD_WEIGHT, status)
    status = where(found[PRESENT] == 0, TOO_FEW_POINTS, status)
    # Clamping makes the centre of a constant series exact, and tames a sum that overflowed.
    centre = smaller(larger(found[Y_SUM] / found[ROOT_SUM], low), high)
    scale = unit_scale(where(half_range > 0, half_range, larger(abs(high), 1.0)))
    return Frame(status, centre, scale, unit_scale(found[ROOT_HIGH]))


@kernel
def deviation(frame: Frame, y: Lanes) -> Lanes:
    """(y - centre) * scale, in an order that cannot overflow."""
    return y * frame.scale - frame.centre * frame.scale


@kernel
def survey_series(points: Points, rows: Int, weighting: Int, found: Array) -> Frame:
    """Survey a whole series that lies along one tile."""
    begin_survey(found)
    survey(points, rows, weighting, found)
    pool_survey(found)
    return frame_of(found)
