"""What users commonly write. Functions of one series go through `each` or `by_group`."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import xarray as xr
from numpy.polynomial import Chebyshev, polynomial
from scipy.optimize import brentq
from sklearn import model_selection
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from ..samples import PROBE, splits

_DEGREE = "polynomialfeatures__degree"
_RMSE = "neg_root_mean_squared_error"


def _gather(results):
    return tuple(zip(*results, strict=True)) if isinstance(results[0], tuple) else results


def each(function):
    """A Python loop over the rows of every 2-D argument."""

    def loop(x, y, *rest):
        if y.ndim == 1:
            return function(x, y, *rest)
        arguments = (a if np.ndim(a) == 2 else [a] * len(y) for a in (x, y, *rest))
        return _gather(list(map(function, *arguments)))

    return loop


def by_group(function):
    def apply(x, y, degree, labels):
        groups = pd.DataFrame({"x": x, "y": y}).groupby(labels)
        return _gather([function(g["x"].to_numpy(), g["y"].to_numpy(), degree) for _, g in groups])

    return apply


def polyfit(x, y, degree):
    """One call serves a whole batch that shares x."""
    return np.polyfit(x, y.T, degree)[::-1].T


def polyfit_with_rss(x, y, degree):
    coef, rss, *_ = np.polyfit(x, y.T, degree, full=True)
    return coef[::-1].T, rss


def polyfit_dates(dates, y, degree):
    return polyfit((dates - dates.min()) / np.timedelta64(1, "D"), y, degree)


def chebyshev_fit(x, y, degree):
    return Chebyshev.fit(x, y, degree)(PROBE)


def xarray_polyfit(cube, degree):
    coef = cube.polyfit("time", degree).polyfit_coefficients
    return coef.sortby("degree").transpose(..., "degree").to_numpy()


def labelled(x, y):
    return xr.DataArray(y, {"time": x}, ["time", "pixel"])


def _rmse(coef, x, y):
    return np.sqrt(np.mean((np.polyval(coef, x) - y) ** 2))


def validate(x, y, max_degree):
    folds = splits(len(x))
    errors = np.empty((2, len(folds), max_degree + 1))
    for fold, (train, test) in enumerate(folds):
        for degree in range(max_degree + 1):
            coef = np.polyfit(x[train], y[train], degree)
            errors[:, fold, degree] = [_rmse(coef, x[side], y[side]) for side in (train, test)]
    return tuple(errors)


def _squared_errors_left_out(x, y, max_degree):
    """By degree and point. Refitting for each point would be a hundred times as slow."""
    squares = []
    for degree in range(max_degree + 1):
        q = np.linalg.qr(np.vander(x, degree + 1)).Q
        squares.append(((y - q @ (y @ q)) / (1 - (q**2).sum(axis=1))) ** 2)
    return np.array(squares)


def leave_one_out(x, y, max_degree):
    return np.sqrt(_squared_errors_left_out(x, y, max_degree).mean(axis=1))


def fit_best_degree(x, y, max_degree):
    squares = _squared_errors_left_out(x, y, max_degree)
    loss = squares.mean(axis=1)
    margin = squares[loss.argmin()].std(ddof=1) / np.sqrt(len(x))
    degree = np.argmax(loss <= loss.min() + margin)
    return np.polyval(np.polyfit(x, y, degree), PROBE)


def _pipeline(degree):
    # The default tolerance would truncate the high degrees.
    model = LinearRegression(fit_intercept=False, tol=1e-15)
    return make_pipeline(PolynomialFeatures(degree), model)


def validation_curve(x, y, max_degree):
    scores = model_selection.validation_curve(
        _pipeline(0),
        x[:, None],
        y,
        param_name=_DEGREE,
        param_range=range(max_degree + 1),
        cv=splits(len(x)),
        scoring=_RMSE,
    )
    return tuple(-side.T for side in scores)


def grid_search(x, y, max_degree):
    grid = {_DEGREE: range(max_degree + 1)}
    search = model_selection.GridSearchCV(_pipeline(0), grid, cv=splits(len(x)), scoring=_RMSE)
    return search.fit(x[:, None], y).predict(PROBE[:, None])


def fit_several_inputs(inputs, y, degree):
    return _pipeline(degree).fit(inputs, y)[-1].coef_


def weighted_tests(x, y, degree, weights):
    fit = sm.WLS(y, polynomial.polyvander(x, degree), weights, missing="drop").fit()
    return fit.params, fit.bse, fit.pvalues


def _ols(x, y, degree):
    return sm.OLS(y, polynomial.polyvander(x, degree)).fit()


def interval(x, y, degree):
    prediction = _ols(x, y, degree).get_prediction(polynomial.polyvander(PROBE, degree))
    return tuple(prediction.conf_int().T)


def anova(x, y, max_degree):
    table = sm.stats.anova_lm(*(_ols(x, y, degree) for degree in range(max_degree + 1)))
    return table["ssr"].to_numpy(), table["F"].to_numpy()


def detrend(x, y, degree):
    return y - np.vander(x, degree + 1) @ np.polyfit(x, y, degree)


def through_origin(x, y, degree):
    return np.linalg.lstsq(polynomial.polyvander(x, degree)[:, 1:], y.T)[0].T


def clip(x, y, degree):
    kept = np.ones(len(x), bool)
    for _ in range(21):
        coef = np.polyfit(x[kept], y[kept], degree)
        residuals = y - np.polyval(coef, x)
        distance = abs(residuals - np.median(residuals[kept]))
        kept, before = distance <= 3 * 1.4826 * np.median(distance[kept]), kept
        if (kept == before).all():
            break
    return coef[::-1]


def inverse(x, y, degree, readings):
    """Without the standard errors that fastpoly adds."""
    curve = np.poly1d(np.polyfit(x, y, degree))
    return [brentq(curve - reading, x.min(), x.max()) for reading in readings]


def roots(x, y, degree):
    found = np.roots(np.polyfit(x, y, degree))
    real = found[found.imag == 0].real
    return np.sort(real[(x.min() <= real) & (real <= x.max())])


def slopes_and_area(x, y, degree):
    coef = polyfit(x, y, degree).T
    ends = polynomial.polyval([-1, 1], polynomial.polyint(coef))
    return polynomial.polyval(PROBE, polynomial.polyder(coef)), np.diff(ends)
