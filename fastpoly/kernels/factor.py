"""The sure route's factorisation: Newton's basis on Leja's nodes, made orthogonal.

Each node is the point where the column before is largest, so the columns are those of Gaussian
elimination with pivoting: well conditioned on any x, with every entry right to its last digits.
Tiles lie along one series.
"""

import numpy as np

from fastpoly.kernels.compiling import Float, Int, Line, OutTable, entry, hot, kernel
from fastpoly.kernels.form import (
    CHEBYSHEV,
    COUNT,
    HIGH,
    LOW,
    NEWTON,
    POWER,
    ROOT_SCALE,
    advance,
    cell,
    set_step,
    step,
)
from fastpoly.kernels.lanes import (
    LANES,
    Array,
    Lanes,
    larger,
    largest,
    splat,
    sqrt,
    total,
    totals,
    unit_scale,
    where,
)
from fastpoly.kernels.memory import empty_floats, empty_lanes, load, store
from fastpoly.kernels.survey import PRESENT, X_HIGH, X_LOW, Frame, deviation
from fastpoly.kernels.tiles import BLOCK, Points, rows_for

NEGLIGIBLE = 1e-280  # A squared norm whose inverse could overflow.


@kernel
def weigh(points: Points, rows: Int, frame: Frame, columns: Array) -> None:
    for i in range(rows):
        columns[0, i] = points.root[i] * frame.root_scale


@kernel
def append_y(points: Points, rows: Int, frame: Frame, terms: Int, columns: Array) -> None:
    for i in range(rows):
        columns[terms, i] = columns[0, i] * deviation(frame, points.y[i])


@kernel
def choose_nodes(
    x: Array, columns: Array, rows: Int, terms: Int, forced: Line, design: Array
) -> Int:
    """Build the columns from column 0, and return how many terms the distinct x support.

    The `forced` nodes come first. The node that one more term would use is stored too.
    """
    node = 0.0
    for k in range(terms):
        sizes = places = splat(0.0)
        for i in range(rows):
            value = columns[k - 1, i] * (x[i] - node) if k else columns[0, i]
            columns[k, i] = value
            places = where(abs(value) > sizes, x[i], places)
            sizes = larger(abs(value), sizes)
        peak = largest(sizes)
        if peak == 0:
            return k
        if k:
            scale = unit_scale(peak)
            set_step(design, k, node, scale, 0.0)
            for i in range(rows):
                columns[k, i] *= scale
        node = forced[k] if k < len(forced) else largest(where(sizes == peak, places, -np.inf))
        design[step(k + 1)] = node
    return terms


@kernel
def fix_basis(basis: Int, first: Int, terms: Int, low: Lanes, high: Lanes, design: Array) -> None:
    """Make the terms after `first` its products with a classical basis on [low, high]."""
    middle, slope = 0.5 * low + 0.5 * high, where(high > low, 2 / (high - low), 0.0)
    for k in range(first + 1, terms):
        n = k - first
        if basis == POWER:
            set_step(design, k, 0.0 * middle, unit_scale(larger(abs(low), abs(high))), 0.0)
        elif basis == CHEBYSHEV:
            set_step(design, k, middle, slope * min(n, 2), min(n - 1.0, 1.0))
        else:
            set_step(design, k, middle, slope * ((2 * n - 1) / n), (n - 1) / n)


@kernel
def build_columns(x: Array, columns: Array, rows: Int, terms: Int, design: Array) -> None:
    """Build the columns of a design's basis from column 0."""
    for k in range(1, terms):
        for i in range(rows):
            columns[k, i] = advance(design, k, x[i], columns[k - 1, i], columns[max(k - 2, 0), i])


@kernel
def choose_basis(
    basis: Int, x: Array, columns: Array, rows: Int, terms: Int, forced: Line, design: Array
) -> Int:
    """As `choose_nodes`, for any basis."""
    rank = choose_nodes(x, columns, rows, terms, forced, design)
    if basis != NEWTON:
        lows, highs = splat(np.inf), splat(-np.inf)
        for i in range(rows):
            lows = where((columns[0, i] > 0) & (x[i] < lows), x[i], lows)
            highs = where((columns[0, i] > 0) & (x[i] > highs), x[i], highs)
        fix_basis(basis, len(forced), rank, -largest(-lows), largest(highs), design)
        build_columns(x, columns, rows, rank, design)
    return rank


@hot
def _sweep(
    columns: Array, start: Int, stop: Int, k: Int, j: Int, other: Int, shares: tuple[Float, Float]
) -> tuple[Lanes, Lanes]:
    """Take shares of column k out of two others, and return their products with column k + 1."""
    products = other_products = splat(0.0)
    for i in range(start, stop):
        value = columns[j, i] - shares[0] * columns[k, i]
        other_value = columns[other, i] - shares[1] * columns[k, i]
        following = value if j == k + 1 else columns[k + 1, i]
        columns[j, i], columns[other, i] = value, other_value
        products += value * following
        other_products += other_value * following
    return products, other_products


@kernel
def orthogonalise(columns: Array, rows: Int, count: Int, floor: Float, design: Array) -> None:
    """Modified Gram-Schmidt, which leaves the columns orthogonal but not normalised.

    A column left with a squared norm of `floor` or less is passed over, and its row of R is zero.
    """
    for j in range(count):
        products = splat(0.0)
        for start in range(0, rows, BLOCK):
            part = splat(0.0)
            for i in range(start, min(start + BLOCK, rows)):
                part += columns[0, i] * columns[j, i]
            products += part
        design[cell(0, j)] = total(products)
    for k in range(count):
        square = design[cell(k, k)]
        inverse = 1 / square if square > floor else 0.0
        over_norm = sqrt(inverse)
        design[cell(k, k)] = sqrt(square) if square > floor else 0.0
        for j in range(k + 1, count, 2):
            other = min(j + 1, count - 1)
            along, other_along = design[cell(k, j)], design[cell(k, other)]
            shares = along * inverse, other_along * inverse
            products, other_products = _sweep(columns, 0, min(rows, BLOCK), k, j, other, shares)
            for start in range(BLOCK, rows, BLOCK):
                parts = _sweep(columns, start, min(start + BLOCK, rows), k, j, other, shares)
                products, other_products = products + parts[0], other_products + parts[1]
            design[cell(k, j)], design[cell(k, other)] = along * over_norm, other_along * over_norm
            design[cell(k + 1, j)], design[cell(k + 1, other)] = totals(products, other_products)


@kernel
def write_header(found: Array, root_scale: Lanes, design: Array) -> None:
    design[ROOT_SCALE], design[COUNT] = root_scale, found[PRESENT]
    design[LOW], design[HIGH] = found[X_LOW], found[X_HIGH]


@kernel
def unpack_triangle(design: Array, count: Int, out: Array) -> None:
    """Write R transposed: out[j, k] = R[k, j]."""
    for j in range(count):
        for k in range(count):
            out[j, k] = design[cell(k, j)] if k <= j else 0.0


@entry
def orthogonalise_rows(vectors: OutTable, floor: Float, triangle: OutTable) -> None:
    """Make the rows of a table orthogonal in place, and give the transposed R."""
    count, rows = len(vectors), rows_for(vectors.shape[1])
    columns, design = empty_lanes((count, rows)), empty_floats((step(count),))
    for j in range(count):
        for i in range(rows):
            columns[j, i] = load(vectors[j], i * LANES, 0.0)
    orthogonalise(columns, rows, count, floor, design)
    unpack_triangle(design, count, triangle)
    for j in range(count):
        for i in range(rows):
            store(vectors[j], i * LANES, columns[j, i])
