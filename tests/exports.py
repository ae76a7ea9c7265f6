"""The simulator's records, saved as users save theirs. Each writer returns a path and its reading options."""

import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

MEDS_PREFIXES = {"diagnosis": "DIAGNOSIS", "drug": "MEDICATION", "measurement": "LAB"}
OMOP_TABLES = {
    "diagnosis": ("condition_occurrence", "condition", "condition_start"),
    "drug": ("drug_exposure", "drug", "drug_exposure_start"),
    "measurement": ("measurement", "measurement", "measurement"),
}


def code_name(format, type, code):
    """What a simulator's code, or the outcome `admission`, is called in `csv`, `meds` or `omop`."""
    if code == "admission":
        return "HOSPITAL_ADMISSION//INPATIENT" if format == "meds" else code
    if format == "csv" or type == "word":
        return code
    if format == "meds":
        return f"{MEDS_PREFIXES[type]}//{code}"
    # Local concept ids start at two billion. These sort as the codes do: by letter, number and variant.
    numbered = re.fullmatch(r"[A-Z](\d+)([ab]?)", code)
    rank = 2 * int(numbered[1]) + (numbered[2] == "b") if numbered else 4_999_999
    return str(2_000_000_000 + (ord(code[0]) - ord("A")) * 5_000_000 + rank)


def write_csv(records, folder):
    folder.mkdir(parents=True, exist_ok=True)
    events = _coded(records, "csv").merge(_descriptions(records, "csv"), on=["type", "code"])
    admissions = _admissions(records).assign(type="admission", code="admission")
    pd.concat([events, _notes(records), admissions]).to_csv(folder / "events.csv", index=False)
    patients = records.patients[["birth", "sex", "death"]].reset_index()
    records.coverage.merge(patients, how="left").to_csv(folder / "patients.csv", index=False)
    return folder / "events.csv", {"patient_table": "patients.csv", "outcome_only_types": ["admission"]}


def write_meds(records, folder):
    patients = records.patients.reset_index()

    def facts(column, code):
        return patients[["patient_id"]].assign(time=patients[column], code=code).dropna()

    rows = pd.concat(
        [
            patients[["patient_id"]].assign(code="GENDER//" + patients["sex"].str[0].str.upper()).dropna(),
            facts("birth", "MEDS_BIRTH"),
            facts("death", "MEDS_DEATH"),
            _coded(records, "meds"),
            _notes(records).rename(columns={"text": "text_value"}).assign(code="NOTE//PROGRESS"),
            _admissions(records).assign(code=code_name("meds", None, "admission")),
        ]
    )
    rows = rows.assign(subject_id=rows["patient_id"].astype("int64"), numeric_value=np.nan)
    rows = rows.sort_values(["subject_id", "time"], na_position="first")
    schema = pa.schema(
        {
            "subject_id": pa.int64(),
            "time": pa.timestamp("us"),
            "code": pa.string(),
            "numeric_value": pa.float32(),
            "text_value": pa.large_string(),
        }
    )
    for number, split in enumerate(["train", "tuning", "held_out"]):
        (folder / "data" / split).mkdir(parents=True, exist_ok=True)
        shard = pa.Table.from_pandas(rows[rows["subject_id"] % 3 == number], schema, preserve_index=False)
        pq.write_table(shard, folder / "data" / split / "0.parquet")
    (folder / "metadata").mkdir(exist_ok=True)
    (folder / "metadata" / "dataset.json").write_text(json.dumps({"meds_version": "0.4.0"}))
    codes = rows[["code"]].drop_duplicates().merge(_descriptions(records, "meds"), how="left")
    codes = codes[["code", "description"]].assign(parent_codes=[[]] * len(codes))
    codes.to_parquet(folder / "metadata" / "codes.parquet")
    records.coverage.to_csv(folder / "registration.csv", index=False)
    return folder, {"patient_table": "registration.csv", "outcome_only_types": ["hospital_admission"]}


def write_omop(records, folder):
    folder.mkdir(parents=True, exist_ok=True)

    def write(name, rows, **columns):
        numbered = {f"{name}_id": np.arange(1, len(rows) + 1)} if name not in ("person", "death") else {}
        table = pd.DataFrame(numbered | {"person_id": rows["patient_id"]} | columns)
        table.to_csv(folder / f"{name}.csv", index=False)

    def moment(prefix, times):
        return {f"{prefix}_date": times.dt.normalize(), f"{prefix}_datetime": times}

    for kind, rows in _coded(records, "omop").groupby("type"):
        name, codes, times = OMOP_TABLES[kind]
        write(name, rows, **{f"{codes}_concept_id": rows["code"]}, **moment(times, rows["time"]))
    notes, visits, periods = _notes(records), _admissions(records), records.coverage
    write("note", notes, **moment("note", notes["time"]), note_text=notes["text"])
    stay = moment("visit_start", visits["time"]) | moment("visit_end", visits["time"])
    write("visit_occurrence", visits, visit_concept_id=9201, **stay)
    edges = {f"observation_period_{edge}_date": periods[edge] for edge in ("start", "end")}
    write("observation_period", periods, **edges)
    patients = records.patients.reset_index()
    born = {f"{part}_of_birth": getattr(patients["birth"].dt, part) for part in ("year", "month", "day")}
    write("person", patients, gender_concept_id=patients["sex"].map({"female": 8532, "male": 8507}), **born)
    dead = patients.dropna(subset="death")
    write("death", dead, **moment("death", dead["death"]))
    names = _descriptions(records, "omop").rename(columns={"code": "concept_id", "description": "concept_name"})
    names[["concept_id", "concept_name"]].to_csv(folder / "concept.csv", index=False)
    return folder, {}


def _descriptions(records, format):
    codes = records.codes.loc[records.codes["type"] != "word", ["type", "code", "description"]]
    return codes.assign(code=[code_name(format, *pair) for pair in zip(codes["type"], codes["code"], strict=True)])


def _coded(records, format):
    events = records.events.loc[records.events["type"] != "word", ["patient_id", "time", "type", "code"]]
    events = events.astype({"patient_id": "str", "type": "str", "code": "str"})
    names = records.codes[["type", "code"]].assign(name=_descriptions(records, format)["code"])
    return events.merge(names).drop(columns="code").rename(columns={"name": "code"})


def _notes(records):
    """One note for each patient and time, with its sentences in order."""
    words = records.events[records.events["type"] == "word"]
    ends_sentence = words["sentence"].diff(-1) != 0
    text = words["code"].astype("str") + np.where(ends_sentence, ". ", " ")
    notes = text.astype(object).groupby([words["patient_id"].astype("str"), words["time"]]).sum()
    return notes.astype("str").str.strip().rename("text").reset_index()


def _admissions(records):
    return records.outcomes.loc[records.outcomes["code"] == "admission", ["patient_id", "time"]]


def study(format):
    """The simulator's study, in a format's names for its codes."""
    return {
        "targets": {code: code_name(format, "diagnosis", code) for code in ("P01", "P04")},
        "index_codes": code_name(format, "diagnosis", "DEMENTIA"),
        "outcome_codes": {"name": "admission", "codes": code_name(format, "outcome", "admission")},
        "lookback_days": 365,
        "horizon_days": 365,
    }
