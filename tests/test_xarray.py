import runpy
import sys
import tracemalloc
from contextlib import contextmanager

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.model_selection import KFold, ShuffleSplit

import fastpoly as fp
from fastpoly.xarray import cross_validate, fit, predict

DAYS = np.cumsum(np.random.default_rng(0).integers(1, 9, 40)) - 1
DAYS -= DAYS[0]
TIMES = (np.datetime64("2001-03-04") + DAYS).astype("M8[ns]")
EXTRAS = ["pvalue", "cov", "chebyshev", "legendre", "domain"]


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-11)


def assert_same(got, expected):
    got, expected = (part.transpose(*sorted(got.dims)) for part in (got, expected))
    xr.testing.assert_allclose(got, expected, rtol=1e-11, atol=1e-12)


@pytest.fixture
def cube():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(40, 5, 6)) + np.sin(DAYS / 30)[:, None, None] * np.arange(6)
    values[rng.random(values.shape) < 0.1] = np.nan
    coords = {"time": TIMES, "lat": ("lat", np.arange(5.0), {"units": "N"}), "lon": list("abcdef")}
    return xr.DataArray(values, coords, list(coords), "heat", {"units": "K"})


def present(cube, lat, lon):
    y = cube.values[:, lat, lon]
    return ~np.isnan(y), DAYS[~np.isnan(y)], y[~np.isnan(y)]


@contextmanager
def nothing_computed():
    def refuse(*arguments, **options):
        raise AssertionError("A lazy array was computed.")

    with dask.config.set(scheduler=refuse):
        yield


def test_agrees_with_xarray_and_keeps_the_labels(cube):
    fitted = fit(cube, "time", 3)
    peer = cube.assign_coords(time=DAYS).polyfit("time", 3).polyfit_coefficients
    assert_close(fitted.coef, peer.sortby("degree").transpose("lat", "lon", "degree"))
    expected = xr.polyval(xr.DataArray(DAYS, {"time": TIMES}), peer)
    assert_same(predict(fitted, cube.time), expected)
    assert_same(fitted.n_used, cube.count("time"))
    assert fitted.origin == TIMES[0]
    assert fitted.coef.attrs == {"time_unit": "D"}
    assert fitted.lat.attrs == {"units": "N"}
    assert fitted.power.values.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("dims", [["time"], ["lon", "time", "lat"], ["lon"]])
def test_weights_line_up_by_name(cube, dims):
    shape = [cube.sizes[dim] for dim in dims]
    sigma = xr.DataArray(np.random.default_rng(2).uniform(1, 3, shape), dims=dims)
    kept, x, y = present(cube, 3, 4)
    w = 1 / sigma.broadcast_like(cube).values[kept, 3, 4]
    for cov, given in (("unscaled", {"sigma": sigma}), (True, {"weights": sigma**-2})):
        pixel = fit(cube, "time", 2, extras="cov", **given).isel(lat=3, lon=4)
        coef, covariance = np.polyfit(x, y, 2, w=w, cov=cov)
        assert_close(pixel.coef, coef[::-1])
        assert_close(pixel["cov"], covariance[::-1, ::-1])
        assert_close(pixel.stderr, np.sqrt(covariance.diagonal())[::-1])


def test_cross_validation_gives_each_pixel_its_degree(cube):
    cv = cross_validate(cube, "time", 4, metrics=["mse", "r2"])
    for fold, (train, test) in enumerate(KFold(5, shuffle=True, random_state=0).split(DAYS)):
        y = cube.values[:, 1, 2]
        train, test = (rows[~np.isnan(y[rows])] for rows in (train, test))
        errors = np.polyval(np.polyfit(DAYS[train], y[train], 3), DAYS[test]) - y[test]
        assert_close(cv.test_mse.sel(lat=1, lon="c", fold=fold, degree=3), np.mean(errors**2))
    assert_same(cv.best_degree, cv.score.idxmin("degree"))
    fitted = fit(cube, "time", cv.best_degree.T)
    assert len(np.unique(fitted.degree)) > 2
    for lat, lon in np.ndindex(5, 6):
        _, x, y = present(cube, lat, lon)
        expected = np.polyval(np.polyfit(x, y, int(cv.best_degree[lat, lon])), DAYS)
        assert_close(predict(fitted.isel(lat=lat, lon=lon), cube.time), expected)


@pytest.mark.parametrize("unit", ["D", "s", "us", "ns"])
def test_times_in_any_unit(unit):
    years = np.arange("1990", "2000", dtype="M8[Y]").astype(f"M8[{unit}]")
    days = (years - years[0]) / np.timedelta64(1, "D")
    fitted = fit(xr.DataArray(days, {"t": years}), "t", 1, time_unit="W")
    assert_close(fitted.coef, [0, 7])
    for new in ("Y", "D", "s", "ns"):
        assert_close(predict(fitted, years.astype(f"M8[{new}]")), days)
    assert_close(predict(fitted, np.datetime64("1990-01-02T12")), 1.5)


@pytest.mark.parametrize(
    "x",
    [
        pd.date_range("2024-03-30", periods=9, freq="7h", tz="Europe/Rome"),
        pd.timedelta_range("900D", periods=9, freq="ns"),
        17 * 10**17 + np.arange(9),
    ],
    ids=["aware", "timedeltas", "huge"],
)
def test_other_kinds_of_x(x):
    data = xr.DataArray(np.arange(9.0) ** 3, {"t": x}).expand_dims(site=2)
    for given in (data, data.chunk(site=1)):
        assert_close(predict(fit(given, "t", 3), data.t), data)


def test_x_may_be_another_coordinate_and_new_x_any_labelled_array():
    data = xr.DataArray([[0, 4, 16], [0, 8, 32]], {"km": ("n", [0, 2, 4])}, ["site", "n"])
    fitted = fit(data, "km", 2)
    assert_close(predict(fitted, xr.DataArray([3, 5], dims="site")), [9, 50])
    assert_close(predict(fitted, xr.DataArray([[3, 5]], dims=["m", "site"])), [[9], [50]])
    assert_close(predict(fitted, xr.DataArray([[1], [3]], dims=["a", "b"]))[1], [[2], [18]])
    assert_close(predict(fitted, [3, np.nan]).sel(site=0), [9, np.nan])
    assert predict(fitted, 3).km == 3
    assert predict(fitted, []).shape == (2, 0)
    assert predict(fitted.isel(site=[]), [1]).shape == (0, 1)


def test_an_empty_pixel_gets_a_status_and_one_warning(cube):
    cube[:, 0, 0] = np.nan
    with pytest.warns(fp.FitWarning, match="1 of 30 series") as caught:
        fitted = fit(cube, "time", 1)
    assert len(caught) == 1
    assert fitted.status[0, 0] == fp.Status.TOO_FEW_POINTS
    assert_same(predict(fitted, TIMES[3]).isnull().drop_vars("time"), fitted.status != 0)


def test_a_chunk_without_weight_gets_a_status(cube):
    with pytest.warns(fp.FitWarning, match="6 of 6 series"):
        status = fit(cube.chunk(lat=1), "time", 1, weights=cube.lat).status.compute()
    assert status.any("lon").values.tolist() == [True, False, False, False, False]


def test_clip_and_through():
    data = xr.DataArray(2.0 * np.arange(20) + 50 * (np.arange(20) == 7), dims="x")
    fitted = fit(data.chunk(), "x", 1, clip=3, through=[(0, 0)])
    assert_close(fitted.coef, [0, 2])
    assert_same(fitted.kept, data == 2 * data.x)


@pytest.mark.parametrize("chunks", [{"lat": 1, "lon": 1}, {"lon": 4}, {"time": 7, "lat": 2}])
def test_lazy_on_dask(cube, chunks):
    def analyse(data, weights):
        cv = cross_validate(data, "time", 3, weights=weights)
        fitted = fit(data, "time", cv.best_degree, weights=weights, extras=EXTRAS)
        return cv, fitted, predict(fitted, cube.time).to_dataset()

    weights = 1 + cube.fillna(0).isel(lat=0, drop=True) ** 2
    with nothing_computed():
        lazy = analyse(cube.chunk(chunks), weights.chunk(time=9))
    assert all(v.chunks or name == "origin" for part in lazy for name, v in part.items())
    computed = dask.compute(*lazy, scheduler="sync")
    for promised, got, expected in zip(lazy, computed, analyse(cube, weights), strict=True):
        assert dict(promised.dtypes) == dict(got.dtypes) == dict(expected.dtypes)
        assert_same(*(ds.drop_vars("form", errors="ignore") for ds in (got, expected)))


def test_automatic_degrees_and_leave_one_out_are_lazy(cube):
    with nothing_computed():
        fitted = fit(cube.chunk(lat=2), "time", "auto")
        cv = cross_validate(cube.chunk(lat=2), "time", folds="loo", rule="1se")
    assert_same(fitted.degree, cv.best_degree)


def test_chunks_share_the_folds_of_a_random_splitter(cube):
    twins = cube.isel(lat=0, lon=0, drop=True).expand_dims(twin=2).chunk(twin=1)
    score = cross_validate(twins, "time", 2, folds=ShuffleSplit(2)).score.values
    np.testing.assert_array_equal(*score)


@pytest.mark.parametrize("verb", ["cross_validate", "fit", "predict"])
def test_a_dask_task_takes_one_thread(verb, monkeypatch):
    data = xr.DataArray(np.random.default_rng(0).normal(size=(20_000, 50)), dims=["s", "x"])
    lazy = {
        "cross_validate": cross_validate(data.chunk(), "x", 5),
        "fit": fit(data.chunk(), "x", 5, extras=EXTRAS),
        "predict": predict(fit(data, "x", 5).chunk(), data.x),
    }[verb]
    monkeypatch.setattr("fastpoly._threads.default_workers", lambda: 2)
    monkeypatch.setattr("fastpoly._threads._pool", None)  # Asking it for a helper would raise.
    lazy.compute(scheduler="sync")


def test_a_cube_is_not_copied():
    values = np.random.default_rng(0).random((500, 100, 100), np.float32)
    values[values < 0.1] = np.nan
    data = xr.DataArray(values, dims=["time", "lat", "lon"])
    fit(data[:, :9], "time", 1)
    tracemalloc.start()
    fit(data, "time", 1, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
@pytest.mark.parametrize(("engine", "library"), [("scipy", "scipy"), ("netcdf4", "netCDF4")])
def test_written_results_predict_the_same_bits(cube, tmp_path, engine, library):
    pytest.importorskip(library)
    cube["time"] = cube.time + np.timedelta64(123_456_789, "ns")
    cv, fitted = cross_validate(cube, "time", 19), fit(cube, "time", 19, extras=EXTRAS)
    for name, result in (("cv.nc", cv), ("fit.nc", fitted)):
        result.to_netcdf(tmp_path / name, engine=engine)
        xr.testing.assert_equal(xr.load_dataset(tmp_path / name, engine=engine), result)
    part = {"lat": [3, 1], "lon": "e"}
    with xr.open_dataset(tmp_path / "fit.nc", engine=engine, chunks={"form_entry": 9}) as read:
        got = predict(read[["form"]].sel(part), cube.time).compute()
    xr.testing.assert_equal(got, predict(fitted, cube.time).sel(part))
    kept, x, y = present(cube, 3, 4)
    exact = np.array(fp.reference.fit(x, y, 19)(x), float)
    np.testing.assert_allclose(got[0, kept], exact, rtol=1e-12, atol=1e-12 * y.std())


def test_fits_may_be_masked_transposed_and_joined_across_origins(cube):
    halves = [fit(half, "time", 1) for half in (cube[:20], cube[20:])]
    joined = xr.concat(halves, "half").where(cube.lat > 1).transpose()
    expected = xr.concat([predict(half, cube.time) for half in halves], "half")
    assert_same(predict(joined, cube.time), expected.where(cube.lat > 1))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: fit(c.to_dataset(), "time", 1), "Pick one variable"),
        (lambda c: fit(c, "day", 1), "one of .'time', 'lat', 'lon'."),
        (lambda c: fit(c, "lon", 1), "lon must hold numbers"),
        (lambda c: fit(c, "time", 201), "from 0 to 200"),
        (lambda c: fit(c, "time", "best"), '"auto"'),
        (lambda c: fit(c, "time", c.lat), "must hold integers"),
        (lambda c: fit(c, "time", c.time.dt.day), "degree cannot vary along time"),
        (lambda c: fit(c, "time", c.count("time").chunk()), "need a bound"),
        (lambda c: fit(c, "time", 1, extras="p"), "one of pvalue"),
        (lambda c: fit(c, "time", 1, weights=[1, 2]), "Pass a DataArray"),
        (lambda c: fit(c, "time", 1, weights=c.expand_dims("run")), "cannot vary along run"),
        (lambda c: fit(c, "time", 1, weights=1, sigma=1), "not both"),
        (lambda c: fit(c, "time", 1, basis="best"), "basis must be"),
        (lambda c: fit(c.rename(lat="power"), "time", 1), "needs the name 'power'"),
        (lambda c: cross_validate(c, "time", rule="best"), "rule must be"),
        (lambda c: predict(fit(c, "time", 1)[["coef"]], c.time), "variable form"),
        (lambda c: predict(fit(c, "time", 1).isel(form_entry=[0, 1]), c.time), "whole along"),
        (lambda c: predict(fit(c, "time", 1), [[1]]), "passing a DataArray"),
    ],
)
def test_refusals_come_at_once(cube, call, message, lazy):
    with nothing_computed(), pytest.raises(ValueError, match=message):
        call(cube.chunk(lat=2) if lazy else cube)


def test_cftime_dates_are_refused_with_a_way_out(cube):
    pytest.importorskip("cftime")
    data = cube.convert_calendar("noleap")
    with pytest.raises(ValueError, match="Subtract the first"):
        fit(data, "time", 1)
    counted = data.assign_coords(time=data.time - data.time[0])
    assert_same(fit(counted, "time", 1).coef, fit(cube, "time", 1).coef)


def test_without_xarray_the_import_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xarray", None)
    with pytest.raises(ImportError, match=r'pip install ".\[xarray\]"'):
        runpy.run_path(fp.xarray.__file__)


def test_predicting_needs_the_same_kind_of_x(cube):
    with pytest.raises(ValueError, match="Pass datetimes"):
        predict(fit(cube, "time", 1), [1.0])
