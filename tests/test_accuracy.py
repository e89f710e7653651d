"""The promise of twelve digits, on awkward designs and through every route, against mpmath."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastpoly as fp

BATCH, ROW = 200, 37
EPS = np.finfo(float).eps

DESIGNS = {
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "decades": lambda rng, n: 10 ** rng.uniform(-4, 4, n),
    "clusters": lambda rng, n: rng.integers(0, 6, n) + rng.normal(0, 1e-6, n),
    "repeats": lambda rng, n: rng.integers(0, 25, n).astype(float),
    "far point": lambda rng, n: np.append(rng.uniform(size=n - 1), 1e5),
    "far pair": lambda rng, n: np.append(np.linspace(-1, 1, n - 2), [-300, 300]),
    "timestamps": lambda rng, n: 1.7e9 + rng.uniform(0, 7200, n),
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-290,
    "huge": lambda rng, n: rng.normal(size=n) * 1e290,
}


def noisy_wave(x, rng):
    return np.sin(6 * (x - x.min()) / np.ptp(x)) + rng.normal(0, 0.1, len(x))


def assert_twelve_digits(got, want, y, slack=0):
    got, want = np.asarray(got), np.asarray(want, float)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    allowed = np.maximum(1e-12 * np.maximum(np.abs(want), np.nanstd(y)), slack)
    np.testing.assert_array_less(np.nan_to_num(np.abs(got - want) / allowed), 1)


def call_shapes(x, y, rng):
    """The series alone, among others on its x, and among others that have their own."""
    many_y, many_x = rng.normal(size=(BATCH, len(x))), rng.permuted(np.tile(x, (BATCH, 1)), axis=1)
    many_y[ROW], many_x[ROW] = y, x
    return [(x, y, ...), (x, many_y, ROW), (many_x, many_y, ROW)]


def last_bits(x, y, degree, x_new, weights=None):
    """The promise's one exception: 8 eps range(y) times the sum of |l_i|."""
    influence = fp.fit(x, np.eye(len(x)), degree, weights=weights)(x_new)
    return 8 * EPS * np.ptp(y) * np.abs(influence).sum(0)


@settings(max_examples=60)
@given(
    design=st.sampled_from(sorted(DESIGNS)),
    seed=st.integers(0, 10**6),
    degree=st.integers(0, 19),
    decades=st.sampled_from([0, 0, 1, 8]),
    offset=st.sampled_from([0, 1e9]),
)
def test_predictions_keep_twelve_digits(design, seed, degree, decades, offset):
    rng = np.random.default_rng(seed)
    x = DESIGNS[design](rng, 90)
    y, weights = offset + noisy_wave(x, rng), 10 ** rng.uniform(-decades, decades, 90)
    distinct = np.unique(x)
    x_new = np.concatenate([x, distinct[:-1] + np.diff(distinct) / 3])
    want = fp.reference.fit(x, y, degree, weights)(x_new)
    slack = last_bits(x, y, degree, x_new, weights)
    for xs, ys, row in call_shapes(x, y, rng):
        got = fp.fit(xs, ys, degree, weights=weights if decades else None)(x_new)[row]
        assert_twelve_digits(got, want, y, slack)


@pytest.mark.parametrize("folds", [5, "loo", fp.folds.blocks(3)], ids=str)
@pytest.mark.parametrize("design", DESIGNS)
def test_errors_keep_twelve_digits(design, folds):
    rng = np.random.default_rng(len(design))
    x = DESIGNS[design](rng, 48)
    y, weights = noisy_wave(x, rng), 10 ** rng.uniform(-2, 2, 48) if folds == "loo" else None
    want = fp.reference.cross_validate(x, y, 12, folds=folds, weights=weights)
    for xs, ys, row in call_shapes(x, y, rng):
        got = fp.cross_validate(xs, ys, 12, folds=folds, weights=weights)
        assert_twelve_digits(got.train["rmse"][row], want.train["rmse"], y)
        assert_twelve_digits(got.test["rmse"][row], want.test["rmse"], y)


@pytest.mark.parametrize("order", ["tiled", "sorted"])
@pytest.mark.parametrize("design", DESIGNS)
def test_long_series_keep_twelve_digits(design, order):
    """Repeating every point leaves the exact fit as it is."""
    rng = np.random.default_rng(1)
    x = np.sort(DESIGNS[design](rng, 100))
    y, repeat = noisy_wave(x, rng), np.tile if order == "tiled" else np.repeat
    want = fp.reference.fit(x, y, 19)
    for copies in (100, 3000):
        got = fp.fit(repeat(x, copies), repeat(y, copies), 19)
        assert_twelve_digits(got(x), want(x), y)
        assert got.rss == pytest.approx(copies * float(want.rss), rel=1e-12)


@pytest.mark.parametrize("design", ["uniform", "lognormal", "far point"])
@pytest.mark.parametrize("copies", [10, 1500])
def test_folds_of_long_series_keep_twelve_digits(design, copies):
    rng = np.random.default_rng(2)
    x = DESIGNS[design](rng, 60)
    y, metrics = 5 + noisy_wave(x, rng), ("rmse", "mae", "are", "r2", "nrmse", "nrmse_mean")
    want = fp.reference.cross_validate(x, y, 9, folds=3, metrics=metrics)
    starts = 60 * np.arange(copies)[:, None]
    folds = [((starts + train).ravel(), (starts + test).ravel()) for train, test in want.splits]
    for batch, row in ((y, ...), (np.tile(y, (12, 1)), 3)):
        got = fp.cross_validate(
            np.tile(x, copies), np.tile(batch, copies), 9, folds=folds, metrics=metrics
        )
        for metric in metrics:
            assert_twelve_digits(got.train[metric][row], want.train[metric], y)
            assert_twelve_digits(got.test[metric][row], want.test[metric], y)


def test_leave_one_out_on_a_long_series_refits_a_far_point():
    rng = np.random.default_rng(3)
    x = np.append(rng.uniform(size=40_000), 500)
    y = np.cos(x) + rng.normal(0, 0.1, len(x))
    got = fp.cross_validate(x, y, 4, folds="loo").test["rmse"][0, 4]
    # The far point's error outweighs all others by 1e13 in the sum of squares.
    held_out = np.polynomial.Chebyshev.fit(x[:-1], y[:-1], 4)(500) - y[-1]
    assert got == pytest.approx(abs(held_out) / np.sqrt(len(x)), rel=1e-10)


@pytest.mark.parametrize("degree", [60, 200])
def test_high_degrees_keep_twelve_digits(degree):
    rng = np.random.default_rng(degree)
    x = np.cos(np.linspace(0, np.pi, degree + 60))
    y = noisy_wave(x, rng)
    want = fp.reference.fit(x, y, degree)(x)
    for xs, ys, row in call_shapes(x, y, rng):
        assert_twelve_digits(fp.fit(xs, ys, degree)(x)[row], want, y)


def test_errors_too_large_to_square_are_still_right():
    rng = np.random.default_rng(4)
    x, y = np.append(rng.uniform(size=39), 1e20), rng.normal(size=40)
    folds = [(np.arange(35), np.arange(35, 40))]
    want = fp.reference.cross_validate(x, y, 12, folds=folds).test["rmse"]
    assert want[0, -1] > 1e200
    for xs, ys, row in call_shapes(x, y, rng):
        assert_twelve_digits(fp.cross_validate(xs, ys, 12, folds=folds).test["rmse"][row], want, y)


def test_a_fit_passes_through_an_outlier_where_a_nested_sum_overflows():
    rng = np.random.default_rng(5)
    x, y = np.append(rng.uniform(size=59), 1e30), rng.normal(size=60)
    assert_twelve_digits(fp.fit(x, y, 19)(x), fp.reference.fit(x, y, 19)(x), y)


@pytest.mark.parametrize("noise", [0, 1e-6, 0.05])
def test_extrapolation_is_within_the_last_bits_of_y(noise):
    rng = np.random.default_rng(6)
    x, x_new = rng.normal(size=100), np.linspace(-9, 9, 31)
    y = np.exp(x / 2) + rng.normal(0, noise, 100)
    for degree in (3, 6, 12):
        want = fp.reference.fit(x, y, degree)(x_new)
        for xs, ys, row in call_shapes(x, y, rng):
            got = fp.fit(xs, ys, degree)(x_new)[row]
            assert_twelve_digits(got, want, y, last_bits(x, y, degree, x_new))


@pytest.mark.parametrize("design", ["uniform", "lognormal"])
@pytest.mark.parametrize(
    ("x_power", "y_power", "w_power"), [(300, 0, 0), (-7, 900, 0), (0, -900, 200)]
)
def test_scaling_by_powers_of_two_changes_no_bit(design, x_power, y_power, w_power):
    rng = np.random.default_rng(7)
    x = DESIGNS[design](rng, 100)
    weights, a, b = rng.uniform(0.5, 2, 100), 2.0**x_power, 2.0**y_power
    scaled = weights * 4.0**w_power
    for xs, ys, _ in call_shapes(x, noisy_wave(x, rng), rng):
        fit, cv = fp.fit(xs, ys, 9, weights=weights), fp.cross_validate(xs, ys, 9, weights=weights)
        np.testing.assert_array_equal(fp.fit(a * xs, b * ys, 9, weights=scaled)(a * x), b * fit(x))
        again = fp.cross_validate(a * xs, b * ys, 9, weights=scaled)
        np.testing.assert_array_equal(again.test["rmse"], b * cv.test["rmse"])


def test_negating_y_negates_every_bit():
    rng = np.random.default_rng(8)
    x = rng.uniform(size=100)
    for xs, ys, _ in call_shapes(x, noisy_wave(x, rng), rng):
        np.testing.assert_array_equal(fp.fit(xs, -ys, 9)(x), -fp.fit(xs, ys, 9)(x))


@pytest.mark.parametrize("design", ["cauchy", "decades", "far point", "far pair"])
def test_far_points_of_tiny_weight_keep_twelve_digits(design):
    for seed, degree in ((1, 5), (6, 9), (3, 19)):
        rng = np.random.default_rng(seed)
        x = DESIGNS[design](rng, 90)
        y, weights = noisy_wave(x, rng), 10 ** rng.uniform(-8, 8, 90)
        want = fp.reference.fit(x, y, degree, weights)
        for xs, ys, row in call_shapes(x, y, rng):
            got = fp.fit(xs, ys, degree, weights=weights)
            assert_twelve_digits(got(x)[row], want(x), y, last_bits(x, y, degree, x, weights))
            np.testing.assert_allclose(got.stderr[row], want.stderr.astype(float), rtol=1e-6)
        long = fp.fit(np.tile(x, 500), np.tile(y, 500), degree, weights=np.tile(weights, 500))
        assert_twelve_digits(long(x), want(x), y, last_bits(x, y, degree, x, weights))


def test_what_float64_cannot_hold_is_the_right_infinity():
    x, y = np.arange(8.0), np.array([0, 1, 9, 26, 65, 124, 217, 342.0])
    assert fp.fit(x, y, 3)([-1e200, 1e200]).tolist() == [-np.inf, np.inf]
    tiny, want = fp.fit(x * 1e-300, y, 3), np.polyfit(x, y, 3)[::-1]
    np.testing.assert_allclose(tiny.coef, want * [1, 1e300, np.inf, np.inf], rtol=1e-9)
    assert tiny.stderr[2:].tolist() == [np.inf, np.inf]


def test_clipping_a_long_smooth_series_ends():
    x = np.linspace(0, 1, 1_000_000)
    y = np.sin(5 * x)
    y[1234] = 50
    assert not fp.fit(x, y, 2, clip=3).kept[1234]


@pytest.mark.parametrize("surprise", ["none", "x", "y", "weight", "gaps"])
def test_a_long_series_is_right_whatever_its_sample_misses(surprise):
    """Long series are first tried in the frame of an even sample, which here misses point 1."""
    rng = np.random.default_rng(9)
    x = rng.uniform(size=51)
    y, weights, copies = noisy_wave(x, rng), np.ones(51), 4000
    x[50] = 1e3 if surprise == "x" else x[50]
    y[50] = 1e9 if surprise == "y" else y[50]
    weights[50] = 1e12 if surprise == "weight" else 1
    rows = np.insert(np.tile(np.arange(50), copies), 1, 50)
    counts, long_y = np.bincount(rows), y[rows]
    if surprise == "gaps":
        long_y[np.linspace(0, len(rows) - 1, 4096).astype(int)] = np.nan
        counts = np.bincount(rows[~np.isnan(long_y)])
    got, want = (
        fp.fit(x[rows], long_y, 5, weights=weights[rows]),
        fp.reference.fit(x, y, 5, weights * counts),
    )
    assert_twelve_digits(got(x), want(x), long_y)
    assert got.domain.tolist() == [x.min(), x.max()]
    assert got.n_used == counts.sum()
    assert got.rss == pytest.approx(float(want.rss), rel=1e-11)


def test_y_so_large_that_the_form_overflows_is_refused():
    with pytest.raises(ValueError, match="float64"):
        fp.fit([3.0], [1.348269851146737e308], 1, weights=[2.0], through=[(0, 1)])
    x, y = np.arange(40.0) // 20, np.repeat([-1.7e308, 1.7e308], 20)
    with pytest.warns(fp.FitWarning):
        batch = fp.fit(x, np.tile([y, x], (200, 1)), 1, basis="power")
    assert batch.status[:2].tolist() == [fp.Status.NOT_FINITE, fp.Status.OK]


def test_shared_folds_that_extrapolate_far_keep_twelve_digits():
    rng = np.random.default_rng(5)
    for _ in range(8):
        for draw, n in ((rng.normal, 90), (rng.lognormal, 150), (rng.exponential, 120)):
            x, rows = draw(size=n), np.arange(n)
            y = np.sin(6 * (x - x.min()) / np.ptp(x)) + rng.normal(0, 0.05, n)
            folds = [(rows[rows % 5 != k], rows[rows % 5 == k]) for k in range(5)]
            got = fp.cross_validate(x, np.tile(y, (20, 1)), folds=folds).test["rmse"][0]
            assert_twelve_digits(
                got, fp.reference.cross_validate(x, y, folds=folds).test["rmse"], y
            )
