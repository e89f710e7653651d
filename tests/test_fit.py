"""A fit's published figures, shapes, options and other forms."""

import json
import shutil
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy import polynomial
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp

X = np.linspace(1, 4, 30)
Y = np.exp(X / 2) + np.random.default_rng(0).normal(0, 0.05, 30)
NIST = ["Norris", "Pontius", "Filip", "NoInt1", "NoInt2", *(f"Wampler{k}" for k in range(1, 6))]


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("batch", [False, True])
def test_nist(shared, name, batch):
    certified = json.loads((shared / "nist/certified.json").read_text())[name]
    table = pd.read_csv(shared / f"nist/{name}.csv", converters={"x": float, "y": float})
    through = None if certified["intercept"] == "yes" else [(0, 0)]
    y = [table.y, table.y] if batch else table.y.to_numpy(float)
    fit = fp.fit(table.x.to_numpy(float), y, int(certified["degree"]), through=through)
    fit, first = fit[1] if batch else fit, bool(through)
    assert_allclose(fit.coef[first:], np.array(certified["coefficients"], float), rtol=1e-13)
    assert_allclose(fit.r2, float(certified["r_squared"]), rtol=1e-12)
    if deviation := float(certified["residual_standard_deviation"]):
        errors = np.array(certified["standard_deviations"], float)
        assert_allclose(fit.stderr[first:], errors, rtol=1e-12)
        assert_allclose(fit.residual_std, deviation, rtol=1e-12)
    else:
        assert fit.residual_std < np.finfo(float).eps * table.y.max()


@pytest.mark.parametrize("holder", [np.array, list])
def test_one_series_gives_plain_scalars(holder):
    fit = fp.fit(holder(X), holder(Y), 2)
    numbers = [fit.rss, fit.r2, fit.residual_std, fit(2), fit.deriv()(2), fit.integrate(1, 2)]
    numbers += [*fit.interval(2), *fit.inverse(3), fit.score(X, Y)]
    assert {type(number) for number in numbers} == {float}
    assert {type(count) for count in (fit.degree, fit.dof, fit.n_used)} == {int}
    assert fit.status is fp.Status.OK
    assert fit.groups is fit.kept is fit.time_unit is None


def test_shapes_of_predictions():
    offsets = np.arange(6.0).reshape(2, 3, 1)
    one, batch = fp.fit(X, 2 * X, 1), fp.fit(X, 2 * X + offsets, 1)
    grid = np.arange(24.0).reshape(2, 3, 4)
    assert_allclose(one(grid), 2 * grid, atol=1e-13, strict=True)
    assert_allclose(batch(1), 2 + offsets[..., 0], strict=True)
    assert_allclose(batch([1, None, 3]), np.array([2, np.nan, 6]) + offsets, strict=True)
    assert_allclose(batch(grid), 2 * grid + offsets, atol=1e-13, strict=True)
    assert batch([]).shape == (2, 3, 0)
    with pytest.raises(ValueError, match=r"\(2, 3\) \+ \(m,\)"):
        batch(np.ones((4, 4)))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_part_of_a_batch_fits_that_part_of_y(axis):
    y = np.moveaxis(Y + np.random.default_rng(1).standard_cauchy((4, 5, 30)), -1, axis)
    fit = fp.fit(X, y, 1, axis=axis, clip=2)
    residuals = fit.residuals(X, y)
    for index in [(1, slice(None)), (slice(1, 3), 2), (-1, 0), (slice(None, None, -2), slice(2))]:
        part, in_y = fit[index], (*index[:axis], slice(None), *index[axis:])
        assert_array_equal(part.coef, fit.coef[index])
        assert_array_equal(part.kept, fit.kept[in_y])
        assert_array_equal(part.residuals(X, y[in_y]), residuals[in_y])
    assert_array_equal(fit[fit.r2 > 0.3].coef, fit.coef[fit.r2 > 0.3])
    assert len(list(fit)) == 4


def test_groups_by_label_and_position():
    fit = fp.fit([0, 1] * 3, [0, 3, 0, 1, 0, 2], 1, groups=list("ccaabb"))
    assert_allclose(fit([1, 2]), [[1, 2], [2, 4], [3, 6]])
    assert_allclose(fit([1, 1, 1, 2], groups=["c", "z", None, "a"]), [3, np.nan, np.nan, 2])
    assert_allclose(fit(2, groups=["b", "a"]), [4, 2])
    assert_allclose(fit([[1, 2]], groups="b"), [[2, 4]])
    assert fit(2, groups="c") == fit[2](2) == fit.group("c")(2) == 6
    assert_allclose(fit[[2, 0]](1, groups=["a", "b", "c"]), [1, np.nan, 3])
    assert_allclose(fit.deriv()(0, groups=["b", "z"]), [2, np.nan])
    assert_allclose(fit.score([1, 2], [2, 3], "mae", groups=["a", "a"]), [1, np.nan, np.nan])
    assert fit.to_frame().series.tolist() == ["a", "b", "c"]
    assert fit[[0, 0]].groups is None
    with pytest.raises(KeyError, match="no group 'z'"):
        fit.group("z")
    with pytest.raises(IndexError, match=r"fit\.group"):
        fit["a"]
    with pytest.raises(ValueError, match="groups="):
        fit.residuals([0, 1], [0, 1])


def test_each_country_at_its_own_degree(shared):
    table = pd.read_csv(shared / "real/gapminder.tsv", sep="\t").sample(frac=1, random_state=0)
    columns = table.year, table.lifeExp
    degrees = fp.cross_validate(*columns, 4, groups=table.country).best_degree
    fit = fp.fit(*columns, degrees, groups=table.country)
    for degree, (country, rows) in zip(degrees, table.groupby("country"), strict=True):
        want = polynomial.Chebyshev.fit(rows.year, rows.lifeExp, degree)
        assert_allclose(fit.group(country).chebyshev, want.coef, atol=1e-11)


@pytest.mark.parametrize("count", [2, 1000])
def test_degree_minus_one_gives_a_status(count):
    with pytest.warns(fp.FitWarning, match="TOO_FEW_POINTS"):
        fit = fp.fit(X, [Y] * count, np.resize([2, -1], count))
    assert_array_equal(fit.status, np.resize([0, 1], count))
    assert_allclose(fit.coef[-2], np.polyfit(X, Y, 2)[::-1], rtol=1e-11)
    for values in (fit.coef, fit.stderr, fit(1), fit.deriv(9)(1), fit.integrate(0, 1)):
        assert np.isnan(values[1::2]).all()
    assert repr(fit[1]) == "No fit: TOO_FEW_POINTS"


def test_auto_warns_at_its_ceiling_and_copes_with_few_points():
    x = np.linspace(0, 1, 400)
    with pytest.warns(fp.FitWarning, match="chose 19"):
        assert fp.fit(x, polynomial.Chebyshev.basis(19, [0, 1])(x), "auto").degree == 19
    assert fp.fit([1], [5], "auto").coef == [5]
    assert fp.fit(X, 0 * X, "auto", through=[(0, 0), (9, 0)]).degree == 2


def test_through_lends_its_points_and_limits_the_degree():
    fit = fp.fit([2], [6], 1, through=[(0, 0)])
    assert fit.to_numpy()(5) == pytest.approx(15)
    with pytest.raises(ValueError, match="through 2 points"):
        fp.fit(X, Y, 1, through=[(0, 0), (1, 1)])
    with pytest.raises(ValueError, match="same x"):
        fp.fit(X, Y, 3, through=[(0, 0), (0, 1)])
    with pytest.raises(ValueError, match="with those of through"):
        fp.fit([0, 0], [1, 2], 1, through=[(0, 0)])


def test_clip_keeps_exact_data_and_works_on_groups():
    assert fp.fit(X, X**2, 2, clip=3).kept.all()
    spiked, labels = np.where(np.arange(30) == 14, 50, 2 * X), [None, *"ab" * 14, "a"]
    fit = fp.fit(X, spiked, 1, groups=labels, clip=(None, 3))
    assert np.flatnonzero(~fit.kept).tolist() == [0, 14]
    assert_allclose(fit.coef, [[0, 2], [0, 2]], atol=1e-13)


@pytest.mark.parametrize("layout", ["one", "batch", "groups"])
def test_spikes_do_not_choose_the_automatic_degree(layout):
    x, rng = np.linspace(-1, 1, 200), np.random.default_rng(0)
    degrees = [4] if layout == "one" else [4, 2] * 20
    y = x ** np.c_[degrees] + rng.uniform(-0.02, 0.02, (len(degrees), 200))
    spikes = rng.random(y.shape) < 0.05
    y[spikes] += 20
    if layout == "groups":
        labels = np.repeat(np.arange(40), 200)
        fit = fp.fit(np.tile(x, 40), y.ravel(), "auto", clip=4, groups=labels)
    else:
        fit = fp.fit(x, y.squeeze().T, "auto", clip=4, axis=0)
    assert np.ravel(fit.degree).tolist() == degrees
    assert_array_equal(fit.kept.T.ravel(), ~spikes.ravel())
    first = np.polyfit(x[~spikes[0]], y[0, ~spikes[0]], 4)
    assert_allclose(np.atleast_2d(fit.coef)[0], first[::-1], atol=1e-12)


def test_automatic_degree_does_not_clip_a_steep_end():
    x = np.linspace(0, 1, 60)
    y = x**8 + np.random.default_rng(0).normal(0, 0.02, (50, 60))
    y[:, [10, 25, 31]] += 20
    assert_allclose(fp.fit(x, y, "auto", clip=3)(0.95), 0.95**8, atol=0.1)


@pytest.mark.parametrize("y", [[2], [2, 2], [[2, 2, None], [2, 2, 2]]])
def test_automatic_degree_with_clip_needs_no_more_points(y):
    assert_allclose(fp.fit(np.arange(np.shape(y)[-1]), y, "auto", clip=3).coef, 2)


def test_sigma_of_new_points_is_never_rescaled():
    fit = fp.fit(X, 2 * X, 1)
    quantile = 2.048407141795244  # Student's t for 28 degrees of freedom.
    assert_allclose(fit.interval(0, kind="prediction", sigma=1), [-quantile, quantile])
    with pytest.raises(ValueError, match="weights= or sigma="):
        fp.fit(X, Y, 1, weights=X).interval(0, kind="prediction")


def test_sigma_gives_errors_without_spare_points():
    assert_allclose(fp.fit([0, 1], [1, 3], 1, sigma=2).stderr, [2, 8**0.5])


@pytest.mark.parametrize("call", [fp.fit, fp.cross_validate, fp.anova])
@pytest.mark.parametrize("basis", ["chebyshev", "legendre", "power"])
@pytest.mark.parametrize("shape", [(), (50,)])
def test_fixed_bases_warn_only_where_they_cost_digits(call, basis, shape):
    rng = np.random.default_rng(0)
    y = rng.normal(0, 1, (*shape, 60))
    call(np.linspace(-1, 1, 60), y, 4, basis=basis)
    with pytest.warns(fp.FitWarning, match=f'basis="{basis}"') as caught:
        call(1000 + rng.lognormal(0, 3, 60), y, 19, basis=basis)
    assert len(caught) == 1


def test_roots():
    x = np.linspace(-1, 1, 200)
    fit = fp.fit(x, polynomial.Chebyshev.basis(30)(x), 30)
    assert_allclose(fit.roots(), polynomial.chebyshev.chebpts1(30), atol=1e-13)
    assert fit.roots(2).shape == (0,)
    assert_allclose(fp.fit(x, (x - 0.3) ** 2, 2).roots(), [0.3])
    assert_allclose(fp.fit(x, (x - 0.3) * (x - 0.30001), 4).roots(), [0.3, 0.30001])
    assert_allclose(fp.fit(x, x**2, 2).roots(1), [-1, 1])
    assert_allclose(fp.fit(x, (x - 3) * x, 2).roots(), [0], atol=1e-15)
    with pytest.raises(ValueError, match="everywhere"):
        fp.fit(x, 0 * x, 2).roots()


def test_inverse_needs_exactly_one_solution():
    fit = fp.fit(X - 2, (X - 2) ** 2, 2)
    assert_allclose(fit.inverse([0.25, 2.25, 9, None])[0], [np.nan, 1.5, np.nan, np.nan])
    assert_allclose(fit.inverse([[0.25, 9]], bounds=(0, 5))[0], [[0.5, 3]])
    assert fit.inverse(2.02**2)[0] == pytest.approx(2.02)


def test_a_thermocouple_calibration(shared):
    table = pd.read_csv(shared / "real/its90_type_t.csv").query("temp_C <= 0")
    temperature, emf = table.temp_C.to_numpy(), table.emf_mV.to_numpy()
    fit, exact = fp.fit(temperature, emf, 14), fp.reference.fit(temperature, emf, 14)
    readings = np.array([-5.603, -3.379, -1.819])  # The table's -200, -100 and -50 C.
    found, errors = fit.inverse(readings, sigma=0.001)
    assert_allclose(found, [-200, -100, -50], atol=0.04)
    assert_allclose(exact(found).astype(float), readings, rtol=1e-12)
    slopes = ((exact(found + 1e-4) - exact(found - 1e-4)) / 2e-4).astype(float)
    peer = sm.OLS(emf, polynomial.chebyshev.chebvander(temperature / 135 + 1, 14)).fit()
    variances = (
        peer.get_prediction(polynomial.chebyshev.chebvander(found / 135 + 1, 14)).se_mean ** 2
    )
    assert_allclose(errors, np.sqrt(variances + 0.001**2) / slopes, rtol=1e-7)


@pytest.mark.parametrize(
    "kind", ["Chebyshev", "Legendre", "Polynomial", "Hermite", "HermiteE", "Laguerre"]
)
def test_to_numpy(kind):
    series = fp.fit(X, Y, 4).to_numpy(getattr(polynomial, kind))
    assert type(series).__name__ == kind
    assert_allclose(series(X), fp.reference.fit(X, Y, 4)(X).astype(float), rtol=1e-12)


def test_to_numpy_warns_where_the_form_loses_the_fit():
    fit = fp.fit(X + 2000, Y, 8)
    fit.to_numpy()
    with pytest.warns(fp.FitWarning, match="Polynomial series holds"):
        fit.to_numpy(polynomial.Polynomial)
    with pytest.warns(fp.FitWarning, match="Chebyshev series holds"):
        fp.fit(np.append(X, 1e4), np.append(Y, 0), 10).to_numpy()


def run_c(expression, x, folder):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    calls = "".join(f'printf("%.17g ", f({value!r}));' for value in x.tolist())
    source = f"#include <stdio.h>\ndouble f(double t) {{ return {expression}; }}\n"
    (folder / "f.c").write_text(f"{source}int main(void) {{ {calls} return 0; }}\n")
    subprocess.run(["cc", "-o", folder / "f", folder / "f.c"], check=True)
    return np.array(subprocess.check_output([folder / "f"]).split(), float)


@pytest.mark.parametrize("language", ["python", "c", "excel"])
@pytest.mark.parametrize(("degree", "scale", "shift"), [(0, 1, 0), (5, 1e-9, -3e-9), (12, 1, 1e6)])
def test_formula(language, degree, scale, shift, tmp_path):
    x = X * scale + shift
    fit = fp.fit(x, -Y, degree)
    if language == "c":
        got = run_c(fit.formula("c", "t"), x, tmp_path)
    elif language == "excel":
        text = fit.formula("excel", "$A$2")
        assert set(text) <= set("=$A0123456789.E+-*()")
        got = eval(text.removeprefix("=").replace("$A$2", "t"), {"t": x})
    else:
        got = eval(fit.formula("python"), {"x": x})
    assert_allclose(got, fp.reference.fit(x, -Y, degree)(x).astype(float), rtol=1e-12)


def test_formula_at_the_limits():
    x = np.cos(np.linspace(0, np.pi, 500))
    fit = fp.fit(x, np.sin(40 * x), 200)
    assert_allclose(eval(fit.formula("python"), {"x": x}), np.sin(40 * x), atol=1e-12)
    with pytest.raises(ValueError, match="Excel allows"):
        fit.formula("excel")
    with pytest.raises(ValueError, match="plain name"):
        fit.formula("python", "x + 1")
    huge = fp.fit(17 * 10**17 + np.arange(3), [0, 1, 4], 2)
    assert eval(huge.formula("python"), {"x": 17 * 10**17 + 3}) == pytest.approx(9)


def test_a_batch_prints_briefly_and_makes_a_frame():
    with warnings.catch_warnings(action="ignore"):
        fit = fp.fit(X, [Y * np.nan] + [Y] * 29, np.arange(30) % 3)
    assert repr(fit) == "30 fits of shape (30,), degrees 0 to 2, 1 without a result"
    assert fit.summary().endswith("10 more: see to_frame()")
    row = fit.to_frame().loc[2, ["coef_2", "coef_1", "coef_0"]]
    assert_allclose(row.to_numpy(float), np.polyfit(X, Y, 2), rtol=1e-11)
    for member in (fit.roots, fit.to_numpy, lambda: fit.formula("c"), lambda: fit.inverse(1)):
        with pytest.raises(ValueError, match=r"Pick one with fit\[i\]"):
            member()


def test_a_summary_spells_out_control_characters():
    assert "\\x1b[2J" in fp.fit([0, 1], [0, 1], 1, groups=["\x1b[2J"] * 2).summary()
