"""Cross-validation of any methods on the detection tasks, with the same folds for all."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from ehr_ensembles.cohorts.detection import Task, Tasks
from ehr_ensembles.experiments.fitting import (
    as_candidates,
    score_folds,
)
from ehr_ensembles.experiments.spaces import Spaces, workers_for

Method = Callable[[Task], tuple[Any, Any]]
"""Gives a task's model, or a list of candidates to tune over, and its features."""


def on_counts(model: Any) -> Method:
    return lambda task: (model, task.counts)


def on_spaces(model: Any, spaces: Spaces, unit_length: bool = False) -> Method:
    return lambda task: (model, spaces.of(task).embed(task.counts, unit_length))


def cross_validate(study: Tasks, methods: Mapping[str, Method]) -> pd.DataFrame:
    """Scores by `task`, `method`, `fold` and `metric`. Forests of our own also score their single trees."""
    parameters = study.parameters

    def calls(task: Task) -> Iterator[tuple[Any, ...]]:
        for method in methods.values():
            model, X = method(task)
            yield (
                as_candidates(model)[: parameters.tuning_trials],
                X,
                task.y,
                task.groups,
                parameters.folds,
                parameters.seed,
            )

    return map_tasks(study, score_folds, calls, [{"method": name} for name in methods], "cross-validation")


def map_tasks(
    study: Tasks,
    function: Callable[..., pd.DataFrame],
    calls: Callable[[Task], Iterator[tuple[Any, ...]]],
    labels: list[dict[str, Any]],
    activity: str,
) -> pd.DataFrame:
    """Run each task's calls, one per entry of `labels`, and stack their scores in the order of the tasks."""
    # The largest go first, so that no worker is left alone with one at the end.
    by_size = sorted(study.tasks, key=lambda task: -len(task.y))
    every_call = (call for task in by_size for call in calls(task))
    results = iter(workers_for(study.parameters).map(function, every_call, activity, len(by_size) * len(labels)))
    scores = {task.name: [next(results).assign(task=task.name, **label) for label in labels] for task in by_size}
    table = pd.concat([part for task in study.tasks for part in scores[task.name]], ignore_index=True)
    return table[["task", "method", "fold", "metric", "value"]].dropna(ignore_index=True)
