"""Tables that describe a prediction cohort."""

import numpy as np
import pandas as pd

from ehr_ensembles.cohorts.counts import likely_leaks
from ehr_ensembles.cohorts.prediction import Cohort
from ehr_ensembles.data.records import WORD, Records


def cohort_flow(cohort: Cohort) -> pd.DataFrame:
    """The patients in the source, those left out at each step, and those who remain."""
    first, *left_out = cohort.flow
    steps = [
        first,
        *((f"− {why}", count) for why, count in left_out),
        ("In the cohort", cohort.rows["patient"].nunique()),
    ]
    return pd.DataFrame(steps, columns=["step", "n_patients"])


def describe_cohort(cohort: Cohort) -> pd.DataFrame:
    """The paper's Table 2: size, age and events by outcome and, where every cell is large enough, by sex."""
    rows = cohort.rows.assign(outcome=np.where(cohort.y, "yes", "no"))
    by_sex = rows.fillna({"sex": "unknown"})
    cells = pd.crosstab(by_sex["sex"], by_sex["outcome"], by_sex["patient"], aggfunc="nunique")
    large = cells.index[(cells >= cohort.parameters.min_patients).all(axis=1)]
    # With a small cell left out, the means of "all" would give its own away.
    parts = [rows.assign(sex="all")] if len(large) < 2 else [by_sex[by_sex["sex"].isin(large)]]
    if len(large) == len(cells) > 1:
        parts.append(rows.assign(sex="all"))
    groups = (
        pd.concat(parts)
        .sort_values(["sex", "outcome"], ascending=[True, False])
        .groupby(["sex", "outcome"], sort=False)
    )
    table = groups.agg(
        n_patients=("patient", "nunique"),
        mean_age=("age", "mean"),
        sd_age=("age", "std"),
        mean_events=("n_events", "mean"),
        sd_events=("n_events", "std"),
    )
    with_age = pd.concat(parts).dropna(subset="age").groupby(["sex", "outcome"])["patient"].nunique()
    table.loc[~(with_age.reindex(table.index) >= cohort.parameters.min_patients), ["mean_age", "sd_age"]] = np.nan
    return table.reset_index()


def events_by_year(records: Records) -> pd.DataFrame:
    """The paper's Figure 2: patients and coded events in each year. Empty for a source without dates."""
    events = records.events.loc[records.events["type"] != WORD, ["patient_id", "time"]]
    patient = events["patient_id"].array.codes
    stated = records.patients["year"]
    years = stated.to_numpy()[patient] if stated.notna().any() else events["time"].dt.year.to_numpy()
    table = pd.Series(patient).groupby(years).agg(n_patients="nunique", n_events="size")
    return table.rename_axis("year").reset_index().astype(int)


def cohort_leaks(cohort: Cohort) -> pd.DataFrame:
    return likely_leaks(cohort.counts, cohort.y, cohort.rows["patient"].to_numpy(), cohort.codes)


def describe_study(cohort: Cohort) -> pd.DataFrame:
    """What is predicted, from what, and over which spans of time."""
    p = cohort.parameters
    items = {"Outcome": cohort.outcome}
    if p.index_codes:
        items["Prediction time"] = f"first record of {p.index_codes.name or 'an index code'}"
        items["Horizon"] = f"{p.horizon_days:g} days, opening {p.gap_days:g} days after the prediction time"
    elif cohort.rows["prediction_time"].notna().any():
        items["Prediction time"] = "as the labels give it"
    else:
        items["Prediction time"] = "the end of the record"
    items["Look-back"] = f"{p.lookback_days:g} day{'s' * (p.lookback_days != 1)}" if p.lookback_days else "all history"
    items["Features"] = (
        f"counts of {len(cohort.codes):,} codes, of the types {', '.join(cohort.codes['type'].unique())}"
    )
    return pd.DataFrame(items.items(), columns=["item", "definition"])
