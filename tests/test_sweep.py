import pickle

import numpy as np
import pytest

import fastpoly as fp

GRID, TESTS = np.linspace(-1, 1, 30), np.linspace(-0.9, 0.9, 7)
UNIFORM = fp.Uniform(-1, 1.5, 30)
FIGURES = ["train", "test", "mean_train", "mean_test", "std_train", "std_test"]


def truth(x):
    return np.sin(3 * x)


def numpy_program(seed, parts, noises):
    rng, xs, ys = np.random.default_rng(seed), [], []
    for x, noise in zip(parts, noises, strict=False):
        if x is not None:
            xs.append(rng.uniform(x.low, x.high, x.n) if isinstance(x, fp.Uniform) else x)
            ys.append(truth(xs[-1]) + rng.normal(0, noise, len(x)))
    return np.concatenate(xs), np.concatenate(ys)


def assert_same_bits(got, expected):
    for name in ["seeds", "best_degree", "degree_counts", *FIGURES]:
        np.testing.assert_equal(getattr(got, name), getattr(expected, name), name)


@pytest.mark.parametrize("x", [GRID, UNIFORM], ids=["grid", "uniform"])
@pytest.mark.parametrize(
    "test_x", [None, TESTS, fp.Uniform(2, 3, 7)], ids=["none", "grid", "uniform"]
)
@pytest.mark.parametrize("per_point", [False, True])
def test_data_are_numpys_bit_for_bit(x, test_x, per_point):
    noises = np.split(np.linspace(0, 2, 37), [30]) if per_point else [0.3, 0.3]
    noise = np.concatenate(noises[: 1 + (test_x is not None)]) if per_point else 0.3
    got = fp.simulate(truth, x, noise=noise, seeds=300, test_x=test_x)
    expected = [numpy_program(seed, [x, test_x], noises) for seed in range(300)]
    np.testing.assert_array_equal(got, np.swapaxes(expected, 0, 1))


def test_one_noise_for_each_point_serves_a_test_set_of_the_same_size():
    noise = np.linspace(0, 2, 30)
    got = fp.simulate(truth, GRID, noise=noise, seeds=[5], test_x=UNIFORM)[1][0]
    np.testing.assert_array_equal(got, numpy_program(5, [GRID, UNIFORM], [noise, noise])[1])


@pytest.mark.parametrize(
    "seeds",
    [
        [7, 0, 7, 2**32 - 1, 2**32, 2**63 - 1],
        [1, 2**63, 2**64 - 1, 2**64, 2**96, 2**128 - 1, np.int8(3)],
        np.array([2**64 - 1, 2**63, 3], np.uint64),
        np.array([200, 3], np.uint8),
        range(9, -1, -3),
        range(2**63 - 2, 2**63 + 2),
        range(0, 2**128, 2**126),
    ],
    ids=str,
)
def test_any_seeds(seeds):
    expected = [numpy_program(int(seed), [UNIFORM], [0.05])[1] for seed in seeds]
    np.testing.assert_array_equal(fp.simulate(truth, UNIFORM, seeds=seeds)[1], expected)
    assert fp.sweep(truth, GRID, seeds=seeds, max_degree=1).seeds.tolist() == list(seeds)


@pytest.mark.parametrize("x", [GRID, UNIFORM], ids=["grid", "uniform"])
@pytest.mark.parametrize(
    "options",
    [
        {"metrics": ["mae", "r2"]},
        {"folds": "loo", "rule": "1se", "min_degree": 4},
        {"folds": fp.folds.blocks(3), "basis": "legendre"},
        {"test_x": fp.Uniform(-1, 1, 9)},
    ],
    ids=["metrics", "loo", "blocks", "test_x"],
)
def test_is_cross_validate_on_simulated_data_with_numpys_summaries(x, options):
    sweep = fp.sweep(truth, x, seeds=2500, max_degree=5, keep="all", **options)
    options = dict(options)
    data = fp.simulate(truth, x, seeds=2500, test_x=options.get("test_x"))
    if options.pop("test_x", None):
        options["folds"] = [(np.arange(30), np.arange(30, 39))]
    cv = fp.cross_validate(*data, 5, **options)
    np.testing.assert_array_equal(sweep.best_degree, cv.best_degree)
    np.testing.assert_array_equal(sweep.degree_counts, np.bincount(cv.best_degree, minlength=6))
    for side in ("train", "test"):
        for metric, expected in getattr(cv, side).items():
            kept, mean, std = (getattr(sweep, f + side)[metric] for f in ("", "mean_", "std_"))
            np.testing.assert_allclose(kept, expected, rtol=1e-12, atol=1e-12)
            np.testing.assert_allclose(mean, kept.mean(0), rtol=1e-12, atol=1e-15)
            np.testing.assert_allclose(std, kept.std(0, ddof=1), rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("x", [GRID, UNIFORM], ids=["grid", "uniform"])
def test_bias_and_variance_agree_with_polyfit(x):
    noise = np.linspace(0.1, 0.4, 37)
    options = {"noise": noise, "seeds": 2100, "test_x": TESTS}
    sweep = fp.sweep(truth, x, max_degree=4, **options)
    xs, ys = (part[:, :30] for part in fp.simulate(truth, x, **options))
    for degree in (0, 2, 4):
        fits = [np.polyfit(*data, degree) for data in zip(xs, ys, strict=True)]
        predictions = fits @ np.vander(TESTS, degree + 1).T
        bias2 = np.mean((predictions.mean(0) - truth(TESTS)) ** 2)
        np.testing.assert_allclose(sweep.bias2[degree], bias2, rtol=1e-11)
        np.testing.assert_allclose(sweep.variance[degree], predictions.var(0).mean(), rtol=1e-11)
    np.testing.assert_allclose(sweep.irreducible, np.mean(noise[30:] ** 2), rtol=1e-15)


@pytest.mark.parametrize("test_x", [None, UNIFORM])
@pytest.mark.parametrize("member", ["bias2", "variance", "irreducible"])
def test_bias_needs_fixed_test_points(member, test_x):
    with pytest.raises(ValueError, match="test_x"):
        getattr(fp.sweep(truth, GRID, seeds=2, test_x=test_x), member)


@pytest.mark.parametrize("x", [GRID, UNIFORM], ids=["grid", "uniform"])
def test_bits_depend_on_neither_workers_nor_blocks_and_progress_counts_up(x, monkeypatch):
    options = {"seeds": 11_000, "max_degree": 6, "keep": 5000}
    expected = fp.sweep(truth, x, workers=1, **options)
    assert expected.test["rmse"].shape == (5000, 5, 7)
    for workers, chunks in ((2, 1), (5, 2), (1, 1024)):
        monkeypatch.setitem(fp.sweep.__globals__, "_MOST_CHUNKS_A_BLOCK", chunks)
        calls = []
        got = fp.sweep(
            truth, x, workers=workers, progress=lambda *a, c=calls: c.append(a), **options
        )
        assert_same_bits(got, expected)
        done, totals = zip(*calls, strict=True)
        assert len(done) > 2 and (np.diff(done) > 0).all()
        assert {done[-1], *totals} == {11_000}


def test_pickles_and_prints():
    sweep = fp.sweep(np.sin, GRID, seeds=20, test_x=TESTS, keep=0)
    copy = pickle.loads(pickle.dumps(sweep))
    assert_same_bits(copy, sweep)
    np.testing.assert_array_equal(copy.bias2, sweep.bias2)
    assert "20 seeds" in repr(copy)


def test_one_seed_of_a_constant_on_few_points():
    sweep = fp.sweep(lambda x: 2, [0, 1, 2, 3], noise=0, seeds=1)
    assert sweep.best_degree.tolist() == [0]
    assert np.isnan(sweep.std_test["rmse"]).all()
    assert np.isnan(sweep.mean_test["rmse"][:, 3:]).all()


def test_seeds_without_a_winner_give_a_warning():
    with pytest.warns(fp.FitWarning, match="3 of 3 seeds have no best degree"):
        sweep = fp.sweep(truth, [0, 1, 2], seeds=3, min_degree=5)
    assert sweep.best_degree.tolist() == [-1] * 3
    assert not sweep.degree_counts.any()


BAD_SEEDS = [0, 2.5, True, "9", [], [-1], [1.0], [1, True], [[1]], [[1], [1, 2]], [2**128], {1}]
BAD_RANGES = [range(0), range(-1, 10**15), range(2**100)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *[({"seeds": seeds}, "seeds.* must be") for seeds in BAD_SEEDS + BAD_RANGES],
        ({"seeds": 10**15}, "in parts"),
        ({"seeds": range(2**100, 2**100 + 10**15)}, "in parts"),
        ({"seeds": 10**8, "keep": "all", "max_degree": 200}, "Lower keep"),
        ({"keep": -1}, "keep"),
        ({"truth": "x**2"}, "truth must be a function"),
        ({"truth": lambda x: x[1:]}, "one value for each x"),
        ({"truth": lambda x: np.where(x > 1.4, np.inf, x), "x": UNIFORM}, "not finite at x = 1.4"),
        *[({"x": x}, "x must be") for x in ([], [0, np.nan], [[0, 1]], 3)],
        *[({"noise": noise}, "noise") for noise in (-1, np.nan, [1, 2])],
        ({"test_x": TESTS, "folds": 3}, "Leave folds out"),
        ({"progress": True}, "progress must be a function"),
        ({"client": "scheduler"}, "dask.distributed.Client"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fp.sweep(**{"truth": truth, "x": GRID} | arguments)


@pytest.mark.parametrize("arguments", [(1, 0, 5), (0, np.inf, 5), (0, 1, 0), (0, 1, 2.5)])
def test_uniform_refusals(arguments):
    with pytest.raises(ValueError, match=r"(?i)uniform"):
        fp.Uniform(*arguments)


def test_simulate_refuses_more_than_memory_holds():
    with pytest.raises(ValueError, match="Simulate fewer"):
        fp.simulate(truth, GRID, seeds=10**12)
