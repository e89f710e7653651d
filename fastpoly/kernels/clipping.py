"""Which points lie within some robust standard deviations of the median residual."""

import numpy as np

from fastpoly.kernels.compiling import (
    Flag,
    Float,
    Int,
    Integers,
    OutFlags,
    OutMarks,
    OutTable,
    Statuses,
    entry,
    kernel,
)
from fastpoly.kernels.form import CENTRE, COEFFICIENTS, EPSILON, polynomial
from fastpoly.kernels.lanes import LANES, Array
from fastpoly.kernels.memory import empty_floats, load, store
from fastpoly.kernels.survey import PENDING
from fastpoly.kernels.tiles import UNWEIGHTED, Chunk, length, line, root_of

MAD_TO_SD = 1.4826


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
            root = 1.0 if chunk.weighting == UNWEIGHTED else root_of(w[i], chunk.weighting)
            flags[i] = (x[i] == x[i]) & (y[i] == y[i]) & (abs(root) > 0)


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


@kernel
def has_distinct(x: Array, flags: Array, wanted: Int, seen: Array) -> Flag:
    count = 0
    for i in range(len(x)):
        new = flags[i] != 0
        for j in range(count):
            new &= seen[j] != x[i]
        seen[count] = x[i]
        count += new
        if count == wanted:
            return True
    return False


@kernel
def judge(
    residuals: Array,
    y: Array,
    roots: Array,
    kept: Array,
    below: Float,
    above: Float,
    sample: Array,
    verdicts: Array,
) -> Flag:
    """Judge every point by the median and spread of those now kept; return whether any changes.

    Residuals within rounding of zero are never outliers.
    """
    count, low, high, changed = 0, np.inf, -np.inf, False
    for i in range(len(kept)):
        if kept[i]:
            sample[count] = residuals[i] * roots[i]
            count, low, high = count + 1, min(low, y[i]), max(high, y[i])
    rounding = 1e-12 * (high - low) + 4 * EPSILON * max(-low, high)
    centre = median(sample[:count])
    for i in range(count):
        sample[i] = abs(sample[i] - centre)
    spread = MAD_TO_SD * median(sample[:count])
    for i in range(len(kept)):
        distance = residuals[i] * roots[i] - centre
        outside = (distance < -below * spread) | (distance > above * spread)
        usable = (roots[i] > 0) & (distance == distance)
        verdicts[i] = usable & (~outside | (abs(residuals[i]) <= rounding))
        changed |= verdicts[i] != kept[i]
    return changed


@entry
def mark_kept(
    chunk: Chunk,
    degrees: Integers,
    designs: OutTable,
    solutions: OutTable,
    statuses: Statuses,
    below: Float,
    above: Float,
    active: OutMarks,
    kept: OutFlags,
    masked: OutTable,
) -> Flag:
    """Take one round of clipping, and return whether any series is still `active` after it.

    Those are left pending, with NaN in `masked` for the y that they do not keep. A round that
    would leave too few points is not taken.
    """
    edges, longest = chunk.edges, 0
    for series in range(len(active)):
        longest = max(longest, length(chunk.y, edges, series))
    lines, any_active = empty_floats((4, longest + 1)), False
    residuals, roots, sample, verdicts = lines[0], lines[1], lines[2], lines[3]
    for series in range(len(active)):
        if not active[series]:
            continue
        x, y = line(chunk.x, edges, series), line(chunk.y, edges, series)
        w, flags, terms = (
            line(chunk.w, edges, series),
            line(kept, edges, series),
            degrees[series] + 1,
        )
        for i in range(0, len(x), LANES):
            fitted = polynomial(
                designs[series], solutions[series, COEFFICIENTS:], terms, load(x, i, 0.0)
            )
            missing = 0.0 * load(x, i, 0.0)
            store(residuals, i, load(y, i, 0.0) - solutions[series, CENTRE] - fitted + missing)
            store(
                roots,
                i,
                1.0 if chunk.weighting == UNWEIGHTED else root_of(load(w, i, 0.0), chunk.weighting),
            )
        changed = judge(residuals, y, roots, flags, below, above, sample, verdicts)
        active[series] = changed and has_distinct(x, verdicts, terms, sample)
        if active[series]:
            statuses[series], any_active, out = PENDING, True, line(masked, edges, series)
            for i in range(len(x)):
                flags[i], out[i] = verdicts[i] != 0, y[i] if verdicts[i] else np.nan
    return any_active
