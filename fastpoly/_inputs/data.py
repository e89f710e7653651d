"""A batch of series, served to the kernels as float64 a chunk at a time and never copied whole."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.columns import Column
from fastpoly._inputs.coordinate import NUMBERS, Coordinate
from fastpoly._inputs.groups import Groups
from fastpoly._threads import spans
from fastpoly.kernels.grouping import gather
from fastpoly.kernels.lanes import LANES
from fastpoly.kernels.tiles import UNWEIGHTED, Chunk

Selection = slice | NDArray[np.int64]

ALL = slice(None)
NO_EDGES = np.empty(0, np.int64)
NO_VALUES = np.empty((1, 0))
_POINTS_COPIED_AT_A_TIME = 2**17


class Place(NamedTuple):
    """Where some series lie in tables that have a row for each series, or one row for all."""

    series: Selection
    points: Selection
    edges: NDArray[np.int64] = NO_EDGES

    def read(self, array: NDArray) -> NDArray:
        if array.ndim > 2:
            series: Any = self.series
            if isinstance(series, slice):
                series = np.arange(*series.indices(math.prod(array.shape[:-1])))
            where = np.unravel_index(series, array.shape[:-1])
            if len(series) != 1:
                return array[where][:, self.points]
            array = array[tuple(index[0] for index in where)][None]
        rows = array if len(array) == 1 else array[self.series]
        quick = len(rows) == 1 and rows.dtype == float and rows.flags.aligned
        if isinstance(self.points, slice) or not quick:
            return rows[:, self.points]
        taken = np.empty((1, len(self.points)))
        gather(rows[0], self.points, taken[0])
        return taken

    def write(self, table: NDArray, values: NDArray) -> None:
        table[ALL if len(table) == 1 else self.series, self.points] = values

    @property
    def is_view(self) -> bool:
        return isinstance(self.series, slice) and isinstance(self.points, slice)


class Rows:
    """One argument, with its sample axis last."""

    def __init__(self, column: Column, convert: Callable[[NDArray], NDArray] | None = None) -> None:
        self.values = _as_table(column.values)
        self.gaps = None if column.gaps is None else _as_table(column.gaps)
        if self.gaps is not None and self.gaps.shape[:-1] != self.values.shape[:-1]:
            self.values, self.gaps = column.values, column.gaps
        self.convert = convert
        self.shared = self.values.shape[:-1] == (1,)
        plain = self.values.dtype == np.float64 and self.values.flags.aligned
        self.ready = plain and self.values.ndim == 2 and self.gaps is None and convert is None

    def read(self, place: Place) -> NDArray[np.float64]:
        values = place.read(self.values)
        if self.ready:
            return values
        with np.errstate(over="ignore"):
            values = np.require(self.convert(values) if self.convert else values, float, "A")
        return values if self.gaps is None else np.where(place.read(self.gaps), np.nan, values)


def _as_table(array: NDArray) -> NDArray:
    """A view with one row if all are the same memory, or else a row a series if strides allow."""
    if array.ndim == 1:
        return array[None]
    axes = [pair for pair in zip(array.shape[:-1], array.strides, strict=False) if pair[0] != 1]
    if array.size and all(stride == 0 for _, stride in axes):
        return array[(0,) * (array.ndim - 1)][None]
    pairs = pairwise(axes)
    if not array.size or all(outer[1] == inner[0] * inner[1] for outer, inner in pairs):
        return array.reshape(math.prod(array.shape[:-1]), array.shape[-1])
    return array


@dataclass
class Data:
    x: Rows
    y: Rows | None
    shape: tuple[int, ...]  # Of the batch.
    n: int  # The length of a series, or of the whole long table.
    w: Rows | None = None
    weighting: int = UNWEIGHTED
    coordinate: Coordinate = NUMBERS
    groups: Groups | None = None
    axis: int = -1
    selection: NDArray[np.int64] | None = None  # Only these series.
    kept: NDArray[np.bool_] | None = None  # Only these points: a table like `empty_table`.

    @property
    def count(self) -> int:
        return math.prod(self.shape) if self.selection is None else len(self.selection)

    @property
    def labels(self) -> NDArray | None:
        return None if self.groups is None else self.groups.labels

    @property
    def lengths(self) -> NDArray[np.int64]:
        if self.groups is None:
            return np.broadcast_to(np.int64(self.n), (self.count,))
        return np.diff(self.groups.edges)[ALL if self.selection is None else self.selection]

    @property
    def longest(self) -> int:
        return self.n if self.groups is None else int(self.lengths.max(initial=0))

    @property
    def size(self) -> int:
        return self.count * self.n if self.groups is None else int(self.lengths.sum())

    @property
    def shares_design(self) -> bool:
        return self.groups is None and self.x.shared and (self.w is None or self.w.shared)

    def subset(self, series: NDArray[np.int64]) -> "Data":
        return replace(self, selection=series if self.selection is None else self.selection[series])

    def spans(
        self, nanoseconds_a_point: float, nanoseconds_a_series: float = 0, across: bool = False
    ) -> list[slice]:
        """Chunks of series, for work that takes about this long and may lay tiles across them."""
        length = self.size / max(self.count, 1)
        tables = (self.x, self.y, self.w)
        copied = self.selection is not None or self.kept is not None
        if self.groups is not None:
            copied = (
                copied
                or self.groups.order is not None
                or not all(t is None or t.ready for t in tables)
            )
        else:
            copied = copied or not all(t is None or t.ready or t.shared for t in tables)
        most = int(_POINTS_COPIED_AT_A_TIME / max(length, 1)) if copied else None
        return spans(
            self.count,
            length * nanoseconds_a_point + nanoseconds_a_series,
            most,
            LANES if across else 1,
        )

    def place(self, span: slice) -> Place:
        series = span if self.selection is None else self.selection[span]
        if self.groups is None:
            return Place(series, ALL)
        if not isinstance(series, slice):
            return Place(ALL, *self.groups.rows_of(series))
        _, edges, order = self.groups
        rows = slice(edges[series.start], edges[series.stop])
        local = edges[series.start : series.stop + 1] - rows.start
        return Place(ALL, rows if order is None else order[rows], local)

    def piece(self, series: int, points: Selection) -> Place:
        """Some points of one series. A slice must have its bounds."""
        series = series if self.selection is None else int(self.selection[series])
        if self.groups is None:
            return Place(slice(series, series + 1), points)
        start = self.groups.edges[series]
        rows = (
            slice(start + points.start, start + points.stop)
            if isinstance(points, slice)
            else start + points
        )
        return Place(ALL, rows if self.groups.order is None else self.groups.order[rows])

    def read(self, place: Place) -> Chunk:
        y = NO_VALUES if self.y is None else self.y.read(place)
        if self.kept is not None:
            y = np.where(place.read(self.kept), y, np.nan)
        w = NO_VALUES if self.w is None else self.w.read(place)
        return Chunk(self.x.read(place), y, w, self.weighting, place.edges)

    def empty_table(self, dtype: type = float) -> NDArray:
        """Room for a value at each point, in the memory order of y."""
        if self.groups is not None:
            return np.empty((1, self.n), dtype)
        by_point = self.axis == 0 and self.y is not None and self.y.values.flags.f_contiguous
        return np.empty((math.prod(self.shape), self.n), dtype, "F" if by_point else "C")

    def like_y(self, table: NDArray) -> NDArray:
        if self.groups is not None:
            return table[0]
        return np.moveaxis(table.reshape(*self.shape, self.n), -1, self.axis)
