"""Sums of a block's errors by fold and degree, from which the kernels score and choose."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._routes.scores import part_of
from fastpoly.folds import Pair
from fastpoly.kernels import pieces, survey, tally
from fastpoly.kernels.score import TEST, TRAIN, Request, Scores
from fastpoly.kernels.several_inputs import add_errors
from fastpoly.kernels.sides import LEVERAGE_LIMIT
from fastpoly.multivariate._factor import Factored, factor, slabs
from fastpoly.multivariate._problem import Block, Problem
from fastpoly.multivariate._terms import Integers, Terms

_NO_GAINS = np.empty((0, 0, 0))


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
        roots = self.roots.take(rows, 1) * np.sqrt(repeats[rows])
        y = self.deviations.take(rows, 2)
        return factor(self.x.take(rows, 1), roots, y, self.terms, workers)

    def orthonormal(self, found: Factored, rows: Integers) -> Floats:
        """(design, term, point): a fit's weighted orthonormal polynomials at some rows."""
        return found.inverse @ found.basis.tabulate(
            self.terms, self.x.take(rows, 1), self.roots.take(rows, 1)
        )

    def gains(self, found: Factored, degrees: Integers) -> Floats:
        """(design, degree, point): 1 / (1 - leverage), or 0 where a point needs its own fit."""
        rows, ends = np.arange(self.x.shape[1]), self.terms.ends - 1
        parts = (self.orthonormal(found, rows[slab]) for slab in slabs(len(rows), self.terms))
        leverage = np.concatenate([(q * q).cumsum(1)[:, ends] for q in parts], 2)
        leverage[np.arange(len(ends)) >= degrees[:, None]] = 0
        risky = (leverage > LEVERAGE_LIMIT).any(1, keepdims=True)
        return np.where(risky, 0.0, 1 / (1 - leverage))

    def sums(self, found: Factored, rows: Integers, gains: Floats = _NO_GAINS) -> Floats:
        """(design, series, kind, degree): the sums of a fit's errors at some rows."""
        request, points = self.request, (self.deviations, self.y, self.roots)
        sums = np.zeros((*self.y.shape[:2], request.kinds, request.terms))
        for slab in slabs(len(rows), self.terms):
            fit = self.terms.tree.edges, self.orthonormal(found, rows[slab]), found.projections
            add_errors(*fit, *points, rows[slab], gains[..., slab], request.loss, sums)
        return sums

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
        facts[..., tally.POINTS] = present.sum(2)
        facts[..., tally.WEIGHT_SQUARES] = np.vecdot(weights, weights)
        facts[..., tally.OVER_Y] = (weights / abs(y)).sum(2, where=present)
        facts[..., tally.Y_MIN] = y.min(2, where=present, initial=np.inf)
        facts[..., tally.Y_MAX] = y.max(2, where=present, initial=-np.inf)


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
    conditions, ends = np.ones((len(y), request.terms)), problem.terms.ends

    for fold, (train, test) in enumerate(pairs):
        found = sample.fit(train, workers)
        conditions = np.fmax(conditions, found.conditions)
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

    faulty = block.statuses != survey.OK
    ranks[faulty] = 0
    variances = np.vecdot(deviations**2, block.roots[:, None] > 0) / block.counts[:, None]
    ledgers = (part.reshape(len(surveys), -1) for part in (padded, facts, ranks))
    for series, *ledger in zip(block.series.flat, surveys, variances.flat, *ledgers, strict=True):
        pieces.report_series(*ledger, request, part_of(out, slice(series, series + 1)))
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
    spare = terms_kept[:, sample.terms.ends - 1] < np.count_nonzero(sample.roots, 1)[:, None]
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
