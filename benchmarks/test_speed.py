"""Time each contender, and check that it gave fastpoly's answer."""

import re
import time
import timeit
from functools import lru_cache, partial

import numpy as np
import pytest

from . import page
from .workloads import TABLES

SECONDS_EACH = 0.2
SECONDS_TO_SETTLE = 0.1  # The threads of the contender before may still be spinning.


def _slug(text):
    return re.sub(r"\W+", "_", text).strip("_")


CASES = [
    pytest.param(
        workload,
        size,
        contender,
        id=f"{row}-{_slug(contender.name)}",
        marks=pytest.mark.benchmark(group=row),
    )
    for table, workloads in TABLES.items()
    for workload in workloads
    for size in workload.sizes
    for row in [f"{table}-{_slug(workload.title)}-{size}"]
    for contender in workload.contenders
]


@pytest.fixture(scope="module")
def times():
    """Only a whole run rewrites the page, so that its figures come from one machine and commit."""
    measured = {}
    yield measured
    if len(measured) == len(CASES):
        page.rewrite(measured)


class Trial:
    """A workload's data at one size, and fastpoly's answer once it is known."""

    def __init__(self, workload, size):
        self.data, self.answer = workload.data(size), None


trial_of = lru_cache(maxsize=1)(Trial)


def measure(benchmark, call, rounds):
    time.sleep(SECONDS_TO_SETTLE)
    if rounds is None:
        call()  # Compiles and imports.
        rounds = int(np.clip(SECONDS_EACH / timeit.timeit(call, number=1), 2, 2_000))
    return benchmark.pedantic(call, rounds=rounds)


def assert_same(result, answer, tolerance):
    if not isinstance(answer, tuple):
        result, answer = [result], [answer]
    for got, want in zip(result, answer, strict=True):
        got, want = np.squeeze(got), np.squeeze(want)
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance / 10)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.RankWarning")
@pytest.mark.parametrize(("workload", "size", "contender"), CASES)
def test_speed(benchmark, times, workload, size, contender):
    timed_size = contender.size_for(size)
    trial = trial_of(workload, timed_size)
    with contender.options() as options:
        result = measure(
            benchmark, partial(contender.run, *trial.data, **options), contender.rounds
        )

    if contender is workload.ours:
        trial.answer = result
    elif trial.answer is None:
        trial.answer = workload.ours.run(*trial.data)
    if contender.wrong:
        with pytest.raises(AssertionError, match="Not equal to tolerance"):
            assert_same(result, trial.answer, workload.tolerance)
    else:
        assert_same(result, trial.answer, workload.tolerance)

    if benchmark.enabled:
        times[workload, size, contender] = benchmark.stats["min"] * size / timed_size
