import os
import pickle
import threading
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster

import fastpoly as fp

GRID = np.linspace(-1, 1, 30)


@pytest.fixture(scope="module")
def client():
    fp.sweep(np.sin, fp.Uniform(0, 1, 9), seeds=20, test_x=GRID)  # Compile once, for all workers.
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def wave(frequency):
    return lambda x: np.sin(frequency * x)


def bits(sweep):
    figures = sweep.to_frame().to_numpy().tobytes()
    return figures, sweep.best_degree.tobytes(), pickle.dumps([sweep.train, sweep.test])


@pytest.mark.parametrize(
    "options",
    [
        {"x": GRID, "seeds": 1},
        {"x": GRID, "seeds": 150_001, "keep": 9000, "metrics": ["mae", "r2"]},
        {"x": GRID, "seeds": [2**100 + 7 * k for k in range(5000)], "folds": "loo"},
        {"x": fp.Uniform(0, 1, 20), "seeds": np.arange(9000)[::-1], "test_x": GRID, "keep": "all"},
    ],
    ids=["one", "many", "huge", "uniform"],
)
@pytest.mark.parametrize("tasks", [1, 5, 100])
def test_same_bits_as_a_local_run(client, options, tasks, monkeypatch):
    monkeypatch.setitem(fp.sweep.__globals__, "tasks_for", lambda client: tasks)
    calls, options = [], options | {"truth": wave(3), "max_degree": 5}
    remote = fp.sweep(**options, client=client, progress=lambda *call: calls.append(call))
    assert bits(remote) == bits(fp.sweep(**options))
    done, totals = zip(*calls, strict=True)
    assert (np.diff(done) > 0).all()
    assert {done[-1], *totals} == {len(remote.seeds)}


def test_every_worker_works_on_one_thread(client, tmp_path):
    def truth(x):
        (tmp_path / f"{os.getpid()} {threading.get_ident()}").touch()
        return x

    fp.sweep(truth, fp.Uniform(0, 1, 20), seeds=70_000, max_degree=2, client=client)
    processes = sorted(int(path.name.split()[0]) for path in tmp_path.iterdir())
    assert processes == sorted(client.run(os.getpid).values())


def test_an_error_on_a_worker_reaches_the_caller(client):
    with pytest.raises(ValueError, match="truth is not finite"):
        fp.sweep(lambda x: x * np.inf, fp.Uniform(1, 2, 9), seeds=9000, client=client)


def test_an_interrupted_sweep_leaves_no_tasks(client):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fp.sweep(np.sin, GRID, seeds=100_000, max_degree=2, client=client, progress=interrupt)
    deadline = time.monotonic() + 30
    while client.cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not client.cluster.scheduler.tasks


def test_survives_the_loss_of_a_worker(client, tmp_path):
    victim, fuse = min(client.run(os.getpid).values()), tmp_path / "fuse"

    def truth(x):
        if os.getpid() == victim and fuse.exists():
            os._exit(1)
        return np.sin(3 * x)

    options = {"x": fp.Uniform(0, 1, 20), "seeds": 120_000, "max_degree": 5}
    remote = fp.sweep(truth, **options, client=client, progress=lambda *_: fuse.touch())
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    assert bits(remote) == bits(fp.sweep(truth, **options))
