import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastpoly as fp

DAYS = np.arange(24)
DATES, LABELS = np.datetime64("2020-01-01") + DAYS, ["north", "süd"] * 12
Y = np.sin(DAYS / 5) + 9 * (DAYS == 11)
CUBE = np.where(np.arange(24 * 400).reshape(24, 20, 20) % 997 == 0, np.nan, Y[:, None, None])
FITS = {
    "plain": lambda: fp.fit(1.0 * DAYS, Y, 5),
    "cube": lambda: fp.fit(DAYS, CUBE, 3, axis=0),
    "clipped cube": lambda: fp.fit(DAYS, CUBE, 3, axis=0, clip=3),
    "part": lambda: fp.fit(DAYS, [Y, -Y], [1, 4], clip=3)[0],
    "empty": lambda: fp.fit(DAYS, np.empty((0, 24)), 3),
    "groups": lambda: fp.fit(DATES, Y, [1, 3], groups=LABELS, clip=3, time_unit="W"),
    "numbered groups": lambda: fp.fit(DAYS, Y, 2, groups=DAYS % 3, sigma=0.5),
    "timedeltas": lambda: fp.fit(DATES - DATES[3], Y, 2, weights=DAYS).named(x="age"),
    "huge integers": lambda: fp.fit(17 * 10**17 + DAYS, Y, 3),
    "through": lambda: fp.fit(DAYS, Y, 3, through=[(0, 0)], basis="legendre"),
}
MEMBERS = ["coef", "cov", "r2", "dof", "status", "domain", "groups", "kept", "origin", "names"]


@pytest.fixture
def path(tmp_path):
    FITS["groups"]().save(tmp_path / "model")
    return tmp_path / "model"


def assert_same(got, want):
    for name in MEMBERS:
        assert_array_equal(getattr(got, name), getattr(want, name))
    x = want.origin + np.arange(5)
    assert_array_equal(got(x), want(x))
    assert_array_equal(got.interval(x), want.interval(x))


@pytest.mark.parametrize("kind", FITS)
def test_a_fit_comes_back_bit_for_bit(kind, tmp_path):
    fit = FITS[kind]()
    fit.save(str(tmp_path / "exactly.this"))
    assert [file.name for file in tmp_path.iterdir()] == ["exactly.this"]
    assert_same(fp.load(tmp_path / "exactly.this"), fit)


def test_a_file_of_version_one_still_loads(studies):
    """It holds `FITS["groups"]`, but unclipped."""
    fit = fp.load(studies / "version1.model")
    assert (fit.groups.tolist(), fit.origin, fit.time_unit) == (LABELS[:2], DATES[0], "W")
    for k, degree in enumerate([1, 3]):
        exact = fp.reference.fit(DAYS[k::2], Y[k::2], degree)
        per_week = 7.0 ** np.arange(degree + 1)
        assert_allclose(fit(DATES)[k], exact(DAYS).astype(float), rtol=1e-12)
        assert_allclose(fit[k].stderr, exact.stderr.astype(float) * per_week, rtol=1e-12)


def test_a_refused_save_leaves_the_old_file(path):
    before, labels = path.read_bytes(), pd.Series(DATES[DAYS % 2]).dt.tz_localize("UTC")
    with pytest.raises(ValueError, match="group labels"):
        fp.fit(DAYS, Y, 1, groups=labels).save(path)
    assert path.read_bytes() == before


def test_a_cut_file_says_so(path):
    whole = path.read_bytes()
    for length in [*range(1, 70), *range(70, len(whole), 13), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short"):
            fp.load(path)


def test_a_foreign_file_says_so(tmp_path):
    np.savez(tmp_path / "arrays.npz", coef=Y)
    pd.to_pickle(FITS["plain"](), tmp_path / "pickle")
    (tmp_path / "text").write_text("x,y\n1,2\n")
    (tmp_path / "empty").touch()
    for file in tmp_path.iterdir():
        with pytest.raises(ValueError, match="is not a fastpoly model"):
            fp.load(file)
    with pytest.raises(FileNotFoundError):
        fp.load(tmp_path / "absent")
    with pytest.raises(TypeError):
        fp.load(12345)


def rewrite(path, write=np.savez, **changes):
    """Replace arrays or header fields, leaving the checksums right."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("fastpoly").tobytes())
    for name, value in changes.items():
        (arrays if name in arrays else header)[name] = value
    with open(path, "wb") as file:
        write(file, fastpoly=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def test_a_newer_file_says_so(path):
    rewrite(path, version=2)
    with pytest.raises(ValueError, match="version 2, from a newer fastpoly"):
        fp.load(path)


@pytest.mark.parametrize(
    "changes",
    [
        *({"terms": terms} for terms in (0, 3, 5, 4.0, "4", 10**9)),
        *({"shape": shape} for shape in ([3], [], [-1, -2], None)),
        *({"degrees": np.array(degrees)} for degrees in ([1, 4], [-2, 1], [1], [np.nan, 1])),
        *({"coordinate": fields} for fields in ({"tick": "x"}, {"shift": 10**400}, {"kind": 1})),
        *({"axis": 2}, {"weighting": "x"}, {"labels": ["a"]}, {"version": "1"}, {"pinned": 10**30}),
        {"designs": np.ones((2, 3))},
        {"solutions": np.ones((1, 8))},
        {"statuses": np.array([0, 9], np.int8)},
        {"solutions": np.array([None])},
        {"write": np.savez_compressed},
    ],
    ids=str,
)
def test_an_inconsistent_file_is_damaged(path, changes):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="damaged"):
        fp.load(path)


def test_a_changed_byte_is_noticed_or_harmless(path):
    whole, want, rng = path.read_bytes(), fp.load(path), np.random.default_rng(0)
    with zipfile.ZipFile(path) as archive:
        directory = range(archive.start_dir, len(whole))  # No checksum covers it.
    for place in [*rng.integers(0, len(whole), 300), *directory]:
        changed = bytearray(whole)
        changed[place] ^= rng.integers(1, 256)
        path.write_bytes(changed)
        try:
            got = fp.load(path)
        except ValueError as error:
            assert "fastpoly model" in str(error)
        else:
            assert_same(got, want)
