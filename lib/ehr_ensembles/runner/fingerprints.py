"""Digests of the code behind each part of the edition, so that a change makes stale only what it touches."""

import ast
from collections.abc import Sequence
from typing import Any

from ehr_ensembles import home_of
from ehr_ensembles.compute.digests import digest
from ehr_ensembles.compute.sources import files_of, sources_digest
from ehr_ensembles.runner.contents import read_notebook
from ehr_ensembles.runner.protocol import TRIAL_PROFILE, settings_of
from ehr_ensembles.settings import resolve

# A notebook reaches these through its `Chapter`, and the open sources by name.
LOADING = ["ehr_ensembles.data.sources", "ehr_ensembles.data.open", "ehr_ensembles.settings"]


def of_chapter(name: str) -> str:
    """A notebook's text and settings, and the modules of the library that its imports lead to."""
    cells = read_notebook(name).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    text = [(cell.source, cell.metadata.get("tags", [])) for cell in cells]
    return digest((text, _surroundings(_imported(code), settings_of(name))))


def of_verdicts(names: Sequence[str]) -> str:
    """Only what can move a verdict of these notebooks: not their prose or exercises, nor how results are shown."""
    cells = [cell for name in names for cell in read_notebook(name).cells if cell.cell_type == "code"]
    code = [cell.source for cell in cells if not {"solution", "measure"} & set(cell.metadata.get("tags", []))]
    modules = [module for module in _imported(code) if not module.startswith("ehr_ensembles.report.")]
    uncommented = [ast.unparse(ast.parse(source)) for source in code]
    return digest((uncommented, _surroundings(modules, {"profile": TRIAL_PROFILE})))


def _surroundings(modules: Sequence[str], settings: dict[str, Any]) -> tuple[str, str]:
    """The library's code, and the settings in use. A change to another profile changes neither."""
    code = sources_digest(files_of([*modules, *LOADING]), without=files_of(["ehr_ensembles.settings.profiles"]))
    return code, resolve(**settings).model_dump_json()


def _imported(code: Sequence[str]) -> list[str]:
    """The modules that hold the public names which these cells import."""
    imports = [node for source in code for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    return [home_of(alias.name) for node in imports if node.module == "ehr_ensembles" for alias in node.names]
