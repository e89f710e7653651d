"""The labels of a long table, and which rows belong to each."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.columns import KindError, library_of
from fastpoly.kernels.grouping import count_codes, find_runs, number_words, place_rows

Integers = NDArray[np.int64]

_ROWS_AT_A_TIME = 2**24  # Between which Ctrl-C is heard.


class Groups(NamedTuple):
    """Group g has the rows order[edges[g]:edges[g + 1]]. No `order` means they are in order."""

    labels: NDArray
    edges: Integers
    order: Integers | None

    def rows_of(self, groups: Integers) -> tuple[Integers, Integers]:
        """The rows of some groups, one after another, and the edges between them. -1 has none."""
        lengths = np.where(groups < 0, 0, self.edges[groups + 1] - self.edges[groups])
        edges = np.append(0, np.cumsum(lengths))
        rows = np.repeat(self.edges[groups] - edges[:-1], lengths) + np.arange(edges[-1])
        return rows if self.order is None else self.order[rows], edges


def read_groups(given: Any, rows: int) -> Groups:
    labels = _label_array(given, rows)
    if isinstance(labels, np.ndarray) and np.can_cast(labels.dtype, np.int64) and rows:
        codes = labels.astype(np.int64, copy=False)
        if (edges := _runs(codes)) is not None:
            return Groups(labels[edges[:-1]], edges, None)
        low, high = int(codes.min()), int(codes.max())
        if high - low < 2 * rows:
            return _sort_rows(codes, (low + np.arange(high - low + 1)).astype(labels.dtype), low)
    codes, distinct = _encode(labels)
    if rows and codes[0] >= 0 and (edges := _runs(codes)) is not None:
        return Groups(distinct[codes[edges[:-1]]], edges, None)
    return _sort_rows(codes, distinct, 0)


def match_groups(given: Any, rows: int, known: NDArray) -> Groups:
    """Group rows by the labels of an earlier call. Rows with any other label are left out."""
    import pandas as pd

    several = hasattr(given, "__len__") and getattr(given, "shape", None) != ()
    own = read_groups(
        given if several and not isinstance(given, str) else np.repeat(given, rows), rows
    )
    found, wanted = (
        pd.Index(_hashable(labels), tupleize_cols=False) for labels in (own.labels, known)
    )
    places = found.get_indexer(wanted)
    if np.array_equal(places, np.arange(len(found))):
        return own._replace(labels=known)
    order, edges = own.rows_of(places)
    return Groups(known, edges, order)


def _label_array(given: Any, rows: int) -> Any:
    """A NumPy array, or a pandas column of a type that NumPy lacks."""
    if isinstance(given, np.ma.MaskedArray):
        given = np.where(np.ma.getmaskarray(given), np.array(None), given.data.astype(object))
    elif library_of(given) == "polars" and hasattr(given, "dtype"):
        given = np.array(given.to_list(), object) if given.has_nulls() else given.to_numpy()
    elif isinstance(given, list | tuple) and set(map(type, given)) - {int, float}:
        # NumPy would turn a NaN among strings into "nan", and take tuples apart.
        given = np.fromiter(given, object, len(given))
    dtype = getattr(given, "dtype", None)
    if library_of(given) != "pandas" or dtype is None or isinstance(dtype, np.dtype):
        given = _hashable(np.asarray(given))
    if given.shape != (rows,):
        raise ValueError(
            f"groups must be 1-D with a label for each of the {rows} rows, "
            f"not of shape {given.shape}."
        )
    return given


def _hashable(labels: NDArray) -> NDArray:
    """In a type that pandas can look up."""
    dtype = labels.dtype if labels.dtype.isnative else labels.dtype.newbyteorder("=")
    return labels.astype(float if dtype.kind == "f" and dtype.itemsize != 4 else dtype, copy=False)


def _encode(given: Any) -> tuple[Integers, NDArray]:
    """Each row's place among the sorted labels, or -1 where it has none."""
    try:
        codes, labels = (
            _number_text(given)
            if given.dtype.kind == "U" and isinstance(given, np.ndarray)
            else _number(given)
        )
        order = np.argsort(labels, kind="stable")
    except (TypeError, OverflowError) as error:
        raise KindError(
            f"The labels in groups cannot be sorted ({error}). Make them all text or all numbers."
        ) from None
    places = np.full(len(order) + 1, -1, np.int64)
    places[order] = np.arange(len(order))
    return places[codes], labels[order]


def _number(given: Any) -> tuple[Integers, NDArray]:
    import pandas as pd

    codes, uniques = pd.factorize(given)
    labels = np.asarray(uniques)
    return codes, pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels


def _number_text(text: NDArray[np.str_]) -> tuple[Integers, NDArray]:
    """pandas would first make an object of every row, which takes ten times as long."""
    words = np.ascontiguousarray(text).view(np.uint32).reshape(len(text), text.itemsize // 4)
    codes, firsts = np.empty((2, len(text)), np.int64)
    size = 2**10
    while (count := number_words(words, np.full(size, -1), codes, firsts)) < 0:
        size *= 16
    return codes, text[firsts[:count]]


def _runs(codes: Integers) -> Integers | None:
    """The edges of the groups, if the rows are in order already."""
    edges = np.empty(len(codes) + 1, np.int64)
    if (changes := find_runs(codes, edges[1:])) < 0:
        return None
    edges[0], edges[changes + 1] = 0, len(codes)
    return edges[: changes + 2].copy()


def _sort_rows(codes: Integers, labels: NDArray, lowest: int) -> Groups:
    counts = np.zeros(len(labels), np.int64)
    count_codes(codes, lowest, counts)
    ends = np.cumsum(counts)
    order, next_place = np.empty(counts.sum(), np.int64), ends - counts
    for first in range(0, len(codes), _ROWS_AT_A_TIME):
        place_rows(codes[first : first + _ROWS_AT_A_TIME], lowest, first, next_place, order)
    return Groups(labels[counts > 0], np.append(0, ends[counts > 0]), order)
