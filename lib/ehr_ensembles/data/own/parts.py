"""The tables of one source, gathered from its files and then joined into `Records`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ehr_ensembles.data.assemble import assemble
from ehr_ensembles.data.own.categories import recoded
from ehr_ensembles.data.own.episodes import date_untimed_rows, place_in_episodes
from ehr_ensembles.data.own.table import Reading, Table
from ehr_ensembles.data.own.texts import keywords
from ehr_ensembles.data.own.times import real_times
from ehr_ensembles.data.records import Records
from ehr_ensembles.errors import DataError, did_you_mean

DEATH = "death"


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
    types: set[str] = field(default_factory=set)

    def records(self, source: str) -> Records:
        self._apply_episodes()
        self._spell_vocabularies_alike()
        if not any(len(table.rows) for table in self.events + self.notes):
            causes = "".join(f" Row {s.rows[0]} of {s.file}: {s.cause}." for s in self.reading.set_aside[:5])
            raise DataError(f"{source} holds no events.{causes} Check the export and its column names.")
        # A misspelt type would leave the outcomes among the features.
        for name in keywords(pd.Series(self.reading.options.outcome_only_types, dtype="str")):
            if name not in self.types:
                raise DataError(
                    f"`outcome_only_types` names {name!r}, but no event of {source} has that type."
                    f"{did_you_mean(name, self.types)} Correct it or leave it out."
                )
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

    def _apply_episodes(self) -> None:
        tables = [table for table in self.events + self.notes + self.outcomes if len(table.rows)]
        episodes = _stacked(self.episodes)
        if episodes is not None or any("time" in table.rows for table in tables):
            date_untimed_rows(tables, episodes)
        if episodes is not None:
            place_in_episodes([table for table in self.events + self.notes if len(table.rows)], episodes)

    def _spell_vocabularies_alike(self) -> None:
        """ICD10 and icd10 are one vocabulary."""
        frames = [table.rows for table in self.events + self.outcomes] + self.dictionary
        frames = [rows for rows in frames if "vocabulary" in rows]
        names = sorted({name for rows in frames for name in rows["vocabulary"].cat.categories}, reverse=True)
        spelling = {name.lower(): name for name in names}
        for rows in frames:
            rows["vocabulary"] = recoded(rows["vocabulary"], lambda v: v.map(lambda x: spelling[x.lower()]))


def _stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame | None:
    plain = [rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str")) for rows in frames if len(rows)]
    return pd.concat(plain, ignore_index=True) if plain else None
