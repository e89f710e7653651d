"""Each adapter beside the tool that it stands in for."""

from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from distributed import Client, LocalCluster

import fastpoly as fp
from fastpoly import xarray as fp_xarray
from fastpoly.sklearn import PolynomialRegressorCV

from .. import samples
from ..rivals import usual
from ..samples import PROBE
from ..workload import Contender, Workload, fastpoly
from .core import HIGH, LOW, SWEEP


def _polyfit(title, **options):
    return Workload(
        title,
        partial(samples.columns, degree=LOW),
        [1, 10_000],
        "series",
        fastpoly(partial(fp.polyfit, **options)),
        Contender("`np.polyfit`", partial(np.polyfit, **options)),
    )


def _search_degree(x, y, degree):
    return PolynomialRegressorCV(degree).fit(x[:, None], y).predict(PROBE[:, None])


def _labelled_cube(pixels):
    x, y, degree = samples.gapped_cube(pixels, LOW)
    return usual.labelled(x, y), degree


@contextmanager
def _two_workers():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        SWEEP.ours.run(*SWEEP.data(200_000), client=client)  # Both workers load their kernels.
        yield {"client": client}


WORKLOADS = [
    _polyfit("`fp.polyfit`"),
    _polyfit("`fp.polyfit`, `cov=True`", cov=True),
    Workload(
        "`PolynomialRegressorCV`",
        partial(samples.long_series, degree=HIGH),
        [100, 5_000],
        "points",
        fastpoly(_search_degree),
        Contender("`GridSearchCV`", usual.grid_search, rounds=2),
    ),
    Workload(
        "`fastpoly.xarray.fit`, 10% gaps",
        _labelled_cube,
        [90_000],
        "pixels",
        fastpoly(lambda cube, degree: fp_xarray.fit(cube, "time", degree)["coef"].to_numpy()),
        Contender("`xarray.polyfit`", usual.xarray_polyfit, rounds=2),
    ),
    Workload(
        "sweep on two local Dask workers",
        SWEEP.data,
        [10_000_000],
        "seeds",
        replace(SWEEP.ours, rounds=1, options=_two_workers),
        Contender("two threads", partial(SWEEP.ours.run, workers=2), rounds=1),
        tolerance=0,
    ),
]
