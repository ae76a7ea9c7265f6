"""Digests of all that a notebook, or the rendering, depends on. Private values go into them: never publish one."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ehr_ensembles.compute.digests import PACKAGE, digest, file_digest
from ehr_ensembles.data.sources import content_of
from ehr_ensembles.runner.contents import EDITION, ROOT, read_notebook
from ehr_ensembles.runner.studies import sources_of
from ehr_ensembles.settings import Parameters
from ehr_ensembles.settings.reading import SOURCE_OPTIONS

WHERE_TO_RUN = {"jobs", "scheduler", "trusted_network"}
"""The parameters that change no result."""


def notebook_inputs(parameters: Parameters, notebooks: Sequence[str]) -> dict[str, str]:
    """A digest for each notebook. It takes the files' bytes as they are, so no source has to be loaded."""
    shared = (_software(), parameters.model_dump_json(exclude_unset=True, exclude=WHERE_TO_RUN))
    data = {}
    for name, (settings, source) in sources_of(parameters, notebooks).items():
        named = _paths_in(settings.model_dump(exclude=set(SOURCE_OPTIONS)))
        data[name] = (content_of(settings, source), [_contents(path) for path in named])
    return {
        name: digest((shared, json.dumps(read_notebook(name)), [data[key] for key in sources_of(parameters, [name])]))
        for name in notebooks
    }


def rendering_inputs(run: Path) -> str:
    """A digest of what `render` reads: the run, the pages and, for the manual's docstrings, the library."""
    record = json.loads((run / "run.json").read_text("utf-8"))
    pages = _contents(ROOT / "book", without=[EDITION])
    settings = [file_digest(ROOT / name) for name in ("_config.yml", "_toc.yml", "CITATION.cff")]
    # No page shows the rest of the record, such as its timings.
    return digest((_software(), pages, settings, _contents(run, without=[run / "run.json"]), record["parameters"]))


def _software() -> tuple[Any, ...]:
    """Python, every installed package and this library. A page also depends on those that only draw it."""
    # An installed package's folder of metadata is named after its version, and listing is faster than parsing.
    installed = sorted({folder.name for place in sys.path for folder in Path(place).glob("*.*-info")})
    return sys.version, installed, _contents(PACKAGE, without=[PACKAGE / "_book"])


def _paths_in(value: Any) -> Iterator[Path]:
    """The label files, code lists and mapping files among some parameters, however deep they lie."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(member)


def _contents(top: Path, without: Sequence[Path] = ()) -> dict[str, str]:
    """The digest of a file, or of each one under a folder. One that cannot be read is for the checks to refuse."""
    return {
        path.relative_to(top).as_posix(): file_digest(path)
        for path in sorted([top, *top.rglob("*")])
        if path.is_file() and os.access(path, os.R_OK)
        if path.parent.name != "__pycache__" and not any(map(path.is_relative_to, without))
    }
