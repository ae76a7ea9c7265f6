"""The OMOP Common Data Model. The columns read here are the same in versions 5.3 and 5.4."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pandas as pd

from ehr_ensembles.data.assemble import TIME
from ehr_ensembles.data.own.categories import constant, first_given, recoded
from ehr_ensembles.data.own.events import add_events
from ehr_ensembles.data.own.files import is_table, tables_under
from ehr_ensembles.data.own.header import Column, Kind, Wanted
from ehr_ensembles.data.own.parts import Parts
from ehr_ensembles.data.own.side_tables import add_coverage
from ehr_ensembles.data.own.table import Table, read_table
from ehr_ensembles.data.own.times import real_times
from ehr_ensembles.data.records import DIAGNOSIS, DRUG, MEASUREMENT
from ehr_ensembles.errors import DataError
from ehr_ensembles.read_options import TableFile

# Each table's event type, and how its columns of codes and of times begin.
CLINICAL = {
    "condition_occurrence": (DIAGNOSIS, "condition", "condition_start"),
    "drug_exposure": (DRUG, "drug", "drug_exposure_start"),
    "measurement": (MEASUREMENT, "measurement", "measurement"),
    "procedure_occurrence": ("procedure", "procedure", "procedure"),
}
TABLES = (*CLINICAL, "note", "visit_occurrence", "observation_period", "person", "death", "concept")
SEXES = {"8532": "female", "8507": "male"}
ADMISSION = "admission"
# Inpatient Visit; Emergency Room and Inpatient Visit; Inpatient Hospital.
INPATIENT = ["9201", "262", "8717"]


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

    @classmethod
    def find(cls, folder: Path) -> "Omop | None":
        tables = {name: _files_of(name, folder) for name in TABLES}
        # A lone measurement.csv or note.csv is likelier a hospital's own table.
        telling = ("person", "condition_occurrence", "drug_exposure", "procedure_occurrence")
        return cls(tables) if any(tables[name] for name in telling) else None

    @property
    def files(self) -> list[Path]:
        return [path for files in self.tables.values() for path in files]

    def read(self, parts: Parts) -> None:
        concepts = [pair for name in CLINICAL for pair in self._read_clinical(parts, name)]
        columns = {"text": _needs("note_text", "note"), "episode_id": _may_have("visit_occurrence_id")}
        for table in self._each(parts, "note", columns | _moment("time", "note"), exact_times=False):
            add_events(parts, table)
        self._read_visits(parts)
        self._read_patients(parts)
        if concepts:
            self._read_names(parts, pd.concat(concepts))

    def _each(
        self, parts: Parts, name: str, columns: dict[str, Column], *, exact_times: bool = True
    ) -> Iterator[Table]:
        wanted = Wanted({"patient_id": _needs("person_id"), **columns})
        for path in self.tables[name]:
            table = read_table(parts.reading, TableFile(file=path), wanted, exact_times=exact_times)
            rows = table.rows
            for field in list(rows):
                if wanted.columns[field].kind == "id":
                    rows[field] = recoded(rows[field], _integers)
                elif field.startswith("exact_"):
                    # The date is the required column, so it wins where the two disagree.
                    exact, day = real_times(rows.pop(field)), rows[field.removeprefix("exact_")]
                    agrees = day.isna() | ((exact - day).abs() < pd.Timedelta(hours=38))
                    rows[field.removeprefix("exact_")] = exact.where(agrees).fillna(day)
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
        for table in self._each(parts, name, columns | _moment("time", times), exact_times=False):
            rows = table.rows
            concept, source_concept, source = (
                rows.pop(field) if field in rows else constant(None, rows.index)
                for field in ("concept", "source_concept", "source")
            )
            concept, source_concept = _without_zero(concept), _without_zero(source_concept)
            if parts.reading.options.omop_codes == "source":
                concept = first_given(source_concept, concept)
                rows["code"] = first_given(source, recoded(concept, lambda ids: "concept:" + ids))
            else:
                concept = first_given(concept, source_concept)
                rows["code"] = first_given(concept, recoded(source, lambda values: "source:" + values))
            rows["type"] = constant(kind, rows.index)
            yield rows[["type", "code"]].assign(concept=concept).drop_duplicates().dropna().astype("str")
            add_events(parts, table)

    def _read_visits(self, parts: Parts) -> None:
        columns = {"episode_id": _needs("visit_occurrence_id"), "concept": _needs("visit_concept_id")}
        columns |= _moment("time", "visit_start") | _moment("end", "visit_end")
        for table in self._each(parts, "visit_occurrence", columns, exact_times=False):
            parts.episodes.append(table.rows.rename(columns={"time": "start"}))
            table.set_aside(real_times(table.rows["time"]).isna(), "a visit without a start")
            visits, concept = table.rows[["patient_id", "time"]], table.rows["concept"].astype("str")
            named = visits.assign(code="visit:" + concept.fillna("0"))
            admissions = visits[concept.isin(INPATIENT)].assign(code=ADMISSION)
            parts.outcomes += [Table(table.file, rows, parts.reading) for rows in (named, admissions)]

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


def _files_of(name: str, folder: Path) -> list[Path]:
    """A table is one file, numbered files, or a folder of files."""
    found = [
        path
        for path in sorted(folder.iterdir())
        if re.fullmatch(rf"{name}([-_.]?(part[-_]?)?\d+)*(\.[a-z]+){{0,2}}", path.name.lower())
        and (path.is_dir() or is_table(path))
    ]
    if len({re.sub(r"\d+", "0", path.name.lower()) for path in found}) > 1:
        names = " and ".join(path.name for path in found)
        raise DataError(f"{names} each hold the OMOP table {name}. Keep one copy in {folder}.")
    return [file for path in found for file in (tables_under(path) if path.is_dir() else [path])]


def _integers(ids: pd.Series) -> pd.Series:
    """OMOP's ids are integers, which pandas may write as 21.0 and R as 1e+05."""
    odd = ids.str.fullmatch(r"\d+\.0+|\d(\.\d+)?e\+\d\d")
    return ids.mask(odd, ids[odd].map(lambda text: str(int(Decimal(text))))) if odd.any() else ids


def _without_zero(ids: pd.Series) -> pd.Series:
    """Zero means "none": as a code it would merge everything unmapped."""
    return recoded(ids, lambda values: values.mask(values == "0"))
