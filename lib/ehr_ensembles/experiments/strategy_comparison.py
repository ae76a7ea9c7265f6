"""Experiment 1: the three strategies beside a forest on counts."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from ehr_ensembles.cohorts.counts import likely_leaks
from ehr_ensembles.cohorts.detection import Detection
from ehr_ensembles.data.records import Records
from ehr_ensembles.experiments.cross_validation import Method, on_counts, on_spaces
from ehr_ensembles.experiments.spaces import Spaces
from ehr_ensembles.models.forest import DiverseForestClassifier

STRATEGIES = ["FDR", "RDR-FS", "RDR-ALL"]


def strategy(name: str, study: Detection, spaces: Spaces) -> Method:
    """One of the paper's forests, with the study's settings."""
    p = study.parameters
    return on_spaces(DiverseForestClassifier(name.lower(), len(p.windows), p.trees, random_state=p.seed), spaces)


def count_forest(study: Detection) -> Method:
    return on_counts(RandomForestClassifier(study.parameters.trees, random_state=study.parameters.seed))


def describe_corpus(records: Records, study: Detection) -> pd.DataFrame:
    """The episodes in the source, and those that have every type in use."""
    corpus = study.corpus
    rows = [
        ("In the source", len(records.patients), records.events["episode_id"].max() + 1),
        (f"With every type: {', '.join(corpus.events)}", len(np.unique(corpus.patients)), len(corpus.patients)),
    ]
    return pd.DataFrame(rows, columns=["records", "n_patients", "n_episodes"])


def describe_tasks(study: Detection) -> pd.DataFrame:
    """The paper's Table 2: each task's size, and its distinct codes and events of each type."""
    rows = []
    for task in study.tasks:
        types = study.corpus.codes["type"].to_numpy()[task.columns]
        row: dict[str, object] = {"task": task.name, "description": task.description}
        row |= {"n_patients": len(np.unique(task.patients)), "n_episodes": len(task.y)}
        for name in study.corpus.events:
            row |= {
                f"distinct_{name}": (types == name).sum(),
                f"n_{name}": task.counts[:, types == name].sum(),
            }
        rows.append(row)
    return pd.DataFrame(rows)


def task_leaks(study: Detection) -> pd.DataFrame:
    """The codes that alone almost determine a task's label."""
    codes = study.corpus.codes
    found = {
        task.name: likely_leaks(task.counts, task.y, task.patients, codes.iloc[task.columns]) for task in study.tasks
    }
    return pd.concat(found, names=["task"]).reset_index("task").reset_index(drop=True)
