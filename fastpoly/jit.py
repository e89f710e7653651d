"""Fit and predict inside your own Numba functions, or from plain Python.

Each helper that reads an argument has a Python body, which is the main API's, and an overload
that compiled callers get instead. Both lead to the same cached kernels.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, register_jitable
from numpy.typing import ArrayLike

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import column
from fastpoly._inputs.coordinate import Coordinate
from fastpoly._limits import MAX_DEGREE
from fastpoly.kernels.compiling import Flag, Float, Int, Line, OutLine, compile_entry, entry, kernel
from fastpoly.kernels.fit_sure import fit_alone
from fastpoly.kernels.form import (
    CENTRE,
    COEFFICIENTS,
    RESIDUAL_NORM,
    ROOT_SCALE,
    fill,
    polynomial,
    step,
)
from fastpoly.kernels.lanes import LANES, Lanes, lane, splat, where
from fastpoly.kernels.memory import empty_floats, load, store
from fastpoly.kernels.powers import expand
from fastpoly.kernels.survey import BAD_WEIGHT, OK, TOO_FEW_POINTS
from fastpoly.kernels.tiles import UNWEIGHTED, WEIGHTS

__all__ = ["Model", "fit", "predict"]


# Numba would hand a caller's fastmath down to the kernels, whose tests for NaN it breaks.
_public = register_jitable(fastmath=False)


class Model(NamedTuple):
    """One fit. Unless `status` is 0, which is `Status.OK`, its numbers and predictions are NaN.

    >>> fp.jit.fit([1, 1], [0, 2], 1).status == fp.Status.TOO_FEW_POINTS
    True
    """

    coef: Floats  # Lowest power first.
    rss: float
    status: int
    form: Floats  # The stable form that `predict` reads, over x less `shift`.
    shift: float


@_public
def fit(x: ArrayLike, y: ArrayLike, degree: int, weights: ArrayLike | None = None) -> Model:
    """Fit one series. A fault gives a status, never an exception.

    >>> import numba
    >>> from fastpoly import jit
    >>> @numba.njit
    ... def slope(x, y):
    ...     return jit.fit(x, y, 1).coef[1]
    >>> slope(np.arange(3), np.array([1.0, 3.0, 5.0]))
    2.0
    """
    shift = _shift_for(x)
    xs, ys = _floats(x, shift), _floats(y, 0.0)
    ws = ys if weights is None else _floats(weights, 0.0)
    possible = 0 <= degree <= MAX_DEGREE and degree % 1 == 0 and xs.ndim == ys.ndim == ws.ndim == 1
    asked = int(degree) if possible else -1
    return _fit(xs.ravel(), ys.ravel(), ws.ravel(), weights is not None, asked, shift)


@_public
def predict(model: Model, x: ArrayLike) -> Any:
    """The fit at a number, or at an array of any shape.

    >>> fp.jit.predict(fp.jit.fit([0, 1, 2], [0, 1, 4], 2), 3)
    9.0
    """
    return _predict(model.form, len(model.coef), _floats(x, model.shift))


def _linked(function: Callable[..., Any]) -> Any:
    """An entry that compiled callers link to, which spares each of them compiling the kernels."""
    call, compiled = entry(function), cache(lambda: compile_entry(function))

    @overload(call, strict=False)
    def link(*arguments: Any) -> Any:
        dispatcher = compiled()
        return lambda *arguments: dispatcher(*arguments)

    return call


@kernel
def _form_size(terms: Int) -> Int:
    """A design and a refined solution."""
    return step(terms) + COEFFICIENTS + 2 * terms


@_linked
def _fit(x: Line, y: Line, w: Line, weighted: Flag, degree: Int, shift: Float) -> Model:
    terms = max(degree, 0) + 1
    record = empty_floats((_form_size(terms) + terms,))
    form, solution, coef = record[:-terms], record[step(terms) : -terms], record[-terms:]
    if degree < 0 or len(x) != len(y) or len(y) == 0:
        status = TOO_FEW_POINTS
    elif len(w) != len(y):
        status = BAD_WEIGHT
    else:
        status = fit_alone(x, y, w, WEIGHTS if weighted else UNWEIGHTED, terms, record)
    if status != OK:
        fill(record, np.nan)
    elif shift != 0:
        expand(record, solution, terms, shift, 1.0, empty_floats((2, terms, 2)), coef)
    return Model(coef, (solution[RESIDUAL_NORM] / form[ROOT_SCALE]) ** 2, status, form, shift)


@kernel
def _values(form: Line, terms: Int, x: Lanes) -> Lanes:
    if terms < 1 or len(form) != _form_size(terms):  # Not a model that `fit` made.
        return splat(np.nan)
    solution = form[step(terms) :]
    value = solution[CENTRE] + polynomial(form, solution[COEFFICIENTS:], terms, x)
    return where(x == x, value, np.nan)


@_linked
def _predict_one(form: Line, terms: Int, x: Float) -> float:
    return lane(_values(form, terms, splat(x)), 0)


@_linked
def _predict_in_place(form: Line, terms: Int, x: OutLine) -> None:
    for i in range(0, len(x), LANES):
        store(x, i, _values(form, terms, load(x, i, 0.0)))


@register_jitable
def _predict(form: Floats, terms: int, x: Any) -> Any:
    if isinstance(x, float):
        return _predict_one(form, terms, x)
    _predict_in_place(form, terms, x.reshape(-1))
    return x


def _shift_for(x: Any) -> float:
    """What to take from integers that float64 cannot hold, or else zero."""
    return float(Coordinate.of(column(x, "x"), "D").shift)


@overload(_shift_for, strict=False)
def _compiled_shift_for(x: Any) -> Any:
    if not isinstance(x.dtype, types.Integer):
        return lambda x: 0.0

    def shift_for(x: Any) -> float:
        values = np.asarray(x)
        if values.size and (values.min() < -(2**53) or values.max() > 2**53):
            return float(values.min())
        return 0.0

    return shift_for


def _floats(given: Any, shift: float) -> Any:
    """A new float, or a new C-ordered array of them, less the shift."""
    values, gaps = column(given, "Each argument")
    shifted = np.array(Coordinate(shift=int(shift)).inward(values), order="C")
    if gaps is not None:
        shifted[gaps] = np.nan
    return shifted[()]


@overload(_floats, strict=False)
def _compiled_floats(given: Any, shift: Any) -> Any:
    def of_integer(given: Any, shift: Any) -> Any:
        high, low = divmod(shift, 2.0**32)  # In two halves, the difference rounds only once.
        return ((given >> 32) - high) * 2.0**32 + ((given & 0xFFFFFFFF) - low)

    def of_array(given: Any, shift: Any) -> Any:
        values = np.asarray(given)
        shifted = np.empty(values.size)
        for i, value in enumerate(values.flat):
            shifted[i] = _floats(value, shift)
        return shifted.reshape(values.shape)

    if given in (types.int64, types.uint64):
        return of_integer
    if isinstance(given, types.Integer | types.Float | types.Boolean):
        return lambda given, shift: given - shift
    return of_array if isinstance(given, types.Array | types.List | types.UniTuple) else None
