"""The estimators, against scikit-learn's own checks and pipelines."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fastpoly.sklearn import PolynomialRegressor, PolynomialRegressorCV

FOLDS = KFold(5, shuffle=True, random_state=0)


def pipeline(degree=2):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), LinearRegression())


def cubic(columns, n=80):
    rng = np.random.default_rng(columns)
    X = rng.uniform(-1, 1, (n, columns))
    return X, 1 + X.sum(1) + 3 * X[:, 0] ** 2 * X[:, -1] + rng.normal(0, 0.05, n)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [PolynomialRegressor(), PolynomialRegressorCV()], ids=repr)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("outputs", [None, 1, 2])
def test_matches_a_weighted_pipeline(columns, outputs):
    X, y = cubic(columns)
    y = y if outputs is None else np.c_[y, y**2][:, :outputs]
    weights = np.arange(len(X)) % 4
    ours = PolynomialRegressor(3).fit(X, y, sample_weight=weights)
    peer = pipeline(3).fit(X, y, linearregression__sample_weight=weights)
    assert ours.degree_ == 3
    assert_array_equal(ours.powers_, peer[0].powers_)
    assert_allclose(ours.coef_, peer[1].coef_, atol=1e-11, strict=True)
    assert_allclose(ours.intercept_, peer[1].intercept_, atol=1e-11, strict=True)
    assert_allclose(ours.predict(X / 2), peer.predict(X / 2), atol=1e-11, strict=True)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("cv", [5, None, FOLDS])
def test_chooses_as_a_grid_search_does(columns, cv):
    X, y = cubic(columns)
    grid = {"polynomialfeatures__degree": range(1, 6)}
    peer = GridSearchCV(pipeline(), grid, cv=FOLDS, scoring="neg_root_mean_squared_error").fit(X, y)
    ours = PolynomialRegressorCV(5, cv).fit(X, y)
    assert ours.degree_ == peer.best_params_["polynomialfeatures__degree"]
    assert_allclose(ours.cv_.score[1:], -peer.cv_results_["mean_test_score"], rtol=1e-10)
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-11)


@pytest.mark.parametrize("columns", [1, 2])
def test_each_output_gets_its_own_degree(columns):
    X, _ = cubic(columns)
    Y = np.c_[X.sum(1), X.sum(1) ** 3]
    model = PolynomialRegressorCV().fit(X, Y)
    assert model.degree_.tolist() == [1, 3]
    assert_allclose(model.predict(X), Y, atol=1e-12)


def test_the_search_stops_where_terms_outnumber_points():
    X, y = cubic(10, n=100)
    assert len(PolynomialRegressorCV().fit(X, y).cv_.score) == 3  # 66 terms fit, and 286 do not.
    X, y = cubic(3000, n=20)
    assert_allclose(PolynomialRegressorCV().fit(X, y).predict(X), y.mean())


def test_groups_reach_the_splitter():
    (X, y), groups = cubic(2), np.arange(80) // 10
    model = PolynomialRegressorCV(3, GroupKFold(4)).fit(X, y, groups=groups)
    assert_array_equal(model.cv_.splits[0][1], next(GroupKFold(4).split(X, y, groups))[1])
    with pytest.raises(ValueError, match="GroupKFold"):
        PolynomialRegressorCV().fit(X, y, groups=groups)


def test_in_a_pipeline_a_grid_search_and_two_processes():
    X, y = cubic(2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    scaled = make_pipeline(StandardScaler(), PolynomialRegressor())
    search = GridSearchCV(scaled, {"polynomialregressor__degree": [1, 2, 3]}).fit(frame, y)
    assert search.best_estimator_[-1].degree_ == 3
    scores = cross_val_score(PolynomialRegressor(3), frame, y, n_jobs=2)
    assert_allclose(scores, cross_val_score(pipeline(3), frame, y), rtol=1e-12)


def test_a_missing_scikit_learn_names_the_install_command():
    program = "import sys; sys.modules['sklearn'] = None; import fastpoly.sklearn"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in done.stderr
