"""For fits of several inputs: the loops around the orthogonaliser. Arrays lead with the design."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from fastpoly.kernels import tally
from fastpoly.kernels.compiling import (
    Flag,
    Int,
    Integers,
    OutFlags,
    OutIntegers,
    OutTable,
    Packed,
    Table,
    kernel,
    scalar_entry,
)
from fastpoly.kernels.lanes import Array

IntegerTable = Annotated[NDArray, types.Array(types.int64, 2, "A", readonly=True)]
Blocks = Annotated[NDArray, types.Array(types.float64, 3, "A", readonly=True)]
OutPacked = Annotated[NDArray, types.float64[:, :, ::1]]
OutSums = Annotated[NDArray, types.Array(types.float64, 4, "C")]


class Tree(NamedTuple):
    """Each term after the first is its parent times one feature."""

    parents: Integers
    features: Integers
    steps: Integers  # The parent's exponent of that feature.
    quotients: IntegerTable  # (feature, term): the term divided by the feature, or -1.
    edges: Integers  # Degree k has the terms edges[k]:edges[k + 1].


@kernel
def nearest_to_mean(x: Array, roots: Array) -> float:
    weight = moment = 0.0
    for i in range(len(x)):
        weight += roots[i] ** 2
        moment += roots[i] ** 2 * (x[i] / 2**40)  # Shrunk, so that the sum cannot overflow.
    mean, nearest, least = moment / weight * 2**40, 0.0, np.inf
    for i in range(len(x)):
        if abs(x[i] - mean) <= least and roots[i] > 0:
            nearest, least = x[i], abs(x[i] - mean)
    return nearest


@scalar_entry
def choose_nodes(x: Packed, roots: Packed, nodes: OutPacked, scales: OutPacked) -> None:
    """Start near the mean, then go each time to where the last polynomial is largest."""
    sizes = np.empty(x.shape[1])
    for design, feature in np.ndindex(nodes.shape[:2]):
        node, scale = nearest_to_mean(x[feature], roots[design]), 1.0
        for step in range(nodes.shape[2]):
            last, peak, farthest = sizes if step else roots[design], 0.0, node
            for i in range(len(sizes)):
                sizes[i] = last[i] * scale * abs(x[feature, i] - node)
                if sizes[i] > peak:
                    peak, farthest = sizes[i], x[feature, i]
            scale = math.ldexp(1.0, -max(math.frexp(peak)[1], -1000))
            nodes[design, feature, step], scales[design, feature, step] = node, scale
            node = farthest


@scalar_entry
def tabulate(tree: Tree, nodes: Blocks, scales: Blocks, x: Packed, out: OutPacked) -> None:
    """Build the row of each term from row 0."""
    for design, table in enumerate(out):
        for term in range(1, len(tree.parents)):
            at = design, tree.features[term], tree.steps[term]
            node, scale, values = nodes[at], scales[at], x[tree.features[term]]
            row, parent = table[term], table[tree.parents[term]]
            for i in range(len(row)):
                row[i] = parent[i] * ((values[i] - node) * scale)


@scalar_entry
def expand(tree: Tree, constants: Blocks, slopes: Blocks, out: OutPacked) -> None:
    """Multiply out the factors constant + slope * x, into zeros of (design, term, monomial)."""
    for design, table in enumerate(out):
        table[0, 0] = 1
        for term in range(1, len(table)):
            at = design, tree.features[term], tree.steps[term]
            parent, quotients = table[tree.parents[term]], tree.quotients[tree.features[term]]
            for monomial in range(term + 1):
                raised = parent[quotients[monomial]] if quotients[monomial] >= 0 else 0.0
                table[term, monomial] = constants[at] * parent[monomial] + slopes[at] * raised


@scalar_entry
def review(
    tree: Tree,
    pivots: Table,
    norms: Table,
    points: Integers,
    allowed: OutFlags,
    supported: OutIntegers,
) -> Flag:
    """Allow the terms that were rightly kept, and return whether all were.

    Only rounding can keep a stray: a multiple of a dropped term, or a term with no point left for
    it. A degree is `supported` unless the points run out before it starts, or before one of its
    terms that is not all zeros.
    """
    sound = True
    for design in range(len(pivots)):
        rank, supported[design] = 0, len(tree.edges) - 1
        for degree in range(len(tree.edges) - 1):
            for term in range(tree.edges[degree], tree.edges[degree + 1]):
                stray = rank >= points[design]
                if stray and (term == tree.edges[degree] or norms[design, term] > 0):
                    supported[design] = min(supported[design], degree)
                for divisor in tree.quotients[:, term]:
                    stray |= divisor >= 0 and not allowed[design, divisor]
                kept = pivots[design, term] > 0
                allowed[design, term] = kept and not stray
                rank += allowed[design, term]
                sound &= not (kept and stray)
    return sound


@scalar_entry
def invert(triangles: OutPacked, norms: Table, out: OutPacked, conditions: OutTable) -> None:
    """Invert transposed R's of unit columns into zeros, for the columns as they were.

    Dropped terms stay zero. `conditions` are the inverse's Frobenius norms up to each term.
    """
    for design, inverse in enumerate(out):
        triangle, squares = triangles[design], 0.0
        for term, row in enumerate(inverse):
            if triangle[term, term] > 0:
                row[term] = 1 / norms[design, term]
                for earlier in range(term):
                    share, other = triangle[term, earlier], inverse[earlier]
                    for j in range(earlier + 1):
                        row[j] -= share * other[j]
                for j in range(term + 1):
                    row[j] /= triangle[term, term]
                    squares += (row[j] * norms[design, j]) ** 2
            conditions[design, term] = math.sqrt(squares)


@scalar_entry
def add_errors(
    edges: Integers,
    q: OutPacked,
    projections: Blocks,
    deviations: Blocks,
    y: Blocks,
    roots: Table,
    rows: Integers,
    gains: Blocks,
    loss: Int,
    sums: OutSums,
) -> None:
    """Add to the engine's kinds of sum at each degree. q and any `gains` cover only the rows."""
    residuals, kinds = np.empty(len(rows)), sums.shape[2]
    for design, series in np.ndindex(sums.shape[:2]):
        for i, row in enumerate(rows):
            residuals[i] = deviations[design, series, row] * roots[design, row]
        for degree in range(sums.shape[3]):
            for term in range(edges[degree], edges[degree + 1]):
                share, values = projections[design, series, term], q[design, term]
                for i in range(len(rows)):
                    residuals[i] -= share * values[i]
            squares = shrunk = absolute = relative = loss_squares = loss_weights = 0.0
            for i, row in enumerate(rows):
                error = abs(residuals[i] * (gains[design, degree, i] if len(gains) else 1.0))
                squares += error * error
                shrunk += (max(error, 2.0**12) * tally.SHRINK) ** 2  # Never a slow subnormal.
                if kinds > tally.ABSOLUTE and roots[design, row] > 0:
                    root = roots[design, row]
                    plain, share_of_y = error * root, error * root / abs(y[design, series, row])
                    weighted_loss = (error * error, plain, share_of_y)[loss]
                    absolute, relative = absolute + plain, relative + share_of_y
                    loss_squares += weighted_loss * weighted_loss
                    loss_weights += weighted_loss * root * root
            found = squares, shrunk, absolute, relative, loss_squares, loss_weights
            for kind in range(kinds):
                sums[design, series, kind, degree] += found[kind]
