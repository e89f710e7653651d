"""One QR factorisation for all degrees, by slabs of points and panels of terms.

Arrays lead with (design, series): one design for many series, or many designs with one each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._status import warn
from fastpoly._threads import run
from fastpoly.kernels.factor import NEGLIGIBLE, orthogonalise_rows
from fastpoly.multivariate._basis import Basis, Floats
from fastpoly.multivariate._terms import Terms

_LEAST_NEW_SHARE = 1e-11  # Of a term's norm. With less beyond the earlier terms, it is dropped.
_FEWEST_DIGITS = 8
_PANEL = 32
_VALUES_IN_A_SLAB = 2**16


class Factored(NamedTuple):
    basis: Basis
    triangle: Floats  # R, with the identity's row and column at each dropped term.
    inverse: Floats  # R's, with zeros at the dropped terms.
    kept: NDArray[np.bool_]
    projections: Floats  # The series' coefficients in the orthonormal basis.
    rss: Floats
    supported: NDArray[np.int64]  # How many degrees there are enough points for.
    conditions: Floats  # About the condition number of the terms up to each.

    def condition_at(self, terms: Terms, degrees: NDArray[np.int64]) -> Floats:
        """For degrees of shape (design, any)."""
        return self.conditions[np.arange(len(self.kept))[:, None], terms.edges[degrees + 1] - 1]


def slabs(points: int, terms: Terms) -> list[slice]:
    size = max(_VALUES_IN_A_SLAB // terms.size, 4 * terms.size)
    return [slice(start, start + size) for start in range(0, points, size)]


def factor(x: Floats, roots: Floats, y: Floats, terms: Terms, workers: int | None) -> Factored:
    """Fit y, of shape (design, series, point), with the squares of `roots` as weights."""
    basis, size = Basis.on(x, roots, terms.degree), terms.size

    def weighted(slab: slice) -> Floats:
        weighing = roots[:, slab]
        table = np.empty((len(y), size + y.shape[1], weighing.shape[1]))
        basis.columns(terms, x[:, slab], weighing, table[:, :size])
        np.multiply(y[..., slab], weighing[:, None], table[:, size:])
        return table

    read, rss = _fold(weighted, x.shape[1], terms, workers)
    points, allowed = np.count_nonzero(roots, 1)[:, None], np.ones((len(y), size), bool)
    while True:
        table = read()
        norms = np.sqrt(np.vecdot(table[:, :size], table[:, :size]))
        table[:, :size] *= np.where(allowed & (norms > 0), 1 / norms, 0)[..., None]
        reduced, left = _reduce(table, size, _LEAST_NEW_SHARE**2)
        kept = reduced.diagonal(0, 1, 2) > 0
        ranks = kept.cumsum(1)
        if not (stray := _strays(kept, terms) | (kept & (ranks > points))).any():
            break
        allowed &= ~stray

    sizes, dropped = np.where(kept, norms, 0), np.eye(size) * ~kept[:, None]
    triangle = reduced[:, :size].mT * sizes[:, None] + dropped
    inverse = np.linalg.inv(triangle) - dropped  # An upper triangle is never pivoted.
    scaled = inverse * sizes[..., None]
    conditions = np.sqrt(np.vecdot(scaled, scaled, axis=1).cumsum(1))
    supported = _supported(ranks - kept >= points, norms > 0, terms)
    return Factored(
        basis, triangle, inverse, kept, reduced[:, size:], rss + left, supported, conditions
    )


def warn_if_ill_conditioned(conditions: Floats) -> None:
    digits = -np.log10(np.finfo(float).eps * conditions.max(initial=1))
    if digits < _FEWEST_DIGITS:
        warn(
            f"This fit keeps only about {max(int(digits), 0)} digits, because some terms nearly "
            "depend on others. Lower the degree, or leave out an input that the others predict."
        )


def _strays(kept: NDArray[np.bool_], terms: Terms) -> NDArray[np.bool_]:
    """Multiples of dropped terms, which only rounding can have kept."""
    if kept.all():
        return ~kept
    return kept & (~kept[:, terms.quotients] & (terms.quotients >= 0)).any(1)


def _supported(
    exhausted: NDArray[np.bool_], nonzero: NDArray[np.bool_], terms: Terms
) -> NDArray[np.int64]:
    """A degree fails if the points run out before it starts, or before a term that is not zero."""
    lacking = np.logical_or.accumulate(exhausted & nonzero, 1)[:, terms.edges[1:] - 1]
    starts = np.minimum(terms.edges[:-1], terms.size - 1)
    return np.count_nonzero(~(lacking | exhausted[:, starts]), 1)


def _fold(
    read: Callable[[slice], Floats], points: int, terms: Terms, workers: int | None
) -> tuple[Callable[[], Floats], Floats | float]:
    """Replace slabs by their triangles until one is left. Give its reader, and the RSS so far."""
    parts = slabs(points, terms)
    if len(parts) <= 1:
        return lambda: read(slice(None)), 0.0

    @np.errstate(all="ignore")
    def reduce(slab: slice) -> tuple[Floats, Floats]:
        return _reduce(read(slab), terms.size, NEGLIGIBLE)

    triangles, squares = zip(*run(reduce, parts, workers), strict=True)
    table = np.concatenate(triangles, 2)
    last, rss = _fold(lambda slab: table[..., slab].copy(), table.shape[2], terms, workers)
    return last, rss + np.sum(squares, 0)


def _reduce(table: Floats, size: int, floor: float) -> tuple[Floats, Floats]:
    """Every row's coordinates along the first `size`, and the squares that the others have left.

    The rows after a panel lose their parts along it by matrix products. Solving with the panel's
    overlaps makes that as stable as modified Gram-Schmidt (its inverse compact WY form).
    """
    reduced = np.zeros((*table.shape[:2], size))
    for start in range(0, size, _PANEL):
        stop = min(start + _PANEL, size)
        q, rest = table[:, start:stop], table[:, stop:]
        triangles = np.empty((len(q), stop - start, stop - start))
        for panel, triangle in zip(q, triangles, strict=True):
            orthogonalise_rows(panel, floor, triangle)
        pivots = triangles.diagonal(0, 1, 2)
        q *= np.where(pivots > 0, 1 / pivots, 0)[..., None]
        overlaps = np.triu(q @ q.mT, 1) + np.eye(stop - start)
        shares = rest @ q.mT @ np.linalg.inv(overlaps)
        rest -= shares @ q
        reduced[:, start:stop, start:stop], reduced[:, stop:, start:stop] = triangles, shares
    return reduced, np.vecdot(table[:, size:], table[:, size:])
