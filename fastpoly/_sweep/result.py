"""What `fastpoly.sweep` returns."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.options import Metric, Search
from fastpoly._inputs.seeds import Seeds, as_array
from fastpoly._plots.errors import plot_sweep
from fastpoly._sweep.job import Job
from fastpoly._sweep.summary import Summary
from fastpoly._text import counted, describe_winners

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


class Sweep:
    """Each seed's best degree, and the errors over all seeds.

    `mean_train`, `mean_test`, `std_train` and `std_test` map each metric to an array of shape
    `(folds, max_degree + 1)`. `train` and `test` hold such an array for each seed that was kept.

    >>> fp.sweep(np.sin, np.linspace(0, 3, 30), seeds=10, max_degree=6).mean_test["rmse"].shape
    (5, 7)
    """

    def __init__(
        self,
        job: Job,
        search: Search,
        seeds: Seeds,
        summary: Summary,
        best_degree: NDArray[np.int32],
        degree_counts: NDArray[np.int64],
        kept: Floats,
    ) -> None:
        self._job, self._search, self._seeds, self._summary = job, search, seeds, summary
        self.best_degree, self.degree_counts = best_degree, degree_counts

        def by_side(values: Floats, *seeds: int) -> list[dict[str, Floats]]:
            shape = (len(search.metrics), 2, *seeds, len(job.pairs), job.request.terms)
            sides = values.reshape(shape).swapaxes(0, 1)
            return [dict(zip(search.metrics, side, strict=True)) for side in sides]

        variances = summary.squares[: job.width] / (summary.count - 1 or np.nan)
        self.train, self.test = by_side(kept, kept.shape[1])
        self.mean_train, self.mean_test = by_side(summary.means[: job.width])
        self.std_train, self.std_test = by_side(np.sqrt(variances))

    def __repr__(self) -> str:
        size = f"{counted(len(self._seeds), 'seed')} on {counted(len(self._job.pairs), 'fold')}"
        return f"Sweep of {size}: {describe_winners(self.degree_counts)}"

    @cached_property
    def seeds(self) -> NDArray:
        """The seeds, in the order of `best_degree`."""
        return as_array(self._seeds)

    @property
    def bias2(self) -> Floats:
        """For each degree, the mean squared gap between the average fit and the truth."""
        truth = self._job.experiment.fixed_truth[self._test_points()]
        with np.errstate(over="ignore"):
            return ((self._at_test_points(self._summary.means) - truth) ** 2).mean(1)

    @property
    def variance(self) -> Floats:
        """For each degree, the mean variance of the fits over the seeds."""
        return self._at_test_points(self._summary.squares).mean(1) / self._summary.count

    @property
    def irreducible(self) -> Floats:
        """The mean variance of the noise at the test points, once for each degree."""
        noise = self._job.experiment.noise[self._test_points()]
        return np.full(self._job.request.terms, (noise**2).mean())

    def _test_points(self) -> slice:
        if not self._job.splits_error:
            raise ValueError(
                "Bias and variance need the same test points for every seed. "
                "Pass an array as test_x."
            )
        return slice(self._job.experiment.edges[1], None)

    def _at_test_points(self, values: Floats) -> Floats:
        self._test_points()
        return values[self._job.width :].reshape(self._job.request.terms, -1)

    def to_frame(self) -> "DataFrame":
        """A row for each fold and degree. Medians are over the seeds that were kept.

        >>> fp.sweep(np.sin, range(9), seeds=10, max_degree=2).to_frame().columns[:5].tolist()
        ['fold', 'degree', 'wins', 'mean_train_rmse', 'std_train_rmse']
        """
        import pandas as pd

        fold, degree = np.indices((len(self._job.pairs), self._job.request.terms)).reshape(2, -1)
        columns: dict[str, NDArray] = {"fold": fold, "degree": degree}
        columns["wins"] = self.degree_counts[degree]
        for metric in self._search.metrics:
            for side, means, deviations, kept in (
                ("train", self.mean_train[metric], self.std_train[metric], self.train[metric]),
                ("test", self.mean_test[metric], self.std_test[metric], self.test[metric]),
            ):
                medians = np.median(kept, 0) if len(kept) else np.full_like(means, np.nan)
                for figure, values in (("mean", means), ("std", deviations), ("median", medians)):
                    columns[f"{figure}_{side}_{metric}"] = values.ravel()
        if self._job.splits_error:
            columns |= {name: getattr(self, name) for name in ("bias2", "variance", "irreducible")}
        return pd.DataFrame(columns)

    def plot(self, metric: Metric | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean and median of train and test error against degree.

        >>> fp.sweep(np.sin, range(9), seeds=10, max_degree=3).plot().get_yscale()
        'log'
        """
        return plot_sweep(self, metric, ax)
