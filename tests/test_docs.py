"""Public names have examples, and the manual's code, links and commands work."""

import doctest
import inspect
import re
import subprocess
import sys
import tomllib
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import FunctionType

import pytest

import fastpoly as fp

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SUBMODULES = ["folds", "jit", "multivariate", "reference", "sklearn", "xarray"]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

SERIES = """
import numpy as np
import fastpoly as fp
x, x_new, degree = np.linspace(0, 1, 30), np.array([0.25, 0.75]), 2
y = x**2 + np.random.default_rng(0).normal(0, 0.1, 30)
"""
CARS = """
import numpy as np
import pandas as pd
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.uniform(1, 2, (200, 3)), columns=["horsepower", "weight", "mpg"])
table.assign(origin=rng.choice(["Europe", "Japan"], 200)).to_csv("cars.csv")
"""
# What some pages leave to the reader. All others must run as they stand.
GIVEN = {
    "accuracy.md": SERIES + "sweep = fp.sweep(np.sin, x, seeds=3, max_degree=3)",
    "reference.md": SERIES,
    "saved-models.md": SERIES + "fit = fp.fit(x, y, degree)",
    "scikit-learn.md": SERIES + "X, X_new = x[:, None], x_new[:, None]",
    "several-inputs.md": CARS,
}


def public_names():
    """Functions and classes, by the name that users write."""
    for module in [fp, *(import_module(f"fastpoly.{name}") for name in SUBMODULES)]:
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value


def public_members(*kinds):
    """Members of public classes, less those that they inherit from other libraries."""
    for owner, value in public_names():
        for base in getattr(value, "__mro__", ()):
            if base.__module__.startswith("fastpoly"):
                for name, member in vars(base).items():
                    if not name.startswith("_") and isinstance(member, kinds):
                        yield f"{owner}.{name}", member


def has_example(value):
    return bool(doctest.DocTestParser().get_examples(value.__doc__ or ""))


def blocks(page, language):
    return [code for kind, code in FENCED.findall(page.read_text("utf-8")) if kind == language]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_public_names_have_examples():
    assert [name for name, value in public_names() if not has_example(value)] == []


def test_public_methods_have_examples():
    methods = dict(public_members(FunctionType, classmethod, staticmethod))
    assert "fastpoly.Fit.interval" in methods
    assert [name for name, method in methods.items() if not has_example(method)] == []


def test_public_properties_and_modules_have_docstrings():
    described = dict(public_members(property, cached_property))
    described |= {name: getattr(fp, name) for name in SUBMODULES}
    assert [name for name, value in described.items() if not inspect.getdoc(value)] == []


@pytest.mark.parametrize(
    "page",
    # test_recipes.py runs the recipes.
    [page for page in PAGES if blocks(page, "python") and page.name != "recipes.md"],
    ids=lambda page: page.name,
)
def test_the_code_of_a_page_runs(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join([GIVEN.get(page.name, ""), *blocks(page, "python")]), "utf-8")
    command = [sys.executable, "-W", "error::UserWarning", "-W", "error::RuntimeWarning", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", without_code):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_gives_the_test_command_of_ci():
    lines = "".join(blocks(ROOT / "README.md", "sh")).splitlines()
    command = next(line for line in lines if "pytest" in line)
    script = (ROOT / ".ci" / "run").read_text("utf-8").splitlines()
    assert command in [line.removesuffix(" || exit 1") for line in script]


def test_the_table_of_folders_is_the_import_contract():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    section = prose(ROOT / "docs" / "architecture.md").split("## Folders")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.+?) \|", section, re.MULTILINE)
    assert [set(re.findall(r"\w+", row)) for row in rows] == [
        set(layer.split(" | ")) for layer in layers
    ]
