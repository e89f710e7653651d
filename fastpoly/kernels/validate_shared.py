"""Cross-validation of series that share x, weights and so every fold's factorisation."""

from typing import NamedTuple

from fastpoly.kernels.compiling import Int, Integers, OutLine, Packed, Rows, Table, entry, kernel
from fastpoly.kernels.lanes import LANES, Array, smaller, splat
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
from fastpoly.kernels.tally import (
    ABSOLUTE,
    SQUARES,
    Fitted,
    Side,
    block_of,
    descend,
    describe,
    padded,
    tally,
)
from fastpoly.kernels.tiles import BLOCK, Points, empty_tile


class Factors(NamedTuple):
    """For leave-one-out, `gain` inflates the first fold's errors; the others refit a point."""

    roots: OutLine
    folds: Folds
    q: Packed  # A row for each of the folds' rows.
    gain: Packed
    ranks: Integers
    far_reaching: Integers  # Whether each fold extrapolates enough to magnify rounding in c.


@kernel
def tally_side(side: Side, fitted: Fitted, loss: Int, lines: Array, sums: Array) -> None:
    q, gain, c, terms = fitted
    for start in range(0, len(side.rows), BLOCK):
        at_block = Fitted(q[start:], gain[start:], c, terms)
        tally(block_of(side, start, BLOCK), at_block, loss, lines, sums)


@kernel
def project_again(
    z: Array,
    rows: Rows,
    q: Packed,
    terms: Int,
    c: Array,
    counting: Rows,
    residuals: Array,
    correction: Array,
) -> None:
    """Add the residuals' coefficients, so that rounding in q counts against them and not y."""
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        for i in range(len(block)):
            value = z[block[i]]
            for k in range(terms):
                value -= c[k] * q[start + i, k]
            residuals[i] = value
        project(residuals, counting[: len(block)], q[start:], terms, correction[0])
        for k in range(terms):
            correction[1, k] = correction[0, k] + (correction[1, k] if start else splat(0.0))
    for k in range(terms if len(rows) else 0):
        c[k] += correction[1, k]


@entry
def validate_shared(table: Table, factors: Factors, request: Request, out: Scores) -> None:
    roots, folds, q, gain, ranks, far_reaching = factors
    n, terms, slots = len(roots), request.terms, out.winners.shape[1] - 1
    ledger, sheets = empty_ledger(slots, request.kinds, terms), empty_sheets(slots, terms)
    z, found, c = empty_tile(n), empty_lanes((SURVEY,)), empty_lanes((padded(terms),))
    y = empty_tile(n) if request.described else z
    points = Points(y, y, empty_lanes((n,)))
    lines, spare = empty_lanes((3, BLOCK)), empty_lanes((BLOCK + padded(terms),))
    correction = empty_lanes((2, padded(terms)))
    for i in range(n):
        points.root[i] = roots[i]

    for first in range(0, len(out.statuses), LANES):
        frame, variance = read_complete(table, ranks[:0], first, roots, found, y, z)
        take_notes(frame, found, variance, ledger.notes)
        for fold in range(len(ranks)):
            refit, slot = fold >= slots, min(fold, slots - 1)
            train, at_train = rows_of(folds, fold, TRAIN), q[folds.edges[2 * fold] :]
            squares = project(z, train, at_train, terms, c)
            if far_reaching[fold]:
                project_again(z, train, at_train, terms, c, folds.counting, spare, correction)
            for which in range(TEST if refit else TRAIN, 2):
                side, sums = (
                    Side(points, frame, z, rows_of(folds, fold, which)),
                    ledger.sums[slot, which],
                )
                so_far = ledger.ranks[slot, which] if refit else splat(terms)
                ledger.ranks[slot, which] = smaller(ranks[fold], so_far)
                if not refit:
                    clear(sums)
                if not refit and (request.described or first == 0):  # Weights never change.
                    describe(side, False, request.described, ledger.facts[slot, which])
                at_side = q[folds.edges[2 * fold + which] :]
                if which == TRAIN and request.kinds <= ABSOLUTE:
                    left = squared_residual(z, side.rows, at_side, c, squares, spare)
                    descend(left, c, terms, False, sums[SQUARES])
                else:
                    gains = gain[: n if which == TEST and not refit else 0]
                    tally_side(side, Fitted(at_side, gains, c, terms), request.loss, lines, sums)
        report(request, ledger, sheets, out, first)
