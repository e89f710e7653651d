"""A sweep's blocks of seeds as Dask tasks."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from fastpoly._inputs.seeds import Seeds
from fastpoly._sweep.job import Job, Outcome

_MOST_CHUNKS_A_TASK = 128
_TASKS_A_THREAD = 8


def run_on_cluster(client: Any, job: Job, seeds: Seeds, keep: int) -> Iterator[Outcome]:
    """Yield the outcome of each block in order. Tasks carry seeds, and take one thread each."""
    if not hasattr(client, "submit") or not hasattr(client, "nthreads"):
        raise TypeError(f"client must be a dask.distributed.Client, not {client!r:.60}.")
    tasks = _TASKS_A_THREAD * max(sum(client.nthreads().values()), 1)
    chunks = min(max(len(seeds) // job.chunk // tasks, 1), _MOST_CHUNKS_A_TASK)
    size = (
        job.chunk << chunks.bit_length() - 1
    )  # A power of two of chunks merges as it does locally.
    # Unlike scattered data, a task's result can be made again if its worker is lost.
    sent = client.submit(_unchanged, job, pure=False)
    running: deque[Any] = deque()
    try:
        for start in range(0, len(seeds), size):
            block = seeds[start : start + size]
            running.append(
                client.submit(
                    Job.run, sent, block, max(keep - start, 0), 1, pure=False, priority=-start
                )
            )
            if len(running) > tasks:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        client.cancel(list(running))


def _unchanged(job: Job) -> Job:
    return job
