"""What `fastpoly.fit` returns."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike, NDArray

from fastpoly._archive import Path, write_archive
from fastpoly._arrays import Floats
from fastpoly._inputs.options import Metric, choice, integer
from fastpoly._inputs.series import read_names
from fastpoly._model import bases, calculus, conversion, report, scoring, storage, uncertainty
from fastpoly._model.evaluation import at_new_x
from fastpoly._model.formula import formula
from fastpoly._model.model import Model
from fastpoly._routes.form import Form
from fastpoly._status import Status
from fastpoly.kernels.form import RESIDUAL_NORM, ROOT_SCALE, TOTAL_NORM

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

PerSeries = Any  # An array of the batch's shape, or a plain scalar for one series.

_ROLES = ("x", "y", "groups")


class Fit:
    """One fitted polynomial, or a batch of them. Call it to predict.

    >>> line = fp.fit([10, 20, 30], [21, 41, 61], 1)
    >>> line.coef, line(40)
    (array([1., 2.]), 81.0)
    """

    _record: Floats

    def __init__(self, model: Model) -> None:
        self._model = model

    @classmethod
    def _of_record(cls, record: Floats, terms: int) -> "Fit":
        """For one small series, where building the model would take as long as the fit."""
        fit = cls.__new__(cls)
        fit._record, fit.coef = record, record[-terms:]
        return fit

    @cached_property
    def _model(self) -> Model:
        return Model(Form.of_record(self._record, len(self.coef)))

    def __call__(self, x_new: ArrayLike, *, groups: ArrayLike | None = None) -> Any:
        """Predictions: `B + x_new.shape`, or one for each row with `groups`.

        >>> fp.fit([0, 1], [[0, 1], [0, 2]], 1)([2, 3])
        array([[2., 3.],
               [4., 6.]])
        """
        return at_new_x(self._model, x_new, groups)

    def __repr__(self) -> str:
        return report.headline(self)

    def __getitem__(self, index: Any) -> "Fit":
        """The fits at some positions of the batch.

        >>> fp.fit([0, 1], [[0, 1], [0, 2]], 1)[-1].coef
        array([0., 2.])
        """
        return Fit(self._model.take(index))

    def group(self, label: Any) -> "Fit":
        """The fit of one group.

        >>> fp.fit([0, 1, 0, 1], [0, 1, 0, 3], 1, groups=["a", "a", "b", "b"]).group("b").coef
        array([0., 3.])
        """
        return self[self._model.position_of(label)]

    def named(self, **names: str) -> "Fit":
        """The same fit, with names for `x`, `y` or `groups`. pandas columns bring their own.

        >>> fp.fit([0, 1], [0, 3], 1).named(x="hours").names
        {'x': 'hours'}
        """
        added = {choice(role, "A role", _ROLES): str(name) for role, name in names.items()}
        return Fit(replace(self._model, names=self.names | added))

    @property
    def names(self) -> dict[str, str]:
        """The known names of `x`, `y` and `groups`. They label plots, and are saved."""
        return dict(self._model.names)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape B of the batch, which is () for one series."""
        return self._model.shape

    @property
    def groups(self) -> NDArray | None:
        """The sorted labels of a long table."""
        return self._model.labels

    @property
    def origin(self) -> Any:
        """The x that powers count from: the earliest of datetimes, and otherwise zero."""
        return self._model.coordinate.origin

    @property
    def time_unit(self) -> str | None:
        """The unit that coefficients are per, if x is times."""
        coordinate = self._model.coordinate
        return None if coordinate.kind == "numbers" else coordinate.time_unit

    @property
    def kept(self) -> NDArray[np.bool_] | None:
        """After `clip`, which points of y the fit used."""
        return self._model.kept

    @cached_property
    def coef(self) -> Floats:
        """Coefficients of the powers of x, lowest first."""
        return self._model.shaped(bases.powers(self._model))

    @cached_property
    def chebyshev(self) -> Floats:
        """Coefficients of Chebyshev's polynomials on `domain`."""
        return self._model.shaped(bases.classical(self._model, chebvander))

    @cached_property
    def legendre(self) -> Floats:
        """Coefficients of Legendre's polynomials on `domain`."""
        return self._model.shaped(bases.classical(self._model, legvander))

    @cached_property
    def domain(self) -> Floats:
        """The lowest and highest x used. Times count in `time_unit` from `origin`."""
        return self._model.shaped(self._model.coordinate.in_units(self._model.bounds))

    @cached_property
    def degree(self) -> PerSeries:
        """The degree of each fit."""
        return self._model.shaped(self._model.form.degrees.copy())

    @cached_property
    def status(self) -> PerSeries:
        """`Status.OK`, or why a series has no fit."""
        statuses = self._model.form.statuses
        return self._model.shaped(statuses.copy()) if self.shape else Status(statuses[0])

    @cached_property
    def n_used(self) -> PerSeries:
        """The number of points that were neither missing nor clipped."""
        return self._model.shaped(self._model.counts)

    @cached_property
    def dof(self) -> PerSeries:
        """Points less free coefficients, or 0 where there is no fit."""
        return self._model.shaped(self._model.dof)

    @cached_property
    def rss(self) -> PerSeries:
        """The weighted sum of squared residuals."""
        form = self._model.form
        with np.errstate(over="ignore"):
            norms = form.solutions[:, RESIDUAL_NORM] / form.header(ROOT_SCALE)
            return self._model.shaped(norms**2)

    @cached_property
    def residual_std(self) -> PerSeries:
        """sqrt(rss / dof), or NaN where `dof` is 0."""
        model = self._model
        with np.errstate(over="ignore"):
            return model.shaped(model.scaled_noise / model.form.header(ROOT_SCALE))

    @cached_property
    def r2(self) -> PerSeries:
        """The share of y's variance that the fit explains, or NaN if y is constant."""
        residual, total = self._model.form.solutions[:, [RESIDUAL_NORM, TOTAL_NORM]].T
        with np.errstate(all="ignore"):
            return self._model.shaped(np.where(total > 0, 1 - (residual / total) ** 2, np.nan))

    @cached_property
    def stderr(self) -> Floats:
        """The standard errors of `coef`."""
        return self._model.shaped(uncertainty.standard_errors(self._model))

    @cached_property
    def cov(self) -> Floats:
        """The covariance matrix of `coef`."""
        return self._model.shaped(uncertainty.covariances(self._model))

    @cached_property
    def pvalue(self) -> Floats:
        """The two-sided p-values of `coef`."""
        flat = (part.reshape(-1, self._model.form.terms) for part in (self.coef, self.stderr))
        return self._model.shaped(uncertainty.p_values(self._model, *flat))

    def interval(
        self,
        x_new: ArrayLike,
        level: float = 0.95,
        kind: Literal["confidence", "prediction"] = "confidence",
        *,
        weights: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> tuple[Any, Any]:
        """Lower and upper bounds for the curve, or for new points with their noise.

        >>> np.round(fp.fit([0, 1, 2, 3], [0, 1, 1, 3], 1).interval(1.5), 2)
        array([-0.02,  2.52])
        """
        return uncertainty.interval(self._model, x_new, level, kind, weights, sigma, groups)

    def residuals(self, x: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Floats:
        """y less the fit, with the shape and gaps of y.

        >>> fp.fit([0, 1], [0, 2], 1).residuals([0, 1, 2], [1, None, 4])
        array([ 1., nan,  0.])
        """
        data = scoring.read_like(self._model, x, y, None, None, groups)
        return data.like_y(scoring.residual_table(self._model, data))

    def score(
        self,
        x: ArrayLike,
        y: ArrayLike,
        metric: Metric = "r2",
        *,
        weights: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> PerSeries:
        """One of the metrics of `cross_validate`, on these points.

        >>> fp.fit([0, 1], [0, 2], 1).score([2, 3], [5, 9], "mae")
        2.0
        """
        data = scoring.read_like(self._model, x, y, weights, sigma, groups)
        return self._model.shaped(scoring.scores(self._model, data, metric))

    def deriv(self, order: int = 1) -> "Derivative":
        """The derivative, which is called like the fit.

        >>> fp.fit([0, 1, 2], [0, 1, 4], 2).deriv()(3)
        6.0
        """
        return Derivative(self._model, 0).deriv(order)

    def integrate(self, a: ArrayLike, b: ArrayLike) -> PerSeries:
        """The integral from a to b.

        >>> round(fp.fit([0, 1, 2], [0, 1, 4], 2).integrate(0, 3), 12)
        9.0
        """
        return calculus.integrate(self._model, a, b)

    def roots(self, value: float = 0) -> NDArray:
        """Each x of the domain where one fit equals the value, in order.

        >>> fp.fit([-3, 0, 3], [9, 0, 9], 2).roots(4).round(12)
        array([-2.,  2.])
        """
        return calculus.roots(self._model, value)

    def inverse(
        self, y_new: ArrayLike, sigma: ArrayLike = 0, bounds: ArrayLike | None = None
    ) -> tuple[Any, Any]:
        """The x of each reading, and its standard error. `sigma` is the readings' own noise.

        >>> np.round(fp.fit([0, 1, 2], [0, 2, 4], 1).inverse(3, sigma=0.2), 12)
        array([1.5, 0.1])
        """
        return calculus.inverse(self._model, y_new, sigma, bounds)

    def to_numpy(self, kind: type = Chebyshev) -> Any:
        """One fit as a `numpy.polynomial` series.

        >>> fp.fit([0, 1, 2], [1, 3, 5], 1).to_numpy(np.polynomial.Polynomial).coef
        array([1., 2.])
        """
        return conversion.to_numpy(self._model, kind)

    def formula(self, language: Literal["python", "c", "excel"], variable: str = "x") -> str:
        """One fit as a nested expression that keeps its digits, unlike one made from `coef`.

        >>> fp.fit([0, 1], [1, 3], 1).formula("python")
        '3.0 + (x - 1.0) * 1.0 * 2.0'
        """
        return formula(self._model, language, variable)

    def summary(self) -> str:
        """A table of one fit's coefficients, or of a batch's first fits.

        >>> print(fp.fit([0, 1, 2, 3], [0, 1, 1, 3], 1).summary())
        Degree 1 fit to 4 points: r2 0.852632, residual_std 0.591608
        term  coef    stderr     pvalue
           1  -0.1  0.494975   0.858579
           x   0.9  0.264575  0.0766195
        """
        return report.summary(self)

    def to_frame(self) -> "DataFrame":
        """A row for each series.

        >>> fp.fit([0, 1], [[0, 1], [1, 3]], 1).to_frame()[["series", "coef_0", "coef_1"]]
           series  coef_0  coef_1
        0       0     0.0     1.0
        1       1     1.0     2.0
        """
        return report.frame(self)

    def plot(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the data, the curve and its confidence band.

        >>> fp.fit([0, 1, 2], [0, 1, 3], 1).plot([0, 1, 2], [0, 1, 3]).get_xlabel()
        'x'
        """
        from fastpoly._plots.fits import plot_fit

        data = scoring.read_like(self._model, x, y, None, None, groups)
        return plot_fit(self, data, read_names(x, y, groups) | self.names, ax)

    def save(self, path: Path) -> None:
        """Write a file, at exactly this path, that `fastpoly.load` reads.

        >>> fp.fit([0, 1], [1, 3], 1).save(folder / "line.model")
        """
        write_archive(path, "fit", *storage.pack(self._model))


class Derivative:
    """A derivative of a fit, per `time_unit` if x is times.

    >>> fp.fit([0, 1, 2], [0, 1, 4], 2).deriv().deriv()(7)
    2.0
    """

    def __init__(self, model: Model, order: int) -> None:
        self._model, self.order = model, order

    def __call__(self, x_new: ArrayLike, *, groups: ArrayLike | None = None) -> Any:
        vanishing = self._model.form.terms  # From this order on, every derivative is zero.
        return at_new_x(self._model, x_new, groups, min(self.order, vanishing))

    def __repr__(self) -> str:
        return f"Derivative {self.order} of: {Fit(self._model)!r}"

    def deriv(self, order: int = 1) -> "Derivative":
        """A further derivative.

        >>> fp.fit([0, 1, 2], [0, 1, 4], 2).deriv().deriv(2).order
        3
        """
        return Derivative(self._model, self.order + integer(order, "order", 0))
