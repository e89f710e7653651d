"""Sums of a block's errors by fold and degree, from which the kernels score and choose."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._routes.validating import part_of
from fastpoly._status import Status
from fastpoly.folds import Pair
from fastpoly.kernels import pieces, survey, tally
from fastpoly.kernels.score import TEST, TRAIN, Request, Scores
from fastpoly.kernels.sides import LEVERAGE_LIMIT
from fastpoly.multivariate._basis import Floats
from fastpoly.multivariate._factor import Factored, factor, slabs
from fastpoly.multivariate._problem import Block, Problem
from fastpoly.multivariate._terms import Integers, Terms


class Sample(NamedTuple):
    """A block in the kernels' scale of y."""

    x: Floats
    roots: Floats
    y: Floats
    deviations: Floats
    terms: Terms
    request: Request

    def of_designs(self, designs: NDArray[np.bool_]) -> "Sample":
        roots, y, deviations = self.roots[designs], self.y[designs], self.deviations[designs]
        return self._replace(roots=roots, y=y, deviations=deviations)

    def fit(self, train: Integers, workers: int | None) -> Factored:
        repeats = np.bincount(train, minlength=1)  # As weights, so that each point counts once.
        rows = np.flatnonzero(repeats) if len(train) else np.zeros(1, np.int64)
        roots = self.roots[:, rows] * np.sqrt(repeats[rows])
        y = self.deviations.take(rows, 2)
        return factor(self.x.take(rows, 1), roots, y, self.terms, workers)

    def orthonormal(self, found: Factored, rows: Integers) -> Floats:
        """(design, term, point): a fit's weighted orthonormal polynomials at some rows."""
        values = np.empty((len(self.roots), self.terms.size, len(rows)))
        found.basis.columns(self.terms, self.x.take(rows, 1), self.roots[:, rows], values)
        return found.inverse.mT @ values

    def gains(self, found: Factored, degrees: Integers) -> Floats:
        """(design, degree, point): 1 / (1 - leverage), or 0 where a point needs its own fit."""
        rows, ends = np.arange(self.x.shape[1]), self.terms.edges[1:] - 1
        parts = (self.orthonormal(found, rows[slab]) for slab in slabs(len(rows), self.terms))
        leverage = np.concatenate([(q * q).cumsum(1)[:, ends] for q in parts], 2)
        leverage[np.arange(len(ends)) >= degrees[:, None]] = 0
        risky = (leverage > LEVERAGE_LIMIT).any(1, keepdims=True)
        return np.where(risky, 0.0, 1 / (1 - leverage))

    def sums(self, found: Factored, rows: Integers, gains: Floats | None = None) -> Floats:
        """(design, series, kind, degree): the sums of a fit's errors at some rows."""
        sums = np.zeros((*self.y.shape[:2], self.request.kinds, self.request.terms))
        for slab in slabs(len(rows), self.terms):
            part = rows[slab]
            q, roots = self.orthonormal(found, part), self.roots[:, None, part]
            residuals = self.deviations.take(part, 2) * roots
            relative = self._relative(roots, part) if self.request.kinds > tally.RELATIVE else roots
            for degree, (start, stop) in enumerate(pairwise(self.terms.edges)):
                residuals -= found.projections[..., start:stop] @ q[:, start:stop]
                errors = residuals if gains is None else residuals * gains[:, None, degree, slab]
                self._add(errors, roots, relative, sums[..., degree])
        return sums

    def _relative(self, roots: Floats, rows: Integers) -> Floats:
        return np.where(roots > 0, roots / abs(self.y.take(rows, 2)), 0.0)

    def _add(self, errors: Floats, roots: Floats, relative: Floats, sums: Floats) -> None:
        sums[..., tally.SQUARES] += np.vecdot(errors, errors)
        if np.isinf(sums[..., tally.SQUARES]).any():
            sums[..., tally.SHRUNK_SQUARES] += np.square(errors * tally.SHRINK).sum(2)
        if self.request.kinds <= tally.ABSOLUTE:
            return
        errors = abs(errors)
        sums[..., tally.ABSOLUTE] += np.vecdot(errors, roots)
        sums[..., tally.RELATIVE] += np.vecdot(errors, relative)
        if self.request.kinds > tally.LOSS_SQUARES:
            factors = {tally.ABSOLUTE_LOSS: roots, tally.RELATIVE_LOSS: relative}
            losses = errors * factors.get(self.request.loss, errors)
            sums[..., tally.LOSS_SQUARES] += np.vecdot(losses, losses)
            sums[..., tally.LOSS_WEIGHTS] += np.vecdot(losses, roots * roots)

    def describe(self, rows: Integers, facts: Floats) -> None:
        """Write the facts about some rows that the metrics divide by."""
        roots = self.roots[:, None, rows]
        weights, present = roots * roots, roots > 0
        facts[..., tally.WEIGHT] = weight = weights.sum(2)
        if not self.request.described:
            return
        y = self.y.take(rows, 2)
        facts[..., tally.MEAN] = mean = np.vecdot(y, weights) / weight
        distances = y - mean[..., None]
        facts[..., tally.SLIP] = np.vecdot(distances, weights)
        facts[..., tally.SPREAD] = np.vecdot(distances * distances, weights)
        facts[..., tally.COUNT] = present.sum(2)
        facts[..., tally.WEIGHT_SQUARES] = np.vecdot(weights, weights)
        facts[..., tally.OVER_Y] = np.vecdot(self._relative(roots, rows), roots)
        facts[..., tally.LOW] = y.min(2, where=present, initial=np.inf)
        facts[..., tally.HIGH] = y.max(2, where=present, initial=-np.inf)


def validate_block(
    problem: Problem,
    block: Block,
    pairs: list[Pair],
    request: Request,
    out: Scores,
    workers: int | None,
) -> Floats:
    """Write the scores of a block's series. Return each design's worst condition by degree."""
    surveys, shape = _surveys(block), (*block.series.shape, len(pairs), 2)
    scales = np.reshape([pieces.judge(found)[1] for found in surveys], block.series.shape)
    y, deviations = block.y * scales[..., None], block.deviations(scales)
    sample = Sample(problem.x, block.roots, y, deviations, problem.terms, request)
    padded = np.zeros((*shape, request.kinds, tally.padded.py_func(request.terms)))
    sums, facts, ranks = (
        padded[..., : request.terms],
        np.zeros((*shape, tally.FACTS)),
        np.zeros(shape),
    )
    conditions, ends = np.ones((len(y), request.terms)), problem.terms.edges[1:]

    for fold, (train, test) in enumerate(pairs):
        found = sample.fit(train, workers)
        conditions = np.fmax(conditions, found.condition_at(problem.terms, np.arange(len(ends))))
        ranks[:, :, fold] = found.supported[:, None, None]
        if request.kinds > tally.ABSOLUTE:
            sums[:, :, fold, TRAIN] = sample.sums(found, train)
        sums[:, :, fold, TRAIN, tally.SQUARES] = _training_squares(found, ends)
        if request.leave_one_out:
            sums[:, :, fold, TEST], ranks[:, :, fold, TEST] = _leave_each_out(
                sample, found, workers
            )
        else:
            sums[:, :, fold, TEST] = sample.sums(found, test)
        sample.describe(train, facts[:, :, fold, TRAIN])
        sample.describe(test, facts[:, :, fold, TEST])

    ranks[block.statuses != 0] = 0
    variances = np.vecdot(deviations**2, block.roots[:, None] > 0) / block.counts[:, None]
    ledgers = (part.reshape(len(surveys), -1) for part in (padded, facts, ranks))
    for series, *ledger in zip(block.series.flat, surveys, variances.flat, *ledgers, strict=True):
        pieces.report_series(*ledger, request, part_of(out, slice(series, series + 1)))
    faulty = block.statuses != Status.OK
    out.statuses[block.series[faulty]] = block.statuses[faulty]
    return conditions


def _surveys(block: Block) -> Floats:
    """As much of each series' survey as scoring reads: the range of y."""
    surveys = np.ones((block.series.size, survey.SURVEY))
    surveys[:, survey.Y_LOW], surveys[:, survey.Y_HIGH] = block.low.ravel(), block.high.ravel()
    return surveys


def _training_squares(found: Factored, ends: Integers) -> Floats:
    """The RSS of the highest degree, plus what each lower degree goes without."""
    squares = np.concatenate([found.projections**2, found.rss[..., None]], 2)
    return squares[..., ::-1].cumsum(2)[..., ::-1][..., ends]


def _leave_each_out(
    sample: Sample, whole: Factored, workers: int | None
) -> tuple[Floats, Integers]:
    """The sums of the errors, and how many degrees have them."""
    rows, terms_kept = np.arange(sample.x.shape[1]), whole.kept.cumsum(1)
    spare = terms_kept[:, sample.terms.edges[1:] - 1] < np.count_nonzero(sample.roots, 1)[:, None]
    degrees = spare.sum(1)  # A fit that interpolates has no point to spare.
    gains = sample.gains(whole, degrees)
    sums, risky = sample.sums(whole, rows, gains), gains[:, 0] == 0
    for row in np.flatnonzero(risky.any(0)):
        designs = risky[:, row]
        part = sample.of_designs(designs)
        refit = part.fit(np.delete(rows, row), workers)
        sums[designs] += part.sums(refit, rows[row : row + 1])
        degrees[designs] = np.minimum(degrees[designs], refit.supported)
    return sums, degrees[:, None]
