"""Which points lie within some robust standard deviations of the median residual."""

import numpy as np

from fastpoly.kernels.compiling import Float, Int, OutFlags, OutLine, entry, kernel
from fastpoly.kernels.form import EPSILON
from fastpoly.kernels.lanes import Array
from fastpoly.kernels.memory import empty_floats
from fastpoly.kernels.tiles import UNWEIGHTED, Chunk, line, root_of

MAD_TO_SD = 1.4826


@kernel
def root_at(chunk: Chunk, w: Array, i: Int) -> float:
    return 1.0 if chunk.weighting == UNWEIGHTED else root_of(w[i], chunk.weighting)


@entry
def mark_present(chunk: Chunk, out: OutFlags) -> None:
    for series in range(len(chunk.edges) - 1 if len(chunk.edges) else len(out)):
        x, y, w = (
            line(chunk.x, chunk.edges, series),
            line(chunk.y, chunk.edges, series),
            line(chunk.w, chunk.edges, series),
        )
        flags = line(out, chunk.edges, series)
        for i in range(len(flags)):
            flags[i] = (x[i] == x[i]) & (y[i] == y[i]) & (abs(root_at(chunk, w, i)) > 0)


@kernel
def median(values: Array) -> float:
    """Quickselect, which reorders the values. Its partitions have no branch to mispredict."""
    start, stop, middle, draw = 0, len(values), len(values) // 2, 1
    while stop - start > 1:
        # Pivots from fixed places would take quadratic time on smooth residuals.
        draw, size = draw * 48271 % 2147483647, stop - start
        first, second = (
            values[start + (draw * size >> 31)],
            values[start + (draw % 46341 * size // 46341)],
        )
        pivot = max(min(first, second), min(max(first, second), values[(start + stop) // 2]))
        split = partition(values, start, stop, pivot)
        if split == start:  # The pivot is the least, so split off its equals.
            split = partition(values, start, stop, np.nextafter(pivot, np.inf))
            if middle < split or split == start:
                break
        start, stop = (start, split) if middle < split else (split, stop)
    lower = values[middle] if len(values) % 2 else -np.inf
    for i in range(0 if len(values) % 2 else middle):
        lower = max(lower, values[i])
    return 0.5 * lower + 0.5 * values[middle]


@kernel
def partition(values: Array, start: Int, stop: Int, pivot: Float) -> Int:
    split = start
    for i in range(start, stop):
        value = values[i]
        values[i] = values[split]
        values[split] = value
        split += value < pivot
    return split


@entry
def mark_kept(chunk: Chunk, below: Float, above: Float, kept: OutFlags, changed: OutLine) -> None:
    """Judge every point again by the median and spread of those now kept.

    The chunk's x holds the residuals. Those within rounding of zero are never outliers.
    """
    sample = empty_floats((chunk.y.shape[1],))
    for series in range(len(changed)):
        residuals, y = line(chunk.x, chunk.edges, series), line(chunk.y, chunk.edges, series)
        w, flags = line(chunk.w, chunk.edges, series), line(kept, chunk.edges, series)
        count, low, high = 0, np.inf, -np.inf
        for i in range(len(flags)):
            if flags[i]:
                sample[count] = residuals[i] * root_at(chunk, w, i)
                count, low, high = count + 1, min(low, y[i]), max(high, y[i])
        rounding = 1e-12 * (high - low) + 4 * EPSILON * max(-low, high)
        centre = median(sample[:count])
        for i in range(count):
            sample[i] = abs(sample[i] - centre)
        spread, changed[series] = MAD_TO_SD * median(sample[:count]), 0
        for i in range(len(flags)):
            root = root_at(chunk, w, i)
            distance = residuals[i] * root - centre
            outside = (distance < -below * spread) | (distance > above * spread)
            keep = (
                (root > 0) & (distance == distance) & (~outside | (abs(residuals[i]) <= rounding))
            )
            changed[series] += keep != flags[i]
            flags[i] = keep
