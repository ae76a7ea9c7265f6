"""Notebooks written from the percent scripts: the paired copies, and copies for students."""

from pathlib import Path

import nbformat

from ehr_ensembles.runner.contents import NOTEBOOKS, read_notebook, script
from ehr_ensembles.runner.publish import publish
from ehr_ensembles.runner.staging import staging


def write_pairs() -> None:
    for name in NOTEBOOKS:
        nbformat.write(read_notebook(name), script(name).with_suffix(".ipynb"))


def write_for_students(out: Path) -> None:
    """Every notebook with empty cells for its solutions. A student's edited copy is never overwritten."""
    with staging() as scratch:
        for name in NOTEBOOKS:
            notebook = read_notebook(name)
            del notebook.metadata["jupytext"]
            for cell in notebook.cells:
                if "solution" in cell.metadata.get("tags", []):
                    cell.source = "# Your answer"
                    cell.metadata = nbformat.NotebookNode()
            nbformat.write(notebook, scratch / f"{name}.ipynb")
        publish(scratch, out)
