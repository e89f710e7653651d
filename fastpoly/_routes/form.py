"""The designs and solutions of a batch. `fastpoly.kernels.form` describes their layout."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastpoly._inputs.data import Selection
from fastpoly.kernels.form import COUNT, design_size


@dataclass
class Form:
    terms: int  # Of the highest degree.
    designs: NDArray[np.float64]  # One for all, one for each, or those that `design_of` points to.
    solutions: NDArray[np.float64]
    degrees: NDArray[np.int64]
    statuses: NDArray[np.int8]
    design_of: NDArray[np.int64] | None = None
    powers: NDArray[np.float64] | None = None  # The user's coefficients, if the fit made them.

    @classmethod
    def of_record(cls, record: NDArray[np.float64], terms: int) -> "Form":
        """From the flat record of a series that was fitted alone."""
        size = design_size(terms)
        degrees, statuses = np.array([terms - 1], np.int64), np.zeros(1, np.int8)
        design, solution, powers = (
            record[None, :size],
            record[None, size:-terms],
            record[None, -terms:],
        )
        return cls(terms, design, solution, degrees, statuses, powers=powers)

    def designs_of(self, series: Selection) -> NDArray[np.float64]:
        """A row for each of these series, or one for all."""
        if self.design_of is not None:
            return self.designs[self.design_of[series]]
        return self.designs if len(self.designs) == 1 else self.designs[series]

    def header(self, field: int) -> NDArray[np.float64]:
        """One entry of each series' design."""
        values = self.designs[:, field]
        if self.design_of is not None:
            return values[self.design_of]
        count = len(self.statuses)
        return values if len(values) == count else np.broadcast_to(values, count)

    def room(self, span: slice) -> tuple[NDArray, NDArray, NDArray]:
        """Where kernels write some series that have designs of their own."""
        return self.designs[span], self.solutions[span], self.statuses[span]

    def erase(self, failed: NDArray[np.int64]) -> None:
        """Leave series that have their own designs, but no fit, only their count of points."""
        self.designs[failed, :COUNT] = self.designs[failed, COUNT + 1 :] = np.nan
        self.solutions[failed] = np.nan
        if self.powers is not None:
            self.powers[failed] = np.nan

    def take(self, series: Selection) -> "Form":
        parts = self.solutions[series], self.degrees[series], self.statuses[series]
        return Form(self.terms, self.designs_of(series), *parts)

    def put(self, series: NDArray[np.int64], own: "Form") -> None:
        """In a batch with one design, give some series fits that have designs of their own."""
        self.design_of, self.powers = np.zeros(len(self.statuses), np.int64), None
        self.design_of[series] = 1 + np.arange(len(series))
        self.designs = np.concatenate([self.designs, own.designs])
        self.solutions[series], self.statuses[series] = own.solutions, own.statuses
