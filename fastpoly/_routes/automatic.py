"""`degree="auto"`: leave-one-out over degrees 0 to 19, by the rule of one standard error."""

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import Data
from fastpoly._inputs.options import Search, integer
from fastpoly._limits import MAX_DEGREE, require_memory
from fastpoly._routes.choosing import make_request, pairs_by_length
from fastpoly._routes.clipping import Limits, fit_clipped
from fastpoly._routes.plan import Plan
from fastpoly._routes.validating import validate_batch
from fastpoly._status import warn
from fastpoly.kernels.fit_sure import Options

HIGHEST = 19
_MOST_CHOICES = 4
_SERIES_AT_A_TIME = 2**15  # Choosing needs every degree's errors, but only for a moment.

Degrees = int | NDArray[np.int64]


def automatic_degrees(
    data: Data, options: Options, limits: Limits | None, workers: int | None
) -> Degrees:
    least = len(options.through_x)
    degrees = _choose(data, least, workers)
    if limits:
        # Outliers hide the curve from the first choice, so choose again without them. Begin with
        # a cubic at least, as a flat line would clip a steep end along with them.
        degrees = max(degrees, 3) if isinstance(degrees, int) else np.maximum(degrees, 3)
        for _ in range(_MOST_CHOICES):
            _, inliers = fit_clipped(
                data, degrees, Plan.of(data, degrees, options, workers), limits
            )
            before, degrees = degrees, _choose(inliers, least, workers)
            if np.array_equal(before, degrees):
                break
    if capped := np.count_nonzero(degrees == HIGHEST):
        which = f" for {capped} series" if data.shape else ""
        warn(
            f'degree="auto" chose {HIGHEST}, the highest that it tries{which}. A higher degree may '
            "fit better: use cross_validate with a larger max_degree."
        )
    return degrees


def _choose(data: Data, least: int, workers: int | None) -> Degrees:
    highest = integer(max(HIGHEST, least), "degree", 0, MAX_DEGREE)
    request = make_request(Search(highest, rule="1se", min_degree=least), leave_one_out=True)
    require_memory(64 * data.count, f"{data.count:,} fits", "Fit the batch in parts.")
    degrees = np.empty(data.count, np.int64)
    for start in range(0, data.count, _SERIES_AT_A_TIME):
        series = np.arange(start, min(start + _SERIES_AT_A_TIME, data.count))
        part = data.subset(series) if data.count > len(series) else data
        scores = validate_batch(part, pairs_by_length(part, "loo"), request, workers)
        degrees[series] = scores.winners[:, -1]
    degrees = np.maximum(degrees, least)  # With too few points to leave one out, try the simplest.
    return degrees if data.shape else int(degrees[0])
