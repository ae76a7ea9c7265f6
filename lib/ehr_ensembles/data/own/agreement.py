"""Checks that files which belong together spell their ids and keep their clocks alike."""

from itertools import combinations

from ehr_ensembles.data.own.table import Reading
from ehr_ensembles.data.records import Records
from ehr_ensembles.errors import DataError


def clocks_of(reading: Reading) -> frozenset[str]:
    kinds = {"UTC offset" for column in reading.time_columns if column.has_offsets}
    return frozenset(kinds | {"local" for column in reading.time_columns if column.has_local_clocks})


def check_fit(file: str, patients: set[str], reading: Reading, records: Records) -> None:
    """Refuse a file that was read apart from the records, if it disagrees with them."""
    known = {"The source": set(records.patients.index)}
    check_spelling(known | {file: patients}, "patient_id")
    check_overlap(known, {file: patients})
    if len(clocks_of(reading) | records.clocks) > 1 and reading.options.time_zone is None:
        raise DataError(
            f"Of {file} and the events, one has times with an offset from UTC and the other has not. "
            "Set `time_zone` to the zone of those without, such as Europe/London."
        )


def check_spelling(ids: dict[str, set[str]], column: str) -> None:
    """Refuse files that spell one id differently, which would split patients or lose their outcomes."""
    for one, other in combinations(ids, 2):
        unmatched = {_bare(name): name for name in ids[one] - ids[other]}
        for name in sorted(ids[other] - ids[one]):
            if _bare(name) in unmatched:
                raise DataError(
                    f"{one} has the {column} {unmatched[_bare(name)]!r} where {other} has {name!r}. "
                    "Ids are compared as text: export both files with the same spelling."
                )


def check_overlap(events: dict[str, set[str]], beside: dict[str, set[str]]) -> None:
    known = set().union(*events.values())
    for file, patients in beside.items():
        if known and patients and not known & patients:
            raise DataError(
                f"{file} shares no patient with the events: it has ids such as {min(patients)!r}, and they "
                f"have {min(known)!r}. Check which column is its `patient_id`."
            )


def _bare(name: str) -> str:
    return name.removesuffix(".0").lstrip("0")
