"""The OMOP Common Data Model. The columns read here are the same in versions 5.3 and 5.4."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ehr_ensembles.data.moments import TIME, with_flag
from ehr_ensembles.data.readers.categories import constant, first_given, recoded
from ehr_ensembles.data.readers.episodes import set_transfers_aside
from ehr_ensembles.data.readers.events import add_events
from ehr_ensembles.data.readers.files import tables_under
from ehr_ensembles.data.readers.formats import is_table
from ehr_ensembles.data.readers.header import Column, Kind, Wanted
from ehr_ensembles.data.readers.omop_concepts import AT_DISCHARGE, INPATIENT, NOT_READ, SEXES
from ehr_ensembles.data.readers.parts import Parts
from ehr_ensembles.data.readers.side_tables import add_coverage
from ehr_ensembles.data.readers.table import Table, read_table
from ehr_ensembles.data.readers.times import real_times
from ehr_ensembles.data.records import DIAGNOSIS, DRUG, MEASUREMENT, Caution
from ehr_ensembles.errors import DataError
from ehr_ensembles.settings.reading import TableFile

# Each table's event type, and how its columns of codes and of times begin.
CLINICAL = {
    "condition_occurrence": (DIAGNOSIS, "condition", "condition_start"),
    "drug_exposure": (DRUG, "drug", "drug_exposure_start"),
    "measurement": (MEASUREMENT, "measurement", "measurement"),
    "procedure_occurrence": ("procedure", "procedure", "procedure"),
    "observation": ("observation", "observation", "observation"),
    "device_exposure": ("device", "device", "device_exposure_start"),
}
TABLES = (*CLINICAL, "note", "visit_occurrence", "observation_period", "person", "death", "concept", "concept_ancestor")
ADMISSION = "admission"


def _needs(name: str, kind: Kind = "id") -> Column:
    return Column(kind, required=True, stated=name)


def _may_have(name: str, kind: Kind = "id") -> Column:
    return Column(kind, stated=name)


def _moment(field: str, prefix: str) -> dict[str, Column]:
    return {
        field: _needs(f"{prefix}_date", "time"),
        f"exact_{field}": _may_have(f"{prefix}_datetime", "time"),
    }


@dataclass(frozen=True)
class Omop:
    tables: dict[str, list[Path]]
    not_read: list[str]

    @classmethod
    def find(cls, folder: Path) -> "Omop | None":
        tables = {name: _files_of(name, folder) for name in TABLES}
        # A lone measurement.csv or note.csv is likelier a hospital's own table.
        telling = ("person", "condition_occurrence", "drug_exposure", "procedure_occurrence")
        if not any(tables[name] for name in telling):
            return None
        return cls(tables, [name for name in NOT_READ if _named(name, folder)])

    @property
    def files(self) -> list[Path]:
        return [path for files in self.tables.values() for path in files]

    def read(self, parts: Parts) -> None:
        concepts = [pair for name in CLINICAL for pair in self._read_clinical(parts, name)]
        columns = {"text": _needs("note_text", "note"), "episode_id": _may_have("visit_occurrence_id")}
        for table in self._each(parts, "note", columns | _moment("time", "note"), exact_times=False):
            add_events(parts, table)
        visits = self._read_visits(parts)
        self._read_patients(parts)
        described = pd.concat([pd.DataFrame(columns=["type", "code", "concept"], dtype="str"), *concepts])
        self._read_names(parts, described)
        ancestors = self._read_ancestors(
            parts, [*described["concept"], *(c for v in visits for c in v.rows["concept"].cat.categories)]
        )
        if parts.reading.options.omop_codes == "concept":
            parts.ancestors = ancestors
        _add_admissions(parts, visits, [*INPATIENT, *ancestors.loc[ancestors["ancestor"].isin(INPATIENT), "code"]])
        if self.not_read:
            parts.reading.cautions.append(Caution(f"These OMOP tables are not read: {', '.join(self.not_read)}"))
        parts.standard = "OMOP"

    def _each(
        self, parts: Parts, name: str, columns: dict[str, Column], *, exact_times: bool = True
    ) -> Iterator[Table]:
        wanted = Wanted({"patient_id": _needs("person_id"), **columns})
        for path in self.tables[name]:
            table = read_table(parts.reading, TableFile(file=path), wanted, exact_times=exact_times)
            rows = table.rows
            for field in ("time", "end", "death"):
                if f"exact_{field}" in rows:
                    _take_exact_times(rows, field)
            if "episode_id" in rows:
                rows["episode_id"] = _without_zero(rows["episode_id"])
            yield table

    def _read_clinical(self, parts: Parts, name: str) -> Iterator[pd.DataFrame]:
        """Add a table's events, and yield the concept that describes each code."""
        kind, codes, times = CLINICAL[name]
        columns = {
            "concept": _needs(f"{codes}_concept_id"),
            "source_concept": _may_have(f"{codes}_source_concept_id"),
            "source": _may_have(f"{codes}_source_value", "code"),
            "episode_id": _may_have("visit_occurrence_id"),
        }
        if kind == DIAGNOSIS:
            columns["status"] = _may_have("condition_status_concept_id")
        for table in self._each(parts, name, columns | _moment("time", times), exact_times=False):
            rows = table.rows
            if "status" in rows:
                rows["at_discharge"] = rows.pop("status").astype("str").map(AT_DISCHARGE).astype("boolean")
            concept, source_concept, source = (
                rows.pop(field) if field in rows else constant(None, rows.index)
                for field in ("concept", "source_concept", "source")
            )
            concept = _without_zero(concept)
            source_concept = _without_zero(source_concept)
            if parts.reading.options.omop_codes == "source":
                concept = first_given(source_concept, concept)
                rows["code"] = first_given(source, recoded(concept, lambda ids: "concept:" + ids))
            else:
                concept = first_given(concept, source_concept)
                rows["code"] = first_given(concept, recoded(source, lambda values: "source:" + values))
            rows["type"] = constant(kind, rows.index)
            yield rows[["type", "code"]].assign(concept=concept).drop_duplicates().dropna().astype("str")
            add_events(parts, table)

    def _read_visits(self, parts: Parts) -> list[Table]:
        columns = {"episode_id": _needs("visit_occurrence_id"), "concept": _needs("visit_concept_id")}
        columns |= _moment("time", "visit_start") | _moment("end", "visit_end")
        visits = list(self._each(parts, "visit_occurrence", columns, exact_times=False))
        for table in visits:
            parts.episodes.append(table.rows.rename(columns={"time": "start", "time_is_date": "start_is_date"}))
            table.set_aside(real_times(table.rows["time"]).isna(), "a visit without a start")
        return visits

    def _read_patients(self, parts: Parts) -> None:
        columns = {"sex": _may_have("gender_concept_id"), "birth": _may_have("birth_datetime", "birth")}
        columns |= {part: _may_have(f"{part}_of_birth") for part in ("year", "month", "day")}
        for table in self._each(parts, "person", columns):
            rows = table.rows.reindex(columns=["patient_id", *columns])
            written = rows[["year", "month", "day"]].astype("str")
            written = written.mask(written == "0").fillna({"month": "1", "day": "1"})
            day = written["year"] + "-" + written["month"] + "-" + written["day"]
            birth = rows["birth"].astype(TIME).fillna(pd.to_datetime(day, format="%Y-%m-%d", errors="coerce"))
            if len(faulty := day[birth.isna()].dropna()):
                raise DataError(
                    f"{table.file}, row {faulty.index[0]}: the year, month and day of birth make "
                    f"{faulty.iloc[0]}, which is no date. Correct them."
                )
            sex = rows["sex"].astype("str").map(SEXES)
            parts.patients.append(rows[["patient_id"]].assign(birth=birth, sex=sex))
        for table in self._each(parts, "death", _moment("death", "death")):
            table.set_aside(table.rows["death"].isna(), "a death without a time")
            parts.patients.append(table.rows)
        columns = {edge: _needs(f"observation_period_{edge}_date", "time") for edge in ("start", "end")}
        for table in self._each(parts, "observation_period", columns):
            add_coverage(parts, table)

    def _read_names(self, parts: Parts, concepts: pd.DataFrame) -> None:
        columns = {"concept": _needs("concept_id"), "description": _needs("concept_name", "prose")}
        wanted = Wanted(columns, look_up=("concept", concepts["concept"].unique().tolist()))
        for path in self.tables["concept"]:
            names = read_table(parts.reading, TableFile(file=path), wanted).rows.astype("str")
            parts.dictionary.append(concepts.merge(names, on="concept"))

    def _read_ancestors(self, parts: Parts, concepts: list[str]) -> pd.DataFrame:
        columns = {"ancestor": _needs("ancestor_concept_id"), "code": _needs("descendant_concept_id")}
        wanted = Wanted(columns, look_up=("code", list(set(concepts))))
        found = [
            read_table(parts.reading, TableFile(file=path), wanted).rows for path in self.tables["concept_ancestor"]
        ]
        return pd.concat([pd.DataFrame(columns=list(columns)), *found]).astype("str").reset_index(drop=True)


def _take_exact_times(rows: pd.DataFrame, field: str) -> None:
    """The date is the required column, so it wins where the time disagrees with it."""
    exact, is_date = (rows.pop(name) for name in with_flag(f"exact_{field}"))
    agrees = real_times(exact).notna() & ~((exact - rows[field]).abs() >= pd.Timedelta(hours=38))
    agrees &= ~is_date | rows[field].isna()
    rows[field] = exact.where(agrees, rows[field])
    rows[f"{field}_is_date"] = is_date.where(agrees, rows[f"{field}_is_date"])


def _add_admissions(parts: Parts, visits: list[Table], inpatient: list[str]) -> None:
    """Every visit is an outcome of its concept, and an inpatient visit that continues no other is an admission."""
    if not visits:
        return
    # Together, as a stay and its continuation may be in two files.
    rows = pd.concat(table.rows for table in visits).astype({"concept": "str", "patient_id": "category"})
    others = Table(visits[0].file, rows, parts.reading)
    admissions = others.take(rows["concept"].isin(inpatient))
    set_transfers_aside(admissions, None)
    named = [table.rows.assign(code="visit:" + table.rows["concept"].fillna("0")) for table in (admissions, others)]
    for outcomes in (*named, admissions.rows.assign(code=ADMISSION)):
        parts.visits.append(
            Table(others.file, outcomes[["patient_id", "code", *with_flag("time"), *with_flag("end")]], parts.reading)
        )
    if len(others.rows):
        counts = named[1]["code"].value_counts()
        detail = ", ".join(f"{code} ({count:,})" for code, count in counts.items())
        text = "Visits whose concept is no inpatient stay, and so does not count as `admission`"
        parts.reading.cautions.append(Caution(text, len(others.rows), detail))


def _named(name: str, folder: Path) -> list[Path]:
    pattern = rf"{name}([-_.]?(part[-_]?)?\d+)*(\.[a-z][a-z\d]*){{0,2}}"
    found = [path for path in sorted(folder.iterdir()) if re.fullmatch(pattern, path.name.lower())]
    return [path for path in found if path.is_dir() or is_table(path)]


def _files_of(name: str, folder: Path) -> list[Path]:
    """A table is one file, numbered files, or a folder of files."""
    found = _named(name, folder)
    if len({re.sub(r"\d+", "0", path.name.lower()) for path in found}) > 1:
        names = " and ".join(path.name for path in found)
        raise DataError(f"{names} each hold the OMOP table {name}. Keep one copy in {folder}.")
    return [file for path in found for file in (tables_under(path) if path.is_dir() else [path])]


def _without_zero(ids: pd.Series) -> pd.Series:
    """Zero means "none": as a code it would merge everything unmapped."""
    return recoded(ids, lambda values: values.mask(values == "0"))
