"""Room for what cross-validation reports."""

import numpy as np
from numpy.typing import NDArray

from fastpoly._limits import require_memory
from fastpoly.kernels.score import Request, Scores


def empty_scores(count: int, folds: int, request: Request) -> Scores:
    shape = (2 * len(request.metrics), count, folds * request.terms)
    require_memory(
        8 * (shape[0] * shape[2] + request.terms + 2 * folds) * count
        + 256 * request.kinds * shape[2],
        f"The errors of {count:,} series on {folds:,} folds at {request.terms} degrees",
        "Work on the batch in parts, or ask for fewer folds, degrees or metrics.",
    )
    return Scores(
        np.empty(shape),
        np.empty((count, request.terms)),
        np.empty((count, folds + 1)),
        np.empty(count, np.int8),
    )


def part_of(scores: Scores, span: slice) -> Scores:
    return Scores(
        scores.values[:, span], scores.score[span], scores.winners[span], scores.statuses[span]
    )


def put_scores(scores: Scores, series: NDArray[np.int64], part: Scores) -> None:
    """Copy in the scores of some series, which may have had fewer folds."""
    scores.values[:, series, : part.values.shape[2]] = part.values
    scores.values[:, series, part.values.shape[2] :] = np.nan
    scores.winners[series] = -1
    scores.winners[series, : part.winners.shape[1] - 1] = part.winners[:, :-1]
    scores.winners[series, -1], scores.score[series] = part.winners[:, -1], part.score
    scores.statuses[series] = part.statuses
