"""Cross-validation of series that share x, weights and so every fold's factorisation."""

from fastpoly.kernels.compiling import Integers, OutLine, Packed, Table, entry
from fastpoly.kernels.lanes import LANES, smaller, splat
from fastpoly.kernels.memory import empty_lanes
from fastpoly.kernels.score import (
    TEST,
    TRAIN,
    Request,
    Scores,
    clear,
    empty_ledger,
    empty_sheets,
    report,
    take_notes,
)
from fastpoly.kernels.shared import project, read_complete, squared_residual
from fastpoly.kernels.sides import Folds, rows_of
from fastpoly.kernels.survey import SURVEY
from fastpoly.kernels.tally import ABSOLUTE, SQUARES, descend, describe, padded, tally
from fastpoly.kernels.tiles import BLOCK, Points, empty_tile


@entry
def validate_shared(
    table: Table,
    roots: OutLine,
    folds: Folds,
    q: Packed,
    gain: Packed,
    ranks: Integers,
    request: Request,
    out: Scores,
) -> None:
    """q has a row for each of the folds' rows.

    For leave-one-out, `gain` inflates the first fold's errors, and the others refit one point each.
    """
    n, terms, slots = len(roots), request.terms, out.winners.shape[1] - 1
    ledger, sheets = empty_ledger(slots, request.kinds, terms), empty_sheets(slots, terms)
    z, found, c = empty_tile(n), empty_lanes((SURVEY,)), empty_lanes((padded(terms),))
    y = empty_tile(n) if request.described else z
    points = Points(y, y, empty_lanes((n,)))
    lines, spare = empty_lanes((3, BLOCK)), empty_lanes((BLOCK + padded(terms),))
    for i in range(n):
        points.root[i] = roots[i]

    for first in range(0, len(out.statuses), LANES):
        frame, variance = read_complete(table, ranks[:0], first, roots, found, y, z)
        take_notes(frame, found, variance, ledger.notes)
        for fold in range(len(ranks)):
            refit, slot = fold >= slots, min(fold, slots - 1)
            train, q_train = rows_of(folds, fold, TRAIN), q[folds.edges[2 * fold] :]
            squares = project(z, train, q_train, terms, c)
            for side in range(TEST if refit else TRAIN, 2):
                rows, sums = rows_of(folds, fold, side), ledger.sums[slot, side]
                if not refit:
                    clear(sums)
                    if request.described or first == 0:
                        describe(
                            points, frame, rows, False, request.described, ledger.facts[slot, side]
                        )
                ledger.ranks[slot, side] = smaller(
                    ranks[fold], ledger.ranks[slot, side] if refit else splat(terms)
                )
                if side == TRAIN and request.kinds <= ABSOLUTE:
                    descend(
                        squared_residual(z, train, q_train, c, squares, spare),
                        c,
                        terms,
                        False,
                        sums[SQUARES],
                    )
                    continue
                for start in range(0, len(rows), BLOCK):
                    gains = gain[start:] if side == TEST and not refit else gain[:0]
                    q_block = q[folds.edges[2 * fold + side] + start :]
                    tally(
                        points,
                        frame,
                        z,
                        rows[start : start + BLOCK],
                        q_block,
                        gains,
                        c,
                        terms,
                        request.loss,
                        lines,
                        sums,
                    )
        report(request, ledger, sheets, out, first)
