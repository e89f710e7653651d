import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp


def test_the_f_table_of_wage(shared):
    wages = pd.read_csv(shared / "islr/Wage.csv")
    table = fp.anova(wages.age, wages.wage, 5)
    assert np.isnan([table.f[0], table.p[0]]).all()
    assert_allclose(table.f[2:], [143.593107, 9.888756, 3.809813, 0.804976], rtol=0, atol=5e-7)
    assert_allclose(table.p[2:], [2.367734e-32, 1.679213e-03, 5.104623e-02, 0.3696820], rtol=5e-7)


def test_criteria_count_the_variance_as_r_does(shared):
    cars = pd.read_csv(shared / "real/cars.csv")
    table = fp.anova(cars.speed, cars.dist, 1)
    assert_allclose([table.aic[1], table.bic[1]], [419.1569, 424.8929], rtol=0, atol=5e-5)


@pytest.mark.parametrize(
    ("shape", "n", "own"),
    [((), 40, False), ((50,), 200, False), ((3, 8), 300, True), ((), 2**17 + 5, False)],
)
@pytest.mark.parametrize("weighting", ["weights", "sigma"])
def test_weighted_data_with_gaps(shape, n, own, weighting):
    rng = np.random.default_rng(n)
    x, w = rng.uniform(0.1, 2, (2, *shape, n) if own else (2, n))
    y = np.sin(2 * x) + rng.normal(0, 0.3, (*shape, n))
    last = (-1,) * len(shape)
    y[last][:3] = np.nan
    table = fp.anova(x, y, 4, **{weighting: w if weighting == "weights" else w**-0.5})
    x, y, w = (values[last][3:] for values in np.broadcast_arrays(x, y, w))
    fits = [sm.WLS(y, np.vander(x - 1, terms), w).fit() for terms in range(1, 6)]
    rss, likelihood = np.array([(fit.ssr, fit.llf) for fit in fits]).T
    k, tests = np.arange(2, 7), sm.stats.anova_lm(*fits)
    aic = 2 * k - 2 * likelihood
    assert_allclose(table.rss[last], rss, rtol=1e-11)
    assert_allclose(table.aic[last], aic, rtol=1e-11)
    assert_allclose(table.aicc[last], aic + 2 * k * (k + 1) / (len(y) - k - 1), rtol=1e-11)
    assert_allclose(table.bic[last], np.log(len(y)) * k - 2 * likelihood, rtol=1e-11)
    assert_allclose(table.f[last], tests.F, rtol=1e-8)
    assert_allclose(table.p[last][-1], tests["Pr(>F)"].iloc[-1], rtol=1e-7, atol=1e-300)
    assert np.asarray(table.best_degree("aic"))[last] == aic.argmin()


def test_f_divides_by_the_highest_degree_with_a_residual():
    table = fp.anova([0, 1, 2, 3], [0, 1, 1, 3])
    assert_allclose(table.rss[:4], [4.75, 0.7, 0.45, 0])
    assert_allclose(table.f[1:3], [4.05 / 0.45, 0.25 / 0.45])
    assert np.isnan(table.rss[4:]).all()
    assert np.isnan(table.aicc[1:]).all()
    assert table.best_degree("aic") < 3


def test_a_term_that_gains_nothing_has_p_of_one():
    x = np.linspace(-1, 1, 41)
    y = np.cos(np.arange(1, 200)[:, None] * x)
    assert_allclose(fp.anova(x, y, 6).p[10:, 1::2], 1, atol=1e-5)


def test_degenerate_series():
    assert fp.anova(range(6), [2] * 6, 3).best_degree() == 0
    assert fp.anova([1], [2]).best_degree() == -1


def test_results_print_pickle_and_tabulate():
    one = fp.anova(range(6), [0, 1, 1, 3, 2, 6], 2)
    assert (type(one.n_used), type(one.best_degree()), one.status) == (int, int, fp.Status.OK)
    assert repr(one).split()[:7] == ["degree", "rss", "aic", "aicc", "bic", "f", "p"]
    table = fp.anova(range(8), [0, 1, 1, 3, 2, 6, 4, 4], 1, groups=list("babababa"))
    assert repr(table) == "Nested fits of 2 series, to degree 1"
    assert table.to_frame().series.tolist() == list("aabb")
    assert_array_equal(pickle.loads(pickle.dumps(table)).f, table.f)
    with pytest.raises(ValueError, match="aic, aicc, bic"):
        table.best_degree("rss")
