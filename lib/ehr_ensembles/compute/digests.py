"""Digests of data and of code: what makes two computations the same."""

import ast
import dataclasses
import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse

PACKAGE = Path(__file__).parent.parent
NUMERICAL_LIBRARIES = (
    "abess", "gensim", "lightgbm", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "torch",
)  # fmt: skip


def digest(value: Any) -> str:
    """A digest of content alone: equal values give one digest in any process."""
    total = hashlib.sha256()
    for piece in _pieces(value):
        total.update(piece)
    return total.hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif sparse.issparse(value):
        rows = value.tocsr()
        yield from _pieces((rows.shape, rows.indptr, rows.indices, rows.data))
    elif isinstance(value, pd.DataFrame):
        yield from _pieces((list(value.columns), pd.util.hash_pandas_object(value).to_numpy()))
    elif inspect.isclass(value) or inspect.isfunction(value):
        yield code_digest(value).encode()
    elif hasattr(value, "get_params"):
        yield from _pieces((type(value), value.get_params(deep=False)))
    elif dataclasses.is_dataclass(value):
        yield from _pieces({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    elif isinstance(value, dict | list | tuple):
        yield f"[{len(value)}".encode()
        for item in value.items() if isinstance(value, dict) else value:
            yield from _pieces(item)
    elif value is None or isinstance(value, str | int | float | np.generic | Path):
        yield f"{value!r},".encode()
    else:
        raise TypeError(f"Cannot digest a {type(value).__name__}.")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERICAL_LIBRARIES}


def code_digest(function: Callable[..., Any]) -> str:
    """A digest of a function's module, all of this package that it imports, and the numerical libraries."""
    if function.__module__ == "__main__":  # defined in a notebook, so it has no file
        code = cloudpickle.dumps(function).hex()
    else:
        code = sources_digest([Path(inspect.getfile(function))])
    return digest((function.__qualname__, code, library_versions()))


def sources_digest(modules: Iterable[Path]) -> str:
    """A digest of `modules` and what they import of this package, less comments and docstrings."""
    return digest(sorted(_parse(path.read_text("utf-8"))[0] for path in imported_by(modules)))


def imported_by(modules: Iterable[Path]) -> set[Path]:
    """`modules` and, transitively, the modules of this package that they import."""
    found, waiting = set(), list(modules)
    while waiting:
        path = waiting.pop()
        if path not in found and path.is_file():
            found.add(path)
            for name in _parse(path.read_text("utf-8"))[1]:
                stem = PACKAGE.joinpath(*name.split(".")[1:])
                waiting += [stem.with_suffix(".py"), stem / "__init__.py"]
    return found


@cache
def _parse(source: str) -> tuple[str, list[str]]:
    tree, names = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.unparse(tree), [name for name in names if name.startswith(f"{PACKAGE.name}.")]
