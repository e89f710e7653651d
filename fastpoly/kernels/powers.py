"""From the fitted form to powers of the user's own variable."""

from typing import NamedTuple

from fastpoly.kernels.compiling import (
    Float,
    Int,
    Integers,
    OutBlocks,
    OutTable,
    Packed,
    Table,
    entry,
    kernel,
)
from fastpoly.kernels.form import (
    CARRY,
    CENTRE,
    COEFFICIENTS,
    HIGH,
    LOW,
    NODE,
    SCALE,
    back_substitute,
    fill,
    step,
)
from fastpoly.kernels.lanes import LANES, Array, larger, splat, unit_scale, where
from fastpoly.kernels.memory import empty_lanes
from fastpoly.kernels.tiles import empty_tile, read_across, write_across
from fastpoly.kernels.twofold import add_product, exact_sum, product


@kernel
def expand(
    design: Array, solution: Array, terms: Int, shift: Float, unit: Float, work: Array, out: Array
) -> None:
    """Clenshaw's recurrence on whole polynomials in u, where x = unit * u - shift.

    The solution is one that has rounding errors, and `work` has shape (2, terms, 2).
    """
    zero = solution[CENTRE] * 0.0
    # In a variable of size 1 nothing overflows before the end, where it becomes the right infinity.
    shrink = unit_scale(larger(abs(design[LOW] + shift), abs(design[HIGH] + shift)) / unit)
    last, before, carry = work[0], work[1], zero
    for j in range(terms):
        last[j, 0] = last[j, 1] = before[j, 0] = before[j, 1] = zero
    slope = offset = (zero, zero)
    for k in range(terms - 1, -1, -1):
        lower = solution[COEFFICIENTS + k], solution[COEFFICIENTS + terms + k]
        for j in range(terms - k):
            value = product(slope, lower) if j else lower
            lower = last[j, 0], last[j, 1]
            if j < terms - k - 1:
                value = add_product(value, offset, lower)
            if j < terms - k - 2:
                value = add_product(value, (-carry, zero), (before[j, 0], before[j, 1]))
            before[j, 0], before[j, 1] = value
        last, before = before, last
        if k:
            scale = design[step(k) + SCALE], zero
            slope = product(scale, (unit / shrink + zero, zero))
            offset = product(scale, exact_sum(-design[step(k) + NODE], zero - shift))
            carry = design[step(k + 1) + CARRY] if k + 1 < terms else zero
    last[0, 0], slip = exact_sum(last[0, 0], solution[CENTRE])
    last[0, 1] += slip
    for j in range(terms):
        overflowed = last[j, 1] != last[j, 1]
        out[j] = where(overflowed, last[j, 0], last[j, 0] + last[j, 1])
        for _ in range(j):
            out[j] *= shrink


@entry
def to_powers(
    designs: Table, solutions: Table, no_edges: Integers, shift: Float, unit: Float, out: OutTable
) -> None:
    terms, width = out.shape[1], solutions.shape[1]
    design, solution = empty_tile(step(terms)), empty_tile(COEFFICIENTS + 2 * terms)
    work, powers = empty_lanes((2, terms, 2)), empty_tile(terms)
    for first in range(0, len(out), LANES):
        if first == 0 or len(designs) > 1:
            read_across(designs, no_edges, first, 0, step(terms), design)
        read_across(solutions, no_edges, first, 0, width, solution)
        for i in range(width, COEFFICIENTS + 2 * terms):
            solution[i] = 0.0
        expand(design, solution, terms, shift, unit, work, powers)
        write_across(powers, out, first)


@entry
def orthonormal_powers(
    designs: Table, no_edges: Integers, shift: Float, unit: Float, out: OutBlocks
) -> None:
    """Set out[design, k] to the power coefficients of the kth orthonormal polynomial."""
    terms = out.shape[1]
    design, solution = empty_tile(step(terms)), empty_tile(COEFFICIENTS + 2 * terms)
    work, powers = empty_lanes((2, terms, 2)), empty_tile(terms)
    for first in range(0, len(out), LANES):
        read_across(designs, no_edges, first, 0, step(terms), design)
        for k in range(terms):
            fill(solution, 0.0)
            solution[COEFFICIENTS + k] = 1.0
            back_substitute(design, k + 1, solution[COEFFICIENTS:])
            fill(powers, 0.0)
            expand(design, solution, k + 1, shift, unit, work, powers)
            write_across(powers, out[:, k], first)


class Powers(NamedTuple):
    """Where series on one basis get their powers during the fit. Both are empty if they do not."""

    basis: Packed  # Row k holds the powers of v[k].
    out: OutTable


@kernel
def write_powers(solution: Array, powers: Powers, first: Int, spare: Array) -> None:
    terms = len(powers.basis)
    for j in range(terms):
        value = splat(0.0)
        for k in range(terms - 1, j - 1, -1):
            value += solution[COEFFICIENTS + k] * powers.basis[k, j]
        spare[j] = value if j else value + solution[CENTRE]
    if terms:
        write_across(spare, powers.out, first)
