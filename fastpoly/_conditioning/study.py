"""Reading one series, and measuring each basis and method on it."""

import mpmath
import numpy as np
from numpy.typing import ArrayLike

from fastpoly import reference
from fastpoly._arrays import Floats
from fastpoly._conditioning.methods import (
    PEERS,
    engine_predictions,
    fit_form,
    newton_steps,
    peer_predictions,
)
from fastpoly._conditioning.result import Conditioning
from fastpoly._digits import correct_digits
from fastpoly._inputs.columns import column
from fastpoly._inputs.coordinate import Coordinate
from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.options import integer
from fastpoly._inputs.series import read_series
from fastpoly._limits import MAX_DEGREE

MOST_POINTS_TIMES_TERMS = 200_000


def conditioning(x: ArrayLike, max_degree: int = 19, *, y: ArrayLike | None = None) -> Conditioning:
    """Find each basis' true condition number on x, and each method's correct digits, by degree.

    Condition numbers are those of the unscaled design matrix, in the 2-norm. Digits are the fewest
    of any prediction midway between neighbouring x that a float can hold, for `y` or else standard
    normal noise. Times count in days from the earliest. The work is in mpmath, so points times
    (max_degree + 1) may be 200,000 at most.

    >>> study = fp.conditioning(np.linspace(0, 100, 50), 12)
    >>> f"{study.condition['power'][12]:.1e}", bool(study.digits["auto"].min() >= 12)
    ('2.2e+24', True)
    """
    terms = integer(max_degree, "max_degree", 0, MAX_DEGREE) + 1
    x, y, coordinate = _read_points(x, y)
    distinct = np.unique(x)
    degree = min(terms, len(distinct)) - 1
    if len(x) * (degree + 1) > MOST_POINTS_TIMES_TERMS:
        raise ValueError(
            f"conditioning works in mpmath, so at degree {degree} it takes at most "
            f"{MOST_POINTS_TIMES_TERMS // (degree + 1):,} points, not {len(x):,}. "
            "Pass a sample of them, or lower max_degree."
        )
    exact = reference.fit(x, y, degree)
    powers = [reference.Step(-coordinate.offset, 1 / coordinate.unit, 0)] * degree
    conditions = {
        "power": exact.condition(powers),
        "chebyshev": exact.condition("chebyshev"),
        "legendre": exact.condition("legendre"),
        "auto": exact.condition(newton_steps(x, y, degree)),
    }

    midway = distinct[:-1] + np.diff(distinct) / 2 if len(distinct) > 1 else distinct
    want = exact.by_degree(midway).astype(float)
    spread = float(mpmath.sqrt(reference.fit(x, y, 0).rss / len(y)))  # Floats could overflow.

    def digits(method: str, degree: int) -> float:
        if method in PEERS:
            in_units = coordinate.in_units
            got = peer_predictions(method, in_units(x), y, degree, in_units(midway))
        else:
            got = engine_predictions(method, x, y, degree, midway)
        within_float64 = np.isfinite(want[degree])
        return correct_digits(got, want[degree], spread).min(where=within_float64, initial=16)

    def padded(values: ArrayLike) -> Floats:
        return np.append(values, np.full(terms, np.nan))[:terms].astype(float)

    return Conditioning(
        condition={basis: padded(values) for basis, values in conditions.items()},
        log10_condition={
            basis: padded([mpmath.log10(value) for value in values])
            for basis, values in conditions.items()
        },
        digits={
            method: padded([digits(method, k) for k in range(degree + 1)])
            for method in (*conditions, *PEERS)
        },
        n_used=len(x),
    )


def _read_points(x: ArrayLike, y: ArrayLike | None) -> tuple[Floats, Floats, Coordinate]:
    """The points that are not missing, as the kernels see them."""
    if y is None:
        y = np.random.default_rng(0).normal(size=column(x, "x", times=True).values.shape)
    data = read_series(x, y)
    if data.shape:
        raise ValueError("conditioning studies one series, so x and y must be 1-D. Pass one row.")
    points = data.read(data.place(slice(0, 1)))
    report_faults(data, fit_form(data, 0).statuses, 0)
    present = ~np.isnan(points.x[0]) & ~np.isnan(points.y[0])
    return points.x[0, present], points.y[0, present], data.coordinate
