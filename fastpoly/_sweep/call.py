"""Reading a sweep's arguments, and gathering its blocks of seeds."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._inputs.options import Basis, Metric, Rule, integer, read_search, read_workers
from fastpoly._inputs.seeds import Seeds, read_seeds
from fastpoly._limits import require_memory
from fastpoly._routes.choosing import (
    check_basis,
    is_leave_one_out,
    make_request,
    no_winner,
    pairs_for,
)
from fastpoly._routes.validating import empty_scores
from fastpoly._simulate import Experiment, Truth, Uniform
from fastpoly._status import warn
from fastpoly._sweep.cluster import run_on_cluster
from fastpoly._sweep.job import Job, Outcome
from fastpoly._sweep.result import Sweep
from fastpoly._sweep.summary import Summary, merge_all
from fastpoly.kernels.form import NEWTON

_SUMMARY_FLOATS_A_BLOCK = 2**19
_SEEDS_CHECKED = 32


def sweep(
    truth: Truth,
    x: ArrayLike | Uniform,
    *,
    noise: ArrayLike = 0.05,
    seeds: int | Sequence[int] | NDArray[np.integer] = 1000,
    max_degree: int = 19,
    folds: Any = 5,
    metrics: Metric | Sequence[Metric] = ("rmse",),
    rule: Rule = "min",
    min_degree: int = 0,
    test_x: ArrayLike | Uniform | None = None,
    keep: int | Literal["all"] = 2000,
    basis: Basis = "auto",
    workers: int | None = None,
    client: Any = None,
    progress: Callable[[int, int], Any] | None = None,
) -> Sweep:
    """Draw `truth(x)` plus noise for each seed, cross-validate it, and summarise over the seeds.

    With `test_x`, the one fold trains on x and tests on those points. `client` is a
    `dask.distributed.Client`, and `progress` is called with the seeds done and their total.

    >>> result = fp.sweep(lambda x: -(x**2), np.linspace(-1, 1, 100), seeds=200)
    >>> int(result.degree_counts.argmax())
    2
    """
    search, workers = (
        read_search(max_degree, metrics, rule, min_degree, basis),
        read_workers(workers),
    )
    chosen = read_seeds(seeds)
    everything = isinstance(keep, str) and keep == "all"
    keep = len(chosen) if everything else min(integer(keep, 'keep, if not "all",', 0), len(chosen))
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function of (done, total), not {progress!r:.60}.")
    require_memory(
        4 * len(chosen), f"The best degrees of {len(chosen):,} seeds", "Sweep the seeds in parts."
    )
    experiment = Experiment(truth, x, noise, test_x)
    if test_x is not None:
        if not (type(folds) is int and folds == 5):
            raise ValueError(
                "With test_x, the one fold trains on x and tests on test_x. Leave folds out."
            )
        folds = [tuple(np.split(np.arange(experiment.n), experiment.edges[1:2]))]
    pairs = pairs_for(folds, experiment.n)
    job = Job(experiment, pairs, make_request(search, len(pairs), is_leave_one_out(folds)))
    require_memory(8 * keep * job.width, f"The errors of {keep:,} seeds", "Lower keep.")

    best, kept = np.empty(len(chosen), np.int32), empty_scores(keep, len(pairs), job.request).values
    counts = np.zeros(job.request.terms + 1, np.int64)

    def gather(outcomes: Iterator[Outcome]) -> Iterator[Summary]:
        done = 0
        for summary, degrees, errors in outcomes:
            best[done : done + len(degrees)], kept[:, done : done + errors.shape[1]] = (
                degrees,
                errors,
            )
            counts[:] += np.bincount(degrees + 1, minlength=len(counts))
            done += len(degrees)
            if progress:
                progress(done, len(chosen))
            yield summary

    outcomes = (
        _run_here(job, chosen, keep, workers, progress)
        if client is None
        else run_on_cluster(client, job, chosen, keep)
    )
    summary = merge_all(gather(outcomes))
    if counts[0]:
        warn(f"{counts[0]} of {len(chosen)} seeds have no best degree. {no_winner(search)}")
    if search.basis != NEWTON:
        check_basis(job.data(chosen[:_SEEDS_CHECKED]), {experiment.n: pairs}, job.request, workers)
    return Sweep(job, search, chosen, summary, best, counts[1:], kept)


def _run_here(
    job: Job,
    seeds: Seeds,
    keep: int,
    workers: int | None,
    progress: Callable[[int, int], Any] | None,
) -> Iterator[Outcome]:
    """In blocks of a power of two of chunks, which bounds the summaries that wait to be merged."""
    width = job.width + job.splits_error * job.request.terms * job.experiment.n
    size = job.chunk << min(max(_SUMMARY_FLOATS_A_BLOCK // width, 64), 1024).bit_length() - 1
    for start in range(0, len(seeds), size):
        block = seeds[start : start + size]

        def finished(done: int, start: int = start, last: int = len(block)) -> None:
            if progress and done < last:
                progress(start + done, len(seeds))

        yield job.run(block, max(keep - start, 0), workers, finished)
