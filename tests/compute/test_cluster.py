"""A real scheduler and two worker processes on loopback, which cannot use this process's cache."""

import os
import signal
import threading
import time

import pandas as pd
import pytest
from tests.builds import command

from ehr_ensembles import define_tasks
from ehr_ensembles.experiments.cross_validation import cross_validate
from ehr_ensembles.experiments.spaces import train_spaces
from ehr_ensembles.experiments.strategy_comparison import STRATEGIES, strategy
from ehr_ensembles.parameters import resolve

distributed = pytest.importorskip("distributed")


@pytest.fixture
def scores(simulation, tmp_path_factory, monkeypatch):
    def run(**where):
        monkeypatch.setenv("EHR_ENSEMBLES_CACHE", str(tmp_path_factory.mktemp("cache")))
        study = define_tasks(simulation.records, resolve(profile="smoke", **where))
        spaces = train_spaces(study)
        return cross_validate(study, {name: strategy(name, study, spaces) for name in STRATEGIES})

    return run


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("EHR_ENSEMBLES_CACHE", str(tmp_path / "workers"))
        started = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with started:
        yield started
    assert not (tmp_path / "workers").exists()


def test_jobs_and_a_cluster_give_the_local_numbers_even_when_a_worker_is_killed(scores, cluster):
    expected = scores(jobs=1)
    pd.testing.assert_frame_equal(scores(jobs=2), expected, check_exact=True)

    # Not the default client: a user's process has none to fall back on.
    with distributed.Client(cluster, set_as_default=False) as client:
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            for _ in range(6000):
                if busy := [worker for worker, tasks in client.processing().items() if tasks]:
                    os.kill(pids[busy[0]], signal.SIGKILL)
                    return killed.append(busy[0])
                time.sleep(0.01)

        killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
        killer.start()
        pd.testing.assert_frame_equal(scores(scheduler=cluster.scheduler_address), expected, check_exact=True)
        killer.join()
        assert killed
        pd.testing.assert_frame_equal(scores(scheduler=cluster.scheduler_address), expected, check_exact=True)


def test_the_command_builds_on_a_cluster(cluster, tmp_path):
    options = ["--profile", "smoke", "--only", "rf_baseline", "--scheduler", cluster.scheduler_address]
    command("build", *options, "--out", "out", cwd=tmp_path, EHR_ENSEMBLES_CACHE=str(tmp_path / "cache"))
    assert cluster.scheduler.n_tasks > 0
    assert cluster.scheduler_address not in (tmp_path / "out" / "run.json").read_text("utf-8")
