"""Scoring RDR-ALL on every subset of the windows, from one stock of trees a window."""

from itertools import product

import numpy as np
import pandas as pd

from ehr_ensembles.evaluation.metrics import accuracy, auc
from ehr_ensembles.models.forest import DiverseForestClassifier


def score_pools(
    X: np.ndarray, y: np.ndarray, test: np.ndarray, n_windows: int, n_trees: int, seed: int
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    votes = [
        DiverseForestClassifier(n_estimators=n_trees, random_state=int(rng.integers(2**31)))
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
    return sum(running[window, taken] for window, taken in enumerate(shares.T)) / shares.sum(axis=1, keepdims=True)
