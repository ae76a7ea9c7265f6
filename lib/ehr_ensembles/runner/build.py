"""A build: check, execute and render in private, and publish only on success."""

import json
import sys
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ehr_ensembles.runner.estimate import estimate
from ehr_ensembles.runner.lanes import execute_in, lanes_for
from ehr_ensembles.runner.publish import check_destination, publish
from ehr_ensembles.runner.record import run_record
from ehr_ensembles.runner.reuse import Executions, fingerprints_of, render_once, write_files
from ehr_ensembles.runner.staging import staging
from ehr_ensembles.runner.studies import Seen, check_studies
from ehr_ensembles.settings import Parameters


def build(parameters: Parameters, notebooks: Sequence[str], out: Path) -> None:
    promised = [path for name in notebooks for path in (f"notebooks/{name}.ipynb", f"results/{name}/scores.csv")]
    check_destination(out, ["run.json", "html/index.html", *promised])
    numbers = count(1)

    def announce(step: str) -> None:
        print(f"[{next(numbers)}/{len(notebooks) + 2}] {step}", file=sys.stderr, flush=True)

    with staging() as scratch:
        announce("checks")
        start = time.perf_counter()
        executions = Executions(parameters, notebooks)
        stored = executions.stored()
        waiting = [name for name in notebooks if name not in stored]
        seen, lanes = _prepare(parameters, waiting) if waiting else ({}, [[]])
        seconds = {"checks": time.perf_counter() - start}

        for name in stored:
            announce(f"{name}: unchanged")
        finished = stored | execute_in(lanes, executions, seen, announce)
        executed = {name: finished[name] for name in notebooks}
        staged = scratch / "out"
        for name in notebooks:
            seconds[name] = executed[name].seconds
            write_files(executed[name].files, staged)
        record = run_record(parameters, fingerprints_of(executed), seconds, reused=list(stored))
        (staged / "run.json").write_text(json.dumps(record, indent=2) + "\n")

        announce("rendering")
        render_once(staged, scratch)
        publish(staged, out)


def _prepare(parameters: Parameters, waiting: Sequence[str]) -> tuple[dict[str, Seen], list[list[str]]]:
    """The last step before training, for the notebooks that have to be executed. The studies are not kept past it."""
    studies = list(check_studies(parameters, waiting))
    print(estimate(studies, waiting, parameters), file=sys.stderr, flush=True)
    return {checked.name: checked.seen for checked in studies}, lanes_for(studies, waiting, parameters)
