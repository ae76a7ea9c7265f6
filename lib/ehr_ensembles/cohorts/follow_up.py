"""Labels from index codes, outcome codes and follow-up."""

import numpy as np
import pandas as pd

from ehr_ensembles.cohorts import code_sets
from ehr_ensembles.data.records import Records
from ehr_ensembles.errors import DataError
from ehr_ensembles.parameters import CodeSet, Parameters

DAY = np.timedelta64(1, "D")


def days(number: float | None) -> np.timedelta64:
    return np.timedelta64(round((number or 0) * 86_400), "s")


def latest(time: np.ndarray) -> np.ndarray:
    """The last moment that each time can stand for: midnight is taken as a date without a time of day."""
    return np.where(time == time.astype("datetime64[D]"), time + DAY - np.timedelta64(1, "us"), time)


def outcome_events(
    records: Records, numbers: np.ndarray, outcome: CodeSet, parameters: Parameters
) -> tuple[pd.DataFrame, np.ndarray]:
    """The `patient_id` and `time` of every outcome, and a mask of the codes that may then be no features."""
    apart = records.outcomes.fillna({"vocabulary": ""})
    kinds = apart.groupby(["code", "vocabulary"])
    more = kinds.size().index.to_frame(index=False).assign(type="", description="", bare_code=lambda t: t["code"])
    codes = pd.concat([records.codes, more], ignore_index=True)
    found = code_sets.require("outcome_codes", outcome, codes, parameters)
    n_codes = len(records.codes)
    among_events = records.events.loc[found[numbers], ["patient_id", "time"]].astype({"patient_id": "str"})
    among_outcomes = apart.loc[found[n_codes + kinds.ngroup().to_numpy(int)], ["patient_id", "time"]]
    return pd.concat([among_events, among_outcomes]), code_sets.with_twins(found, codes)[:n_codes]


def label_patients(
    records: Records, numbers: np.ndarray, outcomes: pd.DataFrame, parameters: Parameters
) -> pd.DataFrame:
    """One row a patient, as in `Records.labels`, with the `outcome_time` of the positives."""
    assert parameters.index_codes is not None
    is_index = code_sets.require("index_codes", parameters.index_codes, records.codes, parameters, every_entry=False)
    first = records.events[is_index[numbers]].groupby("patient_id", observed=False)["time"].min()
    now = pd.Series(first.to_numpy(), records.patients.index)
    opens = now + days(parameters.gap_days)
    closes = opens + days(parameters.horizon_days)

    who, when = outcomes["patient_id"], outcomes["time"].to_numpy()
    now_then, opens_then, closes_then = (times.reindex(who).to_numpy() for times in (now, opens, closes))
    too_early = now.index.isin(who[(latest(when) >= now_then) & (when <= opens_then)])
    counted = outcomes[(when > opens_then) & (when <= closes_then)]
    outcome_time = counted.groupby("patient_id")["time"].min().reindex(now.index)
    positive, death = outcome_time.notna(), records.patients["death"]
    registered, start, end = _registration(records, now, parameters)
    if (registered & end.isna() & ~(death <= closes) & now.notna()).any():
        raise DataError(
            "Follow-up is unknown for some patients, and a patient's last event says nothing about it. Set "
            "`coverage_end` to the last day that the records cover, or give every patient an end of registration."
        )
    reasons = {
        "No index code": now.isna(),
        "Not registered at the prediction time": ~registered,
        "Registered for less than the look-back": start > now - days(parameters.lookback_days),
        "Outcome before the horizon opened": too_early,
        "Died without the outcome (competing event)": ~positive & (death <= closes) & ~(end + DAY < death),
        "Follow-up ended early without the outcome": ~positive & (latest(end.to_numpy()) < closes),
    }
    left_out = pd.Series(np.select(list(reasons.values()), list(reasons), ""), now.index)
    table = {
        "prediction_time": now,
        "label": positive.astype("boolean").where(left_out == ""),
        "left_out": pd.Categorical(left_out.where(left_out != ""), list(reasons)),
        "outcome_time": outcome_time,
    }
    return pd.DataFrame(table).reset_index()


def _registration(records: Records, now: pd.Series, parameters: Parameters) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Whether each patient's records were being kept at the prediction time, since when, and until when."""
    periods = records.coverage
    time = now.reindex(periods["patient_id"]).to_numpy()
    current = periods[~(periods["start"] > latest(time)) & ~(latest(periods["end"].to_numpy()) < time)]
    current = current.sort_values("end").drop_duplicates("patient_id", keep="last").set_index("patient_id")
    registered = pd.Series(now.index.isin(current.index) | periods.empty, now.index)
    start, end = current["start"].reindex(now.index), current["end"].reindex(now.index)
    if parameters.coverage_end:
        last_day = pd.Timestamp(parameters.coverage_end)
        end = end.where(end < last_day, last_day)
    return registered, start, end
