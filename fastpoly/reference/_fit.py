"""One exact fit, and the exact predictions of every degree."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
from numpy.typing import ArrayLike

from fastpoly._status import Status
from fastpoly.reference._bases import (
    Step,
    change_of_basis,
    classical_steps,
    condition_numbers,
    orthogonal_steps,
)
from fastpoly.reference._orthogonal import Term, fits_by_degree, orthogonalise, values_at
from fastpoly.reference._precision import (
    NAN,
    Context,
    Number,
    Numbers,
    context,
    into,
    is_number,
    plain,
    settle,
)
from fastpoly.reference._series import Series, exact, read_degree, read_series

_CONDITION_BITS = 44  # Its last step is in float64.


class Fit:
    """An exact fit. Its members mean what they do in `fastpoly.fit`'s result.

    >>> line = fit([0, 1, 2, 3], [0, 1, 1, 3], 1)
    >>> line
    Reference fit of degree 1 to 4 points on [0.0, 3.0]: rss 0.7, r2 0.852632
    >>> float(line(10)), float(line.cov[1, 1])
    (8.9, 0.07)
    """

    status = Status.OK

    def __init__(self, series: Series, degree: int) -> None:
        self._series = series
        self._terms_by_precision: dict[int, list[Term]] = {}
        self.degree = degree
        self.n_used = len(series)
        self.dof = self.n_used - degree - 1
        self.domain = np.array([min(series.x), max(series.x)])

    def __reduce__(self) -> tuple[type, tuple[Series, int]]:
        return Fit, (self._series, self.degree)  # Loading would round the cached members.

    def __repr__(self) -> str:
        low, high, rss, r2 = (mpmath.nstr(value) for value in (*self.domain, self.rss, self.r2))
        return (
            f"Reference fit of degree {self.degree} to {self.n_used} points "
            f"on [{low}, {high}]: rss {rss}, r2 {r2}"
        )

    def __call__(self, x_new: ArrayLike) -> Any:
        """Predictions in the shape of `x_new`, with NaN where it is missing or infinite.

        >>> float(fp.reference.fit([0, 1], [1, 3], 1)(2))
        5.0
        """
        return self._predict(x_new, self.degree)[()]

    def by_degree(self, x_new: ArrayLike) -> Numbers:
        """The predictions of this degree and all lower ones, a row for each from 0.

        >>> np.asarray(fit([0, 1], [1, 3], 1).by_degree(2), float)
        array([2., 5.])
        """
        return self._predict(x_new, slice(None))

    def condition(self, basis: str | Sequence[Step]) -> Numbers:
        """The weighted design matrix's 2-norm condition number at each degree, to 13 digits.

        `basis` is "power", "chebyshev", "legendre", or the steps of a three-term recurrence.

        >>> np.asarray(fit([-3, 3], [0, 0], 1).condition("power"), float).round(12)
        array([1., 3.])
        """

        def compute(ctx: Context) -> Numbers:
            if isinstance(basis, str):
                steps = classical_steps(ctx, basis, self.domain, self.degree)
                return condition_numbers(ctx, steps, self._terms(ctx))
            return condition_numbers(ctx, basis, self._terms(ctx))

        return plain(settle(compute, self._series.bits, 0, _CONDITION_BITS))

    @cached_property
    def coef(self) -> Numbers:
        """Coefficients of the powers of x, lowest first."""
        reach = max(abs(into(self._ctx, self.domain)))
        units = [self._ctx.convert(self._series.unit) / reach**k for k in range(self.degree + 1)]
        return self._coefficients("power", units)

    @cached_property
    def chebyshev(self) -> Numbers:
        """Coefficients of the Chebyshev polynomials on `domain`."""
        return self._coefficients("chebyshev", self._series.unit)

    @cached_property
    def legendre(self) -> Numbers:
        """Coefficients of the Legendre polynomials on `domain`."""
        return self._coefficients("legendre", self._series.unit)

    @cached_property
    def rss(self) -> Number:
        """The weighted sum of squared residuals."""
        x, y = self._series.x, self._series.y
        errors = self._settle(
            lambda ctx: _total(values_at(ctx, self._terms(ctx), x)) - y, self._series.unit
        )
        return plain(self._ctx.fdot(self._series.w, errors**2))

    @cached_property
    def residual_std(self) -> Number:
        """sqrt(rss / dof), or NaN where `dof` is 0."""
        return plain(self._ctx.sqrt(self._noise_variance))

    @cached_property
    def r2(self) -> Number:
        """The share of y's variance that the fit explains, or NaN for a constant y."""
        total = self._series.variance(self._ctx) * self._ctx.fsum(self._series.w)
        return plain((total - self.rss) / total) if total else NAN

    @cached_property
    def stderr(self) -> Numbers:
        """The standard errors of `coef`."""
        return plain(self._unscaled_stderr * self.residual_std)

    @cached_property
    def cov(self) -> Numbers:
        """The covariance of `coef`."""

        def inverse_gram(ctx: Context) -> Numbers:
            rows = self._orthonormal_coefficients(ctx)
            size = len(rows)
            inverse = np.empty((size, size), dtype=object)
            for i, j in zip(*np.tril_indices(size), strict=True):
                inverse[i, j] = inverse[j, i] = ctx.fdot(rows[i:, i], rows[i:, j])
            return inverse

        units = np.outer(self._unscaled_stderr, self._unscaled_stderr)
        return plain(self._settle(inverse_gram, units) * self._noise_variance)

    @property
    def _ctx(self) -> Context:
        return context(self._series.bits)

    @property
    def _noise_variance(self) -> Number:
        return self._ctx.convert(self.rss) / self.dof if self.dof else NAN

    @property
    def _unscaled_stderr(self) -> Numbers:
        def column_norms(ctx: Context) -> Numbers:
            columns = self._orthonormal_coefficients(ctx).T
            return np.array([ctx.sqrt(ctx.fdot(column, column)) for column in columns])

        return self._settle(column_norms, unit=0)

    def _settle(self, compute: Callable[[Context], Numbers], unit: Any) -> Numbers:
        return settle(compute, self._series.bits, unit)

    def _terms(self, ctx: Context) -> list[Term]:
        if ctx.prec not in self._terms_by_precision:
            expansion = orthogonalise(ctx, self._series, self.degree)
            self._terms_by_precision[ctx.prec] = [term for term, _ in expansion]
        return self._terms_by_precision[ctx.prec]

    def _predict(self, x_new: ArrayLike, degrees: int | slice) -> Numbers:
        x = exact(x_new, "x_new")
        finite = is_number(x) & (x != mpmath.inf) & (x != mpmath.ninf)
        known = self._settle(
            lambda ctx: fits_by_degree(values_at(ctx, self._terms(ctx), x[finite]))[degrees],
            self._series.unit,
        )
        predictions = np.full(known.shape[:-1] + x.shape, NAN)
        predictions[..., finite] = plain(known)
        return predictions

    def _in_basis(self, ctx: Context, basis: str) -> Iterable[tuple[Term, Numbers]]:
        """The orthogonal polynomials as coefficients of `basis`."""
        terms, target = self._terms(ctx), classical_steps(ctx, basis, self.domain, self.degree)
        return zip(terms, change_of_basis(ctx, orthogonal_steps(terms), target), strict=True)

    def _coefficients(self, basis: str, unit: Any) -> Numbers:
        return plain(self._settle(lambda ctx: _total(self._in_basis(ctx, basis)), unit))

    def _orthonormal_coefficients(self, ctx: Context) -> Numbers:
        """A lower triangle whose rows are the orthonormal polynomials, in powers of x."""
        return np.array([p / ctx.sqrt(term.norm) for term, p in self._in_basis(ctx, "power")])


def _total(expansion: Iterable[tuple[Term, Numbers]]) -> Any:
    return sum(polynomial * term.coefficient for term, polynomial in expansion)


def fit(x: ArrayLike, y: ArrayLike, degree: int, weights: ArrayLike | None = None) -> Fit:
    """The exact weighted least-squares polynomial of one series.

    >>> np.asarray(fit([0, 1, 2, 3, None], [1, 2, 5, 10, 0], 3).coef, float)
    array([1., 0., 1., 0.])
    """
    degree = read_degree(degree, "degree")
    series, _ = read_series(x, y, weights)
    if not len(series):
        raise ValueError("Every point is missing. A fit needs x, y and a positive weight.")
    if degree >= series.distinct:
        raise ValueError(
            f"{series.distinct} distinct x allow degree {series.distinct - 1} at most, "
            f"not {degree}. Lower the degree, or add points."
        )
    return Fit(series, degree)


def predictions_by_degree(
    x: ArrayLike, y: ArrayLike, max_degree: int, x_new: ArrayLike, weights: ArrayLike | None = None
) -> Numbers:
    """Exact predictions, a row for each degree from 0, with NaN where x cannot support it.

    >>> np.asarray(predictions_by_degree([0, 1], [1, 3], 2, [2, 3]), float)
    array([[ 2.,  2.],
           [ 5.,  7.],
           [nan, nan]])
    """
    degrees = read_degree(max_degree, "max_degree") + 1
    series, _ = read_series(x, y, weights)
    predictions = np.full((degrees, *np.shape(x_new)), NAN)
    if supported := min(degrees, series.distinct):
        predictions[:supported] = Fit(series, supported - 1).by_degree(x_new)
    return predictions
