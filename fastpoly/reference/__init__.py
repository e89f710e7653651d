"""The exact answer for one series, in mpmath: slow, and independent of the kernels.

Integers and floats are taken exactly, and the precision doubles until the answer stops changing.
Results are `mpmath.mpf` values, or object arrays of them, good to about 30 digits. mpmath's global
precision is neither used nor changed.

>>> float(fit([10, 20, 30], [21, 41, 61], 1)(40))
81.0
"""

from fastpoly.reference._bases import Step
from fastpoly.reference._cross_validate import CrossValidation, cross_validate
from fastpoly.reference._fit import Fit, fit, predictions_by_degree

__all__ = ["CrossValidation", "Fit", "Step", "cross_validate", "fit", "predictions_by_degree"]
