"""A graded basis: products of each feature's Newton polynomials on its own Leja nodes.

Each member is one monomial plus multiples of that monomial's divisors. So a member depends on the
earlier ones exactly when its monomial does, and dropping it drops the monomial.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastpoly._arrays import Floats
from fastpoly._inputs.coordinate import Coordinate
from fastpoly.kernels.several_inputs import choose_nodes, expand, tabulate
from fastpoly.multivariate._terms import Terms


def unit_scales(sizes: Floats) -> Floats:
    """The powers of two that bring these sizes near 1."""
    return np.ldexp(1.0, -np.maximum(np.frexp(sizes)[1], -1000))


class Basis(NamedTuple):
    """Step k multiplies by (x - node) * scale. Both arrays are (design, feature, step)."""

    nodes: Floats
    scales: Floats

    @classmethod
    def on(cls, x: Floats, roots: Floats, degree: int) -> "Basis":
        basis = cls(*np.empty((2, len(roots), len(x), degree)))
        choose_nodes(x, np.ascontiguousarray(roots), *basis)
        return basis

    def tabulate(self, terms: Terms, x: Floats, roots: Floats | float, spare: int = 0) -> Floats:
        """(design, term, point): the members' weighted values, with `spare` rows after them."""
        table = np.empty((len(self.nodes), terms.size + spare, x.shape[1]))
        table[:, 0] = roots
        tabulate(terms.tree, *self, np.ascontiguousarray(x), table)
        return table

    def monomials(self, terms: Terms, coordinates: Sequence[Coordinate]) -> Floats:
        """(design, member, monomial): the members in powers of the user's own inputs."""
        offsets = np.array([one.offset for one in coordinates], float)[:, None]
        units = np.array([one.unit for one in coordinates], float)[:, None]
        table = np.zeros((len(self.nodes), terms.size, terms.size))
        expand(terms.tree, -self.scales * (self.nodes + offsets), self.scales * units, table)
        return table
