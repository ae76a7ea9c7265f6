"""One file of any format becomes a table of clean text and times, and every row left out is counted."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ehr_ensembles.data.own.batch import Batch
from ehr_ensembles.data.own.categories import recoded
from ehr_ensembles.data.own.delimited import read_delimited
from ehr_ensembles.data.own.header import Wanted
from ehr_ensembles.data.own.parquet import open_parquet, read_parquet
from ehr_ensembles.data.own.times import TimeColumn, with_clock
from ehr_ensembles.data.own.workbook import read_workbook
from ehr_ensembles.data.records import SetAside
from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.read_options import ReadOptions, TableFile

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
OTHER_FORMATS = (".xls", ".ods", ".zip", ".sas7bdat", ".dta", ".sav", ".rds", ".json", ".feather", ".db")
ROWS_LISTED = 20
PADDING = " \t\n\r\x00\xa0\u200b\u202f\u3000\ufeff"
NO_CODE = ["", "NULL", "null", "\\N", "NaN", "nan", "<NA>", "#N/A", "#REF!", "#VALUE!", "#NAME?"]
# As a code, NA is sodium.
NO_VALUE = [*NO_CODE, "NA", "N/A", "n/a", "None"]
ROUNDED_NUMBER = r"\d([.,]\d+)?E\+\d\d"


@dataclass
class Reading:
    """What the files of one source share: the options, and the tally of rows."""

    options: ReadOptions
    folder: Path
    set_aside: list[SetAside] = field(default_factory=list)
    rows_read: int = 0
    time_columns: list[TimeColumn] = field(default_factory=list)

    def count(self, file: str, cause: str, rows: Sequence[int] | np.ndarray) -> None:
        if len(rows):
            self.set_aside.append(SetAside(file, cause, len(rows), tuple(map(int, rows[:ROWS_LISTED]))))


@dataclass
class Table:
    """Rows of one file, indexed by row number. Text is categorical, and blanks are missing."""

    file: str
    rows: pd.DataFrame
    reading: Reading

    def set_aside(self, which: pd.Series | np.ndarray, cause: str) -> None:
        which = np.asarray(which)
        if which.any():
            self.reading.count(self.file, cause, self.rows.index.to_numpy()[which])
            self.rows = self.rows[~which]

    def take(self, which: pd.Series) -> "Table":
        """Move some rows to a table of their own."""
        taken = Table(self.file, self.rows[which], self.reading)
        if len(taken.rows):
            self.rows = self.rows[~which]
        return taken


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


def read_table(reading: Reading, saved: TableFile, wanted: Wanted, *, exact_times: bool = True) -> Table:
    """Read the wanted columns. Without `exact_times`, a few rows with unreadable times are set aside."""
    path, options = reading.folder / saved.file, reading.options
    check_files([path], options)
    file = str(path.relative_to(reading.folder)) if path.is_relative_to(reading.folder) else path.name
    texts: dict[str, list[pa.Array]] = {}
    times: dict[str, TimeColumn] = {}
    numbers, broken = [], dict[str, list[int]]()
    for batch in _batches(path, saved, wanted, reading):
        reading.rows_read += len(batch.rows)
        _check_rows(reading.rows_read, file, options)
        numbers.append(batch.rows.astype(np.uint32))
        for cause, rows in batch.broken.items():
            broken.setdefault(cause, []).extend(rows)
        for name, values in batch.cells.items():
            kind = wanted.columns[name].kind
            if kind in ("time", "birth"):
                if "time_of_day" in batch.cells:
                    values = with_clock(values, batch.cells["time_of_day"])
                order, pattern = (
                    saved.date_order or options.date_order,
                    saved.time_format or options.time_format,
                )
                column = TimeColumn(
                    file, batch.headings[name], order, pattern, options.time_zone, kind == "birth"
                )
                times.setdefault(name, column).add(values, batch.rows)
            elif kind != "clock":
                values = values.cast(pa.large_string())
                texts.setdefault(name, []).append(values if kind == "note" else values.dictionary_encode())
    for cause, rows in broken.items():
        reading.count(file, cause, rows)

    index = pd.Index(np.concatenate(numbers))
    if broken and len(index) == 0:
        cause, rows = next(iter(broken.items()))
        raise DataError(f"{file}: no row fits the header; row {rows[0]} has {cause}. Export it again as CSV.")
    table = Table(file, pd.DataFrame(index=index), reading)
    for name in list(texts):
        place = f"{file}, column {batch.headings[name]!r}"
        table.rows[name] = _text_column(texts.pop(name), index, wanted.columns[name].kind, place)
    # Exports that were joined end to end repeat their header.
    repeats = [(table.rows[name] == batch.headings[name]).to_numpy() for name in list(table.rows)[:2]]
    is_header, bad_time = np.logical_and.reduce(repeats), np.zeros(len(index), bool)
    for name, column in times.items():
        table.rows[name], unreadable = column.finish()
        unreadable &= ~is_header
        allowed = max(2, len(index) // 20) if not exact_times and table.rows[name].notna().any() else 0
        if unreadable.sum() > allowed:
            raise column.refusal(unreadable.sum())
        bad_time |= unreadable
    pa.default_memory_pool().release_unused()
    reading.time_columns += times.values()
    _check_zones(reading)
    table.set_aside(is_header, "a repeat of the header")
    table.set_aside(bad_time[~is_header], "a time that cannot be read")
    if "patient_id" in table.rows:
        table.set_aside(table.rows["patient_id"].isna(), "no patient id")
    return table


def _batches(path: Path, saved: TableFile, wanted: Wanted, reading: Reading) -> Iterator[Batch]:
    suffix = path.suffix.lower()
    if suffix in OTHER_FORMATS:
        raise DataError(f"{path.name}: {suffix} files are not read. Save it as CSV, Parquet or .xlsx.")
    if suffix in WORKBOOKS:
        return read_workbook(path, wanted, saved.sheet)
    if suffix in PARQUET:
        with open_parquet(path) as file:
            _check_rows(reading.rows_read + file.metadata.num_rows, path.name, reading.options)
        return read_parquet(path, wanted)
    return read_delimited(path, wanted, saved.encoding or reading.options.encoding)


def _check_rows(count: int, file: str, options: ReadOptions) -> None:
    if count > options.max_rows:
        raise DataError(
            f"{file} takes the input past the limit of {options.max_rows:,} rows. "
            "Export fewer patients, or raise `max_rows`."
        )


def _check_zones(reading: Reading) -> None:
    zoned = [column for column in reading.time_columns if column.has_offsets]
    local = [column for column in reading.time_columns if column.has_local_clocks]
    if zoned and local and reading.options.time_zone is None:
        raise DataError(
            f"Some times have an offset from UTC ({zoned[0].place}) and some have none ({local[0].place}). "
            "Set `time_zone` to the zone of those without, such as Europe/London."
        )


def _text_column(parts: list[pa.Array], index: pd.Index, kind: str, place: str) -> pd.Series:
    column = pa.chunked_array(parts).to_pandas().set_axis(index)
    if kind == "note":
        return column.mask(column.str.strip(PADDING).isin(NO_VALUE))
    if kind == "verbatim":
        return recoded(column, lambda values: values.mask(values == ""))
    column = recoded(column, lambda values: tidy(values, NO_CODE if kind == "code" else NO_VALUE))
    if kind in ("id", "code"):
        names = column.cat.categories
        if len(rounded := names[names.str.fullmatch(ROUNDED_NUMBER)]):
            raise DataError(
                f"{place}, row {(column == rounded[0]).idxmax()}: a spreadsheet has rounded a value to "
                f"{rounded[0]}, so different values may have merged. Export the column again as text."
            )
    return column


def tidy(values: pd.Series, blanks: Sequence[str] = NO_CODE) -> pd.Series:
    """Text without padding, with one spelling of each accent, and missing where it is blank."""
    values = values.str.strip(PADDING).str.replace("\xa0", " ").str.normalize("NFC")
    return values.mask(values.isin(blanks))


def keywords(values: pd.Series) -> pd.Series:
    """Words such as types and labels, which mean the same however they are typed."""
    return values.str.normalize("NFKC").str.lower().str.strip(" .")


def tables_under(folder: Path) -> list[Path]:
    """The table files below a folder, without the hidden files and markers that exporters leave."""
    return sorted(
        path
        for path in folder.rglob("*")
        if is_table(path) and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )


def is_table(path: Path) -> bool:
    return path.is_file() and bool(re.search(r"\.((csv|tsv|txt)(\.gz)?|parquet|pq|xlsx)$", path.name.lower()))
