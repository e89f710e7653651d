"""The fitted form together with what gives it meaning for the user."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.coordinate import NUMBERS, Coordinate
from fastpoly._inputs.groups import match_groups
from fastpoly._routes.form import Form
from fastpoly.kernels.form import COLUMN, COUNT, HIGH, LOW, RESIDUAL_NORM, TOTAL_NORM, design_size
from fastpoly.kernels.tiles import UNWEIGHTED

Floats = NDArray[np.float64]


class UnknownLabelError(KeyError, ValueError):
    """A label that names no group."""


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

    def require_single(self, member: str) -> None:
        if self.shape:
            pick = "fit[i]" if self.labels is None else "fit.group(label)"
            raise ValueError(
                f"{member} needs one fit, but this is a batch of shape {self.shape}. Pick one with {pick}."
            )
        if self.form.statuses[0]:
            raise ValueError(f"{member} needs a fit, but this series has none. See its status.")

    def position_of(self, label: Any) -> int:
        if self.labels is None:
            raise ValueError("This fit was made without groups. Pick a series with fit[i].")
        sizes = np.diff(match_groups([label], 1, self.labels).edges)
        if not sizes.any():
            raise UnknownLabelError(
                f"There is no group {label!r:.60}. The labels are in fit.groups."
            )
        return int(sizes.argmax())

    def take(self, index: Any) -> "Model":
        if not self.shape:
            raise TypeError("This is one fit, not a batch, so it cannot be indexed.")
        if len(self.shape) == 1 and type(index) is int:
            series = np.array(range(self.shape[0])[index])
        else:
            series = np.arange(len(self.form.statuses)).reshape(self.shape)[index]
        labels = None if self.labels is None or series.ndim != 1 else self.labels[series]
        last = self.axis == len(self.shape)
        axis, kept = series.ndim if last else min(self.axis, series.ndim), None
        if self.kept is not None and self.labels is None:
            kept = np.moveaxis(self.kept, self.axis, -1)[np.unravel_index(series, self.shape)]
            kept = np.moveaxis(kept, -1, axis)
        form = self.form.take(np.ravel(series))
        return replace(self, form=form, shape=series.shape, labels=labels, axis=axis, kept=kept)
