"""What each file format hands over: batches of raw cells, with their row numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Batch:
    cells: Mapping[str, pa.Array]
    rows: np.ndarray
    headings: Mapping[str, str]
    """What the file calls each wanted column."""
    broken: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Row numbers, by cause, of rows that could not be split into the header's columns."""


def batch_of(
    records: Sequence[Sequence[str]],
    rows: Sequence[int],
    header: Sequence[str],
    positions: Mapping[str, int],
    broken: Mapping[str, Sequence[int]],
) -> Batch:
    cells = {
        name: pa.array([record[at] for record in records], pa.string()) for name, at in positions.items()
    }
    return Batch(cells, np.array(rows, np.int64), headings_of(header, positions), broken)


def headings_of(header: Sequence[str], positions: Mapping[str, int]) -> dict[str, str]:
    return {name: header[at].strip() for name, at in positions.items()}
