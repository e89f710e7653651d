"""The fast routes' monitors, from both sides: what they let through, and what they turn away."""

import numpy as np
import pytest

import fastpoly as fp
from fastpoly._routes import plan, validating
from fastpoly.kernels.form import CARRY, design_size

SERIES = 1500


def borderline_designs(rng, n):
    """Families that run from harmless to hopeless, and so cross each monitor's threshold."""
    even, each = rng.uniform(-1, 1, (SERIES, n)), (SERIES, 1)
    outlier = np.hstack([even[:, 1:], 1 + 10 ** rng.uniform(-2, 3, each)])
    half = np.abs(outlier[:, n // 2 :])
    return {
        "skewed": rng.lognormal(0, rng.uniform(0.05, 1, each), (SERIES, n)),
        "outlier": outlier,
        "symmetric outliers": np.hstack([half, -half]),
        "clusters": rng.integers(0, rng.integers(20, 26, each), (SERIES, n))
        + even * 10 ** rng.uniform(-9, 0, each),
    }


def spiky_noise(rng, x):
    y = rng.normal(size=x.shape)
    y[::3, 3] += 100
    return y


def recurrence_and_sure(monkeypatch, *arguments):
    fast = fp.cross_validate(*arguments).test["rmse"]
    with monkeypatch.context() as patch:
        patch.setattr(validating, "_LONGEST_ACROSS", 0)
        return fast, fp.cross_validate(*arguments).test["rmse"]


def took_moments(fit):
    return fit._model.form.designs[:, design_size(2) + CARRY] == 1


@pytest.mark.parametrize(("n", "degree"), [(16, 2), (30, 8), (100, 19)])
def test_the_worst_folds_that_the_recurrence_keeps_have_twelve_digits(monkeypatch, n, degree):
    rng = np.random.default_rng(n)
    for x in borderline_designs(rng, n).values():
        y = spiky_noise(rng, x)
        fast, sure = recurrence_and_sure(monkeypatch, x, y, degree)
        np.testing.assert_array_equal(np.isnan(fast), np.isnan(sure))
        gaps = np.nan_to_num(np.abs(fast - sure) / np.fmax(sure, y.std(1)[:, None, None]))
        assert gaps.max() > 0
        for row, fold, k in {
            *map(tuple, np.argwhere(gaps > 5e-13)),
            np.unravel_index(gaps.argmax(), gaps.shape),
        }:
            train, test = pair = fp.folds.kfold(5).pairs(n)[fold]
            want = float(fp.reference.cross_validate(x[row], y[row], k, folds=[pair]).score[k])
            influence = np.abs(fp.fit(x[row, train], np.eye(len(train)), k)(x[row, test])).sum(0)
            last_bits = 8 * np.finfo(float).eps * np.ptp(y[row]) * np.sqrt(np.mean(influence**2))
            assert abs(fast[row, fold, k] - want) < max(1e-12 * max(want, y[row].std()), last_bits)


@pytest.mark.parametrize(("n", "degree"), [(16, 2), (30, 8), (100, 5)])
def test_the_fits_that_the_moments_keep_have_twelve_digits(monkeypatch, n, degree):
    rng = np.random.default_rng(n)
    designs = borderline_designs(rng, n)
    for x in designs.values():
        y, between = spiky_noise(rng, x), np.linspace(x.min(1), x.max(1), 50, axis=1)
        fast = fp.fit(x, y, degree)
        with monkeypatch.context() as patch:
            patch.setattr(plan, "SMALL", np.inf)
            sure = fp.fit(x, y, degree)
        assert took_moments(fast).any()
        assert not took_moments(sure).any()
        gaps = np.abs(fast(between) - sure(between)) / np.maximum(
            np.abs(sure(between)), y.std(1)[:, None]
        )
        assert gaps[took_moments(fast)].max() < 1e-12


def test_easy_data_seldom_leave_the_fast_routes(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (SERIES, 100))
    y = np.cos(2 * x) + rng.normal(0, 0.05, x.shape)
    fast, sure = recurrence_and_sure(monkeypatch, x, y, 19)
    assert (fast == sure).all(2).mean() < 0.1
    assert took_moments(fp.fit(x, y, 19)).mean() > 0.9
    assert took_moments(fp.fit(x, y, 5)).all()


@pytest.mark.parametrize("noise", [1e-7, 0.1])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_batch_with_gaps_on_one_x_has_twelve_digits(noise, weighted):
    """Series that cover less and less of x, so that the common basis suits some and not others."""
    rng = np.random.default_rng(1)
    x = 5 + np.linspace(0, 1, 70) ** 2
    y = np.sin(4 * x) + rng.normal(0, noise, (2400, 70))
    y[rng.random(y.shape) < 0.1] = np.nan
    weights = rng.uniform(0.2, 5, y.shape) if weighted else None
    for missing in (np.zeros(2400), np.linspace(0, 55, 2400)):
        y[np.arange(70) < missing[:, None]] = np.nan
        fit = fp.fit(x, y, 4, weights=weights)
        for row in range(0, 2400, 171):
            want = fp.reference.fit(x, y[row], 4, weights[row] if weighted else None)
            seen, floor = x[~np.isnan(y[row])], 1e-12 * np.nanstd(y[row])
            np.testing.assert_allclose(
                fit[row](seen), want(seen).astype(float), rtol=1e-12, atol=floor
            )
            np.testing.assert_allclose(
                fit.residual_std[row], float(want.residual_std), rtol=0, atol=floor
            )
            np.testing.assert_allclose(fit.coef[row], want.coef.astype(float), rtol=1e-8)
            assert fit.domain[row].tolist() == [seen[0], seen[-1]]
