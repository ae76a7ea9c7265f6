"""A sweep: check every condition, execute those that may be released, and publish their claims together."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ehr_ensembles.compute.cache import cached
from ehr_ensembles.compute.digests import digest
from ehr_ensembles.data.records import OWN_RECORDS
from ehr_ensembles.errors import BuildError, DataError
from ehr_ensembles.report import markup
from ehr_ensembles.report.claims import CLAIMS
from ehr_ensembles.report.disclosure import Table, protect, write_csv
from ehr_ensembles.report.sweep import NUMBERS, page, read_claims
from ehr_ensembles.report.sweep_disclosure import roster, small_difference
from ehr_ensembles.runner.build import define_studies
from ehr_ensembles.runner.contents import NOTEBOOKS, ROOT
from ehr_ensembles.runner.execute import execute, private_kernel
from ehr_ensembles.runner.grid import Condition, Grid
from ehr_ensembles.runner.publish import check_destination, publish
from ehr_ensembles.runner.record import FORMAT, code_fingerprint, data_fingerprint, run_record
from ehr_ensembles.runner.staging import FullDisk, staging
from ehr_ensembles.settings import Parameters

CLAIMS_FILE = "results/sweep/claims.csv"
PAGE_FILE = "html/index.html"
WHERE_TO_RUN = {"jobs", "scheduler", "trusted_network"}
"""The parameters that change no result."""


class Checked(NamedTuple):
    """A condition whose studies can be defined."""

    parameters: Parameters
    fingerprints: dict[str, str]
    identity: str
    """A digest of all that its results depend on. Private values go into it, so it is never published."""
    roster: pd.DataFrame
    """Of the studies on the user's own records."""


class Result(NamedTuple):
    """What is kept of one notebook in one condition."""

    claims: pd.DataFrame
    sources: pd.DataFrame
    seconds: float


@dataclass
class Outcome:
    """What has become of one condition."""

    condition: Condition
    title: str
    status: str = "finished"
    results: dict[str, Result] = field(default_factory=dict)


def sweep(grid: Grid, notebooks: Sequence[str], out: Path) -> bool:
    """Publish the conditions that finish, and return whether all did. If none does, `out` stays as it was."""
    notebooks = _with_claims(notebooks)
    check_destination(out, ["run.json", PAGE_FILE, CLAIMS_FILE])
    outcomes = [Outcome(condition, grid.title(condition)) for condition in grid.conditions]
    admitted: list[tuple[Outcome, Checked]] = []
    for outcome in outcomes:
        with _reported(outcome, f"Checking {outcome.title}"):
            checked = _check(grid.parameters(outcome.condition), notebooks)
            _refuse_small_difference(checked, admitted)
            admitted.append((outcome, checked))
            grid.labels({"data": checked.parameters.data})  # for the key, if a file or --data gave a path
    for line in grid.key():
        _say(f"Key, not for release: {line}")

    for number, (outcome, checked) in enumerate(admitted, 1):
        with _reported(outcome, f"[{number}/{len(admitted)}] {outcome.title}"):
            outcome.results = {
                name: cached(_execute, name, checked, notebooks, key=(name, checked.identity)) for name in notebooks
            }
    finished = [(outcome, checked) for outcome, checked in admitted if outcome.results]
    if not finished:
        error = BuildError if any(outcome.status == "failed" for outcome in outcomes) else DataError
        raise error("No condition finished, so nothing was written.")

    missing = [f"{outcome.status.capitalize()}: {outcome.title}." for outcome in outcomes if not outcome.results]
    claims = _claims(grid, finished)
    style = "".join(path.read_text("utf-8") for path in sorted((ROOT / "book" / "_static").glob("*.css")))
    with staging() as scratch:
        write_csv(claims, scratch / CLAIMS_FILE)
        (scratch / PAGE_FILE).parent.mkdir()
        (scratch / PAGE_FILE).write_text(page(claims, _provenance(finished), missing, style), "utf-8")
        (scratch / "run.json").write_text(json.dumps(_record(grid, outcomes, finished), indent=2) + "\n")
        publish(scratch, out)
    for sentence in missing:
        _say(sentence)
    return not missing


def _with_claims(notebooks: Sequence[str]) -> list[str]:
    judging = list(dict.fromkeys(claim.chapter for claim in CLAIMS.values()))
    idle = [name for name in notebooks if name not in judging]
    if len(idle) == len(notebooks):
        raise DataError(f"A sweep needs a notebook that judges a claim: {', '.join(judging)}.")
    if idle:
        _say(f"Not run, for want of a claim to judge: {markup.listing(idle)}.")
    return [name for name in notebooks if name in judging]


@contextmanager
def _reported(outcome: Outcome, step: str) -> Iterator[None]:
    """An error ends one condition only. Its message may quote the data, so it goes no further than the terminal."""
    _say(step)
    try:
        yield
    except FullDisk:
        raise
    except (DataError, BuildError, OSError, MemoryError) as error:
        outcome.status = "refused" if isinstance(error, DataError) else "failed"
        _say(f"  {outcome.status.capitalize()}: {error}")


def _check(parameters: Parameters, notebooks: Sequence[str]) -> Checked:
    fingerprints = {}
    contents = []
    own = []
    for name, records, study in define_studies(parameters, notebooks):
        fingerprints[name] = data_fingerprint(records)
        # Label files and code lists are not in the records, and the parameters only name them.
        contents.append(digest({part: value for part, value in vars(study).items() if part != "parameters"}))
        if records.source.name == OWN_RECORDS or study.parameters.labels:
            own.append(study)
    settings = parameters.model_dump_json(exclude_unset=True, exclude=WHERE_TO_RUN)
    identity = digest((settings, fingerprints, contents, code_fingerprint()))
    return Checked(parameters, fingerprints, identity, roster(own))


def _refuse_small_difference(checked: Checked, admitted: Sequence[tuple[Outcome, Checked]]) -> None:
    for outcome, earlier in admitted:
        fewest = max(checked.parameters.min_patients, earlier.parameters.min_patients)
        if count := small_difference(checked.roster, earlier.roster, fewest):
            raise DataError(
                f"It differs from the condition {outcome.title} in only {count} of its patients, so the two results "
                f"together would tell about those few. Choose values that differ in {fewest} patients or more."
            )


def _execute(name: str, checked: Checked, notebooks: Sequence[str]) -> Result:
    _say(f"  executing {name}")
    start = time.perf_counter()
    with staging() as scratch:
        with private_kernel(scratch, checked.parameters, scratch / "results"):
            execute(name, checked.parameters, scratch, scratch / "cleaned.ipynb")
        claims = read_claims(scratch / "results" / name / "claims.csv")
        sources = pd.read_csv(scratch / "results" / name / "sources.csv", keep_default_na=False)
    seconds = time.perf_counter() - start
    # The checks may be hours old. A result of other input must be neither stored under their key nor released.
    if _check(checked.parameters, notebooks).identity != checked.identity:
        raise BuildError("Its data or the code changed during the sweep. Run the same command again.")
    return Result(claims, sources, seconds)


def _claims(grid: Grid, finished: Sequence[tuple[Outcome, Checked]]) -> pd.DataFrame:
    tables = []
    for outcome, checked in finished:
        parameters = checked.parameters
        for name, result in outcome.results.items():
            part = NOTEBOOKS[name]
            assert part, "a claim is judged on a source"
            labels = grid.labels({**outcome.condition, "data": parameters.source_for(part), "seed": parameters.seed})
            tables.append(result.claims.assign(**labels)[[*labels, *result.claims]])
    claims = pd.concat(tables, ignore_index=True)
    threshold = max(checked.parameters.min_patients for _, checked in finished)
    return protect(Table(claims, labels=claims.columns.drop(NUMBERS), scores=NUMBERS, exact=True), threshold)


def _provenance(finished: Sequence[tuple[Outcome, Checked]]) -> str:
    sources = pd.concat(result.sources for outcome, _ in finished for result in outcome.results.values())
    titles = markup.listing(list(sources["title"].unique()))
    profiles = " or ".join(dict.fromkeys(checked.parameters.profile for _, checked in finished))
    return " ".join([f"Made from {titles}, with the {profiles} profile.", *sources["notice"].unique()])


def _record(grid: Grid, outcomes: Sequence[Outcome], finished: Sequence[tuple[Outcome, Checked]]) -> dict[str, Any]:
    """Each condition with its status and, if it finished, all that a build would record."""
    records = {}
    for outcome, checked in finished:
        seconds = {name: result.seconds for name, result in outcome.results.items()}
        records[outcome.title] = run_record(checked.parameters, checked.fingerprints, seconds)
    conditions = [
        {"values": grid.labels(outcome.condition), "status": outcome.status, **records.get(outcome.title, {})}
        for outcome in outcomes
    ]
    return {"format": FORMAT, "varied": list(grid.varied), "conditions": conditions}


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
