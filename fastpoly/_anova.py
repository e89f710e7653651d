"""`fastpoly.anova`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.data import Data
from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.options import Basis, choice, read_search, read_workers
from fastpoly._inputs.series import read_series
from fastpoly._limits import require_memory
from fastpoly._routes.choosing import check_basis, make_request
from fastpoly._routes.long import PIECE, LongSeries
from fastpoly._routes.validating import validate_batch
from fastpoly._status import Status
from fastpoly._text import counted, series_names, table
from fastpoly._threads import run, spans
from fastpoly.kernels.form import EPSILON, NEWTON
from fastpoly.kernels.score import TRAIN
from fastpoly.kernels.tiles import Chunk
from fastpoly.kernels.weighing import weigh_series

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = ("rss", "aic", "aicc", "bic", "f", "p")


@dataclass(frozen=True, repr=False, eq=False)
class Anova:
    """Nested fits compared as R compares them. Each figure has shape `B + (max_degree + 1,)`.

    >>> fp.anova([0, 1, 2, 3], [0, 1, 1, 3], 1).rss.round(12)
    array([4.75, 0.7 ])
    """

    rss: Floats
    aic: Floats
    aicc: Floats
    bic: Floats
    f: Floats
    p: Floats
    n_used: Any
    status: Any
    groups: NDArray | None
    _exact: NDArray[np.bool_]  # Where the residuals are only rounding.

    def __repr__(self) -> str:
        if self.rss.ndim > 1:
            series = counted(self.n_used.size, "series")
            return f"Nested fits of {series}, to degree {self.rss.shape[-1] - 1}"
        columns = [getattr(self, name).tolist() for name in _COLUMNS]
        return table(["degree", *_COLUMNS], list(zip(range(len(self.rss)), *columns, strict=True)))

    def best_degree(self, criterion: Literal["aic", "aicc", "bic"] = "bic") -> Any:
        """The degree with the lowest criterion, among those that leave a residual; else -1.

        >>> fp.anova(range(9), [k**3 for k in range(9)], 6).best_degree("aic")
        3
        """
        values = getattr(self, choice(criterion, "criterion", _COLUMNS[1:4]))
        terms = np.arange(values.shape[-1]) + 1
        usable = ~np.isnan(values) & (terms < np.expand_dims(self.n_used, -1))
        ranks = np.where(usable, np.where(self._exact, -np.inf, values), np.inf)
        best = np.where(usable.any(-1), ranks.argmin(-1), -1)
        return best if best.ndim else int(best)

    def to_frame(self) -> "DataFrame":
        """A row for each series and degree.

        >>> fp.anova([0, 1, 2, 3], [0, 1, 1, 3], 1).to_frame().shape
        (2, 8)
        """
        import pandas as pd

        count = np.size(self.n_used)
        series, degree = np.indices((count, self.rss.shape[-1])).reshape(2, -1)
        figures = {name: getattr(self, name).ravel() for name in _COLUMNS}
        return pd.DataFrame(
            {"series": series_names(self.groups, count)[series], "degree": degree, **figures}
        )


def anova(
    x: ArrayLike,
    y: ArrayLike,
    max_degree: int = 19,
    *,
    weights: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    axis: int = -1,
    groups: ArrayLike | None = None,
    basis: Basis = "auto",
    time_unit: str = "D",
    workers: int | None = None,
) -> Anova:
    """Compare degrees without folds, as R's `anova`, `AIC` and `BIC` compare nested `lm` fits.

    >>> fp.anova([0, 1, 2, 3], [0, 1, 1, 3], 1).f.round(4)
    array([    nan, 11.5714])
    """
    request = make_request(read_search(max_degree, ("rmse",), "min", 0, basis))
    data = read_series(x, y, weights, sigma, axis, groups, time_unit)
    workers = read_workers(workers)
    require_memory(
        100 * data.count * request.terms,
        f"Comparing {request.terms} degrees for {data.count:,} series",
        "Work on the batch in parts, or lower max_degree.",
    )
    lengths = [data.n] if data.groups is None else np.unique(data.lengths).tolist()
    pairs = {n: [(np.arange(n, dtype=np.int64), np.empty(0, np.int64))] for n in lengths}
    scores = validate_batch(data, pairs, request, workers)
    rms, statuses = scores.values[TRAIN], scores.statuses
    statuses[~np.isnan(rms[:, 0])] = Status.OK  # With no test points, no degree could win.
    report_faults(data, statuses, 0)
    if request.basis != NEWTON:
        check_basis(data, pairs, request, workers)

    n, root_weight, log_weights, peak = _weigh(data, workers).T[..., None]
    terms = np.arange(request.terms) + 1
    with np.errstate(all="ignore"):
        exact = rms <= 1e-12 * rms[:, :1] + 4 * EPSILON * peak
        norm = np.where(n > terms, rms * root_weight, rms * 0)
        criteria = _criteria(norm, n, log_weights, terms + 1)
        figures = [norm**2, *criteria, *_f_tests(norm, n - terms, workers)]
    shape = data.shape
    return Anova(
        **{
            name: figure.reshape(*shape, request.terms)
            for name, figure in zip(_COLUMNS, figures, strict=True)
        },
        n_used=n.astype(np.int64).reshape(shape) if shape else int(n[0, 0]),
        status=statuses.reshape(shape) if shape else Status(statuses[0]),
        groups=data.labels,
        _exact=exact.reshape(*shape, request.terms),
    )


def _weigh(data: Data, workers: int | None) -> Floats:
    """Each series' count, root of its total weight, sum of log weights, and largest |y|."""
    out = np.empty((data.count, 4))
    if data.size <= PIECE * data.count:
        run(lambda s: weigh_series(data.read(data.place(s)), out[s]), data.spans(2), workers)
        return out
    for series, length in enumerate(data.lengths.tolist()):
        pieces = LongSeries(data, series, length, workers).map(_weigh_piece)
        counts, root_weights, log_weights, peaks = np.vstack(pieces).T
        peak = peaks[counts > 0].max(initial=0)
        out[series] = counts.sum(), np.hypot.reduce(root_weights), log_weights.sum(), peak
    return out


def _weigh_piece(chunk: Chunk) -> Floats:
    out = np.empty((1, 4))
    weigh_series(chunk, out)
    return out


def _criteria(norm: Floats, n: Floats, log_weights: Floats, k: NDArray) -> list[Floats]:
    """AIC, AICc and BIC for k parameters, which as in R include the variance."""
    deviance = n * (np.log(2 * np.pi / n) + 1 + 2 * np.log(norm)) - log_weights
    aic, spare = deviance + 2 * k, np.where(n > k + 1, n - k - 1, np.nan)
    return [aic, aic + 2 * k * (k + 1) / spare, deviance + np.log(n) * k]


def _f_tests(norm: Floats, dof: Floats, workers: int | None) -> tuple[Floats, Floats]:
    """Each term's gain, over the residual variance of the highest degree that has one."""
    from scipy.special import fdtrc

    highest = np.count_nonzero((dof > 0) & ~np.isnan(norm), axis=1)[:, None] - 1
    last_norm, last_dof = (np.take_along_axis(part, highest, 1) for part in (norm, dof))
    f, p = np.full_like(norm, np.nan), np.empty_like(norm)
    gains = -np.diff((norm / last_norm) ** 2)
    f[:, 1:] = np.maximum(gains, 0) * last_dof  # Rounding can make no gain a slight loss.

    def task(span: slice) -> None:
        fdtrc(1, last_dof[span], f[span], out=p[span])

    run(task, spans(len(f), 200 * f.shape[1]), workers)
    return f, p
