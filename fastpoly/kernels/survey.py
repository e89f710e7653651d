"""The first pass over a series: its gaps, its faults, and the scales to compute in."""

from typing import NamedTuple

import numpy as np

from fastpoly._status import Status
from fastpoly.kernels.compiling import Flag, Int, kernel
from fastpoly.kernels.lanes import (
    Array,
    Lanes,
    Mask,
    larger,
    largest,
    smaller,
    smallest,
    splat,
    total,
    unit_scale,
    where,
)
from fastpoly.kernels.tiles import UNWEIGHTED, Points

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
def begin_survey(found: Array) -> None:
    for i in range(X_LOW):
        found[i], found[X_LOW + i], found[X_HIGH + i] = 0.0, np.inf, -np.inf


@kernel
def point(points: Points, i: Int, weighted: Flag) -> tuple[Mask, Lanes]:
    """Where a row has a point, and its root, which is zero elsewhere."""
    present = (splat(points.x[i]) == points.x[i]) & (points.y[i] == points.y[i])
    if weighted:
        present = present & (abs(points.root[i]) > 0)
        return present, where(present, points.root[i], 0.0)
    return present, where(present, 1.0, 0.0)


@kernel
def survey(points: Points, rows: Int, weighted: Flag, found: Array) -> None:
    """Add a tile to a survey."""
    count = y_sum = splat(0.0)
    x_low, y_low, x_high, y_high = found[X_LOW], found[Y_LOW], found[X_HIGH], found[Y_HIGH]
    for i in range(rows):
        present = point(points, i, weighted)[0]
        gaps = where(present, 0.0, np.nan)  # Adding NaN is quicker than masking each comparison.
        x, y = points.x[i] + gaps, points.y[i] + gaps
        x_low, y_low = smaller(x, x_low), smaller(y, y_low)
        x_high, y_high = larger(x, x_high), larger(y, y_high)
        count, y_sum = where(present, count + 1, count), where(present, y_sum + y, y_sum)
    found[X_LOW], found[Y_LOW], found[X_HIGH], found[Y_HIGH] = x_low, y_low, x_high, y_high

    root_sum, root_low, root_high = count, splat(1.0), splat(1.0)
    if weighted:
        root_sum, y_sum, root_low, root_high = splat(0.0), splat(0.0), splat(np.inf), splat(0.0)
        for i in range(rows):
            present, root = point(points, i, True)
            root_low = where(present, smaller(root, root_low), root_low)
            root_sum, root_high = root_sum + root, larger(root, root_high)
            y_sum = where(present, y_sum + root * points.y[i], y_sum)
    found[PRESENT] += count
    found[ROOT_SUM] += root_sum
    found[Y_SUM] += y_sum
    found[ROOT_LOW] = smaller(root_low, found[ROOT_LOW])
    found[ROOT_HIGH] = larger(root_high, found[ROOT_HIGH])


@kernel
def close_gaps(points: Points, rows: Int, weighted: Flag) -> None:
    """Give every point its root, and make gaps all zeros, which later passes need not test for."""
    for i in range(rows):
        present, points.root[i] = point(points, i, weighted)
        points.x[i], points.y[i] = (
            where(present, points.x[i], 0.0),
            where(present, points.y[i], 0.0),
        )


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
    """Survey a whole series that lies along one tile, and close its gaps."""
    begin_survey(found)
    survey(points, rows, weighting != UNWEIGHTED, found)
    pool_survey(found)
    close_gaps(points, rows, weighting != UNWEIGHTED)
    return frame_of(found)
