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
    Side,
    Strip,
    book,
    copy_lane,
    deviate,
    empty_strip,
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
from fastpoly.kernels.tally import ABSOLUTE, SQUARES, descend, describe
from fastpoly.kernels.tiles import (
    UNWEIGHTED,
    Chunk,
    Points,
    empty_points,
    empty_tile,
    read_series,
    read_tile,
    rows_for,
    take,
)


class Workspace(NamedTuple):
    whole: Points
    parts: tuple[Points, Points]  # The two sides of a fold, each along a tile.
    z: Array
    risky: Array
    found: Array
    columns: Array
    design: Array
    strip: Strip
    ledger: Ledger  # For one fold along one series.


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
        empty_strip(terms),
        empty_ledger(1, request.kinds, terms),
    )


@kernel
def try_tile(
    chunk: Chunk,
    first: Int,
    folds: Folds,
    request: Request,
    work: Workspace,
    fast: recurrence.Workspace,
    ledger: Ledger,
    pending: Array,
) -> None:
    """Run the recurrence across sixteen series, and mark the folds left for the sure route."""
    whole, found, n = work.whole, work.found, chunk.y.shape[1]
    weighted = chunk.weighting != UNWEIGHTED
    read_tile(chunk, first, 0, n, whole)
    begin_survey(found)
    survey(whole, n, weighted, found)
    close_gaps(whole, n, weighted)
    frame = frame_of(found)
    variance = deviate(whole, n, frame, work.z[0]) / found[PRESENT]
    take_notes(frame, found, variance, ledger.notes)
    sound = frame.status == OK
    for fold in range(len(pending)):
        train = Side(whole, work.z[0], rows_of(folds, fold, TRAIN))
        test = Side(whole, work.z[0], rows_of(folds, fold, TEST))
        sums, facts = ledger.sums[fold], ledger.facts[fold]
        for side in range(2):
            describe(whole, frame, (train, test)[side].rows, False, request.described, facts[side])
        trusted = recurrence.validate_fold(
            train, test, frame, found, variance, weighted, request, fast, work.strip, sums, facts
        )
        fill(ledger.ranks[fold], request.terms)
        pending[fold] = where(trusted | ~sound, 0.0, 1.0)
        if not any_lane(trusted & sound):
            break  # The other folds would fare no better.


@view
def take_side(work: Workspace, frame: Frame, indices: Rows, side: Int, counting: Rows) -> Side:
    points = work.parts[side]
    rows = take(work.whole, indices, points)
    deviate(points, rows, frame, work.z[side])
    return Side(points, work.z[side], counting[:rows])


@kernel
def factor_side(train: Side, frame: Frame, request: Request, columns: Array, design: Array) -> Int:
    """Factor the training side, with y after the last term that it supports; return that rank."""
    points, rows = train.points, len(train.rows)
    weigh(points, rows, frame, columns)
    rank = choose_basis(request.basis, points.x, columns, rows, request.terms, design[:0], design)
    append_y(points, rows, frame, rank, columns)
    orthogonalise(columns, rows, rank + 1, NEGLIGIBLE, design)
    return rank


@kernel
def validate_surely(
    train: Side, test: Side, frame: Frame, request: Request, left_out: Flag, work: Workspace
) -> Int:
    design, strip, sums = work.design, work.strip, work.ledger.sums[0]
    rank = factor_side(train, frame, request, work.columns, design)
    for side in range(2):
        clear(sums[side])
        if rank and (side == TEST or request.kinds > ABSOLUTE):
            tally_side(
                test if side == TEST else train,
                frame,
                design,
                rank,
                request,
                strip,
                left_out and side == TEST,
                work.risky,
                sums[side],
            )
    descend(
        design[cell(rank, rank)] * design[cell(rank, rank)],
        strip.c,
        rank,
        True,
        sums[TRAIN, SQUARES],
    )
    return rank


@kernel
def refit_risky(
    train: Side,
    frame: Frame,
    request: Request,
    work: Workspace,
    counting: Rows,
    j: Int,
    ledger: Ledger,
) -> None:
    """Leave out, one at a time, the points whose leverage is too high for the shortcut."""
    roots, risky, ranks = (
        floats(train.points.root),
        floats(work.risky),
        floats(ledger.ranks[0, TEST:]),
    )
    for i in range(len(train.rows) * LANES):
        if risky[i]:
            root, roots[i] = roots[i], 0.0
            test = take_side(work, frame, counting[i : i + 1], TEST, counting)
            ranks[j] = min(ranks[j], validate_surely(train, test, frame, request, False, work))
            book(work.ledger.sums[0, TEST], j, True, ledger.sums[0, TEST])
            roots[i] = root


@kernel
def finish_series(
    chunk: Chunk,
    series: Int,
    folds: Folds,
    request: Request,
    work: Workspace,
    fast: recurrence.Workspace,
    ledger: Ledger,
    pending: Array,
) -> None:
    """Do the pending folds of one series, with tiles along it."""
    whole, found, j, own = work.whole, work.found, series % LANES, work.ledger
    rows = read_series(chunk, series, 0, whole)
    frame = survey_series(whole, rows, chunk.weighting, found)
    variance = total(deviate(whole, rows, frame, work.risky)) / found[PRESENT]
    take_notes(frame, found, variance, own.notes)
    copy_lane(own.notes, j, ledger.notes)
    for fold in range(len(pending) if lane(frame.status, 0) == OK else 0):
        if not lane(pending[fold], j):
            continue
        train = take_side(work, frame, rows_of(folds, fold, TRAIN), TRAIN, folds.counting)
        test = take_side(work, frame, rows_of(folds, fold, TEST), TEST, folds.counting)
        for side in range(2):
            describe(
                work.parts[side],
                frame,
                (train, test)[side].rows,
                True,
                request.described,
                own.facts[0, side],
            )
        rank, weighted = request.terms, chunk.weighting != UNWEIGHTED
        if not (
            fast.along
            and any_lane(
                recurrence.validate_fold(
                    train,
                    test,
                    frame,
                    found,
                    variance,
                    weighted,
                    request,
                    fast,
                    work.strip,
                    own.sums[0],
                    own.facts[0],
                )
            )
        ):
            rank = validate_surely(train, test, frame, request, request.leave_one_out, work)
        for side in range(2):
            book(own.sums[0, side], j, False, ledger.sums[fold, side])
            copy_lane(own.facts[0, side], j, ledger.facts[fold, side])
            floats(ledger.ranks[fold])[side * LANES + j] = rank
        if request.leave_one_out:
            refit_risky(train, frame, request, work, folds.counting, j, ledger)


@entry
def validate_own(
    chunk: Chunk, folds: Folds, request: Request, across: Flag, along: Flag, out: Scores
) -> None:
    """`across` and `along` say which way to lay the recurrence's tiles, if at all."""
    count, n, slots = len(out.statuses), chunk.y.shape[1], len(folds.edges) // 2
    longest = n
    for i in range(2 * slots):
        longest = max(longest, folds.edges[i + 1] - folds.edges[i])
    work = workspace(n, longest, across, request)
    fast = recurrence.workspace(longest if across else rows_for(longest), request.terms, along)
    ledger, sheets = (
        empty_ledger(slots, request.kinds, request.terms),
        empty_sheets(slots, request.terms),
    )
    pending = empty_lanes((slots,))
    fill(floats(ledger.sums), 0.0)
    for first in range(0, count, LANES):
        fill(pending, 1.0)
        if across:
            try_tile(chunk, first, folds, request, work, fast, ledger, pending)
        waiting = splat(0.0)
        for fold in range(slots):
            waiting += pending[fold]
        for j in range(min(LANES, count - first)):
            if lane(waiting, j):
                finish_series(chunk, first + j, folds, request, work, fast, ledger, pending)
        report(request, ledger, sheets, out, first)
