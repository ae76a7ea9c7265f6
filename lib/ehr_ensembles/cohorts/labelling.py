"""Who is predicted when, and what became of them: from index codes, or from labels that were made elsewhere."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ehr_ensembles.cohorts import follow_up
from ehr_ensembles.cohorts.catalogue import Catalogue
from ehr_ensembles.cohorts.code_sets import Match, match
from ehr_ensembles.data import readers
from ehr_ensembles.data.moments import last_moment
from ehr_ensembles.data.records import BORROWED, DISCHARGE, Caution, Records, SetAside
from ehr_ensembles.errors import DataError, refuse_unused
from ehr_ensembles.settings import Parameters


@dataclass(frozen=True, repr=False)
class Predictions:
    rows: pd.DataFrame
    """`patient_id`, `patient`, `prediction_time`, `label` and `left_out` and, from index codes, `follow_up.label`'s."""
    absent: str
    """Why a patient has no row."""
    outcome: str
    matches: dict[str, Match] = field(default_factory=dict)
    cautions: list[Caution] = field(default_factory=list)
    set_aside: tuple[SetAside, ...] = ()


def from_index_codes(catalogue: Catalogue, parameters: Parameters) -> Predictions:
    """A prediction at each patient's first index code."""
    records = catalogue.records
    assert parameters.index_codes and parameters.outcome_codes and parameters.lookback_days and parameters.horizon_days
    spans = parameters.lookback_days, parameters.gap_days, parameters.horizon_days
    if records.events["time"].isna().all():
        raise DataError("`index_codes` needs records with times. Name their `time` column, or give `labels`.")

    def first_of(mask: np.ndarray) -> pd.DataFrame:
        found = catalogue.occurrences(mask).sort_values(
            ["patient", "time", "time_is_date"], ascending=[True, True, False]
        )
        first = found.drop_duplicates("patient", ignore_index=True)[["patient", "time", "time_is_date"]]
        return first.set_axis(["patient", "prediction_time", "prediction_time_is_date"], axis=1)

    index = match("index_codes", parameters.index_codes, catalogue, parameters.min_patients, first_of, strict=False)
    rows = _settle_dates(first_of(index.mask), records, parameters.prediction_day)
    observed = follow_up.observe(rows, records, parameters.coverage_end)

    def label_by(mask: np.ndarray) -> pd.DataFrame:
        found = catalogue.occurrences(mask)
        return follow_up.label(observed, catalogue.spans(found[found["time_origin"] != BORROWED]), *spans)

    def effect(mask: np.ndarray) -> pd.DataFrame:
        labels = label_by(mask)
        return labels.loc[labels["left_out"].isna(), ["label"]]

    outcome = match("outcome_codes", parameters.outcome_codes, catalogue, parameters.min_patients, effect, strict=True)
    undated = int((catalogue.occurrences(outcome.mask)["time_origin"] == BORROWED).sum())
    cautions = [Caution("Outcome codes with a blank time, which do not count as outcomes", undated)] if undated else []
    rows = rows.assign(patient_id=records.patients.index[rows["patient"]]).join(label_by(outcome.mask))
    name = parameters.outcome_codes.name or "the outcome"
    return Predictions(rows, "No index code", name, {"index": index, "outcome": outcome}, cautions)


def from_labels(catalogue: Catalogue, parameters: Parameters) -> Predictions:
    """The predictions of a label file, or else those that the source brings."""
    records = catalogue.records
    refuse_unused(
        parameters.given("gap_days", "horizon_days", "coverage_end"), "the labels already say who has the outcome"
    )
    if parameters.labels:
        labels, set_aside = readers.read_labels(parameters.labels, records.options, records)
    else:
        labels = records.labels
        set_aside = ()
    assert labels is not None
    _check_times(labels, records, parameters)
    rows = labels.assign(patient=records.patients.index.get_indexer(labels["patient_id"]))
    rows = _settle_dates(rows, records, parameters.prediction_day)
    dead_by = last_moment(records.patients, "death").reindex(rows["patient_id"]).to_numpy()
    left_out = rows["left_out"].mask(dead_by < rows["prediction_time"], "Died before the prediction time")
    rows["left_out"] = left_out.mask(left_out.isna() & rows["label"].isna(), "No label").astype("category")

    matches = {}
    name = "the outcome" if parameters.labels else records.source.outcome
    if codes := parameters.outcome_codes:
        # These only keep codes out of the features, so the widest reading is the safe one.
        matches["outcome"] = match("outcome_codes", codes, catalogue, parameters.min_patients, None, strict=True)
        name = codes.name or name
    return Predictions(rows, "Not in the labels", name, matches, set_aside=set_aside)


def _check_times(labels: pd.DataFrame, records: Records, parameters: Parameters) -> None:
    is_timed = records.events["time"].notna().any()
    if labels["prediction_time"].notna().any():
        if not is_timed:
            raise DataError(
                "The labels have prediction times, but the records have no times. Name their `time` column or, if "
                'the whole record is known at the prediction, set `label_columns: {prediction_time: ""}`.'
            )
        return
    refuse_unused(parameters.given("lookback_days", "prediction_day"), "the labels have no prediction time")
    episodes = records.events.groupby("patient_id", observed=True)["episode_id"].nunique()
    if not is_timed and (several := (episodes[episodes.index.isin(labels["patient_id"])] > 1).sum()):
        raise DataError(
            f"{several:,} labelled patients have several episodes, and nothing says which came before the label: a "
            "later stay would be a feature. Give the events a `time` and the labels a `prediction_time` or, if "
            'every episode is known at the prediction, set `columns: {episode_id: ""}`.'
        )


def _settle_dates(rows: pd.DataFrame, records: Records, prediction_day: str | None) -> pd.DataFrame:
    """Move predictions that are dates to the end of their day, if the study says so."""
    if prediction_day == "end":
        return rows.assign(prediction_time=last_moment(rows, "prediction_time"), prediction_time_is_date=False)
    if prediction_day is None and rows["prediction_time_is_date"].any():
        coded = records.events[records.events["time_origin"] == DISCHARGE]
        discharges = pd.MultiIndex.from_arrays([coded["patient_id"].array.codes, coded["time"].dt.normalize()])
        at_discharge = pd.MultiIndex.from_frame(rows[["patient", "prediction_time"]]).isin(discharges)
        if (at_discharge & rows["prediction_time_is_date"]).mean() > 0.5:
            raise DataError(
                "Most prediction times are the date of a discharge, without a time of day. Set `prediction_day`: with "
                "`end`, that day's events and the codes of the discharge are features; with `start`, they are not."
            )
    return rows
