"""Reading all the files of a source."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

from ehr_ensembles.data.own.events import read_event_table
from ehr_ensembles.data.own.layout import find_layout
from ehr_ensembles.data.own.parts import Parts
from ehr_ensembles.data.own.side_tables import read_dictionary, read_episodes, read_patients
from ehr_ensembles.data.own.table import Reading, Table
from ehr_ensembles.data.records import Records
from ehr_ensembles.errors import DataError
from ehr_ensembles.read_options import EventTable, ReadOptions


def read(path: Path, options: ReadOptions) -> Records:
    """Read an event table, a MEDS or OMOP folder, or the folder that holds `options.tables`."""
    layout = find_layout(path, options)
    parts = Parts(Reading(options, layout.folder))
    if layout.standard:
        layout.standard.read(parts)
    # The files of a standard are written by one program, so their ids count as one file's.
    events = [replace(table, file=path.name) for table in parts.events + parts.notes]
    files = [read_event_table(parts, saved, _option_of(saved, options)) for saved in layout.tables]
    events += [table for table, saved in zip(files, layout.tables, strict=True) if not saved.outcomes_only]
    beside = [table for table, saved in zip(files, layout.tables, strict=True) if saved.outcomes_only]
    if options.episode_table:
        beside.append(read_episodes(parts, options.episode_table))
    if options.dictionary_table:
        read_dictionary(parts, options.dictionary_table)
    if options.patient_table:
        beside.append(read_patients(parts, options.patient_table))
    for column in ("patient_id", "episode_id"):
        _check_spelling(_ids_by_file(events + beside, column), column)
    _check_overlap(_ids_by_file(events, "patient_id"), _ids_by_file(beside, "patient_id"))
    return parts.records(path.name)


def _option_of(table: EventTable, options: ReadOptions) -> str:
    return "tables: columns" if table in options.tables else "columns"


def _check_spelling(ids: dict[str, set[str]], column: str) -> None:
    """Refuse files that spell one id differently, which would split patients or lose their outcomes."""
    for one, other in combinations(ids, 2):
        unmatched = {_bare(name): name for name in ids[one] - ids[other]}
        for name in sorted(ids[other] - ids[one]):
            if _bare(name) in unmatched:
                raise DataError(
                    f"{one} has the {column} {unmatched[_bare(name)]!r} where {other} has {name!r}. "
                    "Ids are compared as text: export both files with the same spelling."
                )


def _check_overlap(events: dict[str, set[str]], beside: dict[str, set[str]]) -> None:
    known = set().union(*events.values())
    for file, patients in beside.items():
        if known and patients and not known & patients:
            raise DataError(
                f"{file} shares no patient with the events: it has ids such as {min(patients)!r}, and they "
                f"have {min(known)!r}. Check which column is its `patient_id`."
            )


def _ids_by_file(tables: list[Table], column: str) -> dict[str, set[str]]:
    ids: dict[str, set[str]] = {}
    for table in tables:
        if column in table.rows:
            ids.setdefault(table.file, set()).update(table.rows[column].cat.categories.tolist())
    return ids


def _bare(name: str) -> str:
    return name.removesuffix(".0").lstrip("0")
