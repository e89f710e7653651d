import pickle
import warnings

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.legendre import legvander
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp
from fastpoly.kernels.form import NODE, step

BASES = ("power", "chebyshev", "legendre", "auto")
GRID = np.linspace(-1, 1, 30)
DESIGNS = {
    "timestamps": 1.7e9 + np.cumsum(np.random.default_rng(0).integers(1, 99, 14)),
    "far point": np.r_[1e6, np.random.default_rng(0).uniform(size=13)],
    "repeats": np.repeat(np.geomspace(1e-4, 1e4, 10), [1, 3] * 5),
    "tiny": 1e-60 * np.random.default_rng(0).normal(size=12),
}


def design_matrix(basis, x, degree):
    x = np.array([mpmath.mpf(value) for value in x.tolist()])
    if basis == "power":
        return [x**k for k in range(degree + 1)]
    if basis == "auto":
        return newton_leja_columns(x, degree)
    vander = {"chebyshev": chebvander, "legendre": legvander}[basis]
    return vander((2 * x - min(x) - max(x)) / (max(x) - min(x)), degree).T


def newton_leja_columns(x, degree):
    """Each column's peak is brought into [1, 2) by a power of two, and gives the next node."""
    line = fp.fit(x.astype(float), np.zeros(len(x)), 1)._model.form.designs[0]
    columns, node = [x**0], line[step.py_func(1) + NODE]  # All points tie for the first node.
    for _ in range(degree):
        column = columns[-1] * (x - node)
        node = x[np.argmax(abs(column))]
        columns.append(column / 2 ** mpmath.floor(mpmath.log(max(abs(column)), 2)))
    return columns


def log10_condition_by_svd(basis, x, degree):
    with mpmath.workdps(700):
        matrix = mpmath.matrix([list(column) for column in design_matrix(basis, x, degree)]).T
        values = mpmath.svd_r(matrix, compute_uv=False)
        return float(mpmath.log10(max(values) / min(values)))


def assert_same_study(one, other):
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame(), check_exact=True)


@pytest.mark.parametrize("design", DESIGNS)
def test_condition_numbers_match_a_high_precision_svd(design):
    study = fp.conditioning(DESIGNS[design], 8)
    for basis in BASES:
        for degree in (0, 1, 4, 8):
            want = log10_condition_by_svd(basis, DESIGNS[design], degree)
            assert study.log10_condition[basis][degree] == pytest.approx(want, abs=1e-12)
            got = np.log10(study.condition[basis][degree])
            assert got == (pytest.approx(want, abs=1e-12) if want < 308 else np.inf)


def test_chebyshev_points_give_the_known_condition_at_degree_60():
    # On its extreme points, each but the ends taken twice, Chebyshev's basis is orthogonal, with a
    # first column that is sqrt(2) times as long as the rest.
    study = fp.conditioning(np.cos(np.pi * np.r_[0:63, 1:62] / 62), 60)
    assert_allclose(study.condition["chebyshev"][1:], np.sqrt(2), rtol=1e-12)
    assert study.condition["power"][60] > 1e20
    assert study.digits["auto"].min() >= 12


def test_digits_are_those_of_the_public_fits_and_of_numpy():
    x, y = 3 + GRID, np.random.default_rng(0).normal(size=30)
    study, midway = fp.conditioning(x, 9), x[:-1] + np.diff(x) / 2
    want = fp.reference.predictions_by_degree(x, y, 9, midway)[9].astype(float)
    powers = np.vander(x, 10)
    with warnings.catch_warnings(action="ignore"):
        predictions = {basis: fp.fit(x, y, 9, basis=basis)(midway) for basis in BASES}
        predictions["polyfit"] = np.polyval(np.polyfit(x, y, 9), midway)
    predictions["normal"] = np.polyval(np.linalg.solve(powers.T @ powers, powers.T @ y), midway)
    assert list(study.digits) == [*BASES, "normal", "polyfit"]
    for method, got in predictions.items():
        error = np.max(abs(got - want) / np.maximum(abs(want), y.std()))
        assert study.digits[method][9] == pytest.approx(np.clip(-np.log10(error), 0, 16)), method


@pytest.mark.filterwarnings("error")
def test_only_the_default_basis_survives_a_far_point():
    digits = fp.conditioning(np.r_[1e4, GRID], 12).digits
    assert digits.pop("auto").min() >= 12
    assert all(row[0] >= 12 and row[12] < 3 for row in digits.values())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1000])
def test_extreme_scales_change_only_the_powers_and_print_nothing(scale, capfd):
    y = np.cos(9 * GRID)
    plain, scaled = fp.conditioning(GRID, 4, y=y), fp.conditioning(GRID * scale, 4, y=y * scale)
    for basis in BASES[1:]:
        assert_allclose(scaled.condition[basis], plain.condition[basis], rtol=1e-12)
        assert scaled.digits[basis].min() >= 12
    assert scaled.digits["polyfit"][4] < 3
    assert "e+120" in repr(scaled)
    assert capfd.readouterr() == ("", "")


def test_predictions_that_no_float_can_hold_are_not_counted():
    x, y = np.r_[1e100, GRID], np.cos(np.arange(31))
    assert abs(fp.reference.fit(x, y, 6)(5e99)) > np.finfo(float).max
    assert fp.conditioning(x, 6, y=y).digits["auto"].min() >= 12


def test_missing_points_are_dropped():
    x, y = GRID.copy(), np.cos(9 * GRID)
    x[0], y[-1] = np.nan, np.nan
    study = fp.conditioning(x, 4, y=y)
    assert study.n_used == 28
    assert_same_study(study, fp.conditioning(x[1:-1], 4, y=y[1:-1]))


def test_times_count_in_days_from_the_earliest():
    days = np.arange(12) ** 2
    dated = fp.conditioning(pd.Series(pd.Timestamp("2020") + pd.to_timedelta(days, "D")), 6)
    for basis in BASES[:3]:
        want = log10_condition_by_svd(basis, days, 6)
        assert dated.log10_condition[basis][6] == pytest.approx(want, abs=1e-12)
    assert dated.digits["auto"].min() >= 12


def test_powers_of_huge_integers_are_not_shifted():
    x = 2**60 + np.arange(9)
    want = log10_condition_by_svd("power", x, 3)
    assert fp.conditioning(x, 3).log10_condition["power"][3] == pytest.approx(want, abs=1e-12)


@pytest.mark.parametrize("x", [[5], [5, 5], [1, 2, 2, None, 4]])
def test_degrees_beyond_the_distinct_x_are_nan(x):
    study = fp.conditioning(x, 4)
    unsupported = np.arange(5) >= len(set(x) - {None})
    for row in (*study.condition.values(), *study.digits.values()):
        assert_array_equal(np.isnan(row), unsupported)


def test_results_pickle_and_print():
    study = fp.conditioning([-3, 3])
    assert_same_study(pickle.loads(pickle.dumps(study)), study)
    title, header, power, *_ = repr(study).splitlines()
    assert title == "Conditioning of 2 points at degree 1"
    assert header.split() == ["method", "condition", "digits"]
    assert power.split()[:2] == ["power", "3.0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.arange(10_001)}, "at most 10,000 points, not 10,001"),
        ({"x": np.ones((3, 3))}, "one series"),
        ({"x": GRID, "y": np.ones((2, 30))}, "one series"),
        ({"x": GRID, "y": GRID[1:]}, "30 values"),
        ({"x": [1, np.inf]}, r"x\[1\] is infinite"),
        ({"x": [1, 2], "y": [np.inf, 0]}, r"y\[0\] is infinite"),
        ({"x": [-1e308, 1e308]}, "too wide"),
        ({"x": [np.nan]}, "no points"),
        ({"x": []}, "no points"),
        ({"x": 3}, "sequences"),
        ({"x": GRID, "max_degree": 201}, "from 0 to 200"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fp.conditioning(**arguments)
