"""A model as a header and arrays. docs/saved-models.md describes them."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.coordinate import Coordinate
from fastpoly._limits import MAX_DEGREE
from fastpoly._model.model import Model
from fastpoly._routes.form import Form
from fastpoly.kernels.form import COEFFICIENTS, design_size

_WEIGHTINGS = ("none", "weights", "sigma")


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
        if not all(isinstance(label, str | int | float) for label in labels):
            raise ValueError(
                "Only text, numbers and NumPy datetimes can be saved as group labels. Convert them and fit again."
            )
        header["labels"], labels = labels.tolist(), None
    arrays = {
        name: getattr(form, name)
        for name in ("designs", "solutions", "degrees", "statuses", "design_of")
    }
    arrays |= {"labels": labels, "kept": model.kept}
    return header, {name: array for name, array in arrays.items() if array is not None}


def unpack(header: dict[str, Any], arrays: dict[str, NDArray]) -> Model:
    """Raises unless the arrays are such that the kernels, which check nothing, stay inside them."""
    terms, shape = header["terms"], tuple(header["shape"])
    count, coordinate = math.prod(shape), Coordinate(**header["coordinate"])
    designs, solutions = (
        np.ascontiguousarray(arrays[name], float) for name in ("designs", "solutions")
    )
    degrees, statuses = arrays["degrees"].astype(np.int64), arrays["statuses"].astype(np.int8)
    design_of = arrays["design_of"].astype(np.int64) if "design_of" in arrays else None
    labels = np.array(header["labels"], object) if "labels" in header else arrays.get("labels")
    sound = (
        all(type(v) is int and v >= 0 for v in (terms, header["axis"], header["pinned"], *shape))
        and 1 <= terms <= MAX_DEGREE + 1
        and header["axis"] <= len(shape)
        and type(coordinate.shift) is int
        and coordinate.unit > 0
        and designs.shape[1:] == (design_size(terms),)
        and solutions.shape in ((count, COEFFICIENTS + terms), (count, COEFFICIENTS + 2 * terms))
        and degrees.shape == statuses.shape == (count,)
        and ((degrees >= -1) & (degrees < terms) & (statuses >= 0) & (statuses <= 3)).all()
        and (labels is None or labels.shape == shape)
        and (
            len(designs) in (1, count)
            if design_of is None
            else design_of.shape == (count,)
            and ((design_of >= 0) & (design_of < len(designs))).all()
        )
    )
    if not sound:
        raise ValueError("The arrays do not match the header.")
    form, weighting = (
        Form(terms, designs, solutions, degrees, statuses, design_of),
        _WEIGHTINGS.index(header["weighting"]),
    )
    return Model(
        form,
        shape,
        coordinate,
        labels,
        header["axis"],
        weighting,
        header["pinned"],
        arrays.get("kept"),
        dict(header["names"]),
    )
