"""Cross-validation of any methods on the detection tasks, with the same folds for all."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ehr_ensembles.cohorts.detection import Detection, Task
from ehr_ensembles.cohorts.folds import assign_folds
from ehr_ensembles.evaluation.metrics import accuracy, auc
from ehr_ensembles.experiments.fitting import as_candidates, best_candidate, fitted, positive_probability
from ehr_ensembles.experiments.spaces import Spaces, workers_for

Method = Callable[[Task], tuple[Any, Any]]
"""Gives a task's model, or a list of candidates to tune over, and its features."""
INNER_FOLDS = 3


def on_counts(model: Any) -> Method:
    return lambda task: (model, task.counts)


def on_spaces(model: Any, spaces: Spaces, unit_length: bool = False) -> Method:
    return lambda task: (model, spaces.of(task).embed(task.counts, unit_length))


def cross_validate(
    study: Detection, methods: Mapping[str, Method], n_folds: int | None = None
) -> pd.DataFrame:
    """Scores by `task`, `method`, `fold` and `metric`. Forests of our own also score their single trees."""
    parameters = study.parameters

    def calls(task: Task) -> Iterator[tuple[Any, ...]]:
        for method in methods.values():
            model, X = method(task)
            yield as_candidates(model), X, task.y, task.groups, n_folds or parameters.folds, parameters.seed

    return map_tasks(study, _score_folds, calls, [{"method": name} for name in methods], "cross-validation")


def map_tasks(
    study: Detection,
    function: Callable[..., pd.DataFrame],
    calls: Callable[[Task], Iterator[tuple[Any, ...]]],
    labels: list[dict[str, Any]],
    activity: str,
) -> pd.DataFrame:
    """Run each task's calls, one per entry of `labels`, and stack their scores in the order of the tasks."""
    # The largest go first, so that no worker is left alone with one at the end.
    by_size = sorted(study.tasks, key=lambda task: -len(task.y))
    every_call = (call for task in by_size for call in calls(task))
    results = iter(
        workers_for(study.parameters).map(function, every_call, activity, len(by_size) * len(labels))
    )
    scores = {
        task.name: [next(results).assign(task=task.name, **label) for label in labels] for task in by_size
    }
    table = pd.concat([part for task in study.tasks for part in scores[task.name]], ignore_index=True)
    return table[["task", "method", "fold", "metric", "value"]].dropna(ignore_index=True)


def _score_folds(
    candidates: list[Any], X: Any, y: np.ndarray, groups: np.ndarray, n_folds: int, seed: int
) -> pd.DataFrame:
    folds, rows = assign_folds(y, groups, n_folds, seed), []
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        choice = candidates[0]
        if len(candidates) > 1:
            inner = assign_folds(y[train], groups[train], INNER_FOLDS, seed)
            choice = best_candidate(
                candidates, X, y, [(train[inner != k], train[inner == k]) for k in np.unique(inner)]
            )
        model = fitted(choice, X[train], y[train])
        probability = positive_probability(model, X[test])
        for metric, score in (("accuracy", accuracy), ("auc", auc)):
            rows.append((fold, metric, float(score(y[test], probability))))
            if hasattr(model, "predict_trees"):
                rows.append((fold, f"tree_{metric}", score(y[test], model.predict_trees(X[test])).mean()))
    return pd.DataFrame(rows, columns=["fold", "metric", "value"])
