"""What a fit keeps, how it predicts, and its form in a file."""

import math
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.coordinate import Coordinate
from fastpoly._inputs.options import integer
from fastpoly._limits import MAX_DEGREE, require_memory
from fastpoly._status import Status
from fastpoly._threads import run, spans
from fastpoly.multivariate._basis import Basis
from fastpoly.multivariate._factor import slabs
from fastpoly.multivariate._inputs import Input, Inputs
from fastpoly.multivariate._terms import Terms, terms_of


class Solutions(NamedTuple):
    """Each array has a row for each series."""

    nodes: Floats
    scales: Floats
    stable_coef: Floats  # In the basis of those nodes and scales.
    coef: Floats
    stderr: Floats
    kept: NDArray[np.bool_]
    rss: Floats
    r2: Floats
    residual_std: Floats
    degrees: NDArray[np.int64]
    n_used: NDArray[np.int64]
    statuses: NDArray[np.int8]

    @staticmethod
    def layout(count: int, terms: Terms) -> list[tuple[tuple[int, ...], type]]:
        steps, by_term = (count, terms.powers.shape[1], terms.degree), (count, terms.size)
        return [
            *[(steps, np.float64)] * 2,
            *[(by_term, np.float64)] * 3,
            (by_term, np.bool_),
            *[((count,), np.float64)] * 3,
            *[((count,), np.int64)] * 2,
            ((count,), np.int8),
        ]

    @classmethod
    def empty(cls, count: int, terms: Terms) -> "Solutions":
        what = f"{count:,} fits of {terms.size:,} terms"
        require_memory(48 * count * terms.size, what, "Work on the batch in parts.")
        return cls._make(np.empty(*kind) for kind in cls.layout(count, terms))

    def put(self, series: NDArray[np.int64], part: "Solutions") -> None:
        for array, values in zip(self, part, strict=True):
            np.asarray(array)[series] = values


class Model(NamedTuple):
    inputs: Inputs
    degree: int  # The highest.
    shape: tuple[int, ...]
    names: dict[str, str]
    solutions: Solutions

    @property
    def terms(self) -> Terms:
        return terms_of(len(self.inputs.features), self.degree)

    def predict(self, X: Any) -> Any:
        columns, one_point = self.inputs.find(X)
        (x, flaws), terms, found = self.inputs.read(columns), self.terms, self.solutions
        count, n = len(found.statuses), len(flaws)
        require_memory(8 * count * n, f"{count * n:,} predictions", "Take fewer points at a time.")
        out, parts = np.empty((count, n)), slabs(n, terms)

        @np.errstate(all="ignore")
        def task(work: tuple[slice, slice]) -> None:
            span, slab = work
            basis = Basis(found.nodes[span], found.scales[span])
            if all((steps == steps[0]).all() for steps in basis):
                basis = Basis(basis.nodes[:1], basis.scales[:1])
            coef = found.stable_coef[span].reshape(len(basis.nodes), -1, terms.size)
            values = coef @ basis.tabulate(terms, x[:, slab], 1.0)
            out[span, slab] = values.reshape(-1, values.shape[2])

        each = terms.size * min(n, parts[0].stop) if parts else 1
        series = spans(count, each, most=2**20 // each)
        run(task, [(span, slab) for span in series for slab in parts], None)
        out[:, flaws != 0] = np.nan
        answer = out.reshape(self.shape if one_point else (*self.shape, n))
        return answer if answer.ndim else float(answer)


def pack(model: Model) -> tuple[dict[str, Any], dict[str, NDArray]]:
    for one in model.inputs.each:
        if not all(isinstance(label, str | int | float) for label in one.categories or ()):
            raise ValueError(
                f"Only text and numbers can be saved as categories. Convert column {one.name!r} "
                "and fit again."
            )
    header = {
        "inputs": [(i.name, asdict(i.coordinate), i.categories) for i in model.inputs.each],
        "named": model.inputs.named,
        "degree": model.degree,
        "shape": model.shape,
        "names": model.names,
    }
    return header, model.solutions._asdict()


def unpack(header: dict[str, Any], arrays: dict[str, NDArray]) -> Model:
    """Raises unless the header and the arrays describe one model."""
    each = tuple(
        Input(name, Coordinate(**coordinate), categories)
        for name, coordinate, categories in header["inputs"]
    )
    model = Model(
        Inputs(each, bool(header["named"])),
        integer(header["degree"], "degree", 0, MAX_DEGREE),
        tuple(integer(length, "shape", 0) for length in header["shape"]),
        dict(header["names"]),
        Solutions(**arrays),
    )
    sound = (
        each
        and all(map(_is_sound, each))
        and [(array.shape, array.dtype.type) for array in model.solutions]
        == Solutions.layout(math.prod(model.shape), model.terms)
        and np.isin(model.solutions.statuses, list(Status)).all()
    )
    if not sound:
        raise ValueError("The arrays do not match the header.")
    return model


def _is_sound(one: Input) -> bool:
    labels = [] if one.categories is None else one.categories
    return (
        type(one.name) is str
        and type(one.coordinate.shift) is int
        and one.coordinate.unit > 0
        and type(labels) is list
        and len(set(labels)) == len(labels)
    )
