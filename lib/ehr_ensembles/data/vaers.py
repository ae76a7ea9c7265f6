"""The Vaccine Adverse Event Reporting System, 1990-2006. One report is one patient and one episode."""

import zipfile
from pathlib import Path

import pandas as pd

from ehr_ensembles.data.assemble import assemble
from ehr_ensembles.data.downloads import pinned_files
from ehr_ensembles.data.records import DIAGNOSIS, DRUG, MEASUREMENT, WORD, Records, Source
from ehr_ensembles.data.text import words_of

FILES = pinned_files(
    "vaers",
    {".zip": "https://raw.githubusercontent.com/nanxstats/rankv/069f2a604c841a7d6398115e0214060ba85ff897/data/"},
)
TARGETS = [
    "Anaphylactic reaction", "Angioneurotic oedema", "Arthritis", "Cerebellar ataxia", "Encephalitis",
    "Erythema multiforme", "Erythema nodosum", "Facial palsy", "Guillain-Barre syndrome", "Haemolytic anaemia",
    "Hepatitis", "Intussusception", "Myelitis", "Myocarditis", "Myositis", "Nephrotic syndrome", "Neutropenia",
    "Optic neuritis", "Pancreatitis", "Pericarditis", "Renal failure", "Serum sickness", "Status epilepticus",
    "Stevens-Johnson syndrome", "Thrombocytopenia", "Thrombocytopenic purpura", "Vasculitis",
]  # fmt: skip
SOURCE = Source(
    name="vaers",
    title="VAERS reports, 1990-2006",
    notice="Data: Vaccine Adverse Event Reporting System (CDC and FDA); symptom names are MedDRA terms. "
    "Reports are unverified and do not show that a vaccine caused an event.",
    # The narrative and the laboratory text give an admission away.
    defaults={"targets": TARGETS, "feature_types": [DIAGNOSIS, DRUG]},
    outcome="hospital admission",
)
PLACEHOLDERS = ["", "none", "unk", "no relevant data", "na", "n a", "unknown"]
SYMPTOMS = [f"SYMPTOM{number}" for number in range(1, 6)]
# Without an admission, these are no negatives. A later ending takes the place of an earlier one.
OTHER_ENDINGS = {
    "Already in hospital, and the stay was prolonged": "X_STAY",
    "Died without admission (competing event)": "DIED",
}
LONG_NARRATIVE = 100  # characters; shorter ones repeat by chance


def read(files: list[Path]) -> Records:
    columns = ["RECVDATE", "AGE_YRS", "SEX", "HOSPITAL", "SYMPTOM_TEXT", "LAB_DATA", "OTHER_MEDS"]
    reports = _table(files, "DATA", [*columns, *OTHER_ENDINGS.values()])
    symptoms = _table(files, "SYMPTOMS", SYMPTOMS).melt("patient_id", value_name="code")
    vaccines = _table(files, "VAX", ["VAX_NAME"]).rename(columns={"VAX_NAME": "code"})
    # Other medicines join the vaccines in one sequence, so they lose their sentences.
    medicines = words_of(_notes(reports, "OTHER_MEDS", DRUG)).drop(columns="sentence")
    narrative = _letters(reports["SYMPTOM_TEXT"])
    patients = reports[["patient_id"]].assign(
        age=pd.to_numeric(reports["AGE_YRS"]),
        sex=reports["SEX"].map({"F": "female", "M": "male"}),
        year=pd.to_datetime(reports["RECVDATE"], format="%m/%d/%Y").dt.year,
        group=narrative.where(narrative.str.len() >= LONG_NARRATIVE),
    )
    return assemble(
        [symptoms.dropna().assign(type=DIAGNOSIS), vaccines.dropna().assign(type=DRUG), medicines],
        notes=pd.concat([_notes(reports, "SYMPTOM_TEXT", WORD), _notes(reports, "LAB_DATA", MEASUREMENT)]),
        patients=patients,
        labels=_labels(reports),
        source=SOURCE,
    )


def _labels(reports: pd.DataFrame) -> pd.DataFrame:
    admitted = reports["HOSPITAL"] == "Y"
    left_out = pd.Series(None, reports.index, dtype="str")
    for ending, column in OTHER_ENDINGS.items():
        left_out[(reports[column] == "Y") & ~admitted] = ending
    label = admitted.astype("boolean").mask(left_out.notna())
    return reports[["patient_id"]].assign(label=label, left_out=left_out)


def _table(files: list[Path], name: str, columns: list[str]) -> pd.DataFrame:
    years = []
    for path in files:
        with zipfile.ZipFile(path) as archive, archive.open(f"{path.name[:4]}VAERS{name}.csv") as file:
            # Naming the columns also keeps each symptoms file's last row, which has a surplus comma.
            options = {"encoding": "latin-1", "dtype": "str", "keep_default_na": False, "na_values": [""]}
            years.append(pd.read_csv(file, usecols=["VAERS_ID", *columns], **options))
    return pd.concat(years, ignore_index=True).rename(columns={"VAERS_ID": "patient_id"})


def _letters(text: pd.Series) -> pd.Series:
    return text.fillna("").str.lower().str.replace(r"[^a-z]+", " ", regex=True).str.strip()


def _notes(reports: pd.DataFrame, column: str, event_type: str) -> pd.DataFrame:
    said = reports[~_letters(reports[column]).isin(PLACEHOLDERS)]
    # Early reports end their sentences with semicolons.
    return said[["patient_id"]].assign(type=event_type, text=said[column].str.replace(";", ". "))
