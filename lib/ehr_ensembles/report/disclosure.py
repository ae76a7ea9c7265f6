"""The disclosure rules. Every table that a page shows, draws or saves passes through `protect`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ehr_ensembles.data.records import WORD
from ehr_ensembles.parameters import rounding_unit

PATIENT_LEVEL = {
    "patient_id",
    "patient",
    "group",
    "episode_id",
    "time",
    "prediction_time",
    "text",
    "birth",
    "death",
}
FORMULA_START = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")
HIDDEN_WORD = "(a word of the notes)"


def protect(table: pd.DataFrame, threshold: int, *, show_words: bool = False) -> pd.DataFrame:
    """The table as it may leave the enclave.

    A column whose name starts with `n_` counts patients or their records. Counts under `threshold` read
    "<11". All others are rounded, in every table, so that no sum or difference gives a hidden one back.
    Rows that name a code or type of too few patients are dropped. A word of the notes may be a name, however
    many patients share it, so only open data have `show_words`.
    """
    if identifying := PATIENT_LEVEL.intersection(map(str, table.columns)):
        raise ValueError(f"A table with the column {min(identifying)!r} is patient-level and cannot be shown.")
    if "code" in table and not {"type", "n_patients"} <= set(table):
        raise ValueError("A table that names codes needs the columns 'type' and 'n_patients'.")
    if "type" in table:
        table = table[table["n_patients"] >= threshold]
    if "code" in table and not show_words:
        is_word = table["type"] == WORD
        hidden_text = {"code": HIDDEN_WORD, "description": ""}
        table = table.assign(
            **{name: table[name].mask(is_word, text) for name, text in hidden_text.items() if name in table}
        )
    few_patients = table["n_patients"].between(1, threshold - 1) if "n_patients" in table else False
    unit, protected = rounding_unit(threshold), {}
    for name in table.columns:
        if str(name).startswith("n_"):
            count = table[name]
            rounded = np.maximum((count + unit // 2) // unit * unit, threshold).where(count > 0, 0).astype(int)
            hidden = count.between(1, threshold - 1) | few_patients
            # Many events of a few patients are not "<11", but are withheld all the same.
            marks = np.where(count < threshold, f"<{threshold}", "withheld")
            protected[name] = rounded.astype(object).mask(hidden, marks) if hidden.any() else rounded
    return table.assign(**protected)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Save a protected table so that a spreadsheet shows its text and runs none of it."""

    def inert(value: object) -> object:
        return FORMULA_START.sub("'", value) if isinstance(value, str) else value

    text = {name: table[name].map(inert) for name in table.select_dtypes(exclude=["number", "bool"])}
    path.parent.mkdir(parents=True, exist_ok=True)
    table.assign(**text).rename(columns=inert).to_csv(path, index=False, float_format="%.10g")
