"""Estimators for scikit-learn, over the one-input engine and `fastpoly.multivariate`."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly import multivariate
from fastpoly._cross_validate import cross_validate
from fastpoly._extras import require
from fastpoly._fit import fit
from fastpoly._inputs.options import Metric, Rule, integer
from fastpoly._limits import MAX_DEGREE
from fastpoly._routes.choosing import pairs_for
from fastpoly.multivariate._fit import fit_terms
from fastpoly.multivariate._terms import MAX_TERMS, highest_degree

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin  # noqa: E402
from sklearn.utils.validation import (  # noqa: E402
    _check_sample_weight,
    check_is_fitted,
    validate_data,
)

__all__ = ["PolynomialRegressor", "PolynomialRegressorCV"]


class _Polynomial(MultiOutputMixin, RegressorMixin, BaseEstimator):
    def _read(self, X: Any, y: Any, weights: Any, fewest: int) -> tuple[NDArray, NDArray, Any]:
        X, y = validate_data(
            self, X, y, y_numeric=True, multi_output=True, ensure_min_samples=fewest
        )
        if weights is not None:
            weights = _check_sample_weight(weights, X, dtype=np.float64, ensure_non_negative=True)
        return X, y, weights

    def _fit_degree(self, X: NDArray, y: NDArray, weights: Any, degree: Any) -> Self:
        self.model_: Any
        if X.shape[1] == 1:
            self.model_ = fit(X[:, 0], y.T, degree, weights=weights)
            powers = np.arange(self.model_.coef.shape[-1])[:, None]
        else:  # Linear models in scikit-learn accept more terms than points.
            self.model_ = fit_terms(X, y.T, degree, weights, drop_surplus=True)
            powers = self.model_.powers
        coef = self.model_.coef
        self.degree_, self.powers_ = degree, powers[1:]
        self.intercept_, self.coef_ = coef.T[0], coef[..., 1:]
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Predictions from the stable form of the fit, with a column for each output.

        >>> PolynomialRegressor(1).fit([[0], [1]], [[0, 1], [2, 4]]).predict([[2]])
        array([[4., 7.]])
        """
        check_is_fitted(self, "model_")
        table = validate_data(self, X, reset=False)
        return self.model_(table[:, 0] if self.n_features_in_ == 1 else table).T


class PolynomialRegressor(_Polynomial):
    """Least squares on every monomial of the columns of X, up to a total degree.

    Once fitted, it has `degree_`, `intercept_`, `coef_`, the exponents `powers_` of each of
    `coef_`, and `model_`: fastpoly's own fit, with standard errors.

    >>> model = PolynomialRegressor(degree=2).fit([[0], [1], [2], [3]], [1, 2, 5, 10])
    >>> model.predict([[4]]).round(12), model.coef_.round(12)
    (array([17.]), array([0., 1.]))
    """

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit each column of y. The weights multiply squared residuals.

        >>> float(PolynomialRegressor(0).fit([[0], [1]], [0, 10], [9, 1]).intercept_.round(12))
        1.0
        """
        degree = integer(self.degree, "degree", 0, MAX_DEGREE)
        return self._fit_degree(*self._read(X, y, sample_weight, fewest=1), degree)


class PolynomialRegressorCV(_Polynomial):
    """A `PolynomialRegressor` whose degree is chosen by cross-validation, for each output.

    `cv` is any `folds` of `fastpoly.cross_validate`, so an integer gives shuffled folds. The search
    stops where the terms would outnumber the training points. `cv_` holds each degree's errors.

    >>> X = np.random.default_rng(0).normal(size=(40, 2))
    >>> PolynomialRegressorCV().fit(X, X[:, 0] * X[:, 1] ** 2).degree_
    3
    """

    def __init__(
        self, max_degree: int = 19, cv: Any = 5, rule: Rule = "min", *, metric: Metric = "rmse"
    ) -> None:
        self.max_degree, self.cv, self.rule, self.metric = max_degree, cv, rule, metric

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the degree, then fit all points. `groups` go to a splitter such as GroupKFold.

        >>> PolynomialRegressorCV(cv="loo").fit([[0], [1], [2], [3]], [1, 3, 5, 7]).degree_
        1
        """
        highest = integer(self.max_degree, "max_degree", 0, MAX_DEGREE)
        X, y, weights = self._read(X, y, sample_weight, fewest=2)
        folds = self._folds(X, y, groups)
        options = {"folds": folds, "metrics": self.metric, "rule": self.rule, "weights": weights}
        if X.shape[1] == 1:
            self.cv_ = cross_validate(X[:, 0], y.T, highest, **options)
        else:
            points = min(len(train) for train, _ in pairs_for(folds, len(X)))
            highest = highest_degree(X.shape[1], min(points, MAX_TERMS), highest)
            self.cv_ = multivariate.cross_validate(X, y.T, highest, **options)
        if np.min(self.cv_.best_degree) < 0:
            raise ValueError(
                f"No degree has a finite test {self.metric} on every fold. Use fewer folds, more "
                "samples or another metric."
            )
        return self._fit_degree(X, y, weights, self.cv_.best_degree)

    def _folds(self, X: NDArray, y: NDArray, groups: Any) -> Any:
        if hasattr(self.cv, "get_n_splits"):
            return list(self.cv.split(X, y, groups))
        if groups is not None:
            raise ValueError("groups need a splitter that uses them. Pass cv=GroupKFold().")
        if isinstance(self.cv, Iterator):  # The folds are read twice.
            return list(self.cv)
        return 5 if self.cv is None else self.cv
