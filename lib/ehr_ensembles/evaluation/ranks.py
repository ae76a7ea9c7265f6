"""Comparing several methods over many tasks by their ranks."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

MOST_METHODS = 11  # 678,569 exhaustive sets; twelve methods have four million


@dataclass(frozen=True)
class FriedmanResult:
    statistic: float
    pvalue: float
    mean_ranks: pd.Series
    """1 is best."""


def task_ranks(scores: Any) -> pd.DataFrame:
    """Each method's rank in each task: 1 is best, and ties share their mean."""
    table = pd.DataFrame(scores).astype(float)
    if table.shape[0] < 1 or table.shape[1] < 2 or table.isna().any(axis=None):
        raise ValueError("scores must be tasks x methods, with two or more methods and no missing value.")
    # Equal means of different folds may differ in their last bit.
    return table.round(12).rank(axis=1, ascending=False)


def friedman(scores: Any) -> FriedmanResult:
    """Friedman's test that all methods rank alike, without a correction for ties, as in the first paper.

    Parameters
    ----------
    scores
        Tasks x methods; higher is better.

    Examples
    --------
    >>> result = friedman([[0.9, 0.8, 0.7]] * 4)
    >>> result.statistic, result.mean_ranks.tolist()
    (8.0, [1.0, 2.0, 3.0])
    """
    ranks = task_ranks(scores)
    return friedman_of_ranks(ranks.mean(), len(ranks))


def friedman_of_ranks(mean_ranks: pd.Series, n_tasks: int) -> FriedmanResult:
    k = len(mean_ranks)
    statistic = 12 * n_tasks / (k * (k + 1)) * ((mean_ranks**2).sum() - k * (k + 1) ** 2 / 4)
    return FriedmanResult(float(statistic), float(stats.chi2.sf(statistic, k - 1)), mean_ranks)


def bergmann_hommel(scores: Any) -> pd.DataFrame:
    """Two-sided z-tests on every pair's mean ranks, adjusted by Bergmann and Hommel's procedure.

    Parameters
    ----------
    scores
        Tasks x methods, for up to eleven methods; higher is better.

    Returns
    -------
    Adjusted p-values, methods x methods, with ones on the diagonal.

    Examples
    --------
    >>> bergmann_hommel([[0.9, 0.8, 0.7]] * 10).round(4).iloc[0].tolist()
    [1.0, 0.0253, 0.0]
    """
    ranks = task_ranks(scores)
    n_tasks, k = ranks.shape
    first, second = np.triu_indices(k, 1)
    mean = ranks.mean().to_numpy()
    z = np.abs(mean[first] - mean[second]) / np.sqrt(k * (k + 1) / (6 * n_tasks))
    matrix = np.ones((k, k))
    matrix[first, second] = matrix[second, first] = adjust_pairwise(2 * stats.norm.sf(z), k)
    return pd.DataFrame(matrix, ranks.columns, ranks.columns)


def adjust_pairwise(pvalues: np.ndarray, n_methods: int) -> np.ndarray:
    """Bergmann-Hommel values for the raw ones of the pairs 1-2, 1-3, ..., 2-3, ..."""
    sets = exhaustive_sets(n_methods)
    order = np.argsort(pvalues, kind="stable")
    smallest = pvalues[order][sets[:, order].argmax(axis=1)]
    bound = sets.sum(axis=1) * smallest
    adjusted = np.array([bound[members].max() for members in sets.T])
    adjusted[order] = np.maximum.accumulate(adjusted[order])
    return np.minimum(adjusted, 1)


@cache
def exhaustive_sets(n_methods: int) -> np.ndarray:
    """Sets x pairs: the equalities that can be true together, one set per partition of the methods."""
    if n_methods > MOST_METHODS:
        raise ValueError(f"The Bergmann-Hommel procedure is feasible for at most {MOST_METHODS} methods.")
    blocks = np.zeros((1, 1), np.int8)
    for _ in range(1, n_methods):
        # The next method joins one of a partition's blocks, or opens a new one.
        partition, block = np.nonzero(np.arange(n_methods) <= blocks.max(axis=1, keepdims=True) + 1)
        blocks = np.column_stack([blocks[partition], block.astype(np.int8)])
    first, second = np.triu_indices(n_methods, 1)
    together = blocks[:, first] == blocks[:, second]
    return together[together.any(axis=1)]
