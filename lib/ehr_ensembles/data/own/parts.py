"""The tables of one source, gathered from its files and then joined into `Records`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ehr_ensembles.data.assemble import TIME, assemble
from ehr_ensembles.data.own.categories import recoded
from ehr_ensembles.data.own.table import Reading, Table
from ehr_ensembles.data.records import Records
from ehr_ensembles.errors import DataError

DEATH = "death"
# Databases write dates such as 1900-01-01 and 9999-12-31 where the date is unknown.
EARLIEST, LATEST = pd.Timestamp("1900-01-02"), pd.Timestamp("9000-01-01")
UNTIMED = "no time, and no end of its episode to take"


@dataclass
class Parts:
    reading: Reading
    events: list[Table] = field(default_factory=list)
    notes: list[Table] = field(default_factory=list)
    outcomes: list[Table] = field(default_factory=list)
    episodes: list[pd.DataFrame] = field(default_factory=list)
    dictionary: list[pd.DataFrame] = field(default_factory=list)
    patients: list[pd.DataFrame] = field(default_factory=list)
    coverage: list[pd.DataFrame] = field(default_factory=list)
    labels: pd.DataFrame | None = None

    def records(self, source: str) -> Records:
        self._date_untimed_rows()
        self._spell_vocabularies_alike()
        if not any(len(table.rows) for table in self.events + self.notes):
            causes = "".join(f" Row {s.rows[0]} of {s.file}: {s.cause}." for s in self.reading.set_aside[:5])
            raise DataError(f"{source} holds no events.{causes} Check the export and its column names.")
        patients = _stacked(self.patients)
        outcomes = [table.rows for table in self.outcomes]
        if patients is not None and "death" in patients:
            patients["death"] = real_times(patients["death"])
            deaths = patients.groupby("patient_id")["death"].min().dropna()
            outcomes.append(deaths.rename("time").reset_index().assign(code=DEATH))
        return assemble(
            [table.rows for table in self.events],
            notes=_stacked(table.rows for table in self.notes),
            dictionary=_stacked(self.dictionary),
            patients=patients,
            coverage=_stacked(self.coverage),
            outcomes=_stacked(outcomes),
            labels=self.labels,
            set_aside=self.reading.set_aside,
            episode_gap_days=self.reading.options.episode_gap_days,
        )

    def _date_untimed_rows(self) -> None:
        """In a source with times, an untimed row takes its episode's end, when it was surely known."""
        tables = [table for table in self.events + self.notes + self.outcomes if len(table.rows)]
        if not self.episodes and not any("time" in table.rows for table in tables):
            return
        for table in tables:
            given = table.rows["time"] if "time" in table.rows else pd.Series(pd.NaT, table.rows.index, TIME)
            table.rows["time"] = real_times(given)
        untimed = [table for table in tables if table.rows["time"].hasnans]
        ends = self._episode_ends(tables) if untimed else None
        for table in untimed:
            if ends is not None and "episode_id" in table.rows:
                keys = table.rows.loc[table.rows["time"].isna(), list(ends.index.names)].astype("str")
                table.rows["time"] = table.rows["time"].fillna(keys.join(ends, on=ends.index.names)["end"])
        dated = {table.file for table in tables if table.rows["time"].notna().any()}
        for table in untimed:
            if table.file not in dated:
                raise DataError(
                    f"{table.file}: no row has a time, or an episode whose end is known. Name its `time` "
                    "column, or give it an `episode_id` column whose ids are those of an `episode_table`."
                )
            table.set_aside(table.rows["time"].isna(), UNTIMED)

    def _episode_ends(self, tables: list[Table]) -> pd.Series | None:
        episodes = _stacked(self.episodes)
        if episodes is None:
            return None
        has_patients = "patient_id" in episodes and not episodes["patient_id"].hasnans
        keys = ["patient_id", "episode_id"] if has_patients else ["episode_id"]
        ends = episodes.assign(end=real_times(episodes["end"])).groupby(keys)["end"].max().dropna()
        # An end given as a bare date is midnight, which may be before the episode's start or last event.
        later = [episodes.rename(columns={"start": "time"})] if "start" in episodes else []
        for rows in later + [table.rows for table in tables if "episode_id" in table.rows]:
            last = rows.groupby(keys, observed=True)["time"].max().reset_index()
            last = last.astype(dict.fromkeys(keys, "str")).set_index(keys)["time"].reindex(ends.index)
            ends = ends.mask(last > ends, last)
        return ends.set_axis(pd.MultiIndex.from_frame(ends.index.to_frame()))

    def _spell_vocabularies_alike(self) -> None:
        """ICD10 and icd10 are one vocabulary."""
        frames = [table.rows for table in self.events + self.outcomes] + self.dictionary
        frames = [rows for rows in frames if "vocabulary" in rows]
        names = sorted({name for rows in frames for name in rows["vocabulary"].cat.categories}, reverse=True)
        spelling = {name.lower(): name for name in names}
        for rows in frames:
            rows["vocabulary"] = recoded(rows["vocabulary"], lambda v: v.map(lambda x: spelling[x.lower()]))


def real_times(times: pd.Series) -> pd.Series:
    stand_in = (times < EARLIEST) | (times > LATEST)
    return times.mask(stand_in) if stand_in.any() else times


def _stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame | None:
    plain = [
        rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str")) for rows in frames if len(rows)
    ]
    return pd.concat(plain, ignore_index=True) if plain else None
