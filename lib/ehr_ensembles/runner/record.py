"""`run.json`: what made a build, without anything that points to a patient or a person."""

import json
import platform
import subprocess
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution, version
from typing import Any

from ehr_ensembles.compute.digests import PACKAGE, digest, library_versions, sources_digest
from ehr_ensembles.data.records import Records
from ehr_ensembles.runner.contents import NOTEBOOKS, ROOT, script
from ehr_ensembles.settings import Parameters
from ehr_ensembles.settings.parameters import PRIVATE
from ehr_ensembles.settings.run import BUILT_IN_SOURCES

FORMAT = 1
SOURCES = ("data", "second_data", "validation_data")
WITHHELD = "given, not recorded"


def recorded_parameters(parameters: Parameters) -> dict[str, Any]:
    recorded = parameters.model_dump(mode="json")
    for name in PRIVATE:
        recorded[name] = WITHHELD if getattr(parameters, name) and name in parameters.model_fields_set else None
    for name in SOURCES:
        if value := getattr(parameters, name):
            recorded[name] = built_in_name(value) or WITHHELD
    return recorded


def built_in_name(source: Any) -> str | None:
    """The name of a source that is built in and has no parameters of its own: all that can be said of a source."""
    name = source["data"] if isinstance(source, dict) and list(source) == ["data"] else source
    return name if name in BUILT_IN_SOURCES else None


def run_record(
    parameters: Parameters, fingerprints: Mapping[str, str], seconds: Mapping[str, float], reused: Sequence[str]
) -> dict[str, Any]:
    """The notebooks in `reused` came from the cache: their `seconds` are those of the run that executed them."""
    tools = {name: version(name) for name in ("ehr-ensembles", "jupyter-book", "papermill")}
    return {
        "format": FORMAT,
        "parameters": recorded_parameters(parameters),
        "seeds": {"seed": parameters.seed, "simulated_seed": parameters.simulated_seed},
        "versions": {"python": platform.python_version(), **tools, **library_versions()},
        "commit": _commit(),
        "code": code_fingerprint(),
        "data_fingerprint": dict(fingerprints),
        "timings": {name: round(value, 1) for name, value in seconds.items()},
        "reused": list(reused),
    }


def data_fingerprint(records: Records) -> str:
    tables = (records.events, records.patients, records.coverage, records.stays, records.outcomes, records.labels)
    return digest(tables)


def code_fingerprint() -> str:
    """A digest of the notebooks and of the library code that they run."""
    scripts = [script(name) for name in NOTEBOOKS]
    modules = [path for path in PACKAGE.rglob("*.py") if not {"runner", "_book"} & set(path.relative_to(PACKAGE).parts)]
    return digest((sources_digest(modules), [path.read_text("utf-8") for path in scripts]))


def _commit() -> str | None:
    if (ROOT / ".git").exists():
        try:
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip() or None
        except FileNotFoundError:
            return None
    origin = json.loads(distribution("ehr-ensembles").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
