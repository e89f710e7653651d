"""Polynomials in several inputs, by total degree.

>>> X = [[0, 0], [1, 0], [0, 1], [1, 1], [2, 1]]
>>> fp.multivariate.fit(X, [1, 3, 4, 6, 8], 1).coef.round(12)
array([1., 2., 3.])
"""

from fastpoly.multivariate._cross_validate import cross_validate
from fastpoly.multivariate._fit import fit
from fastpoly.multivariate._result import MultivariateFit
from fastpoly.multivariate._terms import MAX_TERMS

__all__ = ["MAX_TERMS", "MultivariateFit", "cross_validate", "fit"]
