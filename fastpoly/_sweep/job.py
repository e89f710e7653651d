"""The work of a sweep on some of its seeds, here or on a cluster's worker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import Column
from fastpoly._inputs.data import NO_EDGES, NO_VALUES, Data, Rows
from fastpoly._inputs.seeds import Seeds
from fastpoly._routes.scores import empty_scores
from fastpoly._routes.validating import Validator
from fastpoly._simulate import Experiment, Uniform
from fastpoly._sweep.summary import Summary, merge_all
from fastpoly._threads import run
from fastpoly.folds import Pair
from fastpoly.kernels.score import Request
from fastpoly.kernels.summarise import summarise_columns, summarise_predictions
from fastpoly.kernels.tiles import UNWEIGHTED, Chunk

_FLOATS_A_CHUNK = 2**18


class Outcome(NamedTuple):
    summary: Summary  # Of the errors, then of any predictions at fixed test points.
    best_degree: NDArray[np.int16]
    errors: Floats  # (metric and side, seed, fold and degree), for the seeds that are kept.


@dataclass(frozen=True)
class Job:
    experiment: Experiment
    pairs: list[Pair]
    request: Request

    @property
    def splits_error(self) -> bool:
        """Whether there are fixed test points, over which error splits into bias and variance."""
        parts = self.experiment.parts
        return len(parts) == 2 and not isinstance(parts[1], Uniform)

    @property
    def width(self) -> int:
        """The number of errors that one seed has."""
        return 2 * len(self.request.metrics) * len(self.pairs) * self.request.terms

    @property
    def chunk(self) -> int:
        """Seeds summarised together. The bits of the result depend on this, so on the job alone."""
        size = _FLOATS_A_CHUNK // (self.experiment.n + self.width // 2)
        return min(size // 16 * 16 or max(size, 1), 2048)

    def data(self, seeds: Seeds) -> Data:
        x, y = self.experiment.draw(seeds)
        return Data(Rows(Column(x)), Rows(Column(y)), (len(seeds),), self.experiment.n, axis=1)

    def run(
        self,
        seeds: Seeds,
        keep: int,
        workers: int | None,
        finished: Callable[[int], None] | None = None,
    ) -> Outcome:
        validator, size = Validator(self.experiment.n, self.pairs, self.request), self.chunk
        if self.experiment.shares_x:
            validator.share(self.data(seeds[:1]), workers)
        best, kept = (
            np.empty(len(seeds), np.int16),
            empty_scores(min(keep, len(seeds)), len(self.pairs), self.request).values,
        )

        def task(start: int) -> Summary:
            data = self.data(seeds[start : start + size])
            scores = empty_scores(data.count, len(self.pairs), self.request)
            validator.run(data, scores, 1, many=size > 1)
            best[start : start + size] = scores.winners[:, -1]
            kept[:, start : start + size] = scores.values[:, : max(kept.shape[1] - start, 0)]
            parts = [np.empty((2, table.shape[1])) for table in scores.values]
            for table, part in zip(scores.values, parts, strict=True):
                summarise_columns(table, part)
            if self.splits_error:
                parts.append(self._predictions(data).reshape(2, -1))
            return Summary(data.count, *np.concatenate(parts, axis=1))

        report = finished and (lambda chunks: finished(min(chunks * size, len(seeds))))
        return Outcome(
            merge_all(run(task, range(0, len(seeds), size), workers, report)), best, kept
        )

    def _predictions(self, data: Data) -> Floats:
        n, test_x = self.experiment.edges[1], self.experiment.parts[1]
        x, y = data.read(data.place(slice(0, data.count)))[:2]
        out = np.empty((2, self.request.terms, len(test_x)))
        summarise_predictions(
            Chunk(x[:, :n], y[:, :n], NO_VALUES, UNWEIGHTED, NO_EDGES),
            test_x,
            self.request.basis,
            out,
        )
        return out
