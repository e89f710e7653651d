import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import Chebyshev, Legendre
from numpy.testing import assert_allclose, assert_array_equal

from fastpoly import Status, reference
from fastpoly.folds import holdout, train_blocks

METRICS = ("mse", "rmse", "nrmse", "nrmse_mean", "mae", "are", "r2")


def floats(values):
    return np.asarray(values, float)


def columns(path, *names, **options):
    table = pd.read_csv(path, na_values="?", **options)
    return [table[name] for name in names]


def noisy_sine(n, seed=0):
    x = np.linspace(0, 1, n)
    return x, np.sin(9 * x) + np.random.default_rng(seed).normal(0, 0.1, n)


def fractions(values):
    return np.array([Fraction(value) for value in np.asarray(values).tolist()])


def rational_fit(x, y, degree, weights=None):
    """Gauss-Jordan elimination of the normal equations, in fractions."""
    design = np.vander(fractions(x), degree + 1, increasing=True)
    weighted = design.T * fractions([1] * len(x) if weights is None else weights)
    system = np.column_stack([weighted @ design, weighted @ fractions(y)])
    for k in range(degree + 1):
        pivot = system[k] / system[k, k]
        system -= np.outer(system[:, k], pivot)
        system[k] = pivot
    return system[:, -1]


def rational_values(coef, x):
    return np.polynomial.polynomial.polyval(fractions(x), coef)


def assert_exact(values, expected):
    with mpmath.workprec(300):
        for value, fraction in zip(values, expected, strict=True):
            truth = mpmath.mpf(fraction.numerator) / fraction.denominator
            assert abs(value - truth) <= abs(truth) * 1e-28


def test_degree_19_on_five_blocks(studies):
    x, y = columns(studies / "parabola100.csv", "x", "y")
    cv = reference.cross_validate(x, y, folds=train_blocks(5), metrics=METRICS[1:] + METRICS[:1])
    for row in pd.read_csv(studies / "parabola100_rmse.csv", dtype=str).itertuples():
        for side, printed in ((cv.train, row.train_rmse), (cv.test, row.test_rmse)):
            value = float(side["rmse"][int(row.fold) - 1, int(row.degree)])
            assert abs(value - float(printed)) <= 10.0 ** Decimal(printed).as_tuple().exponent
    others = [cv.test[name][0, 2] for name in METRICS if name != "rmse"]
    published = [0.0643052743, 0.2370638046, 0.9866960901, 0.1898266742, 6.6728007039, 0.0987298803]
    assert_allclose(floats(others), published, atol=1e-10, rtol=0)
    assert cv.best_degree == 0
    assert reference.cross_validate(x, y, 5, folds=train_blocks(5), min_degree=1).best_degree == 2


def test_three_windows(studies):
    x, y = columns(studies / "parabola21.csv", "x", "y")
    windows = [np.isin(range(21), range(start, start + 12)) for start in (0, 4, 9)]
    cv = reference.cross_validate(x, y, 12, folds=[(window, ~window) for window in windows])
    test = floats(cv.test["rmse"])
    assert (cv.best_degree_by_fold.tolist(), cv.best_degree) == ([2, 3, 2], 2)
    assert_allclose(test[:, 2], [0.15930433, 0.109259968, 0.294958449])
    assert_allclose(test[:, 11], [376244.870854, 22795.621942, 410681.511898], rtol=1e-10)
    assert all(cv.train["rmse"][:, 11] == 0) and np.isnan(test[:, 12]).all()


def test_r2_by_order(shared):
    power, price = columns(shared / "real/imports-85.data", 21, 25, header=None)
    x, y = power.fillna(104.256157635468)[price.notna()], price.dropna()
    cv = reference.cross_validate(x, y, 5, folds=holdout(0.45), metrics="r2")
    published = [0.7325101750, 0.7405858711, 0.7406204233, 0.4063966346, -29.8714520947]
    assert_allclose(floats(cv.score[1:]), published, atol=1e-10, rtol=0)
    assert cv.best_degree == 3


@pytest.mark.parametrize(
    ("folds", "score", "best"),
    [
        ([([0, 1, 2], [3])], ["5/3", "43/19"], 0),
        ([([0, 1], [2])], ["2", "9/5"], 1),
        ([([1, 2], [0]), ([0, 2], [1]), ([0, 1], [2])], ["5/3", "31/10"], 0),
    ],
)
def test_train_validate_test(folds, score, best):
    cv = reference.cross_validate([6, 1, 4, 5], [4, 2, 5, 2], 1, folds=folds)
    assert_exact(cv.score, map(Fraction, score))
    assert cv.best_degree == best


@pytest.mark.parametrize(
    "name", ["Norris", "Pontius", "Filip", *(f"Wampler{k}" for k in range(1, 6))]
)
def test_nist(shared, name):
    certified = json.loads((shared / "nist/certified.json").read_text())[name]
    table = pd.read_csv(shared / f"nist/{name}.csv", dtype=str).map(Decimal)
    fit = reference.fit(table.x, table.y, int(certified["degree"]))
    for value, key in [
        (fit.coef, "coefficients"),
        (fit.stderr, "standard_deviations"),
        (fit.residual_std, "residual_standard_deviation"),
        (fit.r2, "r_squared"),
    ]:
        assert_allclose(floats(value), floats(certified[key]), rtol=1e-14, atol=1e-60)


def test_auto_leave_one_out(shared):
    x, y = columns(shared / "islr/Auto.csv", "horsepower", "mpg")
    cv = reference.cross_validate(x, y, 10, folds="loo", metrics=["mse"])
    published = [24.23151, 19.24821, 19.33498, 19.42443, 19.03321]
    published += [18.97864, 18.83305, 18.96115, 19.06863, 19.49093]
    assert_allclose(floats(cv.score[1:]), published, atol=1e-5, rtol=0)


Y = np.array([0.3, -1.2, 2.5, 0.7, 1.1, -0.4, 0.9, 3.0])
HARD = {
    "far outlier": ([*range(7), 1e100], Y, None),
    "tiny x, huge y": (np.arange(8) * 1e-300, Y * 1e300, None),
    "huge x, tiny y": (np.arange(8) * 1e300, Y * 1e-300, None),
    "600 decades": ([1e-300, 2e-300, 3e-300, 4e-300, 5e-300, 1, 2, 1e300], Y, None),
    "large integers": (17 * 10**17 + np.arange(8), 2**62 + np.arange(8) ** 7, None),
    "wild weights": (range(8), Y, [1e200, 1, 1e-200, 3, 1e-200, 1e-200, 1e-200, 1e-200]),
    "noise-free": (range(8), np.arange(8) ** 2 - 9, None),
}


@pytest.mark.parametrize(("x", "y", "weights"), HARD.values(), ids=HARD)
class TestAgainstFractions:
    def test_fit(self, x, y, weights):
        fit, coef = reference.fit(x, y, 4, weights), rational_fit(x, y, 4, weights)
        x_new = [x[1], x[-1]]
        assert_exact(fit.coef, coef)
        assert_exact(fit(x_new), rational_values(coef, x_new))
        assert_exact(fit([-1e305, 3]), rational_values(coef, [-1e305, 3]))
        squares = (rational_values(coef, x) - fractions(y)) ** 2
        assert_exact([fit.rss], [squares @ fractions(weights or [1] * 8)])

    def test_leave_one_out(self, x, y, weights):
        cv = reference.cross_validate(x, y, 3, folds="loo", metrics="mae", weights=weights)
        w = fractions(weights or [1] * 8)
        refits = [rational_fit(x, y, 3, w * (np.arange(8) != i)) for i in range(8)]
        errors = np.diag([rational_values(coef, x) for coef in refits]) - fractions(y)
        assert_exact([cv.score[3]], [abs(errors) @ w / w.sum()])


def test_a_stalled_recurrence_is_not_taken_for_convergence():
    x, y = [2, 2.0**-99, -5, -(2.0**301), -9, 0, 2.0**101, 0, 0], [1] + [0] * 8
    assert_exact(reference.fit(x, y, 6)([0.5]), rational_values(rational_fit(x, y, 6), [0.5]))


def test_degree_200_interpolates():
    x, y = noisy_sine(201)
    fit = reference.fit(x, y, 200)
    assert_array_equal(floats(fit(x[::25])), y[::25])
    assert np.isnan(float(fit.residual_std))


def test_members_match_numpy_on_tame_data():
    x, y = noisy_sine(30)
    x, w = 3 * x - 1, np.linspace(1, 4, 30)
    fit = reference.fit(x, y, 4, w)
    coef, cov = np.polyfit(x, y, 4, w=w**0.5, cov=True)
    assert_allclose(floats(fit.coef), coef[::-1])
    assert_allclose(floats(fit.cov), cov[::-1, ::-1])
    assert_allclose(floats(fit.chebyshev), Chebyshev.fit(x, y, 4, w=w**0.5).coef)
    assert_allclose(floats(fit.legendre), Legendre.fit(x, y, 4, w=w**0.5).coef)
    assert (fit.domain.tolist(), fit.dof, fit.n_used, fit.status) == ([-1, 2], 25, 30, Status.OK)
    by_degree = floats(reference.predictions_by_degree(x, y, 4, [0.5, None], w))
    assert_allclose(by_degree[4], [np.polyval(coef, 0.5), np.nan])


def test_degenerate_fits():
    point = reference.fit([0, 0], [5, 5], 0)
    assert [*point.coef, *point.chebyshev, *point.legendre, point(7), point.rss] == [5] * 4 + [0]
    assert mpmath.isnan(point.r2) and mpmath.isnan(point(np.inf))
    assert point(np.ones((2, 3))).shape == (2, 3) and point([]).shape == (0,)
    assert reference.fit([-1, 0, 1], [1, 0, 2], 1).cov[0, 1] == 0


@pytest.mark.parametrize(
    "change",
    [
        {"x": [0, 1, np.nan, 3]},
        {"y": [2, 5, None, 11]},
        {"y": pd.Series([2, 5, None, 11], dtype="Int64")},
        {"y": np.ma.masked_equal([2, 5, -999, 11], -999)},
        {"weights": [1, 1, np.nan, 1]},
        {"weights": [1, 1, 0, 1]},
    ],
)
def test_missing_points_are_dropped(change):
    fit = reference.fit(**{"x": range(4), "y": [2, 5, 0, 11], "degree": 1} | change)
    assert (floats(fit.coef).tolist(), fit.n_used) == ([2, 3], 3)


def test_repeats_are_weights_and_gaps_leave_both_sides():
    x, y = noisy_sine(8)
    y[[1, 7]] = np.nan
    folds = [([0, 0, 0, 0, 1, 2, 3, 4], [5, 6, 6, 6, 6, 7]), ([0, 2, 3], [1]), ([], [7])]
    repeated = reference.cross_validate(x, y, 2, folds=folds, metrics=METRICS)
    sigma = [0.5, 1, 1, 1, 1, 1, 0.5, 1]
    weighted = reference.cross_validate(
        x, y, 2, folds=[([0, 2, 3, 4], [5, 6])], metrics=METRICS, sigma=sigma
    )
    for name in METRICS:
        assert_array_equal(floats(repeated.train[name][0]), floats(weighted.train[name][0]))
        assert_array_equal(floats(repeated.test[name][0]), floats(weighted.test[name][0]))
    assert_array_equal(floats(repeated.score), floats(weighted.score))
    assert repeated.best_degree_by_fold.tolist() == [weighted.best_degree, -1, -1]


@pytest.mark.parametrize(("x", "tested"), [([0, 0, 1, 1, 2], 2), ([0, 0, 1, 1, 2, 2], 3), ([0], 0)])
def test_leave_one_out_needs_every_refit(x, tested):
    cv = reference.cross_validate(x, Y[: len(x)], 3, folds="loo")
    assert np.isfinite(floats(cv.test["rmse"])).sum() == tested
    assert np.isfinite(floats(cv.train["rmse"])).sum() == len(set(x))


@pytest.mark.parametrize("folds", [5, "loo"])
@pytest.mark.parametrize("y", [[], [1], [None, None]])
def test_no_score_is_a_status(y, folds):
    cv = reference.cross_validate(range(len(y)), y, folds=folds)
    assert (cv.best_degree, cv.status) == (-1, Status.TOO_FEW_POINTS)


def test_a_zero_denominator_is_nan():
    y = [1, 2, 3, -1, 0, 1, 0.1, 0.1, 0.1]
    folds = [([0, 1, 2], [3, 4, 5]), ([0, 1, 2], [6, 7, 8])]
    test = reference.cross_validate(range(9), y, 0, folds=folds, metrics=METRICS).test
    undefined = [{name for name in METRICS if mpmath.isnan(test[name][f, 0])} for f in (0, 1)]
    assert undefined == [{"nrmse_mean", "are"}, {"nrmse", "r2"}]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-200), (1e9, 1), (0, 1e200)])
def test_ties_are_judged_on_the_scale_of_y(metric, offset, scale):
    x = np.linspace(1, 2, 15)
    y = (x**3 + 1e-3 * x**4 + offset) * scale
    assert reference.cross_validate(x, y, 7, folds=3, metrics=metric).best_degree == 4


@pytest.mark.parametrize("seed", range(4))
def test_one_standard_error_over_folds(seed):
    cv = reference.cross_validate(*noisy_sine(30, seed), 10, rule="1se")
    test = floats(cv.test["rmse"])
    score = test.mean(axis=0)
    limit = score.min() + test[:, score.argmin()].std(ddof=1) / 5**0.5
    assert cv.best_degree == np.argmax(score <= limit)


@pytest.mark.parametrize(("metric", "power"), [("rmse", 2), ("nrmse", 2), ("r2", 2), ("mae", 1)])
@pytest.mark.parametrize("seed", range(4))
def test_one_standard_error_over_points(metric, power, seed):
    x, y = noisy_sine(40, seed)
    cv = reference.cross_validate(x, y, 10, folds=holdout(15), metrics=metric, rule="1se")
    [(train, test)] = cv.splits
    fits = [Chebyshev.fit(x[train], y[train], degree) for degree in range(11)]
    loss = np.array([abs(fit(x[test]) - y[test]) ** power for fit in fits])
    score = loss.mean(axis=1)
    limit = score.min() + loss[score.argmin()].std(ddof=1) / 15**0.5
    assert cv.best_degree == np.argmax(score <= limit)


def test_results_are_plain_and_ignore_the_global_precision():
    x, y = noisy_sine(12)

    def run(_=None):
        fit, cv = reference.fit(x, y, 3), reference.cross_validate(x, y, 3, metrics=METRICS)
        values = [*fit.coef, *fit.legendre, *fit.stderr, *fit.cov.flat, fit.rss, fit.r2, fit(2)]
        values += [*fit.domain, *cv.score, *(v for name in METRICS for v in cv.test[name].flat)]
        return values

    expected = run()
    assert {type(value) for value in expected} == {mpmath.mpf}
    with mpmath.workprec(8), ThreadPoolExecutor(4) as pool:
        assert all(values == expected for values in pool.map(run, range(4)))
        assert mpmath.mp.prec == 8


def test_pickles_keep_every_digit():
    x = 2**60 + np.arange(8)
    fit, cv = reference.fit(x, Y, 3), reference.cross_validate(x, Y, 3)
    expected = [fit(3), fit.rss, *cv.score, *cv.test["rmse"].flat]
    fit, cv = pickle.loads(pickle.dumps((fit, cv)))
    assert [fit(3), fit.rss, *cv.score, *cv.test["rmse"].flat] == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, np.inf, 3]}, "y holds an infinity"),
        ({"y": [1, 2]}, "equally long"),
        ({"y": ["1", "2", "3"]}, "real numbers"),
        ({"x": np.arange(3).astype("M8[ns]")}, "integer ticks"),
        ({"weights": [1, -1, 1]}, "weights must be positive"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": 1, "weights": 1}, "not both"),
        ({"max_degree": 201}, "from 0 to 200"),
        ({"min_degree": 20}, "from 0 to 19"),
        ({"metrics": ["rms"]}, "one or more of"),
        ({"rule": "best"}, "1se"),
    ],
)
def test_bad_input_names_the_cause(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        reference.cross_validate(**{"x": [1, 2, 3], "y": [1, 2, 3]} | change)


def test_too_few_distinct_x():
    with pytest.raises(ValueError, match="3 distinct x allow degree 2 at most"):
        reference.fit([1, 2, 4] * 4, range(12), 5)
