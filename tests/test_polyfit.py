import numpy as np
import pytest

import fastpoly as fp

RNG = np.random.default_rng(0)
X, Y, W = np.linspace(-1, 2, 30), RNG.normal(size=(30, 20)), RNG.uniform(0.5, 2, 30)


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-10, atol=1e-13, strict=True)


@pytest.mark.parametrize("y", [Y[:, 0], Y[:, :1], Y], ids=["series", "column", "columns"])
@pytest.mark.parametrize("w", [None, W], ids=["plain", "weighted"])
@pytest.mark.parametrize("deg", [0, 3])
def test_agrees_with_numpy(y, w, deg):
    assert_close(fp.polyfit(X, y, deg, w=w), np.polyfit(X, y, deg, w=w))
    for cov in (True, "unscaled"):
        got, expected = (fit(X, y, deg, w=w, cov=cov) for fit in (fp.polyfit, np.polyfit))
        assert_close(got[0], expected[0])
        assert_close(got[1], expected[1])


@pytest.mark.parametrize("deg", [2, 2.0, np.int8(2)])
def test_takes_what_numpy_takes(deg):
    x, y, w = range(6), [0, 1, 1, 3, 7, 8], (1, -2, 3, 0, 1, 1)
    assert_close(fp.polyfit(x, y, deg), np.polyfit(x, y, deg))
    assert_close(fp.polyfit(x, y, deg, w=w), np.polyfit(x, y, deg, w=w))


@pytest.mark.parametrize("y", [Y[:, 0], Y], ids=["series", "columns"])
def test_the_size_of_w_does_not_change_the_scaled_covariance(y):
    got = fp.polyfit(X, y, 2, w=W * 1e200, cov=True)[1]
    assert_close(got, np.polyfit(X, y, 2, w=W, cov=True)[1])


def test_w_is_one_over_sigma():
    assert_close(fp.polyfit([0, 1], [0, 10], 0, w=[1, 1 / 3]), [1.0])


@pytest.mark.parametrize("cov", [True, "unscaled"])
def test_a_gap_leaves_its_own_column_alone(cov):
    y = np.ma.masked_array(Y[:, :2], np.arange(60).reshape(30, 2) == 1)
    coef, covariance = fp.polyfit(X, y, 2, w=W, cov=cov)
    for series, rows in enumerate([slice(None), slice(1, None)]):
        expected = np.polyfit(X[rows], Y[rows, series], 2, w=W[rows], cov=cov)
        assert_close(coef[:, series], expected[0])
        assert_close(covariance[..., series], expected[1])


def test_a_zero_weight_is_no_degree_of_freedom():
    got = fp.polyfit(X, Y[:, 0], 1, w=X < 1, cov=True)[1]
    assert_close(got, np.polyfit(X[X < 1], Y[X < 1, 0], 1, cov=True)[1])


@pytest.mark.parametrize("w", [None, W])
def test_huge_integers_keep_their_differences(w):
    x = 17 * 10**17 + 10 * np.arange(30)
    exact = fp.reference.fit(x, Y[:, 0], 2, None if w is None else w**2).coef
    np.testing.assert_allclose(fp.polyfit(x, Y[:, 0], 2, w=w), np.array(exact, float)[::-1], 1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y.T}, r"y of shape \(n,\) or \(n, series\)"),
        ({"x": Y}, r"x of shape \(n,\)"),
        ({"y": Y[..., None]}, "fastpoly.fit takes other shapes"),
        ({"x": [], "y": []}, "no points"),
        ({"deg": -1}, "deg must be from 0 to 200"),
        ({"deg": 1.5}, "deg must be an integer"),
        ({"deg": "auto"}, "deg must be an integer"),
        ({"deg": 30}, "allow degree 29 at most"),
        ({"deg": 30, "w": W}, "allow degree 29 at most"),
        ({"deg": 29, "cov": True}, "more points than the 30 coefficients"),
        ({"w": W[1:]}, "w must have the shape"),
        ({"w": W * np.inf}, "w is infinite"),
        ({"cov": "scaled"}, "cov must be"),
        ({"y": X * 1j}, "complex"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        fp.polyfit(**{"x": X, "y": Y[:, 0], "deg": 1} | arguments)


@pytest.mark.parametrize(("x_scale", "y_scale"), [(2.0**-600, 2.0**-500), (2.0**400, 2.0**500)])
def test_covariance_survives_extreme_scales(x_scale, y_scale):
    expected = np.polyfit(X, Y[:, 0], 1, cov=True)[1]
    sizes = np.array([y_scale / x_scale, y_scale])
    got = fp.polyfit(X * x_scale, Y[:, 0] * y_scale, 1, cov=True)[1]
    assert_close(got / np.outer(sizes, sizes), expected)
