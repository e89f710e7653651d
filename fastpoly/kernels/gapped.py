"""The moments route for series that share x but not gaps or weights, as the pixels of a cube do.

One table of Chebyshev's polynomials, on the range of the whole x, serves them all.
"""

from fastpoly.kernels.compiling import (
    Flag,
    Int,
    Integers,
    Line,
    OutLine,
    OutTable,
    Packed,
    Statuses,
    entry,
    kernel,
)
from fastpoly.kernels.factor import fix_basis
from fastpoly.kernels.form import CHEBYSHEV, COEFFICIENTS, HIGH, LOW, fill, tabulate
from fastpoly.kernels.lanes import LANES, Array, any_lane, splat, where
from fastpoly.kernels.memory import empty_lanes, floats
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
from fastpoly.kernels.powers import Powers, write_powers
from fastpoly.kernels.survey import Frame, begin_survey, deviation, frame_of, point, survey
from fastpoly.kernels.tally import GROUP, add_group, padded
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
def tabulate_chebyshev(x: Line, design: OutLine, out: OutTable) -> None:
    """Give a design the steps for the range in its header, and tabulate them."""
    terms = out.shape[1]
    fix_basis(CHEBYSHEV, 0, terms, design[LOW], design[HIGH], design)
    for i in range(len(x)):
        tabulate(design, terms, x[i] if x[i] == x[i] else design[LOW], 1.0, out[i])


@kernel
def sum_products(
    points: Points,
    weighted: Flag,
    frame: Frame,
    table: Packed,
    terms: Int,
    products: Array,
    sums: Array,
) -> None:
    """Fill the sums that `moments.sweep` would, a group of the table's columns at a time."""
    n, plain, with_y, squares = len(table), products[0], products[1], splat(0.0)
    fill(floats(products), 0.0)
    for start in range(0, n, 2 * BLOCK):
        for k in range(0, 2 * terms, GROUP):
            m0 = m1 = m2 = m3 = b0 = b1 = b2 = b3 = part = splat(0.0)
            for i in range(start, min(start + 2 * BLOCK, n)):
                present, w = point(points, i, weighted)
                w = (w * frame.root_scale) * (w * frame.root_scale) if weighted else w
                t0, t1, t2, t3 = table[i, k], table[i, k + 1], table[i, k + 2], table[i, k + 3]
                m0, m1, m2, m3 = m0 + t0 * w, m1 + t1 * w, m2 + t2 * w, m3 + t3 * w
                if k < terms:
                    y = where(present, deviation(frame, points.y[i]), 0.0)
                    z = w * y if weighted else y
                    b0, b1, b2, b3, part = (
                        b0 + t0 * z,
                        b1 + t1 * z,
                        b2 + t2 * z,
                        b3 + t3 * z,
                        part + y * z,
                    )
            add_group(plain, k, m0, m1, m2, m3)
            add_group(with_y, k, b0, b1, b2, b3)
            squares += part if k == 0 else splat(0.0)
    sums[terms, SQUARE, 0] = squares
    for k in range(terms):
        sums[k, SQUARE, 0] = 0.5 * (plain[2 * k] + plain[0])
        sums[k, NEIGHBOUR, 0] = 0.5 * (plain[2 * k + 1] + plain[1])
        sums[k, WITH_Y, 0] = with_y[k]


@kernel
def subtract_fit(y: Array, frame: Frame, table: Packed, coefficients: Array, terms: Int) -> Frame:
    """Turn y into scaled residuals, and return the frame that leaves those as they are."""
    for i in range(len(table)):
        fitted = splat(0.0)
        for k in range(terms):
            fitted += table[i, k] * coefficients[k]
        y[i] = deviation(frame, y[i]) - fitted * frame.scale
    return Frame(frame.status, splat(0.0), splat(1.0), frame.root_scale)


@entry
def fit_gapped(
    chunk: Chunk,
    degrees: Integers,
    table: Packed,
    design: Line,
    powers: Powers,
    designs: OutTable,
    solutions: OutTable,
    statuses: Statuses,
) -> None:
    terms, n, weighted = (
        solutions.shape[1] - COEFFICIENTS,
        len(table),
        chunk.weighting != UNWEIGHTED,
    )
    work, points = workspace(terms), Points(chunk.x[0], empty_tile(n), empty_tile(n * weighted))
    products, spare = empty_lanes((2, padded(2 * terms))), empty_tile(terms)
    fix_basis(CHEBYSHEV, 0, terms, splat(design[LOW]), splat(design[HIGH]), work.design)
    for first in range(0, len(statuses), LANES):
        read_across(chunk.y, chunk.edges, first, 0, n, points.y)
        if weighted:
            read_across(chunk.w, chunk.edges, first, 0, n, points.root)
            take_roots(points.root, n, chunk.weighting)
        begin_survey(work.found)
        survey(points, n, weighted, work.found)
        frame, wanted = frame_of(work.found), read_degrees(degrees, first)
        sum_products(points, weighted, frame, table, terms, products, work.sums)
        solve_moments(work, terms, wanted, work.solution)
        trusted, settled = monitor(work, terms)
        if any_lane(trusted & ~settled):
            frame = subtract_fit(points.y, frame, table, work.solution[COEFFICIENTS:], terms)
            sum_products(points, weighted, frame, table, terms, products, work.sums)
            add_correction(work, terms, wanted, settled)
        write_statuses(status_of(work.found, wanted, trusted), statuses, first)
        write_across(work.design, designs, first)
        write_across(work.solution, solutions, first)
        write_powers(work.solution, powers, first, spare)
