"""What the chapter on pitfalls needs to go wrong on purpose. Nothing else may use it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ehr_ensembles.cohorts.counts import code_numbers
from ehr_ensembles.cohorts.detection import Detection
from ehr_ensembles.cohorts.prediction import Cohort, history
from ehr_ensembles.data.records import WORD, Records
from ehr_ensembles.data.sources import load_cached
from ehr_ensembles.parameters import Parameters, resolve


def small_simulation(parameters: Parameters) -> tuple[Records, Parameters]:
    """Records and settings that do not depend on the book's data, and are quick in every profile."""
    shared = parameters.model_dump(include={"seed", "jobs", "scheduler"})
    small = resolve(**shared, simulated_patients=1500, n_targets=4, windows=[2, 6], dimensions=20, trees=50)
    return load_cached("simulated", small.read_options()), small


def target_in_corpus(study: Detection) -> Detection:
    """The same tasks, with spaces that are trained with the target in them."""
    return replace(study, tasks=[replace(task, removed=np.array([], np.int64)) for task in study.tasks])


def target_in_features(study: Detection) -> Detection:
    """As `target_in_corpus`, and the target's own vector is then added to each episode's sum."""
    tasks = []
    for task in study.tasks:
        columns = np.append(task.columns, task.removed[0])
        order = np.argsort(columns)
        counts = sparse.hstack([task.counts, sparse.csr_array(task.y[:, None].astype(np.float32))], format="csr")
        tasks.append(replace(task, counts=counts[:, order], columns=columns[order]))
    return target_in_corpus(replace(study, tasks=tasks))


def counts_until_prediction(records: Records, cohort: Cohort) -> sparse.csr_array:
    return _counts(records, cohort.rows, cohort.parameters.lookback_days)


def counts_until_outcome(records: Records, cohort: Cohort) -> sparse.csr_array:
    """The second paper's window: from the start of the look-back to the admission or, without one, the end."""
    end = cohort.rows["outcome_time"].fillna(records.events["time"].max())
    afterwards = _counts(records, cohort.rows.assign(prediction_time=end)) - _counts(records, cohort.rows)
    return counts_until_prediction(records, cohort) + afterwards


def _counts(records: Records, rows: pd.DataFrame, lookback_days: float | None = None) -> sparse.csr_array:
    return history(records, code_numbers(records), (records.codes["type"] != WORD).to_numpy(), rows, lookback_days)
