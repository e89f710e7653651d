"""Rivals compiled by JAX, which is optional."""

from functools import cache, partial
from importlib.util import find_spec

import numpy as np

from ..samples import splits
from ..workload import Contender
from .tuned import blocks


def if_installed(run):
    return [Contender("JAX", run)] if find_spec("jax") else []


@cache
def _jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


@cache
def _recurrence(degree):
    jax = _jax()

    def errors(x, y, in_train):
        mean_train, mean_test = (
            partial(jax.numpy.average, weights=side) for side in (in_train, 1 - in_train)
        )

        def add_term(state, _):
            previous, current, residuals = state
            size = mean_train(current**2) ** 0.5
            current /= size
            residuals -= current * mean_train(current * residuals)
            following = (x - mean_train(x * current**2)) * current - size * previous
            squares = mean_train(residuals**2), mean_test(residuals**2)
            return (current, following, residuals), squares

        return jax.lax.scan(add_term, (0 * x, 0 * x + 1, y), length=degree + 1)[1]

    over_folds = jax.vmap(errors, (None, None, 0))
    return jax.jit(jax.vmap(over_folds, (0, 0, None)))


def validate_own_x(x, y, degree):
    points = np.arange(x.shape[1])
    in_train = np.array([np.isin(points, train) for train, _ in splits(len(points))], float)
    parts = [_recurrence(degree)(x[rows], y[rows], in_train) for rows in blocks(len(y), 256)]
    return tuple(np.sqrt(np.concatenate(side)) for side in zip(*parts, strict=True))


def horner(coef, x):
    return np.asarray(_jax().numpy.polyval(coef[::-1], x, unroll=len(coef)))
