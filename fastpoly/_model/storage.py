"""A model as a header and arrays. docs/saved-models.md describes them."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.coordinate import Coordinate
from fastpoly._limits import MAX_DEGREE
from fastpoly._model.model import Model
from fastpoly._routes.form import Form
from fastpoly._status import Status
from fastpoly.kernels.form import COEFFICIENTS, design_size

_WEIGHTINGS = ("none", "weights", "sigma")
_FORM_ARRAYS = {
    "designs": np.float64,
    "solutions": np.float64,
    "degrees": np.int64,
    "statuses": np.int8,
    "design_of": np.int64,
}


def pack(model: Model) -> tuple[dict[str, Any], dict[str, NDArray]]:
    form, labels = model.form, model.labels
    header = {
        "terms": form.terms,
        "shape": model.shape,
        "coordinate": asdict(model.coordinate),
        "axis": model.axis,
        "weighting": _WEIGHTINGS[model.weighting],
        "pinned": model.pinned,
        "names": dict(model.names),
    }
    if labels is not None and labels.dtype.hasobject:
        header["labels"], labels = [_plain_label(label) for label in labels], None
    arrays = {name: getattr(form, name) for name in _FORM_ARRAYS}
    arrays |= {"labels": labels, "kept": model.kept}
    return header, {name: array for name, array in arrays.items() if array is not None}


def _plain_label(label: Any) -> str | int | float:
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    if not isinstance(label, str | int | float):
        raise ValueError(
            "Only text, numbers and NumPy datetimes can be saved as group labels, not "
            f"{label!r:.60}. Convert them and fit again."
        )
    return label


def unpack(header: dict[str, Any], arrays: dict[str, NDArray]) -> Model:
    """Raises unless the arrays are such that the kernels, which check nothing, stay inside them."""
    parts: dict[str, Any] = {
        name: np.ascontiguousarray(arrays[name].astype(dtype, casting="equiv", copy=False))
        for name, dtype in _FORM_ARRAYS.items()
        if name in arrays
    }
    model = Model(
        form=Form(header["terms"], **parts),
        shape=tuple(header["shape"]),
        coordinate=Coordinate(**header["coordinate"]),
        labels=np.array(header["labels"], object) if "labels" in header else arrays.get("labels"),
        axis=header["axis"],
        weighting=_WEIGHTINGS.index(header["weighting"]),
        pinned=header["pinned"],
        kept=arrays.get("kept"),
        names=dict(header["names"]),
    )
    if not (all(_header_checks(model)) and all(_form_checks(model.form, math.prod(model.shape)))):
        raise ValueError("The arrays do not match the header.")
    return model


def _header_checks(model: Model) -> Iterator[bool]:
    coordinate, shape, axis = model.coordinate, model.shape, model.axis
    yield all(type(v) is int and v >= 0 for v in (model.form.terms, axis, model.pinned, *shape))
    yield 1 <= model.form.terms <= MAX_DEGREE + 1 and model.pinned <= MAX_DEGREE + 1
    yield axis <= len(shape)
    yield coordinate.kind in ("numbers", "datetimes", "timedeltas")
    yield type(coordinate.shift) is int and abs(coordinate.shift) <= 2**64
    yield replace(coordinate, kind="datetimes").unit > 0  # Which looks up both of its units.
    if model.labels is not None:
        yield model.labels.shape == shape
    elif model.kept is not None:
        yield np.moveaxis(model.kept, axis, -1).shape[:-1] == shape


def _form_checks(form: Form, count: int) -> Iterator[bool]:
    yield form.designs.shape[1:] == (design_size(form.terms),)
    yield form.solutions.shape in [(count, COEFFICIENTS + k * form.terms) for k in (1, 2)]
    yield _is_within(form.degrees, count, -1, form.terms)
    yield _is_within(form.statuses, count, 0, len(Status))
    if form.design_of is None:
        yield len(form.designs) in (1, count)
    else:
        yield _is_within(form.design_of, count, 0, len(form.designs))


def _is_within(values: NDArray, count: int, start: int, stop: int) -> bool:
    return values.shape == (count,) and bool(np.all((values >= start) & (values < stop)))
