"""What an episode table adds: an episode for events without one, the time of a discharge, and transfers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ehr_ensembles.data.moments import continues_another, last_moment, with_flag
from ehr_ensembles.data.readers.categories import first_given
from ehr_ensembles.data.readers.table import Table
from ehr_ensembles.data.readers.times import real_times
from ehr_ensembles.data.records import BORROWED, DIAGNOSIS, DISCHARGE, TIME_ORIGINS, Caution
from ehr_ensembles.errors import DataError

ROWS_PER_STEP = 2_000_000
KEYS = ["patient_id", "episode_id"]
EDGES = [*with_flag("start"), *with_flag("end")]


def stays_of(episodes: pd.DataFrame, tables: Sequence[Table]) -> pd.DataFrame:
    """One row an episode, with its patient, start and end."""
    if "patient_id" not in episodes:
        episodes = episodes.merge(_owners(tables))
    stays = episodes.reindex(columns=KEYS + EDGES).dropna(subset=KEYS)
    for edge in ("start", "end"):
        stays[edge] = real_times(stays[edge].astype("datetime64[us]"))
        stays[f"{edge}_is_date"] = stays[f"{edge}_is_date"].eq(True)
    stays["end"] = stays["end"].mask(last_moment(stays, "end") < stays["start"])
    # An episode with several rows runs from its first start to its last end.
    first = stays.sort_values(with_flag("start")).drop_duplicates(KEYS)
    last = stays.assign(last=last_moment(stays, "end")).sort_values("last", ascending=False).drop_duplicates(KEYS)
    return first[KEYS + with_flag("start")].merge(last[KEYS + with_flag("end")])


def _owners(tables: Sequence[Table]) -> pd.DataFrame:
    pairs = [table.rows[KEYS].drop_duplicates().astype("str") for table in tables if "episode_id" in table.rows]
    owners = pd.concat([pd.DataFrame(columns=KEYS, dtype="str"), *pairs]).drop_duplicates().dropna()
    shared = owners.loc[owners["episode_id"].duplicated(), "episode_id"]
    if len(shared):
        raise DataError(
            f"In the events, several patients have the episode {shared.iloc[0]!r}, and the episode "
            "table does not say whose it is. Give that table a `patient_id` column."
        )
    return owners


def place_in_episodes(table: Table, stays: pd.DataFrame) -> None:
    """Give timed rows that name no episode the one that was under way, so that they share its features."""
    stays = stays.assign(end=last_moment(stays, "end")).dropna().sort_values(["start", "end", "episode_id"])
    # Of the episodes that have begun, the one that ends last is under way if any is.
    stays = stays[stays["end"] == stays.groupby("patient_id")["end"].cummax()]
    stays["episode"], names = pd.factorize(stays["episode_id"])
    rows = table.rows
    lacking = rows["time"].notna() & (rows["episode_id"].isna() if "episode_id" in rows else True)
    positions = np.flatnonzero(lacking)
    patients = rows["patient_id"].array
    known = stays[["start", "end", "episode"]].assign(
        patient=patients.categories.get_indexer(stays["patient_id"]).astype(np.int64)
    )
    found = np.full(len(rows), -1, np.int32)
    for first in range(0, len(positions), ROWS_PER_STEP):
        at = positions[first : first + ROWS_PER_STEP]
        step = rows[with_flag("time")].iloc[at].assign(at=at, patient=patients.codes[at].astype(np.int64))
        ordered = step.assign(last=last_moment(step, "time")).sort_values("last")
        joined = pd.merge_asof(ordered, known, left_on="last", right_on="start", by="patient")
        joined = joined[joined["time"] <= joined["end"]]
        found[joined["at"]] = joined["episode"]
    placed = pd.Series(pd.Categorical.from_codes(found, names), rows.index)
    rows["episode_id"] = first_given(rows["episode_id"], placed) if "episode_id" in rows else placed


def date_by_episode(table: Table, stays: pd.DataFrame) -> None:
    """Place the rows in their episodes, and give an episode's end to those that are not known before it.

    These are the rows without a time, those whose `at_discharge` is true and, where that is not stated,
    diagnoses that name their episode and are stamped with its start.
    """
    rows = table.rows
    is_diagnosis = rows["type"] == DIAGNOSIS if "type" in rows else False
    stated = rows.pop("at_discharge") if "at_discharge" in rows else pd.Series(pd.NA, rows.index, "boolean")
    suspect = stated.isna() & is_diagnosis & (rows["episode_id"].notna() if "episode_id" in rows else False)
    place_in_episodes(table, stays)
    at = np.flatnonzero(rows["time"].isna() | stated.fillna(False) | suspect)
    found = rows[KEYS + with_flag("time")].iloc[at].astype(dict.fromkeys(KEYS, "str")).merge(stays, how="left")

    untimed = found["time"].isna()
    same_day = found["time"].dt.normalize() == found["start"].dt.normalize()
    at_start = (found["time"] == found["start"]) | (
        same_day & (found["time_is_date"] | found["start_is_date"].eq(True))
    )
    has_episode = found["start"].notna() | found["end"].notna()
    waits = (at_start | ~suspect.to_numpy()[at]) & has_episode & ~(last_moment(found, "end") < found["time"])
    moved = found[untimed | waits]
    if len(moved) == 0:
        return
    if early := (at_start & suspect.to_numpy()[at] & (found["end"] > last_moment(found, "time"))).sum():
        text = "Diagnoses that were stamped with the start of their stay, and are taken as known at its end"
        table.reading.cautions.append(Caution(text, int(early), table.file))

    origin = pd.Series(DISCHARGE, moved.index)
    if "code" in rows:
        # Where other rows of the code have a time, a blank may mean that nothing happened.
        has_times = rows["code"].iloc[at].isin(rows.loc[rows["time"].notna(), "code"].unique()).to_numpy()
        origin = origin.mask(untimed & has_times, BORROWED)
    rows["time_origin"] = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), dtype=TIME_ORIGINS)
    changes = {"time": moved["end"], "time_is_date": moved["end_is_date"].eq(True), "time_origin": origin}
    for name, values in changes.items():
        rows.iloc[at[moved.index], rows.columns.get_loc(name)] = values.to_numpy()


def set_transfers_aside(outcomes: Table, stays: pd.DataFrame | None) -> None:
    """A stay that continues or lies inside another of its code is no new outcome. The first takes the last's `end`."""
    rows = outcomes.rows
    by = list(rows.filter(["patient_id", "code"]))
    spans = rows[by].astype("str").assign(start=rows["time"])
    if "end" in rows:
        spans[with_flag("end")] = rows[with_flag("end")].assign(end=real_times(rows["end"]))
    elif stays is not None:
        longest = stays.sort_values("end").dropna().drop_duplicates(["patient_id", "start"], keep="last")
        spans = spans.merge(longest[["patient_id", "start", *with_flag("end")]], how="left")
    spans = spans.reset_index(drop=True).dropna()
    spans = spans.assign(reach=last_moment(spans, "end")).sort_values(["start", "reach"], ascending=[True, False])
    spans = spans[spans["reach"] >= spans["start"]].sort_values(by, kind="stable")
    continues = continues_another(spans, by, spans["reach"])
    last = spans.loc[spans["reach"].groupby((~continues).cumsum()).idxmax(), with_flag("end")]
    ends = last.set_axis(spans.index[~continues]).reindex(range(len(rows))).set_axis(rows.index)
    outcomes.rows = rows.assign(end=ends["end"], end_is_date=ends["end_is_date"].eq(True))
    continues = continues.reindex(range(len(rows)), fill_value=False)
    outcomes.set_aside(continues, "a transfer: a stay that continues another")
