"""Two notebooks at once: when, with what share of the cores, and what a failure leaves."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from tests.builds import command, files_under

from ehr_ensembles.runner.contents import NOTEBOOKS, PARTS, ROOT
from ehr_ensembles.runner.lanes import execute_in, lanes_for
from ehr_ensembles.runner.staging import FullDisk
from ehr_ensembles.runner.studies import check_studies
from ehr_ensembles.settings import Parameters, resolve

BOOK = list(NOTEBOOKS)


def studies_of(parameters):
    return list(check_studies(parameters, BOOK))


def test_the_default_book_has_a_lane_for_each_study():
    parameters = resolve(jobs=2)
    first, second = lanes_for(studies_of(parameters), BOOK, parameters)
    assert sorted(first + second) == sorted(BOOK)
    assert set(PARTS["part1"]) <= set(first) and set(PARTS["part2"]) <= set(second)


def test_all_else_runs_in_turn():
    parameters = resolve(profile="smoke", jobs=2)
    studies = studies_of(parameters)
    assert len(lanes_for(studies, BOOK, parameters)) == 2
    long = studies_of(resolve(parameters, trees=1_000_000))
    large = [checked._replace(n_events=50_000_000) for checked in studies]
    for found, notebooks, settings in [
        (studies, BOOK, resolve(parameters, jobs=1)),
        (studies, BOOK, resolve(parameters, scheduler="tcp://127.0.0.1:8786")),
        (studies, [*PARTS["part1"], "rf_baseline"], parameters),
        (long, BOOK, parameters),
        (large, BOOK, parameters),
    ]:
        assert lanes_for(found, notebooks, settings) == [notebooks]


@dataclass
class Errands:
    """Stands for `Executions`. "a after b" ends only once b has begun, and "full" fails."""

    folder: Path
    parameters: Parameters

    def execute(self, name, seen, jobs):
        own, _, awaited = name.partition(" after ")
        (self.folder / own).write_text(str(os.getpid()))
        deadline = time.monotonic() + 120
        while not (self.folder / awaited).exists():
            assert time.monotonic() < deadline, f"{awaited} never began"
            time.sleep(0.01)
        if own == "full":
            raise FullDisk(self.folder)
        return jobs


def test_lanes_overlap_keep_their_order_and_share_the_cores(tmp_path):
    begun = []
    shares = execute_in([["a after c", "d"], ["b", "c"]], Errands(tmp_path, resolve(jobs=4)), {}, begun.append)
    assert begun == ["a after c", "b", "c", "d"]
    assert [shares[name] for name in begun[:3]] == [2, 2, 2]


def test_the_last_lane_gets_every_core(tmp_path):
    lanes = [["a"], ["b after a", *(f"c{number}" for number in range(500))]]
    assert execute_in(lanes, Errands(tmp_path, resolve(jobs=4)), {}, print)["c499"] == 4


def test_a_failure_stops_the_other_lane_and_keeps_its_message(tmp_path):
    with pytest.raises(FullDisk) as raised:
        execute_in([["a after never"], ["full after a", "b"]], Errands(tmp_path, resolve(jobs=2)), {}, print)
    assert str(raised.value) == str(FullDisk(tmp_path))
    assert not (tmp_path / "b").exists()
    assert not {int(path.read_text() or 0) for path in tmp_path.iterdir()} & {
        child.pid for child in psutil.Process().children()
    }


KILLED = """
import sys
from pathlib import Path
from tests.runner.test_lanes import Errands, execute_in, resolve

execute_in([["a after never"], ["b after never"]], Errands(Path(sys.argv[1]), resolve(jobs=2)), {}, print)
"""


@pytest.mark.slow
def test_no_lane_outlives_a_killed_build(tmp_path):
    with subprocess.Popen([sys.executable, "-c", KILLED, tmp_path], cwd=ROOT) as build:
        while len(pids := [text for path in tmp_path.iterdir() if (text := path.read_text())]) < 2:
            assert build.poll() is None
            time.sleep(0.1)
        lanes = [psutil.Process(int(pid)) for pid in pids]
        build.kill()
    _, left = psutil.wait_procs(lanes, timeout=20)
    assert all(lane.status() == psutil.STATUS_ZOMBIE for lane in left)  # a container may have nobody to reap them


@pytest.mark.slow
def test_a_build_in_lanes_gives_the_results_of_one_in_turn(tmp_path):
    names = ["strategy_comparison", "pool_size", "rf_baseline", "clinical_use"]
    only = [word for name in names for word in ("--only", name)]
    order = {}
    for jobs in ("1", "2"):
        options = ["--profile", "smoke", "--jobs", jobs, "--out", jobs, *only]
        done = command("build", *options, cwd=tmp_path, EHR_ENSEMBLES_CACHE=str(tmp_path / f"cache{jobs}"))
        order[jobs] = sorted(names, key=lambda name: done.stderr.index(f"/6] {name}"))
    assert order["1"] == names and order["2"][:2] == ["strategy_comparison", "rf_baseline"]
    assert files_under(tmp_path / "2" / "results") == files_under(tmp_path / "1" / "results")
    assert json.loads((tmp_path / "2" / "run.json").read_text("utf-8"))["parameters"]["jobs"] == 2
