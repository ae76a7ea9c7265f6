"""What the chapter on pitfalls needs to go wrong on purpose. Nothing else may use it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.cohorts.catalogue import Catalogue
from ehr_ensembles.cohorts.cohort import Cohort
from ehr_ensembles.cohorts.detection import Tasks
from ehr_ensembles.cohorts.history import history
from ehr_ensembles.data.records import WORD, Records
from ehr_ensembles.data.sources import load_for
from ehr_ensembles.parameters import Parameters, resolve


def small_simulation(parameters: Parameters) -> tuple[Records, Parameters]:
    """Records and settings that do not depend on the book's data, and are quick in every profile."""
    shared = parameters.model_dump(include={"seed", "jobs", "scheduler"})
    small = resolve(**shared, simulated_patients=3000, n_targets=4, windows=[2, 6], dimensions=20, trees=50)
    return load_for(small, "simulated"), small


def target_in_corpus(study: Tasks) -> Tasks:
    """The same tasks, with spaces that are trained with the target in them."""
    return replace(study, tasks=[replace(task, removed=np.array([], np.int64)) for task in study.tasks])


def target_in_features(study: Tasks) -> Tasks:
    """As `target_in_corpus`, and the target's own vector is then added to each episode's sum."""
    tasks = []
    for task in study.tasks:
        columns = np.append(task.columns, task.removed[0])
        order = np.argsort(columns)
        counts = sparse.hstack([task.counts, sparse.csr_array(task.y[:, None].astype(np.float32))], format="csr")
        tasks.append(replace(task, counts=counts[:, order], columns=columns[order]))
    return target_in_corpus(replace(study, tasks=tasks))


def deal_outcomes(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """Give each patient the outcome, and the wait for it, of another drawn at random."""
    rows = cohort.rows
    donors = rows.iloc[rng.permutation(len(rows))].reset_index(drop=True)
    wait = donors["outcome_time"] - donors["prediction_time"]
    return replace(cohort, rows=rows.assign(label=donors["label"], outcome_time=rows["prediction_time"] + wait))


def events_until_prediction(records: Records, cohort: Cohort) -> np.ndarray:
    return _events_by_type(records, cohort.rows, cohort.parameters.lookback_days)


def events_until_outcome(records: Records, cohort: Cohort) -> np.ndarray:
    """The second paper's window: from the start of the look-back to the admission or, without one, the end."""
    until_end = cohort.rows.assign(prediction_time=cohort.rows["outcome_time"].fillna(records.events["time"].max()))
    afterwards = _events_by_type(records, until_end) - _events_by_type(records, cohort.rows)
    return events_until_prediction(records, cohort) + afterwards


def _events_by_type(records: Records, rows: pd.DataFrame, lookback_days: float | None = None) -> np.ndarray:
    counts = history(Catalogue(records), rows, lookback_days)
    return counts @ pd.get_dummies(records.codes["type"]).drop(columns=WORD).to_numpy(float)
