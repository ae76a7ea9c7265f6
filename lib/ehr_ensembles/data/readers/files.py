"""Finding table files, and checking them before they are opened."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ehr_ensembles.data.readers.formats import DAMAGED, is_table, unpacked
from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.settings.reading import ReadOptions

BLOCK_BYTES = 2**23


def check_files(files: Sequence[Path], options: ReadOptions) -> None:
    """Refuse files that are missing or too large, before any is read."""
    for path in files:
        if not path.is_file():
            beside = [other.name for other in path.parent.glob("*")]
            raise DataError(f"There is no file {path}.{did_you_mean(path.name, beside)} Correct its name.")
        if not os.access(path, os.R_OK):
            raise DataError(f"You may not read {path}. Ask its owner for permission.")
    gigabytes = sum(path.stat().st_size for path in files) / 1e9
    if options.max_gigabytes and gigabytes > options.max_gigabytes:
        largest = max(files, key=os.path.getsize).name
        raise DataError(
            f"The input has {gigabytes:,.3g} GB (its largest file is {largest}), and the limit is "
            f"{options.max_gigabytes:g} GB. Export fewer patients, or raise `max_gigabytes`."
        )


def skim(path: Path) -> Iterator[tuple[int, int, float]]:
    """Pass quickly over a text file, giving the lines and unpacked bytes so far, and the share of the file."""
    lines = 0
    # A damaged file is for the reader to refuse.
    with path.open("rb") as file, suppress(*DAMAGED):
        content = unpacked(file)
        while block := content.read(BLOCK_BYTES):
            lines += block.count(b"\n") or block.count(b"\r")
            yield lines, content.tell(), file.tell() / path.stat().st_size


def lines_past(most: int, path: Path) -> int | None:
    """A count above `most` that a text file's lines reach, if any. A file that starts well below it is trusted."""
    for lines, _, share in skim(path):
        if lines > most:
            return lines
        if lines / share < 0.8 * most:
            break
    return None


def tables_under(folder: Path) -> list[Path]:
    """The table files below a folder, without the hidden files and markers that exporters leave."""
    return sorted(
        path
        for path in folder.rglob("*")
        if is_table(path) and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )
