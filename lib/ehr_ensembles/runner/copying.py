"""Copying the book's sources out of an installation that may be read-only."""

import shutil
from pathlib import Path


def copy_writable(source: Path, target: Path, without: str = "") -> None:
    """Copy a folder's files, less the subfolder `without`. `shutil.copytree` would copy its folders' modes too."""
    for path in source.rglob("*"):
        name = path.relative_to(source)
        if path.is_file() and name.parts[0] != without:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target / name)
