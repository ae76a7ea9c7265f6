"""Finding table files, and checking them before they are opened."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.read_options import ReadOptions


def check_files(files: Sequence[Path], options: ReadOptions) -> None:
    """Refuse files that are missing or too large, before any is read."""
    for path in files:
        if not path.is_file():
            beside = [other.name for other in path.parent.glob("*")]
            raise DataError(f"There is no file {path}.{did_you_mean(path.name, beside)} Correct its name.")
        if not os.access(path, os.R_OK):
            raise DataError(f"You may not read {path}. Ask its owner for permission.")
    gigabytes = sum(path.stat().st_size for path in files) / 1e9
    if gigabytes > options.max_gigabytes:
        largest = max(files, key=os.path.getsize).name
        raise DataError(
            f"The input has {gigabytes:,.3g} GB (its largest file is {largest}), and the limit is "
            f"{options.max_gigabytes:g} GB. Export fewer patients, or raise `max_gigabytes`."
        )


def tables_under(folder: Path) -> list[Path]:
    """The table files below a folder, without the hidden files and markers that exporters leave."""
    return sorted(
        path
        for path in folder.rglob("*")
        if is_table(path) and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )


def is_table(path: Path) -> bool:
    return path.is_file() and bool(re.search(r"\.((csv|tsv|txt)(\.gz)?|parquet|pq|xlsx)$", path.name.lower()))
