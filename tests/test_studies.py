"""Textbook studies, against their published figures, to the last digit printed."""

from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp

BATCH, PLACE = 40, 21


def assert_printed(values, figures, units=0.5):
    """The values agree with the figures within so many units of each one's last digit."""
    for value, figure in zip(np.ravel(values), figures.split(), strict=True):
        unit = 10.0 ** Decimal(figure).as_tuple().exponent
        assert value == pytest.approx(float(figure), rel=0, abs=units * unit)


@pytest.fixture(params=["alone", "shared x", "own x"])
def arrange(request):
    """Put a series alone, or among others. Gives x, y, and the series' index in results."""

    def arranged(x, y):
        if request.param == "alone":
            return x, y, ()
        rng = np.random.default_rng(0)
        others = (np.arange(BATCH) != PLACE)[:, None]
        if request.param == "own x":
            x = np.asarray(x) + others * rng.normal(0, 0.01, (BATCH, len(x)))
        return x, np.asarray(y) + others * rng.normal(0, 1, (BATCH, len(y))), PLACE

    return arranged


@pytest.fixture
def cross_validate(arrange):
    def run(x, y, *args, **options):
        x, y, place = arrange(x, y)
        cv = fp.cross_validate(x, y, *args, **options)
        return SimpleNamespace(
            train={metric: errors[place] for metric, errors in cv.train.items()},
            test={metric: errors[place] for metric, errors in cv.test.items()},
            score=cv.score[place],
            best_degree=np.asarray(cv.best_degree)[place],
            best_degree_by_fold=cv.best_degree_by_fold[place],
        )

    return run


def read_xy(path):
    return np.loadtxt(path, delimiter=",", skiprows=1).T


class TestFiveBlocks:
    @pytest.fixture
    def run(self, cross_validate, studies):
        x, y = read_xy(studies / "parabola100.csv")
        return lambda **options: cross_validate(x, y, folds=fp.folds.train_blocks(5), **options)

    def test_all_190_figures(self, run, studies):
        published = pd.read_csv(studies / "parabola100_rmse.csv", dtype=str)
        assert len(published) == 95
        where = published.fold.astype(int) - 1, published.degree.astype(int)
        cv = run()
        assert_printed(cv.train["rmse"][where], " ".join(published.train_rmse), units=1)
        assert_printed(cv.test["rmse"][where], " ".join(published.test_rmse), units=1)

    def test_other_metrics(self, run):
        cv = run(metrics=["mse", "nrmse", "nrmse_mean", "mae", "are", "r2"])
        assert_printed(
            [errors[0, 2] for errors in cv.test.values()],
            "0.0643052743 0.2370638046 0.9866960901 0.1898266742 6.6728007039 0.0987298803",
        )

    def test_winners(self, run):
        assert (run().best_degree, run(min_degree=1).best_degree) == (0, 2)


def test_three_windows(cross_validate, studies):
    windows = [(np.r_[a:b], np.r_[:a, b:21]) for a, b in [(0, 12), (4, 16), (9, 21)]]
    x, y = read_xy(studies / "parabola21.csv")
    cv = cross_validate(x, y, 11, folds=windows)
    assert_array_equal(cv.best_degree_by_fold, [2, 3, 2])
    assert cv.best_degree == 2
    assert_printed(cv.test["rmse"][:, 2], "0.15930433 0.109259968 0.294958449")
    assert_printed(cv.test["rmse"][:, 11], "376244.870854 22795.621942 410681.511898")
    assert_allclose(cv.train["rmse"][:, 11], 0, atol=1e-12 * y.std())


class TestGeneralisationError:
    GRID = np.linspace(0, 1, 11)
    WINS = (0, 0, 0, 967, 229, 496, 179, 89, 27, 12, 1)
    MEAN_MSE_AT_3_AND_10 = "0.123938117 1.374374097"

    @staticmethod
    def truth(x):
        return np.sin(2 * np.pi * x)

    def run(self, verb, test_x, **options):
        return verb(self.truth, self.GRID, noise=0.3, seeds=2000, test_x=test_x, **options)

    def test_sweep(self):
        sweep = self.run(fp.sweep, fp.Uniform(0, 1, 100), max_degree=10, metrics="mse")
        assert_array_equal(sweep.degree_counts, self.WINS)
        assert_printed(sweep.mean_test["mse"][0, [3, 10]], self.MEAN_MSE_AT_3_AND_10)

    def test_batch_of_simulated_data(self):
        x, y = self.run(fp.simulate, fp.Uniform(0, 1, 100))
        cv = fp.cross_validate(x, y, 10, folds=[(range(11), range(11, 111))], metrics="mse")
        assert_array_equal(np.bincount(cv.best_degree), self.WINS)
        assert_printed(cv.score.mean(axis=0)[[3, 10]], self.MEAN_MSE_AT_3_AND_10)

    def test_bias_and_variance_match_numpy(self):
        test_x = np.linspace(0, 1, 100)
        sweep = self.run(fp.sweep, test_x, max_degree=10)
        noise = [np.random.default_rng(seed).normal(0, 0.3, 11) for seed in range(2000)]
        y = (self.truth(self.GRID) + noise).T
        for degree in range(11):
            coef = np.polynomial.chebyshev.chebfit(2 * self.GRID - 1, y, degree)
            curves = np.polynomial.chebyshev.chebval(2 * test_x - 1, coef)
            bias2 = np.mean((curves.mean(axis=0) - self.truth(test_x)) ** 2)
            assert_allclose(sweep.bias2[degree], bias2, rtol=1e-10)
            assert_allclose(sweep.variance[degree], curves.var(axis=0).mean(), rtol=1e-10)
        assert_allclose(sweep.irreducible, 0.3**2, rtol=1e-14)


def test_r2_by_order(cross_validate, shared):
    cars = pd.read_csv(shared / "real" / "imports-85.data", header=None, na_values="?")
    cars = cars.dropna(subset=[25]).fillna({21: 104.256157635468})
    cv = cross_validate(cars[21], cars[25], 5, folds=fp.folds.holdout(0.45, seed=0), metrics="r2")
    assert_printed(
        cv.test["r2"][0, 1:], "0.7325101750 0.7405858711 0.7406204233 0.4063966346 -29.8714520947"
    )
    assert cv.best_degree == 3


class TestTrainValidateTest:
    X, Y = (6, 1, 4, 5), (4, 2, 5, 2)

    @pytest.mark.parametrize(
        ("folds", "rmse", "winner"),
        [
            ([([0, 1, 2], [3])], [5 / 3, 43 / 19], 0),
            ([([0, 1], [2])], [2, 1.8], 1),
            ([([1, 2], [0]), ([0, 2], [1]), ([0, 1], [2])], [5 / 3, 3.1], 0),
        ],
        ids=["test", "validate", "leave one out"],
    )
    def test_errors(self, cross_validate, folds, rmse, winner):
        cv = cross_validate(self.X, self.Y, 1, folds=folds)
        assert_allclose(cv.score, rmse, rtol=1e-12)
        assert cv.best_degree == winner

    def test_line(self, arrange):
        x, y, place = arrange(self.X[:3], self.Y[:3])
        assert_allclose(fp.fit(x, y, 1).coef[place], [77 / 38, 17 / 38], rtol=1e-12)


def test_auto_leave_one_out(cross_validate, shared):
    auto = pd.read_csv(shared / "islr" / "Auto.csv", na_values="?")
    cv = cross_validate(auto.horsepower, auto.mpg, 10, folds="loo", metrics="mse")
    assert_printed(
        cv.score[1:],
        "24.23151 19.24821 19.33498 19.42443 19.03321 18.97864 18.83305 18.96115 19.06863 19.49093",
    )
