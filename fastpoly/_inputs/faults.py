"""Statuses, put into words: an error for one series or the whole batch, or else one warning."""

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import Data, Rows
from fastpoly._inputs.series import CommonRows
from fastpoly._status import Status, warn
from fastpoly.kernels.tiles import SIGMAS, UNWEIGHTED

_REASONS = {
    Status.TOO_FEW_POINTS: "too few points",
    Status.NOT_FINITE: "an infinite value",
    Status.BAD_WEIGHT: "a negative or infinite weight",
}
_SMALLEST_SIGMA = 1 / np.finfo(float).max
_FIXES = {
    "x": "Replace it with NaN to drop its point.",
    "y": "Replace it with NaN to drop its point.",
    "weights": "Weights must be finite and not negative; 0 drops a point.",
    "sigma": "Standard deviations must be positive; NaN drops a point.",
}


def report_faults(
    data: Data,
    statuses: NDArray[np.int8],
    degree: int,
    pinned: NDArray | tuple = (),
    otherwise: str = "",
) -> None:
    """Raise or warn if any series has a status.

    `degree` is the least that each had to support, helped by the `pinned` x. `otherwise` explains
    how sound data can give no result, and makes that a warning for a single series too.
    """
    if not statuses.any():
        return
    raise_for_common_faults(data, degree, pinned)
    if data.shape:
        warn_of_statuses(statuses, f"See .status. {otherwise}")
    elif otherwise:
        warn(otherwise)
    elif statuses[0] == Status.NOT_FINITE:
        raise ValueError("y is so large that the fit overflows float64. Divide it by 1e10.")
    else:
        raise ValueError(
            f"The x lie too close together, or the weights too far apart, for degree {degree} in "
            "float64. Lower the degree, or rescale them."
        )


def warn_of_statuses(statuses: NDArray[np.int8], advice: str) -> None:
    counts = np.bincount(statuses, minlength=len(Status))
    reasons = ", ".join(
        f"{counts[status]:,} with {reason} ({status.name})"
        for status, reason in _REASONS.items()
        if counts[status]
    )
    failed = np.count_nonzero(statuses)
    warn(f"{failed:,} of {len(statuses):,} series have no result: {reasons}. {advice}".strip())


def raise_for_common_faults(data: Data, degree: int = 0, pinned: NDArray | tuple = ()) -> None:
    """Raise for the first fault in those arguments that every series has in common."""
    common = _common_arguments(data)
    present = np.True_
    for name, values in common.items():
        weightless = {"weights": 0, "sigma": np.inf}.get(name, np.nan)
        present = present & ~np.isnan(values) & (values != weightless)
    for name, values in common.items():
        lowest = {"weights": 0, "sigma": _SMALLEST_SIGMA}.get(name, -np.inf)
        if (wrong := present & (np.isinf(values) | (values < lowest))).any():
            index = int(wrong.argmax())
            raise ValueError(f"{name}[{index}] is {_describe(values[index])}. {_FIXES[name]}")
    if "x" in common:
        _require_support(common["x"][present], degree, pinned)


def _common_arguments(data: Data) -> dict[str, NDArray[np.float64]]:
    def is_common(rows: Rows) -> bool:
        return rows.shared if data.count > 1 else isinstance(rows, CommonRows) or not data.shape

    if data.groups is not None:
        return {}
    chunk, common = data.read(data.place(slice(0, 1))), {}
    if data.weighting != UNWEIGHTED and data.w is not None and is_common(data.w):
        common["sigma" if data.weighting == SIGMAS else "weights"] = chunk.w[0]
    if is_common(data.x):
        common["x"] = chunk.x[0]
    if not data.shape:
        common["y"] = chunk.y[0]
    return common


def _describe(value: float) -> str:
    if value == 0:
        return "zero"
    return f"{'infinite' if np.isinf(value) else 'negative' if value < 0 else 'tiny'} ({value:g})"


def _require_support(x: NDArray[np.float64], degree: int, pinned: NDArray | tuple) -> None:
    if not len(x):
        raise ValueError(
            "There are no points: each is missing or has weight 0. Check x, y and the weights."
        )
    if float(x.max()) - float(x.min()) == np.inf:
        raise ValueError("The range of x is too wide for float64. Divide x by 4.")
    if (distinct := len(np.union1d(x, pinned))) <= degree:
        which = "distinct x, with those of through," if len(pinned) else "distinct x"
        raise ValueError(
            f"{distinct} {which} allow degree {distinct - 1} at most, not {degree}. "
            "Lower the degree, or add points at other x."
        )
