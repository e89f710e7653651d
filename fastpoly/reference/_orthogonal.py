"""Least squares for all degrees in one pass, on monic polynomials orthogonal over the data.

This is the Stieltjes procedure (Forsythe 1957). It can lose any number of digits, which the callers
buy back with precision.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastpoly.reference._precision import (
    SETTLED_BITS,
    Context,
    LostPrecision,
    Number,
    Numbers,
    into,
    plain,
)
from fastpoly.reference._series import Series


class Term(NamedTuple):
    """One polynomial p, the next being (x - centre) * p - ratio * (the one before p)."""

    centre: Number
    ratio: Number
    norm: Number  # The weighted sum of p**2.
    coefficient: Number  # Of p, in the fit.


def orthogonalise(ctx: Context, train: Series, degree: int) -> Iterator[tuple[Term, Numbers]]:
    """Each term up to `degree`, with its polynomial's values at the training points."""
    train = train.into(ctx)
    unweighted = all(train.w == 1)
    values = np.full(len(train), ctx.one)
    before, norm_before = values * 0, ctx.one
    width = max(train.x) - min(train.x)
    drift = ctx.eps  # A bound on the loss of orthogonality.
    for k in range(degree + 1):
        weighted = values if unweighted else values * train.w
        norm = ctx.fdot(weighted, values)
        ratio = norm / norm_before
        if k:
            # Without orthogonality the fit stalls at a lower degree, alike at every precision.
            drift *= 3 * width / ctx.sqrt(ratio) if ratio else ctx.inf
            if ctx.mag(drift) > -SETTLED_BITS:
                raise LostPrecision
        centre = ctx.fdot(weighted * values, train.x) / norm
        coefficient = ctx.fdot(weighted, train.y) / norm
        term = Term(*plain([centre, ratio, norm, coefficient]))
        yield term, values
        values, before = (train.x - centre) * values - before * ratio, values
        norm_before = norm


def values_at(ctx: Context, terms: Iterable[Term], x: Numbers) -> Iterator[tuple[Term, Numbers]]:
    """Each term, with its polynomial's values at `x`."""
    x, values, before = into(ctx, x), np.full(len(x), ctx.one), np.full(len(x), ctx.zero)
    for term in terms:
        yield term, values
        values, before = (x - term.centre) * values - before * term.ratio, values


def fits_by_degree(expansion: Iterable[tuple[Term, Numbers]]) -> Numbers:
    """The fit of each degree, a row each."""
    return np.cumsum([polynomial * term.coefficient for term, polynomial in expansion], axis=0)
