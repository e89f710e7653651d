"""The driver for cross-validation: shared design -> recurrence or sure route -> long series."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import NO_EDGES, Data
from fastpoly._routes.scores import empty_scores, part_of, put_scores
from fastpoly._routes.sharing import Shared, empty_basis, longest_in_memory
from fastpoly._routes.validating_long import validate_long
from fastpoly._threads import run
from fastpoly.folds import Pair
from fastpoly.kernels import tally
from fastpoly.kernels.form import NEWTON
from fastpoly.kernels.lanes import LANES
from fastpoly.kernels.score import Request, Scores
from fastpoly.kernels.sides import LEVERAGE_LIMIT, Folds
from fastpoly.kernels.survey import PENDING
from fastpoly.kernels.tiles import BLOCK, Chunk
from fastpoly.kernels.validate_own import validate_own
from fastpoly.kernels.validate_shared import Factors, validate_shared

_FEWEST_SHARING, _FEWEST_ACROSS = 12, 5
_LONGEST_SHARED, _LARGEST_SHARED_BASIS = 2**17, 2**25
_LONGEST_ACROSS, _SHORTEST_ALONG = 400, 200
_FAR_REACH = 30  # An orthonormal polynomial is at most 1 at its training points.
_MOST_WORK_IN_ONE_CALL = 4e9  # Points times squared terms: well under a second.


class Validator:
    """Cross-validates series of n points, keeping what their chunks can share."""

    def __init__(self, n: int, pairs: list[Pair], request: Request) -> None:
        self.n, self.pairs, self.request = n, pairs, request
        self.rows = sum(len(side) for pair in pairs for side in pair)
        longest, terms = max(n, *(len(side) for pair in pairs for side in pair)), request.terms
        work = self.rows * terms**2 * (terms if request.leave_one_out else 1)
        self.in_memory = longest <= longest_in_memory(terms) and work <= _MOST_WORK_IN_ONE_CALL
        self.folds = _pack(pairs, longest) if self.in_memory else None
        self.shared: Factors | None = None

    def share(self, data: Data, workers: int | None) -> None:
        """Factor each fold once, if the data allow it."""
        request, terms = self.request, self.request.terms
        fits = self.n <= _LONGEST_SHARED and self.rows * terms <= _LARGEST_SHARED_BASIS
        fits = fits and 2 * self.n * terms**2 <= _MOST_WORK_IN_ONE_CALL
        if not (fits and data.shares_design) or (shared := Shared.of(data)) is None:
            return

        def factor(pair: Pair) -> tuple[int, NDArray]:
            q = empty_basis(len(pair[0]) + len(pair[1]), terms)
            return shared.factor(*pair, terms, request.basis, q)[0], q

        workers = workers if self.rows * terms**2 > 1e7 else 1
        pairs, gain = self.pairs, empty_basis(0, terms)
        factors = run(factor, pairs, workers)
        if request.leave_one_out:
            leverage = np.cumsum(factors[0][1][: self.n] ** 2, axis=1)
            risky = leverage[:, -1] > LEVERAGE_LIMIT
            gain = np.divide(1, 1 - leverage, where=~risky[:, None], out=np.zeros_like(leverage))
            refits = [(np.delete(pairs[0][0], i), np.array([i])) for i in np.flatnonzero(risky)]
            if len(refits) * self.n * terms > _LARGEST_SHARED_BASIS:
                return
            pairs, factors = pairs + refits, factors + run(factor, refits, workers)
        q, ranks = np.concatenate([q for _, q in factors]), np.array([rank for rank, _ in factors])
        far = np.array([np.abs(part).max(initial=0) > _FAR_REACH for _, part in factors], np.int64)
        self.shared = Factors(shared.roots, _pack(pairs, BLOCK), q, gain, ranks, far)

    def run(self, data: Data, out: Scores, workers: int | None, many: bool) -> None:
        """Whether the whole batch has `many` series decides the routes, so parts agree with it."""
        request = self.request
        # Squares of errors seldom overflow, so the first try keeps no sums for that.
        lean = request
        if request.kinds == tally.SHRUNK_SQUARES + 1:
            lean = request._replace(kinds=tally.SQUARES + 1)
        if self.shared is None:
            self._run_own(data, lean, out, workers, many)
        else:
            self._run_shared(data, lean, self.shared, out, workers)
        if len(left := np.flatnonzero(out.statuses == PENDING)) == data.count:
            self._run_own(data, request, out, workers, many)
        elif len(left):
            part = empty_scores(len(left), len(self.pairs), request)
            self._run_own(data.subset(left), request, part, workers, many)
            put_scores(out, left, part)

    def _run_shared(
        self, data: Data, request: Request, shared: Factors, out: Scores, workers: int | None
    ) -> None:
        def task(span: slice) -> None:
            validate_shared(data.read(data.place(span)).y, shared, request, part_of(out, span))

        cost = self.rows / max(self.n, 1) * request.terms * 0.04 * len(request.metrics)
        run(task, data.spans(cost, 50, across=True), workers)

    def _run_own(
        self, data: Data, request: Request, out: Scores, workers: int | None, many: bool
    ) -> None:
        n = self.n
        if not self.in_memory:
            for series in range(data.count):
                one = part_of(out, slice(series, series + 1))
                validate_long(data, series, n, self.pairs, request, one, workers)
            return
        fast = request.basis == NEWTON and not request.leave_one_out
        across = fast and many and n <= _LONGEST_ACROSS
        along = fast and not across and n >= _SHORTEST_ALONG

        def task(span: slice) -> None:
            chunk = _dense(data.read(data.place(span)), span.stop - span.start)
            validate_own(chunk, self.folds, request, across, along, part_of(out, span))

        cost = self.rows / max(n, 1) * request.terms * (0.15 + 0.02 * request.terms)
        run(task, data.spans(cost, 200, across), workers)


def validate_batch(
    data: Data, pairs_by_length: dict[int, list[Pair]], request: Request, workers: int | None
) -> Scores:
    out = empty_scores(data.count, max(map(len, pairs_by_length.values()), default=1), request)
    many = data.count >= _FEWEST_ACROSS
    if len(pairs_by_length) == 1:
        validator = Validator(*next(iter(pairs_by_length.items())), request)
        if data.count >= (_FEWEST_SHARING if validator.in_memory else 4):
            validator.share(data, workers)
        validator.run(data, out, workers, many)
        return out
    lengths = data.lengths
    order = np.argsort(lengths, kind="stable")
    edges = np.searchsorted(lengths[order], [*sorted(pairs_by_length), np.inf])
    for (n, pairs), (start, stop) in zip(
        sorted(pairs_by_length.items()), pairwise(edges), strict=True
    ):
        series, part = order[start:stop], empty_scores(stop - start, len(pairs), request)
        many = len(series) >= _FEWEST_ACROSS
        Validator(n, pairs, request).run(data.subset(series), part, workers, many)
        put_scores(out, series, part)
    return out


def _pack(pairs: list[Pair], longest: int) -> Folds:
    sides = [side for pair in pairs for side in pair]
    edges = np.cumsum([0, *map(len, sides)])
    return Folds(
        np.concatenate(sides).view(np.uint64), edges, np.arange(longest + LANES, dtype=np.uint64)
    )


def _dense(chunk: Chunk, count: int) -> Chunk:
    """Groups of one length, as a row each."""
    if not len(chunk.edges):
        return chunk
    x, y, w = (table.reshape(count, table.size // count) for table in chunk[:3])
    return Chunk(x, y, w, chunk.weighting, NO_EDGES)
