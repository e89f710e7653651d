import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastpoly as fp
from fastpoly import _verify

METRICS = ("mse", "rmse", "nrmse", "nrmse_mean", "mae", "are", "r2")
GRID = np.linspace(-1, 1, 24)
SKEWED = np.r_[1e4, np.linspace(0, 1, 23)]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def small_sweep(x=GRID, **options):
    return fp.sweep(np.cos, x, **{"seeds": 41, "max_degree": 5, **options})


@pytest.fixture
def tamper(monkeypatch):
    """Have a function change the engine's result before `verify` sees it."""

    def install(change):
        def engine(*arguments, **options):
            result = fp.cross_validate(*arguments, **options)
            change(result)
            return result

        monkeypatch.setattr(_verify, "cross_validate", engine)

    return install


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"folds": "loo"},
        {"folds": fp.folds.forward(3), "rule": "1se", "min_degree": 1, "workers": 1},
        {"folds": [([0, 0, 1, 5, 9, 9, 20], [2, 3, 3])]},
        {"metrics": METRICS},
        {"metrics": METRICS, "folds": "loo", "weights": np.arange(24.0)},
        {"sigma": np.r_[np.inf, np.nan, 1:23]},
        {"basis": "legendre"},
    ],
    ids=lambda options: "+".join(options),
)
def test_the_promise_holds_with_each_option(options):
    assert fp.verify(GRID, noise(24), 5, **options).digits >= 12


@pytest.mark.parametrize(
    "x",
    [
        np.datetime64("2024-01-01", "ns") + np.arange(24) ** 2 * np.timedelta64(1, "h"),
        2**60 + np.arange(24),
        np.ma.masked_greater(GRID, 0.8),
    ],
    ids=["times", "huge integers", "masked"],
)
def test_x_is_read_as_the_engine_reads_it(x):
    assert fp.verify(x, noise(24), 5, time_unit="Y").digits >= 12


def test_series_are_spread_over_a_batch_along_any_axis():
    y = noise(3, 24, 7)
    y[1, 5] = np.nan
    check = fp.verify(GRID, y, 4, axis=1, count=5)
    assert check.series.tolist() == [0, 5, 10, 15, 20]
    assert check.digits >= 12


def test_groups_of_different_sizes_are_named_by_label():
    labels = np.random.default_rng(0).permutation(["a"] * 3 + ["b"] * 9 + ["c"] * 12)
    check = fp.verify(GRID, noise(24), 4, groups=pd.Categorical(labels), count=9)
    assert check.series.tolist() == ["a", "b", "c"]
    assert check.digits >= 12


def test_series_without_a_result_are_passed_over():
    y = noise(4, 24)
    y[0, 3], y[3] = np.inf, np.nan
    with pytest.warns(fp.FitWarning, match="2 of 4"):
        assert fp.verify(GRID, y, 2).series.tolist() == [1, 2]
    with pytest.warns(fp.FitWarning), pytest.raises(ValueError, match="nothing to verify"):
        fp.verify(GRID, y[[0, 3]], 2)


@pytest.mark.parametrize("y", [1 - GRID**2, 1e9 + noise(24), np.ones(24), 1e-140 * noise(24)])
def test_tiny_errors_count_against_the_spread_of_y(y):
    assert fp.verify(GRID, y, 4, metrics=METRICS).digits >= 12


def test_a_fixed_basis_on_skewed_x_fails():
    with pytest.warns(fp.FitWarning, match="chebyshev"):
        check = fp.verify(SKEWED, noise(24), 8, basis="chebyshev")
    assert check.digits < 3
    assert check.digits_by_degree[0] >= 12
    assert fp.verify(SKEWED, noise(24), 8).digits >= 12


@pytest.mark.parametrize("side", ["train", "test"])
def test_one_wrong_value_in_the_whole_batchs_result_is_found(tamper, side):
    y = noise(30, 24)

    def spoil(result):
        getattr(result, side)["mae"][29, 3, 2] += 1e-7 * y[29].std()

    y += 100 * GRID  # So that the errors are smaller than the spread of y.
    tamper(spoil)
    digits = fp.verify(GRID, y, 3, metrics=("rmse", "mae")).digits_by_degree
    assert digits[2] == pytest.approx(7, abs=1e-6)
    assert np.delete(digits, 2).min() >= 12


@pytest.mark.parametrize("metric", ["mse", "nrmse", "nrmse_mean"])
def test_metrics_are_compared_on_the_scale_of_y(tamper, metric):
    y, rows = 1000 * np.arange(24.0), np.arange(24)
    error = 1e-6 * y.std()  # The true error of a line is 0.
    value = {"mse": error**2, "nrmse": error / np.ptp(y), "nrmse_mean": error / y.mean()}[metric]
    tamper(lambda result: result.test[metric].put(1, value))
    check = fp.verify(rows, y, 1, folds=[(rows, rows)], metrics=metric)
    assert check.digits == pytest.approx(6, abs=1e-6)


@pytest.mark.parametrize(("degree", "value"), [(2, np.nan), (5, 1.0)])
def test_nan_on_one_side_only_has_no_correct_digit(tamper, degree, value):
    assert np.isnan(fp.verify(range(5), noise(5), 5).digits_by_degree[4:]).all()
    tamper(lambda result: result.test["rmse"].put(degree, value))
    assert fp.verify(range(5), noise(5), 5).digits_by_degree[degree] == 0


@pytest.mark.parametrize(
    "options",
    [
        {"metrics": ("r2", "are")},
        {"folds": "loo"},
        {"x": fp.Uniform(0, 3, 20)},
        {"test_x": fp.Uniform(-1, 1, 7)},
    ],
    ids=lambda options: "+".join(options),
)
def test_a_sweep_verifies_alike_from_kept_and_rerun_seeds(options, monkeypatch):
    monkeypatch.delattr(_verify, "cross_validate")  # Compiling that would delay a first sweep.
    kept, rerun = (fp.verify(small_sweep(keep=keep, **options)) for keep in ("all", 1))
    assert kept.series.tolist() == rerun.series.tolist() == [0, 20, 40]
    assert_array_equal(kept.digits_by_degree, rerun.digits_by_degree)
    assert kept.digits >= 12


def test_a_sweep_is_judged_by_the_errors_that_it_kept():
    sweep = small_sweep(seeds=[2**100, 7, 9, 11], keep=2)
    sweep.test["rmse"][1, 0, 0] *= 2
    check = fp.verify(sweep, count=2)
    assert check.series.tolist() == [2**100, 7]
    assert check.digits < 1


def test_a_sweep_in_a_fixed_basis_fails():
    with pytest.warns(fp.FitWarning, match="power"):
        sweep = small_sweep(GRID + 1e4, basis="power", keep=0)
    assert fp.verify(sweep).digits < 3


def test_results_pickle_and_never_round_their_digits_up():
    check = pickle.loads(pickle.dumps(fp.Verification(np.array([15, 11.97, np.nan]), np.arange(2))))
    assert check.digits == 11.97
    assert repr(check).startswith("At least 11.9 correct digits")
    assert "2 series (fewest at degree 1)" in repr(check)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="count must be 1 or more"):
        fp.verify(GRID, GRID, count=0)
    with pytest.raises(TypeError, match="both x and y"):
        fp.verify(GRID)
    with pytest.raises(TypeError, match="wieghts"):
        fp.verify(GRID, GRID, wieghts=1)
    for options in ({"y": GRID}, {"max_degree": 3}, {"folds": "loo"}, {"basis": "power"}):
        with pytest.raises(TypeError, match="only count="):
            fp.verify(small_sweep(), **options)
