"""The columns of X as features: a number or a time gives one, and categories give indicators."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import Column, KindError, column, library_of
from fastpoly._inputs.coordinate import NUMBERS, Coordinate
from fastpoly._inputs.groups import match_groups, read_groups
from fastpoly._limits import require_memory


class Input(NamedTuple):
    name: str
    coordinate: Coordinate = NUMBERS
    categories: list[Any] | None = None  # The first is the baseline, and has no indicator.

    @property
    def features(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}[{category}]" for category in self.categories[1:]]

    @classmethod
    def of(cls, name: str, values: Any) -> "Input":
        if not _holds_categories(values):
            return cls(name, Coordinate.of(_numbers(name, values), "D"))
        try:
            return cls(name, categories=read_groups(values, len(values)).labels.tolist())
        except KindError:
            raise KindError(
                f"Column {name!r} of X mixes text with other values. Make it all text, for "
                "categories, or all numbers, with NaN at the gaps."
            ) from None

    def read(self, values: Any, out: Floats) -> NDArray[np.bool_]:
        """Write a row of `out` for each feature, and return where this input is missing."""
        if self.categories is None:
            numbers = _numbers(self.name, values)
            self.coordinate.require_same_kind(numbers, f"column {self.name!r} of X")
            out[0] = self.coordinate.inward(numbers.values)
            return np.isnan(out[0]) if numbers.gaps is None else np.isnan(out[0]) | numbers.gaps
        _, edges, order = match_groups(values, len(values), np.array(self.categories, object))
        codes = np.full(len(values), -1)
        codes[order] = np.repeat(np.arange(len(self.categories)), np.diff(edges))
        out[:] = codes == np.arange(1, len(self.categories))[:, None]
        return codes < 0


class Inputs(NamedTuple):
    each: tuple[Input, ...]
    named: bool  # Whether the names are the user's own, which later tables must match.

    @classmethod
    def of(cls, X: Any) -> tuple["Inputs", list[Any]]:
        """The inputs that X holds, and their columns."""
        table = _by_name(X)
        columns = list(_as_array(X, None).T if table is None else table.values())
        if not columns:
            raise ValueError("X has no columns. Give it one for each input.")
        names = table or [f"x{i}" for i in range(len(columns))]
        return cls(tuple(map(Input.of, names, columns)), table is not None), columns

    @property
    def features(self) -> list[str]:
        return [feature for one in self.each for feature in one.features]

    @property
    def coordinates(self) -> list[Coordinate]:
        return [one.coordinate for one in self.each for _ in one.features]

    def find(self, X: Any) -> tuple[list[Any], bool]:
        """These inputs' columns in new data, and whether that was one bare point."""
        names, table = [one.name for one in self.each], _by_name(X)
        if self.named and len(names) > 1 and library_of(X) == "pandas" and X.ndim == 1:
            return self.find(dict(X))[0], True  # One row of a dataframe.
        if table is not None and self.named:
            if absent := [name for name in names if name not in table]:
                raise ValueError(f"X has no column {absent[0]!r}. This fit needs {names}.")
            return [table[name] for name in names], False
        if table is None:
            array = _as_array(X, len(names))
            columns, one_point = list(np.atleast_2d(array).T), array.ndim == 1
        else:
            columns, one_point = list(table.values()), False
        if len(columns) != len(names):
            raise ValueError(
                f"This fit has {len(names)} inputs, but X has {len(columns)} columns. Give it a "
                "row for each point and a column for each input."
            )
        return columns, one_point

    def read(self, columns: Sequence[Any]) -> tuple[Floats, Floats]:
        """A row for each feature, and a flaw for each point: NaN, infinity, or 0 if it has none.

        The features of a flawed point are zeros.
        """
        lengths, widths = {len(values) for values in columns}, [len(i.features) for i in self.each]
        if len(lengths) > 1:
            raise ValueError("The columns of X differ in length. Pad them with NaN.")
        n, start = lengths.pop(), 0
        require_memory(8 * n * sum(widths), "The inputs", "Use fewer rows or categories.")
        x, missing = np.empty((sum(widths), n)), np.zeros(n, bool)
        for one, values, width in zip(self.each, columns, widths, strict=True):
            missing |= one.read(values, x[start : start + width])
            start += width
        flaws, infinite = np.zeros(n), np.isinf(x).any(0)
        if (flawed := missing | infinite).any():
            flaws[infinite], flaws[missing], x[:, flawed] = np.inf, np.nan, 0
        return x, flaws


def _by_name(X: Any) -> dict[str, Any] | None:
    if isinstance(X, Mapping):
        return {str(name): _array_like(values) for name, values in X.items()}
    if not hasattr(X, "columns"):
        return None
    table = {str(name): X[name] for name in X.columns}
    if len(table) < len(X.columns):
        raise ValueError("Two columns of X have the same name. Rename or drop one.")
    return table


def _array_like(values: Any) -> Any:
    if not isinstance(values, list | tuple):
        return values if getattr(values, "shape", ()) else np.atleast_1d(values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError("The rows of X differ in length. Pad them with NaN.") from None
    # NumPy turns the numbers that stand beside text into text.
    return np.array(values, object) if array.dtype.kind in "US" else array


def _as_array(X: Any, inputs: int | None) -> NDArray:
    """Of shape (n, p). Where the number of inputs is known, one bare point stays 1-D."""
    array = np.asanyarray(_array_like(X))
    if array.ndim == 2:
        return array if isinstance(array, np.ma.MaskedArray) else np.asarray(array)
    if array.ndim == 1 and inputs:
        return array[:, None] if inputs == 1 else array
    raise ValueError(
        f"X must be a dataframe or have shape (points, inputs), not {array.shape}. For one input, "
        "use fastpoly.fit."
    )


def _holds_categories(values: Any) -> bool:
    dtype = values.dtype
    if not isinstance(dtype, np.dtype) and str(dtype).lower().startswith(("cat", "enum", "str")):
        return True
    array = np.asarray(values)
    kind = array.dtype.kind
    return kind in "UST" or (kind == "O" and any(isinstance(value, str) for value in array))


def _numbers(name: str, values: Any) -> Column:
    numbers = column(values, f"Column {name!r} of X", times=True)
    if numbers.values.ndim != 1:
        raise ValueError(f"Column {name!r} of X must be 1-D, not of shape {numbers.values.shape}.")
    return numbers
