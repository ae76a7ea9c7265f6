"""Experiment 3: RDR-ALL on every subset of the windows."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ehr_ensembles.cohorts.detection import Detection, Task
from ehr_ensembles.cohorts.folds import assign_folds
from ehr_ensembles.evaluation.metrics import accuracy, auc
from ehr_ensembles.experiments.cross_validation import map_tasks
from ehr_ensembles.experiments.spaces import Spaces
from ehr_ensembles.models.forest import DiverseForestClassifier


def sweep_pools(study: Detection, spaces: Spaces, n_splits: int = 2) -> pd.DataFrame:
    """Scores on random 70/30 splits, averaged over the pools of each size. The method is the size."""
    p = study.parameters

    def calls(task: Task) -> Iterator[tuple[Any, ...]]:
        X = spaces.of(task).embed(task.counts)
        for split in range(n_splits):
            test = assign_folds(task.y, task.groups, 10, p.seed + split) < 3
            yield X, task.y, test, len(p.windows), p.trees, p.seed + split

    return map_tasks(study, score_pools, calls, [{"fold": split} for split in range(n_splits)], "pools")


def score_pools(
    X: np.ndarray, y: np.ndarray, test: np.ndarray, n_windows: int, n_trees: int, seed: int
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    votes = [
        DiverseForestClassifier(n_estimators=n_trees, random_state=rng.integers(2**31))
        .fit(block[~test], y[~test])
        .predict_trees(block[test])
        for block in np.split(X, n_windows, axis=1)
    ]
    pools, shares = draw_pools(n_windows, n_trees, rng)
    probability = assemble_forests(np.array(votes), shares)
    scores = pd.DataFrame({"accuracy": accuracy(y[test], probability), "auc": auc(y[test], probability)})
    means = scores.groupby(pools.sum(axis=1)).mean().rename(index="pool of {}".format)
    return means.rename_axis("method").reset_index().melt("method", var_name="metric")


def draw_pools(n_windows: int, n_trees: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Every non-empty subset of the windows, and how many of its forest's trees drew each window."""
    pools = np.array(list(product((0, 1), repeat=n_windows))[1:])
    return pools, rng.multinomial(n_trees, pools / pools.sum(axis=1, keepdims=True))


def assemble_forests(votes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Pools x rows: the mean vote of each window's first `shares` trees. `votes` is windows x trees x rows.

    A tree does not depend on the pool that it joins, so one stock of trees a window serves every pool.
    """
    running = np.pad(votes.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    return sum(running[window, taken] for window, taken in enumerate(shares.T)) / shares.sum(
        axis=1, keepdims=True
    )
