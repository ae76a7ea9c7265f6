"""Reading all the files of a source."""

from itertools import combinations
from pathlib import Path

from ehr_ensembles.data.own.events import read_event_table
from ehr_ensembles.data.own.layout import find_layout
from ehr_ensembles.data.own.parts import Parts
from ehr_ensembles.data.own.side_tables import read_dictionary, read_episodes, read_patients
from ehr_ensembles.data.own.table import Reading, Table
from ehr_ensembles.data.records import Records
from ehr_ensembles.errors import DataError
from ehr_ensembles.read_options import ReadOptions


def read(path: Path, options: ReadOptions) -> Records:
    """Read an event table, a MEDS or OMOP folder, or the folder that holds `options.tables`."""
    layout = find_layout(path, options)
    parts = Parts(Reading(options, layout.folder))
    if layout.standard:
        layout.standard.read(parts)
    for saved in layout.tables:
        read_event_table(parts, saved, "tables: columns" if saved in options.tables else "columns")
    beside = []
    if options.episode_table:
        beside.append(read_episodes(parts, options.episode_table))
    if options.dictionary_table:
        read_dictionary(parts, options.dictionary_table)
    if options.patient_table:
        beside.append(read_patients(parts, options.patient_table))
    _check_ids(parts.events + parts.notes, parts.outcomes + beside, compare_pairs=layout.standard is None)
    return parts.records(path.name)


def _check_ids(events: list[Table], others: list[Table], *, compare_pairs: bool) -> None:
    """Refuse files that spell their ids differently, which would split patients or lose their outcomes."""
    for column in ("patient_id", "episode_id") if compare_pairs else ():
        ids = {table.file: _ids(table, column) for table in events + others if column in table.rows}
        for one, other in combinations(ids, 2):
            unmatched = {_bare(name): name for name in ids[one] - ids[other]}
            for name in sorted(ids[other] - ids[one]):
                if _bare(name) in unmatched:
                    raise DataError(
                        f"{one} has the {column} {unmatched[_bare(name)]!r} where {other} has {name!r}. "
                        "Ids are compared as text: export both files with the same spelling."
                    )
    known = set().union(*(_ids(table, "patient_id") for table in events))
    for table in others:
        if known and len(table.rows) and "patient_id" in table.rows and not known & _ids(table, "patient_id"):
            raise DataError(
                f"{table.file} shares no patient with the events: it has ids such as "
                f"{min(_ids(table, 'patient_id'))!r}, and they have {min(known)!r}. Check its id column."
            )


def _ids(table: Table, column: str) -> set[str]:
    return set(table.rows[column].cat.categories.tolist())


def _bare(name: str) -> str:
    return name.removesuffix(".0").lstrip("0")
