"""The routes, one pass at a time, for pieces of a series too long for one thread or one tile.

Each entry takes the survey of the whole series as floats, and returns something that merges.
"""

from fastpoly.kernels import moments
from fastpoly.kernels.compiling import (
    Flag,
    Float,
    Int,
    Line,
    OutBlocks,
    OutLine,
    OutTable,
    Rows,
    allocating,
    entry,
    kernel,
    view,
)
from fastpoly.kernels.factor import (
    NEGLIGIBLE,
    append_y,
    build_columns,
    choose_nodes,
    fix_basis,
    orthogonalise,
    unpack_triangle,
    weigh,
    write_header,
)
from fastpoly.kernels.fit_sure import (
    Options,
    interpolate,
    pin,
    pinned_frame,
    workspace,
)
from fastpoly.kernels.form import COEFFICIENTS, NEWTON, NODE, cell, complete, fill, step
from fastpoly.kernels.lanes import (
    LANES,
    Array,
    any_lane,
    lane,
    larger,
    largest,
    splat,
    total,
    where,
)
from fastpoly.kernels.memory import empty_lanes, floats
from fastpoly.kernels.score import Request, Scores, empty_ledger, empty_sheets, report, take_notes
from fastpoly.kernels.sides import deviate, empty_strip, tally_side
from fastpoly.kernels.survey import X_HIGH, X_LOW, close_gaps, frame_of
from fastpoly.kernels.tally import Side, describe
from fastpoly.kernels.tiles import UNWEIGHTED, Chunk, Points, empty_points, read_one, rows_for

SLAB = 1024  # Points that are factored together.


@kernel
def copy(values: Array, into: Array) -> None:
    for i in range(min(len(values), len(into))):
        into[i] = values[i]


@view
def first_lane(tile: Array) -> Array:
    return floats(tile)[::LANES]


@allocating
def in_lanes(values: Line) -> Array:
    tile = empty_lanes((len(values),))
    copy(values, tile)
    return tile


@kernel
def read_slab(chunk: Chunk, start: Int, points: Points) -> Int:
    rows = read_one(chunk, 0, start, points)
    close_gaps(points, rows, chunk.weighting != UNWEIGHTED)
    return rows


@view
def whole(chunk: Chunk) -> moments.Source:
    return moments.Source(chunk, 0, True, rows_for(chunk.y.shape[1]))


@entry
def survey_piece(chunk: Chunk, out: OutLine) -> None:
    work = moments.workspace(1)
    moments.survey_source(whole(chunk), work)
    copy(first_lane(work.found), out)


@entry
def judge(found: Line) -> tuple[int, float]:
    """The status of a surveyed series, and the scale of its y."""
    frame = frame_of(in_lanes(found))
    return int(lane(frame.status, 0)), lane(frame.scale, 0)


@entry
def sum_moments(chunk: Chunk, found: Line, solution: Line, residuals: Flag, out: OutLine) -> None:
    """The sums of `moments.sweep`, flat."""
    terms = len(solution) - COEFFICIENTS
    work = moments.workspace(terms)
    copy(found, work.found)
    copy(solution, work.solution)
    moments.set_basis(work, terms)
    moments.sweep(whole(chunk), work, terms, residuals, False)
    copy(first_lane(work.sums)[::2], out)


@entry
def solve_sums(found: Line, sums: Line, design: OutLine, solution: OutLine) -> tuple[bool, bool]:
    terms = len(solution) - COEFFICIENTS
    work = moments.workspace(terms)
    copy(found, work.found)
    for i in range(len(sums)):
        work.sums[i // 3, i % 3, 0] = sums[i]
    moments.set_basis(work, terms)
    moments.solve_moments(work, terms, splat(terms - 1), work.solution)
    trusted, settled = moments.monitor(work, terms)
    copy(first_lane(work.design), design)
    copy(first_lane(work.solution), solution)
    return any_lane(trusted), any_lane(settled)


@entry
def nominate(chunk: Chunk, found: Line, options: Options, design: OutLine, out: OutBlocks) -> Int:
    """Set out[:, slab] to the x and root of each slab's own nodes, and NaN after them.

    The design and the rank returned are those of the last slab.
    """
    terms, rank = out.shape[2], 0
    work, frame = workspace(SLAB, terms), frame_of(in_lanes(found))
    points = work.points
    for slab in range(out.shape[1]):
        rows = read_slab(chunk, slab * SLAB, points)
        weigh(points, rows, frame, work.columns)
        rank = choose_nodes(points.x, work.columns, rows, terms, options.through_x, design)
        for k in range(rank):
            node, roots = design[step(k + 1) + NODE], splat(0.0)
            for i in range(rows):
                roots = larger(where(points.x[i] == node, points.root[i], 0.0), roots)
            out[0, slab, k], out[1, slab, k] = node, largest(roots)
    if options.basis != NEWTON:
        fix_basis(options.basis, len(options.through_x), rank, found[X_LOW], found[X_HIGH], design)
    return rank


@entry
def factor_slabs(chunk: Chunk, found: Line, options: Options, design: Line, out: OutBlocks) -> None:
    """Set out[:, slab] to the transposed R of each slab, in the design's basis and with y last."""
    terms = len(out) - 1
    work, frame = workspace(SLAB, terms), pinned_frame(frame_of(in_lanes(found)), options)
    copy(design, work.design)
    for slab in range(out.shape[1]):
        rows = read_slab(chunk, slab * SLAB, work.points)
        weigh(work.points, rows, frame, work.columns)
        build_columns(work.points.x, work.columns, rows, terms, work.design)
        append_y(work.points, rows, frame, terms, work.columns)
        pin(options, work, rows, frame, terms)
        orthogonalise(work.columns, rows, terms + 1, NEGLIGIBLE, work.design)
        unpack_triangle(work.design, terms + 1, out[:, slab])


@entry
def solve_triangle(
    found: Line, options: Options, triangle: OutTable, design: OutLine, solution: OutLine
) -> None:
    terms, tile = len(triangle) - 1, in_lanes(found)
    for j in range(terms + 1):
        for k in range(j + 1):
            design[cell(k, j)] = triangle[j, k]
    frame = pinned_frame(frame_of(tile), options)
    write_header(found, lane(frame.root_scale, 0), design)
    complete(design, terms, lane(frame.centre, 0), lane(frame.scale, 0), solution)
    interpolate(options, design, solution[COEFFICIENTS:])


@entry
def tally_piece(
    chunk: Chunk,
    found: Line,
    design: Line,
    rank: Int,
    request: Request,
    counting: Rows,
    sums: OutTable,
    facts: OutLine,
    risky: OutLine,
) -> float:
    """The sums and facts of some points, and their unweighted sum of squared deviations.

    Unless `risky` is empty, the errors are those of leave-one-out.
    """
    rows, frame = rows_for(chunk.y.shape[1]), frame_of(in_lanes(found))
    points, z = empty_points(rows), empty_lanes((rows,))
    side, marks = Side(points, frame, z, counting[:rows]), empty_lanes((rows_for(len(risky)),))
    ledger = empty_ledger(1, request.kinds, request.terms)
    read_slab(chunk, 0, points)
    squares, tallied = deviate(points, rows, frame, z), ledger.sums[0, 0]
    fill(floats(tallied), 0.0)
    fill(floats(ledger.facts), 0.0)
    describe(side, True, request.described, ledger.facts[0, 0])
    if rank:
        tally_side(side, design, rank, request.loss, empty_strip(rank), marks, tallied)
    for kind in range(len(sums)):
        for k in range(sums.shape[1]):
            sums[kind, k] = total(tallied[kind, k])
    copy(first_lane(ledger.facts), facts)
    copy(floats(marks), risky)
    return total(squares)


@entry
def report_series(
    found: Line,
    variance: Float,
    sums: Line,
    facts: Line,
    ranks: Line,
    request: Request,
    out: Scores,
) -> None:
    """Report one series from its ledger, given as flat floats."""
    folds, tile = len(ranks) // 2, in_lanes(found)
    ledger = empty_ledger(folds, request.kinds, request.terms)
    take_notes(frame_of(tile), tile, splat(variance), ledger.notes)
    for values, into in (
        (sums, floats(ledger.sums)),
        (facts, floats(ledger.facts)),
        (ranks, floats(ledger.ranks)),
    ):
        for i in range(len(into)):
            into[i] = values[i // LANES]
    report(request, ledger, empty_sheets(folds, request.terms), out, 0)
