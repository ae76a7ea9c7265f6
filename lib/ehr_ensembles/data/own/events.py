"""Event tables. The MEDS and OMOP readers map their files onto the same columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ehr_ensembles.data.own.categories import constant, recoded
from ehr_ensembles.data.own.header import EPISODE_ID, PATIENT_ID, TYPE, VOCABULARY, Column, Wanted
from ehr_ensembles.data.own.parts import Parts
from ehr_ensembles.data.own.table import Table, read_table
from ehr_ensembles.data.own.texts import keywords
from ehr_ensembles.errors import DataError
from ehr_ensembles.read_options import EventTable

UNTYPED = "event"
TIME_NAMES = ("date", "datetime", "timestamp", "event_date", "event_time", "event_datetime")
COLUMNS = {
    "patient_id": PATIENT_ID,
    "time": Column("time", TIME_NAMES, hint="date|time|dt$|dttm"),
    "time_of_day": Column("clock"),
    "code": Column("code", ("event_code",), hint="code$"),
    "type": replace(TYPE, hint="^(domain|(event)?(category|kind)|recordtype)(id)?$"),
    "episode_id": EPISODE_ID,
    "vocabulary": VOCABULARY,
    "description": Column("prose"),
    "text": Column("note", ("note_text",)),
}


def read_event_table(parts: Parts, saved: EventTable, option: str) -> Table:
    options = parts.reading.options
    fixed = {"type": saved.type, "vocabulary": saved.vocabulary, "code": saved.code}
    fixed = {name: value for name, value in fixed.items() if value}
    wanted = Wanted(COLUMNS, option).named(options.columns, saved.columns).without(*fixed)
    table = read_table(parts.reading, saved, wanted, exact_times=False)
    for name, value in fixed.items():
        table.rows[name] = constant(value, table.rows.index)
    if "code" not in table.rows and "text" not in table.rows:
        raise DataError(
            f"{table.file} has no column 'code', nor 'text' for notes. Name one with `{option}: "
            "{code: NAME}`, or give all its rows one `code` under `tables`."
        )
    if "time" in wanted.columns and "time" not in table.rows and "episode_id" not in table.rows:
        raise DataError(
            f"{table.file} has no column 'time'. Name it with `{option}: {{time: NAME}}`, or give the name "
            '"" if the records have no times.'
        )
    add_events(parts, table, saved.placeholders, outcomes_only=saved.outcomes_only)
    return table


def add_events(parts: Parts, table: Table, placeholders: tuple[str, ...] = (), *, outcomes_only: bool = False) -> None:
    """Sort the rows of an event table into events, notes, outcomes and descriptions."""
    options = parts.reading.options
    for name, default in (("code", None), ("type", UNTYPED)):
        if name not in table.rows:
            table.rows[name] = constant(default, table.rows.index)
    table.rows["type"] = recoded(table.rows["type"], keywords)
    parts.types.update(table.rows["type"].cat.categories)
    is_outcome = table.rows["type"].isin(keywords(pd.Series(options.outcome_only_types, dtype="str")))
    table.rows["is_outcome"] = is_outcome | outcomes_only
    placeholders += options.placeholders

    if "text" in table.rows:
        text = table.rows.pop("text")
        is_note = text.notna() & ~table.rows["is_outcome"]
        context = [name for name in ("patient_id", "time", "episode_id") if name in table.rows]
        notes = Table(table.file, table.rows.loc[is_note, context].assign(text=text[is_note]), parts.reading)
        notes.set_aside(notes.rows["text"].str.strip().isin(placeholders), "a placeholder for a note")
        has_words = pc.match_substring_regex(pa.array(notes.rows["text"], pa.large_string()), r"\pL")
        notes.set_aside(~np.asarray(has_words, bool), "a note without words")
        parts.notes.append(notes)
        table.take(is_note & table.rows["code"].isna())
    table.set_aside(table.rows["code"].isna(), "no code")
    table.set_aside(table.rows["code"].isin(placeholders), "a placeholder code")
    outcomes = table.take(table.rows["is_outcome"])
    parts.outcomes.append(outcomes)
    del table.rows["is_outcome"]
    table.set_aside(table.rows["type"].isna(), "no event type")
    if "description" in table.rows:
        entry = [name for name in ("code", "type", "vocabulary", "description") if name in table.rows]
        parts.dictionary.append(_distinct(table.rows[entry]))
        del table.rows["description"]
    parts.events.append(table)


def _distinct(rows: pd.DataFrame, step: int = 2_000_000) -> pd.DataFrame:
    """`drop_duplicates`, in steps that keep its working memory small."""
    steps = [rows.iloc[first : first + step].drop_duplicates() for first in range(0, len(rows) + 1, step)]
    return pd.concat(steps).drop_duplicates()
