"""Experiment 3: RDR-ALL on every subset of the windows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ehr_ensembles.cohorts.detection import Task, Tasks
from ehr_ensembles.cohorts.folds import assign_folds
from ehr_ensembles.evaluation.pools import score_pools
from ehr_ensembles.experiments.cross_validation import map_tasks
from ehr_ensembles.experiments.spaces import Spaces


def sweep_pools(study: Tasks, spaces: Spaces, n_splits: int = 2) -> pd.DataFrame:
    """Scores on random 70/30 splits, averaged over the pools of each size. The method is the size."""
    p = study.parameters

    def calls(task: Task) -> Iterator[tuple[Any, ...]]:
        X = spaces.of(task).embed(task.counts)
        for split in range(n_splits):
            test = assign_folds(task.y, task.groups, 10, p.seed + split) < 3
            yield X, task.y, test, len(p.windows), p.trees, p.seed + split

    return map_tasks(study, score_pools, calls, [{"fold": split} for split in range(n_splits)], "pools")
