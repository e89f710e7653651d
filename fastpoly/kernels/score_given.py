"""Metrics of residuals that are already known."""

from fastpoly.kernels.compiling import Rows, entry
from fastpoly.kernels.form import fill
from fastpoly.kernels.lanes import LANES
from fastpoly.kernels.memory import empty_lanes, floats
from fastpoly.kernels.score import (
    TEST,
    Request,
    Scores,
    clear,
    empty_ledger,
    empty_sheets,
    report,
    take_notes,
)
from fastpoly.kernels.sides import STRIP, book, copy_lane, empty_strip
from fastpoly.kernels.survey import SURVEY, survey_series
from fastpoly.kernels.tally import Fitted, Side, block_of, describe, tally
from fastpoly.kernels.tiles import Chunk, empty_points, read_one


@entry
def score_residuals(chunk: Chunk, counting: Rows, request: Request, out: Scores) -> None:
    """Score residuals, given as the chunk's x, as the test errors of one fold at degree 0.

    `counting` has as many entries as the longest series has rows.
    """
    points, found, strip = empty_points(len(counting)), empty_lanes((SURVEY,)), empty_strip(1)
    ledger, own = empty_ledger(1, request.kinds, 1), empty_ledger(1, request.kinds, 1)
    sheets, sums, count = empty_sheets(1, 1), own.sums[0, TEST], len(out.statuses)
    nothing = Fitted(strip.q, strip.q[:0], strip.c, 1)
    fill(strip.c, 0.0)
    fill(ledger.ranks[0], 1.0)
    for first in range(0, count, LANES):
        fill(floats(ledger.sums), 0.0)
        for j in range(min(LANES, count - first)):
            rows = counting[: read_one(chunk, first + j, 0, points)]
            frame = survey_series(points, len(rows), chunk.weighting, found)
            for i in range(len(rows)):
                points.x[i] *= frame.scale * points.root[i] * frame.root_scale
            side = Side(points, frame, points.x, rows)
            clear(sums)
            for start in range(0, len(rows), STRIP):
                tally(block_of(side, start, STRIP), nothing, request.loss, strip.lines, sums)
            describe(side, True, request.described, own.facts[0, TEST])
            take_notes(frame, found, frame.scale, own.notes)
            book(sums, j, False, ledger.sums[0, TEST])
            copy_lane(own.facts[0, TEST], j, ledger.facts[0, TEST])
            copy_lane(own.notes, j, ledger.notes)
        report(request, ledger, sheets, out, first)
