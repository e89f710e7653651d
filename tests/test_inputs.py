"""Every container, dtype, layout and kind of time gives what plain float64 arrays give."""

import datetime
import gc
import weakref
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp


@pytest.fixture(params=[12, 9000], ids=["small", "large"])
def points(request):
    """Integers that every dtype holds exactly."""
    rng = np.random.default_rng(0)
    return rng.integers(1, 100, (3, request.param)).astype(float)


def every_call(x, y, **options):
    fit = fp.fit(x, y, 2, **options)
    rows = {"groups": options["groups"]} if "groups" in options else {}
    weights = {"weights": options["weights"]} if "weights" in options else {}
    return [
        fit.coef,
        fit(x, **rows),
        *fit.interval(x, **rows),
        fit.residuals(x, y, **rows),
        fit.score(x, y, **rows, **weights),
        fp.cross_validate(x, y, 2, **options).score,
        fp.anova(x, y, 2, **options).aic,
    ]


def assert_same(got, want):
    for one, other in zip(got, want, strict=True):
        size = np.nanmax(np.abs(other))
        assert_allclose(one, other, rtol=1e-12, atol=1e-12 * size, strict=True)


def read_only(values):
    return np.frombuffer(values.tobytes())


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1)


DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "g", "O"]
CONTAINERS = {
    **{code: lambda v, code=code: v.astype(code) for code in [*DTYPES, ">f8", ">f4", ">i8", ">u2"]},
    "list": lambda v: v.tolist(),
    "tuple": lambda v: tuple(map(int, v)),
    "Decimal": lambda v: list(map(Decimal, v)),
    "Fraction": lambda v: list(map(Fraction, v)),
    "strided": lambda v: np.repeat(v, 3)[::3],
    "reversed": lambda v: v[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "unmasked": np.ma.array,
    "pandas": lambda v: pd.Series(v, index=np.arange(len(v))[::-1]),
    "index": pd.Index,
    "polars": pl.Series,
    "xarray": xr.DataArray,
}
WITH_GAPS = {
    "None": lambda v: v,
    "pd.NA": lambda v: [pd.NA if value is None else value for value in v],
    "mask": lambda v: np.ma.masked_equal([value or -1 for value in v], -1),
    **{
        f"pandas {dtype}": lambda v, dtype=dtype: pd.Series(v, dtype=dtype)
        for dtype in ["Int64", "UInt8", "Float32", "int64[pyarrow]", "double[pyarrow]", "O"]
    },
    "pandas category": lambda v: pd.Series(v, dtype="category"),
    "pandas sparse": lambda v: pd.Series(v, dtype=float).astype("Sparse[float]"),
    **{
        f"polars {dtype}": lambda v, dtype=dtype: pl.Series(v).cast(dtype)
        for dtype in [pl.Int64, pl.UInt8, pl.Float32, pl.Decimal(10, 2)]
    },
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_containers(points, kind):
    x, y, w = map(CONTAINERS[kind], points)
    want = every_call(points[0], points[1], weights=points[2])
    assert_same(every_call(x, y, weights=w), want)
    assert_same(every_call(x, y), every_call(*points[:2]))


@pytest.mark.parametrize("kind", WITH_GAPS)
def test_containers_with_gaps(points, kind):
    np.fill_diagonal(points, np.nan)
    x, y, w = (WITH_GAPS[kind]([int(v) if v > 0 else None for v in row]) for row in points)
    assert_same(every_call(x, y, weights=w), every_call(*points[:2], weights=points[2]))


def test_booleans_count_as_numbers():
    flags = np.array([False, True, True, False, True])
    assert_allclose(fp.fit(flags, ~flags, 1, weights=np.ones(5, bool)).coef, [1, -1])


def test_memory_maps(points, tmp_path):
    np.save(tmp_path / "points.npy", points.astype("f4"))
    mapped = np.load(tmp_path / "points.npy", mmap_mode="r")
    assert_same(every_call(mapped[0], mapped[1:]), every_call(points[0], points[1:]))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame,
        lambda y: pd.DataFrame(y, columns=["dtype", "name"]).astype("Int64"),
        lambda y: pl.DataFrame(y, orient="row"),
        xr.DataArray,
        lambda y: [np.ma.masked_invalid(row) for row in y],
    ],
)
def test_tables_of_series(points, table):
    x, y = points[0, :3000], points[1:, :3000].T
    y[4, 1] = np.nan
    assert_same(every_call(x, table(y), axis=0), every_call(x, y, axis=0))


@pytest.mark.parametrize(
    "holder",
    [
        list,
        lambda v: [value or np.nan for value in v],
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: pd.Series(v, dtype="int64[pyarrow]"),
        lambda v: pd.Series(v, dtype="Int64").astype("category"),
        pl.Series,
    ],
)
def test_huge_integers_with_a_gap_stay_exact(holder):
    x = holder([17 * 10**17, None, 17 * 10**17 + 1, 17 * 10**17 + 3])
    assert_allclose(fp.fit(x, [1, 9, 3, 7], 1)(x), [1, np.nan, 3, 7])


@pytest.mark.parametrize("axis", [0, 1, 2, -2])
@pytest.mark.parametrize("batch", [(2, 3), (9, 14)], ids=["small", "large"])
@pytest.mark.parametrize("layout", ["C", "F", "sliced", "masked"])
def test_batches_on_every_axis(axis, batch, layout):
    rng, n = np.random.default_rng(1), 60
    x, y = rng.uniform(0, 1, (batch[0], 1, n)), rng.normal(0, 1, (*batch, n))
    w, y[1, 2, 5] = rng.uniform(1, 2, n), np.nan
    own_x, moved = np.moveaxis(x, -1, axis), np.moveaxis(y, -1, axis)
    moved = {
        "C": moved.copy("C"),
        "F": moved.copy("F"),
        "sliced": np.repeat(moved, 2, 1)[:, ::2],
        "masked": np.ma.array(np.nan_to_num(moved).copy("F"), mask=np.isnan(moved).copy("C")),
    }[layout]
    for given, lined_up in ((own_x, x), (x[0, 0], x[[0] * batch[0]])):
        fit = fp.fit(given, moved, 2, weights=w, axis=axis)
        places, present = lined_up[1, 0], ~np.isnan(y[1, 2])
        want = np.polyfit(places[present], y[1, 2, present], 2, w=w[present] ** 0.5)
        assert_allclose(fit.coef[1, 2], want[::-1], rtol=1e-10)
        residuals = fit.residuals(given, moved)
        assert_same([np.moveaxis(residuals, axis, -1)], [y - fit(lined_up)])
        for call, member in ((fp.cross_validate, "score"), (fp.anova, "bic")):
            whole = getattr(call(given, moved, 2, weights=w, axis=axis), member)
            assert_same([whole[1, 2]], [getattr(call(places, y[1, 2], 2, weights=w), member)])


def test_one_dimensional_arguments_run_along_the_axis():
    y = np.array([[0, 0], [10, 20]])
    assert_allclose(fp.fit([0, 1], y, 0, weights=[1, 3], axis=0).coef, [[7.5], [15]])
    with pytest.raises(ValueError, match="pass axis=0"):
        fp.fit(range(3), np.ones((3, 5)), 1)


@pytest.mark.parametrize("batch", [(0,), (3, 0)])
@pytest.mark.parametrize(
    "options", [{}, {"clip": 3}, {"through": [(0, 0)]}, {"basis": "legendre"}, {"sigma": 1}]
)
def test_empty_batches(batch, options):
    x, y = np.arange(5), np.empty((*batch, 5))
    fit = fp.fit(x, y, 1, **options)
    for values in (fit.coef, fit.stderr, fit.pvalue, fit.legendre, fit.domain, fit([1, 2])):
        assert values.shape == (*batch, 2)
    for values in (fit.r2, fit.score(x, y), fit.integrate(0, 1), *fit.interval(1), fit[:].rss):
        assert values.shape == batch
    assert fit.residuals(x, y).shape == y.shape
    assert "0 fits" in fit.summary()
    assert fit.to_frame().empty
    assert fp.fit(x, y, "auto", **options).degree.shape == batch
    assert fp.cross_validate(x, y).best_degree.shape == fp.anova(x, y).best_degree().shape == batch


@pytest.mark.parametrize("labels", [[], [None, None]])
def test_a_long_table_without_groups(labels):
    x = np.arange(len(labels))
    for call in (fp.fit, fp.cross_validate, fp.anova):
        assert call(x, x, 1, groups=labels).status.shape == (0,)
    assert np.isnan(fp.fit(x, x, 1, groups=labels)([1], groups=["a"])).all()


@pytest.mark.parametrize("options", [{}, {"clip": 1}, {"through": np.array([[0.0, 1.0]])}])
def test_inputs_are_neither_changed_nor_kept(points, options):
    labels, degrees = np.arange(points.shape[1]) * 2 // points.shape[1], np.array([1, 2])
    given = [*(row.copy() for row in points), labels, degrees]
    x, y, w = given[:3]
    results = [
        fp.fit(x, y, 2, **options),
        fp.fit(x, y, degrees, weights=w, groups=labels, **options),
        fp.cross_validate(x, y, 2, sigma=w, groups=labels),
        fp.anova(x, y, 2, weights=w, groups=labels),
    ]
    assert_array_equal([x, y, w], points)
    references = [weakref.ref(array) for array in given]
    del given, x, y, w, labels, degrees
    gc.collect()
    assert [reference() for reference in references] == [None] * 5
    assert all(map(repr, results))


START = np.datetime64("2021-03-25")  # Summer time starts among the days that follow.
TIMES = {
    **{
        u: lambda t, u=u: t.astype(f"M8[{u}]") for u in ["D", "h", "m", "s", "ms", "us", "ns", "6h"]
    },
    "big-endian": lambda t: t.astype(">M8[s]"),
    "dates": lambda t: t.tolist(),
    "datetimes": lambda t: t.astype("M8[s]").tolist(),
    "scalars": list,
    "pandas": pd.Series,
    "aware": lambda t: pd.Series(t).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    "aware index": lambda t: pd.DatetimeIndex(t, tz="UTC").tz_convert("Asia/Tokyo"),
    "aware list": lambda t: list(pd.DatetimeIndex(t, tz="UTC").tz_convert("Asia/Tokyo")),
    "aware category": lambda t: pd.Series(pd.DatetimeIndex(t, tz="UTC")).astype("category"),
    "period list": lambda t: list(pd.Series(t).dt.to_period("D")),
    "periods": lambda t: pd.Series(t).dt.to_period("D"),
    "arrow": lambda t: pd.Series(t).astype("timestamp[us][pyarrow]"),
    "arrow aware": lambda t: TIMES["aware"](t).astype("timestamp[us, tz=Europe/Paris][pyarrow]"),
    "arrow date": lambda t: pd.Series(t.tolist(), dtype="date32[pyarrow]"),
    "polars date": pl.Series,
    "polars aware": lambda t: pl.Series(t.astype("M8[us]")).dt.convert_time_zone("Asia/Tokyo"),
    "xarray": lambda t: xr.DataArray(t.astype("M8[ns]")),
}
DURATIONS = {
    **{u: lambda t, u=u: t.astype(f"m8[{u}]") for u in ["D", "s", "ns"]},
    "list": lambda t: t.tolist(),
    "pandas": pd.Series,
    "arrow": lambda t: pd.Series(t).astype("duration[ms][pyarrow]"),
    "polars": lambda t: pl.Series(t.astype("m8[ms]")),
}


@pytest.mark.parametrize("kind", TIMES)
def test_datetimes_count_days_from_the_earliest(points, kind):
    days, y = points[0] - points[0, 1:].min(), points[1]
    days[0] = np.nan
    x = TIMES[kind](START + days.astype("m8[D]"))
    assert_same(every_call(x, y), every_call(days, y))
    assert fp.fit(x, y, 1).origin == START


@pytest.mark.parametrize("kind", DURATIONS)
def test_timedeltas_count_days_from_zero(points, kind):
    days, y = points[:2]
    days[0] = np.nan
    x = DURATIONS[kind](days.astype("m8[D]"))
    assert_same(every_call(x, y), every_call(days, y))
    assert fp.fit(x, y, 1).origin == np.timedelta64(0, "s")


@pytest.mark.parametrize("unit", ["ns", "us", "ms", "s", "m", "h", "D", "W", "Y"])
def test_everything_is_per_time_unit(unit):
    days = np.arange(0, 100, 7)
    length = np.timedelta64(8766, "h") if unit == "Y" else np.timedelta64(1, unit)
    per_day, x = np.timedelta64(1, "D") / length, START + days
    noise = np.random.default_rng(0).normal(0, 1, len(days))
    fit, exact = fp.fit(x, days + noise, 1, time_unit=unit), fp.reference.fit(days, days + noise, 1)
    intercept, slope = exact.coef.astype(float)
    assert_allclose(fit.coef, [intercept, slope / per_day], rtol=1e-12)
    assert_allclose(fit.stderr, exact.stderr.astype(float) / [1, per_day], rtol=1e-12)
    assert_allclose(fit.domain, [0, 98 * per_day], rtol=1e-12)
    assert_allclose(fit.deriv()(x[3]), slope / per_day, rtol=1e-12)
    assert_allclose(fit.integrate(x[0], x[2]), float(exact(7)) * 14 * per_day, rtol=1e-12)
    assert_allclose(fit.to_numpy()(7 * per_day), float(exact(7)), rtol=1e-12)
    assert_allclose(eval(fit.formula("python"), {"x": 7 * per_day}), float(exact(7)), rtol=1e-12)
    assert f"in {unit} from 2021-03-25" in fit.summary()


def test_times_go_in_and_come_out():
    fit = fp.fit(START + np.arange(1, 5), [2, 4, 6, 8], 1, through=[(START, 0)])
    noon = datetime.datetime(2021, 3, 27, 12)
    for time in (noon, pd.Timestamp(noon), np.datetime64(noon), pd.Timestamp(noon, tz="UTC")):
        assert fit(time) == pytest.approx(5)
    for gap in (None, pd.NaT, np.datetime64("NaT"), np.nan):
        assert np.isnan(fit(gap))
    assert fit.roots(5).tolist() == [noon]
    assert fit.inverse([5, 99])[0].tolist() == [noon, None]
    assert fit.inverse(20, bounds=(START, START + 30))[0] == START + 10


@pytest.mark.parametrize("ends", [("1700", "2200", "ns"), ("-900000", "2000", "D")])
def test_roots_across_the_whole_range_of_a_unit(ends):
    x = np.array(ends[:2], f"M8[{ends[2]}]")
    fit = fp.fit(x, [0, 1], 1)
    assert_allclose(fit(fit.roots(0.9)), [0.9], rtol=1e-8)


def test_nanoseconds_are_not_rounded():
    x = np.datetime64("2024-01-01", "ns") + np.arange(10)
    assert_allclose(fp.fit(x, np.arange(10) ** 2, 2, time_unit="ns").coef, [0, 0, 1], atol=1e-13)


@pytest.mark.parametrize("x", [np.arange(3), START + np.arange(3), np.arange(3).astype("m8[D]")])
def test_kinds_of_x_do_not_mix(x):
    other = np.arange(3) if x.dtype.kind == "M" else START + np.arange(3)
    fit = fp.fit(x, [1, 2, 4], 1)
    for call in (fit, fit.interval, lambda new: fit.residuals(new, [1, 2, 4])):
        with pytest.raises(TypeError, match="This fit's x is"):
            call(other)


LABELS = {
    "text": lambda v: [None if k is None else "abc"[k] for k in v],
    "text and NaN": lambda v: [np.nan if k is None else "abc"[k] for k in v],
    "integers": lambda v: [None if k is None else 10**15 * (k - 1) for k in v],
    "floats": lambda v: np.array(v, float),
    "masked": lambda v: np.ma.masked_invalid(np.array(v, float)),
    "dates": lambda v: START + np.array(v, float).astype("m8[D]"),
    "nullable": lambda v: pd.Series(v, dtype="Int8"),
    "arrow": lambda v: pd.Series(LABELS["text"](v), dtype="string[pyarrow]"),
    "category": lambda v: pd.Categorical(LABELS["text"](v), categories=list("zcba")),
    "polars": lambda v: pl.Series(LABELS["text"](v)),
    "polars category": lambda v: pl.Series(LABELS["text"](v), dtype=pl.Categorical),
    "polars integers": pl.Series,
    "xarray": lambda v: xr.DataArray(np.array(v, float)),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_in_any_order_with_gaps(kind, tmp_path):
    rng = np.random.default_rng(2)
    codes, (x, y) = rng.choice([2, 1, 0, None], 60), rng.normal(0, 1, (2, 60))
    labels = LABELS[kind](codes.tolist())
    fit = fp.fit(x, y, 2, groups=labels)
    assert list(fit.groups) == list(LABELS[kind]([0, 1, 2]))
    together = every_call(x, y, groups=labels)
    for k in range(3):
        rows = codes == k
        parts = [values[rows if len(values) == 60 else k] for values in together]
        assert_same(parts, every_call(x[rows], y[rows]))
        assert_array_equal(fit.group(fit.groups[k]).coef, fit.coef[k])
    assert np.isnan(np.array(together[1:5])[:, np.equal(codes, None)]).all()
    fit.save(tmp_path / "model")
    assert_array_equal(fp.load(tmp_path / "model")(x, groups=labels), together[1])


def test_labels_of_any_dtype():
    for dtype in (">i4", ">f8", "f2"):
        labels = np.array([0, 0, 1, 1], dtype)
        fit = fp.fit([0, 1, 0, 1], [0, 1, 0, 2], 1, groups=labels)
        assert_allclose(fit(1, groups=labels), [1, 1, 2, 2])


def test_columns_bring_their_names():
    table = pl.DataFrame({"age": [1, 2, 3], "wage": [2, 4, 7], "town": ["a"] * 3})
    for frame in (table, table.to_pandas()):
        fit = fp.fit(frame["age"], frame["wage"], 1, groups=frame["town"])
        assert fit.names == {"x": "age", "y": "wage", "groups": "town"}
