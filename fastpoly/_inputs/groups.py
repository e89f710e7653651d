"""The labels of a long table, and which rows belong to each."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.columns import KindError, library_of
from fastpoly.kernels.grouping import count_codes, find_runs, place_rows

_ROWS_AT_A_TIME = 2**24  # Between which Ctrl-C is heard.


class Groups(NamedTuple):
    """Group g has the rows order[edges[g]:edges[g + 1]]. No `order` means they are in order."""

    labels: NDArray
    edges: NDArray[np.int64]
    order: NDArray[np.int64] | None


def read_groups(given: Any, rows: int) -> Groups:
    labels = _label_array(given, rows)
    if not (isinstance(labels, np.ndarray) and labels.dtype.kind in "iu" and rows):
        return _sort_rows(*_encode(labels))
    if np.can_cast(labels.dtype, np.int64):
        codes, edges = labels.astype(np.int64, copy=False), np.empty(rows + 1, np.int64)
        if (runs := find_runs(codes, edges[1:])) >= 0:
            edges[0], edges[runs + 1] = 0, rows
            return Groups(labels[edges[: runs + 1]], edges[: runs + 2].copy(), None)
        low, high = int(codes.min()), int(codes.max())
        if high - low < 2 * rows:
            return _sort_rows(codes, (low + np.arange(high - low + 1)).astype(labels.dtype), low)
    return _sort_rows(*_encode(labels))


def match_groups(given: Any, rows: int, known: NDArray) -> Groups:
    """Group rows by the labels of an earlier call. Rows with any other label are left out."""
    import pandas as pd

    one_for_all = (
        isinstance(given, str)
        or not hasattr(given, "__len__")
        or getattr(given, "shape", None) == ()
    )
    codes, labels = _encode(_label_array(np.repeat(given, rows) if one_for_all else given, rows))
    places = np.append(
        pd.Index(_hashable(known), tupleize_cols=False).get_indexer(
            pd.Index(labels, tupleize_cols=False)
        ),
        -1,
    )
    return _sort_rows(places[codes], known, drop_empty=False)


def _label_array(given: Any, rows: int) -> Any:
    if isinstance(given, np.ma.MaskedArray):
        given = np.where(np.ma.getmaskarray(given), np.array(None), given.data.astype(object))
    elif library_of(given) == "polars" and hasattr(given, "dtype"):
        given = np.array(given.to_list(), object) if given.has_nulls() else given.to_numpy()
    elif isinstance(given, list | tuple) and set(map(type, given)) - {int, float}:
        # NumPy would turn a NaN among strings into "nan", and take tuples apart.
        given = np.fromiter(given, object, len(given))
    if library_of(given) != "pandas" or isinstance(
        getattr(given, "dtype", np.dtype(int)), np.dtype
    ):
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


def _encode(given: Any) -> tuple[NDArray[np.int64], NDArray]:
    """Each row's place among the sorted labels, or -1 where it has none."""
    import pandas as pd

    try:
        codes, uniques = pd.factorize(given)
        labels = np.asarray(uniques)
        labels = pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels
        order = np.argsort(labels, kind="stable")
    except TypeError as error:
        raise KindError(
            f"The labels in groups cannot be sorted ({error}). Make them all text or all numbers."
        ) from None
    places = np.full(len(order) + 1, -1, np.int64)
    places[order] = np.arange(len(order))
    return places[codes], labels[order]


def _sort_rows(
    codes: NDArray[np.int64], labels: NDArray, lowest: int = 0, drop_empty: bool = True
) -> Groups:
    counts = np.zeros(len(labels), np.int64)
    count_codes(codes, lowest, counts)
    ends = np.cumsum(counts)
    order, next_place = np.empty(counts.sum(), np.int64), ends - counts
    for first in range(0, len(codes), _ROWS_AT_A_TIME):
        place_rows(codes[first : first + _ROWS_AT_A_TIME], lowest, first, next_place, order)
    kept = counts > 0 if drop_empty else slice(None)
    return Groups(labels[kept], np.append(0, ends[kept]), order)
