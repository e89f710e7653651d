"""What cross-validation, sweeps and the automatic degree ask of the validating driver."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._digits import warn_of_lost_digits
from fastpoly._inputs.data import Data
from fastpoly._inputs.options import BASES, Search
from fastpoly._routes.validating import validate_batch
from fastpoly.folds import Pair, resolve
from fastpoly.kernels import tally
from fastpoly.kernels.form import NEWTON
from fastpoly.kernels.score import METRICS, Request

_NO_ROWS = np.empty(0, np.int64)


def is_leave_one_out(folds: Any) -> bool:
    return isinstance(folds, str) and folds == "loo"


def pairs_for(folds: Any, n: int, ragged: bool = False) -> list[Pair]:
    if is_leave_one_out(folds):
        rows = np.arange(n, dtype=np.int64)
        return [(rows, rows)]
    return resolve(folds, n, ragged=ragged) or [(_NO_ROWS, _NO_ROWS)]


def pairs_by_length(data: Data, folds: Any) -> dict[int, list[Pair]]:
    if data.groups is None:
        return {data.n: pairs_for(folds, data.n)}
    return {n: pairs_for(folds, n, ragged=True) for n in np.unique(data.lengths).tolist()}


def make_request(search: Search, folds: int = 1, leave_one_out: bool = False) -> Request:
    metrics, careful = search.metrics, search.rule == "1se"
    pointwise = careful and folds == 1
    last_kind = (
        tally.RELATIVE
        if "are" in metrics
        else tally.ABSOLUTE
        if "mae" in metrics
        else tally.SHRUNK_SQUARES
    )
    return Request(
        terms=search.max_degree + 1,
        basis=search.basis,
        metrics=np.array([METRICS.index(name) for name in metrics], np.int64),
        kinds=tally.KINDS if pointwise else last_kind + 1,
        loss={"mae": tally.ABSOLUTE_LOSS, "are": tally.RELATIVE_LOSS}.get(
            metrics[0], tally.SQUARED_LOSS
        ),
        described=pointwise or not {"mse", "rmse", "mae"}.issuperset(metrics),
        min_degree=search.min_degree,
        one_standard_error=careful,
        leave_one_out=leave_one_out,
    )


def no_winner(search: Search) -> str:
    return (
        f"A degree from {search.min_degree} up needs a finite test {search.metrics[0]} on every "
        "fold to win: enough distinct x to train on, test points, and no zero in the metric's "
        "denominator."
    )


def check_basis(
    data: Data, pairs: dict[int, list[Pair]], request: Request, workers: int | None
) -> None:
    """Warn if a fixed basis gives other errors than the default one does."""
    plain = make_request(Search(request.terms - 1), leave_one_out=request.leave_one_out)
    got, want = (
        validate_batch(data, pairs, plain._replace(basis=basis), workers).values
        for basis in (request.basis, NEWTON)
    )
    spread: NDArray = np.fmax.reduce(want[0, :, :: request.terms], axis=1)  # Degree 0 leaves sd(y).
    warn_of_lost_digits(BASES[request.basis], got, want, spread[:, None])
