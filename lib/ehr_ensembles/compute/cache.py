"""Results on disk, keyed by data content, parameters and code. They derive from patients: keep them private."""

import inspect
import os
import pickle
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from ehr_ensembles.compute.digests import PACKAGE, code_digest, digest, imported_by

Result = TypeVar("Result")
MISSING: Any = object()
_IMPORTED_AT = time.time()


def cache_root() -> Path:
    return Path(os.environ.get("EHR_ENSEMBLES_CACHE") or platformdirs.user_cache_dir("ehr-ensembles")).resolve()


def private_folder(name: str) -> Path:
    """A folder of the cache that only this user can enter."""
    cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = cache_root() / name
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    return folder


class Shelf:
    """The stored results of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.code = code_digest(function)
        self.folder = private_folder("results")
        # After an edit, a running kernel may hold the old code or the new: trust neither with the cache.
        sources = imported_by([Path(inspect.getfile(function)), *(PACKAGE / "models").glob("*.py")])
        self.usable = not any(_IMPORTED_AT < path.stat().st_mtime <= time.time() for path in sources)

    def key(self, arguments: Any) -> str:
        return digest((self.code, arguments))

    def get(self, key: str) -> Any:
        path = self.folder / key
        if not (self.usable and path.exists()):
            return MISSING
        try:
            with path.open("rb") as file:
                return pickle.load(file)
        except (EOFError, pickle.UnpicklingError):  # cut short by a power failure
            return MISSING

    def put(self, key: str, result: Any) -> None:
        if self.usable:
            # Renaming is atomic, so neither a killed run nor a second one meets half an entry.
            with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".partial", delete=False) as file:
                pickle.dump(result, file, protocol=5)
            os.replace(file.name, self.folder / key)


def cached(function: Callable[..., Result], *arguments: Any, key: Any = None) -> Result:
    """`function(*arguments)`, computed once. `key` stands for the arguments where they only name the data."""
    shelf = Shelf(function)
    name = shelf.key(arguments if key is None else key)
    result = shelf.get(name)
    if result is MISSING:
        result = function(*arguments)
        shelf.put(name, result)
    return result
