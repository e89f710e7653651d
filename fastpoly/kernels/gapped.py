"""The moments route for series that share x but not gaps or weights, as the pixels of a cube do.

One table of Chebyshev's polynomials, on the range of the whole x, serves them all.
"""

from fastpoly.kernels.compiling import (
    Flag,
    Float,
    Int,
    Integers,
    Line,
    OutTable,
    Packed,
    Rows,
    Statuses,
    entry,
    kernel,
)
from fastpoly.kernels.factor import fix_basis
from fastpoly.kernels.form import CHEBYSHEV, COEFFICIENTS, step, tabulate
from fastpoly.kernels.lanes import LANES, Array, Lanes, any_lane, splat, where
from fastpoly.kernels.memory import empty_floats, empty_lanes
from fastpoly.kernels.moments import (
    NEIGHBOUR,
    SQUARE,
    WITH_Y,
    add_correction,
    monitor,
    solve_moments,
    status_of,
    workspace,
)
from fastpoly.kernels.shared import project
from fastpoly.kernels.survey import Frame, begin_survey, deviation, frame_of, point, survey
from fastpoly.kernels.tally import padded
from fastpoly.kernels.tiles import (
    BLOCK,
    UNWEIGHTED,
    Chunk,
    Points,
    empty_tile,
    read_across,
    read_degrees,
    take_roots,
    write_across,
    write_statuses,
)


@entry
def tabulate_chebyshev(x: Line, low: Float, high: Float, out: OutTable) -> None:
    terms = out.shape[1]
    design = empty_floats((step(terms),))
    fix_basis(CHEBYSHEV, 0, terms, low, high, design)
    for i in range(len(x)):
        tabulate(design, terms, x[i] if x[i] == x[i] else low, 1.0, out[i])


@kernel
def weighted_sums(
    values: Array,
    roots: Array,
    weighted: Flag,
    rows: Rows,
    table: Packed,
    terms: Int,
    spare: Array,
    out: Array,
) -> Lanes:
    """The products of root * value with the table's columns, and the values' sum of squares."""
    if not weighted:
        return project(values, rows, table, terms, out)
    squares = splat(0.0)
    for start in range(0, len(rows), BLOCK):
        part = splat(0.0)
        for i in range(start, min(start + BLOCK, len(rows))):
            spare[i] = roots[i] * values[i]
            part += values[i] * values[i]
        squares += part
    project(spare, rows, table, terms, out)
    return squares


@kernel
def sum_with_y(
    points: Points,
    weighted: Flag,
    rows: Rows,
    table: Packed,
    terms: Int,
    spare: Array,
    products: Array,
    sums: Array,
) -> None:
    sums[terms, SQUARE, 0] = weighted_sums(
        points.y, points.root, weighted, rows, table, terms, spare, products
    )
    for k in range(terms):
        sums[k, WITH_Y, 0] = products[k]


@entry
def fit_gapped(
    chunk: Chunk,
    degrees: Integers,
    rows: Rows,
    table: Packed,
    low: Float,
    high: Float,
    designs: OutTable,
    solutions: OutTable,
    statuses: Statuses,
) -> None:
    terms, n, weighted = solutions.shape[1] - COEFFICIENTS, len(rows), chunk.weighting != UNWEIGHTED
    work, points = workspace(terms), Points(chunk.x[0], empty_tile(n), empty_tile(n))
    spare, products, sums = empty_tile(n * weighted), empty_lanes((padded(2 * terms),)), work.sums
    fix_basis(CHEBYSHEV, 0, terms, splat(low), splat(high), work.design)
    for first in range(0, len(statuses), LANES):
        read_across(chunk.y, chunk.edges, first, 0, n, points.y)
        if weighted:
            read_across(chunk.w, chunk.edges, first, 0, n, points.root)
            take_roots(points.root, n, chunk.weighting)
        begin_survey(work.found)
        survey(points, n, weighted, work.found)
        frame, wanted = frame_of(work.found), read_degrees(degrees, first)
        weigh(points, n, weighted, frame)

        weighted_sums(points.root, points.root, weighted, rows, table, 2 * terms, spare, products)
        for k in range(terms):
            sums[k, SQUARE, 0] = 0.5 * (products[2 * k] + products[0])
            sums[k, NEIGHBOUR, 0] = 0.5 * (products[2 * k + 1] + products[1])
        sum_with_y(points, weighted, rows, table, terms, spare, products, sums)
        solve_moments(work, terms, wanted, work.solution)
        trusted, settled = monitor(work, terms)
        if any_lane(trusted & ~settled):
            subtract_fit(points, n, table, work.solution[COEFFICIENTS:], terms, frame)
            sum_with_y(points, weighted, rows, table, terms, spare, products, sums)
            add_correction(work, terms, wanted, settled)
        write_statuses(status_of(work.found, wanted, trusted), statuses, first)
        write_across(work.design, designs, first)
        write_across(work.solution, solutions, first)


@kernel
def weigh(points: Points, n: Int, weighted: Flag, frame: Frame) -> None:
    """Turn y into weighted deviations and scale the roots, with zeros at the gaps."""
    for i in range(n):
        present, root = point(points, i, weighted)
        points.root[i] = root = root * frame.root_scale
        points.y[i] = where(present, root * deviation(frame, points.y[i]), 0.0)


@kernel
def subtract_fit(
    points: Points, n: Int, table: Packed, coefficients: Array, terms: Int, frame: Frame
) -> None:
    for i in range(n):
        fitted = splat(0.0)
        for k in range(terms):
            fitted += table[i, k] * coefficients[k]
        points.y[i] -= points.root[i] * (fitted * frame.scale)
