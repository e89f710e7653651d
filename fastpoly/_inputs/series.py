"""x, y, weights and groups, checked and lined up as a batch of series."""

from collections.abc import Callable, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.columns import Column, column, is_sequence
from fastpoly._inputs.coordinate import NUMBERS, Coordinate
from fastpoly._inputs.data import Data, Rows
from fastpoly._inputs.groups import match_groups, read_groups
from fastpoly._inputs.options import integer
from fastpoly.kernels.tiles import SIGMAS, UNWEIGHTED, WEIGHTS

_FLOAT = np.dtype(float)


class CommonRows(Rows):
    """A 1-D argument. In a batch of one, `shared` cannot tell that from the series' own row."""


def is_plain(x: Any, y: Any) -> bool:
    """Whether this is one series that needs no coercion at all."""
    return (
        type(x) is type(y) is np.ndarray
        and x.dtype is y.dtype is _FLOAT
        and x.ndim == 1
        and x.shape == y.shape
        and x.flags.aligned
        and y.flags.aligned
    )


def read_series(
    x: Any,
    y: Any,
    weights: Any = None,
    sigma: Any = None,
    axis: int = -1,
    groups: Any = None,
    time_unit: str = "D",
    *,
    coordinate: Coordinate | None = None,
    labels: NDArray | None = None,
) -> Data:
    """Give `coordinate` and `labels` to read new data as an earlier fit's were read."""
    x_column, y_column = column(x, "x", times=True), column(y, "y")
    shape = y_column.values.shape
    if not shape or not x_column.values.ndim:
        raise ValueError("x and y must be sequences of points, not single values.")
    if groups is not None and len(shape) > 1:
        raise ValueError(f"With groups, x and y must be 1-D, but y has shape {shape}.")
    if type(axis) is not int or not -len(shape) <= axis < len(shape):
        axis = integer(axis, f"axis, for a y of shape {shape},", -len(shape), len(shape) - 1)
    axis %= len(shape)
    if coordinate is None:
        coordinate = Coordinate.of(x_column, time_unit)
    coordinate.require_same_kind(x_column, "x")
    x_rows = _x_rows(_lined_up(x_column, "x", shape, axis), coordinate)
    y_rows, batch = Rows(_moved(y_column, axis)), shape[:axis] + shape[axis + 1 :]
    data = Data(x_rows, y_rows, batch, shape[axis], coordinate=coordinate, axis=axis)
    data.weighting, name, given = weighting_of(weights, sigma)
    if data.weighting != UNWEIGHTED:
        data.w = _rows(_lined_up(column(given, name), name, shape, axis))
    if groups is not None:
        data.groups = (
            read_groups(groups, data.n) if labels is None else match_groups(groups, data.n, labels)
        )
        data.shape = data.groups.labels.shape
    return data


def read_names(x: Any, y: Any, groups: Any) -> dict[str, str]:
    """The names that dataframe columns bring with them."""
    return {
        role: name
        for role, given in (("x", x), ("y", y), ("groups", groups))
        if isinstance(name := getattr(given, "name", None), str) and name
    }


def weighting_of(weights: Any, sigma: Any) -> tuple[int, str, Any]:
    """The kernels' code for whichever was given, its name and its values."""
    if sigma is None:
        return (UNWEIGHTED if weights is None else WEIGHTS), "weights", weights
    if weights is not None:
        raise ValueError("Give weights or sigma, not both: sigma means weights = sigma**-2.")
    return SIGMAS, "sigma", sigma


def read_new_x(
    x: Any,
    shape: tuple[int, ...],
    coordinate: Coordinate,
    groups: Any = None,
    labels: NDArray | None = None,
) -> tuple[Data, tuple[int, ...]]:
    """Points at which to evaluate a batch of this shape, and the shape of the answer."""
    new = column(x, "x_new", times=True)
    coordinate.require_same_kind(new, "x_new")
    given = new.values.shape
    if groups is not None:
        return _new_rows(new, shape, coordinate, groups, require_labels(labels))
    if not shape or len(given) <= 1:
        flat = new.map(lambda part: part.reshape(-1))
        return Data(_x_rows(flat, coordinate), None, shape, flat.values.size), shape + given
    answer = (*shape, given[-1])
    try:
        own = new.map(lambda part: np.broadcast_to(part, answer))
    except ValueError:
        raise ValueError(
            f"For a batch of shape {shape}, x_new must be one value, 1-D, or of shape "
            f"{shape} + (m,), not {given}."
        ) from None
    return Data(_x_rows(own, coordinate), None, shape, given[-1]), answer


def _new_rows(
    x: Column, shape: tuple[int, ...], coordinate: Coordinate, groups: Any, labels: NDArray
) -> tuple[Data, tuple[int, ...]]:
    """The rows of a long table. One x may serve many labels, or one label many x."""
    answer = x.values.shape
    if not answer and is_sequence(groups) and isinstance(groups, Sized):
        answer = (len(groups),)
    flat = x.map(lambda part: np.broadcast_to(part, answer).reshape(-1))
    matched = match_groups(groups, flat.values.size, labels)
    return Data(_x_rows(flat, coordinate), None, shape, flat.values.size, groups=matched), answer


def require_labels(labels: NDArray | None) -> NDArray:
    if labels is None:
        raise ValueError("This fit has no groups, so it knows no labels. Pick series with fit[i].")
    return labels


def _x_rows(x: Column, coordinate: Coordinate) -> Rows:
    plain = coordinate is NUMBERS or (coordinate.kind == "numbers" and not coordinate.shift)
    return _rows(x, None if plain else coordinate.inward)


def _rows(values: Column, convert: Callable[[NDArray], NDArray] | None = None) -> Rows:
    return (CommonRows if values.values.ndim == 1 else Rows)(values, convert)


def _moved(values: Column, axis: int) -> Column:
    if axis == values.values.ndim - 1:
        return values
    return values.map(lambda part: np.moveaxis(part, axis, -1))


def _lined_up(values: Column, name: str, shape: tuple[int, ...], axis: int) -> Column:
    """An argument with its sample axis last, as one row for all series or a row for each."""
    given, n = values.values.shape, shape[axis]
    if given == (n,):
        return values
    if given in ((), (1,)) and name != "x":
        return values.map(lambda part: np.broadcast_to(part, (n,)))
    if len(given) == 1:
        fix = "Give one for each point."
        if given[0] in shape:
            other = shape.index(given[0])
            fix = f"If the points run along axis {other}, pass axis={other}."
        raise ValueError(
            f"{name} has {given[0]} values, but y of shape {shape} has {n} points a series. {fix}"
        )
    padded = (1,) * (len(shape) - len(given)) + given
    fits = len(padded) == len(shape) and all(
        a in (1, b) for a, b in zip(padded, shape, strict=True)
    )
    if not fits or (name == "x" and padded[axis] != n):
        raise ValueError(
            f"{name} of shape {given} does not broadcast along y of shape {shape}. Make it 1-D, or "
            "give it y's shape. For several inputs, use fastpoly.multivariate."
        )
    return _moved(values.map(lambda part: np.broadcast_to(part, shape)), axis)
