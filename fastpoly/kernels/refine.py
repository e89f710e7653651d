"""Polishing a solution in Newton's basis, with one step of refinement in double-double."""

from fastpoly.kernels.compiling import Int, kernel
from fastpoly.kernels.factor import NEGLIGIBLE, build_columns, choose_nodes, orthogonalise, weigh
from fastpoly.kernels.form import (
    COEFFICIENTS,
    NODE,
    RESIDUAL_NORM,
    SCALE,
    back_substitute,
    cell,
    fill,
    forward_substitute,
    polynomial,
    step,
)
from fastpoly.kernels.lanes import Array, lane, larger, largest, splat, sqrt, total, where
from fastpoly.kernels.survey import Frame, deviation
from fastpoly.kernels.tiles import Points
from fastpoly.kernels.twofold import add_product, exact_sum, exact_total, product

# Roots that span less than this cannot cost the fit a promised digit.
WIDE_ROOTS = 2.0**7
TOLERANCE = 3e-14


@kernel
def refine(
    points: Points,
    rows: Int,
    frame: Frame,
    design: Array,
    terms: Int,
    pairs: Array,
    correction: Array,
    residuals: Array,
    solution: Array,
) -> None:
    """Correct the coefficients, and store their rounding errors if the solution has room.

    `pairs` has four Lanes for each term that it has room for, and `correction` one row of a float
    for each. That is left holding the correction, and `residuals` the weighted ones before it.
    """
    zero, scale = splat(0.0), lane(frame.scale, 0)
    coefficients, squares = solution[COEFFICIENTS:], zero
    for k in range(terms):
        pairs[k, 2] = pairs[k, 3] = zero
    for i in range(rows):
        residual = exact_sum(points.y[i] * scale, -frame.centre * scale)
        root = points.root[i] * frame.root_scale
        column = root, zero
        residual = product(residual, column)
        for k in range(terms):
            if k:
                column = product(column, exact_sum(points.x[i], splat(-design[step(k) + NODE])))
                column = column[0] * design[step(k) + SCALE], column[1] * design[step(k) + SCALE]
            pairs[k, 0], pairs[k, 1] = column
            residual = add_product(residual, column, (splat(-coefficients[k] * scale), zero))
        residual = exact_sum(residual[0], residual[1])
        squares, residuals[i] = squares + residual[0] * residual[0], residual[0]
        for k in range(terms):
            column, gradient = (pairs[k, 0], pairs[k, 1]), (pairs[k, 2], pairs[k, 3])
            pairs[k, 2], pairs[k, 3] = add_product(gradient, column, residual)

    squared_residual = total(squares)
    for k in range(terms):
        correction[0, k] = exact_total(pairs[k, 2], pairs[k, 3])
    forward_substitute(design, terms, correction, 1)
    for k in range(terms):
        squared_residual -= correction[0, k] * correction[0, k]
    back_substitute(design, terms, correction[0])
    for k in range(terms):
        coefficients[k], error = exact_sum(coefficients[k], correction[0, k] / scale)
        if len(coefficients) > len(pairs):
            coefficients[len(pairs) + k] = error
    solution[RESIDUAL_NORM] = sqrt(max(squared_residual, 0.0)) / scale


@kernel
def restate(
    points: Points,
    rows: Int,
    frame: Frame,
    design: Array,
    terms: Int,
    columns: Array,
    correction: Array,
    solution: Array,
) -> None:
    """After `refine`, move to other nodes if the fit's own lose digits at some point.

    A far point of tiny weight becomes a node late, so the terms before are huge there, and cancel.
    Nodes chosen against the size of the fitted values keep each term as small as those are.
    """
    coefficients, values, worst = solution[COEFFICIENTS:], columns[terms], splat(0.0)
    for i in range(rows):
        x, root = points.x[i], points.root[i] * frame.root_scale
        value = (
            deviation(frame, points.y[i])
            - values[i] / root
            + polynomial(design, correction[0], terms, x)
        )
        miss = value - polynomial(design, coefficients, terms, x) * frame.scale
        columns[0, i] = where(root > 0, 1 / larger(abs(value), 0.25), 0.0)
        values[i] = where(root > 0, value * columns[0, i], 0.0)
        worst = larger(abs(miss) * columns[0, i], worst)
    if largest(worst) < TOLERANCE:
        return
    choose_nodes(points.x, columns, rows, terms, design[:0], design)
    orthogonalise(columns, rows, terms + 1, NEGLIGIBLE, design)
    fill(coefficients, 0.0)
    for k in range(terms):
        coefficients[k] = design[cell(k, terms)] / lane(frame.scale, 0)
    back_substitute(design, terms, coefficients)
    weigh(points, rows, frame, columns)
    build_columns(points.x, columns, rows, terms, design)
    orthogonalise(columns, rows, terms, NEGLIGIBLE, design)
