"""Raw tables become `Records`: one order, one numbering of episodes, one name per code."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from ehr_ensembles.data.records import WORD, Records, SetAside, Source
from ehr_ensembles.data.text import words_of

TIME = "datetime64[us]"
NO_TIME = np.datetime64("NaT", "us")
TEXT_COLUMNS = ("patient_id", "type", "code", "vocabulary", "episode_id")
PATIENT_COLUMNS = {"birth": TIME, "death": TIME, "sex": "str", "age": "float64", "year": "float64"}


def assemble(
    events: Sequence[pd.DataFrame],
    *,
    notes: pd.DataFrame | None = None,
    dictionary: pd.DataFrame | None = None,
    patients: pd.DataFrame | None = None,
    coverage: pd.DataFrame | None = None,
    outcomes: pd.DataFrame | None = None,
    labels: pd.DataFrame | None = None,
    set_aside: Sequence[SetAside] = (),
    source: Source | None = None,
    episode_gap_days: float = 3,
) -> Records:
    """Build `Records` from tables whose ids and codes are text, and never missing.

    Each of `events` has `patient_id`, `type` and `code`, and may have `time`, `vocabulary` and
    `episode_id`. `notes` has `text` in place of `code`, and its type is `word` unless it has one.
    `dictionary` has `code` and `description`, and may have `type` and `vocabulary`. The other tables have
    the columns that `Records` lists, `patients` with `patient_id` as a column.
    """
    parts = list(events)
    if notes is not None and len(notes):
        parts.append(words_of(notes if "type" in notes else notes.assign(type=WORD)))
    table = _concatenate(parts)
    codes = _name_codes(table)
    table = _order(table, episode_gap_days)
    return Records(
        events=table,
        codes=_describe(codes, dictionary),
        patients=_patient_table(patients, table["patient_id"].cat.categories),
        coverage=_conform(coverage, {"patient_id": "str", "start": TIME, "end": TIME}),
        outcomes=_conform(outcomes, {"patient_id": "str", "time": TIME, "code": "str", "vocabulary": "str"}),
        labels=None if labels is None else conform_labels(labels),
        set_aside=tuple(set_aside),
        source=source or Source(),
    )


def conform_labels(labels: pd.DataFrame) -> pd.DataFrame:
    """Labels with the columns and order of `Records.labels`."""
    columns = {"patient_id": "str", "prediction_time": TIME, "label": "boolean", "left_out": "str"}
    return _conform(labels, columns)


def _conform(table: pd.DataFrame | None, columns: dict[str, str]) -> pd.DataFrame:
    table = pd.DataFrame() if table is None else table
    table = table.assign(**{name: None for name in columns if name not in table})
    return table[list(columns)].astype(columns).sort_values(list(columns), ignore_index=True)


def _text_categories(part: pd.DataFrame, name: str) -> pd.Categorical:
    if name not in part:
        return pd.Categorical.from_codes(np.full(len(part), -1, np.int8), pd.Index([], dtype="str"))
    column = part[name].astype("category").array
    used = np.bincount(column.codes.astype(np.int32) + 1, minlength=len(column.categories) + 1)[1:] > 0
    column = column.rename_categories(column.categories.astype("str"))
    return column if used.all() else column.set_categories(column.categories[used])


def _concatenate(parts: list[pd.DataFrame]) -> pd.DataFrame:
    columns = {
        name: union_categoricals([_text_categories(part, name) for part in parts], sort_categories=True)
        for name in TEXT_COLUMNS
    }
    for name, missing in (("time", NO_TIME), ("sentence", np.int32(-1))):
        columns[name] = np.concatenate(
            [p[name].to_numpy(missing.dtype) if name in p else np.full(len(p), missing) for p in parts]
        )
    return pd.DataFrame(columns, copy=False)


def _name_codes(table: pd.DataFrame) -> pd.DataFrame:
    """Qualify, in place, the codes of each type that mixes vocabularies; return the distinct codes."""
    groups = table.groupby(["type", "vocabulary", "code"], observed=True, dropna=False)
    codes = groups.size().index.to_frame(index=False).astype("str").fillna("")
    codes["bare_code"] = codes["code"]
    mixed = codes.groupby("type")["vocabulary"].transform("nunique") > 1
    qualify = mixed & (codes["vocabulary"] != "")
    if qualify.any():
        codes["code"] = codes["code"].mask(qualify, codes["vocabulary"] + ":" + codes["code"])
        table["code"] = pd.Categorical(codes["code"]).take(groups.ngroup().to_numpy())
    del table["vocabulary"]
    return codes.drop_duplicates(["type", "code"]).sort_values(["type", "code"], ignore_index=True)


def _describe(codes: pd.DataFrame, dictionary: pd.DataFrame | None) -> pd.DataFrame:
    """Add descriptions. An entry that states a type or vocabulary describes only codes of that one."""
    columns = ["code", "type", "vocabulary", "description"]
    entries = _conform(dictionary, dict.fromkeys(columns, "str")).fillna("")
    found = codes.reset_index().merge(
        entries[entries["description"] != ""], left_on="bare_code", right_on="code", suffixes=("", "_given")
    )
    for name in ("type", "vocabulary"):
        given = found[f"{name}_given"]
        found = found[(given == "") | (found[name] == "") | (given == found[name])]
    described = found.groupby("index")["description"].first()
    return codes.assign(description=described.reindex(codes.index).astype("str").fillna(""))


def _order(table: pd.DataFrame, gap_days: float) -> pd.DataFrame:
    patient, time = table["patient_id"].array.codes, table["time"].to_numpy().view(np.int64)
    episode = _number_episodes(patient, time, table["episode_id"].array.codes, gap_days)
    sentence = table["sentence"].to_numpy()
    # The sort is stable, so the words of a sentence stay in order.
    within_time = np.where(sentence < 0, table["code"].array.codes - np.int32(2**31 - 1), sentence)
    order = np.lexsort((within_time, time, table["type"].array.codes, episode))
    table = table.assign(episode_id=episode)[["patient_id", "type", "code", "episode_id", "time", "sentence"]]
    return table.take(order).reset_index(drop=True)


def _number_episodes(patient: np.ndarray, time: np.ndarray, given: np.ndarray, gap_days: float) -> np.ndarray:
    """Number episodes by patient, then start. Events outside any given episode are split at gaps."""
    order = np.lexsort((time, given, patient))
    patient, time, given = patient[order], time[order], given[order]
    starts = np.ones(len(order), bool)
    after_gap = (given[1:] < 0) & (time[1:] - int(gap_days * 86_400e6) >= time[:-1])
    after_gap &= time[1:] != NO_TIME.view(np.int64)
    starts[1:] = (patient[1:] != patient[:-1]) | (given[1:] != given[:-1]) | after_gap
    number = np.empty(starts.sum(), np.int32)
    number[np.lexsort((given[starts], time[starts], patient[starts]))] = np.arange(len(number))
    episode = np.empty(len(order), np.int32)
    episode[order] = number[np.cumsum(starts, dtype=np.int32) - 1]
    return episode


def _patient_table(patients: pd.DataFrame | None, with_events: pd.Index) -> pd.DataFrame:
    table = _conform(patients, {"patient_id": "str", **PATIENT_COLUMNS, "group": "str"})
    table = table.groupby("patient_id").first().reindex(with_events).rename_axis("patient_id")
    groups = ("group " + table["group"]).fillna("patient " + table.index.to_series())
    return table.assign(group=pd.factorize(groups)[0])
