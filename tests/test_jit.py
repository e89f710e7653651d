import os
import subprocess
import sys

import numba
import numpy as np
import pytest

import fastpoly as fp
from fastpoly import jit

RNG = np.random.default_rng(0)
X = RNG.lognormal(size=60)
Y = np.cos(X) + RNG.normal(0, 0.1, 60)
W = RNG.uniform(0.5, 2, 60)


@numba.njit
def compiled(x, y, degree, weights, x_new):
    model = jit.fit(x, y, degree, weights=weights)
    return model, jit.predict(model, x_new)


@pytest.fixture(params=["compiled", "python"])
def fit_and_predict(request):
    return compiled if request.param == "compiled" else compiled.py_func


def assert_exact(model, predictions, x, y, degree, weights, x_new):
    exact = fp.reference.fit(x, y, degree, weights)
    assert model.status == fp.Status.OK
    np.testing.assert_allclose(model.coef, np.array(exact.coef, float), rtol=1e-12)
    np.testing.assert_allclose(model.rss, float(exact.rss), rtol=1e-12)
    expected = np.array(exact(x_new), float)
    np.testing.assert_allclose(predictions, expected, rtol=1e-12, atol=1e-12 * np.nanstd(y))


@pytest.mark.parametrize("weights", [None, W], ids=["plain", "weighted"])
@pytest.mark.parametrize("degree", [0, 3, 19])
def test_twelve_digits_on_skewed_x_with_a_gap(fit_and_predict, degree, weights):
    case = X, np.where(np.arange(60) == 7, np.nan, Y), degree, weights, X[8:]
    assert_exact(*fit_and_predict(*case), *case)


def test_integer_float32_strided_and_read_only_arrays(fit_and_predict):
    x, y = np.arange(300, 0, -5, np.int16), np.repeat(Y, 2).astype(np.float32)[::-2]
    weights = np.arange(60, dtype=np.uint8)
    x.flags.writeable = y.flags.writeable = weights.flags.writeable = False
    case = x, y, 2, weights, y
    assert_exact(*fit_and_predict(*case), *case)


@pytest.mark.parametrize(
    ("start", "dtype"), [(17 * 10**17, np.int64), (-(2**63), np.int64), (2**64 - 999, np.uint64)]
)
def test_huge_integers_keep_their_differences(fit_and_predict, start, dtype):
    x = np.array([start + 10 * k for k in range(20)], dtype)
    case = x, np.arange(20.0) ** 3 + Y[:20], 3, None, x
    assert_exact(*fit_and_predict(*case), *case)


def test_predictions_take_the_shape_of_x_and_leave_it_alone(fit_and_predict):
    x, grid = np.arange(3.0), np.array([[3.0, np.nan, 4], [5, 6, 7]]).T
    assert fit_and_predict(x, x**2, 2, None, 3)[1] == 9
    np.testing.assert_allclose(fit_and_predict(x, x**2, 2, None, grid)[1], grid**2, rtol=1e-15)
    assert np.isnan(fit_and_predict(x, x, 0, None, grid)[1][1, 0])
    assert fit_and_predict(x, x, 1, None, x[:0])[1].shape == (0,)
    assert grid[0, 0] == 3


@pytest.mark.parametrize(
    ("x", "y", "degree", "weights", "status"),
    [
        (X[:5], Y, 1, None, "TOO_FEW_POINTS"),
        (X, Y[:5], 1, None, "TOO_FEW_POINTS"),
        (X[:0], Y[:0], 0, None, "TOO_FEW_POINTS"),
        (X[:3], Y[:3], 3, None, "TOO_FEW_POINTS"),
        (X, Y * np.nan, 1, None, "TOO_FEW_POINTS"),
        (X, Y.reshape(6, 10), 1, None, "TOO_FEW_POINTS"),
        *[(X, Y, degree, None, "TOO_FEW_POINTS") for degree in (-1, 201, 2**62, 1.5, np.nan)],
        (X, Y * np.inf, 1, None, "NOT_FINITE"),
        (X, Y, 1, -W, "BAD_WEIGHT"),
        (X, Y, 1, W[:5], "BAD_WEIGHT"),
        (X, Y, 1, W[:0], "BAD_WEIGHT"),
    ],
)
def test_faults_give_a_status_and_nan(fit_and_predict, x, y, degree, weights, status):
    model, predictions = fit_and_predict(x, y, degree, weights, X)
    assert model.status == fp.Status[status]
    assert np.isnan([*model.coef, model.rss, *predictions]).all()


def test_predictions_ignore_coef_and_stay_inside_a_damaged_model():
    model = jit.fit([0, 1, 2], [0, 1, 4], 2)
    assert jit.predict(model._replace(coef=np.zeros(3)), 3) == 9
    assert np.isnan(jit.predict(model._replace(coef=np.zeros(99)), [3])).all()


def test_python_callers_may_pass_lists_and_masks():
    y = np.ma.masked_equal([2, 5, -999, 11, 14], -999)
    np.testing.assert_allclose(jit.fit([0, 1, 2, 3, None], y, 1).coef, [2, 3], rtol=1e-15)


USER_SCRIPT = """
import numba
import numpy as np
from fastpoly import Status, jit

@numba.njit(parallel=True, cache=True, fastmath=True)
def extrapolate(x, rows):
    out = np.empty(len(rows))
    for i in numba.prange(len(rows)):
        model = jit.fit(x, rows[i], 2)
        out[i] = jit.predict(model, 10) if model.status == Status.OK else -1
    return out

x, scales = np.arange(6), np.arange(500.0)
rows = scales[:, None] * x**2
rows[::2, 3] = np.nan
np.testing.assert_allclose(extrapolate(x, rows), 100 * scales, rtol=1e-13)
print(len(extrapolate.stats.cache_hits))
"""


def test_prange_with_fastmath_is_right_and_loads_from_its_cache(tmp_path):
    (script := tmp_path / "user.py").write_text(USER_SCRIPT)
    command = [sys.executable, "-W", "error:Cannot cache", script]
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    hits = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    assert list(map(int, hits)) == [0, 1]
