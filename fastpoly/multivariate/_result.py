"""What `fastpoly.multivariate.fit` returns."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._archive import Path, write_archive
from fastpoly._arrays import Floats
from fastpoly._model import report
from fastpoly._status import Status
from fastpoly._text import counted, table
from fastpoly.multivariate._model import Model, pack

if TYPE_CHECKING:
    from pandas import DataFrame

PerSeries = Any  # An array of the batch's shape, or a plain scalar for one series.


class MultivariateFit:
    """One fitted polynomial in several inputs, or a batch of them. Call it to predict.

    >>> X = [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1]]
    >>> model = fp.multivariate.fit(X, [1, 2, 5, 1, 3, 7], 2)
    >>> model([[3, 0], [3, 1]]).round(12)
    array([10., 13.])
    >>> model.terms
    ['1', 'x0', 'x1', 'x0^2', 'x0 x1', 'x1^2']
    >>> model.powers[model.dropped], model.coef[model.dropped]
    (array([[0, 2]]), array([0.]))
    """

    groups = None  # As for a one-input batch, which lets the two share their reports.

    def __init__(self, model: Model) -> None:
        self._model, self._found = model, model.solutions

    def __call__(self, X_new: Any) -> Any:
        """Predictions, of shape `B + (m,)`. A gap or an unknown category gives NaN.

        >>> fp.multivariate.fit([[0, 0], [1, 0], [0, 1]], [1, 3, 4], 1)([[1, 1]]).round(12)
        array([6.])
        """
        return self._model.predict(X_new)

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.inputs), 'input')}, {counted(self._model.terms.size, 'term')}"
        return f"{report.headline(self)} ({sizes})"

    def _shaped(self, rows: NDArray) -> Any:
        values = rows.reshape(self.shape + rows.shape[1:])
        return values if values.ndim else values.item()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape B of the batch, which is () for one series."""
        return self._model.shape

    @property
    def inputs(self) -> list[str]:
        """The names of the columns of X, or x0, x1 and so on."""
        return [one.name for one in self._model.inputs.each]

    @property
    def categories(self) -> dict[str, list[Any]]:
        """The sorted categories of each input that has them. The first is the baseline."""
        each = self._model.inputs.each
        return {one.name: list(one.categories) for one in each if one.categories is not None}

    @property
    def features(self) -> list[str]:
        """The columns of `powers`: the inputs, with indicators in place of categories."""
        return self._model.inputs.features

    @property
    def names(self) -> dict[str, str]:
        """The name of `y`, if it brought one."""
        return dict(self._model.names)

    def named(self, *, y: str) -> "MultivariateFit":
        """The same fit, with a name for `y`. The inputs keep those of their columns.

        >>> fp.multivariate.fit([[0, 0], [1, 0], [0, 1]], [1, 3, 4], 1).named(y="yield").names
        {'y': 'yield'}
        """
        return MultivariateFit(self._model._replace(names={"y": str(y)}))

    @property
    def terms(self) -> list[str]:
        """The name of each coefficient's term."""
        return self._model.terms.names(self.features)

    @property
    def powers(self) -> NDArray[np.int64]:
        """Each coefficient's exponents, as scikit-learn's `PolynomialFeatures.powers_`."""
        return self._model.terms.powers.copy()

    @property
    def dropped(self) -> list[int]:
        """The positions of the terms that no series can tell from earlier ones."""
        return np.flatnonzero(~self._found.kept.any(0)).tolist()

    @property
    def coef(self) -> Floats:
        """Coefficients of the monomials of the inputs as given, and 0 for a dropped term."""
        return self._shaped(self._found.coef)

    @property
    def stderr(self) -> Floats:
        """The standard errors of `coef`: NaN for a dropped term, and at `dof` 0."""
        return self._shaped(self._found.stderr)

    @property
    def degree(self) -> PerSeries:
        """The total degree."""
        return self._shaped(self._found.degrees)

    @property
    def status(self) -> PerSeries:
        """`Status.OK`, or why a series has no fit."""
        statuses = self._shaped(self._found.statuses)
        return statuses if self.shape else Status(statuses)

    @property
    def n_used(self) -> PerSeries:
        """The number of points that were not missing."""
        return self._shaped(self._found.n_used)

    @property
    def dof(self) -> PerSeries:
        """Points less the terms kept, or 0 where there is no fit."""
        found = self._found
        return self._shaped(np.where(found.statuses, 0, found.n_used - found.kept.sum(1)))

    @property
    def rss(self) -> PerSeries:
        """The weighted sum of squared residuals."""
        return self._shaped(self._found.rss)

    @property
    def residual_std(self) -> PerSeries:
        """sqrt(rss / dof)."""
        return self._shaped(self._found.residual_std)

    @property
    def r2(self) -> PerSeries:
        """The share of y's variance that the fit explains, or NaN if y is constant."""
        return self._shaped(self._found.r2)

    def summary(self) -> str:
        """A table of one fit's coefficients, or of a batch's first fits.

        >>> X = {"a": [0, 1, 0, 1], "b": [0, 0, 1, 1]}
        >>> print(fp.multivariate.fit(X, [1, 2, 3, 6], 1).summary())
        Degree 1 fit to 4 points: r2 0.928571, residual_std 1 (2 inputs, 3 terms)
        term  coef    stderr
           1   0.5  0.866025
           a     2         1
           b     3         1
        """
        if self.shape:
            return report.summary(self)
        errors = np.where(self._found.kept[0], self.stderr.astype(object), "dropped")
        rows = list(zip(self.terms, self.coef.tolist(), errors, strict=True))
        origins = "".join(
            f"\n{one.name!r} is in days from {one.coordinate.origin}"
            for one in self._model.inputs.each
            if one.coordinate.kind != "numbers"
        )
        return f"{self!r}\n{table(['term', 'coef', 'stderr'], rows)}{origins}"

    def to_frame(self) -> "DataFrame":
        """A row for each series. `coef_k` and `stderr_k` belong to `terms[k]`.

        >>> model = fp.multivariate.fit([[0, 0], [1, 0], [0, 1]], [[1, 3, 4], [0, 1, 2]], 1)
        >>> model.to_frame()[["series", "coef_1", "coef_2"]]
           series  coef_1  coef_2
        0       0     2.0     3.0
        1       1     1.0     2.0
        """
        return report.frame(self)

    def save(self, path: Path) -> None:
        """Write a file, at exactly this path, that `fastpoly.load` reads.

        >>> fp.multivariate.fit([[0, 0], [1, 0], [0, 1]], [1, 3, 4], 1).save(folder / "plane.model")
        >>> round(fp.load(folder / "plane.model")([1, 1]), 12)
        6.0
        """
        write_archive(path, "multivariate", *pack(self._model))
