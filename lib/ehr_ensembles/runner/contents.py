"""The book's sources, and which notebooks there are."""

from collections.abc import Sequence
from pathlib import Path

import jupytext
from nbformat import NotebookNode

from ehr_ensembles.compute.digests import PACKAGE
from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.parameters import Part

# A wheel carries its own copy; otherwise we run from a checkout.
ROOT = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parent.parent
EDITION = ROOT / "book" / "chapters"

NOTEBOOKS: dict[str, Part | None] = {
    "strategy_comparison": "detection",
    "tree_diversity": "detection",
    "pool_size": "detection",
    "ecnn_features": "prediction",
    "rf_baseline": "prediction",
    "better_forests": "detection",
    "better_panels": "prediction",
    "clinical_use": "prediction",
    "primer_spaces": None,
    "primer_entropy": None,
    "printed_table": None,
    "pitfalls": None,
}
"""Each notebook in order of execution, with the study that it needs from the source."""
PARTS = {
    "part1": ["strategy_comparison", "tree_diversity", "pool_size"],
    "part2": ["ecnn_features", "rf_baseline"],
    "part3": ["better_forests", "better_panels", "clinical_use"],
}


def choose(only: Sequence[str]) -> list[str]:
    """The notebooks that `--only` names, singly or by part; all of them without it."""
    known = [*NOTEBOOKS, *PARTS]
    for name in only:
        if name not in known:
            raise DataError(f"--only {name}: choose from {', '.join(known)}.{did_you_mean(name, known)}")
    wanted = {notebook for name in only for notebook in PARTS.get(name, [name])}
    return [name for name in NOTEBOOKS if name in wanted or not only]


def script(name: str) -> Path:
    return ROOT / "notebooks" / f"{name}.py"


def read_notebook(name: str) -> NotebookNode:
    """The notebook that a percent script stands for. The script is the source, and never the other way."""
    notebook = jupytext.read(script(name))
    notebook.metadata.jupytext = {"formats": "ipynb,py:percent"}
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata.pop("lines_to_next_cell", None)
    return notebook
