"""Cross-validating one long series: each fold is fitted, then tallied, in pieces."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.data import Data
from fastpoly._routes.long import PIECE, Factored, LongSeries
from fastpoly._threads import run
from fastpoly.folds import Pair
from fastpoly.kernels import pieces
from fastpoly.kernels.fit_sure import Options
from fastpoly.kernels.form import NEWTON
from fastpoly.kernels.score import TEST, TRAIN, Request, Scores
from fastpoly.kernels.survey import PRESENT, X_HIGH, X_LOW
from fastpoly.kernels.tally import (
    ABSOLUTE,
    FACTS,
    MEAN,
    SLIP,
    SPREAD,
    SQUARES,
    WEIGHT,
    Y_MAX,
    Y_MIN,
    padded,
)
from fastpoly.kernels.tiles import Chunk

_TALLIED_AT_A_TIME = 2**15
_COUNTING = np.arange(_TALLIED_AT_A_TIME // 16, dtype=np.uint64)
_NO_FIT = Factored(0, np.empty(0), np.empty(0))


class Tallied(NamedTuple):
    sums: Floats
    facts: Floats
    risky: NDArray[np.bool_]
    squares: float


def validate_long(
    data: Data,
    series: int,
    n: int,
    pairs: list[Pair],
    request: Request,
    out: Scores,
    workers: int | None,
) -> None:
    whole = LongSeries(data, series, n, workers)
    found = whole.survey()
    sums = np.zeros((len(pairs), 2, request.kinds, padded.py_func(request.terms)))
    facts, ranks = np.zeros((len(pairs), 2, FACTS)), np.zeros((len(pairs), 2))
    # Threads go to whole folds or to the pieces of each, whichever there are more of.
    outer, inner = (workers, 1) if n <= PIECE and len(pairs) > 1 else (1, workers)

    def factor(rows: NDArray[np.int64]) -> Factored:
        train, frame = LongSeries(data, series, len(rows), inner, rows), found.copy()
        if request.basis != NEWTON:
            frame[[X_LOW, X_HIGH]] = train.survey()[[X_LOW, X_HIGH]]
        return train.factor(frame, request.terms, Options(request.basis, np.empty(0), np.empty(0)))

    def tally(rows: NDArray[np.int64], fit: Factored, left_out: bool = False) -> Tallied:
        return _tally(
            LongSeries(data, series, len(rows), inner, rows), found, fit, request, left_out
        )

    def validate(fold: int) -> None:
        (train, test), needs_errors = pairs[fold], request.kinds > ABSOLUTE
        ranks[fold] = (fit := factor(train)).rank
        sums[fold, TRAIN], facts[fold, TRAIN], *_ = tally(train, fit if needs_errors else _NO_FIT)
        last_column = fit.design[-fit.rank - 1 :]
        sums[fold, TRAIN, SQUARES, : fit.rank] = np.cumsum(last_column[:0:-1] ** 2)[::-1]
        sums[fold, TEST], facts[fold, TEST], risky, _ = tally(test, fit, request.leave_one_out)
        for row in np.flatnonzero(risky):
            refit = factor(np.delete(train, row))
            ranks[fold, TEST] = min(ranks[fold, TEST], refit.rank)
            with np.errstate(over="ignore"):
                sums[fold, TEST] += tally(test[row : row + 1], refit).sums

    variance = 0.0
    if not pieces.judge(found)[0]:
        run(validate, range(len(pairs)), outer)
        variance = _tally(whole, found, _NO_FIT, request, False).squares / found[PRESENT]
    pieces.report_series(found, variance, sums.ravel(), facts.ravel(), ranks.ravel(), request, out)


def _tally(
    side: LongSeries, found: Floats, fit: Factored, request: Request, left_out: bool
) -> Tallied:
    def on_piece(chunk: Chunk) -> Tallied:
        sums, facts = np.empty((request.kinds, padded.py_func(request.terms))), np.zeros(FACTS)
        risky = np.zeros(chunk.y.shape[1] * (left_out and fit.rank > 0))
        squares = pieces.tally_piece(
            chunk, found, fit.design, fit.rank, request, _COUNTING, sums, facts, risky
        )
        return Tallied(sums, facts, risky > 0, squares)

    sums, facts, risky, squares = zip(*side.map(on_piece, _TALLIED_AT_A_TIME), strict=True)
    with np.errstate(over="ignore", invalid="ignore"):
        return Tallied(
            np.sum(sums, axis=0), _merge_facts(np.array(facts)), np.concatenate(risky), sum(squares)
        )


def _merge_facts(parts: Floats) -> Floats:
    """Move each piece's sums about its own mean to the common one, and add them."""
    parts = parts[parts[:, WEIGHT] > 0]
    if not len(parts):
        return np.zeros(FACTS)
    merged, weights = parts.sum(0), parts[:, WEIGHT]
    merged[MEAN] = (weights * parts[:, MEAN]).sum() / merged[WEIGHT]
    moves = parts[:, MEAN] - merged[MEAN]
    merged[SPREAD] += (moves * (2 * parts[:, SLIP] + moves * weights)).sum()
    merged[SLIP] += (moves * weights).sum()
    merged[Y_MIN], merged[Y_MAX] = parts[:, Y_MIN].min(), parts[:, Y_MAX].max()
    return merged
