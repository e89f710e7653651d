"""Metrics, folds and rules on every route, against mpmath and scikit-learn's splitters."""

import pickle

import numpy as np
import pytest
from sklearn.model_selection import ShuffleSplit

import fastpoly as fp

METRICS = ("mse", "rmse", "nrmse", "nrmse_mean", "mae", "are", "r2")
N, ROW = 37, 5
BOOTSTRAP = [(np.random.default_rng(s).integers(0, N, 2 * N), [0, 3, 3, 9, 20]) for s in (1, 2)]
FOLDS = {
    "count": 4,
    "loo": "loo",
    "repeated": fp.folds.kfold(3, seed=1, repeats=2),
    "holdout": fp.folds.holdout(0.3),
    "forward": fp.folds.forward(5),
    "train_blocks": fp.folds.train_blocks(3),
    "splitter": ShuffleSplit(3, test_size=9, random_state=1),
    "bootstrap": BOOTSTRAP,
    "one without test rows": [(range(30), range(30, N)), (range(N), []), (range(9, N), range(9))],
}


def series(weighted=False, gaps=False, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 3, N)
    y = 2 + np.sin(2 * x) + rng.normal(0, 0.2, N)
    if gaps:
        x[4], y[[7, 30]] = np.nan, np.nan
    return x, y, rng.uniform(0.1, 3, N) * (np.arange(N) != 11) if weighted else None


def routes(x, y):
    many = np.random.default_rng(1).uniform(1, 2, (20, len(y)))
    many[ROW] = y
    return [(x, y, ...), (x, many, ROW), (np.tile(x, (20, 1)), many, ROW)]


def assert_matches(got, want, row=...):
    for side in ("train", "test"):
        for metric, values in getattr(want, side).items():
            np.testing.assert_allclose(
                getattr(got, side)[metric][row], values.astype(float), rtol=1e-11, atol=1e-13
            )
    np.testing.assert_allclose(got.score[row], want.score.astype(float), rtol=1e-11)
    np.testing.assert_array_equal(got.best_degree_by_fold[row], want.best_degree_by_fold)
    assert np.asarray(got.best_degree)[row] == want.best_degree


@pytest.mark.parametrize(("weighted", "gaps"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("name", FOLDS)
def test_every_metric_on_every_kind_of_fold(name, weighted, gaps):
    x, y, weights = series(weighted, gaps)
    options = {"folds": FOLDS[name], "metrics": METRICS, "weights": weights}
    want = fp.reference.cross_validate(x, y, 7, **options)
    for xs, ys, row in routes(x, y):
        assert_matches(fp.cross_validate(xs, ys, 7, **options), want, row)


@pytest.mark.parametrize("folds", [5, "loo", fp.folds.holdout(0.4)], ids=str)
@pytest.mark.parametrize("metric", METRICS)
def test_one_standard_error_rule(metric, folds):
    for seed in range(3):
        x, y, weights = series(weighted=seed == 1, seed=seed)
        options = {
            "folds": folds,
            "metrics": metric,
            "rule": "1se",
            "min_degree": seed,
            "weights": weights,
        }
        want = fp.reference.cross_validate(x, y, 7, **options)
        for xs, ys, row in routes(x, y):
            assert_matches(fp.cross_validate(xs, ys, 7, **options), want, row)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("metric", METRICS)
def test_errors_that_differ_only_by_rounding_tie(metric, offset):
    x = np.linspace(0.1, 2, 40)
    for xs, ys, row in routes(x, offset + 5 + x**3 - x):
        assert np.asarray(fp.cross_validate(xs, ys, metrics=metric).best_degree)[row] == 3


def test_a_zero_denominator_gives_nan():
    x, y = np.arange(8.0), np.array([-1, 1, 0, 2, 3, 3, 3, 3.0])
    folds = [([2, 3, 4], [0, 1]), ([0, 1, 3], [2, 3]), ([0, 1, 2], [4, 5])]
    for xs, ys, row in routes(x, y):
        test = fp.cross_validate(xs, ys, 0, folds=folds, metrics=METRICS).test
        undefined = {
            metric: np.isnan(test[metric][row][:, 0]).nonzero()[0].tolist() for metric in METRICS
        }
        assert undefined == {
            "mse": [],
            "rmse": [],
            "mae": [],
            "nrmse_mean": [0],
            "are": [1],
            "nrmse": [2],
            "r2": [2],
        }


def test_the_defaults_work_on_four_points():
    x, y = [6, 1, 4, 5], [4, 2, 5, 2]
    assert_matches(fp.cross_validate(x, y), fp.reference.cross_validate(x, y))


@pytest.mark.parametrize("folds", [5, "loo"])
def test_groups_match_their_series_alone(folds):
    rng = np.random.default_rng(2)
    labels = rng.permutation(
        np.repeat(np.arange(12), [3, 9, 9, 20, 20, 20, 20, 20, 20, 31, 4, 250])
    )
    x, y, weights = rng.uniform(1, 2, (3, len(labels)))
    got = fp.cross_validate(x, y, 4, folds=folds, groups=labels, weights=weights)
    for label in got.groups:
        rows = labels == label
        want = fp.reference.cross_validate(x[rows], y[rows], 4, folds=folds, weights=weights[rows])
        used = len(want.splits)
        np.testing.assert_allclose(
            got.test["rmse"][label, :used], want.test["rmse"].astype(float), rtol=1e-11
        )
        assert np.isnan(got.test["rmse"][label, used:]).all()
        assert got.best_degree[label] == want.best_degree


def test_bad_series_leave_the_others_alone():
    x, y, _ = series()
    for xs, ys, _ in routes(x, y)[1:]:
        clean, spoilt = fp.cross_validate(xs, ys, 5), ys.copy()
        spoilt[1], spoilt[2, 0], spoilt[3, 0] = np.nan, np.inf, np.nan
        with pytest.warns(fp.FitWarning, match="2 of 20") as caught:
            got = fp.cross_validate(xs, spoilt, 5)
        assert len(caught) == 1
        assert got.status[:4].tolist() == [0, fp.Status.TOO_FEW_POINTS, fp.Status.NOT_FINITE, 0]
        assert got.best_degree[1:3].tolist() == [-1, -1]
        assert np.isnan(got.test["rmse"][1:3]).all()
        np.testing.assert_array_equal(got.test["rmse"][4:], clean.test["rmse"][4:])


def test_a_result_pickles():
    cv = fp.cross_validate(*series()[:2])
    again = pickle.loads(pickle.dumps(cv))
    np.testing.assert_array_equal(again.test["rmse"], cv.test["rmse"])
    assert repr(again) == repr(cv)
