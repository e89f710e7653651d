"""Whatever is passed, a call gives a right answer or an error of ours that says what is wrong."""

import linecache
import traceback
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp

X, Y = np.arange(8.0), np.array([1.0, 3, 2, 5, 4, 7, 9, 8])
DAYS, LABELS = X.astype("M8[D]"), list("aaaabbbb")
CALLS = [fp.fit, fp.cross_validate, fp.anova]
ODDITIES = [
    *(None, True, -1, 0, 1, 2, 201, 10**30, 10**400, 0.5, -0.5, 1e300, 1e-300, np.nan, np.inf, 1j),
    *("", "auto", "loo", "text", b"x", object(), len, {}, {1: 2}, {1, 2}, range(8), slice(1), ...),
    *([], [[]], [None], [1], [1, 2], [(0, 0)], [(0, 0, 0)]),
    *(LABELS, [None] * 8, [1, "a"] * 4, [[1]] * 8, [{}] * 8, [10**400] * 8),
    *(np.array(2), np.array(2.5), np.ma.masked, np.ma.masked_all(8), np.zeros(8, "i4,i4")),
    *(X, -X, X * 1e300, X * 1e-300, X + 1j, X > 3, X[:, None], X[None], X.astype(str)),
    *(np.zeros(8), np.full(8, np.inf), np.ones((2, 8)), np.ones((0, 8)), np.ones((2, 0))),
    *(
        DAYS,
        DAYS - DAYS[0],
        DAYS[0],
        np.datetime64("NaT", "s"),
        np.timedelta64(1, "D"),
        pd.NaT,
        pd.NA,
    ),
    *(pd.Series(LABELS), pd.Categorical(LABELS), pd.DataFrame({"dtype": X}), np.float32(2)),
]
RAGGED = [[[1, 2], [3]], [([1], [1, 2])], [[1], 2] * 4]
FITS = {
    "one": lambda: fp.fit(X, Y, 2),
    "batch": lambda: fp.fit(X, [Y, -Y], 2, sigma=1),
    "groups": lambda: fp.fit(X, Y, 1, groups=LABELS),
    "dates": lambda: fp.fit(DAYS, Y, 1),
}


def oddities_for(name):
    return ODDITIES if name == "groups" else ODDITIES + RAGGED  # Those have a test of their own.


def attempt(call, *arguments, **options):
    """The result, or None after an error that this package raised on purpose."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fp.FitWarning)
        try:
            return call(*arguments, **options)
        except (ValueError, TypeError, IndexError) as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            ours = Path(last.filename).is_relative_to(Path(fp.__file__).parent)
            if not (ours and linecache.getline(last.filename, last.lineno).split()[0] == "raise"):
                error.add_note(f"Given {arguments!r:.300} and {options!r:.300}")
                raise
    return None


def use_every_member(fit):
    names = [name for name in dir(fp.Fit) if not name.startswith("_")]
    members = {name: getattr(fit, name) for name in names}
    place = fit.origin
    for name in ("summary", "to_frame", "to_numpy", "roots"):
        attempt(members[name])
    attempt(fit.formula, "c")
    attempt(fit.inverse, 1.0)
    fit(place), fit.interval(place), fit.deriv()(place), fit.integrate(place, place), repr(fit)


SHARED_OPTIONS = ["weights", "sigma", "axis", "groups", "basis", "time_unit", "workers"]
ARGUMENTS = [
    *((call, name) for call in CALLS for name in ["x", "y", *SHARED_OPTIONS]),
    *((fp.fit, name) for name in ("degree", "through", "clip")),
    *((fp.cross_validate, name) for name in ("folds", "metrics", "rule", "min_degree")),
    *((call, "max_degree") for call in CALLS[1:]),
]


@pytest.mark.parametrize(("call", "name"), ARGUMENTS)
def test_an_odd_argument(call, name):
    sound = {"x": X, "y": Y, "degree" if call is fp.fit else "max_degree": 1}
    for oddity in oddities_for(name):
        result = attempt(call, **{**sound, name: oddity})
        if isinstance(result, fp.Fit):
            assert result.shape or result.status == fp.Status.OK
            use_every_member(result)
        elif result is not None:
            repr(result), result.to_frame()


MEMBERS = {
    "__call__": {"x_new": X, "groups": None},
    "__getitem__": {"index": 0},
    "group": {"label": "a"},
    "interval": {
        "x_new": X,
        "level": 0.9,
        "kind": "prediction",
        "weights": None,
        "sigma": 1,
        "groups": None,
    },
    "residuals": {"x": X, "y": Y, "groups": None},
    "score": {"x": X, "y": Y, "metric": "r2", "weights": None, "sigma": None, "groups": None},
    "deriv": {"order": 1},
    "integrate": {"a": X[0], "b": X[1]},
    "roots": {"value": 3},
    "inverse": {"y_new": Y, "sigma": 0, "bounds": None},
    "to_numpy": {"kind": np.polynomial.Chebyshev},
    "formula": {"language": "c", "variable": "x"},
}


@pytest.mark.parametrize("member", MEMBERS)
@pytest.mark.parametrize("kind", FITS)
def test_an_odd_argument_to_a_member(kind, member):
    fit = FITS[kind]()
    suited = {
        "batch": {"y": [Y, Y]},
        "groups": {"groups": LABELS},
        "dates": {"x": DAYS, "x_new": DAYS, "a": DAYS[0], "b": DAYS[1]},
    }.get(kind, {})
    sound = {name: suited.get(name, value) for name, value in MEMBERS[member].items()}
    for name in sound:
        for oddity in oddities_for(name):
            result = attempt(getattr(fit, member), **{**sound, name: oddity})
            if member == "deriv" and result is not None:
                result(fit.origin)


def test_ragged_labels():
    for labels in RAGGED:
        assert attempt(fp.fit, X, Y, 1, groups=labels) is None
        assert attempt(FITS["groups"](), X, groups=labels) is None


def test_a_coefficient_beyond_float64_is_infinite():
    assert fp.fit(X * 1e-300, Y * 1e150, 1).coef[1] == np.inf


SCALES = st.sampled_from([1e-300, 1e-150, 1, 1e150, 1e300])
SMALL_INTEGERS = st.lists(st.tuples(*[st.integers(-4, 4)] * 3), max_size=9)


@settings(max_examples=120)
@given(SMALL_INTEGERS, SCALES, SCALES, SCALES, st.integers(0, 3), st.sampled_from([0, 2**13]))
def test_extreme_scales_give_the_exact_answer(rows, x_scale, y_scale, w_scale, degree, copies):
    x, y, w = np.reshape(rows, (-1, 3)).T * [[x_scale], [y_scale], [w_scale]]
    w, batch = np.abs(w), np.tile(y, (copies, 1)) if copies else y
    fit = attempt(fp.fit, x, batch, degree, weights=w)
    assert (fit is None) == (len(set(x[w > 0])) <= degree)
    for call in CALLS[1:]:
        repr(attempt(call, x, batch, degree, weights=w))
    if fit is not None:
        one, x, y, w = fit[-1] if copies else fit, x[w > 0], y[w > 0], w[w > 0]
        exact = fp.reference.fit(x, y, degree, w)(x).astype(float)
        assert_allclose(one(x) / y_scale, exact / y_scale, rtol=1e-12, atol=1e-12)
        assert_allclose(one.residuals(x, y) / y_scale, (y - exact) / y_scale, atol=1e-11)
        assert not np.isnan([*one.chebyshev, one.rss, one.score(x, y, "mae")]).any()
        use_every_member(one)


ANY_FLOAT = st.one_of(st.floats(), st.sampled_from([0.0, 1.0, 2.0, 1e300, -1e300, 1e-300]))


@settings(max_examples=200)
@given(
    st.lists(st.tuples(ANY_FLOAT, ANY_FLOAT, ANY_FLOAT.map(abs)), max_size=6),
    st.sampled_from([0, 1, 2, "auto"]),
    st.sampled_from([None, "weights", "sigma"]),
    st.sampled_from([{}, {}, {"clip": 2}, {"through": [(0, 1)]}, {"basis": "legendre"}]),
)
def test_any_floats_give_a_fit_or_an_error(rows, degree, weighting, options):
    x, y, w = np.reshape(rows, (-1, 3)).T
    weights = {weighting: w} if weighting else {}
    fit = attempt(fp.fit, x, y, degree, **weights, **options)
    if fit is not None:
        assert fit.status == fp.Status.OK
        assert not np.isnan([fit.rss, *fit(fit.domain)]).any()
        use_every_member(fit)
        attempt(fit.score, x, y, **weights)
    for call in CALLS[1:]:
        repr(attempt(call, x, y, 2, **weights))


def scored(x, y, degree, **options):
    return fp.fit(X, np.broadcast_to(Y, np.shape(y)), degree).score(x, y, **options)


def spoilt(values, value):
    return np.where(np.arange(8) == 2, value, values)


@pytest.mark.parametrize("call", [*CALLS, scored])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": spoilt(X, np.inf)}, r"x\[2\] is infinite.*NaN"),
        ({"y": spoilt(Y, -np.inf)}, r"y\[2\] is infinite.*NaN"),
        ({"weights": spoilt(Y, -1)}, r"weights\[2\] is negative"),
        ({"weights": spoilt(Y, np.inf)}, r"weights\[2\] is infinite"),
        ({"sigma": spoilt(Y, 0)}, r"sigma\[2\] is zero"),
        ({"sigma": spoilt(Y, -1)}, r"sigma\[2\] is negative"),
        ({"sigma": 1, "weights": 1}, "not both"),
        ({"y": Y * np.nan}, "no points"),
        ({"weights": 0}, "no points"),
        ({"x": X[:5]}, "x has 5 values"),
        ({"x": X + 1j}, "complex"),
        ({"x": LABELS}, "must hold numbers"),
    ],
)
def test_one_bad_series_raises(call, change, message):
    options = {"x": X, "y": Y, **change}
    with pytest.raises(ValueError, match=message):
        call(options.pop("x"), options.pop("y"), 1, **options)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("copies", [1, 600])
def test_bad_series_in_a_batch_get_statuses_and_one_warning(call, copies):
    y = np.tile([Y, spoilt(Y, np.inf), Y, Y * np.nan], (copies, 1))
    w = np.tile([Y, Y, spoilt(Y, -1), Y], (copies, 1))
    with pytest.warns(fp.FitWarning, match="TOO_FEW_POINTS.*NOT_FINITE.*BAD_WEIGHT") as caught:
        result = call(X, y, 1, weights=w)
    assert len(caught) == 1
    assert_array_equal(result.status, [0, 2, 3, 1] * copies)
    if call is fp.fit:
        assert_allclose(result.coef[-4], np.polyfit(X, Y, 1, w=Y**0.5)[::-1], rtol=1e-12)
        use_every_member(result)
        use_every_member(result[1])
        for name in ("coef", "chebyshev", "stderr", "cov", "rss", "r2", "domain"):
            assert np.isnan(getattr(result, name)[1:4]).all()


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("copies", [2, 2000])
def test_a_fault_that_the_batch_shares_raises(call, copies):
    y = np.tile(Y, (copies, 1))
    with pytest.raises(ValueError, match=r"x\[2\] is infinite"):
        call(spoilt(X, np.inf), y, 1)
    with pytest.raises(ValueError, match=r"weights\[2\] is negative"):
        call(X, y, 1, weights=spoilt(Y, -1))


def test_scoring_a_batch_warns_of_bad_series():
    with pytest.warns(fp.FitWarning, match="1 of 2 series.*infinite"):
        assert_array_equal(np.isnan(scored(X, [Y, spoilt(Y, np.inf)], 1)), [False, True])


def test_results_too_large_for_memory_are_refused():
    y = np.broadcast_to(Y, (10**11, 8))
    for call, degree in [*((call, 5) for call in CALLS), (fp.fit, "auto")]:
        with pytest.raises(ValueError, match="GB"):
            call(X, y, degree)
    batch, many = fp.fit(X, y[: 10**5], 1), np.zeros(10**7)
    for member in (batch, batch.interval, batch.deriv()):
        with pytest.raises(ValueError, match="GB"):
            member(many)
    with pytest.raises(ValueError, match="GB"):
        batch.integrate(0, many[:, None])


@pytest.mark.parametrize("call", [fp.fit, fp.cross_validate, fp.anova])
@pytest.mark.parametrize(("name", "bad"), [("x", np.inf), ("weights", -1), ("sigma", 0)])
def test_a_batch_of_one_raises_only_for_what_a_larger_one_would_share(call, name, bad):
    def attempt(values):
        given = {"x": [1, 2, 3, 4], name: values}
        return call(given.pop("x"), [[1, 3, 2, 5]], 1, **given)

    with pytest.raises(ValueError, match=rf"{name}\[2\] is"):
        attempt([1, 2, bad, 4])
    with pytest.warns(fp.FitWarning, match="1 of 1 series"):
        assert attempt([[1, 2, bad, 4]]).status[0] != fp.Status.OK
