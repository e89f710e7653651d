"""One step of iterative refinement in double-double, for a solution in Newton's basis."""

from fastpoly.kernels.compiling import Int, kernel
from fastpoly.kernels.form import (
    COEFFICIENTS,
    NODE,
    RESIDUAL_NORM,
    SCALE,
    back_substitute,
    forward_substitute,
    step,
)
from fastpoly.kernels.lanes import Array, lane, splat, sqrt, total
from fastpoly.kernels.survey import Frame
from fastpoly.kernels.tiles import Points
from fastpoly.kernels.twofold import add_product, exact_sum, exact_total, product


@kernel
def refine(
    points: Points,
    rows: Int,
    frame: Frame,
    design: Array,
    terms: Int,
    pairs: Array,
    correction: Array,
    solution: Array,
) -> None:
    """Correct the coefficients, and store their rounding errors from `len(pairs)` places on.

    `pairs` has four Lanes for each term, and `correction` one row of a float for each.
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
        squares += residual[0] * residual[0]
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
        corrected = exact_sum(coefficients[k], correction[0, k] / scale)
        coefficients[k], coefficients[len(pairs) + k] = corrected
    solution[RESIDUAL_NORM] = sqrt(max(squared_residual, 0.0)) / scale
