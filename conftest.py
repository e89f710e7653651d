"""Names that the examples in docstrings may use."""

import sys

import matplotlib
import numpy as np
import pytest

import fastpoly

matplotlib.use("agg")
for (
    _name
) in fastpoly.__all__:  # Loaded first, so that collecting examples imports none of them twice.
    getattr(fastpoly, _name)


@pytest.fixture(autouse=True)
def _example_names(doctest_namespace, tmp_path):
    doctest_namespace.update(fp=fastpoly, np=np, folder=tmp_path)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
