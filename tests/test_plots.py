"""What the pictures hold. Curves are checked against NumPy's fits."""

import io
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.api import OLS

import fastpoly as fp
from fastpoly._plots.conditioning import plot_conditioning

# matplotlib warns where a picture goes wrong. Hard data are meant to give FitWarnings.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::fastpoly.FitWarning")

X = np.linspace(0, 1, 30)
BATCH = np.sin(5 * X) + np.random.default_rng(0).normal(0, 0.1, (40, 30))
Y = BATCH[0]
WEIGHTS = np.linspace(1, 9, 30)
SPOKEN_FOR = "_$a^$ \x1b"  # Hidden from legends, bad mathtext, and a control character.


def legend(ax):
    """The legend's entries, once the picture has proved that it renders."""
    ax.figure.savefig(io.BytesIO(), dpi=30)
    assert ax.get_xlabel() and ax.get_ylabel()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label() == label)
    return found.get_data()


def assert_curve(ax, label, x, y, degree, weights=None):
    grid, curve = line(ax, label)
    expected = Polynomial.fit(x, y, degree, w=None if weights is None else np.sqrt(weights))
    assert_allclose(curve, expected(grid), atol=1e-10)


class TestFit:
    def test_points_curve_and_band(self):
        ax = fp.fit(X, Y, 3).plot(X, Y)
        assert legend(ax) == ["data", "degree 3", "95% confidence band"]
        assert_array_equal(line(ax, "data"), [X, Y])
        assert_curve(ax, "degree 3", X, Y, 3)
        band = ax.collections[0].get_paths()[0].vertices
        at_zero = OLS(Y, np.vander(X, 4)).fit().get_prediction([0, 0, 0, 1]).conf_int()[0]
        assert_allclose(np.unique(band[band[:, 0] == 0, 1]), at_zero, rtol=1e-10)

    def test_no_band_without_degrees_of_freedom(self):
        assert legend(fp.fit([1], [2], 0).plot([1], [2])) == ["data", "degree 0"]

    def test_clipped_and_missing_points(self):
        y = np.r_[Y[:10], 9, np.nan, Y[12:]]
        ax = fp.fit(X, y, 5, clip=6).plot(X, y)
        assert_array_equal(line(ax, "left out"), [[X[10]], [9]])
        assert len(line(ax, "data")[0]) == 28

    def test_dates(self):
        days = pd.Series(pd.date_range("2020-01-01", periods=30, tz="UTC"), name="day")
        ax = fp.fit(days, Y, 3).plot(days, Y)
        assert legend(ax) and ax.get_xlabel() == "day"
        grid, curve = line(ax, "degree 3")
        elapsed = (grid - np.datetime64("2020-01-01")) / np.timedelta64(1, "D")
        assert_allclose(curve, Polynomial.fit(range(30), Y, 3)(elapsed), atol=1e-10)

    @pytest.mark.parametrize(
        ("x", "label", "last"),
        [
            (np.arange(30).astype("m8[h]") * 12, "x (D)", 14.5),
            (np.arange(30).astype("M8[us]"), "x (us after 1970-01-01T00:00:00.000000)", 29),
            (2**60 + np.arange(30), f"x - {2**60}", 29),
        ],
    )
    def test_durations_instants_and_huge_integers(self, x, label, last):
        ax = fp.fit(x, Y, 3).plot(x, Y)
        assert ax.get_xlabel() == label
        assert_curve(ax, "degree 3", np.linspace(0, last, 30), Y, 3)

    def test_users_text_stays_text(self):
        groups = pd.Series([SPOKEN_FOR, "b"] * 15, name=SPOKEN_FOR)
        x, y = pd.Series(X, name=SPOKEN_FOR), pd.Series(Y, name=SPOKEN_FOR)
        ax = fp.fit(x, y, 2, groups=groups).plot(x, y, groups=groups)
        assert legend(ax) == [r"_$a^$ \x1b: degree 2", "b: degree 2"]
        assert ax.get_xlabel() == ax.get_ylabel() == r"_$a^$ \x1b"
        assert_curve(ax, "b: degree 2", X[1::2], Y[1::2], 2)

    def test_cube_with_a_failed_series(self):
        cube = BATCH[:4].T.reshape(30, 2, 2).copy()
        cube[:, 0, 1] = np.nan
        with pytest.warns(fp.FitWarning):
            ax = fp.fit(X, cube, 2, axis=0).plot(X, cube)
        assert legend(ax) == ["0: degree 2", "1: no fit", "2: degree 2", "3: degree 2"]
        assert_curve(ax, "2: degree 2", X, BATCH[2], 2)

    @pytest.mark.parametrize(
        ("count", "title"), [(142, "142 series"), (900, "first 200 of 900 series")]
    )
    def test_any_number_of_series_keeps_a_short_legend(self, count, title):
        y = np.resize(BATCH, (count, 30))
        ax = fp.fit(X, y, 2).plot(X, y)
        assert len(legend(ax)) <= 2
        assert ax.get_legend().get_title().get_text() == title

    def test_many_points_keep_vector_files_small(self):
        x, file = np.linspace(0, 1, 100_000), io.BytesIO()
        fp.fit(x, x**2, 1).plot(x, x**2).figure.savefig(file, format="svg")
        assert file.tell() < 500_000

    def test_data_of_another_shape(self):
        with pytest.raises(ValueError, match="groups="):
            fp.fit(X, Y, 1, groups=X > 0.5).plot(X, Y)


class TestErrors:
    @pytest.mark.parametrize("count", [2, 3, 11])
    def test_band_holds_the_middle_of_the_series(self, count):
        cv = fp.cross_validate(X, Y * np.arange(1, count + 1)[:, None], 2)
        degrees, edges = cv.plot().collections[-1].get_paths()[0].vertices.T
        band = edges[degrees == 1].min(), edges[degrees == 1].max()
        assert_allclose(band, np.quantile(cv.score[:, 1], [0.1, 0.9]))

    def test_mean_and_single_fold(self):
        cv = fp.cross_validate(X, Y, 8, metrics=["rmse", "mae"])
        ax = cv.plot()
        assert legend(ax) == ["train", "test", f"degree {cv.best_degree} wins"]
        assert_allclose(line(ax, "test"), [range(9), cv.score])
        ax = cv.plot("mae", 3)
        assert f"degree {cv.best_degree_by_fold[3]} wins by RMSE" in legend(ax)
        assert_array_equal(line(ax, "train")[1], cv.train["mae"][3])

    def test_folds_without_test_points_do_not_count(self):
        cv = fp.cross_validate(X, Y, 3, folds=[(range(20), range(20, 30)), (range(9), [])])
        assert_array_equal(line(cv.plot(), "train")[1], cv.train["rmse"][0])

    def test_twenty_five_decades(self, studies):
        x, y = np.loadtxt(studies / "parabola100.csv", delimiter=",", skiprows=1).T
        cv = fp.cross_validate(x, y, folds=fp.folds.train_blocks(5), metrics=["rmse", "r2"])
        ax = cv.plot(fold=4)
        low, high = ax.get_ylim()
        assert ax.get_yscale() == "log" and 1e-5 < low < 0.0176 and 2.7e23 < high < 1e26
        assert "below the scale" in legend(ax)
        ax = cv.plot("r2", 0)
        assert ax.get_yscale() == "linear" and ax.get_ylim()[0] > -2

    @pytest.mark.parametrize("metric", ["mse", "r2"])
    @pytest.mark.parametrize(
        "y",
        [0 * X, X**2, Y * 1e150, Y * 1e-150, Y * 1e300, np.full((2, 30), np.nan), BATCH[:0]],
        ids=["zero", "exact", "huge", "tiny", "infinite", "missing", "empty"],
    )
    def test_extreme_errors(self, y, metric):
        ax = fp.cross_validate(X, y, 29, folds=fp.folds.blocks(3), metrics=metric).plot()
        assert legend(ax) and np.isfinite(ax.get_ylim()).all()

    def test_batch_shows_the_median_of_the_series_that_have_errors(self):
        with pytest.warns(fp.FitWarning):
            cv = fp.cross_validate(X, np.vstack([BATCH, np.nan * X]), 8)
        ax = cv.plot()
        assert legend(ax)[-1].endswith("of 41 series")
        assert_allclose(line(ax, "test, median")[1], np.median(cv.score[:40], axis=0))

    @pytest.mark.parametrize("keep", [0, 10])
    def test_sweep(self, keep):
        sweep = fp.sweep(np.sin, X, seeds=20, max_degree=5, keep=keep)
        ax = sweep.plot()
        assert legend(ax)[-1].endswith("of 20 seeds")
        assert_allclose(line(ax, "test, mean")[1], sweep.mean_test["rmse"].mean(axis=0))
        if keep:
            median = np.median(sweep.test["rmse"].mean(axis=1), axis=0)
            assert_allclose(line(ax, "test, median of 10 seeds")[1], median)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"metric": "mae"}, "metrics=.*rmse"),
            ({"fold": 5}, "0 to 4"),
            ({"fold": "1"}, "integer"),
        ],
    )
    def test_bad_options(self, options, message):
        with pytest.raises(ValueError, match=message):
            fp.cross_validate(X, Y).plot(**options)


class TestFold:
    def test_points_curves_and_limits(self):
        cv = fp.cross_validate(X, Y, folds=fp.folds.train_blocks(3))
        ax = cv.plot_fold(X, Y, 1, [2, 9])
        assert legend(ax) == ["train", "test", "degree 2", "degree 9"]
        assert_array_equal(line(ax, "train"), [X[10:20], Y[10:20]])
        assert_array_equal(line(ax, "test")[0], np.r_[X[:10], X[20:]])
        assert_curve(ax, "degree 2", X[10:20], Y[10:20], 2)
        assert np.ptp(Y) < np.ptp(ax.get_ylim()) < 1.2 * np.ptp(Y)

    @pytest.mark.parametrize("weighting", [{"weights": WEIGHTS}, {"sigma": WEIGHTS**-0.5}])
    def test_weights_and_bootstrap_repeats(self, weighting):
        rows = np.random.default_rng(0).integers(0, 30, 30)
        cv = fp.cross_validate(X, Y, 3, folds=[(rows, range(30))], **weighting)
        ax = cv.plot_fold(X, Y, 0, 3, **weighting)
        assert_curve(ax, "degree 3", X[rows], Y[rows], 3, WEIGHTS[rows])
        with pytest.raises(ValueError, match="same weights="):
            cv.plot_fold(X, Y, 0, 3)

    def test_weightless_points_are_not_drawn(self):
        cv = fp.cross_validate(X, Y, 3, folds="loo", weights=X > 0.5)
        assert_array_equal(line(cv.plot_fold(X, Y, 0, 1, weights=X > 0.5), "test")[0], X[15:])

    def test_basis_is_kept(self):
        cv = fp.cross_validate(X + 1e4, Y, 6, basis="power")
        with pytest.warns(fp.FitWarning, match="power"):
            cv.plot_fold(X + 1e4, Y, 0, 6)

    def test_one_series_of_a_batch(self):
        cv = fp.cross_validate(X, BATCH.T, 3, axis=0)
        train = cv.splits[2][0]
        for ax in (cv.plot_fold(X, BATCH.T, 2, 3, series=7), cv.plot_fold(X, BATCH[7], 2, 3)):
            assert_curve(ax, "degree 3", X[train], BATCH[7, train], 3)

    def test_one_group_of_a_long_table(self):
        is_b = np.arange(30) % 3 > 0
        cv = fp.cross_validate(X, Y, 3, groups=np.where(is_b, "b", "a"))
        train = np.intersect1d(cv.splits[2][0], np.flatnonzero(is_b))
        for ax in (cv.plot_fold(X, Y, 2, 3, series=1), cv.plot_fold(X[is_b], Y[is_b], 2, 3)):
            assert_curve(ax, "degree 3", X[train], Y[train], 3)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"fold": 3}, "fold must be from 0 to 2"),
            ({"degrees": [1, 20]}, "degree must be from 0 to 19"),
            ({"degrees": 1.5}, "degree must be an integer"),
            ({"degrees": 10}, "allow degree 9 at most"),
            ({"series": 1}, "series must be from 0 to 0"),
            ({"x": X[1:], "y": Y[1:]}, "made for 30 points, not 29"),
            ({"weights": WEIGHTS}, "not weighted"),
        ],
    )
    def test_bad_options(self, options, message):
        cv = fp.cross_validate(X, Y, folds=fp.folds.train_blocks(3))
        with pytest.raises(ValueError, match=message):
            cv.plot_fold(**{"x": X, "y": Y, "fold": 0, "degrees": 1} | options)


@pytest.mark.parametrize("add", [Figure.add_subplot, lambda f: f.add_axes((0.1, 0.1, 0.8, 0.8))])
def test_conditioning(add):
    study = SimpleNamespace(
        condition={"power": np.array([1, 1e40, np.inf]), "auto": np.array([1, 1, np.nan])},
        digits={"power": np.array([16.0, 3, 0]), "polyfit": np.array([16, 0, np.nan])},
    )
    given = add(Figure())
    assert plot_conditioning(study, given) is given
    upper, lower = given.figure.axes
    assert legend(upper) == ["power", "auto", "above the scale"] and upper.get_ylim()[1] > 1e40
    assert_array_equal(line(lower, "power")[1], [16, 3, 0])
    assert lower.get_position().y1 < upper.get_position().y0


def test_given_axes_keep_what_they_hold():
    ax = Figure().subplots()
    ax.plot(X, 9 * X, label="earlier")
    assert fp.fit(X, Y, 3).plot(X, Y, ax=ax) is ax
    assert "earlier" in legend(ax) and ax.get_ylim()[1] > 9


def test_missing_matplotlib_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        fp.fit(X, Y, 1).plot(X, Y)
