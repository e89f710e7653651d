"""X, y and weights, checked, and served as blocks of series that are factored together."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import column
from fastpoly._inputs.data import Data
from fastpoly._inputs.series import read_series
from fastpoly._threads import run
from fastpoly.kernels.survey import BAD_WEIGHT, NOT_FINITE, OK, TOO_FEW_POINTS
from fastpoly.multivariate._basis import unit_scales
from fastpoly.multivariate._inputs import Inputs
from fastpoly.multivariate._terms import Terms, terms_of

_VALUES_AT_A_TIME, _MOST_VALUES = 2**17, 2**24
_LARGEST_INPUT = np.finfo(float).max / 2


class Block(NamedTuple):
    """Arrays lead with (design, series), or with (design,) where a design's series agree."""

    series: NDArray[np.int64]
    y: Floats  # A gap holds another value of its series.
    roots: Floats  # Of the weights, times `root_scales`, and 0 at the gaps.
    root_scales: Floats
    counts: NDArray[np.int64]
    low: Floats
    high: Floats
    centres: Floats
    statuses: NDArray

    @classmethod
    def of(cls, series: NDArray[np.int64], y: Floats, weights: Floats, flaws: Floats) -> "Block":
        present = weights != 0
        counts = np.count_nonzero(present, 1)
        if not present.all():
            stand_ins = np.take_along_axis(y, present.argmax(1)[:, None, None], 2)
            y = np.where(present[:, None], y, stand_ins)
        low, high, heaviest = y.min(2), y.max(2), weights.max(1)
        statuses = np.where(np.isfinite(low) & np.isfinite(high), OK, NOT_FINITE)
        statuses[(present & np.isinf(flaws)).any(1)] = NOT_FINITE
        statuses[bad := (weights.min(1) < 0) | (heaviest == np.inf)] = BAD_WEIGHT
        statuses[counts == 0] = TOO_FEW_POINTS
        root_scales = unit_scales(np.sqrt(heaviest))
        roots = np.sqrt(weights) * root_scales[:, None]
        roots[bad] = 0
        shares = roots * roots
        means = np.vecdot(y, (shares / shares.sum(1, keepdims=True))[:, None])
        centres = np.minimum(np.maximum(means, low), high)  # Exact for a constant series.
        return cls(series, y, roots, root_scales, counts, low, high, centres, statuses)

    def deviations(self, scales: Floats) -> Floats:
        """(y - centre) * scale, in an order that cannot overflow."""
        deviations = self.y * scales[..., None]
        deviations -= (self.centres * scales)[..., None]
        return deviations


class Problem(NamedTuple):
    inputs: Inputs
    terms: Terms
    x: Floats  # (feature, point)
    data: Data  # Its x holds the flaws of the rows of X.

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, degree: int) -> "Problem":
        inputs, columns = Inputs.of(X)
        terms = terms_of(len(inputs.features), degree)
        (x, flaws), y = inputs.read(columns), column(y, "y")
        if y.values.shape[-1:] != flaws.shape:
            raise ValueError(
                f"X has {len(flaws)} rows, but y has shape {y.values.shape}. The last axis of y "
                "must have a value for each row, so pass series in columns as y.T."
            )
        if not len(flaws):
            raise ValueError("There are no points to fit: X has no rows.")
        if max(x.max(initial=0), -x.min(initial=0)) > _LARGEST_INPUT:
            raise ValueError("X has values whose differences overflow float64. Divide it by 4.")
        return cls(inputs, terms, x, read_series(flaws, y, weights))

    def each_block(self, task: Callable[[Block, int | None], None]) -> None:
        """Run a task on every block, telling it how many workers it may use itself."""
        count, n = self.data.count, self.data.n
        # Enough series to repay a factorisation, unless they would fill memory.
        size = max(_VALUES_AT_A_TIME // n, min(4 * self.terms.size, _MOST_VALUES // n), 1)
        spans = [slice(start, min(start + size, count)) for start in range(0, count, size)]

        @np.errstate(all="ignore")
        def on_span(span: slice) -> None:
            for block in self._blocks(span):
                task(block, None if len(spans) == 1 else 1)

        run(on_span, spans, None)

    def _blocks(self, span: slice) -> Iterator[Block]:
        chunk, n = self.data.read(self.data.place(span)), self.data.n
        series, flaws, y = np.arange(span.start, span.stop), chunk.x, chunk.y
        if len(y) < len(series):
            y = np.broadcast_to(y, (len(series), n))
        weights = 1.0 if self.data.w is None else np.where(np.isnan(chunk.w), 0.0, chunk.w)
        weights = np.where(np.isnan(flaws), 0.0, weights)
        gaps = np.isnan(y)
        apart = (gaps & (weights != 0)).any(1) | (len(weights) > 1)
        if not apart.all():
            together = ~apart if apart.any() else slice(None)
            yield Block.of(series[None, together], y[None, together], weights, flaws)
        own = np.flatnonzero(apart)
        size = max(2 * _VALUES_AT_A_TIME // (self.terms.size * max(n, self.terms.size)), 1)
        for start in range(0, len(own), size):
            part = own[start : start + size]
            own_weights = np.where(gaps[part], 0.0, weights[part] if len(weights) > 1 else weights)
            yield Block.of(series[part, None], y[part, None], own_weights, flaws)
