"""Factoring once for a batch that shares x and weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.data import Data
from fastpoly.kernels.form import design_size
from fastpoly.kernels.shared import factor_shared, shared_roots
from fastpoly.kernels.tally import padded
from fastpoly.kernels.tiles import Chunk


class Shared(NamedTuple):
    """What the series have in common."""

    chunk: Chunk
    roots: Floats

    @classmethod
    def of(cls, data: Data) -> "Shared | None":
        """None if the common x or weights are at fault, which other routes report."""
        chunk = data.read(data.place(slice(0, 1)))._replace(y=np.zeros((1, data.n)))
        roots = np.empty(data.n)
        return None if shared_roots(chunk, roots) else cls(chunk, roots)

    def factor(
        self, train: NDArray, test: NDArray, terms: int, basis: int, q: Floats
    ) -> tuple[int, Floats]:
        design = np.empty(design_size(terms))
        return factor_shared(
            self.chunk, train.view(np.uint64), test.view(np.uint64), terms, basis, design, q
        ), design


def empty_basis(rows: int, terms: int) -> Floats:
    return np.zeros((rows, padded.py_func(terms)))


def longest_in_memory(terms: int) -> int:
    """The most points whose whole basis a thread holds: 8 MB, in sums short enough to be right."""
    return min(2**15, 2**20 // terms)
