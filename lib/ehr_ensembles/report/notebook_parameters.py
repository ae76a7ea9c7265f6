"""The parameters that a notebook was given: by its own first cell, and by papermill."""

import ast
import inspect
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from ehr_ensembles.settings import PROFILES, Parameters, resolve

INJECTED = "# Parameters\n"  # how papermill begins its cell
BY_PROFILE = {name for profile in PROFILES.values() for name in profile}
MARKS = {"profile", "data", "params"}


def notebook_parameters(namespace: Mapping[str, Any]) -> tuple[Parameters, list[str]]:
    """The checked parameters, and the names that the notebook's own cell lists.

    They are read from the cells and not from the variables, where a misspelt parameter and a student's own
    variable look the same. A value of the notebook's cell that is the default does not override a file's.
    """
    listed: dict[str, Any] = {}
    injected: dict[str, Any] = {}
    for cell in namespace.get("In", []):
        if cell.startswith(INJECTED):
            injected |= _values(cell, namespace)
        elif set(assigned_in(cell)) >= MARKS:
            listed = _values(cell, namespace)
            injected = {}
    if not listed:  # a plain script, which runs only once
        early = takewhile(lambda name: name != "open_chapter", namespace)
        listed = {name: namespace[name] for name in early if not name.startswith("_") and name not in ("In", "Out")}
    listed = {name: value for name, value in listed.items() if not (callable(value) or inspect.ismodule(value))}
    changed = {name: value for name, value in listed.items() if not _is_default(name, value)}
    return resolve(**changed | injected), [name for name in listed if name in Parameters.model_fields]


def _is_default(name: str, value: Any) -> bool:
    field = Parameters.model_fields.get(name)
    return field is not None and name not in BY_PROFILE and bool(value == field.default)


def assigned_in(cell: str) -> list[str]:
    try:
        statements = ast.parse(cell).body
    except SyntaxError:
        return []
    targets = [target for statement in statements if isinstance(statement, ast.Assign) for target in statement.targets]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _values(cell: str, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Run again apart, since a name such as `data` may have been given to something else by now."""
    scope = dict(namespace)
    exec(cell, scope)
    return {name: scope[name] for name in assigned_in(cell) if not name.startswith("_")}
