"""`fastpoly.polyfit`."""

from dataclasses import replace
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from fastpoly._arrays import Floats
from fastpoly._fit import fit
from fastpoly._inputs.columns import Column, column, floats
from fastpoly._inputs.options import integer
from fastpoly._inputs.series import is_plain
from fastpoly._limits import MAX_DEGREE
from fastpoly._model.fit import Fit
from fastpoly._model.uncertainty import plain_covariance
from fastpoly._routes.fitting import fit_record
from fastpoly._routes.plan import SMALL
from fastpoly.kernels.form import COUNT, RESIDUAL_NORM, ROOT_SCALE, design_size
from fastpoly.kernels.tiles import ROOTS, SIGMAS, WEIGHTS


@overload
def polyfit(
    x: ArrayLike, y: ArrayLike, deg: int, *, w: ArrayLike | None = None, cov: Literal[False] = False
) -> Floats: ...
@overload
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    *,
    w: ArrayLike | None = None,
    cov: Literal[True, "unscaled"],
) -> tuple[Floats, Floats]: ...
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    *,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Floats | tuple[Floats, Floats]:
    """Coefficients as `numpy.polyfit` gives them: highest power first, for y or each column of y.

    `w` is 1 / sigma. `cov=True` adds the covariance, scaled by the residuals, and "unscaled" adds
    the one for known sigma.

    >>> fp.polyfit([10, 20, 30], [21, 41, 61], 1)
    array([2., 1.])
    """
    whole = int(deg) if isinstance(deg, float) and deg % 1 == 0 else deg
    deg = integer(whole, "deg", 0, MAX_DEGREE)
    if cov not in (False, True, "unscaled"):
        raise ValueError(f'cov must be False, True or "unscaled", not {cov!r:.60}.')
    xs, ys = column(x, "x", times=True), column(y, "y")
    x_shape, y_shape = xs.values.shape, ys.values.shape
    if len(x_shape) != 1 or len(y_shape) > 2 or y_shape[:1] != x_shape:
        raise ValueError(
            f"polyfit needs x of shape (n,) and y of shape (n,) or (n, series), not {x_shape} and "
            f"{y_shape}. fastpoly.fit takes other shapes."
        )
    x, y, n, axis = _plain(xs), _plain(ys), x_shape[0], -len(y_shape)
    fitted = fit(x, y, deg, axis=axis) if w is None else _fit_weighted(x, y, deg, w, n, axis)
    coef = fitted.coef.T[::-1].copy()
    return (coef, _covariance(fitted, cov != "unscaled", n)) if cov else coef


def _plain(given: Column) -> Any:
    """A short series as float64 where that is exact, so that `fit` takes its shortcut."""
    values, gaps = given
    if gaps is not None or values.size > SMALL or values.dtype.kind in "mM":
        return given
    plain = values.astype(float, copy=False)
    exact = values.dtype.kind == "f" or np.vdot(plain, plain) < 2.0**106
    return plain if exact else given


def _fit_weighted(x: Any, y: Any, deg: int, w: ArrayLike, n: int, axis: int) -> Fit:
    roots = floats(w, "w")
    if roots.shape != (n,):
        raise ValueError(f"w must have the shape ({n},) of x, not {roots.shape}.")
    if is_plain(x, y) and (record := fit_record(x, y, deg + 1, roots, ROOTS)) is not None:
        return Fit._of_record(record, deg + 1)
    if np.isinf(roots).any():
        raise ValueError("w is infinite. To force a point, use fastpoly.fit with through=.")
    with np.errstate(divide="ignore", over="ignore"):
        sigma = 1 / np.abs(roots)
    return fit(x, y, deg, sigma=sigma, axis=axis)


def _covariance(fitted: Fit, scaled: bool, n: int) -> Floats:
    if (matrix := _small_covariance(fitted, scaled)) is not None:
        return matrix[::-1, ::-1].copy()
    # Weights and sigmas give the same fit. They differ in whether the residuals scale this.
    model = replace(fitted._model, weighting=WEIGHTS if scaled else SIGMAS)
    matrices = Fit(model).cov.T[::-1, ::-1]
    if scaled and n <= len(matrices):
        raise ValueError(
            f"Scaling the covariance needs more points than the {len(matrices)} coefficients, but "
            f'there are {n}. Lower deg, or pass cov="unscaled".'
        )
    # NumPy gives one unscaled matrix for all columns, which only gaps can make differ.
    alike = not scaled and model.shape and (model.counts == n).all()
    return (matrices[..., :1] if alike else matrices).copy()


def _small_covariance(fitted: Fit, scaled: bool) -> Floats | None:
    """Straight from the record of a small series, as building its model takes longer than NumPy."""
    record, terms = getattr(fitted, "_record", None), fitted.coef.shape[-1]
    if record is None or record[COUNT] <= terms:
        return None
    design, solution = record[: design_size(terms)], record[design_size(terms) :]
    noise = solution[RESIDUAL_NORM] / (design[COUNT] - terms) ** 0.5
    return plain_covariance(design, terms, noise if scaled else design[ROOT_SCALE])
