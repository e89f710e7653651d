"""Whole processes, from launch to exit."""

import json
import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from ..workload import Contender, Workload, fastpoly

_FIT = "import fastpoly as fp; print(fp.fit([0.0, 1, 2, 3], [0.0, 1, 4, 9], 2)(1.5))"
_NJIT = "import numba; print(numba.njit(lambda x: x * x)(1.5))"


def _python(*arguments, **variables):
    command = [sys.executable, *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | variables))


def _fit(**variables):
    return _python("-c", _FIT, **variables)


def _sweep(**variables):
    return _python("-m", "fastpoly", "sweep", "--json", **variables)["degree_counts"]


def _with_empty_cache(script):
    def run():
        with TemporaryDirectory() as folder:
            return script(NUMBA_CACHE_DIR=folder)

    return fastpoly(run, rounds=1)


def _process(title, ours, rival):
    return Workload(title, lambda _: (), [1], "", ours, rival)


_ONE_LINER = Contender("one-line `@njit`", lambda: _python("-c", _NJIT), rounds=3)

WORKLOADS = [
    _process("one small fit, warm cache", fastpoly(_fit, rounds=3), _ONE_LINER),
    _process("one small fit, empty cache", _with_empty_cache(_fit), _ONE_LINER),
    _process(
        "the first `fastpoly sweep`",
        _with_empty_cache(_sweep),
        Contender("a later one", _sweep, rounds=2),
    ),
]
