"""Values, derivatives, leverages and inverses of fitted polynomials, sixteen x at a time."""

import numpy as np

from fastpoly.kernels.compiling import (
    Float,
    Int,
    Integers,
    Line,
    OutLine,
    OutStrided,
    Table,
    entry,
    kernel,
    view,
)
from fastpoly.kernels.form import (
    CARRY,
    CENTRE,
    COEFFICIENTS,
    EPSILON,
    NODE,
    SCALE,
    forward_substitute,
    polynomial,
    step,
    tabulate,
)
from fastpoly.kernels.lanes import LANES, Array, Lanes, any_lane, splat, sqrt, unit_scale, where
from fastpoly.kernels.memory import empty_lanes, load, prefetch, store
from fastpoly.kernels.tiles import BLOCK, Chunk, line


@view
def design_of(designs: Table, series: Int) -> Array:
    return designs[series if len(designs) > 1 else 0]


@kernel
def nested(
    design: Array, coefficients: Array, terms: Int, x: Lanes, other_x: Lanes
) -> tuple[Lanes, Lanes]:
    """Clenshaw's recurrence, at two x so that neither waits for its last step."""
    value = other = splat(coefficients[terms - 1])
    later, other_later, carry = splat(0.0), splat(0.0), 0.0
    for k in range(terms - 1, 0, -1):
        node, scale, a = design[step(k) + NODE], design[step(k) + SCALE], coefficients[k - 1]
        later, value = value, (x - node) * scale * value + (a - carry * later)
        other_later, other = other, (other_x - node) * scale * other + (a - carry * other_later)
        carry = design[step(k) + CARRY]
    return value, other


@kernel
def far_value(design: Array, coefficients: Array, terms: Int, x: Lanes) -> Lanes:
    """Where the nested sum overflows: the plain sum, or the infinity of the leading term."""
    side, infinity = splat(np.inf), splat(np.nan)
    for k in range(1, terms):
        side = where(x < design[step(k) + NODE], -side, side)
        infinity = side * coefficients[k] if coefficients[k] else infinity
    value = polynomial(design, coefficients, terms, x)
    return where(abs(value) < np.inf, value, where(abs(x) < np.inf, infinity, np.nan))


@entry
def evaluate(chunk: Chunk, designs: Table, solutions: Table, terms: Int, out: OutStrided) -> None:
    """Predictions or, if the chunk has a y, residuals."""
    for series in range(len(solutions)):
        design, solution = design_of(designs, series), solutions[series]
        x, y = line(chunk.x, chunk.edges, series), line(chunk.y, chunk.edges, series)
        values, coefficients, centre = (
            line(out, chunk.edges, series),
            solution[COEFFICIENTS:],
            solution[CENTRE],
        )
        for start in range(0, len(values), 2 * LANES):
            places = load(x, start, 0.0), load(x, start + LANES, 0.0)
            fitted = nested(design, coefficients, terms, places[0], places[1])
            prefetch(x, start + BLOCK * LANES)
            prefetch(x, start + (BLOCK + 1) * LANES)
            for half in range(2):
                i, place, value = start + half * LANES, places[half], fitted[half]
                if any_lane((place == place) & ~(abs(value) < np.inf)):
                    value = where(
                        abs(value) < np.inf, value, far_value(design, coefficients, terms, place)
                    )
                value = where(place == place, value, np.nan)
                store(values, i, (load(y, i, 0.0) - centre) - value if len(y) else centre + value)


@kernel
def differentiate(
    design: Array, solution: Array, terms: Int, unit: Float, x: Lanes, work: Array
) -> None:
    """Fill work[0] with the derivatives in x / unit, from order 0 up, less the centre."""
    values, last, before, orders = work[0], work[1], work[2], work.shape[1]
    for j in range(orders):
        values[j] = last[j] = before[j] = where(x == x, 0.0, np.nan)
    last[0] += 1.0
    values[0] += solution[COEFFICIENTS]
    for k in range(1, terms):
        node, scale, carry = (
            design[step(k) + NODE],
            design[step(k) + SCALE],
            design[step(k) + CARRY],
        )
        for j in range(min(orders, k + 1)):
            lower = j * unit * last[max(j - 1, 0)]
            before[j] = (last[j] * (x - node) + lower) * scale - before[j] * carry
            values[j] += solution[COEFFICIENTS + k] * before[j]
        last, before = before, last


@entry
def derivative(
    chunk: Chunk,
    designs: Table,
    solutions: Table,
    terms: Int,
    order: Int,
    unit: Float,
    out: OutStrided,
) -> None:
    work = empty_lanes((3, order + 1))
    for series in range(len(solutions)):
        design, solution = design_of(designs, series), solutions[series]
        x, values = line(chunk.x, chunk.edges, series), line(out, chunk.edges, series)
        for i in range(0, len(values), LANES):
            differentiate(design, solution, terms, unit, load(x, i, 0.0), work)
            store(values, i, work[0, order] + solution[CENTRE] * (order == 0))


@entry
def root_leverage(
    chunk: Chunk, designs: Table, degrees: Integers, terms: Int, out: OutStrided
) -> None:
    """The standard deviation of each prediction, for noise of 1 at a scaled root of 1."""
    table = empty_lanes((1, terms))
    for series in range(len(degrees)):
        design, own_terms = design_of(designs, series), max(degrees[series], 0) + 1
        x, values = line(chunk.x, chunk.edges, series), line(out, chunk.edges, series)
        for i in range(0, len(values), LANES):
            tabulate(design, own_terms, load(x, i, 0.0), splat(1.0), table[0])
            forward_substitute(design, own_terms, table, 1)
            peak = squares = splat(0.0)
            for k in range(own_terms):
                peak += abs(table[0, k])
            scale = unit_scale(peak)  # Far from the data, the squares would overflow.
            for k in range(own_terms):
                squares += (table[0, k] * scale) * (table[0, k] * scale)
            store(values, i, sqrt(squares) / scale)


@entry
def solve_between(
    design: Line,
    solution: Line,
    terms: Int,
    order: Int,
    unit: Float,
    targets: Line,
    below: Line,
    above: Line,
    out: OutLine,
) -> None:
    """Where a derivative meets each target, between x where it is below and above it.

    Newton's method, which bisects whenever a step leaves the bracket or fails to halve.
    """
    work = empty_lanes((3, order + 2))
    for i in range(0, len(out), LANES):
        target = load(targets, i, 0.0) - solution[CENTRE] * (order == 0)
        under, over = load(below, i, np.nan), load(above, i, np.nan)
        x, last_step = 0.5 * under + 0.5 * over, abs(over - under)
        moving = last_step > 0
        for _ in range(200):
            differentiate(design, solution, terms, unit, x, work)
            miss = work[0, order] - target
            under, over = where(miss <= 0, x, under), where(miss >= 0, x, over)
            newton = x - unit * miss / work[0, order + 1]
            inside = ((newton >= under) & (newton <= over)) | ((newton >= over) & (newton <= under))
            following = where(
                inside & (2 * abs(newton - x) <= last_step), newton, 0.5 * under + 0.5 * over
            )
            last_step, x = abs(following - x), where(moving, following, x)
            moving = moving & (last_step > 2 * EPSILON * abs(x))
            if not any_lane(moving):
                break
        store(out, i, x)
