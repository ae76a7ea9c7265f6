"""Part II's study: who is in the cohort, their outcome, and their counts before the prediction time."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.cohorts import code_sets
from ehr_ensembles.cohorts.counts import code_numbers, count_matrix, patients_per_column
from ehr_ensembles.cohorts.detection import check_types
from ehr_ensembles.cohorts.folds import balanced_sample
from ehr_ensembles.cohorts.follow_up import days, label_patients, latest, outcome_events
from ehr_ensembles.data import own
from ehr_ensembles.data.records import WORD, Records, SetAside
from ehr_ensembles.errors import DataError
from ehr_ensembles.parameters import Parameters

EVENTS_PER_CHUNK = 4_000_000
PANEL_SIZE = 10


@dataclass(frozen=True, repr=False)
class Cohort:
    """One row per prediction, and one column per code that enough of its patients have."""

    counts: sparse.csr_array
    codes: pd.DataFrame
    """The columns: `type`, `code`, `description` and `n_patients`."""
    rows: pd.DataFrame
    """`patient`, `group`, `label`, `prediction_time`, `age`, `sex`, `year` and `n_events`."""
    flow: list[tuple[str, int]]
    """The patients in the source, then those left out at each step."""
    outcome: str
    set_aside: tuple[SetAside, ...]
    parameters: Parameters

    @property
    def y(self) -> np.ndarray:
        return self.rows["label"].to_numpy(np.int64)

    @property
    def groups(self) -> np.ndarray:
        return self.rows["group"].to_numpy()

    def subset(self, rows: np.ndarray, why: str) -> "Cohort":
        """These rows alone, without the codes that become too rare to name."""
        counts, kept = self.counts[rows], self.rows.iloc[rows].reset_index(drop=True)
        n_patients = patients_per_column(counts, kept["patient"].to_numpy())
        columns = np.flatnonzero(n_patients >= self.parameters.min_patients)
        lost = self.rows["patient"].nunique() - kept["patient"].nunique()
        return replace(
            self,
            counts=counts[:, columns],
            codes=self.codes.assign(n_patients=n_patients).iloc[columns].reset_index(drop=True),
            rows=kept,
            flow=[*self.flow, (why, lost)] if lost else self.flow,
        ).checked()

    def balanced(self) -> "Cohort":
        """Equally many rows of each class, as in the paper."""
        rng, limit = np.random.default_rng(self.parameters.seed), self.parameters.max_cohort_size
        rows = balanced_sample(np.flatnonzero(self.y), np.flatnonzero(1 - self.y), limit, rng)
        return self.subset(rows, "Not drawn when balancing the classes")

    def later_years(self) -> "Cohort":
        """The years from `later_years_from` on; every year if that is unset."""
        first = self.parameters.later_years_from
        return self.subset(np.flatnonzero(self.rows["year"] >= first), f"Before {first}") if first else self

    def checked(self) -> "Cohort":
        needed = self.parameters.min_patients
        sizes = [self.rows.loc[self.y == label, "group"].nunique() for label in (1, 0)]
        if min(sizes) < needed:
            steps = "".join(f"\n  {step}: {count}" for step, count in self.flow)
            raise DataError(
                f"The cohort has {sizes[0]} patients with the outcome and {sizes[1]} without; it needs {needed} of "
                "each. Check `labels`, or widen `index_codes`, `outcome_codes` or `horizon_days`, or build part I "
                f"alone with --only.{steps}"
            )
        if len(self.codes) < PANEL_SIZE:
            raise DataError(
                f"Only {len(self.codes)} codes occur in {needed} or more of the cohort's patients; choosing "
                f"{PANEL_SIZE} needs at least that many. Widen `lookback_days` or `feature_types`."
            )
        return self


def define_cohort(records: Records, parameters: Parameters) -> Cohort:
    """The cohort at its true prevalence, or a `DataError` that says which parameter to change."""
    parameters = parameters.with_defaults(records.source.defaults)
    _check_complete(records, parameters)
    numbers = code_numbers(records)
    types = parameters.feature_types or [name for name in records.codes["type"].unique() if name != WORD]
    for name, wanted in (("feature_types", types), ("early_types", parameters.early_types or [])):
        check_types(name, wanted, records)
    for code_set in (parameters.subgroups or {}).values():
        code_sets.require("subgroups", code_set, records.codes, parameters, every_entry=False)

    usable = records.codes["type"].isin(types).to_numpy()
    labels, set_aside, outcome = records.labels, records.set_aside, records.source.outcome
    if parameters.outcome_codes:
        outcomes, revealing = outcome_events(records, numbers, parameters.outcome_codes, parameters)
        usable = usable & ~revealing
    if parameters.labels:
        labels, unread = own.read_labels(parameters.labels, parameters.read_options(), records)
        set_aside, outcome = set_aside + unread, "the outcome"
    elif parameters.index_codes and parameters.outcome_codes:
        labels = label_patients(records, numbers, outcomes, parameters)
        outcome = parameters.outcome_codes.name or "the outcome"
    assert labels is not None

    rows = labels.assign(patient=records.patients.index.get_indexer(labels["patient_id"]))
    n_patients = len(records.patients.index.union(labels["patient_id"].unique()))
    flow = [
        ("Patients in the source", n_patients),
        ("Not in the labels", n_patients - rows["patient_id"].nunique()),
    ]
    why = rows["left_out"].astype("category")
    exclusions = [(reason, why == reason) for reason in why.cat.categories]
    rows["n_events"], known = 0, rows["label"].notna().to_numpy(bool) & (rows["patient"] >= 0).to_numpy()
    counts = history(records, numbers, usable, rows[known], parameters.lookback_days)
    rows.loc[known, "n_events"] = counts.sum(axis=1).astype(np.int64)
    exclusions += [
        ("No label", rows["label"].isna()),
        ("No events before the prediction time", rows["n_events"] == 0),
    ]
    remaining = pd.Series(True, rows.index)
    for reason, excluded in exclusions:
        before = rows.loc[remaining, "patient_id"].nunique()
        remaining &= ~excluded
        flow.append((reason, before - rows.loc[remaining, "patient_id"].nunique()))

    rows = _with_demographics(rows[known].reset_index(drop=True), records.patients)
    flow = [(step, count) for step, count in flow if count]
    everyone = Cohort(counts, records.codes, rows[rows["n_events"] > 0], flow, outcome, set_aside, parameters)
    return replace(everyone, counts=counts[everyone.rows.index]).subset(np.arange(len(everyone.rows)), "")


def _check_complete(records: Records, parameters: Parameters) -> None:
    needed = ("index_codes", "outcome_codes", "lookback_days", "horizon_days")
    missing = [f"`{name}`" for name in needed if getattr(parameters, name) is None]
    has_labels = parameters.labels or (records.labels is not None and not parameters.index_codes)
    if missing and not has_labels:
        raise DataError(
            f"Part II needs an outcome. Set `labels` to a label file, or set {', '.join(missing)}; "
            "or build part I alone with --only part1."
        )


def history(
    records: Records, numbers: np.ndarray, usable: np.ndarray, rows: pd.DataFrame, lookback_days: float | None
) -> sparse.csr_array:
    """For each row, counts of its `patient`'s usable codes strictly before its `prediction_time`."""
    owners, times = records.events["patient_id"].array.codes, records.events["time"].to_numpy()
    bounds = np.searchsorted(owners, np.arange(len(records.patients) + 1))
    patient, now = rows["patient"].to_numpy(), rows["prediction_time"].to_numpy("datetime64[us]")
    first, length = bounds[patient], np.diff(bounds)[patient]
    # Chunks keep the pairs of row and event from filling the memory.
    chunks = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(np.cumsum(length) // EVENTS_PER_CHUNK)) + 1)
    blocks = []
    for chunk in chunks:
        row = np.repeat(np.arange(len(chunk)), length[chunk])
        event = np.arange(len(row)) + (first[chunk] - np.cumsum(length[chunk]) + length[chunk])[row]
        time, until = times[event], now[chunk][row]
        known = latest(time) < until
        if lookback_days:
            known &= time >= until - days(lookback_days)
        known = (known | np.isnat(until)) & usable[numbers[event]]
        blocks.append(count_matrix(row[known], numbers[event[known]], (len(chunk), len(usable))))
    return sparse.vstack(blocks, format="csr")


def _with_demographics(rows: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    person = patients.iloc[rows["patient"]].reset_index(drop=True)
    now = rows["prediction_time"]
    return rows.drop(columns=["patient_id", "left_out"]).assign(
        label=rows["label"].astype(bool),
        group=person["group"],
        sex=person["sex"],
        age=person["age"].fillna((now - person["birth"]).dt.days / 365.25),
        year=person["year"].fillna(now.dt.year),
    )
