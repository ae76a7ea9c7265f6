"""Labels from outcomes and follow-up."""

from datetime import date

import numpy as np
import pandas as pd

from ehr_ensembles.data.moments import DAY, TICK, continues_another, days, end_of_day, last_moment
from ehr_ensembles.data.records import Records
from ehr_ensembles.errors import DataError

ALWAYS = pd.Timestamp("1000-01-01")
NEVER = pd.Timestamp("9000-01-01")


def merge_periods(periods: pd.DataFrame) -> pd.DataFrame:
    """Periods of whole days that touch or overlap, as one. An open end is `NEVER`.

    Examples
    --------
    >>> starts = pd.to_datetime(["2020-01-01", "2020-02-01", "2020-04-02"])
    >>> ends = pd.to_datetime(["2020-01-31", "2020-03-31", "2020-12-31"])
    >>> merged = merge_periods(pd.DataFrame({"patient_id": "1", "start": starts, "end": ends}))
    >>> [f"{start:%d %b} to {end:%d %b}" for start, end in zip(merged["start"], merged["end"])]
    ['01 Jan to 31 Mar', '02 Apr to 31 Dec']
    """
    start = periods["start"].dt.normalize().fillna(ALWAYS)
    end = end_of_day(periods["end"].where(periods["end"] < NEVER)).fillna(NEVER)
    spans = periods.assign(start=start, end=end).sort_values(["patient_id", "start"])
    number = (~continues_another(spans, ["patient_id"], spans["end"] + TICK)).cumsum()
    return spans.groupby(number).agg({"patient_id": "first", "start": "min", "end": "max"})


def observe(rows: pd.DataFrame, records: Records, coverage_end: date | None) -> pd.DataFrame:
    """Add when each row's patient was observed, and died.

    `registered` and `leaves` bound the period that holds the prediction time, and are missing if none does.
    `data_end` is the last moment that the source covers for anyone.
    """
    periods = merge_periods(records.coverage)
    today = end_of_day(pd.Series([pd.Timestamp.now()]))[0]
    is_shifted = records.events["time"].max() > today + 2 * DAY
    if not is_shifted:
        periods["end"] = periods["end"].mask(periods["end"] > today, NEVER)
    if coverage_end:
        data_end = min(pd.Timestamp(coverage_end) + (DAY - TICK), NEVER if is_shifted else today)
    else:
        data_end = periods.loc[periods["end"] < NEVER, "end"].max()

    periods["patient"] = records.patients.index.get_indexer(periods["patient_id"])
    pairs = rows[["patient", "prediction_time"]].reset_index(names="row").merge(periods)
    current = pairs[pairs["prediction_time"].between(pairs["start"], pairs["end"])].set_index("row")
    if periods.empty:
        current = pd.DataFrame({"start": ALWAYS, "end": NEVER}, rows.index)
    people = records.patients.iloc[rows["patient"]].set_axis(rows.index)
    observed = rows.assign(
        registered=current["start"],
        leaves=current["end"],
        data_end=data_end,
        dead_from=people["death"],
        dead_by=last_moment(people, "death"),
    ).astype(dict.fromkeys(["registered", "leaves", "data_end"], "datetime64[us]"))
    # A registration is often closed on the eve of the death that ended it.
    ended_by_death = observed["dead_from"] <= observed["leaves"] + DAY
    observed["leaves"] = observed["leaves"].mask(ended_by_death, observed["dead_by"])
    if not coverage_end and ((observed["leaves"] == NEVER).any() or pd.isna(data_end)):
        raise DataError(
            "Follow-up is unknown for some patients, and a patient's last event says nothing about it. Set "
            "`coverage_end` to the last day that the records cover, or give every patient an end of registration."
        )
    return observed


def label(
    rows: pd.DataFrame, outcomes: pd.DataFrame, lookback_days: float, gap_days: float, horizon_days: float
) -> pd.DataFrame:
    """Follow each of `observe`'s rows through its horizon. `outcomes` has `patient`, `first` and `last`.

    Returns
    -------
    `left_out`, why the row is not in the study at all; `label`, missing for someone who left before it was known;
    `followed`, the time from the opening of the horizon until then; `died` without the outcome; and `outcome_time`.
    """
    now = rows["prediction_time"]
    opens = last_moment(rows, "prediction_time") + days(gap_days)
    closes = opens + days(horizon_days)
    seen_until = pd.concat([closes, rows["leaves"], rows["dead_by"]], axis=1).min(axis=1)

    windows = pd.DataFrame({"patient": rows["patient"], "now": now, "opens": opens, "seen_until": seen_until})
    pairs = windows.reset_index(names="row").merge(outcomes[["patient", "first", "last"]])
    too_early = pairs[(pairs["last"] >= pairs["now"]) & (pairs["first"] <= pairs["opens"])]
    counted = pairs[(pairs["first"] > pairs["opens"]) & (pairs["first"] <= pairs["seen_until"])]
    outcome_time = counted.groupby("row")["first"].min().reindex(rows.index)
    positive = outcome_time.notna()
    died = ~positive & (rows["dead_from"] <= seen_until)

    # None of these looks at what happens in the horizon: keeping only those with an early outcome would raise the risk.
    reasons = {
        "Died before the horizon opened": rows["dead_from"] <= opens,
        "Not registered at the prediction time": rows["registered"].isna(),
        "Registered for less than the look-back": rows["registered"] > now - days(lookback_days),
        "The horizon passes the end of the data": closes > rows["data_end"],
        "Outcome before the horizon opened": rows.index.isin(too_early["row"]),
        "Left before the horizon opened": rows["leaves"] <= opens,
    }
    left_out = pd.Categorical.from_codes(np.select(list(reasons.values()), range(len(reasons)), -1), list(reasons))
    return pd.DataFrame(
        {
            "left_out": left_out,
            "label": positive.astype("boolean").where(positive | died | (seen_until == closes)),
            "followed": outcome_time.fillna(rows["dead_from"].where(died)).fillna(seen_until) - opens,
            "died": died,
            "outcome_time": outcome_time,
        }
    )
