"""Living inside other programs: threads, forks, Ctrl-C, caches and memory caps."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import textwrap
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import fastpoly as fp
from fastpoly import _threads

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes")

WORK = """
import hashlib
import numpy as np
import fastpoly as fp

rng = np.random.default_rng(0)
x = rng.lognormal(0, rng.uniform(0.01, 1, (1500, 1)), (1500, 60))
long_x = rng.lognormal(size=300_000)
y, long_y = np.sin(x) + rng.normal(size=x.shape), rng.normal(size=300_000)
results = [
    fp.fit(x, y, 9, workers=workers).coef,
    fp.fit(x[0], np.tile(y, (20, 1)), 9, workers=workers).rss,
    fp.fit(long_x, long_y, 2, workers=workers).coef,
    fp.fit(long_x, long_y, 12, workers=workers).coef,
    fp.cross_validate(x, y, 9, workers=workers).score,
    fp.cross_validate(x[0], y, 9, folds="loo", workers=workers).score,
    fp.sweep(np.cos, x[0], seeds=5000, max_degree=9, workers=workers).std_test["rmse"],
]
digest = hashlib.sha256(b"".join(r.tobytes() for r in results)).hexdigest()
"""


def digest(workers):
    names = {"workers": workers}
    exec(WORK, names)
    return names["digest"]


def python(code, **options):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def output(process):
    text = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return text.strip()


@pytest.fixture(scope="module")
def serial():
    return digest(1)


@pytest.mark.parametrize("workers", [None, 2, 7])
def test_bits_do_not_depend_on_workers(serial, workers):
    assert digest(workers) == serial


def test_many_threads_may_call_at_once(serial):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(digest, [1, 2, 3, None, 2, 4])) == {serial}


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_its_own_threads(serial):
    digest(2)
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()
    child = context.Process(target=lambda: answers.put((digest(2), threading.active_count() > 1)))
    child.start()
    child.join(120)
    assert child.exitcode == 0
    assert answers.get() == (serial, True)


def test_spawned_and_joblib_workers_agree(serial):
    expression = f"(names := {{'workers': 2}}, exec({WORK!r}, names), names['digest'])[2]"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(eval, (expression, {})) == serial
    assert (
        joblib.Parallel(2)(joblib.delayed(eval)(expression, {}) for _ in range(2)) == [serial] * 2
    )


@pytest.mark.parametrize(
    ("name", "value"), [("NUMBA_NUM_THREADS", "1"), ("OMP_NUM_THREADS", "1,4")]
)
def test_the_environment_caps_the_workers(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert _threads.default_workers() == 1


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "fp.sweep(np.cos, x[:100], seeds=10**4 if warm else 10**9)",
        "fp.cross_validate(x[:2000], y[:2000], 99, folds=fp.folds.kfold(5, 0, 1 if warm else 999))",
        "fp.cross_validate(x[:n], y[:n], 200, folds='loo')",
        "fp.fit(x[:n], np.broadcast_to(y[:n], (1 if warm else 999, n)), 200)",
        "fp.fit(x[:99_999], np.broadcast_to(y[:99_999], (1 if warm else 9999, 99_999)), 99)",
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_many_minutes(call):
    script = f"""
        import os, signal, threading, numpy as np, fastpoly as fp
        x, y = np.random.default_rng(0).lognormal(0, 0.5, (2, 3_000_000))
        for warm, n in ((True, 6000), (False, len(x))):
            if not warm:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
                signal.alarm(30)  # Kills a call that does not stop.
            try:
                {call}
            except KeyboardInterrupt:
                print("stopped", fp.sweep(np.square, x[:50], noise=0, seeds=5000).degree_counts[2])
    """
    assert output(python(script)) == "stopped 5000"


def test_importing_loads_no_heavy_library():
    script = """
        import sys, numpy as np, fastpoly as fp
        print("numba" in sys.modules, end=" ")
        fp.fit([0, 1, 2], [1, 2, 4], 1).coef
        heavy = "pandas", "polars", "matplotlib", "rich", "cyclopts", "mpmath"
        print([name for name in heavy if name in sys.modules])
    """
    assert output(python(script)) == "False []"


@pytest.fixture
def install(tmp_path):
    """A copy of the package with no cache, and a way to run one tiny kernel from it."""
    shutil.copytree(
        Path(fp.__file__).parent,
        tmp_path / "fastpoly",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    script = """
        import numpy as np
        from fastpoly.kernels.evaluate import evaluate
        from fastpoly.kernels.tiles import Chunk
        x, none, out = np.array([[3.0]]), np.empty((1, 0)), np.empty((1, 1))
        line = np.array([[0, 0, 0, 0, 0, 0, 1, 0, 0, 0.0]]), np.array([[0, 0, 0, 1, 2.0]])
        evaluate(Chunk(x, none, none, 0, np.empty(0, np.int64)), *line, 2, out)
        print(out[0, 0])
    """
    inherited = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    return lambda **env: python(script, cwd=tmp_path, env=inherited | env)


def test_two_processes_compile_at_once_and_an_upgrade_runs_no_stale_kernel(install, tmp_path):
    assert [output(process) for process in [install(), install()]] == ["7.0", "7.0"]
    assert list(tmp_path.rglob("*.nbi"))
    assert output(install()) == "7.0"
    callee = tmp_path / "fastpoly" / "kernels" / "form.py"  # In another file than its caller.
    callee.write_text(callee.read_text() + "\nNODE, SCALE = SCALE, NODE\n")
    assert output(install()) == "1.0"


@posix_only
def test_it_runs_with_nowhere_to_write(install, tmp_path):
    # Files where folders should be stop even root, which ignores permissions.
    for blocked in (tmp_path / "home", tmp_path / "fastpoly" / "kernels" / "__pycache__"):
        blocked.touch()
    assert output(install(HOME=str(tmp_path / "home"))) == "7.0"
    assert not list(tmp_path.rglob("*.nbi"))


@posix_only
def test_requests_past_the_limits_are_refused_under_a_memory_cap():
    script = """
        import resource, numpy as np, fastpoly as fp
        x, many = np.arange(300.0), np.broadcast_to(0.0, (10**8, 300))
        fit = fp.fit(x, many[:2000], 1)
        resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
        for call in (
            lambda: fp.fit(x, x, 201),
            lambda: fp.fit(x, many, 19),
            lambda: fp.fit(x, many, "auto"),
            lambda: fp.fit(x, many[:10**8 // 4], 0, clip=3),
            lambda: fit(np.broadcast_to(0.0, 10**6)),
            lambda: fp.cross_validate(x, many),
            lambda: fp.cross_validate(x, x, folds=fp.folds.kfold(5, repeats=10**7)),
            lambda: fp.anova(x, many),
            lambda: fp.sweep(np.cos, x, seeds=10**10),
            lambda: fp.sweep(np.cos, x, seeds=10**7, keep="all"),
            lambda: fp.simulate(np.cos, x, seeds=10**7),
            lambda: fp.multivariate.fit(np.ones((9, 50)), np.ones(9), 9),
        ):
            try:
                call()
            except ValueError:
                print("refused")
    """
    assert output(python(script)).split() == ["refused"] * 12


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_sweep_grows_by_under_16_bytes_a_seed():
    def peak(seeds):
        return peak_bytes(
            lambda: fp.sweep(np.cos, np.arange(10), seeds=seeds, max_degree=2, workers=1)
        )

    peak(10)
    assert peak(4_000_000) - peak(2_000_000) < 16 * 2_000_000


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_batch_fit_needs_only_its_results_and_a_few_megabytes(axis):
    cube = np.ones((200, 200, 200), np.float32)
    fp.fit(np.arange(200), cube[:, :, :20], 3, axis=0)
    assert (
        peak_bytes(lambda: fp.fit(np.arange(200), cube, 3, axis=axis, workers=1))
        < 40_000 * 64 + 4e6
    )
