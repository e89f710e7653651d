"""The one fitted form, which every route fills and everything else reads.

A polynomial is centre + sum of a[k] v[k](x), where v[0] = 1 and

    v[k] = v[k-1] (x - node[k]) scale[k] - v[k-2] carry[k].

Newton's basis has no carry; Chebyshev's, Legendre's and the powers are other choices of steps.

A *design* is what depends on x and the weights alone, as one flat array: a header, then for each
term its step and its column of the triangular factor R of the weighted basis. So the design of a
lower degree is a prefix. While a route works, y is one more column, which holds the orthonormal
coefficients and then the norm of the residuals. A zero on R's diagonal marks a pinned term.

A *solution* is what depends on y: a header, a[k], and, if it was refined, their rounding errors.
"""

import numpy as np

from fastpoly.kernels.compiling import Float, Int, kernel
from fastpoly.kernels.lanes import Array, Lanes, sqrt, where

ROOT_SCALE, LOW, HIGH, COUNT = range(4)  # The last three lie where term 0 needs no step.
NODE, SCALE, CARRY, COLUMN = range(4)
CENTRE, RESIDUAL_NORM, TOTAL_NORM, COEFFICIENTS = range(4)  # Norms include the ROOT_SCALE.
NEWTON, CHEBYSHEV, LEGENDRE, POWER = range(4)

EPSILON = float(np.finfo(float).eps)
# A difference of sums of squares keeps 13 digits while it is at least this share of them.
SAFE_SHARE = 2.0**-8


@kernel
def step(term: Int) -> Int:
    """Where a term starts in a design, and so the size of a design of that many terms."""
    return 1 + (term * (term + 7) >> 1)


@kernel
def cell(row: Int, term: Int) -> Int:
    """Where R[row, term] lies in a design."""
    return step(term) + COLUMN + row


design_size = step.py_func


@kernel
def set_step(design: Array, term: Int, node: Lanes, scale: Lanes, carry: Float) -> None:
    at = step(term)
    design[at + NODE], design[at + SCALE], design[at + CARRY] = node, scale, carry


@kernel
def advance(design: Array, term: Int, x: Lanes, last: Lanes, before: Lanes) -> Lanes:
    """v[term] from the two before it."""
    at = step(term)
    return last * (x - design[at + NODE]) * design[at + SCALE] - before * design[at + CARRY]


@kernel
def polynomial(design: Array, coefficients: Array, terms: Int, x: Lanes) -> Lanes:
    """The sum of a[k] v[k](x). Unlike a nested sum, it cannot overflow at a far outlier."""
    before, last, value = 0.0, 1.0, coefficients[0]
    for k in range(1, terms):
        before, last = last, advance(design, k, x, last, before)
        value += coefficients[k] * last
    return value


@kernel
def over_pivot(design: Array, term: Int) -> Lanes:
    pivot = design[cell(term, term)]
    return where(pivot != 0, 1 / pivot, 0.0)


@kernel
def back_substitute(design: Array, terms: Int, values: Array) -> None:
    """Turn orthonormal coefficients into those of the basis, in place."""
    for k in range(terms - 1, -1, -1):
        values[k] *= over_pivot(design, k)
        column = cell(0, k)
        for j in range(k):
            values[j] -= design[column + j] * values[k]


@kernel
def forward_substitute(design: Array, terms: Int, table: Array, rows: Int) -> None:
    """Turn rows of basis values into those of the orthonormal polynomials, in place."""
    for k in range(terms):
        column, inverse = cell(0, k), over_pivot(design, k)
        for i in range(rows):
            value, other = table[i, k], design[column] * table[i, 0] if k & 1 else 0.0
            for j in range(k & 1, k, 2):  # Two sums, so that neither waits for the other.
                other += design[column + j] * table[i, j]
                value -= design[column + j + 1] * table[i, j + 1]
            table[i, k] = (value - other) * inverse


@kernel
def tabulate(design: Array, terms: Int, x: Lanes, root: Lanes, row: Array) -> None:
    """The weighted basis at x."""
    before, last = 0.0, root
    row[0] = root
    for k in range(1, terms):
        before, last = last, advance(design, k, x, last, before)
        row[k] = last


@kernel
def solve(
    design: Array, terms: Int, squared_residual: Lanes, centre: Lanes, scale: Lanes, out: Array
) -> None:
    """Complete a solution that holds the orthonormal coefficients of (y - centre) * scale."""
    coefficients, squared_total, unit = out[COEFFICIENTS:], squared_residual, 1 / scale
    for k in range(1, terms):
        squared_total += coefficients[k] * coefficients[k]
    back_substitute(design, terms, coefficients)
    for k in range(terms):
        coefficients[k] *= unit
    out[CENTRE] = centre
    out[RESIDUAL_NORM] = sqrt(squared_residual) * unit
    out[TOTAL_NORM] = sqrt(squared_total) * unit


@kernel
def complete(design: Array, terms: Int, centre: Lanes, scale: Lanes, out: Array) -> None:
    """Read the solution off a design whose last column is y."""
    for k in range(terms):
        out[COEFFICIENTS + k] = design[cell(k, terms)]
    solve(
        design, terms, design[cell(terms, terms)] * design[cell(terms, terms)], centre, scale, out
    )


@kernel
def fill(values: Array, value: Float) -> None:
    for i in range(len(values)):
        values[i] = value
