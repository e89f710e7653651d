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
    NODE,
    RESIDUAL_NORM,
    SAFE_SHARE,
    SCALE,
    back_substitute,
    cell,
    complete,
    polynomial,
    step,
)
from fastpoly.kernels.lanes import (
    LANES,
    Array,
    Lanes,
    Mask,
    any_lane,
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
    point,
    pool_survey,
    survey,
)
from fastpoly.kernels.tiles import (
    BLOCK,
    UNWEIGHTED,
    Chunk,
    Points,
    empty_points,
    empty_tile,
    length,
    read_degrees,
    read_one,
    read_tile,
    rows_for,
    write_across,
    write_statuses,
)
from fastpoly.kernels.twofold import exact_sum

TILE = 4 * BLOCK
# Limits on the trace of the inverse Gram matrix, times the size of the coefficients over sd(y).
# Times eps, that bounds the error on the domain. Beyond the domain the promise is tighter.
TRUSTED, SETTLED = 2500.0, 200.0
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
    correction: Array


@allocating
def workspace(terms: Int) -> Workspace:
    return Workspace(
        empty_points(TILE),
        empty_lanes((SURVEY,)),
        empty_lanes((2 * terms,)),
        empty_lanes((2, BLOCK)),
        empty_lanes((terms + 1, 3, 2)),
        empty_tile(step(terms + 1)),
        empty_tile(COEFFICIENTS + terms),
        empty_lanes((COEFFICIENTS + terms,)),
    )


@kernel
def stride_of(source: Source) -> Int:
    """Rows to read at a time: all if they fit the tile, which then serves two passes."""
    return TILE if source.rows <= TILE else BLOCK


@kernel
def read(source: Source, start: Int, points: Points) -> Int:
    rows = min(stride_of(source), source.rows - start)
    if source.along:
        read_one(
            source.chunk,
            source.first,
            start * LANES,
            Points(points.x[:rows], points.y[:rows], points.root[:rows]),
        )
    else:
        read_tile(source.chunk, source.first, start, rows, points)
    return rows


@kernel
def survey_source(source: Source, work: Workspace) -> None:
    begin_survey(work.found)
    for start in range(0, source.rows, stride_of(source)):
        survey(
            work.points,
            read(source, start, work.points),
            source.chunk.weighting != UNWEIGHTED,
            work.found,
        )
    if source.along:
        pool_survey(work.found)


@kernel
def accumulate(sums: Array, term: Int, kind: Int, value: Lanes) -> None:
    sums[term, kind, 0], slip = exact_sum(sums[term, kind, 0], value)
    sums[term, kind, 1] += slip


@kernel
def add_moments(
    work: Workspace,
    start: Int,
    stop: Int,
    weighted: Flag,
    frame: Frame,
    terms: Int,
    residuals: Flag,
) -> None:
    """Add a block of the tile to the sums, destroying its x and y."""
    points, sums, rows = work.points, work.sums, stop - start
    middle, slope = work.design[step(1) + NODE], work.design[step(1) + SCALE]
    twice_t, y, last, before = points.x[start:], points.y[start:], work.lines[0], work.lines[1]
    squares = splat(0.0)
    for i in range(rows):
        present, root = point(points, start + i, weighted)
        x, value = where(present, twice_t[i], middle), deviation(frame, y[i])
        if residuals:
            value -= polynomial(work.design, work.solution[COEFFICIENTS:], terms, x) * frame.scale
        root, t = root * frame.root_scale, (x - middle) * slope
        twice_t[i], last[i], before[i] = t + t, root, root * t
        y[i] = value = where(present, root * value, 0.0)
        squares += value * value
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
def sweep(source: Source, work: Workspace, terms: Int, residuals: Flag, resident: Flag) -> None:
    """Sum the moments of a surveyed source, with its y or with the residuals of the solution."""
    frame, sums = frame_of(work.found), work.sums
    for k in range(terms + 1):
        for kind in range(3):
            sums[k, kind, 0] = sums[k, kind, 1] = 0.0
    weighted = source.chunk.weighting != UNWEIGHTED
    for start in range(0, source.rows, stride_of(source)):
        rows = source.rows if resident else read(source, start, work.points)
        for block in range(0, rows, BLOCK):
            add_moments(work, block, min(block + BLOCK, rows), weighted, frame, terms, residuals)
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
def solve_moments(work: Workspace, terms: Int, degrees: Lanes, solution: Array) -> None:
    design, frame = work.design, frame_of(work.found)
    cholesky(work.sums, terms, degrees, work.spare, design)
    write_header(work.found, frame.root_scale, design)
    complete(design, terms, frame.centre, frame.scale, solution)


@kernel
def monitor(work: Workspace, terms: Int) -> tuple[Mask, Mask]:
    """Where the normal equations can be trusted, and where they need no refinement either."""
    column, scale = work.spare, frame_of(work.found).scale
    condition = squared_size = splat(0.0)
    for k in range(terms):
        for j in range(k + 1):
            column[j] = 1.0 if j == k else 0.0
        back_substitute(work.design, k + 1, column)
        for j in range(k + 1):
            condition += column[j] * column[j]
        coefficient = work.solution[COEFFICIENTS + k] * scale
        squared_size += coefficient * coefficient
    weight, squared_y = work.sums[0, SQUARE, 0], work.sums[terms, SQUARE, 0]
    condition, squared_size = condition * weight, squared_size * weight + squared_y
    residual = work.solution[RESIDUAL_NORM] * scale
    size = sqrt(squared_size) * condition
    trusted = (condition <= TRUSTED) & (size <= TRUSTED * sqrt(squared_y))
    settled = size <= min(16.0 * terms, SETTLED) * sqrt(squared_y)
    return trusted, settled & (2 * residual * residual >= SAFE_SHARE * squared_size)


@kernel
def add_correction(work: Workspace, terms: Int, degrees: Lanes, settled: Mask) -> None:
    """Fit the residuals, whose sums are in the workspace, and add that to the solution."""
    solution, correction = work.solution, work.correction
    solve_moments(work, terms, degrees, correction)
    solution[RESIDUAL_NORM] = where(settled, solution[RESIDUAL_NORM], correction[RESIDUAL_NORM])
    for k in range(COEFFICIENTS, COEFFICIENTS + terms):
        solution[k] += where(settled, 0.0, correction[k])


@kernel
def fit_source(source: Source, work: Workspace, terms: Int, degrees: Lanes) -> Lanes:
    """Fit a source into the workspace, and return its statuses."""
    survey_source(source, work)
    set_basis(work, terms)
    sweep(source, work, terms, False, source.rows <= TILE)
    solve_moments(work, terms, degrees, work.solution)
    trusted, settled = monitor(work, terms)
    if any_lane(trusted & ~settled):
        sweep(source, work, terms, True, False)
        add_correction(work, terms, degrees, settled)
    return status_of(work.found, degrees, trusted)


@kernel
def status_of(found: Array, degrees: Lanes, trusted: Mask) -> Lanes:
    enough, fault = (found[PRESENT] > degrees) & (degrees >= 0), frame_of(found).status
    return where(fault == OK, where(enough, where(trusted, OK, PENDING), TOO_FEW_POINTS), fault)


@kernel
def fit_into(
    source: Source,
    work: Workspace,
    degrees: Lanes,
    designs: OutTable,
    solutions: OutTable,
    statuses: Statuses,
) -> None:
    codes = fit_source(source, work, solutions.shape[1] - COEFFICIENTS, degrees)
    write_statuses(codes, statuses, source.first)
    write_across(work.design, designs, source.first)
    write_across(work.solution, solutions, source.first)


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
    """Fit tiles with a pending series: short ones together, then each up to `longest` points."""
    work = workspace(solutions.shape[1] - COEFFICIENTS)
    for first in range(0, len(statuses), LANES):
        stop, rows, pending = min(first + LANES, len(statuses)), -1, False
        for series in range(first, stop):
            size = length(chunk.y, chunk.edges, series)
            rows = max(rows, size) if size <= longest_across else rows
            pending |= statuses[series] == PENDING
        if not pending:
            continue
        if rows >= 0:
            fit_into(
                Source(chunk, first, False, rows),
                work,
                read_degrees(degrees, first),
                designs,
                solutions,
                statuses,
            )
        for series in range(first, stop):
            size, end = length(chunk.y, chunk.edges, series), series + 1
            if size > longest:
                statuses[series] = PENDING
            elif size > longest_across:
                alone = Source(chunk, series, True, rows_for(size))
                fit_into(
                    alone,
                    work,
                    splat(degrees[series]),
                    designs[:end],
                    solutions[:end],
                    statuses[:end],
                )
