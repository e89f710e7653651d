"""Inputs that trip other fitters, in every call that takes them and on every route."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp

NAN = np.nan


@dataclass
class Route:
    """Grows a case, without changing its least-squares answer, until it takes one route."""

    series: int = 0
    points: int = 0
    own_x: bool = False

    def repeats(self, n):
        return self.points // n + 1

    def along(self, values, batch=False):
        values = np.asanyarray(values)
        grown = values[np.tile(np.arange(len(values)), self.repeats(len(values)))]
        return grown[None].repeat(self.series, 0) if batch and self.series else grown

    def __call__(self, x, y):
        return self.along(x, self.own_x), self.along(y, True)


ROUTES = {
    "sure": Route(),
    "shared": Route(series=100, points=200),
    "moments": Route(series=100, points=200, own_x=True),
    "one large": Route(points=20_000),
    "pieces": Route(points=2**17),
}


@pytest.fixture(params=ROUTES)
def route(request):
    return ROUTES[request.param]


def close(got, want, tolerance=1e-12):
    want = np.broadcast_to(np.asarray(want, float), np.shape(got))
    assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def with_gap(kind):
    x, y, w = np.arange(6.0), 2 + 3 * np.arange(6.0), np.ones(6)
    y[2] = -999
    if kind in ("x", "y", "weights"):
        {"x": x, "y": y, "weights": w}[kind][2] = NAN
    elif kind == "masked y":
        y = np.ma.masked_equal(y, -999)
    elif kind == "masked x":
        x = np.ma.masked_equal(x.astype(int), 2)
    elif kind == "masked weight":
        w = np.ma.masked_less([1, 1, -1, 1, 1, 1], 0)
    elif kind == "None":
        y = np.where(y < 0, None, y)
    else:
        y[2], w[2] = {"unweighted NaN": NAN, "unweighted infinity": np.inf}[kind], 0
    return x, y, w


GAPS = ["x", "y", "weights", "masked x", "masked y", "masked weight", "None"]


@pytest.mark.parametrize("kind", [*GAPS, "unweighted NaN", "unweighted infinity"])
def test_a_gap_drops_its_point_in_every_call(route, kind):
    x, y, w = with_gap(kind)
    (x, y), w, used = route(x, y), route.along(w), 5 * route.repeats(6)
    fit = fp.fit(x, y, 1, weights=w)
    close(fit.coef, [2, 3])
    close(fit.n_used, used)
    close(fit.interval(10), 32)
    close(fit.score(x, y, "mae", weights=w), 0)
    close(fit.residuals(x, y)[..., [0, 1, 3, 4, 5]], 0)
    assert np.isnan(fit.residuals(x, y)[..., 2]).all() or "weight" in kind
    close(fp.cross_validate(x, y, 2, weights=w).best_degree, 1)
    table = fp.anova(x, y, 2, weights=w)
    close(table.n_used, used)
    close(table.rss[..., 0], np.var([2, 5, 11, 14, 17]) * used)


@pytest.mark.parametrize("copies", [1, 2000])
def test_an_empty_series_leaves_its_neighbours_alone(copies):
    x = np.arange(5)
    y = np.tile([[0, 1, 2, 3, 9], [0, 1, NAN, 3, 4], [NAN] * 5], (copies, 1))
    results = []
    for call in (fp.fit, fp.cross_validate, fp.anova):
        with pytest.warns(fp.FitWarning, match=f"{copies:,} of {3 * copies:,} series") as caught:
            results.append(call(x, y, 1))
        assert [warning.filename for warning in caught] == [__file__]
        assert_array_equal(results[-1].status, [0, 0, fp.Status.TOO_FEW_POINTS] * copies)
    fit, cv, table = results
    close(fit.coef, [[-1, 2], [0, 1], [NAN, NAN]] * copies)
    close(fit(1), [1, 1, NAN] * copies)
    close(fit.score(x, y, "mse"), [2, 0, NAN] * copies)
    close(table.rss[:, 1], [10, 0, NAN] * copies)
    assert cv.best_degree[2] == table.best_degree()[2] == -1


@pytest.mark.parametrize("copies", [1, 1000])
def test_series_of_six_two_one_and_no_points(copies):
    y = np.where(np.arange(6) < np.array([[6], [2], [1], [0]]), [1, 3, 4, 8, 9, 11], NAN)
    with pytest.warns(fp.FitWarning, match="TOO_FEW_POINTS"):
        fit = fp.fit(range(6), np.tile(y, (copies, 1)), 1)[-4:]
    assert_array_equal(fit.status, [0, 0, 1, 1])
    assert_array_equal(fit.n_used, [6, 2, 1, 0])
    close(fit.coef, [np.polyfit(range(6), y[0], 1)[::-1], [1, 2], [NAN] * 2, [NAN] * 2])
    for values in (fit.stderr, fit.pvalue, fit.cov, fit.residual_std, *fit.interval([1, 2])):
        assert np.isfinite(values[0]).all()
        assert np.isnan(values[1:]).all()


@pytest.mark.parametrize("call", [fp.fit, fp.cross_validate, fp.anova])
@pytest.mark.parametrize("masked", [False, True])
def test_a_float32_cube_is_never_copied(call, masked):
    rng = np.random.default_rng(0)
    cube = rng.standard_normal((120, 300, 300), np.float32)
    gaps = rng.random(cube.shape, np.float32) < 0.1
    cube = np.ma.array(cube, mask=gaps) if masked else np.where(gaps, np.float32(NAN), cube)
    x, options = np.arange(120), {"folds": 2} if call is fp.cross_validate else {}
    call(x, cube[:, :20, :20], 1, axis=0, **options)  # Compiling allocates too.
    tracemalloc.start()
    try:
        result = call(x, cube, 1, axis=0, workers=2, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.6 * cube.nbytes
    if call is fp.fit:
        present = ~gaps[:, 7, 299]
        want = np.polyfit(x[present], np.asarray(cube)[present, 7, 299].astype(float), 1)
        close(result.coef[7, 299], want[::-1])


@pytest.mark.parametrize("copies", [1, 5000])
def test_each_series_has_its_own_sigma(copies):
    y, sigma = np.tile([0, 10], (2 * copies, 1)), np.tile([[1, 1], [1, 2]], (copies, 1))
    close(fp.fit([0, 1], y, 0, sigma=sigma).coef, [[5], [2]] * copies)
    close(fp.fit([0, 1], y.T, 0, sigma=sigma.T, axis=0).coef, [[5], [2]] * copies)
    close(fp.anova([0, 1], y, 0, sigma=sigma).rss, [[50], [20]] * copies)


@pytest.mark.parametrize(("name", "values"), [("sigma", [1, 3]), ("weights", [1, 1 / 9])])
def test_weights_multiply_squared_residuals(route, name, values):
    (x, y), given = route([0, 1], [0, 10]), {name: route.along(values)}
    fit = fp.fit(x, y, 0, **given)
    close(fit.coef, 1)
    close(fit.score(x, y, "mse", **given), 9)
    close(fp.cross_validate(x, y, 0, folds="loo", metrics="mse", **given).train["mse"], 9)
    close(fp.anova(x, y, 0, **given).rss, 10 * route.repeats(2))


def test_polyfit_weights_are_inverse_sigmas():
    close(fp.polyfit([0, 1], [0, 10], 0, w=[1, 1 / 3]), 1)


def test_repeated_x_limit_the_degree(route):
    x, y = route(np.repeat([1, 2, 4], 4), np.arange(12.0))
    if route.own_x:
        with pytest.warns(fp.FitWarning, match="too few"):
            assert fp.fit(x, y, 5).status.all()
    else:
        with pytest.raises(ValueError, match="3 distinct x allow degree 2 at most"):
            fp.fit(x, y, 5)
    close(fp.fit(x, y, 2)([1, 2, 4]), [1.5, 5.5, 9.5])
    for errors in (fp.anova(x, y, 5).rss, fp.cross_validate(x, y, 5).score):
        assert np.isfinite(errors[..., :3]).all()
        assert np.isnan(errors[..., 3:]).all()


@pytest.mark.parametrize(
    ("start", "dtype"),
    [(17 * 10**17, "i8"), (-(2**63), "i8"), (2**64 - 200, "u8"), (17 * 10**17 + 1, ">i8")],
)
def test_huge_integers_keep_their_differences(route, start, dtype):
    k = np.arange(20)
    places, cubic = np.array([start + 10 * int(i) for i in k], dtype), (k - 7.0) ** 3 / 1000
    x, y = route(places, cubic)
    fit = fp.fit(x, y, 3)
    close(fit(places), cubic)
    close(fit(start + 75), 0.125 / 1000)
    close(fit.interval(places), cubic)
    close(fit.residuals(x, y), 0)
    close(fit.score(x, y), 1)
    close(fit.deriv()(start), 14.7 / 1000)
    close(fit.integrate(start + 70, start + 170), 25)
    close(fp.cross_validate(x, y, 5).best_degree, 3)
    close(fp.anova(x, y, 5).best_degree(), 3)


@pytest.mark.parametrize("unit", ["Y", "M", "D", "s", "ns"])
def test_dates_predict_in_any_unit(route, unit):
    years = np.arange("2000", "2020", dtype="M8[Y]")
    days = (years.astype("M8[D]") - np.datetime64("2000-01-01")).astype(float)
    x, y = route(years.astype(f"M8[{unit}]"), days)
    fit = fp.fit(x, y, 1)
    assert fit.origin == np.datetime64("2000-01-01")
    close(fit.coef[..., 1], 1)
    for other in ("M8[Y]", "M8[D]", "M8[s]", "M8[ns]"):
        close(fit(years.astype(other)) / 1000, days / 1000)
        close(fit.interval(years[1:].astype(other)), days[1:])
        close(fit.residuals(x.astype(other), y) / 1000, 0)
        close(fit.score(x.astype(other), y), 1)
    close(fp.cross_validate(x, y, 3).best_degree, 1)
    close(fp.anova(x, y, 3).best_degree(), 1)


@pytest.mark.parametrize(
    "places",
    [
        np.arange(0, 301, 20, dtype="i2"),
        np.arange(-128, 128, 17).astype("i1"),
        *(np.arange(250, 0, -10).astype(kind) for kind in ("u1", "u2", "u4", "u8")),
    ],
    ids=lambda places: places.dtype.name,
)
def test_small_and_unsigned_integers_act_as_floats(route, places):
    values = np.sin(places / 50)
    exact, (x, y) = fp.reference.fit(places.astype(float), values, 2), route(places, values)
    fit = fp.fit(x, y, 2)
    close(fit.coef, exact.coef)
    close(fit(places), exact(places))
    close(fit.score(x, y), exact.r2)
    close(fp.anova(x, y, 2).rss[..., 2], exact.rss * route.repeats(len(places)))
    assert_array_equal(fp.cross_validate(x, y, 2).score, fp.cross_validate(1.0 * x, y, 2).score)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (-3, 1e4), (2.0**20, 1.7e9)])
def test_rescaling_x_keeps_the_predictions(route, scale, shift):
    places = np.linspace(200, 900, 40)
    values = np.sin(places / 120)
    fit = fp.fit(*route(places * scale + shift, values), 6)
    close(fit(places * scale + shift), fp.reference.fit(places, values, 6)(places))


def test_calculus_at_degree_fifty(route):
    x = np.linspace(0, 50, 400)
    fit = fp.fit(*route(x, np.sin(x)), 50)
    close(fit.deriv()(25), np.cos(25), 1e-10)
    close(fit.integrate(0, 50), 1 - np.cos(50), 1e-10)
    one = fit[0] if fit.shape else fit
    close(one.roots(0.5)[::2], np.pi / 6 + 2 * np.pi * np.arange(8), 1e-10)


@pytest.mark.parametrize("copies", [1, 2000])
def test_each_series_has_its_own_covariance(copies):
    y = np.tile([[0, 1, 1, 3], [0, 10, 10, 30]], (copies, 1))
    close(fp.fit(range(4), y, 1).cov[:, 1, 1], [0.07, 7] * copies)
    close(fp.fit(range(4), y, 1, sigma=1).cov[:, 1, 1], 0.2)


def test_coef_is_in_the_users_own_x(route):
    close(fp.fit(*route([10, 20, 30], [21, 41, 61]), 1).coef, [1, 2])


def test_through_the_origin(route):
    fit = fp.fit(*route([1, 2, 3], [2, 4, 7]), 1, through=[(0, 0)])
    close(fit.coef, [0, 31 / 14])
    close(fit.r2, 31**2 / 14 / 69)
    assert not np.any(fit(0))


@pytest.mark.parametrize("shape", [(), (40,)])
def test_default_folds_are_shuffled(shape):
    x = np.linspace(0, 1, 50)
    y = np.sin(9 * x) + np.random.default_rng(0).normal(0, 0.1, 50) + np.zeros((*shape, 1))
    close(fp.cross_validate(x, y).best_degree, 9)
    close(fp.cross_validate(x, y, folds=fp.folds.blocks(5)).best_degree, 4)


def test_leave_one_out_with_a_far_point():
    x = np.append(np.linspace(0, 1, 15), 30)
    y = np.cos(x) + np.random.default_rng(0).normal(0, 0.1, 16)
    exact = fp.reference.cross_validate(x, y, folds="loo").score.astype(float)
    assert_array_equal(np.isnan(exact), np.arange(20) > 14)
    for batch in (y, np.tile(y, (100, 1))):
        close(fp.cross_validate(x, batch, folds="loo").score, exact)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_noise_free_cubic_has_degree_three(route, offset):
    places = np.linspace(-1, 2, 30)
    x, y = route(places, offset + places**3 - 2 * places)
    close(fp.cross_validate(x, y, 8).best_degree, 3)
    close(fp.anova(x, y, 8).best_degree(), 3)
    close(fp.fit(x, y, "auto").degree, 3)


def test_a_formula_holds_what_coef_cannot(shared):
    table = pd.read_csv(shared / "real/co2_mm_mlo.csv", comment="#", skiprows=52, header=None)
    x, y = table[2].to_numpy(), table[3].to_numpy()
    fit = fp.fit(x, y, 8)
    close(eval(fit.formula("python"), {"x": x[::20]}), fp.reference.fit(x, y, 8)(x[::20]))
    with pytest.warns(fp.FitWarning, match="coef holds this fit to only"):
        fit.summary()
