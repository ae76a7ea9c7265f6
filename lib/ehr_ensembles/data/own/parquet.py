"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ehr_ensembles.data.own.batch import Batch, batch_of, headings_of
from ehr_ensembles.data.own.header import Wanted
from ehr_ensembles.errors import DataError

ROWS_PER_BATCH = 500_000


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path.name} is not a Parquet table of plain columns ({error}). Export it again.") from None


def read_parquet(path: Path, wanted: Wanted) -> Iterator[Batch]:
    with open_parquet(path) as file:
        header = file.schema_arrow.names
        positions = wanted.locate(header, path.name)
        yield batch_of([], [], header, positions, {})
        rows_read = 0
        for part in file.iter_batches(ROWS_PER_BATCH, columns=list({header[at] for at in positions.values()})):
            cells = {}
            for name, at in positions.items():
                values, kind = part[header[at]], wanted.columns[name].kind
                if kind in ("id", "code") and pa.types.is_floating(values.type):
                    values = _whole_numbers(values, f"{path.name}, column {header[at]!r}")
                is_time = kind in ("time", "birth") and pa.types.is_timestamp(values.type)
                cells[name] = values if is_time else values.cast(pa.large_string()).fill_null("")
            yield Batch(cells, np.arange(1, len(part) + 1) + rows_read, headings_of(header, positions))
            rows_read += len(part)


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
