"""One QR factorisation for all degrees, by slabs of points and panels of terms.

Arrays lead with (design, series): one design for many series, or many designs with one each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._status import warn
from fastpoly._threads import run
from fastpoly.kernels.factor import NEGLIGIBLE, orthogonalise_rows
from fastpoly.kernels.several_inputs import invert, review
from fastpoly.multivariate._basis import Basis
from fastpoly.multivariate._terms import Terms

_LEAST_NEW_SHARE = 1e-11  # Of a term's norm. With less beyond the earlier terms, it is dropped.
_FEWEST_DIGITS = 8
_PANEL, _WIDEST_WHOLE = 32, 100
_VALUES_IN_A_SLAB = 2**16


class Factored(NamedTuple):
    basis: Basis
    triangle: Floats  # The transposed R of the basis, once each member is divided by its norm.
    norms: Floats
    inverse: Floats  # From the basis to the orthonormal one, with zeros at the dropped terms.
    kept: NDArray[np.bool_]
    projections: Floats  # The series' coefficients in the orthonormal basis.
    rss: Floats
    supported: NDArray[np.int64]  # How many degrees there are enough points for.
    conditions: Floats  # About the condition number at each degree.

    def solve(self, projections: Floats) -> Floats:
        """Coefficients in the basis. Back substitution keeps digits that `inverse` would lose."""
        upper = np.where(self.kept[:, None], self.triangle.mT, np.eye(self.kept.shape[1]))
        solved = np.linalg.solve(upper, projections.mT).mT  # An upper triangle is never pivoted.
        return solved / np.where(self.kept, self.norms, 1)[:, None]


def slabs(points: int, terms: Terms) -> list[slice]:
    size = max(_VALUES_IN_A_SLAB // terms.size, 4 * terms.size)
    return [slice(start, start + size) for start in range(0, points, size)]


def factor(x: Floats, roots: Floats, y: Floats, terms: Terms, workers: int | None) -> Factored:
    """Fit y, of shape (design, series, point), with the squares of `roots` as weights."""
    basis, size = Basis.on(x, roots, terms.degree), terms.size

    def weighted(slab: slice) -> Floats:
        table = basis.tabulate(terms, x[:, slab], roots[:, slab], spare=y.shape[1])
        np.multiply(y[..., slab], roots[:, None, slab], table[:, size:])
        return table

    read, rss = _fold(weighted, x.shape[1], terms, workers)
    points, supported = (roots > 0).sum(1), np.empty(len(y), np.int64)
    allowed, sound = np.ones((len(y), size), bool), False
    while not sound:  # Rarely twice: only if rounding kept a term that must go.
        table = read()
        members = table[:, :size]
        norms = np.sqrt(np.vecdot(members, members))
        members *= np.where(allowed & (norms > 0), 1 / norms, 0)[..., None]
        reduced, left = _reduce(table, size, _LEAST_NEW_SHARE**2)
        pivots = reduced.diagonal(0, 1, 2)
        sound = review(terms.tree, pivots, norms, points, allowed, supported)

    triangle, projections = reduced[:, :size].copy(), reduced[:, size:]
    inverse, conditions = np.zeros(triangle.shape), np.empty(norms.shape)
    invert(triangle, norms, inverse, conditions)
    by_degree = conditions[:, terms.ends - 1]
    return Factored(
        basis, triangle, norms, inverse, pivots > 0, projections, rss + left, supported, by_degree
    )


def warn_if_ill_conditioned(conditions: Floats) -> None:
    digits = -np.log10(np.finfo(float).eps * conditions.max(initial=1))
    if digits < _FEWEST_DIGITS:
        warn(
            f"This fit keeps only about {max(int(digits), 0)} digits, because some terms nearly "
            "depend on others. Lower the degree, or leave out an input that the others predict."
        )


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
    series = table[:, size:]
    if series.shape[1] == 1 and size <= _WIDEST_WHOLE:
        return _orthogonalise(table, floor)[..., :size], np.vecdot(series, series)
    reduced = np.zeros((*table.shape[:2], size))
    for start in range(0, size, _PANEL):
        stop = min(start + _PANEL, size)
        q, rest = table[:, start:stop], table[:, stop:]
        reduced[:, start:stop, start:stop] = triangles = _orthogonalise(q, floor)
        pivots = triangles.diagonal(0, 1, 2)
        q *= np.where(pivots > 0, 1 / pivots, 0)[..., None]
        overlaps = np.triu(q @ q.mT, 1) + np.eye(stop - start)
        reduced[:, stop:, start:stop] = shares = rest @ q.mT @ np.linalg.inv(overlaps)
        rest -= shares @ q
    return reduced, np.vecdot(series, series)


def _orthogonalise(tables: Floats, floor: float) -> Floats:
    triangles = np.empty((len(tables), tables.shape[1], tables.shape[1]))
    for design in range(len(tables)):
        orthogonalise_rows(tables[design], floor, triangles[design])
    return triangles
