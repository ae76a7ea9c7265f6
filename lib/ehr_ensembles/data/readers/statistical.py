"""SAS, Stata and SPSS files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat

from ehr_ensembles.data.readers.batch import Batch, batch_of
from ehr_ensembles.data.readers.header import Wanted
from ehr_ensembles.data.readers.limits import Budget
from ehr_ensembles.data.readers.parquet import typed_batch
from ehr_ensembles.errors import DataError

READERS = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}


def read_statistical(path: Path, wanted: Wanted, encoding: str, budget: Budget) -> Iterator[Batch]:
    """A value that has a label is read as that label, which is what those programs show."""
    read = getattr(pyreadstat, READERS[path.suffix.lower()])
    options = {} if encoding == "utf-8" else {"encoding": encoding}  # the file states its own
    try:
        _, about = read(path, metadataonly=True, **options)
        header = about.column_names
        positions = wanted.locate(header, path.name)
        budget.expect(about.number_rows or 0, path.name)
        yield batch_of([], [], header, positions, {})
        frame, about = read(path, usecols=list({header[at] for at in positions.values()}), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise DataError(f"{path.name} cannot be read ({error}). Set its `encoding`, or save it as CSV.") from None
    for name, labels in about.variable_value_labels.items():
        if name in frame:
            written = pa.array(frame[name]).cast(pa.string()).to_pandas()
            frame[name] = pd.Series(frame[name].map(labels), dtype="str").fillna(written)
    yield typed_batch(pa.RecordBatch.from_pandas(frame), 1, header, positions, wanted, path.name)
