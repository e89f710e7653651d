"""What this machine is, and the most that it can do."""

import platform
import timeit
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numba
import numpy as np
from cpuinfo import get_cpu_info
from threadpoolctl import threadpool_info

from fastpoly._threads import default_workers, run
from fastpoly.kernels.lanes import LANES, fma, splat, total

from .workload import Work

CORES = default_workers()
PACKAGES = "fastpoly numpy numba scipy jax scikit-learn statsmodels pandas xarray dask"


def _fastest(task, items):
    return min(timeit.repeat(lambda: run(task, items, CORES), number=1, repeat=8))


@numba.njit(nogil=True)
def _five_chains(steps):
    """Independent chains, so that no FMA waits for the one before."""
    a, b, c, d, e = splat(0.1), splat(0.2), splat(0.3), splat(0.4), splat(0.5)
    for _ in range(steps):
        a, b, c = fma(a, a, 0.2), fma(b, b, 0.2), fma(c, c, 0.2)
        d, e = fma(d, d, 0.2), fma(e, e, 0.2)
    return total(a + b + c + d + e)


@cache
def fmas_per_second() -> float:
    steps, matrix = 20_000_000, np.ones((1500, 1500))
    chained = CORES * steps * 5 * LANES / _fastest(_five_chains, [steps] * CORES)
    # The chains spill on a CPU with few registers, where BLAS comes closer to the peak.
    return max(chained, len(matrix) ** 3 / _fastest(matrix.copy().dot, [matrix]))


@cache
def bytes_per_second() -> float:
    beyond_cache = np.ones(2**27, np.int64)
    return beyond_cache.nbytes / _fastest(np.max, np.array_split(beyond_cache, CORES))


def floor_seconds(work: Work) -> float:
    return max(work.fmas / fmas_per_second(), work.bytes / bytes_per_second())


def description() -> str:
    libraries = [f"Python {platform.python_version()}"]
    for package in PACKAGES.split():
        with suppress(PackageNotFoundError):
            libraries.append(f"{package} {version(package)}")
    blas = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    libraries += [f"BLAS kernels for {architecture}" for architecture in sorted(blas)]
    return (
        f"Measured on {CORES} cores of {get_cpu_info().get('brand_raw', platform.machine())} "
        f"under {platform.system()}, which together do {fmas_per_second() / 1e9:.0f} billion "
        f"float64 FMAs and read {bytes_per_second() / 1e9:.0f} GB a second. "
        f"With {', '.join(libraries)}."
    )
