"""A build: check, execute and render in private, and publish only on success."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ehr_ensembles.cohorts.cohort import Cohort
from ehr_ensembles.cohorts.define import define_cohort, define_tasks
from ehr_ensembles.cohorts.detection import Tasks
from ehr_ensembles.compute.parallel import connect
from ehr_ensembles.data.records import Records
from ehr_ensembles.data.sources import load_for
from ehr_ensembles.runner.contents import NOTEBOOKS
from ehr_ensembles.runner.execute import execute, private_kernel
from ehr_ensembles.runner.publish import check_destination, publish
from ehr_ensembles.runner.record import data_fingerprint, run_record
from ehr_ensembles.runner.render import render
from ehr_ensembles.runner.staging import staging
from ehr_ensembles.settings import Parameters


def build(parameters: Parameters, notebooks: Sequence[str], out: Path) -> None:
    promised = [path for name in notebooks for path in (f"notebooks/{name}.ipynb", f"results/{name}/scores.csv")]
    check_destination(out, ["run.json", "html/index.html", *promised])
    seconds: dict[str, float] = {}

    @contextmanager
    def step(name: str) -> Iterator[None]:
        print(f"[{len(seconds) + 1}/{len(notebooks) + 2}] {name}", file=sys.stderr, flush=True)
        start = time.perf_counter()
        yield
        seconds[name] = time.perf_counter() - start

    with staging() as scratch:
        with step("checks"):
            fingerprints = check_studies(parameters, notebooks)
        staged = scratch / "out"
        with private_kernel(scratch, parameters, staged / "results"):
            for name in notebooks:
                with step(name):
                    execute(name, parameters, scratch, staged / "notebooks" / f"{name}.ipynb")
        (staged / "run.json").write_text(json.dumps(run_record(parameters, fingerprints, seconds), indent=2) + "\n")
        with step("rendering"):
            render(staged, scratch, staged / "html")
        publish(staged, out)


def check_studies(parameters: Parameters, notebooks: Sequence[str]) -> dict[str, str]:
    """Define every study that the notebooks need, so that a refusal comes before any training.

    Returns the fingerprint of each one's data.
    """
    return {name: data_fingerprint(records) for name, records, _ in define_studies(parameters, notebooks)}


def define_studies(parameters: Parameters, notebooks: Sequence[str]) -> Iterator[tuple[str, Records, Cohort | Tasks]]:
    """Each study that the notebooks score, after the name that `run.json` has for its records, and those records."""
    if parameters.scheduler:
        connect(parameters.scheduler).close()
    for part in dict.fromkeys(filter(None, map(NOTEBOOKS.get, notebooks))):
        records = load_for(parameters, parameters.source_for(part))
        if part == "detection":
            yield part, records, define_tasks(records, parameters)
        else:
            cohort = define_cohort(records, parameters)
            cohort.balanced()
            yield part, records, cohort
            if "better_panels" in notebooks:
                later = cohort.later_years()
                later.balanced()
                yield part, records, later
    if "better_forests" in notebooks and (second := parameters.second_source()):
        records = load_for(second, str(second.data))
        yield "second", records, define_tasks(records, second)
    if "clinical_use" in notebooks and (site := parameters.validation_site()):
        records = load_for(site, str(site.data))
        cohort = define_cohort(records, site)
        cohort.rounded()
        yield "validation", records, cohort
