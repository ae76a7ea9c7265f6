"""Samples and splits. Every split keeps a patient, and a patient's group, on one side."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

PROTOCOL_FOLDS = 5


def balanced_sample(positive: np.ndarray, negative: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Equally many of both sets of rows, as many as the smaller set and `limit` allow, in ascending order."""
    size = min(len(positive), len(negative), limit // 2)
    return np.sort(np.concatenate([rng.choice(rows, size, replace=False) for rows in (positive, negative)]))


def assign_folds(y: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold, with the classes spread as evenly as the groups allow."""
    if len(np.unique(groups)) == len(groups):  # the same, and far faster
        splits = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y)
    else:
        splits = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed).split(y, y, groups)
    fold = np.empty(len(y), np.int64)
    for number, (_, test) in enumerate(splits):
        fold[test] = number
    return fold


@dataclass(frozen=True)
class Run:
    """The rows that train, validate and test in one run of the second paper's protocol."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def protocol_runs(y: np.ndarray, groups: np.ndarray, repeats: int, seed: int) -> list[Run]:
    """Five folds used in turn, three to train, one to validate and one to test; `repeats` times over."""
    runs = []
    for repeat in range(repeats):
        fold = assign_folds(y, groups, PROTOCOL_FOLDS, seed + repeat)
        for first in range(PROTOCOL_FOLDS):
            role = (fold - first) % PROTOCOL_FOLDS
            runs.append(Run(*map(np.flatnonzero, (role > 1, role == 1, role == 0))))
    return runs
