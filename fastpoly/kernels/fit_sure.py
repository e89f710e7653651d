"""The sure route for a fit: right on any x, one series at a time."""

from functools import cache
from typing import NamedTuple

import numpy as np

from fastpoly.kernels.compiling import (
    Int,
    Integers,
    Line,
    OutLine,
    OutTable,
    Statuses,
    allocating,
    entry,
    kernel,
)
from fastpoly.kernels.factor import (
    NEGLIGIBLE,
    append_y,
    choose_basis,
    choose_nodes,
    orthogonalise,
    weigh,
    write_header,
)
from fastpoly.kernels.form import (
    COEFFICIENTS,
    NEWTON,
    SCALE,
    complete,
    design_size,
    fill,
    polynomial,
    step,
)
from fastpoly.kernels.lanes import LANES, Array, lane, splat
from fastpoly.kernels.memory import empty_floats, empty_lanes, floats
from fastpoly.kernels.powers import expand
from fastpoly.kernels.refine import WIDE_ROOTS, refine, restate
from fastpoly.kernels.survey import (
    NOT_FINITE,
    OK,
    PENDING,
    ROOT_HIGH,
    ROOT_LOW,
    SURVEY,
    TOO_FEW_POINTS,
    Frame,
    survey_series,
)
from fastpoly.kernels.tiles import (
    UNWEIGHTED,
    Chunk,
    Points,
    length,
    read_along,
    read_one,
    rows_for,
    take_roots,
)


class Options(NamedTuple):
    basis: Int
    through_x: Line
    through_y: Line


class Workspace(NamedTuple):
    points: Points
    columns: Array
    found: Array
    pairs: Array
    design: Array
    correction: Array


@allocating
def workspace(longest: Int, terms: Int) -> Workspace:
    lines = empty_lanes((terms + 4, rows_for(longest)))
    return Workspace(
        Points(lines[terms + 1], lines[terms + 2], lines[terms + 3]),
        lines,
        empty_lanes((SURVEY,)),
        empty_lanes((terms, 4)),
        empty_floats((step(terms + 1),)),
        empty_floats((1, terms)),
    )


@kernel
def pinned_frame(frame: Frame, options: Options) -> Frame:
    """Count y from the first pinned point, so that the curve meets it exactly."""
    centre = splat(options.through_y[0]) if len(options.through_y) else frame.centre
    return Frame(frame.status, centre, frame.scale, frame.root_scale)


@kernel
def interpolate(options: Options, design: Array, coefficients: Array) -> None:
    """Give the first terms the coefficients that pass through the pinned points."""
    x, y = options.through_x, options.through_y
    for k in range(len(x)):
        coefficients[k], column = 0.0, 1.0
        for j in range(k):
            column = column * (x[k] - x[j]) * design[step(j + 1) + SCALE]
        coefficients[k] = (y[k] - y[0] - polynomial(design, coefficients, k + 1, x[k])) / column


@kernel
def pin(options: Options, work: Workspace, rows: Int, frame: Frame, terms: Int) -> None:
    """Take the pinned terms out of y, and leave them no freedom."""
    coefficients, columns = work.correction[0], work.columns
    interpolate(options, work.design, coefficients)
    for k in range(len(options.through_x)):
        for i in range(rows):
            columns[terms, i] -= coefficients[k] * frame.scale * columns[k, i]
            columns[k, i] = 0.0


@kernel
def fit_points(
    work: Workspace,
    rows: Int,
    weighting: Int | None,
    terms: Int,
    options: Options | None,
    solution: Array,
) -> Int:
    """Fit the series in the workspace, and refine it if the solution has room for that.

    Tests for None are decided while compiling, which halves the wait for a first plain fit.
    """
    points, columns, found, pairs, design, correction = work
    frame = survey_series(points, rows, UNWEIGHTED if weighting is None else weighting, found)
    write_header(floats(found)[::LANES], lane(frame.root_scale, 0), design)
    if lane(frame.status, 0) != OK:
        return int(lane(frame.status, 0))
    weigh(points, rows, frame, columns)
    wide = lane(found[ROOT_HIGH] / found[ROOT_LOW], 0) > WIDE_ROOTS
    refined = wide | (len(solution) == COEFFICIENTS + 2 * len(pairs))
    if options is None:
        rank = choose_nodes(points.x, columns, rows, terms, design[:0], design)
    else:
        frame, refined = pinned_frame(frame, options), refined & (options.basis == NEWTON)
        wide = wide & refined & (len(options.through_x) == 0)
        rank = choose_basis(
            options.basis, points.x, columns, rows, terms, options.through_x, design
        )
    if rank < max(terms, 1):
        return TOO_FEW_POINTS
    append_y(points, rows, frame, terms, columns)
    if options is not None:
        pin(options, work, rows, frame, terms)
    orthogonalise(columns, rows, terms + 1, NEGLIGIBLE, design)
    complete(design, terms, lane(frame.centre, 0), lane(frame.scale, 0), solution)
    if options is not None:
        interpolate(options, design, solution[COEFFICIENTS:])
    if refined:
        refine(points, rows, frame, design, terms, pairs, correction, columns[terms], solution)
    if weighting is not None and wide:
        restate(points, rows, frame, design, terms, columns, correction, solution)
    for k in range(COEFFICIENTS, COEFFICIENTS + terms):
        if not abs(solution[k]) < np.inf:  # y lies so near the largest float that they overflow.
            return NOT_FINITE
    return OK


@entry
def fit_pending(
    chunk: Chunk,
    degrees: Integers,
    width: Int,
    longest: Int,
    options: Options,
    designs: OutTable,
    solutions: OutTable,
    statuses: Statuses,
) -> None:
    """Fit the pending series of at most `longest` points, padded to `width` terms."""
    work = workspace(longest, width)
    for series in range(len(statuses)):
        if statuses[series] == PENDING and length(chunk.y, chunk.edges, series) <= longest:
            rows, terms = read_one(chunk, series, 0, work.points), degrees[series] + 1
            fill(solutions[series], 0.0)
            statuses[series] = fit_points(
                work, rows, chunk.weighting, terms, options, solutions[series]
            )
            for i in range(step(width)):
                designs[series, i] = work.design[i] if i < step(max(terms, 1)) else 0.0


@allocating
def fit_alone(x: Line, y: Line, w: Line, weighting: Int | None, terms: Int, record: Array) -> Int:
    """Fit one series into a record: its design, its refined solution, and its powers."""
    work = workspace(len(x), terms)
    if weighting is not None:
        take_roots(work.points.root, read_along(w, work.points.root), weighting)
    read_along(x, work.points.x)
    rows, size = read_along(y, work.points.y), step(terms)
    solution = record[size:-terms]
    status = fit_points(work, rows, weighting, terms, None, solution)
    if status == OK:
        for i in range(size):
            record[i] = work.design[i]
        expand(record, solution, terms, 0.0, 1.0, empty_floats((2, terms, 2)), record[-terms:])
    return status


@entry
def fit_plain(x: Line, y: Line, terms: Int, record: OutLine) -> Int:
    return fit_alone(x, y, y, None, terms, record)


@entry
def fit_weighted(x: Line, y: Line, w: Line, weighting: Int, terms: Int, record: OutLine) -> Int:
    return fit_alone(x, y, w, weighting, terms, record)


@cache
def record_size(terms: int) -> int:
    return design_size(terms) + COEFFICIENTS + 3 * terms
