"""A graded basis: products of each feature's Newton polynomials on its own Leja nodes.

Each member is one monomial plus multiples of that monomial's divisors. So a member depends on the
earlier ones exactly when its monomial does, and dropping it drops the monomial.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.coordinate import Coordinate
from fastpoly.multivariate._terms import Terms

Floats = NDArray[np.float64]


def unit_scales(sizes: Floats) -> Floats:
    """The powers of two that bring these sizes near 1."""
    return np.ldexp(1.0, -np.maximum(np.frexp(sizes)[1], -1000))


class Basis(NamedTuple):
    """Step k multiplies by (x - node) * scale. Both arrays are (design, feature, step)."""

    nodes: Floats
    scales: Floats

    @classmethod
    def on(cls, x: Floats, roots: Floats, degree: int) -> "Basis":
        """Start at the point nearest the mean, then go to where the last polynomial is largest."""
        nodes, peaks = np.empty((2, len(roots), len(x), degree))
        features, weights = np.arange(len(x)), roots * roots
        means = weights / weights.sum(1, keepdims=True) @ x.T
        sizes = roots[:, None]
        places = np.where(sizes > 0, abs(x - means[..., None]), np.inf).argmin(2)
        for k in range(degree):
            nodes[..., k] = x[features, places]
            sizes = abs(x - nodes[..., k, None]) * sizes
            places, peaks[..., k] = sizes.argmax(2), sizes.max(2)
            if k + 1 < degree:
                sizes *= unit_scales(peaks[..., k, None])
        return cls(nodes, unit_scales(peaks))

    def columns(self, terms: Terms, x: Floats, roots: Floats | float, out: Floats) -> Floats:
        """Fill (design, term, point) with the members' values, times the roots of the weights."""
        factors = (x[:, None] - self.nodes[..., None]) * self.scales[..., None]
        out[:, 0] = roots
        for span, parents, features, steps in terms.levels:
            np.multiply(out.take(parents, 1), factors[:, features, steps], out[:, span])
        return out

    def monomials(self, terms: Terms, coordinates: Sequence[Coordinate]) -> Floats:
        """(design, member, monomial): the members in powers of the user's own inputs."""
        offsets, units = (
            np.array([(one.offset, one.unit) for one in coordinates], float).reshape(-1, 2).T
        )
        slopes = self.scales * units[:, None]
        constants = self.scales * (self.nodes + offsets[:, None])
        # A last column of zeros stands for the quotients that do not exist.
        table = np.zeros((len(self.nodes), terms.size, terms.size + 1))
        table[:, 0, 0] = 1
        for span, parents, features, steps in terms.levels:
            table[:, span, :-1] = (
                slopes[:, features, steps, None]
                * table[:, parents[:, None], terms.quotients[features]]
                - constants[:, features, steps, None] * table[:, parents, :-1]
            )
        return table[..., :-1]
