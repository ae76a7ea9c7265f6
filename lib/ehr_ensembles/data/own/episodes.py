"""What an episode table adds to events: an episode for those without, and a time for those without."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ehr_ensembles.data.assemble import TIME
from ehr_ensembles.data.own.categories import first_given
from ehr_ensembles.data.own.table import Table
from ehr_ensembles.data.own.times import real_times
from ehr_ensembles.errors import DataError

ROWS_PER_STEP = 2_000_000


def place_in_episodes(tables: Sequence[Table], episodes: pd.DataFrame) -> None:
    """Give timed rows that name no episode the one that was under way, so that they share its features."""
    if "patient_id" not in episodes or "start" not in episodes:
        return
    stays = episodes.assign(start=real_times(episodes["start"]), end=real_times(episodes["end"]))
    stays = stays[["patient_id", "episode_id", "start", "end"]].dropna()
    stays = stays.sort_values(["start", "end", "episode_id"])
    # Of the episodes that have begun, the one that ends last is under way if any is.
    stays = stays[stays["end"] == stays.groupby("patient_id")["end"].cummax()]
    whole_day = stays["end"] == stays["end"].dt.normalize()
    stays["end"] = stays["end"].mask(whole_day, stays["end"] + pd.Timedelta(days=1, microseconds=-1))
    stays["episode"], names = pd.factorize(stays["episode_id"])
    for rows in (table.rows for table in tables):
        lacking = rows["time"].notna() & (rows["episode_id"].isna() if "episode_id" in rows else True)
        positions, patients = np.flatnonzero(lacking), rows["patient_id"].array
        known = stays[["start", "end", "episode"]].assign(
            patient=patients.categories.get_indexer(stays["patient_id"]).astype(np.int64)
        )
        found = np.full(len(rows), -1, np.int32)
        for first in range(0, len(positions), ROWS_PER_STEP):
            at = positions[first : first + ROWS_PER_STEP]
            step = {"at": at, "patient": patients.codes[at].astype(np.int64), "time": rows["time"].array[at]}
            ordered = pd.DataFrame(step).sort_values("time")
            joined = pd.merge_asof(ordered, known, left_on="time", right_on="start", by="patient")
            joined = joined[joined["time"] <= joined["end"]]
            found[joined["at"]] = joined["episode"]
        placed = pd.Series(pd.Categorical.from_codes(found, names), rows.index)
        rows["episode_id"] = first_given(rows["episode_id"], placed) if "episode_id" in rows else placed


def date_untimed_rows(tables: Sequence[Table], episodes: pd.DataFrame | None) -> None:
    """An untimed row takes its episode's end, when it was surely known, or else is set aside."""
    for table in tables:
        given = table.rows["time"] if "time" in table.rows else pd.Series(pd.NaT, table.rows.index, TIME)
        table.rows["time"] = real_times(given)
    untimed = [table for table in tables if table.rows["time"].hasnans]
    if untimed and episodes is not None:
        ends = _ends(episodes, [table for table in tables if "episode_id" in table.rows])
        for rows in (table.rows for table in untimed if "episode_id" in table.rows):
            keys = rows.loc[rows["time"].isna(), ends.index.names].astype("str")
            rows["time"] = rows["time"].fillna(keys.join(ends, on=ends.index.names)["end"])
    dated = {table.file for table in tables if table.rows["time"].notna().any()}
    for table in untimed:
        if table.file not in dated:
            raise DataError(
                f"{table.file}: no row has a time, or an episode whose end is known. Name its `time` column "
                '("" if the whole source has no times), or give it an `episode_id` column whose ids are '
                "those of an `episode_table`."
            )
        table.set_aside(table.rows["time"].isna(), "no time, and no end of its episode to take")


def _ends(episodes: pd.DataFrame, tables: Sequence[Table]) -> pd.Series:
    has_patients = "patient_id" in episodes
    keys = ["patient_id", "episode_id"] if has_patients else ["episode_id"]
    for table in () if has_patients else tables:
        patients = table.rows.groupby("episode_id", observed=True)["patient_id"].nunique()
        if (patients > 1).any():
            raise DataError(
                f"{table.file}: several patients have the episode {patients.idxmax()!r}, and the episode "
                "table does not say whose it is. Give that table a `patient_id` column."
            )
    ends = episodes.assign(end=real_times(episodes["end"])).groupby(keys)["end"].max().dropna()
    # An end given as a bare date is midnight, which may be before the episode's start or last event.
    starts = [episodes.assign(time=real_times(episodes["start"]))] if "start" in episodes else []
    for rows in starts + [table.rows for table in tables]:
        last = rows.groupby(keys, observed=True)["time"].max().reset_index()
        last = last.astype(dict.fromkeys(keys, "str")).set_index(keys)["time"].reindex(ends.index)
        ends = ends.mask(last > ends, last)
    return ends
