"""Part II's study: who is in the cohort, their outcome, and their counts at the prediction time."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.cohorts.catalogue import Catalogue, check_types, shown_codes
from ehr_ensembles.cohorts.censoring import censoring_weights
from ehr_ensembles.cohorts.code_sets import Match, match
from ehr_ensembles.cohorts.cohort import Cohort, Step
from ehr_ensembles.cohorts.history import history
from ehr_ensembles.cohorts.labelling import from_index_codes, from_labels
from ehr_ensembles.data.cautions import age_at
from ehr_ensembles.data.records import WORD, Caution, Records
from ehr_ensembles.errors import DataError
from ehr_ensembles.settings import Parameters

NO_EVENTS = "No events before the prediction time"
LEFT_EARLY = "Left before the outcome was known (others are weighted to stand for them)"


def build_cohort(records: Records, parameters: Parameters) -> Cohort:
    """The cohort at its true prevalence, or a `DataError` that says which parameter to change."""
    parameters = parameters.with_defaults(records.source.defaults)
    _check_complete(records, parameters)
    catalogue = Catalogue(records)
    predictions = (from_index_codes if parameters.index_codes else from_labels)(catalogue, parameters)
    outcome = predictions.matches["outcome"].mask if parameters.outcome_codes else np.zeros(len(catalogue.codes), bool)
    is_feature = _of_feature_types(records, parameters) & ~catalogue.of_events(catalogue.with_twins(outcome))
    if parameters.index_codes:
        is_feature &= ~catalogue.of_events(predictions.matches["index"].mask)

    rows = predictions.rows
    eligible = rows[rows["left_out"].isna() & (rows["patient"] >= 0)]
    is_meds = records.standard == "MEDS" and not parameters.index_codes
    counts = history(catalogue, eligible, parameters.lookback_days, same_stamp=is_meds)
    n_events = pd.Series(counts @ is_feature.astype(np.float32), eligible.index).reindex(rows.index, fill_value=0)
    exclusions = {reason: rows["left_out"] == reason for reason in rows["left_out"].cat.categories}
    exclusions |= {NO_EVENTS: n_events == 0, LEFT_EARLY: rows["label"].isna()}
    flow = _flow(rows["patient_id"], exclusions, records.patients.index, predictions.absent)

    rows = _with_demographics(rows.assign(n_events=n_events.astype(np.int64))[n_events > 0], records.patients)
    rows["weight"] = _weights(rows)
    rows = rows[rows["label"].notna()].astype({"label": bool})
    counts = counts[eligible.index.get_indexer(rows.index)]
    subgroups, subgroup_matches = _subgroups(catalogue, counts, parameters)
    codes = shown_codes(records.codes, parameters.min_patients)
    codes["is_relative"] = catalogue.of_events(catalogue.relatives(outcome))
    codes = codes[is_feature].reset_index(drop=True)
    counts = counts[:, is_feature]
    first = ["patient_id", "prediction_time", "label", "weight"]
    cohort = Cohort(
        rows=rows[[*first, *rows.columns.drop([*first, "left_out", "followed"], errors="ignore")]],
        counts=counts,
        codes=codes,
        all_counts=counts,
        all_codes=codes,
        subgroups=subgroups,
        flow=flow,
        matches=[*predictions.matches.values(), *subgroup_matches],
        cautions=[],
        set_aside=records.set_aside + predictions.set_aside,
        outcome=predictions.outcome,
        parameters=parameters,
    ).take(np.arange(len(rows)))
    return replace(cohort, cautions=[*records.cautions, *predictions.cautions, *_cautions(cohort, records)])


def _check_complete(records: Records, parameters: Parameters) -> None:
    needed = ("index_codes", "outcome_codes", "lookback_days", "horizon_days")
    missing = [f"`{name}`" for name in needed if getattr(parameters, name) is None]
    has_labels = parameters.labels or (records.labels is not None and not parameters.index_codes)
    if missing and not has_labels:
        raise DataError(
            f"Part II needs an outcome. Set `labels` to a label file, or set {', '.join(missing)}; "
            "or build part I alone with --only part1."
        )


def _of_feature_types(records: Records, parameters: Parameters) -> np.ndarray:
    types = parameters.feature_types or [name for name in records.codes["type"].unique() if name != WORD]
    check_types("feature_types", types, records)
    check_types("early_types", parameters.early_types or [], records)
    if stray := set(parameters.early_types or []) - set(types):
        raise DataError(f"early_types: {min(stray)!r} is not among the `feature_types`. Add it there, or leave it out.")
    return records.codes["type"].isin(types).to_numpy()


def _flow(patients: pd.Series, exclusions: dict[str, pd.Series], in_source: pd.Index, absent: str) -> list[Step]:
    """A patient is counted as left out at the step that takes their last prediction."""
    everyone = len(in_source.union(patients.unique()))
    flow = [Step("Patients in the source", everyone, len(patients)), Step(absent, everyone - patients.nunique(), 0)]
    for reason, excluded in exclusions.items():
        remaining = patients[~excluded[patients.index]]
        flow.append(Step(reason, patients.nunique() - remaining.nunique(), len(patients) - len(remaining)))
        patients = remaining
    return [step for step in flow if step.n_patients or step.n_predictions]


def _with_demographics(rows: pd.DataFrame, patients: pd.DataFrame) -> pd.DataFrame:
    person = patients.iloc[rows["patient"]].set_axis(rows.index)
    return rows.assign(
        age=person["age"].fillna(age_at(rows["prediction_time"], person["birth"])),
        sex=person["sex"],
        year=person["year"].fillna(rows["prediction_time"].dt.year),
        split=person["split"],
        group=person["group"],
    )


def _weights(rows: pd.DataFrame) -> pd.Series | float:
    left = rows["label"].isna()
    if not left.any():
        return 1.0
    weights = censoring_weights(rows["followed"], left, rows["year"])
    if not np.isclose(weights.sum(), len(rows)):
        raise DataError("Nobody is followed to the end of the horizon, so its risk is unknown. Shorten `horizon_days`.")
    return weights


def _subgroups(
    catalogue: Catalogue, counts: sparse.csr_array, parameters: Parameters
) -> tuple[pd.DataFrame, list[Match]]:
    """A subgroup's members have one of its codes in their look-back, whether or not that code is a feature."""

    def members(mask: np.ndarray) -> pd.Series:
        return pd.Series(counts @ catalogue.of_events(mask).astype(np.float32) > 0)

    table = pd.DataFrame(index=range(counts.shape[0]))
    matches = []
    for name, code_set in (parameters.subgroups or {}).items():
        found = match(f"subgroups: {name}", code_set, catalogue, parameters.min_patients, members, strict=False)
        if not catalogue.of_events(found.mask).any():
            raise DataError(f"subgroups: {name!r} names only outcomes, which are in no history. Leave it out.")
        table[name] = members(found.mask)
        matches.append(found)
    return table, matches


def _cautions(cohort: Cohort, records: Records) -> list[Caution]:
    rows = cohort.rows
    has_birth = records.patients["birth"].notna().to_numpy()[rows["patient"]] & rows["prediction_time"].notna()
    concerned = {
        "Patients in the cohort whose age cannot be true, and is taken as unknown": has_birth & rows["age"].isna(),
        "Patients who died in the horizon without the outcome, and so are negatives": rows.get("died", False),
        "Patients of the source's own held-out split. The chapters' folds include them; `clinical_use` also tests "
        "on them alone": rows["split"] == "held_out",
    }
    counts = {text: rows["patient"].where(pd.Series(mask, rows.index)).nunique() for text, mask in concerned.items()}
    cautions = [Caution(text, count) for text, count in counts.items() if count]
    for name, members in cohort.subgroups.items():
        if not (cohort.has_enough(members.to_numpy()) and cohort.has_enough(~members.to_numpy())):
            cautions.append(Caution(f"The subgroup {name} is too small, or too nearly everyone, to be scored"))
    return cautions
