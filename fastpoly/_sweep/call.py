"""Reading a sweep's arguments, and gathering its blocks of seeds."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal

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
from fastpoly._routes.scores import empty_scores
from fastpoly._simulate import Experiment, Truth, Uniform
from fastpoly._status import warn
from fastpoly._sweep.cluster import Block, run_on_cluster, tasks_for
from fastpoly._sweep.job import Job, Outcome
from fastpoly._sweep.result import Sweep
from fastpoly._sweep.summary import Summary, merge_all
from fastpoly.folds import Pair
from fastpoly.kernels.form import NEWTON

if TYPE_CHECKING:
    from distributed import Client

_SUMMARY_FLOATS_A_BLOCK = 2**19
_MOST_CHUNKS_A_BLOCK = 1024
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
    client: "Client | None" = None,
    progress: Callable[[int, int], Any] | None = None,
) -> Sweep:
    """Draw `truth(x)` plus noise for each seed, cross-validate it, and summarise over the seeds.

    With `test_x`, the one fold trains on x and tests on those points. `client` is a
    `dask.distributed.Client`, and `progress` is called with the seeds done and their total.

    >>> result = fp.sweep(lambda x: -(x**2), np.linspace(-1, 1, 100), seeds=200)
    >>> int(result.degree_counts.argmax())
    2
    """
    search = read_search(max_degree, metrics, rule, min_degree, basis)
    chosen, workers = read_seeds(seeds), read_workers(workers)
    total, keep_all = len(chosen), isinstance(keep, str) and keep == "all"
    keep = total if keep_all else min(integer(keep, 'keep, if not "all",', 0), total)
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function of (done, total), not {progress!r:.60}.")
    require_memory(4 * total, f"The best degrees of {total:,} seeds", "Sweep the seeds in parts.")
    experiment = Experiment(truth, x, noise, test_x)
    pairs = _read_folds(folds, experiment)
    job = Job(experiment, pairs, make_request(search, len(pairs), is_leave_one_out(folds)))
    require_memory(8 * keep * job.width, f"The errors of {keep:,} seeds", "Lower keep.")

    best, kept = np.empty(total, np.int32), empty_scores(keep, len(pairs), job.request).values
    counts = np.zeros(1 + job.request.terms, np.int64)  # The first is of seeds without a winner.
    done = 0

    def report(more: int) -> None:
        if progress:
            progress(done + more, total)

    def gather(outcome: Outcome) -> Summary:
        nonlocal done
        summary, degrees, errors = outcome
        best[done : done + len(degrees)] = degrees
        kept[:, done : done + errors.shape[1]] = errors
        counts[:] += np.bincount(degrees + 1, minlength=len(counts))
        report(len(degrees))
        done += len(degrees)
        return summary

    if client is None:
        outcomes = _run_here(job, _blocks(job, chosen, keep), workers, report)
    else:
        tasks = tasks_for(client)
        outcomes = run_on_cluster(client, job, _blocks(job, chosen, keep, tasks), tasks)
    with closing(outcomes):  # An error in `progress`, or Ctrl-C, must cancel a cluster's tasks.
        summary = merge_all(map(gather, outcomes))
    if counts[0]:
        warn(f"{counts[0]} of {total} seeds have no best degree. {no_winner(search)}")
    if search.basis != NEWTON:
        check_basis(job.data(chosen[:_SEEDS_CHECKED]), {experiment.n: pairs}, job.request, workers)
    return Sweep(job, search, chosen, summary, best, counts[1:], kept)


def _read_folds(folds: Any, experiment: Experiment) -> list[Pair]:
    if len(experiment.parts) > 1:
        if type(folds) is not int or folds != 5:
            raise ValueError(
                "With test_x, the one fold trains on x and tests on test_x. Leave folds out."
            )
        rows, first_test = np.arange(experiment.n), experiment.edges[1]
        folds = [(rows[:first_test], rows[first_test:])]
    return pairs_for(folds, experiment.n)


def _blocks(job: Job, seeds: Seeds, keep: int, wanted: int | None = None) -> Iterator[Block]:
    """At least the `wanted` number of blocks, if there are seeds enough.

    Each has a power of two of chunks, so that its size changes no bit of the merged summary. A
    block holds its chunks' summaries until it ends, which limits that size.
    """
    width = job.width + job.splits_error * job.request.terms * job.experiment.n
    chunks = min(max(_SUMMARY_FLOATS_A_BLOCK // width, 64), _MOST_CHUNKS_A_BLOCK)
    if wanted:
        chunks = min(chunks, max(len(seeds) // job.chunk // wanted, 1))
    size = job.chunk * 2 ** (chunks.bit_length() - 1)
    for start in range(0, len(seeds), size):
        yield Block(seeds[start : start + size], max(keep - start, 0))


def _run_here(
    job: Job, blocks: Iterator[Block], workers: int | None, report: Callable[[int], None]
) -> Generator[Outcome, None, None]:
    def report_part(done: int) -> None:
        if done < len(block.seeds):  # The end of a block is reported once it is gathered.
            report(done)

    for block in blocks:
        yield job.run(*block, workers, report_part)
