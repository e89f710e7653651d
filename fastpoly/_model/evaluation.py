"""Running a kernel over points: predictions, derivatives, leverages and residuals."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import Column
from fastpoly._inputs.coordinate import NUMBERS
from fastpoly._inputs.data import NO_EDGES, NO_VALUES, Data, Place, Rows
from fastpoly._inputs.series import is_plain, read_new_x
from fastpoly._limits import require_memory
from fastpoly._model.model import Model
from fastpoly._routes.form import Form
from fastpoly._routes.long import PIECE
from fastpoly._threads import run, spans
from fastpoly.kernels import evaluate as kernels
from fastpoly.kernels.tiles import UNWEIGHTED, Chunk

Kernel = Callable[[Chunk, slice, Floats], None]


def values_kernel(form: Form, order: int | None = None, unit: float = 1.0) -> Kernel:
    def kernel(chunk: Chunk, series: slice, out: Floats) -> None:
        fitted = chunk, form.designs_of(series), form.solutions[series], form.terms
        if order:
            kernels.derivative(*fitted, min(order, form.terms), unit, out)
        else:
            kernels.evaluate(*fitted, out)

    return kernel


def leverage_kernel(form: Form) -> Kernel:
    def kernel(chunk: Chunk, series: slice, out: Floats) -> None:
        kernels.root_leverage(chunk, form.designs_of(series), form.degrees[series], form.terms, out)

    return kernel


def over_points(
    data: Data, kernel: Kernel, nanoseconds_a_point: float, workers: int | None = None
) -> Floats:
    """A table of the kernel's value at every point, and NaN at rows that are in no group."""
    require_memory(
        8 * data.size, f"{data.size:,} values", "Evaluate fewer points or series at a time."
    )
    table = data.empty_table()
    if data.groups is not None and data.groups.order is not None:
        table.fill(np.nan)

    def task(work: tuple[slice, Place]) -> None:
        series, place = work
        chunk = data.read(place)
        if place.is_view:
            kernel(chunk, series, place.read(table))
        else:
            out = np.empty((1 if data.groups else series.stop - series.start, chunk.x.shape[1]))
            kernel(chunk, series, out)
            place.write(table, out)

    lengths = data.lengths if data.n > PIECE else None
    if lengths is None or data.size <= PIECE * data.count:
        run(
            lambda span: task((span, data.place(span))),
            data.spans(nanoseconds_a_point, 10),
            workers,
        )
    else:
        most = None if data.x.ready and data.y is None else PIECE
        pieces = [
            (i, points)
            for i, n in enumerate(lengths.tolist())
            for points in spans(n, nanoseconds_a_point, most)
        ]
        run(
            lambda piece: task((slice(piece[0], piece[0] + 1), data.piece(*piece))), pieces, workers
        )
    return table


def cost_of(form: Form) -> float:
    return 0.4 + 0.06 * form.terms


def at_new_x(model: Model, x: Any, groups: Any, order: int = 0) -> Any:
    if (
        groups is None
        and not model.shape
        and model.coordinate is NUMBERS
        and is_plain(x, x)
        and len(x) < PIECE
    ):
        return at_kernel_x(model.form, x[None], order)[0]
    data, shape = read_new_x(x, model.shape, model.coordinate, groups, model.labels)
    kernel = values_kernel(model.form, order, model.coordinate.unit)
    return plain(
        over_points(data, kernel, cost_of(model.form) * (1 + 3 * order), model.workers).reshape(
            shape
        )
    )


def at_kernel_x(form: Form, x: Floats, order: int = 0, unit: float = 1.0) -> Floats:
    """Values at x as the kernels see it, given as one row for all series or a row for each."""
    count, kernel = len(form.statuses), values_kernel(form, order, unit)
    if count == 1 and x.size <= PIECE:
        out = np.empty(x.shape)
        kernel(Chunk(x, NO_VALUES, NO_VALUES, UNWEIGHTED, NO_EDGES), slice(None), out)
        return out
    return over_points(Data(Rows(Column(x)), None, (count,), x.shape[1]), kernel, cost_of(form))


def plain(values: Floats) -> Any:
    return values if values.ndim else values.item()
