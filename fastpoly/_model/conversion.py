"""One fit as a series of `numpy.polynomial`."""

from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Hermite, HermiteE, Laguerre, Legendre, Polynomial
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.legendre import legvander

from fastpoly._model import bases
from fastpoly._model.model import Model
from fastpoly._model.report import warn_unless_held

_KINDS = (Chebyshev, Legendre, Polynomial, Hermite, HermiteE, Laguerre)


@np.errstate(all="ignore")  # A series that overflows gets the warning of lost digits instead.
def to_numpy(model: Model, kind: Any) -> Any:
    model.require_single("to_numpy")
    if not (isinstance(kind, type) and issubclass(kind, _KINDS)):
        raise TypeError(f"kind must be a numpy.polynomial class, like Chebyshev, not {kind!r:.60}.")
    domain: Any = model.coordinate.in_units(model.bounds[0])
    series: Any
    if kind is Polynomial or domain[0] == domain[1]:  # One x is no domain to map from.
        series, domain = Polynomial(bases.powers(model)[0]), None
    elif kind is Legendre:
        series = Legendre(bases.classical(model, legvander)[0], domain)
    else:
        series = Chebyshev(bases.classical(model, chebvander)[0], domain)
    series = series if type(series) is kind else series.convert(domain, kind)
    warn_unless_held(model, series, f"A {kind.__name__} series")
    return series
