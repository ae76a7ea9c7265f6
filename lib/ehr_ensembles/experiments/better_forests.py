"""Part III: today's baselines for detection, the mixed forest, and what each of its parts is worth."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ehr_ensembles.cohorts.detection import Task, Tasks
from ehr_ensembles.experiments.cross_validation import Method, cross_validate, on_counts, on_spaces
from ehr_ensembles.experiments.spaces import Spaces, train_spaces
from ehr_ensembles.experiments.strategy_comparison import count_forest, strategy
from ehr_ensembles.models.baselines import boosting, tfidf_logistic_regression
from ehr_ensembles.models.forest import DiverseForestClassifier
from ehr_ensembles.models.mixed_forest import MixedForestClassifier

BASELINES = ["counts", "TF-IDF regression", "boosting"]
STEM = 6
USUAL_WINDOW = 5  # word2vec's own default


def mixed_forest(study: Tasks, spaces: Spaces, **settings: Any) -> Method:
    p = study.parameters
    return lambda task: (
        MixedForestClassifier(spaces.of(task), n_estimators=p.trees, random_state=p.seed, **settings),
        task.counts,
    )


def contenders(study: Tasks, spaces: Spaces) -> dict[str, Method]:
    seed = study.parameters.seed
    return {
        "RDR-ALL": strategy("RDR-ALL", study, spaces),
        "counts": count_forest(study),
        "TF-IDF regression": on_counts(tfidf_logistic_regression(seed)),
        "boosting": on_counts(boosting(seed, small_tasks=True)),
        "mixed forest": mixed_forest(study, spaces),
    }


def for_ablation(study: Tasks) -> Tasks:
    """The same tasks, with fewer trees and folds, and each baseline at its first setting."""
    p = study.parameters
    smaller = {"trees": p.ablation_trees, "folds": p.ablation_folds, "tuning_trials": 1}
    return replace(study, parameters=p.model_copy(update=smaller))


def compare_pools(study: Tasks, spaces: Spaces) -> tuple[int, pd.DataFrame]:
    """RDR-ALL on all windows, on as many seeds of one window, and on one space; and which window that is."""
    p = study.parameters
    window = min(p.windows, key=lambda candidate: abs(candidate - USUAL_WINDOW))
    size = len(p.windows)
    pools = {
        "one space": (1, train_spaces(study, [(window, p.seed)])),
        f"{size} seeds": (size, train_spaces(study, [(window, p.seed + offset) for offset in range(size)])),
        f"{size} windows": (size, spaces),
    }
    methods = {
        name: on_spaces(DiverseForestClassifier("rdr-all", n_spaces, p.trees, random_state=p.seed), pool)
        for name, (n_spaces, pool) in pools.items()
    }
    return window, cross_validate(study, methods)


def mask_target_words(study: Tasks) -> tuple[Tasks, int]:
    """The tasks without the words of free text that name their targets, and how many tasks had any."""
    codes = study.corpus.codes
    free_text = [name for name, events in study.corpus.events.items() if (events["sentence"] >= 0).any()]
    stems = codes["code"].map(_stem).where(codes["type"].isin(free_text))

    def masked(task: Task) -> Task:
        names = " ".join([task.name, *codes["code"].iloc[task.removed], *codes["description"].iloc[task.removed]])
        own = {_stem(word) for word in re.findall(r"[^\W\d_]{4,}", names)}
        kept = np.flatnonzero(~stems.iloc[task.columns].isin(own))
        return replace(task, counts=task.counts[:, kept], columns=task.columns[kept])

    tasks = [masked(task) for task in study.tasks]
    changed = sum(len(new.columns) < len(old.columns) for new, old in zip(tasks, study.tasks, strict=True))
    return replace(study, tasks=tasks), changed


def _stem(word: str) -> str:
    """The first letters, with British and American spelling alike."""
    return re.sub("[ao]e", "e", word.lower())[:STEM]
