"""What stays the same when part of a batch is fitted again."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import Data
from fastpoly._limits import require_memory
from fastpoly._routes.form import Form
from fastpoly.kernels.fit_sure import Options
from fastpoly.kernels.form import COEFFICIENTS, design_size

# Up to this many points times terms, a call takes the sure route and is refined in double-double.
SMALL = 2**14


class Plan(NamedTuple):
    terms: int
    refined: bool
    options: Options
    workers: int | None

    @classmethod
    def of(
        cls, data: Data, degree: int | NDArray[np.int64], options: Options, workers: int | None
    ) -> "Plan":
        terms = (degree if isinstance(degree, int) else int(degree.max(initial=0))) + 1
        return cls(terms, data.size * terms <= SMALL, options, workers)

    def empty_form(self, degrees: NDArray[np.int64], designs: int) -> Form:
        count, size = len(degrees), design_size(self.terms)
        width = COEFFICIENTS + self.terms * (1 + self.refined)
        require_memory(
            8 * (count * (width + self.terms) + designs * size),
            f"{count:,} fits of degree {self.terms - 1}",
            "Fit the batch in parts, or lower the degree.",
        )
        tables = np.empty((designs, size)), np.empty((count, width))
        return Form(self.terms, *tables, degrees, np.empty(count, np.int8))
