"""Several inputs, against NIST, mpmath, statsmodels, scikit-learn and the one-input reference."""

import json
import pickle
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

import fastpoly as fp
from fastpoly._archive import read_archive, write_archive
from fastpoly.multivariate import cross_validate, fit

METRICS = ("mse", "rmse", "nrmse", "nrmse_mean", "mae", "are", "r2")


def surface(n=60, inputs=2, series=(), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, inputs))
    return X, 3 + X.sum(1) + X[:, 0] * X[:, -1] + rng.normal(0, 0.1, (*series, n))


def design(X, degree):
    return PolynomialFeatures(degree).fit_transform(X)


def patients():
    rng = np.random.default_rng(1)
    table = {"dose": rng.uniform(0, 9, 40).tolist(), "site": rng.choice(list("cab"), 40).tolist()}
    return table, np.array(table["dose"]) ** 2 + rng.normal(size=40)


def exact_predictions(X, y, degree, X_new):
    powers = PolynomialFeatures(degree).fit(X).powers_.tolist()

    def monomials(rows):
        return mpmath.matrix(
            [[mpmath.fprod(map(mpmath.power, r, p)) for p in powers] for r in rows.tolist()]
        )

    with mpmath.workdps(200):
        A = monomials(X)
        coef = mpmath.lu_solve(A.T * A, A.T * mpmath.matrix(y.tolist()))
        return np.array((monomials(X_new) * coef).tolist(), float).ravel()


def test_longley(shared):
    certified = json.loads((shared / "nist" / "certified.json").read_text())["Longley"]
    table = pd.read_csv(shared / "nist" / "Longley.csv")
    model = fit(table.drop(columns="y"), table["y"], 1)
    for got, name in [
        (model.coef, "coefficients"),
        (model.stderr, "standard_deviations"),
        (model.residual_std, "residual_standard_deviation"),
        (model.r2, "r_squared"),
    ]:
        assert_allclose(got, np.array(certified[name], float), rtol=1e-12)


@pytest.mark.parametrize(
    "warp",
    [
        lambda X: X,
        lambda X: X * [1e3, 1e-9] + [1.7e9, 5],
        lambda X: np.exp(4 * X),
        lambda X: X * [1e200, 1e-200],
    ],
    ids=["plain", "offset", "skewed", "extreme"],
)
def test_predictions_keep_their_digits(warp):
    X, y = surface()
    X, X_new = warp(X), warp(surface(9, seed=1)[0] / 2)
    with mpmath.workdps(200):
        scale = 2.0 ** -np.frexp(X.max(0))[1]  # Exact, and spares mpmath a singular-looking matrix.
        want = exact_predictions(X * scale, y, 5, X_new * scale)
    assert_allclose(fit(X, y, 5)(X_new), want, rtol=1e-12, atol=1e-12 * y.std())


@pytest.mark.parametrize(("n", "inputs", "degree"), [(50, 3, 2), (300, 4, 4), (40_000, 5, 3)])
def test_matches_statsmodels_with_weights_and_gaps(n, inputs, degree):
    X, y = surface(n, inputs)
    weights = np.arange(n) % 5.0
    X[1, 0] = y[2] = weights[3] = np.nan
    used = (weights > 0) & (np.arange(n) > 3)
    peer = sm.WLS(y[used], design(X[used], degree), weights[used]).fit()
    model = fit(X, y, degree, weights=weights)
    assert_array_equal(model.powers, PolynomialFeatures(degree).fit(X[used]).powers_)
    assert (model.n_used, model.dof, model.dropped) == (peer.nobs, peer.df_resid, [])
    assert_allclose(model.coef, peer.params, rtol=0, atol=1e-12)
    assert_allclose(model.stderr, peer.bse, rtol=1e-11)
    assert_allclose([model.rss, model.r2], [peer.ssr, peer.rsquared], rtol=1e-12)
    assert_allclose(model(X)[used], peer.fittedvalues, rtol=0, atol=1e-12)
    assert np.isnan(model(X)[1])


@pytest.mark.parametrize("own_weights", [False, True])
def test_each_series_of_a_batch_has_its_own_gaps_and_degree(own_weights):
    X, Y = surface(series=(3, 1000))
    Y[1, :, 7] = Y[2, 5, :9] = np.nan
    weights = np.random.default_rng(0).uniform(1, 2, Y.shape if own_weights else 60)
    degrees = np.arange(3000).reshape(3, 1000) % 4
    model = fit(X, Y, degrees, weights=weights)
    predictions = model(X)
    for at in [(0, 0), (0, 3), (1, 2), (2, 5), (2, 999)]:
        A, used = design(X, degrees[at]), ~np.isnan(Y[at])
        peer = sm.WLS(Y[at][used], A[used], np.broadcast_to(weights, Y.shape)[at][used]).fit()
        assert_allclose(model.coef[at], np.pad(peer.params, (0, 10 - A.shape[1])), atol=1e-12)
        assert_allclose(model.stderr[at][: A.shape[1]], peer.bse, rtol=1e-11)
        assert_allclose(model.rss[at], peer.ssr, rtol=1e-12)
        assert_allclose(predictions[at], A @ peer.params, atol=1e-12)


@pytest.mark.parametrize("n", [80, 30_000])
def test_dependent_terms_are_dropped_from_the_raw_monomials(n):
    X, y = surface(n)
    X = np.c_[X[:, 0] + 2, 5 + 2 * (X[:, 1] > 0), np.full(n, 7), 1.8 * X[:, 0] + 32]
    model, A = fit(X, y, 3), design(X, 3)
    kept = (model.powers[:, 1] < 2) & (model.powers[:, 2:] == 0).all(1)
    peer = sm.OLS(y, A[:, kept]).fit(method="qr")
    assert model.dropped == np.flatnonzero(~kept).tolist()
    assert (model.coef[~kept] == 0).all() and np.isnan(model.stderr[~kept]).all()
    assert_allclose(model.coef[kept], peer.params, atol=1e-10)
    assert_allclose(model.stderr[kept], peer.bse, rtol=1e-10)
    assert "dropped" in model.summary()


def test_nearly_dependent_inputs_warn_and_drop_whole_families():
    X, y = surface()
    X[:, 1] = X[:, 0] + 1e-10 * X[:, 1]
    with pytest.warns(fp.FitWarning, match="digits"):
        model = fit(X, y, 4)
    dropped = model.powers[model.dropped]
    multiples = (model.powers[:, None] >= dropped).all(2).any(1)
    assert np.flatnonzero(multiples).tolist() == model.dropped
    with pytest.warns(fp.FitWarning, match="digits"):
        cross_validate(X, y, 1)


@pytest.mark.parametrize("size", [1e-300, 1e300])
def test_extreme_y_and_weights(size):
    X, y = surface()
    peer = sm.OLS(y, design(X, 2)).fit()
    model = fit(X, y * size, 2, weights=np.full(60, size))
    assert_allclose(model.coef / size, peer.params, atol=1e-12)
    assert_allclose(model.stderr / size, peer.bse, rtol=1e-12)
    assert cross_validate(X, y * size, 4).best_degree == 2


@pytest.mark.parametrize(
    "table_of",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        lambda table: pd.DataFrame(table).astype({"site": "category", "dose": "Float64"}),
        lambda table: pl.DataFrame(table).cast({"site": pl.Categorical}),
    ],
)
def test_categories_become_indicators_and_columns_match_by_name(table_of):
    table, y = patients()
    table["site"][0] = None
    peer = smf.ols("y ~ dose * site + I(dose**2)", pd.DataFrame(table | {"y": y})).fit()
    model = fit(table_of(table), y, 2)
    assert (model.inputs, model.n_used) == (["dose", "site"], 39)
    assert model.categories == {"site": ["a", "b", "c"]}
    assert model.terms[:6] == ["1", "dose", "site[b]", "site[c]", "dose^2", "dose site[b]"]
    assert_allclose(model.coef[5], peer.params["dose:site[T.b]"], atol=1e-12)
    new = {"other": [0, 0, 0], "site": ["c", "unseen", None], "dose": [2.0, 2.0, 2.0]}
    want = peer.predict(pd.DataFrame(new)[:1])[0]
    assert_allclose(model(table_of(new)), [want, np.nan, np.nan], rtol=1e-12)
    assert model([2, "c"]) == pytest.approx(want, rel=1e-12)
    assert model(pd.DataFrame(new).iloc[0]) == pytest.approx(want, rel=1e-12)
    with pytest.raises(ValueError, match="no column 'site'"):
        model({"dose": [1.0]})


def test_dates_huge_integers_and_masks():
    k = np.arange(20)
    X = {"day": np.datetime64("2020-01-01") + k, "id": 17 * 10**17 + k**2 % 7}
    y = 1 + 2 * k + 3 * (k**2 % 7)
    model = fit(X, y, 1)
    assert_allclose(model.coef[1:], [2, 3], rtol=1e-12)
    assert_allclose(model(X | {"day": X["day"].astype("M8[s]")}), y, rtol=1e-12)
    masked = np.ma.masked_equal([[0, 0], [1, 0], [0, 1], [-999, 1]], -999)
    assert_allclose(fit(masked, [1, 3, 4, 0], 1).coef, [1, 2, 3], rtol=1e-12)


@pytest.mark.parametrize("verb", [fit, cross_validate])
def test_bad_series_get_statuses_and_one_warning(verb):
    X, Y = surface(series=(4,))
    weights = np.ones(Y.shape)
    Y[1], Y[2, 3], weights[3, 0] = np.nan, np.inf, -1
    with pytest.warns(fp.FitWarning, match="3 of 4") as caught:
        result = verb(X, Y, 2, weights=weights)
    assert len(caught) == 1 and result.status.tolist() == [0, 1, 2, 3]
    values = result(X) if verb is fit else result.score
    assert np.isfinite(values[0]).all() and np.isnan(values[1:]).all()


@pytest.mark.parametrize("verb", [fit, cross_validate])
@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ([1, 2, 3], [1, 2, 3], None, "fastpoly.fit"),
        ([[1, 2], [3]], [1, 2], None, "differ in length"),
        ({"a": [1, 2], "b": [3]}, [1, 2], None, "differ in length"),
        (np.eye(3), [1, 2], None, "3 rows"),
        (np.empty((0, 2)), [], None, "no points"),
        (np.empty((2, 0)), [1, 2], None, "no columns"),
        (np.eye(2), [np.nan, np.nan], None, "no points"),
        ([[1, np.inf], [2, 3]], [1, 2], None, "infinite"),
        (np.eye(2), [1, np.inf], None, "infinite"),
        (np.eye(2), [1, 2], [1, -1], "negative"),
        (np.eye(2) * 1j, [1, 2], None, "complex"),
        ([[1e308], [-1e308]], [1, 2], None, "overflow"),
        ({"a": [1, "two"]}, [1, 2], None, "mixes text"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), [1, 2], None, "same name"),
        (np.eye(2, 3000), [1, 2], None, "limit of 2,000 terms"),
    ],
)
def test_bad_input_names_its_cause(verb, X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        verb(X, y, 1, weights=weights)


def test_terms_may_not_outnumber_points():
    X, y = surface(8)
    with pytest.raises(ValueError, match="degree 2 at most"):
        fit(X, y, 3)
    assert np.isnan(fit(X[:6], y[:6], 2).stderr).all()
    assert np.isnan(cross_validate(X, y, 4).score).tolist() == [False] * 3 + [True] * 2
    assert fit([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 2, 3, 5], 2).dropped == [3, 5]


@pytest.mark.parametrize("rule", ["min", "1se"])
@pytest.mark.parametrize(
    "folds",
    [5, "loo", fp.folds.holdout(0.3), fp.folds.forward(3), [([0, 0, 1, 2, 5, 5, 9], [3, 4, 4])]],
    ids=str,
)
def test_one_column_scores_as_the_reference_does(folds, rule):
    X, Y = surface(14, 1, (3,))
    X[6], Y[1, 2], weights = 4, np.nan, 1 + np.arange(14) % 3
    for metrics in (METRICS, METRICS[4:], ("are",), ("rmse",)):
        options = {"folds": folds, "metrics": metrics, "rule": rule, "weights": weights}
        cv = cross_validate(X, Y, 5, **options)
        for series in (0, 1):
            want = fp.reference.cross_validate(X[:, 0], Y[series], 5, **options)
            assert cv.best_degree[series] == want.best_degree
            for metric in metrics:
                for ours, exact in ((cv.train, want.train), (cv.test, want.test)):
                    wanted = np.array(exact[metric], float)
                    assert_allclose(ours[metric][series], wanted, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(("n", "folds"), [(25, "loo"), (60, 5), (20_000, 2)])
def test_errors_match_refits(n, folds):
    X, y = surface(n)
    X[0] = 5  # Its leverage is nearly 1.
    cv = cross_validate(X, y, 3, folds=folds, metrics="mse")
    rows = np.arange(n)
    splits = [(np.delete(rows, i), [i]) for i in rows] if folds == "loo" else cv.splits
    for degree in range(4):
        A = design(X, degree)
        errors = [A[b] @ np.linalg.lstsq(A[a], y[a])[0] - y[b] for a, b in splits]
        assert_allclose(cv.score[degree], np.mean([np.mean(e**2) for e in errors]), rtol=1e-10)


@pytest.mark.parametrize("folds", [5, "loo"])
def test_noise_free_data_tie_at_their_own_degree(folds):
    X, _ = surface(120)
    Y = np.array([np.ones(120), X[:, 0] * X[:, 1] ** 2, 1e9 + X[:, 0] ** 2])
    cv = cross_validate(X, Y, 7, folds=folds)
    assert isinstance(cv, fp.CrossValidation) and cv.best_degree.tolist() == [0, 3, 2]


def test_saving_and_pickling_keep_every_bit(tmp_path):
    table, y = patients()
    Y = np.array([y, np.where(y > 60, np.nan, y)])
    model = fit(table, Y, 3)
    model.save(tmp_path / "model")
    for copy in (fp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy(table), model(table))
        assert copy.summary() == model.summary() and copy.to_frame().equals(model.to_frame())


def test_format_version_1_still_loads():
    """The file holds a fit to exact values of 1 + 2 dose + 3 site[b] + dose^2 - dose site[b]."""
    model = fp.load(Path(__file__).parent / "data" / "multivariate_v1.model")
    assert_allclose(model.coef, [1, 2, 3, 1, -1, 0], atol=1e-12)
    assert_allclose(model({"site": ["a", "b"], "dose": [10, 10]}), [121, 114], rtol=1e-12)


@pytest.mark.parametrize(
    "change", [{"degree": 3}, {"degree": 10**9}, {"shape": [2]}, {"inputs": []}, {"inputs": 1}]
)
def test_a_header_that_contradicts_the_arrays_is_refused(tmp_path, change):
    fit(*surface(), 2).save(path := tmp_path / "model")
    header, arrays = read_archive(path)
    write_archive(path, "multivariate", header | change, arrays)
    with pytest.raises(ValueError, match="damaged"):
        fp.load(path)
