"""The monomials up to a total degree, in the order of scikit-learn's PolynomialFeatures."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly.kernels.several_inputs import Tree

MAX_TERMS = 2000

Integers = NDArray[np.int64]


class Terms(NamedTuple):
    powers: Integers  # (term, feature)
    tree: Tree

    @property
    def ends(self) -> Integers:
        """How many terms there are up to each degree."""
        return self.tree.edges[1:]

    @property
    def size(self) -> int:
        return len(self.powers)

    @property
    def degree(self) -> int:
        return len(self.ends) - 1

    def names(self, features: Sequence[str]) -> list[str]:
        def name(powers: Integers) -> str:
            used = np.flatnonzero(powers).tolist()
            return " ".join(features[i] + f"^{powers[i]}" * int(powers[i] > 1) for i in used)

        return ["1", *map(name, self.powers[1:])]


def count_terms(features: int, degree: int) -> int:
    return math.comb(features + degree, degree)


def highest_degree(features: int, most_terms: int, cap: int) -> int:
    return sum(count_terms(features, k + 1) <= most_terms for k in range(cap))


@lru_cache(maxsize=8)
def terms_of(features: int, degree: int) -> Terms:
    if count_terms(features, degree) > MAX_TERMS:
        raise ValueError(
            f"Degree {degree} in {features:,} inputs, counting indicators, has more than the limit "
            f"of {MAX_TERMS:,} terms. Lower the degree to "
            f"{highest_degree(features, MAX_TERMS, degree)}, or use fewer inputs or categories."
        )
    products = [
        factors
        for k in range(degree + 1)
        for factors in combinations_with_replacement(range(features), k)
    ]
    place = {factors: term for term, factors in enumerate(products)}
    powers = np.zeros((len(products), features), np.int64)
    quotients = np.full(powers.T.shape, -1, np.int64)
    for term, factors in enumerate(products):
        for feature in set(factors):
            at = factors.index(feature)
            powers[term, feature] = factors.count(feature)
            quotients[feature, term] = place[factors[:at] + factors[at + 1 :]]

    last = np.array([0, *(factors[-1] for factors in products[1:])], np.int64)
    parents = np.array([place[factors[:-1]] for factors in products], np.int64)
    steps = np.array([0, *powers[parents[1:], last[1:]]], np.int64)
    edges = np.array([0, *(count_terms(features, k) for k in range(degree + 1))], np.int64)
    return Terms(powers, Tree(parents, last, steps, quotients, edges))
