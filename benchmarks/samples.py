"""Noisy data, the same on every run. Most functions return x, y and a degree."""

from functools import cache

import numpy as np
from sklearn.model_selection import KFold

NOISE = 0.05
FOLDS = 5
POINTS = 100
PROBE = np.linspace(-0.9, 0.9, 20)  # Where fitted curves are compared.


def truth(x):
    return np.cos(2 * x)


def noisy(x, shape):
    return truth(x) + np.random.default_rng(0).normal(0, NOISE, shape)


def uniform(shape, low=-1, high=1):
    return np.random.default_rng(1).uniform(low, high, shape)


def with_gaps(y):
    y[np.random.default_rng(2).random(y.shape) < 0.1] = np.nan
    return y


@cache
def splits(points):
    """The folds that fastpoly takes by default."""
    return list(KFold(FOLDS, shuffle=True, random_state=0).split(np.arange(points)))


def shared_x(series, degree, points=POINTS):
    """One series is 1-D, as its user would pass it."""
    x = np.linspace(-1, 1, points)
    return x, noisy(x, (series, points)).squeeze(), degree


def own_x(series, degree):
    x = uniform((series, POINTS))
    return x, noisy(x, x.shape), degree


def skewed_x(series, degree):
    x = np.random.default_rng(1).lognormal(size=(series, POINTS))
    return x, noisy(x, x.shape), degree


def long_series(points, degree):
    x = uniform(points)
    return x, noisy(x, points), degree


def columns(series, degree, points=POINTS, dtype=np.float64):
    """A series in each column, as the pixels of a cube are."""
    x, y, _ = shared_x(series, degree, points)
    return x, np.ascontiguousarray(y.T, dtype), degree


def gapped_cube(pixels, degree, dtype=np.float64):
    x, y, _ = columns(pixels, degree, 120, dtype)
    return x, with_gaps(y), degree


def long_table(groups, degree, shuffled=False, text=False):
    """Groups of 20 to 79 rows. Their labels come last."""
    labels = np.arange(groups)
    if text:
        labels = np.array([f"site {label}" for label in labels], object)
    rng = np.random.default_rng(3)
    labels = labels.repeat(rng.integers(20, 80, groups))
    return *long_series(len(labels), degree), rng.permutation(labels) if shuffled else labels
