"""Cross-validation of series with their own x, weights or gaps.

Each fold takes the recurrence first, and the sure route where the monitor distrusts it.
"""

from typing import NamedTuple

from fastpoly.kernels import recurrence
from fastpoly.kernels.compiling import Flag, Int, Rows, allocating, entry, kernel, view
from fastpoly.kernels.factor import NEGLIGIBLE, append_y, choose_basis, orthogonalise, weigh
from fastpoly.kernels.form import cell, fill, step
from fastpoly.kernels.lanes import LANES, Array, any_lane, lane, splat, total, where
from fastpoly.kernels.memory import empty_floats, empty_lanes, floats
from fastpoly.kernels.recurrence import Profile, validate_fold
from fastpoly.kernels.score import (
    TEST,
    TRAIN,
    Ledger,
    Request,
    Scores,
    clear,
    empty_ledger,
    empty_sheets,
    report,
    take_notes,
)
from fastpoly.kernels.sides import (
    Folds,
    Strip,
    book,
    copy_lane,
    deviate,
    rows_of,
    tally_side,
)
from fastpoly.kernels.survey import (
    OK,
    PRESENT,
    SURVEY,
    Frame,
    begin_survey,
    close_gaps,
    frame_of,
    survey,
    survey_series,
)
from fastpoly.kernels.tally import ABSOLUTE, SQUARES, Side, descend, describe
from fastpoly.kernels.tiles import (
    UNWEIGHTED,
    Chunk,
    Points,
    empty_points,
    empty_tile,
    read_one,
    read_tile,
    rows_for,
    take,
)


class Job(NamedTuple):
    chunk: Chunk
    folds: Folds
    request: Request
    ledger: Ledger  # Of the sixteen series in hand.
    pending: Array  # For each fold, 1 in the lanes that no route has done yet.


class Workspace(NamedTuple):
    whole: Points
    parts: tuple[Points, Points]  # The two sides of a fold, each along a tile.
    z: Array
    risky: Array
    found: Array
    columns: Array
    design: Array
    ledger: Ledger  # Of one fold along one series.


@allocating
def workspace(n: Int, longest_side: Int, across: Flag, request: Request) -> Workspace:
    rows, terms = rows_for(longest_side), request.terms
    return Workspace(
        empty_points(n if across else rows_for(n)),
        (empty_points(rows), empty_points(rows)),
        empty_lanes((2, max(rows, n * across))),
        empty_tile(rows),
        empty_lanes((SURVEY,)),
        empty_lanes((terms + 1, rows)),
        empty_floats((step(terms + 1),)),
        empty_ledger(1, request.kinds, terms),
    )


@kernel
def try_tile(job: Job, first: Int, work: Workspace, fast: recurrence.Workspace) -> Flag:
    """Run the recurrence across sixteen series. Return False if it suits none of them."""
    (chunk, folds, request, ledger, pending), whole, found = job, work.whole, work.found
    n, weighted, z = chunk.y.shape[1], chunk.weighting != UNWEIGHTED, work.z[0]
    read_tile(chunk, first, 0, n, whole)
    begin_survey(found)
    survey(whole, n, weighted, found)
    close_gaps(whole, n, weighted)
    frame = frame_of(found)
    profile = Profile(found, deviate(whole, n, frame, z) / found[PRESENT], weighted)
    take_notes(frame, found, profile.variance, ledger.notes)
    sound = frame.status == OK
    for fold in range(len(pending)):
        train = Side(whole, frame, z, rows_of(folds, fold, TRAIN))
        sides = train, Side(whole, frame, z, rows_of(folds, fold, TEST))
        for side in range(2):
            describe(sides[side], False, request.described, ledger.facts[fold, side])
        trusted = validate_fold(sides, profile, request, fast, ledger, fold)
        pending[fold] = where(trusted | ~sound, 0.0, 1.0)
        if any_lane(sound) and not any_lane(trusted & sound):
            return fold > 0  # The other folds would fare no better.
    return True


@view
def take_side(work: Workspace, frame: Frame, indices: Rows, side: Int, counting: Rows) -> Side:
    points = work.parts[side]
    rows = take(work.whole, indices, points)
    deviate(points, rows, frame, work.z[side])
    return Side(points, frame, work.z[side], counting[:rows])


@kernel
def validate_surely(
    sides: tuple[Side, Side], request: Request, left_out: Flag, work: Workspace, strip: Strip
) -> None:
    """Enter a fold's errors in the workspace's ledger, for as many terms as it supports."""
    (points, frame, _, counting), columns, design = sides[TRAIN], work.columns, work.design
    rows, sums = len(counting), work.ledger.sums[0]
    weigh(points, rows, frame, columns)
    rank = choose_basis(request.basis, points.x, columns, rows, request.terms, design[:0], design)
    append_y(points, rows, frame, rank, columns)
    orthogonalise(columns, rows, rank + 1, NEGLIGIBLE, design)
    for side in range(2):
        clear(sums[side])
        if rank and (side == TEST or request.kinds > ABSOLUTE):
            risky = work.risky[: rows if left_out and side == TEST else 0]
            tally_side(sides[side], design, rank, request.loss, strip, risky, sums[side])
    residual_norm = design[cell(rank, rank)]
    descend(residual_norm * residual_norm, strip.c, rank, True, sums[TRAIN, SQUARES])
    fill(work.ledger.ranks[0], rank)


@kernel
def refit_risky(job: Job, j: Int, train: Side, work: Workspace, strip: Strip) -> None:
    """Leave out, one at a time, the points whose leverage is too high for the shortcut."""
    counting, own = job.folds.counting, work.ledger
    roots, ranks = floats(train.points.root), floats(job.ledger.ranks[0, TEST:])
    for i in range(len(train.rows) * LANES):
        if floats(work.risky)[i]:
            root, roots[i] = roots[i], 0.0
            test = take_side(work, train.frame, counting[i : i + 1], TEST, counting)
            validate_surely((train, test), job.request, False, work, strip)
            book(own.sums[0, TEST], j, True, job.ledger.sums[0, TEST])
            roots[i], ranks[j] = root, min(ranks[j], lane(own.ranks[0, TEST], 0))


@kernel
def finish_series(job: Job, series: Int, work: Workspace, fast: recurrence.Workspace) -> None:
    """Do the pending folds of one series, with tiles along it."""
    chunk, folds, request, ledger, pending = job
    whole, found, own, j = work.whole, work.found, work.ledger, series % LANES
    rows = read_one(chunk, series, 0, whole)
    frame = survey_series(whole, rows, chunk.weighting, found)
    variance = total(deviate(whole, rows, frame, work.z[0])) / found[PRESENT]
    profile = Profile(found, variance, chunk.weighting != UNWEIGHTED)
    take_notes(frame, found, variance, own.notes)
    copy_lane(own.notes, j, ledger.notes)
    for fold in range(len(pending) if lane(frame.status, 0) == OK else 0):
        if not lane(pending[fold], j):
            continue
        train = take_side(work, frame, rows_of(folds, fold, TRAIN), TRAIN, folds.counting)
        sides = train, take_side(work, frame, rows_of(folds, fold, TEST), TEST, folds.counting)
        for side in range(2):
            describe(sides[side], True, request.described, own.facts[0, side])
        if not (fast.along and any_lane(validate_fold(sides, profile, request, fast, own, 0))):
            validate_surely(sides, request, request.leave_one_out, work, fast.strip)
        copy_lane(own.ranks[0], j, ledger.ranks[fold])
        for side in range(2):
            book(own.sums[0, side], j, False, ledger.sums[fold, side])
            copy_lane(own.facts[0, side], j, ledger.facts[fold, side])
        if request.leave_one_out:
            refit_risky(job, j, train, work, fast.strip)


@entry
def validate_own(
    chunk: Chunk, folds: Folds, request: Request, across: Flag, along: Flag, out: Scores
) -> None:
    """`across` and `along` say which way to lay the recurrence's tiles, if at all."""
    count, n, slots = len(out.statuses), chunk.y.shape[1], len(folds.edges) // 2
    longest = len(folds.counting) - LANES
    work = workspace(n, longest, across, request)
    fast = recurrence.workspace(longest if across else rows_for(longest), request.terms, along)
    ledger = empty_ledger(slots, request.kinds, request.terms)
    job, sheets = (
        Job(chunk, folds, request, ledger, empty_lanes((slots,))),
        empty_sheets(slots, request.terms),
    )
    fill(floats(ledger.sums), 0.0)
    for first in range(0, count, LANES):
        fill(job.pending, 1.0)
        across = across and try_tile(job, first, work, fast)
        waiting = splat(0.0)
        for fold in range(slots):
            waiting += job.pending[fold]
        for j in range(min(LANES, count - first)):
            if lane(waiting, j):
                finish_series(job, first + j, work, fast)
        report(request, ledger, sheets, out, first)
