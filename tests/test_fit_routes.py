"""Every member of a fit against statsmodels, on data sized for each route."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import Chebyshev, Legendre, Polynomial
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp

DEGREE = 3
NEW = np.array([-1.2, -0.3, 0.4, 0.9, 1.5])
LAYOUTS = {  # The batch's shape, the points, and whether x, weights and gaps are shared.
    "sure": ((), 40, True),
    "sure batch": ((2, 3), 40, False),
    "shared": ((4, 10), 200, True),
    "moments": ((24,), 300, False),
    "one large": ((), 9000, True),
    "pieces": ((), 2**17 + 77, True),
}


class Sample:
    def __init__(self, shape, n, shared):
        rng, self.shape = np.random.default_rng(n), shape
        own = (n,) if shared else (*shape, n)
        self.x, self.w = rng.uniform(-1, 1.3, own), rng.uniform(0.5, 4, own)
        self.y = 2 + np.sin(2 * self.x) + rng.normal(0, 0.1, (*shape, n))
        self.y[rng.random(self.y.shape) < (0.0005 if shape and shared else 0.1)] = np.nan
        self.x[..., 3], self.w[..., 5] = np.nan, 0

    def series(self):
        """A few series' places, with the x, y and weights of their present points."""
        x, y, w = np.broadcast_arrays(self.x, self.y, self.w)
        for index in list(np.ndindex(self.shape))[::5]:
            present = ~np.isnan(x[index] + y[index]) & (w[index] > 0)
            yield index, x[index][present], y[index][present], w[index][present]


@pytest.fixture(scope="module", params=LAYOUTS)
def sample(request):
    return Sample(*LAYOUTS[request.param])


def powers(x, degree=DEGREE):
    return np.vander(x, degree + 1, increasing=True)


def peer(x, y, w, degree=DEGREE, **options):
    return sm.WLS(y, powers(x, degree), w).fit(**options)


def agree(got, want, tolerance=1e-10):
    assert_allclose(got, want, rtol=tolerance, atol=tolerance * np.nanmax(np.abs(want), initial=0))


def test_statistics(sample):
    fit = fp.fit(sample.x, sample.y, DEGREE, weights=sample.w)
    for index, x, y, w in sample.series():
        want = peer(x, y, w)
        figures = {
            "coef": want.params,
            "stderr": want.bse,
            "cov": want.cov_params(),
            "rss": want.ssr,
            "r2": want.rsquared,
            "dof": want.df_resid,
            "n_used": want.nobs,
            "residual_std": want.scale**0.5,
            "domain": [x.min(), x.max()],
        }
        for name, value in figures.items():
            agree(np.asarray(getattr(fit, name))[index], value)
            agree(getattr(fit[index] if index else fit, name), value)
        assert_allclose(fit.pvalue[index], want.pvalues, rtol=1e-7, atol=1e-300)


def test_intervals(sample):
    fit, new_w = fp.fit(sample.x, sample.y, DEGREE, weights=sample.w), 1 + NEW**2
    confidence = np.stack(fit.interval(NEW, 0.9), -1)
    prediction = np.stack(fit.interval(NEW, 0.9, "prediction", weights=new_w), -1)
    for index, *points in sample.series():
        want = peer(*points).get_prediction(powers(NEW), weights=new_w)
        agree(confidence[index], want.conf_int(alpha=0.1))
        agree(prediction[index], want.conf_int(obs=True, alpha=0.1))


def test_sigma_is_not_rescaled(sample):
    sigma = np.where(sample.w > 0, sample.w, np.nan) ** -0.5
    fit = fp.fit(sample.x, sample.y, DEGREE, sigma=sigma)
    upper = fit.interval(NEW, kind="prediction", sigma=0.3)[1]
    for index, *points in sample.series():
        want = peer(*points, cov_type="fixed scale", use_t=False)
        agree(fit.cov[index], want.cov_params())
        assert_allclose(fit.pvalue[index], want.pvalues, rtol=1e-7, atol=1e-300)
        variance = np.diag(powers(NEW) @ want.cov_params() @ powers(NEW).T) + 0.3**2
        agree(upper[index], want.predict(powers(NEW)) + 1.959963984540054 * variance**0.5)


def test_calculus_and_other_bases(sample):
    fit = fp.fit(sample.x, sample.y, DEGREE, weights=sample.w)
    for index, x, y, w in sample.series():
        want, domain = Polynomial(peer(x, y, w).params), [x.min(), x.max()]
        agree(fit(NEW)[index], want(NEW))
        for order in range(DEGREE + 2):
            agree(fit.deriv(order)(NEW)[index], want.deriv(order)(NEW))
        agree(np.asarray(fit.integrate(2, -1))[index], want.integ(lbnd=2)(-1))
        agree(fit.chebyshev[index], want.convert(domain, Chebyshev).coef)
        agree(fit.legendre[index], want.convert(domain, Legendre).coef)
        one = fit[index] if index else fit
        agree(eval(one.formula("python"), {"x": NEW}), want(NEW))
        agree(one.roots(2.2), [r for r in (want - 2.2).roots() if domain[0] <= r <= domain[1]])
        agree(one.inverse(want(0.1), bounds=(-0.5, 0.5))[0], 0.1)


def test_residuals_and_scores(sample):
    fit = fp.fit(sample.x, sample.y, DEGREE, weights=sample.w)
    residuals = fit.residuals(sample.x, sample.y)
    assert_array_equal(np.isnan(residuals), np.isnan(sample.x + sample.y))
    for index, x, y, w in sample.series():
        want = peer(x, y, w)
        own_x = np.broadcast_to(sample.x, sample.y.shape)[index]
        agree(residuals[index][6:], (sample.y[index] - want.predict(powers(own_x)))[6:])
        mse, size = np.average(want.resid**2, weights=w), np.abs(want.resid)
        metrics = {
            "mse": mse,
            "rmse": mse**0.5,
            "nrmse": mse**0.5 / np.ptp(y),
            "nrmse_mean": mse**0.5 / np.average(y, weights=w),
            "mae": np.average(size, weights=w),
            "are": np.average(size / np.abs(y), weights=w),
            "r2": want.rsquared,
        }
        for metric, value in metrics.items():
            agree(np.asarray(fit.score(sample.x, sample.y, metric, weights=sample.w))[index], value)


def test_each_series_at_its_own_degree(sample):
    degrees = (np.arange(np.prod(sample.shape, dtype=int)).reshape(sample.shape) + 2) % 4
    fit = fp.fit(sample.x, sample.y, degrees, weights=sample.w)
    assert_array_equal(fit.degree, degrees)
    for index, *points in sample.series():
        degree = degrees[index]
        want, padding = peer(*points, degree), (0, degrees.max() - degree)
        agree(fit.coef[index], np.pad(want.params, padding))
        agree(fit.cov[index], np.pad(want.cov_params(), padding))
        agree(fit.stderr[index], np.pad(want.bse, padding))
        bounds = want.get_prediction(powers(NEW, degree), weights=1).conf_int()
        agree(np.stack(fit.interval(NEW), -1)[index], bounds)
        agree((fit[index] if index else fit).coef, want.params)
        assert not fit.chebyshev[index][degree + 1 :].any()


def test_through_two_points(sample):
    fit = fp.fit(sample.x, sample.y, DEGREE, weights=sample.w, through=[(0, 2), (2, 1)])
    assert_allclose(fit([0, 2]) - [2, 1], 0, atol=1e-14)
    assert_allclose(fit.interval(0), 2, atol=1e-14)
    free = np.array([[0, -2, 1, 0], [0, 0, -2, 1]])  # x (x - 2) and x^2 (x - 2).
    for index, x, y, w in sample.series():
        want = sm.WLS(y - (2 - x / 2), powers(x) @ free.T, w).fit()
        agree(fit.coef[index], want.params @ free + [2, -0.5, 0, 0])
        agree(fit.cov[index], free.T @ want.cov_params() @ free)
        agree(np.asarray(fit.dof)[index], want.df_resid)
        agree(np.asarray(fit.r2)[index], 1 - want.ssr / peer(x, y, w, 0).ssr)


@pytest.mark.parametrize("clip", [3, (None, 2.5)])
def test_clip_matches_a_plain_loop(sample, clip):
    spikes = 5 * (np.arange(sample.y.shape[-1]) % 13 == 7)
    fit = fp.fit(sample.x, sample.y + spikes, DEGREE, weights=sample.w, clip=clip)
    below, above = (clip, clip) if clip == 3 else (np.inf, clip[1])
    assert fit.kept.shape == sample.y.shape
    assert not fit.kept[..., spikes > 0].any()
    for index, *_ in sample.series():
        x, y, w = (a[index] for a in np.broadcast_arrays(sample.x, sample.y + spikes, sample.w))
        kept = present = ~np.isnan(x + y) & (w > 0)
        for _ in range(21):
            used, coef = kept, np.polyfit(x[kept], y[kept], DEGREE, w=w[kept] ** 0.5)
            misses = (y - np.polyval(coef, x)) * w**0.5
            misses -= np.median(misses[kept])
            misses /= 1.4826 * np.median(np.abs(misses[kept]))
            if np.array_equal(kept := present & (misses >= -below) & (misses <= above), used):
                break
        assert_array_equal(fit.kept[index], used)
        agree(fit.coef[index], coef[::-1])
        assert np.asarray(fit.n_used)[index] == used.sum()


@pytest.mark.parametrize("basis", ["chebyshev", "legendre", "power"])
def test_fixed_bases_are_quiet_where_they_are_right(sample, basis):
    fit = fp.fit(sample.x, sample.y, DEGREE, weights=sample.w, basis=basis)
    for index, *points in sample.series():
        want, one = peer(*points), fit[index] if index else fit
        agree(fit.coef[index], want.params)
        agree(fit.stderr[index], want.bse)
        agree(one.deriv()(NEW), Polynomial(want.params).deriv()(NEW))
        agree(eval(one.formula("python"), {"x": NEW}), want.predict(powers(NEW)))


def test_auto_is_leave_one_out_within_a_standard_error(sample):
    x, y, w = sample.x, sample.y, sample.w
    chosen = fp.cross_validate(x, y, folds="loo", rule="1se", weights=w).best_degree
    assert_array_equal(fp.fit(x, y, "auto", weights=w).degree, chosen)


def test_a_shuffled_long_table_is_the_same_batch(sample):
    x, y, w = (np.ravel(a) for a in np.broadcast_arrays(sample.x, sample.y, sample.w))
    labels = np.arange(y.size) // sample.y.shape[-1]
    rows = np.random.default_rng(0).permutation(y.size)
    x, y, w, labels = x[rows], y[rows], w[rows], labels[rows]
    fit = fp.fit(x, y, DEGREE, weights=w, groups=labels)
    predictions, (lower, _) = fit(x, groups=labels), fit.interval(x, groups=labels)
    assert_allclose(fit.residuals(x, y, groups=labels), y - predictions, atol=1e-13)
    for index, *points in sample.series():
        want, label = peer(*points), np.ravel_multi_index(index, sample.shape) if index else 0
        agree(fit.group(label).stderr, want.bse)
        agree(fit.score(x, y, weights=w, groups=labels)[label], want.rsquared)
        own = np.flatnonzero((labels == label) & ~np.isnan(x))[:50]
        agree(lower[own], want.get_prediction(powers(x[own]), weights=1).conf_int()[:, 0])


def test_bits_survive_workers_pickling_and_saving(sample, tmp_path):
    first, second = (
        fp.fit(sample.x, sample.y, DEGREE, weights=sample.w, workers=count) for count in (1, 3)
    )
    first.save(tmp_path / "model")
    for other in (second, pickle.loads(pickle.dumps(first)), fp.load(tmp_path / "model")):
        assert_array_equal(other(NEW), first(NEW))
        assert_array_equal(other.cov, first.cov)
        assert repr(other) == repr(first)
