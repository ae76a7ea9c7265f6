"""Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ehr_ensembles.data.readers.batch import Batch, batch_of, headings_of
from ehr_ensembles.data.readers.header import Wanted
from ehr_ensembles.data.readers.limits import PER_ROW_GROUP_BYTE, check_fits, free_memory
from ehr_ensembles.errors import DataError

ROWS_PER_BATCH = 500_000
BYTES_PER_BATCH = 2**24


@contextmanager
def open_parquet(path: Path, read_dictionary: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, coerce_int96_timestamp_unit="us", read_dictionary=read_dictionary) as file:
            yield file
    except MemoryError:  # Arrow's own is an ArrowException too, but no fault of the file
        raise
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path.name} is not a Parquet table of plain columns ({error}). Export it again.") from None


def read_parquet(path: Path, wanted: Wanted) -> Iterator[Batch]:
    with open_parquet(path) as file:
        header = file.schema_arrow.names
        positions = wanted.locate(header, path.name)
        columns = list({header[at] for at in positions.values()})
        rows_per_batch, repeated = _plan(file.metadata, columns, path.name)
    yield batch_of([], [], header, positions, {})
    rows_read = 0
    with open_parquet(path, read_dictionary=repeated) as file:
        for part in _in_small_parts(file.iter_batches(rows_per_batch, columns=columns)):
            yield typed_batch(part, rows_read + 1, header, positions, wanted, path.name)
            rows_read += len(part)


def typed_batch(
    part: pa.RecordBatch, first_row: int, header: Sequence[str], positions: Mapping[str, int], wanted: Wanted, file: str
) -> Batch:
    """Columns that have types, as the text and timestamps that the rest of the reader takes."""
    cells = {}
    for name, at in positions.items():
        values = part[header[at]]
        kind = wanted.columns[name].kind
        if kind in ("id", "code") and pa.types.is_floating(values.type):
            values = _whole_numbers(values, f"{file}, column {header[at]!r}")
        is_time = kind in ("time", "moment", "birth") and pa.types.is_timestamp(values.type)
        cells[name] = values if is_time else values.cast(pa.large_string()).fill_null("")
    return Batch(cells, np.arange(len(part)) + first_row, headings_of(header, positions))


def _plan(metadata: pq.FileMetaData, columns: list[str], file: str) -> tuple[int, list[str]]:
    """How many rows to unpack at a time, and the columns that store each repeated text only once."""
    largest_group = 0
    bytes_per_row = 1.0
    encodings: dict[str, set[str]] = {name: set() for name in columns}
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = [chunk for chunk in map(group.column, range(group.num_columns)) if chunk.path_in_schema in columns]
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        largest_group = max(largest_group, size)
        bytes_per_row = max(bytes_per_row, size / max(group.num_rows, 1))
        for chunk in chunks:
            if chunk.physical_type == "BYTE_ARRAY":
                encodings[chunk.path_in_schema].update(chunk.encodings)
    check_fits(largest_group * PER_ROW_GROUP_BYTE, free_memory(), f"{file}, once unpacked,")
    # Arrow cannot read the delta encodings as a dictionary.
    repeated = [name for name, used in encodings.items() if "DICTIONARY" in str(used) and "DELTA" not in str(used)]
    return min(int(BYTES_PER_BATCH / bytes_per_row) + 1, ROWS_PER_BATCH), repeated


def _in_small_parts(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Cut batches by their size once written out: one long text, stored once, may stand in every row."""
    for batch in batches:
        sizes = np.zeros(len(batch), np.int64)
        for column in batch.columns:
            if pa.types.is_dictionary(column.type):
                lengths = pc.binary_length(column.dictionary.cast(pa.large_string()))
                sizes += lengths.take(column.indices).fill_null(0).to_numpy()
        part_of_row = sizes.cumsum() // BYTES_PER_BATCH
        starts = np.flatnonzero(np.diff(part_of_row, prepend=-1))
        for first, last in pairwise([*starts, len(batch)]):
            yield batch[first:last]


def _whole_numbers(values: pa.Array, place: str) -> pa.Array:
    """Whole numbers with gaps are often saved as floats. Any other float has lost part of its spelling."""
    values = pc.if_else(pc.is_nan(values), None, values)
    exact = 2.0 ** (53 if values.type == pa.float64() else 24)
    if pc.any(pc.or_(pc.not_equal(values, pc.floor(values)), pc.greater(pc.abs(values), exact))).as_py():
        raise DataError(
            f"{place}: ids or codes are stored as floating-point numbers, which lose digits and zeros. "
            "Export the column as text."
        )
    return values.cast(pa.int64())
