"""Getting series into Lanes and results out of them.

A tile lies *across* series, a series to a lane and a point to a row, or *along* one series,
sixteen points to a row. Dense and grouped data differ only here.
"""

from typing import NamedTuple

import numpy as np

from fastpoly.kernels.compiling import (
    Int,
    Integers,
    Rows,
    Statuses,
    Table,
    allocating,
    kernel,
    view,
)
from fastpoly.kernels.lanes import (
    LANES,
    Array,
    Lanes,
    any_lane,
    lane,
    lane_numbers,
    splat,
    sqrt,
    where,
)
from fastpoly.kernels.memory import empty_lanes, floats, load, prefetch
from fastpoly.kernels.transposing import HALF, load_across, store_across

UNWEIGHTED, WEIGHTS, SIGMAS, ROOTS = range(4)
BLOCK = 64  # Rows summed at a time: they stay in the first cache, and long sums keep their digits.


class Chunk(NamedTuple):
    """Some series, a row each. A table of one row serves them all, cut at `edges` if any."""

    x: Table
    y: Table
    w: Table
    weighting: Int
    edges: Integers


class Points(NamedTuple):
    """A tile. `root` is the square root of the weight."""

    x: Array
    y: Array
    root: Array


@kernel
def rows_for(count: Int) -> Int:
    return (count + LANES - 1) // LANES


@allocating
def empty_tile(rows: Int) -> Array:
    """Room for this many rows, in the whole squares that a transpose needs."""
    return empty_lanes((rows_for(rows) * LANES,))


@allocating
def empty_points(rows: Int) -> Points:
    return Points(empty_tile(rows), empty_tile(rows), empty_tile(rows))


@view
def line(table: Table, edges: Integers, series: Int) -> Array:
    row = table[series if len(table) > 1 else 0]
    return row[edges[series] : edges[series + 1]] if len(edges) else row[:]


@kernel
def length(table: Table, edges: Integers, series: Int) -> Int:
    return edges[series + 1] - edges[series] if len(edges) else table.shape[1]


@kernel
def root_of(given: Lanes, weighting: Int) -> Lanes:
    """The square root of a weight, or 1 / sigma. It is negative if that weight or sigma is."""
    if weighting == ROOTS:
        return abs(given)
    return 1 / given if weighting == SIGMAS else where(given < 0, -1.0, sqrt(given))


@kernel
def take_roots(tile: Array, rows: Int, weighting: Int) -> None:
    for i in range(rows):
        tile[i] = root_of(tile[i], weighting)


@kernel
def read_along(values: Array, tile: Array) -> Int:
    """Read as much of a line as the tile holds, and return the rows that it takes."""
    rows = min(rows_for(len(values)), len(tile))
    for i in range(rows):
        tile[i] = load(values, i * LANES, np.nan)
        prefetch(values, (i + BLOCK) * LANES)
    return rows


@kernel
def read_across(
    table: Table, edges: Integers, first: Int, start: Int, rows: Int, tile: Array
) -> None:
    """Read some points of sixteen series, with NaN where a series or a point does not exist."""
    if len(edges) and table.strides[1] == 8:
        for i in range(0, rows, HALF):
            load_across(table, edges, first, start + i, tile, i)
        for i in range(rows):
            prefetch(table[0], edges[min(first + LANES, len(edges) - 1)] + i * LANES)
    elif len(edges):
        for j in range(LANES):
            values = line(table, edges, min(first + j, len(edges) - 2))[start:]
            for i in range(rows):
                floats(tile)[i * LANES + j] = values[i] if i < len(values) else np.nan
    elif len(table) == 1:
        for i in range(rows):
            tile[i] = table[0, start + i]
    elif table.strides[1] == 8:
        for i in range(0, rows, HALF):
            load_across(table, None, first, start + i, tile, i)
            for j in range(HALF):  # The same share of the next tile.
                prefetch(table[first], LANES * (table.shape[1] + start + i + j))
    else:
        for i in range(rows):
            tile[i] = load(table[:, start + i], first, np.nan)
            prefetch(table[:, start + i], first + 2 * LANES)


@kernel
def read_one(chunk: Chunk, series: Int, start: Int, points: Points) -> Int:
    """Lay a tile along one series, from a point on."""
    if chunk.weighting != UNWEIGHTED:
        rows = read_along(line(chunk.w, chunk.edges, series)[start:], points.root)
        take_roots(points.root, rows, chunk.weighting)
    read_along(line(chunk.x, chunk.edges, series)[start:], points.x)
    return read_along(line(chunk.y, chunk.edges, series)[start:], points.y)


@kernel
def read_tile(chunk: Chunk, first: Int, start: Int, rows: Int, points: Points) -> None:
    """Lay a tile across sixteen series, from a point on."""
    if chunk.weighting != UNWEIGHTED:
        read_across(chunk.w, chunk.edges, first, start, rows, points.root)
        take_roots(points.root, rows, chunk.weighting)
    read_across(chunk.x, chunk.edges, first, start, rows, points.x)
    read_across(chunk.y, chunk.edges, first, start, rows, points.y)


@kernel
def read_degrees(degrees: Integers, first: Int) -> Lanes:
    wanted = splat(degrees[first])
    for j in range(1, min(LANES, len(degrees) - first) if degrees.strides[0] else 1):
        wanted = where(lane_numbers() == j, degrees[first + j], wanted)
    return wanted


@kernel
def take(whole: Points, indices: Rows, part: Points) -> Int:
    """Lay a tile along some points of a series, and return the rows that it takes."""
    if len(indices):
        last = rows_for(len(indices)) - 1
        part.x[last] = part.y[last] = part.root[last] = 0.0
    for i in range(len(indices)):
        floats(part.x)[i] = floats(whole.x)[indices[i]]
        floats(part.y)[i] = floats(whole.y)[indices[i]]
        floats(part.root)[i] = floats(whole.root)[indices[i]]
    return rows_for(len(indices))


@kernel
def write_across(tile: Array, out: Array, first: Int) -> None:
    """Write each lane to its row of `out`, whose rows have unit stride."""
    for i in range(0, out.shape[1], HALF):
        store_across(out, None, first, i, tile, i)
        for j in range(HALF):
            prefetch(out[first], LANES * (out.shape[1] + i + j))


@kernel
def write_statuses(codes: Lanes, out: Statuses, first: Int) -> None:
    if first + LANES <= len(out) and not any_lane(codes != 0):
        for j in range(LANES):
            out[first + j] = 0
    else:
        for j in range(min(LANES, len(out) - first)):
            out[first + j] = np.int8(lane(codes, j))
