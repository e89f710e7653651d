"""Cross-validating, fitting and predicting, against tuned rivals and the machine's floor."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.polynomial.polynomial import polyval

import fastpoly as fp

from .. import samples
from ..rivals import compiled, tuned, usual
from ..samples import FOLDS, NOISE, POINTS, PROBE
from ..workload import Contender, Work, Workload, fastpoly

HIGH, LOW = 19, 3  # Degrees.
FLOAT = 8  # Bytes.

# One FMA for each point, degree and fold, and the bytes of a series' y and of its errors.
_PASS = POINTS * (HIGH + 1) * FOLDS
_SERIES, _ERRORS = FLOAT * POINTS, FLOAT * 2 * FOLDS * (HIGH + 1)


def validate(x, y, degree, **options):
    result = fp.cross_validate(x, y, degree, **options)
    return result.train["rmse"], result.test["rmse"]


def coef(x, y, degree, **options):
    return fp.fit(x, y, degree, **options).coef


def coef_by_group(x, y, degree, labels, **options):
    return coef(x, y, degree, groups=labels, **options)


def _coef_and_rss(x, y, degree):
    fit = fp.fit(x, y, degree)
    return fit.coef, fit.rss


def _sweep(x, seeds, **options):
    result = fp.sweep(samples.truth, x, noise=NOISE, seeds=seeds, max_degree=HIGH, **options)
    return result.mean_train["rmse"], result.mean_test["rmse"]


def _sweep_with(validate_batch):
    def sweep(x, seeds):
        noise = [np.random.default_rng(seed).normal(0, NOISE, len(x)) for seed in range(seeds)]
        errors = validate_batch(x, samples.truth(x) + noise, HIGH)
        return tuple(np.mean(side, axis=0) for side in errors)

    return sweep


def _fitted_curve(points):
    fit = fp.fit(*samples.shared_x(1, HIGH, 400))
    return fit, samples.uniform(points)


def _from_coef(evaluate):
    return lambda fit, x: evaluate(fit.coef, x)


def _moments(points, degree, arrays):
    """Each term takes a step of the recurrence, two sums for the matrix and one for y."""
    return Work(4 * (degree + 1) * points, FLOAT * arrays * points)


def _batch_fit(points, degree, sizes):
    return Workload(
        f"fit, shared x, {points} points, degree {degree}",
        partial(samples.shared_x, degree=degree, points=points),
        sizes,
        "series",
        fastpoly(_coef_and_rss),
        Contender("`np.polyfit`", usual.polyfit_with_rss, limit=100_000),
        [Contender("NumPy", tuned.fit_shared_x)],
        Work(2 * (degree + 1) * points, FLOAT * (points + degree + 2)),
    )


def _long_fit(degree, sizes):
    return Workload(
        f"fit one series, degree {degree}",
        partial(samples.long_series, degree=degree),
        sizes,
        "points",
        fastpoly(lambda x, y, degree, **options: fp.fit(x, y, degree, **options)(PROBE)),
        Contender("`Chebyshev.fit`", usual.chebyshev_fit, limit=500_000),
        [Contender("NumPy", tuned.fit_long)],
        _moments(1, degree, arrays=2),
    )


_POLYFIT_LOOP = Contender("`np.polyfit` loop", usual.each(usual.validate), limit=16)

CV_SHARED_X = Workload(
    "cross-validate, shared x",
    partial(samples.shared_x, degree=HIGH),
    [20_480],
    "series",
    fastpoly(validate),
    Contender("`validation_curve`", usual.each(usual.validation_curve), limit=1),
    [Contender("NumPy", tuned.validate_shared_x)],
    Work(2 * _PASS, _SERIES + _ERRORS),  # Project, then subtract.
)
CV_OWN_X = Workload(
    "cross-validate, own x",
    partial(samples.own_x, degree=HIGH),
    [10_240],
    "series",
    fastpoly(validate),
    _POLYFIT_LOOP,
    [Contender("NumPy", tuned.validate_own_x), *compiled.if_installed(compiled.validate_own_x)],
    Work(7 * _PASS, 2 * _SERIES + _ERRORS),  # The recurrence takes five more.
)
CV_SKEWED_X = Workload(
    "cross-validate, lognormal x",
    partial(samples.skewed_x, degree=HIGH),
    [2_048],
    "series",
    fastpoly(validate),
    replace(_POLYFIT_LOOP, wrong=True),
    [Contender("NumPy", tuned.validate_skewed_x)],
    # The training points' Gram matrix, then the basis and the errors.
    Work(((HIGH + 1) / 2 * (1 - 1 / FOLDS) + 4) * _PASS, 2 * _SERIES + _ERRORS),
)
LEAVE_ONE_OUT = Workload(
    "leave-one-out, shared x",
    CV_SHARED_X.data,
    [20_480],
    "series",
    fastpoly(lambda *data: validate(*data, folds="loo")[1]),
    Contender("QR loop", usual.each(usual.leave_one_out), limit=100),
    [Contender("NumPy", tuned.leave_one_out)],
    Work(4 * _PASS / FOLDS, _SERIES + _ERRORS / FOLDS),  # Project, subtract, inflate, square.
)
SWEEP = Workload(
    "sweep",
    lambda seeds: (np.linspace(-1, 1, POINTS), seeds),
    [20_480],
    "seeds",
    fastpoly(_sweep),
    replace(_POLYFIT_LOOP, run=_sweep_with(_POLYFIT_LOOP.run)),
    [Contender("NumPy", _sweep_with(tuned.validate_shared_x))],
    Work(2 * _PASS, 0),
)
FIT_BATCH = _batch_fit(50, LOW, [500_000])
FIT_GAPS = Workload(
    "fit, 10% gaps, 120 points, degree 3",
    partial(samples.gapped_cube, degree=LOW),
    [200_000],
    "pixels",
    fastpoly(partial(coef, axis=0)),
    Contender(
        "`xarray.polyfit`",
        lambda x, y, degree: usual.xarray_polyfit(usual.labelled(x, y), degree),
        limit=10_000,
    ),
    [Contender("NumPy", tuned.fit_gaps)],
    Work(120 * (3 * LOW + 2), FLOAT * (120 + LOW + 1)),  # The powers of x are shared.
)
FIT_GROUPS = Workload(
    "fit, sorted groups, degree 3",
    partial(samples.long_table, degree=LOW),
    [50_000],
    "groups",
    fastpoly(coef_by_group),
    Contender("pandas `groupby`", usual.by_group(usual.polyfit), limit=1_000),
    [Contender("NumPy", tuned.fit_sorted_groups)],
    _moments(50, LOW, arrays=3),
)
FIT_LONG = _long_fit(HIGH, [10_000_000])
FIT_SMALL = Workload(
    "fit one series a call, degree 3",
    partial(samples.own_x, degree=LOW),
    [2_000],
    "calls",
    fastpoly(usual.each(lambda x, y, degree: fp.fit(x, y, degree).coef)),
    Contender("`np.polyfit`", usual.each(usual.polyfit)),
    [Contender("NumPy", usual.each(tuned.fit_small))],
    _moments(POINTS, LOW, arrays=2),
)
PREDICT = Workload(
    "predict, degree 19",
    _fitted_curve,
    [10_000_000],
    "points",
    fastpoly(lambda fit, x: fit(x)),
    Contender("`polyval`", lambda fit, x: polyval(x, fit.coef)),
    [
        Contender("NumPy", _from_coef(tuned.horner)),
        *compiled.if_installed(_from_coef(compiled.horner)),
    ],
    Work(HIGH, 2 * FLOAT),
)

LARGE = [
    CV_SHARED_X,
    CV_OWN_X,
    CV_SKEWED_X,
    LEAVE_ONE_OUT,
    SWEEP,
    FIT_BATCH,
    FIT_GAPS,
    FIT_GROUPS,
    FIT_LONG,
    FIT_SMALL,
    PREDICT,
]
SMALL = [
    replace(CV_SHARED_X, sizes=[1, 100], usual=_POLYFIT_LOOP),
    replace(CV_OWN_X, sizes=[100]),
    replace(FIT_BATCH, sizes=[1, 100]),
    _batch_fit(11, 1, [100, 100_003]),
    replace(FIT_GAPS, sizes=[100]),
    replace(FIT_GROUPS, sizes=[100]),
    _long_fit(1, [1_001, 1_000_003]),
    replace(PREDICT, sizes=[1, 1_001]),
]
