"""Scores of probabilities against labels."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

METRICS = ("tpr", "tnr", "ppv", "npv", "fpr", "fnr", "accuracy", "f1", "auc")


def auc(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """The area under the ROC curve along the last axis, from ranks; NaN if `y` has one class."""
    positives, negatives = y.sum(), len(y) - y.sum()
    rank_sum = rankdata(probability, axis=-1) @ y
    return (rank_sum - positives * (positives + 1) / 2) / (positives * negatives or np.nan)


def accuracy(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """The share classified rightly along the last axis. A tied vote is a negative."""
    return np.mean((probability > 0.5) == y, axis=-1)


def all_metrics(y: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    """The second paper's nine. A ratio without cases, such as PPV when nobody is flagged, is NaN."""
    tn, fp, fn, tp = np.bincount(2 * y + (probability > 0.5), minlength=4)
    ratios = {
        "tpr": (tp, tp + fn), "tnr": (tn, tn + fp), "ppv": (tp, tp + fp), "npv": (tn, tn + fn),
        "fpr": (fp, tn + fp), "fnr": (fn, tp + fn), "accuracy": (tp + tn, len(y)), "f1": (2 * tp, 2 * tp + fp + fn),
    }  # fmt: skip
    scores = {name: float(part / (whole or np.nan)) for name, (part, whole) in ratios.items()}
    return scores | {"auc": float(auc(y, probability))}


def by_task(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Tasks x methods: the mean over the folds in which the metric is defined."""
    return _pivot(scores, metric, "task")


def by_fold(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Runs x methods, for scores of a single task."""
    return _pivot(scores, metric, "fold")


def _pivot(scores: pd.DataFrame, metric: str, index: str) -> pd.DataFrame:
    rows = scores[scores["metric"] == metric]
    table = rows.groupby([index, "method"])["value"].mean().unstack()
    return table.reindex(index=rows[index].unique(), columns=rows["method"].unique()).rename_axis(columns=None)
