"""Statuses, put into words: an error for one series or the whole batch, or else one warning."""

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import Data
from fastpoly._status import Status, warn
from fastpoly.kernels.tiles import SIGMAS, UNWEIGHTED, Chunk

_REASONS = {
    Status.TOO_FEW_POINTS: "too few points",
    Status.NOT_FINITE: "an infinite value",
    Status.BAD_WEIGHT: "a negative or infinite weight",
}


def report_faults(
    data: Data,
    statuses: NDArray[np.int8],
    degree: int,
    pinned: NDArray | tuple = (),
    otherwise: str = "",
) -> None:
    """`degree` is the least that a series had to support. `otherwise` explains any other failure."""
    if not statuses.any():
        return
    single = not data.shape
    if single or (data.groups is None and (data.x.shared or data.w is not None)):
        chunk = data.read(data.place(slice(0, 1)))
        shared = (single or data.x.shared, single, single or (data.w is not None and data.w.shared))
        if data.count > 1 or single:
            _raise_for(chunk, shared, degree, pinned)
    if single:
        warn(otherwise or f"This series has {_REASONS[Status(statuses[0])]}.")
        return
    counts = {status: np.count_nonzero(statuses == status) for status in _REASONS}
    reasons = ", ".join(
        f"{count} with {_REASONS[s]} ({s.name})" for s, count in counts.items() if count
    )
    warn(
        f"{sum(counts.values())} of {len(statuses)} series have no result: {reasons}. See .status. {otherwise}".strip()
    )


def _raise_for(
    chunk: Chunk, judged: tuple[bool, bool, bool], degree: int, pinned: NDArray | tuple
) -> None:
    """Raise for the first fault in those of the first series' x, y and weights that are `judged`."""
    judge_x, judge_y, judge_w = judged[0], judged[1], judged[2] and chunk.weighting != UNWEIGHTED
    x, y, w = chunk.x[0], chunk.y[0], chunk.w[0]
    present = np.ones(len(y), bool)
    for values, counts in ((x, judge_x), (y, judge_y), (w, judge_w)):
        if counts:
            present &= ~np.isnan(values)
    if judge_w and chunk.weighting == SIGMAS:
        present &= ~np.isinf(w)
        _refuse(
            present & ~(w > 1e-308),
            "sigma",
            w,
            "Standard deviations must be positive; NaN drops a point.",
        )
    elif judge_w:
        present &= w != 0
        _refuse(
            present & ((w < 0) | np.isinf(w)),
            "weights",
            w,
            "Weights must be finite and not negative; 0 drops a point.",
        )
    for name, values, counts in (("x", x, judge_x), ("y", y, judge_y)):
        if counts:
            _refuse(
                present & np.isinf(values),
                name,
                values,
                "Replace each infinite value with NaN to drop its point.",
            )
    if not judge_x:
        return
    if not present.any():
        raise ValueError(
            "There are no points to fit: each is missing or has weight 0. Check x, y and the weights."
        )
    if float(x[present].max()) - float(x[present].min()) == np.inf:
        raise ValueError("The range of x is too wide for float64. Divide x by 4.")
    distinct = len(np.union1d(x[present], pinned))
    if distinct <= degree:
        raise ValueError(
            f"{distinct} distinct x{', with those of through,' if len(pinned) else ''} allow degree "
            f"{distinct - 1} at most, not {degree}. Lower the degree, or add points at other x."
        )


def _refuse(wrong: NDArray[np.bool_], name: str, values: NDArray, fix: str) -> None:
    if wrong.any():
        index = int(wrong.argmax())
        sort = (
            "infinite" if np.isinf(values[index]) else "negative" if values[index] < 0 else "zero"
        )
        raise ValueError(f"{name}[{index}] is {sort} ({values[index]:g}). {fix}")
