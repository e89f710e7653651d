"""Each feature on little data and on much, beside what a user would otherwise run."""

from functools import partial

import numpy as np

import fastpoly as fp

from .. import samples
from ..rivals import usual
from ..samples import POINTS, PROBE
from ..workload import Contender, Workload, fastpoly
from .core import HIGH, LOW, coef, coef_by_group, validate

_cubics = partial(samples.shared_x, degree=LOW)
_quintics = partial(samples.shared_x, degree=5)


def _weighted_with_gaps(series):
    x, y, degree = _cubics(series)
    return x, samples.with_gaps(y), degree, samples.uniform(y.shape, 0.5, 2)


def _dated(series):
    _, y, degree = _cubics(series)
    return np.datetime64("2020-01-01T00:00:00") + np.arange(POINTS).astype("m8[D]"), y, degree


def _spiked(series):
    x, y, degree = _quintics(series)
    return x, y + (samples.uniform(y.shape) > 0.9), degree


def _calibration(readings):
    x = np.linspace(0.3, 1.3, POINTS)  # Where the curve only falls.
    return x, samples.noisy(x, POINTS), LOW, samples.uniform(readings, -0.6, 0.6)


def _three_inputs(points):
    inputs = samples.uniform((points, 3))
    return inputs, samples.noisy(inputs.mean(axis=1), points), LOW


def _weighted_tests(x, y, degree, weights):
    fit = fp.fit(x, y, degree, weights=weights)
    return fit.coef, fit.stderr, fit.pvalue


def _anova(x, y, degree, labels=None):
    table = fp.anova(x, y, degree, groups=labels)
    return table.rss, table.f


def _roots(x, y, degree):
    fits = fp.fit(x, y, degree)
    return fits.roots() if y.ndim == 1 else [fits[row].roots() for row in range(len(y))]


def _slopes_and_area(x, y, degree):
    fit = fp.fit(x, y, degree)
    return fit.deriv()(PROBE), fit.integrate(-1, 1)


def _feature(title, data, ours, rival, sizes=(1, 20_000), unit="series"):
    return Workload(title, data, sizes, unit, fastpoly(ours), rival)


def _statsmodels(function):
    return Contender("statsmodels", usual.each(function), limit=30)


_GROUPED_CALLS = {
    "fit": (coef_by_group, usual.polyfit, 1_000),
    "cross_validate": (
        lambda x, y, d, labels: validate(x, y, d, groups=labels),
        usual.validate,
        50,
    ),
    "anova": (_anova, usual.anova, 30),
}
_LABELS = {
    "sorted labels": {},
    "shuffled labels": {"shuffled": True},
    "shuffled strings": {"shuffled": True, "text": True},
}

WORKLOADS = [
    _feature(
        "gaps and weights, `stderr`, `pvalue`",
        _weighted_with_gaps,
        _weighted_tests,
        _statsmodels(usual.weighted_tests),
    ),
    _feature(
        "`interval`",
        _cubics,
        lambda *data: tuple(fp.fit(*data).interval(PROBE)),
        _statsmodels(usual.interval),
    ),
    _feature(
        "`residuals` of a float32 cube",
        partial(samples.columns, degree=LOW, dtype=np.float32),
        lambda x, y, degree: fp.fit(x, y, degree, axis=0).residuals(x, y),
        Contender("`np.polyfit`", usual.detrend),
        sizes=(1, 100_000),
        unit="pixels",
    ),
    *(
        _feature(
            f"`{call}`, {labels}",
            partial(samples.long_table, degree=LOW, **layout),
            ours,
            Contender("pandas `groupby`", usual.by_group(rival), limit),
            sizes=(1, 10_000),
            unit="groups",
        )
        for call, (ours, rival, limit) in _GROUPED_CALLS.items()
        for labels, layout in _LABELS.items()
    ),
    _feature(
        '`degree="auto"`',
        partial(samples.shared_x, degree=HIGH),
        lambda x, y, _: fp.fit(x, y, "auto")(PROBE),
        Contender("QR loop", usual.each(usual.fit_best_degree), limit=100),
    ),
    _feature("dates as x", _dated, coef, Contender("`np.polyfit`", usual.polyfit_dates)),
    _feature(
        "`through` the origin",
        _cubics,
        lambda *data: coef(*data, through=[(0, 0)])[..., 1:],
        Contender("`np.linalg.lstsq`", usual.through_origin),
    ),
    _feature(
        "`clip`",
        _spiked,
        partial(coef, clip=3),
        Contender("`np.polyfit` loop", usual.each(usual.clip), limit=300),
    ),
    _feature(
        "`inverse`",
        _calibration,
        lambda x, y, degree, readings: fp.fit(x, y, degree).inverse(readings)[0],
        Contender("`brentq` loop", usual.inverse, limit=500),
        unit="readings",
    ),
    _feature(
        "`roots`",
        _quintics,
        _roots,
        Contender("`np.roots` loop", usual.each(usual.roots)),
        sizes=(1, 500),
    ),
    _feature(
        "`deriv` and `integrate`",
        _quintics,
        _slopes_and_area,
        Contender("`polyder`, `polyint`", usual.slopes_and_area),
    ),
    _feature("`anova`", _quintics, _anova, _statsmodels(usual.anova)),
    _feature(
        "`multivariate.fit`, 3 inputs",
        _three_inputs,
        lambda *data: fp.multivariate.fit(*data).coef,
        Contender("scikit-learn", usual.fit_several_inputs),
        sizes=(100, 200_000),
        unit="points",
    ),
]
