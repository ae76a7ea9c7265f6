"""What each file format hands over: batches of raw cells, with their row numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class Batch:
    cells: Mapping[str, pa.Array]
    rows: np.ndarray
    headings: Mapping[str, str]
    """What the file calls each wanted column."""
    broken: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Row numbers, by cause, of rows that could not be split into the header's columns."""

    def with_any(self, name: str, values: Sequence[str]) -> "Batch":
        """Only the rows that have one of `values` in a column."""
        return self.only(pc.is_in(pc.utf8_trim_whitespace(self.cells[name]), pa.array(values, pa.string())))

    def only(self, keep: pa.Array) -> "Batch":
        cells = {name: column.filter(keep) for name, column in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[keep.to_numpy(zero_copy_only=False)])


def batch_of(
    records: Sequence[Sequence[str]],
    rows: Sequence[int],
    header: Sequence[str],
    positions: Mapping[str, int],
    broken: Mapping[str, Sequence[int]],
) -> Batch:
    cells = {name: pa.array([record[at] for record in records], pa.string()) for name, at in positions.items()}
    return Batch(cells, np.array(rows, np.int64), headings_of(header, positions), broken)


def joined(batches: Sequence[Batch]) -> Batch:
    cells = {name: pa.concat_arrays([batch.cells[name] for batch in batches]) for name in batches[0].cells}
    causes = dict.fromkeys(cause for batch in batches for cause in batch.broken)
    broken = {cause: [row for batch in batches for row in batch.broken.get(cause, ())] for cause in causes}
    return Batch(cells, np.concatenate([batch.rows for batch in batches]), batches[0].headings, broken)


def headings_of(header: Sequence[str], positions: Mapping[str, int]) -> dict[str, str]:
    return {name: header[at].strip() for name, at in positions.items()}
