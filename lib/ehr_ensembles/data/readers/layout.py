"""Which files make up a source, and in which format."""

from dataclasses import dataclass
from pathlib import Path

from ehr_ensembles.data.readers.files import check_files
from ehr_ensembles.data.readers.formats import is_table
from ehr_ensembles.data.readers.meds import Meds
from ehr_ensembles.data.readers.omop import Omop
from ehr_ensembles.errors import DataError, refuse_unused
from ehr_ensembles.settings.reading import EventTable, ReadOptions


@dataclass(frozen=True)
class Layout:
    folder: Path
    standard: Meds | Omop | None
    tables: tuple[EventTable, ...]
    files: list[Path]


def input_files(path: Path, options: ReadOptions) -> list[Path]:
    """Every file that `read` reads. Missing files and too large an input are refused here."""
    return find_layout(path, options).files


def find_layout(path: Path, options: ReadOptions) -> Layout:
    path = path.absolute()
    folder = path if path.is_dir() else path.parent
    tables = options.tables
    standard = None
    if not path.is_dir():
        if path.resolve() not in [(folder / table.file).resolve() for table in tables]:
            tables = (EventTable(file=path, sheet=options.sheet, where=options.where), *tables)
    elif all(table.outcomes_only for table in tables):
        standard = Omop.find(folder) or Meds.find(folder)
        if standard is None:
            held = ", ".join([file.name for file in sorted(folder.iterdir()) if is_table(file)][:10])
            raise DataError(
                f"{path} is neither a MEDS folder (with Parquet files under data/) nor an OMOP folder (with "
                f"person, condition_occurrence and so on); it holds {held or 'no tables'}. Give the path of "
                "an event table, or list the event tables under `tables`."
            )
    if not isinstance(standard, Omop):
        refuse_unused(options.given("omop_codes"), "the source is no OMOP folder")
    elif not tables:
        refuse_unused(options.given("columns"), "OMOP names its own columns")
    if standard and not tables:
        refuse_unused(options.given("code_separator"), "MEDS and OMOP have one code a row")
    if path.is_dir() or tables == options.tables:
        refuse_unused(options.given("sheet", "where"), "each of `tables` takes its own")
    beside = (*tables, options.episode_table, *options.dictionary_table, options.patient_table)
    files = (standard.files if standard else []) + [folder / table.file for table in beside if table]
    files = list(dict.fromkeys(files))
    check_files(files, options)
    return Layout(folder, standard, tables, files)
