"""The fast route for a fit: normal equations in Chebyshev's basis, while they can be trusted.

T[j] T[k] = (T[j+k] + T[|j-k|]) / 2, so one O(n d) pass gives the whole Gram matrix, and its sums
add across blocks and threads.
"""

from typing import NamedTuple

from fastpoly.kernels.compiling import (
    Flag,
    Int,
    Integers,
    OutTable,
    Statuses,
    allocating,
    entry,
    kernel,
)
from fastpoly.kernels.factor import fix_basis, write_header
from fastpoly.kernels.form import (
    CHEBYSHEV,
    COEFFICIENTS,
    EPSILON,
    NODE,
    RESIDUAL_NORM,
    SAFE_SHARE,
    SCALE,
    back_substitute,
    cell,
    polynomial,
    solve,
    step,
)
from fastpoly.kernels.lanes import (
    LANES,
    Array,
    Lanes,
    Mask,
    any_lane,
    lane_numbers,
    larger,
    splat,
    sqrt,
    total,
    where,
)
from fastpoly.kernels.memory import empty_lanes
from fastpoly.kernels.survey import (
    OK,
    PENDING,
    PRESENT,
    SURVEY,
    TOO_FEW_POINTS,
    X_HIGH,
    X_LOW,
    Frame,
    begin_survey,
    deviation,
    frame_of,
    pool_survey,
    survey,
)
from fastpoly.kernels.tiles import (
    BLOCK,
    Chunk,
    Points,
    empty_points,
    empty_tile,
    line,
    read_series,
    read_tile,
    rows_for,
    write_across,
    write_statuses,
)
from fastpoly.kernels.twofold import exact_sum

TILE = 4 * BLOCK
TOLERANCE = 5e-13  # On a bound of the error over sd(y), which is several times the error itself.
SQUARE, NEIGHBOUR, WITH_Y = range(3)  # For each k: T[k] T[k], T[k] T[k+1] and T[k] y.


class Source(NamedTuple):
    """Sixteen series from `first` on, or that one alone along the lanes, to be read in tiles."""

    chunk: Chunk
    first: int
    along: bool
    rows: int


class Workspace(NamedTuple):
    points: Points
    found: Array
    spare: Array
    lines: Array
    sums: Array  # (terms + 1, 3, 2): pairs. The last row holds y y.
    design: Array
    solution: Array


@allocating
def workspace(terms: Int) -> Workspace:
    return Workspace(
        empty_points(TILE),
        empty_lanes((SURVEY,)),
        empty_lanes((SURVEY + 2 * terms,)),
        empty_lanes((4, BLOCK + 1)),  # One row more keeps the lines off each other's cache sets.
        empty_lanes((terms + 1, 3, 2)),
        empty_tile(step(terms + 1)),
        empty_tile(COEFFICIENTS + terms),
    )


@kernel
def read(source: Source, start: Int, points: Points, found: Array) -> None:
    rows = min(TILE, source.rows - start)
    if source.along:
        read_series(source.chunk, source.first, start * LANES, points)
    else:
        read_tile(source.chunk, source.first, start, rows, points)
    survey(points, rows, source.chunk.weighting, found)


@kernel
def survey_source(source: Source, work: Workspace) -> None:
    begin_survey(work.found)
    for start in range(0, source.rows, TILE):
        read(source, start, work.points, work.found)
    if source.along:
        pool_survey(work.found)


@kernel
def accumulate(sums: Array, term: Int, kind: Int, value: Lanes) -> None:
    sums[term, kind, 0], slip = exact_sum(sums[term, kind, 0], value)
    sums[term, kind, 1] += slip


@kernel
def add_moments(work: Workspace, start: Int, stop: Int, frame: Frame, terms: Int) -> None:
    points, sums, rows = work.points, work.sums, stop - start
    middle, slope = work.design[step(1) + NODE], work.design[step(1) + SCALE]
    twice_t, y, last, before = work.lines[0], work.lines[1], work.lines[2], work.lines[3]
    squares = splat(0.0)
    for i in range(rows):
        root, t = points.root[start + i] * frame.root_scale, (points.x[start + i] - middle) * slope
        twice_t[i], last[i], before[i] = t + t, root, root * t
        y[i] = root * deviation(frame, points.y[start + i])
        squares += y[i] * y[i]
    accumulate(sums, terms, SQUARE, squares)
    for k in range(terms):
        squares = neighbours = with_y = splat(0.0)
        for i in range(rows):
            value = last[i]
            before[i] = following = twice_t[i] * value - before[i]
            squares += value * value
            neighbours += value * following
            with_y += value * y[i]
        accumulate(sums, k, SQUARE, squares)
        accumulate(sums, k, NEIGHBOUR, neighbours)
        accumulate(sums, k, WITH_Y, with_y)
        last, before = before, last


@kernel
def add_residuals(work: Workspace, start: Int, stop: Int, frame: Frame, terms: Int) -> None:
    points, coefficients, squares = work.points, work.solution[COEFFICIENTS:], splat(0.0)
    for i in range(start, stop):
        fitted = polynomial(work.design, coefficients, terms, points.x[i]) * frame.scale
        residual = points.root[i] * frame.root_scale * (deviation(frame, points.y[i]) - fitted)
        squares += where(points.root[i] > 0, residual * residual, 0.0)
    accumulate(work.sums, terms, SQUARE, squares)


@kernel
def sweep(source: Source, work: Workspace, terms: Int, residuals: Flag, resident: Flag) -> None:
    """Sum the moments, or else the squared residuals, of a source that has been surveyed."""
    frame, sums = frame_of(work.found), work.sums
    for k in range(terms + 1):
        for kind in range(3):
            sums[k, kind, 0] = sums[k, kind, 1] = 0.0
    for start in range(0, source.rows, TILE):
        if not resident:
            read(source, start, work.points, work.spare)
        rows = min(TILE, source.rows - start)
        for block in range(0, rows, BLOCK):
            if residuals:
                add_residuals(work, block, min(block + BLOCK, rows), frame, terms)
            else:
                add_moments(work, block, min(block + BLOCK, rows), frame, terms)
    for k in range(terms + 1):
        for kind in range(3):
            value = sums[k, kind, 0] + sums[k, kind, 1]
            sums[k, kind, 0] = total(value) if source.along else value


@kernel
def set_basis(work: Workspace, terms: Int) -> None:
    fix_basis(CHEBYSHEV, 0, max(terms, 2), work.found[X_LOW], work.found[X_HIGH], work.design)


@kernel
def cholesky(sums: Array, terms: Int, degrees: Lanes, moments: Array, design: Array) -> None:
    """Factor the Gram matrix, with y as its last column. Each lane stops at its own degree."""
    for k in range(terms):
        moments[2 * k] = 2 * sums[k, SQUARE, 0] - sums[0, SQUARE, 0]
        moments[2 * k + 1] = 2 * sums[k, NEIGHBOUR, 0] - sums[0, NEIGHBOUR, 0]
    for j in range(terms + 1):
        inverse = splat(0.0)
        for k in range(j, terms + 1):
            if k < terms:
                value = 0.5 * (moments[k + j] + moments[k - j])
            else:
                value = sums[j, WITH_Y if j < terms else SQUARE, 0]
            left, right = cell(0, j), cell(0, k)
            for i in range(j):
                value -= design[left + i] * design[right + i]
            if k == j == terms:
                design[right + j] = sqrt(larger(value, 0.0))
            else:
                inverse = where(degrees >= j, 1 / sqrt(value), 0.0) if k == j else inverse
                design[right + j] = value * inverse


@kernel
def solve_moments(work: Workspace, terms: Int, degrees: Lanes) -> tuple[Mask, Mask]:
    """Solve, and say in which lanes the fit and its residual norm keep their digits."""
    design, solution, column, frame = work.design, work.solution, work.spare, frame_of(work.found)
    cholesky(work.sums, terms, degrees, work.spare, design)
    write_header(work.found, frame.root_scale, design)
    for k in range(terms):
        solution[COEFFICIENTS + k] = design[cell(k, terms)]
    squared_residual = design[cell(terms, terms)] * design[cell(terms, terms)]
    solve(design, terms, squared_residual, frame.centre, frame.scale, solution)

    inverse_trace = squared_size = splat(0.0)
    for k in range(terms):
        for j in range(k + 1):
            column[j] = 1.0 if j == k else 0.0
        back_substitute(design, k + 1, column)
        for j in range(k + 1):
            inverse_trace += column[j] * column[j]
        coefficient = solution[COEFFICIENTS + k] * frame.scale
        squared_size += coefficient * coefficient
    weight, squared_y = work.sums[0, SQUARE, 0], work.sums[terms, SQUARE, 0]
    squared_size = squared_size * weight + squared_y
    error = EPSILON * inverse_trace * weight
    # The first test stands for y of any size, so that the triangular factor is right too.
    trusted = (error <= TOLERANCE) & (error * sqrt(squared_size) <= TOLERANCE * sqrt(squared_y))
    return trusted, 2 * squared_residual >= SAFE_SHARE * squared_size


@kernel
def fit_source(source: Source, work: Workspace, terms: Int, degrees: Lanes) -> Lanes:
    """Fit a source into the workspace, and return its statuses."""
    survey_source(source, work)
    set_basis(work, terms)
    sweep(source, work, terms, False, source.rows <= TILE)
    trusted, residual_trusted = solve_moments(work, terms, degrees)
    frame = frame_of(work.found)
    if any_lane(trusted & ~residual_trusted):
        sweep(source, work, terms, True, source.rows <= TILE)
        norm = sqrt(work.sums[terms, SQUARE, 0]) / frame.scale
        work.solution[RESIDUAL_NORM] = where(residual_trusted, work.solution[RESIDUAL_NORM], norm)
    status = where(work.found[PRESENT] > degrees, where(trusted, OK, PENDING), TOO_FEW_POINTS)
    return where(frame.status == OK, where(degrees >= 0, status, TOO_FEW_POINTS), frame.status)


@entry
def fit_by_moments(
    chunk: Chunk,
    degrees: Integers,
    longest_across: Int,
    longest: Int,
    designs: OutTable,
    solutions: OutTable,
    statuses: Statuses,
) -> None:
    """Fit short series sixteen at a time, and others up to `longest` points one by one."""
    terms = solutions.shape[1] - COEFFICIENTS
    work = workspace(terms)
    for first in range(0, len(statuses), LANES):
        count, rows, wanted = min(LANES, len(statuses) - first), 0, splat(0.0)
        for j in range(count):
            length = len(line(chunk.y, chunk.edges, first + j))
            rows = max(rows, length) if length <= longest_across else rows
            wanted = where(lane_numbers() == j, degrees[first + j], wanted)
        for j in range(-1, count):  # First the whole tile, then each series that it cut short.
            length = len(line(chunk.y, chunk.edges, first + max(j, 0)))
            if j < 0:
                source = Source(chunk, first, False, rows)
            elif length > longest:
                statuses[first + j] = PENDING
                continue
            elif length > longest_across:
                source, wanted = (
                    Source(chunk, first + j, True, rows_for(length)),
                    splat(degrees[first + j]),
                )
            else:
                continue
            stop = first + (count if j < 0 else j + 1)
            write_statuses(fit_source(source, work, terms, wanted), statuses[:stop], source.first)
            write_across(work.design, designs[:stop], source.first)
            write_across(work.solution, solutions[:stop], source.first)
