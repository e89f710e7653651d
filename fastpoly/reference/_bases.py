"""Polynomial bases as three-term recurrences, changes between them, and their conditioning."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fastpoly.reference._orthogonal import Term
from fastpoly.reference._precision import Context, Number, Numbers, into


class Step(NamedTuple):
    """From B[0] = 1, B[k + 1] = B[k] * (x - node) * scale - B[k - 1] * carry.

    >>> line = fp.reference.fit([4, 6], [0, 0], 1)
    >>> round(float(line.condition([Step(node=5, scale=0.5, carry=0)])[1]), 12)
    2.0
    """

    node: Number
    scale: Number
    carry: Number


# On [-1, 1], each basis obeys x * B[k] = up(k) * B[k + 1] + (1 - up(k)) * B[k - 1].
_UP: dict[str, Callable[[int], Fraction]] = {
    "power": lambda k: Fraction(1),
    "chebyshev": lambda k: Fraction(1, 2 if k else 1),
    "legendre": lambda k: Fraction(k + 1, 2 * k + 1),
}


def classical_steps(ctx: Context, name: str, domain: Numbers, degree: int) -> list[Step]:
    """Powers of x itself, or Chebyshev's or Legendre's polynomials on `domain`."""
    low, high = into(ctx, [-1, 1] if name == "power" else domain)
    ups = into(ctx, [_UP[name](k) for k in range(degree)])
    return [Step((high + low) / 2, 2 / (high - low) / up, (1 - up) / up) for up in ups]


def orthogonal_steps(terms: Sequence[Term]) -> list[Step]:
    return [Step(term.centre, 1, term.ratio) for term in terms[:-1]]


def change_of_basis(ctx: Context, source: Sequence[Step], target: Sequence[Step]) -> Numbers:
    """A lower triangle whose rows are the polynomials of `source`, as coefficients of `target`."""
    nodes, scales, carries = into(ctx, target).reshape(-1, 3).T
    rows = np.full((len(source) + 1, len(source) + 1), ctx.zero)
    rows[0, 0] = ctx.one
    for k, (node, scale, carry) in enumerate(into(ctx, source), 1):
        last, row = rows[k - 1, :k] * scale, rows[k]
        # x * B[j] = nodes[j] * B[j] + (B[j + 1] + carries[j] * B[j - 1]) / scales[j]
        row[1 : k + 1] = raised = last / scales[:k]
        row[:k] += last * (nodes[:k] - node)
        row[: k - 1] += raised[1:] * carries[1:k] - rows[k - 2, : k - 1] * carry
    return rows


def condition_numbers(ctx: Context, basis: Sequence[Step], terms: Sequence[Term]) -> Numbers:
    """For each degree, the 2-norm condition number of the basis at the points behind `terms`.

    If the design matrix is QR, that is |R| |1/R|, and both are changes of basis. Rounding a matrix
    ruins its smallest singular value but not its largest, so float64 can take the two norms.
    """
    terms = terms[: len(basis) + 1]
    orthogonal, lengths = orthogonal_steps(terms), np.array([ctx.sqrt(t.norm) for t in terms])
    factor = change_of_basis(ctx, basis, orthogonal) * lengths
    inverse = change_of_basis(ctx, orthogonal, basis) / lengths[:, None]
    return _leading_norms(ctx, factor) * _leading_norms(ctx, inverse)


def _leading_norms(ctx: Context, triangle: Numbers) -> Numbers:
    """The 2-norm of each leading block. Exponents are kept apart, as they may overflow a float."""
    exponents = np.array([max(map(ctx.mag, row)) for row in triangle])
    fractions = np.frompyfunc(ctx.ldexp, 2, 1)(triangle, -exponents[:, None]).astype(float)
    norms = []
    for size, top in enumerate(np.maximum.accumulate(exponents).tolist(), 1):
        block = np.ldexp(fractions[:size, :size], exponents[:size, None] - top)
        norms.append(ctx.ldexp(np.linalg.norm(block, 2), top))
    return np.array(norms)
