"""Fitting one long series in pieces, across threads and without storing its basis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import Column
from fastpoly._inputs.data import Data, Rows
from fastpoly._threads import run
from fastpoly.kernels import pieces
from fastpoly.kernels.factor import NEGLIGIBLE, orthogonalise_rows
from fastpoly.kernels.fit_sure import Options
from fastpoly.kernels.form import COEFFICIENTS, COUNT, HIGH, LOW, NEWTON, RESIDUAL_NORM, design_size
from fastpoly.kernels.survey import PRESENT, SURVEY, X_HIGH, X_LOW
from fastpoly.kernels.tiles import ROOTS, Chunk

PIECE = 2**17
_SLABS_A_PIECE = 32
_SAMPLE = 4096


class Factored(NamedTuple):
    rank: int
    design: Floats  # With y as its last column.
    solution: Floats
    by_moments: bool = False


@dataclass(frozen=True)
class LongSeries:
    data: Data
    series: int
    length: int
    workers: int | None
    rows: NDArray[np.int64] | None = None  # Only these, of which there are `length`.

    def map(self, task: Callable[[Chunk], Any], size: int = PIECE) -> list[Any]:
        def on_piece(start: int) -> Any:
            points = slice(start, min(start + size, self.length))
            place = self.data.piece(self.series, points if self.rows is None else self.rows[points])
            return task(self.data.read(place))

        return run(on_piece, range(0, max(self.length, 1), size), self.workers)

    def survey(self) -> Floats:
        return _merge_surveys(self.map(_survey))

    def survey_and_try(self, terms: int, options: Options) -> tuple[Floats, Factored | None]:
        """Survey and, in the same pass through memory, sum moments in the frame of a sample."""
        if terms == 0 or self.length <= PIECE or not may_use_moments(options):
            return self.survey(), None
        points = np.linspace(0, self.length - 1, _SAMPLE).astype(np.int64)
        guess = _survey(self.data.read(self.data.piece(self.series, points)))
        fault, _ = pieces.judge(guess)
        if fault:
            return self.survey(), None
        nothing = np.zeros(COEFFICIENTS + terms)
        surveys, parts = zip(
            *self.map(lambda chunk: (_survey(chunk), _moments(chunk, guess, nothing, False))),
            strict=True,
        )
        found, sums = _merge_surveys(surveys), _add(parts)
        (weight, _, y_sum), squares, y_squares = sums[:3].tolist(), sums[:-3:3], float(sums[-3])
        # The monitor takes it that the polynomials are bounded, and that y is centred and scaled.
        suits = (
            1e-50 < weight < 1e50
            and (squares <= 2 * weight).all()
            and 1e-50 < y_squares < 1e50
            and 2 * y_sum * y_sum < weight * y_squares
        )
        result = self._by_moments(guess, terms, sums) if suits else None
        if result:
            result.design[[LOW, HIGH, COUNT]] = found[[X_LOW, X_HIGH, PRESENT]]
        return found, result

    def factor(self, found: Floats, terms: int, options: Options) -> Factored:
        """Fit as many of the terms as the points support, in the frame of a survey."""
        fast = may_use_moments(options) and self._by_moments(found, terms)
        return fast or self._surely(found, terms, options)

    def _by_moments(
        self, found: Floats, terms: int, known: Floats | None = None
    ) -> Factored | None:
        design, solution = np.zeros(design_size(terms + 1)), np.zeros(COEFFICIENTS + terms)

        def sums(residuals: bool) -> Floats:
            return _add(self.map(lambda chunk: _moments(chunk, found, solution, residuals)))

        trusted, settled = pieces.solve_sums(
            found, sums(False) if known is None else known, design, solution
        )
        if trusted and not settled:
            again, correction = np.empty_like(design), np.empty_like(solution)
            pieces.solve_sums(found, sums(True), again, correction)
            design[-terms - 1 : -1] += again[-terms - 1 : -1]
            solution[COEFFICIENTS:] += correction[COEFFICIENTS:]
            design[-1], solution[RESIDUAL_NORM] = again[-1], correction[RESIDUAL_NORM]
        return Factored(terms, design, solution, True) if trusted else None

    def _surely(self, found: Floats, terms: int, options: Options) -> Factored:
        rank, design = self._choose_nodes(found, terms, options)
        design, solution = design[: design_size(rank + 1)], np.zeros(COEFFICIENTS + rank)
        if rank <= len(options.through_x) and rank < terms:
            return Factored(rank, design, solution)

        def triangle(chunk: Chunk) -> Floats:
            slabs = np.empty((rank + 1, _slabs(chunk), rank + 1))
            pieces.factor_slabs(chunk, found, options, design, slabs)
            return _stack([slabs.reshape(rank + 1, -1)])

        triangles = self.map(triangle, _SLABS_A_PIECE * pieces.SLAB)
        while len(triangles) > 1:
            batches = [
                triangles[i : i + _SLABS_A_PIECE] for i in range(0, len(triangles), _SLABS_A_PIECE)
            ]
            triangles = run(_stack, batches, self.workers)
        pieces.solve_triangle(found, options, triangles[0], design, solution)
        return Factored(rank, design, solution)

    def _choose_nodes(self, found: Floats, terms: int, options: Options) -> tuple[int, Floats]:
        """A tournament: each slab's own nodes go on to the next round, until one slab is left."""

        def nominate(chunk: Chunk) -> tuple[int, Floats, Floats]:
            design, nodes = (
                np.zeros(design_size(terms + 1)),
                np.full((2, _slabs(chunk), terms), np.nan),
            )
            return (
                pieces.nominate(chunk, found, options, design, nodes),
                design,
                nodes.reshape(2, -1),
            )

        rounds = self.map(nominate, _SLABS_A_PIECE * pieces.SLAB)
        if self.length <= pieces.SLAB:
            return rounds[0][:2]
        x, roots = (Rows(Column(row)) for row in np.hstack([nodes for _, _, nodes in rounds]))
        winners = Data(x, x, (), x.values.size, roots, ROOTS)
        return LongSeries(winners, 0, winners.n, self.workers)._choose_nodes(found, terms, options)


def may_use_moments(options: Options) -> bool:
    return options.basis == NEWTON and not len(options.through_x)


def _survey(chunk: Chunk) -> Floats:
    found = np.empty(SURVEY)
    pieces.survey_piece(chunk, found)
    return found


def _merge_surveys(surveys: Sequence[Floats]) -> Floats:
    parts = np.array(surveys)
    return np.concatenate(
        [_add(parts[:, :X_LOW]), parts[:, X_LOW:X_HIGH].min(0), parts[:, X_HIGH:].max(0)]
    )


def _moments(chunk: Chunk, found: Floats, solution: Floats, residuals: bool) -> Floats:
    sums = np.empty(3 * (len(solution) - COEFFICIENTS + 1))
    pieces.sum_moments(chunk, found, solution, residuals, sums)
    return sums


def _add(parts: ArrayLike) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(np.transpose(parts)).sum(1)  # Contiguous sums are pairwise.


def _slabs(chunk: Chunk) -> int:
    return max(-(-chunk.y.shape[1] // pieces.SLAB), 1)


def _stack(triangles: list[Floats]) -> Floats:
    """The transposed R of some rows, from the transposed R's of their parts."""
    merged = np.empty((len(triangles[0]),) * 2)
    orthogonalise_rows(np.hstack(triangles), NEGLIGIBLE, merged)
    return merged
