"""The fitted form together with what gives it meaning for the user."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.coordinate import NUMBERS, Coordinate
from fastpoly._inputs.groups import match_groups
from fastpoly._inputs.series import require_labels
from fastpoly._routes.form import Form
from fastpoly.kernels.form import (
    COEFFICIENTS,
    COLUMN,
    COUNT,
    HIGH,
    LOW,
    RESIDUAL_NORM,
    TOTAL_NORM,
    design_size,
)
from fastpoly.kernels.tiles import UNWEIGHTED


class UnknownLabelError(KeyError, ValueError):
    """A label that names no group."""

    __str__ = ValueError.__str__  # KeyError's would quote the message.


@dataclass
class Model:
    form: Form
    shape: tuple[int, ...] = ()
    coordinate: Coordinate = NUMBERS
    labels: NDArray | None = None
    axis: int = 0  # Where the points lay in y.
    weighting: int = UNWEIGHTED
    pinned: int = 0  # The number of points that the curves were forced through.
    kept: NDArray[np.bool_] | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    workers: int | None = None  # For what is computed later. It is not saved.

    def shaped(self, values: NDArray) -> Any:
        """Lead with the batch's shape. One series' number becomes a plain scalar."""
        values = values.reshape(self.shape + values.shape[1:])
        return values if values.ndim else values.item()

    @property
    def counts(self) -> NDArray[np.int64]:
        return self.form.header(COUNT).astype(np.int64)

    @property
    def dof(self) -> NDArray[np.int64]:
        return np.where(self.form.statuses, 0, self.counts - (self.form.degrees + 1 - self.pinned))

    @property
    def bounds(self) -> Floats:
        """Each series' lowest and highest x, as the kernels see it."""
        return np.stack([self.form.header(LOW), self.form.header(HIGH)], axis=-1)

    @property
    def scaled_noise(self) -> Floats:
        """The standard deviation of the residuals, under the design's scaled weights."""
        dof = self.dof
        return self.form.solutions[:, RESIDUAL_NORM] / np.sqrt(np.where(dof > 0, dof, np.nan))

    @property
    def spread(self) -> Floats:
        """About the standard deviation of each y, which errors are counted against."""
        root_weight = self.form.header(design_size(0) + COLUMN)
        size = np.sqrt(self.form.header(COUNT)) if self.pinned else root_weight
        return self.form.solutions[:, TOTAL_NORM] / size

    @property
    def design(self) -> Floats:
        """That of the first series, for members that need one fit."""
        return self.form.designs_of(slice(0, 1))[0]

    def require_single(self, member: str) -> None:
        if self.shape:
            pick = "fit[i]" if self.labels is None else "fit.group(label)"
            raise ValueError(
                f"{member} needs one fit, not a batch of shape {self.shape}. Pick one with {pick}."
            )
        if self.form.statuses[0]:
            raise ValueError(f"{member} needs a fit, but this series has none. See its status.")

    def position_of(self, label: Any) -> int:
        labels = require_labels(self.labels)
        if isinstance(label, Hashable):
            sizes = np.diff(match_groups([label], 1, labels).edges)
            if sizes.any():
                return int(sizes.argmax())
        raise UnknownLabelError(f"There is no group {label!r:.60}. The labels are in fit.groups.")

    def take(self, index: Any) -> "Model":
        series = self._positions(index)
        labels = None if self.labels is None or series.ndim != 1 else self.labels[series]
        if labels is not None and len(np.unique(series)) < len(series):
            labels = None  # A label that names two fits could pick neither.
        axis, kept = self._axis_after(index, series.ndim), None
        if self.kept is not None and self.labels is None:
            kept = np.moveaxis(self.kept, self.axis, -1)[np.unravel_index(series, self.shape)]
            kept = np.moveaxis(kept, -1, axis)
        form = _trimmed(self.form.take(np.ravel(series)))
        return replace(self, form=form, shape=series.shape, labels=labels, axis=axis, kept=kept)

    def _positions(self, index: Any) -> NDArray[np.int64]:
        if not self.shape:
            raise TypeError("This is one fit, not a batch, so it cannot be indexed.")
        try:
            if len(self.shape) == 1 and type(index) is int:  # In a time that ignores the batch.
                return np.array(range(self.shape[0])[index])
            return np.arange(len(self.form.statuses)).reshape(self.shape)[index]
        except (IndexError, TypeError, ValueError):
            fix = "" if self.labels is None else " For a label, use fit.group(label)."
            raise IndexError(
                f"{index!r:.60} is no position in a batch of shape {self.shape}.{fix}"
            ) from None

    def _axis_after(self, index: Any, ndim: int) -> int:
        """Where the points lie in the same part of y, whose batch has `ndim` axes."""
        if self.axis == len(self.shape):
            return ndim
        parts = index if isinstance(index, tuple) else (index,)
        leading = takewhile(lambda part: part is not ..., parts[: self.axis])
        return min(self.axis - sum(isinstance(part, Integral) for part in leading), ndim)


def _trimmed(form: Form) -> Form:
    """Without the padding that only the rest of the batch needed."""
    terms = int(form.degrees.max(initial=0)) + 1
    if terms == form.terms or not len(form.degrees):
        return form
    places = np.arange(form.solutions.shape[1]) - COEFFICIENTS
    solutions = form.solutions.compress((places < 0) | (places % form.terms < terms), axis=1)
    designs = form.designs[:, : design_size(terms)].copy()
    return replace(form, terms=terms, designs=designs, solutions=solutions)
