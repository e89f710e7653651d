"""Serial kernels over chunks, on a thread pool that survives forks and Ctrl-C.

Chunks depend on the work alone, never on the number of workers, so neither do a result's bits.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SHORTEST_NS, _LONGEST_NS = 2e5, 5e6  # Against Python's cost for each chunk, and for Ctrl-C.


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(1024, "fastpoly")  # Threads start only as they are needed.


_pool: ThreadPoolExecutor
_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)


def default_workers() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        cap = os.environ.get(name, "").partition(",")[0].strip()
        if cap.isdecimal() and int(cap) > 0:
            cores = min(cores, int(cap))
    return cores


def spans(
    count: int, nanoseconds_each: float, most: int | None = None, tile: int = 16
) -> list[slice]:
    """Cut `count` items into even chunks of at most `most`, in whole tiles if those are brief."""
    budget = min(max(count * nanoseconds_each / 32, _SHORTEST_NS), _LONGEST_NS)
    chunks = max(2 * round(count * nanoseconds_each / budget / 2), 1)
    size = max(-(-count // chunks), 1)
    if nanoseconds_each * tile < 10 * _LONGEST_NS:
        size = -(-size // tile) * tile
    if most is not None:
        size = min(size, max(most // tile * tile, tile))
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int | None,
    finished: Callable[[int], None] | None = None,
) -> list[Result]:
    """Map a task over items. The caller works too, and alone hears how many have `finished`."""
    if len(items) == 1 and finished is None:
        return [task(items[0])]
    results: dict[int, Result] = {}
    waiting = list(range(len(items)))[::-1]

    def work(report: Callable[[int], None] | None = None) -> None:
        try:
            while (index := _next(waiting)) is not None:
                results[index] = task(items[index])
                if report:
                    report(len(results))
        finally:
            waiting.clear()  # After an error or Ctrl-C, the others stop at their next chunk.

    helpers: list[Any] = []
    try:
        with suppress(RuntimeError):  # At interpreter exit, or out of threads, the caller does all.
            for _ in range(min(workers or default_workers(), len(items)) - 1):
                helpers.append(_pool.submit(work))
        work(finished)
    finally:
        waiting.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(items))]


def _next(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None
