"""`fastpoly sweep`."""
# ruff: noqa: B008 (the option groups are frozen, so they are safe defaults)

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from cyclopts import Group, Parameter
from cyclopts.validators import Number

import fastpoly as fp
from fastpoly._extras import require
from fastpoly._limits import require_memory
from fastpoly._text import counted
from fastpoly.cli._json import members
from fastpoly.cli._kinds import WHOLE
from fastpoly.cli._layout import figure, paragraph, table
from fastpoly.cli._output import PlotOutput, Report
from fastpoly.cli._search import Search
from fastpoly.cli._terminal import computing, note
from fastpoly.cli.truth import Truth

Ends = Annotated[tuple[float, float], Parameter(metavar="LOW HIGH", show_default="-1 1")]

_RUNNING = Group("Running", sort_key=4)
_MEMBERS = (
    *("degree_counts", "mean_train", "mean_test", "std_train", "std_test"),
    *("seeds", "best_degree"),
)
_SECONDS_TO_CONNECT = 10
_SEEDS_TO_VERIFY = 3
_MOST_POINTS_TO_VERIFY = 2000  # mpmath takes some milliseconds for each.


@Parameter(name="*", group=Group("The simulated data", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Study:
    truth: Annotated[str, Parameter(allow_leading_hyphen=True, metavar="FORMULA")] = "-x**2"
    """The true curve, in x, pi, arithmetic and NumPy's ufuncs such as sin and exp."""

    range: Ends = (-1, 1)
    """The ends of x."""

    points: Annotated[int, WHOLE, Parameter(validator=Number(gte=2))] = 100
    """Points on an even grid."""

    test_points: Annotated[int | None, WHOLE, Parameter(validator=Number(gte=1))] = None
    """Test on this many new, uniform points instead of on folds."""

    noise: Annotated[float, Parameter(metavar="SD")] = 0.05
    """The standard deviation of the noise."""

    seeds: Annotated[int, WHOLE, Parameter(validator=Number(gte=1))] = 10_000
    """How many data sets to draw."""

    def __post_init__(self) -> None:
        low, high = self.range
        if not 0 < high - low < np.inf:
            raise ValueError(f"--range needs finite ends, the lower first, not {low:g} {high:g}")

    def arguments(self) -> dict[str, Any]:
        require_memory(64 * self.points, f"{self.points:,} points", "Lower --points.")
        return {
            "truth": Truth(self.truth),
            "x": np.linspace(*self.range, self.points),
            "test_x": fp.Uniform(*self.range, self.test_points) if self.test_points else None,
            "noise": self.noise,
            "seeds": self.seeds,
        }


def sweep(
    *,
    study: Study = Study(),
    search: Search = Search(),
    output: PlotOutput = PlotOutput(),
    verify: Annotated[int | None, WHOLE, Parameter(group=_RUNNING, validator=Number(gte=0))] = None,
    scheduler: Annotated[str | None, Parameter(group=_RUNNING, metavar="ADDRESS")] = None,
) -> None:
    """Simulate noisy data many times, and see which degree wins.

    Examples

        fastpoly sweep
        fastpoly sweep --truth "sin(2*pi*x)" --range 0 1 --noise 0.3
        fastpoly sweep --points 11 --test-points 100 --max-degree 10
        fastpoly sweep --seeds 10000000 --scheduler tcp://127.0.0.1:8786

    Parameters
    ----------
    verify
        How many seeds to cross-check in mpmath. The default is 3, or fewer on many points.
    scheduler
        Run on the workers of this Dask scheduler.
    """
    output.check()
    if study.test_points and search.folds:
        raise ValueError("--test-points takes the place of --folds; leave one of them out")
    arguments = study.arguments() | search.arguments()
    if study.test_points:
        del arguments["folds"]
    with _connect(scheduler) as client, computing("Sweeping") as progress:
        result = fp.sweep(**arguments, client=client, progress=progress)
    if verify is None:
        points = study.points + (study.test_points or 0)
        verify = min(_SEEDS_TO_VERIFY, _MOST_POINTS_TO_VERIFY // points)
    checked = min(verify, int(result.degree_counts.sum()))
    with computing("Checking in mpmath"):
        digits = fp.verify(result, count=checked).digits if checked else np.nan
    report = Report(
        text=lambda: _describe(result, study, search, checked, digits),
        fields=lambda: members(result, *_MEMBERS) | _medians(result) | {"digits": digits},
        frame=result.to_frame,
        draw=lambda ax: result.plot(ax=ax),
    )
    output.deliver(report)


def _connect(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"cannot use --scheduler {scheduler!r} ({error}); start one with dask scheduler, "
            "and give the address that it prints"
        ) from None
    if not client.nthreads():
        note(f"Waiting for a worker. Start one with: dask worker {scheduler}")
    return client


def _medians(result: Any) -> dict[str, Any]:
    return {
        f"median_{side}": {metric: np.median(kept, axis=0) for metric, kept in errors.items()}
        for side, errors in members(result, "train", "test").items()
    }


def _describe(result: Any, study: Study, search: Search, checked: int, digits: float) -> list[str]:
    wins = result.degree_counts
    best = int(wins.argmax()) if wins.any() else None
    kept, folds, _ = next(iter(result.test.values())).shape
    share = f"{wins.max():,} of {counted(study.seeds, 'seed')} ({wins.max() / study.seeds:.1%})"
    tests = counted(study.test_points, "new point") if study.test_points else search.describe(folds)
    low, high = map(figure, study.range)
    found = f"{np.floor(10 * digits) / 10} correct digits"
    check = f"The mpmath cross-check of {counted(checked, 'seed')} found {found}."
    blocks = [
        paragraph(
            "No degree won." if best is None else f"Degree {best} is best for {share}.",
            f"y = {study.truth.strip()} plus noise {figure(study.noise)}, on "
            f"{counted(study.points, 'point')} from {low} to {high}, tested with {tests}.",
            search.describe_rule(),
            check if checked else "No seed was cross-checked in mpmath; see --verify.",
        )
    ]
    for metric in result.test:
        columns: dict[str, Any] = {
            "degree": range(len(wins)),
            "wins": [f"{count:,}" for count in wins],
        }
        for side in ("train", "test"):
            with np.errstate(all="ignore"):
                columns[f"mean {side}"] = getattr(result, f"mean_{side}")[metric].mean(axis=0)
                by_seed = getattr(result, side)[metric].mean(axis=1)
                columns[f"median {side}"] = np.median(by_seed, axis=0)
        sample = f"; medians are of the first {kept:,} seeds" * (kept < study.seeds)
        blocks.append(f"{metric} by degree{sample}:\n{table(columns, best)}")
    return blocks
