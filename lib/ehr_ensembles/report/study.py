"""Tables that describe a study: its code sets, its tasks or its cohort."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.cohorts.code_sets import Match
from ehr_ensembles.cohorts.cohort import Cohort, Step
from ehr_ensembles.cohorts.detection import Tasks
from ehr_ensembles.data.records import WORD, Records


def matched_types(matches: Sequence[Match]) -> pd.DataFrame:
    """What each code set matched, by type. Its unused entries are only counted: a list may hold a rare code."""
    tables = {found.name: found.types.assign(unused_entries=len(found.unmatched)) for found in matches}
    return pd.concat(tables, names=["code_set"]).reset_index("code_set").reset_index(drop=True)


def matched_codes(matches: Sequence[Match]) -> pd.DataFrame:
    tables = {found.name: found.codes for found in matches}
    return pd.concat(tables, names=["code_set"]).reset_index("code_set").reset_index(drop=True)


def corpus_size(records: Records, tasks: Tasks) -> pd.DataFrame:
    """The episodes in the source, and those that have every type in use."""
    corpus = tasks.corpus
    rows = [
        ("In the source", len(records.patients), records.events["episode_id"].max() + 1),
        (f"With every type: {', '.join(corpus.events)}", len(np.unique(corpus.patients)), len(corpus.patients)),
    ]
    return pd.DataFrame(rows, columns=["records", "n_patients", "n_episodes"])


def task_sizes(tasks: Tasks) -> pd.DataFrame:
    """The paper's Table 2: each task's size, and its distinct codes and events of each type."""
    rows = []
    for task in tasks:
        types = tasks.corpus.codes["type"].to_numpy()[task.columns]
        row: dict[str, object] = {"task": task.name, "description": task.description}
        row |= {"n_patients": len(np.unique(task.patients)), "n_episodes": len(task.y)}
        for name in tasks.corpus.events:
            row |= {f"distinct_{name}": (types == name).sum(), f"n_{name}": task.counts[:, types == name].sum()}
        rows.append(row)
    return pd.DataFrame(rows)


def task_features(tasks: Tasks) -> pd.DataFrame:
    corpus = tasks.corpus
    table = _by_type(corpus.counts, corpus.codes["type"], corpus.patients)
    return table[table["type"].isin(list(corpus.events))]


def cohort_features(cohort: Cohort) -> pd.DataFrame:
    return _by_type(cohort.counts, cohort.codes["type"], cohort.rows["patient"].to_numpy())


def _by_type(counts: sparse.csr_array, types: pd.Series, patients: np.ndarray) -> pd.DataFrame:
    occurs = counts.sum(axis=0) > 0
    rows = []
    for name in types.unique():
        columns = (types == name).to_numpy() & occurs
        events = counts @ columns.astype(np.float64)
        rows.append((name, columns.sum(), len(np.unique(patients[events > 0])), round(events.sum())))
    return pd.DataFrame(rows, columns=["type", "distinct_codes", "n_patients", "n_events"])


def flow(cohort: Cohort, sample: Cohort | None = None) -> pd.DataFrame:
    """The patients in the source, those left out at each step, those who remain, and those drawn of them."""
    first, *left_out = cohort.flow
    steps = [first, *(step._replace(reason=f"− {step.reason}") for step in left_out)]
    for name, rows in (("In the cohort", cohort), ("Drawn to be scored", sample)):
        if rows:
            steps.append(Step(name, rows.rows["patient"].nunique(), len(rows.y)))
    table = pd.DataFrame(steps).rename(columns={"reason": "step"})
    one_each = (table["n_patients"] == table["n_predictions"]).iloc[-1]
    return table.drop(columns="n_predictions") if one_each else table


def prevalence_by_year(cohort: Cohort, fewest: int) -> pd.DataFrame:
    """The weighted share of positives in each year that has `fewest` patients of each class."""
    rows = []
    for year, of_year in cohort.rows.groupby("year"):
        sizes = [of_year.loc[of_year["label"] == label, "patient"].nunique() for label in (False, True)]
        prevalence = np.average(of_year["label"], weights=of_year["weight"])
        # Two digits say too little to give a count back.
        shown = prevalence if fewest == 0 else float(f"{prevalence:.2g}") if min(sizes) >= fewest else np.nan
        rows.append((int(year), of_year["patient"].nunique(), shown))
    return pd.DataFrame(rows, columns=["year", "n_patients", "prevalence"])


def characteristics(cohort: Cohort) -> pd.DataFrame:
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


def definition(cohort: Cohort) -> pd.DataFrame:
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
    items["Features"] = f"counts of {len(cohort.codes):,} codes"
    return pd.DataFrame(items.items(), columns=["item", "definition"])
