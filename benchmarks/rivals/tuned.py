"""The fastest NumPy that agrees with fastpoly on the benchmarks' data.

These work in blocks that stay in cache, check no input, and take shortcuts, such as normal
equations, that would lose digits on harder data. Cross-validation gives train and test RMSE.
"""

from itertools import pairwise

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.polynomial import polyvander

from ..samples import FOLDS, PROBE, splits


def blocks(count, size):
    return (slice(start, start + size) for start in range(0, count, size))


def _dot_columns(a, b):
    return np.einsum("ij,ij->j", a, b)


def _by_fold(prepare, y, degree, block):
    """`prepare(order, known)` returns a function from rows to their train and test sums of squares.

    `order` puts the fold's `known` training points first.
    """
    series, points = y.shape
    errors = np.empty((2, series, FOLDS, degree + 1))
    for fold, (train, test) in enumerate(splits(points)):
        squares = prepare(np.r_[train, test], len(train))
        for rows in blocks(series, block):
            errors[:, rows, fold] = squares(rows)
        errors[0, :, fold] /= len(train)
        errors[1, :, fold] /= len(test)
    return tuple(np.sqrt(errors, out=errors))


def validate_shared_x(x, y, degree):
    """One QR a fold. Lower degrees add their missing terms to the highest degree's residuals."""
    y = np.atleast_2d(y)
    basis, sum_higher = chebvander(x, degree), np.tri(degree + 1, k=-1)

    def prepare(order, known):
        q = basis[order] @ np.linalg.inv(np.linalg.qr(basis[order[:known]], mode="r"))
        gram = q[known:].T @ q[known:]
        overlap = np.tril(gram) + np.tril(gram, -1)

        def squares(rows):
            residuals = y[rows].take(order, axis=1)
            train, test = residuals[:, :known], residuals[:, known:]
            coef = train @ q[:known]
            residuals -= coef @ q.T
            growth = coef * (coef @ overlap + test @ (2 * q[known:]))
            return (
                np.vecdot(train, train)[:, None] + coef**2 @ sum_higher,
                np.vecdot(test, test)[:, None] + growth @ sum_higher,
            )

        return squares

    return _by_fold(prepare, y, degree, 256)


def validate_own_x(x, y, degree):
    """The three-term recurrence of orthogonal polynomials, with a series in each column."""

    def prepare(order, known):
        def squares(rows):
            at, residuals = x[rows].T[order], y[rows].T[order]
            train, test = residuals[:known], residuals[known:]
            current, previous, scratch = np.ones_like(at), np.zeros_like(at), np.empty_like(at)
            sums, previous_norm = [], 1
            for _ in range(degree + 1):
                fitted = current[:known]
                norm = _dot_columns(fitted, fitted)
                residuals -= np.multiply(current, _dot_columns(fitted, train) / norm, out=scratch)
                sums.append((_dot_columns(train, train), _dot_columns(test, test)))
                np.multiply(current, at, out=scratch)
                previous *= -norm / previous_norm
                previous += scratch
                centre = _dot_columns(fitted, scratch[:known]) / norm
                previous -= np.multiply(current, centre, out=scratch)
                current, previous, previous_norm = previous, current, norm
            return np.moveaxis(sums, 0, -1)

        return squares

    return _by_fold(prepare, y, degree, 256)


def _newton_basis(x, known, degree):
    """Each node is the training point where the term before peaks, which suits any x."""
    basis = np.ones((degree + 1, *x.shape))
    series, peak = np.arange(len(x)), x[:, :known].argmin(axis=1)
    for before, term in pairwise(basis):
        np.multiply(before, x - x[series, peak][:, None], out=term)
        peak = abs(term[:, :known]).argmax(axis=1)
        term *= 1 / term[series, peak][:, None]
    return basis.swapaxes(0, 1)


def validate_skewed_x(x, y, degree):
    """Cholesky's factor in Newton's basis, because the recurrence keeps no digit here."""
    lower = np.tri(degree + 1)

    def prepare(order, known):
        def squares(rows):
            basis, values = _newton_basis(x[rows, order], known, degree), y[rows, order]
            seen = basis[..., :known]
            inverse = lower * np.linalg.inv(np.linalg.cholesky(seen @ seen.mT))
            coef = inverse @ (seen @ values[:, :known, None])
            residuals = (lower * coef.mT) @ inverse @ basis
            residuals -= values[:, None]
            return [np.vecdot(side, side) for side in np.split(residuals, [known], axis=-1)]

        return squares

    return _by_fold(prepare, y, degree, 64)


def leave_one_out(x, y, degree):
    """Test RMSE alone, from residuals and leverages."""
    q = np.linalg.qr(chebvander(x, degree)).Q.T
    nested = np.tri(degree + 1)[:, None] * q.T
    inflation = (1 - np.cumsum(q**2, axis=0))[:, None] ** -2 / len(x)
    errors = np.empty((len(y), 1, degree + 1))
    for rows in blocks(len(y), 48):
        values = np.ascontiguousarray(y[rows].T)
        residuals = (nested.reshape(-1, degree + 1) @ (q @ values)).reshape(-1, *values.shape)
        residuals -= values
        errors[rows] = (inflation @ np.square(residuals, out=residuals)).T
    return np.sqrt(errors)


def fit_shared_x(x, y, degree):
    """Coefficients and residual sums of squares, from one pseudo-inverse."""
    y, powers = np.atleast_2d(y), polyvander(x, degree).T
    projection = np.linalg.solve(powers @ powers.T, powers).T
    coef, rss = np.empty((len(y), degree + 1)), np.empty(len(y))
    for rows in blocks(len(y), 1024):
        residuals = np.matmul(y[rows], projection, out=coef[rows]) @ powers
        residuals -= y[rows]
        np.vecdot(residuals, residuals, out=rss[rows])
    return coef, rss


def _solve_moments(x_sums, y_sums):
    """Normal equations from the sums of x^k and y x^k, eliminating in all series at once."""
    terms = len(y_sums)
    system = np.array([[*x_sums[k : k + terms], y_sums[k]] for k in range(terms)])
    for k, pivot in enumerate(system):
        pivot[k + 1 :] /= pivot[k]
        for row in (*system[:k], *system[k + 1 :]):
            row[k + 1 :] -= row[k] * pivot[k + 1 :]
    return system[:, -1].T


def fit_gaps(x, y, degree):
    powers = polyvander(x, 2 * degree).T
    coef = np.empty((y.shape[1], degree + 1))
    for pixels in blocks(len(coef), 2048):
        values = y[:, pixels].copy()
        gaps = np.isnan(values)
        np.putmask(values, gaps, 0)
        coef[pixels] = _solve_moments(powers @ (~gaps).astype(float), powers[: degree + 1] @ values)
    return coef


def fit_sorted_groups(x, y, degree, labels):
    edges = np.r_[0, np.flatnonzero(labels[1:] != labels[:-1]) + 1, len(x)]
    coef = np.empty((len(edges) - 1, degree + 1))
    for groups in blocks(len(coef), 1024):
        bounds = edges[groups.start : groups.stop + 1]
        rows = slice(bounds[0], bounds[-1])
        powers, starts = polyvander(x[rows], 2 * degree).T, bounds[:-1] - bounds[0]
        summands = powers, powers[: degree + 1] * y[rows]
        coef[groups] = _solve_moments(*(np.add.reduceat(s, starts, axis=1) for s in summands))
    return coef


def fit_long(x, y, degree):
    """Normal equations in Chebyshev's basis, for x within [-1, 1]."""
    gram, right = np.zeros((degree + 1, degree + 1)), np.zeros(degree + 1)
    for points in blocks(len(x), 4096):
        basis = chebvander(x[points], degree).T
        gram += basis @ basis.T
        right += basis @ y[points]
    return Chebyshev(np.linalg.solve(gram, right))(PROBE)


def fit_small(x, y, degree):
    powers = np.vander(x, degree + 1, increasing=True)
    return np.linalg.solve(powers.T @ powers, y @ powers)


def horner(coef, x):
    values = np.empty_like(x)
    for points in blocks(len(x), 32_768):
        at, total = x[points], values[points]
        total.fill(coef[-1])
        for term in coef[-2::-1]:
            total *= at
            total += term
    return values
