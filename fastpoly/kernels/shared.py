"""The route for series that share x and weights: factor once, then apply to sixteen at a time."""

import numpy as np

from fastpoly.kernels.compiling import (
    Int,
    Integers,
    OutLine,
    OutTable,
    Packed,
    Rows,
    Statuses,
    Table,
    entry,
    kernel,
)
from fastpoly.kernels.factor import NEGLIGIBLE, choose_basis, orthogonalise, weigh, write_header
from fastpoly.kernels.fit_sure import workspace
from fastpoly.kernels.form import (
    COEFFICIENTS,
    SAFE_SHARE,
    cell,
    fill,
    forward_substitute,
    over_pivot,
    solve,
    step,
    tabulate,
)
from fastpoly.kernels.lanes import (
    LANES,
    Array,
    Lanes,
    any_lane,
    lane,
    larger,
    smaller,
    splat,
    where,
)
from fastpoly.kernels.memory import empty_floats, empty_lanes, floats
from fastpoly.kernels.powers import Powers, write_powers
from fastpoly.kernels.survey import (
    OK,
    PENDING,
    PRESENT,
    ROOT_HIGH,
    ROOT_LOW,
    ROOT_SUM,
    SURVEY,
    TOO_FEW_POINTS,
    X_HIGH,
    X_LOW,
    Y_HIGH,
    Y_LOW,
    Y_SUM,
    Frame,
    deviation,
    frame_of,
    survey_series,
)
from fastpoly.kernels.tally import GROUP, Fitted, add_errors, add_group, padded
from fastpoly.kernels.tiles import (
    BLOCK,
    Chunk,
    empty_points,
    empty_tile,
    read_across,
    read_degrees,
    read_one,
    rows_for,
    take,
    write_across,
    write_statuses,
)


@entry
def factor_shared(
    chunk: Chunk, train: Rows, test: Rows, terms: Int, basis: Int, design: OutLine, q: OutTable
) -> Int:
    """Fill a design, and q with its weighted orthonormal polynomials at train, then test, rows.

    The chunk's y only marks the gaps. Returns how many terms the training rows support.
    """
    whole, work = (
        empty_points(rows_for(chunk.y.shape[1])),
        workspace(max(len(train), len(test)), terms),
    )
    points, columns, first = work.points, work.columns, work.design
    frame = survey_series(whole, read_one(chunk, 0, 0, whole), chunk.weighting, work.found)
    rows = take(whole, train, points)
    weigh(points, rows, frame, columns)
    rank = choose_basis(basis, points.x, columns, rows, terms, chunk.x[0, :0], first)
    fill(design, 0.0)
    for i in range(step(rank)):
        design[i] = first[i]
    write_header(floats(work.found)[::LANES], lane(frame.root_scale, 0), design)

    # Twice, because products with y need columns that are orthogonal to the last digit.
    second = empty_floats((step(terms),))
    orthogonalise(columns, rows, rank, NEGLIGIBLE, first)
    orthogonalise(columns, rows, rank, NEGLIGIBLE, second)
    for k in range(rank):
        values, inverse = floats(columns[k]), over_pivot(second, k)
        for i in range(len(train)):
            q[i, k] = values[i] * inverse
        for j in range(k + 1):
            design[cell(j, k)] = 0.0
            for i in range(k, j - 1, -1):
                design[cell(j, k)] += second[cell(j, i)] * (
                    first[cell(i, k)] * over_pivot(first, i)
                )

    table = empty_lanes((1, terms))
    for i in range(take(whole, test, points) if rank else 0):
        tabulate(design, rank, points.x[i], points.root[i] * frame.root_scale, table[0])
        forward_substitute(design, rank, table, 1)
        for j in range(min(LANES, len(test) - i * LANES)):
            for k in range(rank):
                q[len(train) + i * LANES + j, k] = lane(table[0, k], j)
    return rank


@entry
def shared_roots(chunk: Chunk, out: OutLine) -> Int:
    """Write the scaled roots of the weights, with zeros at the gaps, and return the status."""
    whole = empty_points(rows_for(len(out)))
    frame = survey_series(
        whole, read_one(chunk, 0, 0, whole), chunk.weighting, empty_lanes((SURVEY,))
    )
    for i in range(len(out)):
        out[i] = floats(whole.root)[i] * lane(frame.root_scale, 0)
    return int(lane(frame.status, 0))


@kernel
def read_complete(
    table: Table, no_edges: Integers, first: Int, roots: Array, found: Array, y: Array, z: Array
) -> tuple[Frame, Lanes]:
    """Read sixteen series into y and their weighted deviations into z; return their variances too.

    A series with a gap of its own is left pending.
    """
    read_across(table, no_edges, first, 0, len(roots), y)
    low, high, y_sum, root_sum, count = splat(np.inf), splat(-np.inf), splat(0.0), 0.0, 0
    for i in range(len(roots)):
        if roots[i] > 0:
            low, high = smaller(y[i], low), larger(y[i], high)
            y_sum += roots[i] * y[i]
            root_sum += roots[i]
            count += 1
        else:
            y[i] = 0.0
    found[Y_LOW], found[Y_HIGH], found[Y_SUM], found[ROOT_SUM] = low, high, y_sum, root_sum
    found[X_LOW] = found[X_HIGH] = found[ROOT_LOW] = found[ROOT_HIGH] = 1.0
    found[PRESENT] = where(low <= high, 1.0, 0.0)
    status, centre, scale, _ = frame_of(found)
    frame = Frame(
        where((status == OK) & (y_sum != y_sum), PENDING, status), centre, scale, splat(1.0)
    )
    squares = splat(0.0)
    for i in range(len(roots)):
        distance = deviation(frame, y[i]) if roots[i] > 0 else splat(0.0)
        z[i] = roots[i] * distance
        squares += distance * distance
    return frame, squares * (1 / count)


@kernel
def project(z: Array, rows: Rows, q: Packed, terms: Int, c: Array) -> Lanes:
    """Set c to the products of z's rows with the columns of q, and return their sum of squares."""
    squares = splat(0.0)
    fill(c[: padded(terms)], 0.0)
    for start in range(0, len(rows), 2 * BLOCK):
        stop = min(start + 2 * BLOCK, len(rows))
        for k in range(0, terms, GROUP):
            c0 = c1 = c2 = c3 = block_squares = splat(0.0)
            for i in range(start, stop):
                value = z[rows[i]]
                c0 += q[i, k] * value
                c1 += q[i, k + 1] * value
                c2 += q[i, k + 2] * value
                c3 += q[i, k + 3] * value
                if k == 0:
                    block_squares += value * value
            add_group(c, k, c0, c1, c2, c3)
            squares += block_squares
    return squares


@kernel
def squared_residual(
    z: Array, rows: Rows, q: Packed, c: Array, squares: Lanes, spare: Array
) -> Lanes:
    """What c leaves of z's sum of squares: by subtraction where that is safe."""
    terms, left = q.shape[1], squares
    for k in range(terms):
        left -= c[k] * c[k]
    unsafe = left < SAFE_SHARE * squares
    if any_lane(unsafe):
        sums = spare[BLOCK:]
        fill(sums[:terms], 0.0)
        for start in range(0, len(rows), BLOCK):
            fitted = Fitted(q[start:], q[:0], c, terms)
            add_errors(z, rows[start : start + BLOCK], fitted, None, spare, sums)
        left = where(unsafe, sums[terms - 1], left)
    return left


@entry
def fit_shared(
    table: Table,
    degrees: Integers,
    roots: OutLine,
    rows: Rows,
    design: OutLine,
    q: Packed,
    rank: Int,
    powers: Powers,
    solutions: OutTable,
    statuses: Statuses,
) -> None:
    terms = solutions.shape[1] - COEFFICIENTS
    y, found = empty_tile(len(roots)), empty_lanes((SURVEY,))
    solution, spare = (
        empty_tile(COEFFICIENTS + padded(terms)),
        empty_lanes((BLOCK + padded(terms),)),
    )
    c = solution[COEFFICIENTS:]
    for first in range(0, len(statuses), LANES):
        frame, _ = read_complete(table, degrees[:0], first, roots, found, y, y)
        squares = project(y, rows, q, terms, c)
        wanted = read_degrees(degrees, first)
        for k in range(terms):
            c[k] = where(wanted >= k, c[k], 0.0)
        left = squared_residual(y, rows, q, c, squares, spare)
        solve(design, terms, left, frame.centre, frame.scale, solution)
        write_across(solution, solutions, first)
        write_powers(solution, powers, first, spare)
        status = where(frame.scale > 2.0**-1000, frame.status, PENDING)  # Or c could overflow.
        write_statuses(
            where((wanted >= 0) & (wanted < rank), status, TOO_FEW_POINTS), statuses, first
        )
