"""A sweep's blocks of seeds as Dask tasks."""

import ctypes
import os
import platform
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple

from fastpoly._inputs.seeds import Seeds
from fastpoly._sweep.job import Job, Outcome

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # The parameters of glibc's mallopt.
_DEFAULT_THRESHOLD, _RAISED_THRESHOLD = 2**17, 2**25

_busy_threads: set[int] = set()


class Block(NamedTuple):
    seeds: Seeds
    keep: int  # How many of them return their errors.


def tasks_for(client: Any) -> int:
    """Eight tasks a thread end evenly. A large cluster gets two, to spare its scheduler."""
    if not hasattr(client, "submit") or not hasattr(client, "nthreads"):
        raise TypeError(f"client must be a dask.distributed.Client, not {client!r:.60}.")
    threads = max(sum(client.nthreads().values()), 1)
    return max(min(8 * threads, 512), 2 * threads)


def run_on_cluster(
    client: Any, job: Job, blocks: Iterator[Block], at_a_time: int
) -> Generator[Outcome, None, None]:
    """Yield the outcome of each block in order.

    A task holds the job and its seeds. It depends on nothing, so any worker can run it, or run it
    again when another is lost.
    """

    task = partial(_run_block, job)
    running: list[Any] = []
    try:
        while True:
            if more := list(islice(blocks, at_a_time - len(running))):
                running += client.map(task, *zip(*more, strict=True), key="sweep", pure=False)
            if not running:
                return
            ready = 1 + len(list(takewhile(lambda future: future.done(), running[1:])))
            yield from client.gather(running[:ready])  # One round trip fetches them all.
            del running[:ready]
    finally:
        client.cancel(running)


def _run_block(job: Job, seeds: Seeds, keep: int) -> Outcome:
    with _reusing_freed_memory():
        return job.run(seeds, keep, workers=1)  # Dask already gives each core a task.


@contextmanager
def _reusing_freed_memory() -> Iterator[None]:
    """Dask has glibc return freed memory at once, and faulting it in again doubles a sweep's time.

    Its settings come back when the last of this process's tasks ends.
    """
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    mmap = os.environ.get("MALLOC_MMAP_THRESHOLD_", str(_DEFAULT_THRESHOLD))
    if not (trim.isdecimal() and mmap.isdecimal()) or platform.libc_ver()[0] != "glibc":
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    _busy_threads.add(threading.get_ident())
    mallopt(_M_TRIM_THRESHOLD, _RAISED_THRESHOLD)
    mallopt(_M_MMAP_THRESHOLD, _RAISED_THRESHOLD)
    try:
        yield
    finally:
        _busy_threads.discard(threading.get_ident())
        if not _busy_threads:
            mallopt(_M_TRIM_THRESHOLD, int(trim))
            mallopt(_M_MMAP_THRESHOLD, int(mmap))
