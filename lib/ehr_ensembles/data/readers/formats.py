"""The kinds of file that are read, and what to say of those that are not."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from backports import zstd

from ehr_ensembles.errors import DataError

TEXT = (".csv", ".tsv", ".txt")
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
STATISTICAL = (".sas7bdat", ".xpt", ".dta", ".sav", ".zsav")
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, BadZipFile)
SAVE_IT = "Save it as CSV or Parquet"
FHIR = "JSON. If it is FHIR, convert it first: to MEDS with fhir2meds, or to OMOP with FhirToCdm. Otherwise"
OTHER_FORMATS = {
    ".xls": "a workbook of Excel 97-2003.",
    ".ods": "an OpenDocument spreadsheet.",
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R file."),
    **dict.fromkeys([".json", ".ndjson", ".jsonl"], FHIR),
    **dict.fromkeys([".db", ".sqlite", ".sqlite3", ".duckdb", ".mdb", ".accdb"], "a database."),
    **dict.fromkeys([".feather", ".arrow"], "an Arrow file."),
    **dict.fromkeys([".7z", ".rar", ".tar", ".tgz"], "an archive."),
    ".pdf": "a PDF document.",
    ".xml": "an XML document.",
}
# How files begin that are sometimes given the name of a text table.
SIGNATURES = {
    b"PK\x03\x04": "a workbook or a zip archive, and needs the ending .xlsx or .zip. Otherwise",
    b"PAR1": "a Parquet file, and needs the ending .parquet. Otherwise",
    b"\x1f\x8b": "compressed, and needs the ending .gz. Otherwise",
    b"\xd0\xcf\x11\xe0": OTHER_FORMATS[".xls"],
    b"%PDF": OTHER_FORMATS[".pdf"],
    b"SQLite format": OTHER_FORMATS[".db"],
    b"<?xml": OTHER_FORMATS[".xml"],
    b'{"': FHIR,
}


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = ZipFile(file)
    members = [info for info in archive.infolist() if not info.is_dir() and not info.filename.startswith("__MACOSX")]
    names = [info.filename for info in members]
    if len(members) != 1 or Path(names[0]).suffix.lower() not in TEXT or members[0].flag_bits & 1:
        raise DataError(
            f"{Path(file.name).name} holds {', '.join(names[:10]) or 'nothing'}. A zip file is read only if it holds "
            "one text table, without a password: unpack it."
        )
    return archive.open(members[0])


UNPACK: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _only_member,
}


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """An open file's bytes, less the compression that its name states."""
    unpack = UNPACK.get(Path(file.name).suffix.lower())
    return unpack(file) if unpack else file


def is_table(path: Path) -> bool:
    suffix = path.suffix.lower()
    is_packed_text = suffix in UNPACK and Path(path.stem).suffix.lower() in TEXT
    return path.is_file() and (is_packed_text or suffix in TEXT + PARQUET + WORKBOOKS + STATISTICAL)


def check_is_text(path: Path) -> None:
    """Refuse a file that is of no format that is read, and say what it is."""
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower() if suffix in UNPACK else suffix
    what = OTHER_FORMATS.get(inner)
    if inner in PARQUET + WORKBOOKS + STATISTICAL:
        what = f"a compressed {inner} file. Unpack it. Otherwise"
    with path.open("rb") as file:
        start = b"" if suffix in UNPACK else file.read(20)
    what = what or next((name for signature, name in SIGNATURES.items() if start.startswith(signature)), None)
    if what:
        raise DataError(f"{path.name} is {what} {SAVE_IT if what.endswith('.') else SAVE_IT[0].lower() + SAVE_IT[1:]}.")
