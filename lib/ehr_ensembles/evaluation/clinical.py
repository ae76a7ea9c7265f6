"""Predictions judged at the true prevalence: calibration, precision and recall, and net benefit."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve

from ehr_ensembles.evaluation.metrics import auc

RESAMPLES = 200
GRID = np.arange(1, 20) / 20


def log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, 1e-6, 1 - 1e-6))


def undo_sampling(probability: np.ndarray, sampled_prevalence: float, true_prevalence: float) -> np.ndarray:
    """Sampling by class shifts every log-odds by one constant: shift it back."""
    return expit(log_odds(probability) - logit(sampled_prevalence) + logit(true_prevalence))


def measures(y: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    recalibrated = LogisticRegression(C=np.inf, solver="newton-cholesky")
    varies = np.ptp(probability) > 0
    return {
        "auc": float(auc(y, probability)),
        "average_precision": average_precision_score(y, probability),
        "brier_score": float(np.mean((probability - y) ** 2)),
        "calibration_slope": recalibrated.fit(log_odds(probability)[:, None], y).coef_.item() if varies else np.nan,
        "observed_over_expected": y.mean() / probability.mean(),
    }


def with_intervals(y: np.ndarray, probability: np.ndarray, groups: np.ndarray, seed: int) -> pd.DataFrame:
    """Each measure's `value`, and its 95% percentile interval from resampling whole patients."""
    rng, (distinct, owner) = np.random.default_rng(seed), np.unique(groups, return_inverse=True)
    resampled = []
    for _ in range(RESAMPLES):
        times_drawn = np.bincount(rng.integers(len(distinct), size=len(distinct)), minlength=len(distinct))
        rows = np.repeat(np.arange(len(y)), times_drawn[owner])
        if 0 < y[rows].sum() < len(rows):
            resampled.append(measures(y[rows], probability[rows]))
    bounds = pd.DataFrame(resampled).quantile([0.025, 0.975]).set_axis(["low", "high"]).T
    return bounds.assign(value=measures(y, probability))[["value", "low", "high"]].rename_axis("metric").reset_index()


def calibration_bins(y: np.ndarray, probability: np.ndarray, patients: np.ndarray, fewest: int) -> pd.DataFrame:
    """Predicted and observed risk by tenths of risk, merged until each has `fewest` patients of each class."""

    def is_large(rows: np.ndarray) -> bool:
        return all(len(np.unique(patients[rows[y[rows] == label]])) >= fewest for label in (0, 1))

    bins: list[np.ndarray] = []
    for tenth in np.array_split(np.argsort(probability, kind="stable"), 10):
        bins.append(tenth if not bins or is_large(bins[-1]) else np.concatenate([bins.pop(), tenth]))
    if len(bins) > 1 and not is_large(bins[-1]):
        bins.append(np.concatenate([bins.pop(), bins.pop()]))
    table = pd.DataFrame({"predicted": probability[rows].mean(), "observed": y[rows].mean()} for rows in bins)
    # Wilson's interval.
    n, z, share = np.array([len(rows) for rows in bins]), 1.96, table["observed"]
    centre, margin = share + z**2 / (2 * n), z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    return table.assign(low=(centre - margin) / (1 + z**2 / n), high=(centre + margin) / (1 + z**2 / n))


def precision_at_recalls(y: np.ndarray, probability: np.ndarray, groups: np.ndarray, fewest: int) -> pd.DataFrame:
    """The precision of the highest threshold that reaches each recall, where it flags enough patients."""
    precision, recall, thresholds = precision_recall_curve(y, probability)
    reached = [np.flatnonzero(recall >= level)[-1] for level in GRID]
    table = pd.DataFrame({"recall": recall[reached], "precision": precision[reached]})
    return table[[_splits_safely(y, probability >= thresholds[at], groups, fewest) for at in reached]].drop_duplicates()


def net_benefit(y: np.ndarray, probability: np.ndarray, groups: np.ndarray, fewest: int) -> pd.DataFrame:
    """True positives a patient, less false ones weighted by the odds of the threshold for acting."""
    rows = [
        (threshold, np.mean(flagged * np.where(y, 1, -threshold / (1 - threshold))))
        for threshold in GRID
        if _splits_safely(y, flagged := probability >= threshold, groups, fewest)
    ]
    return pd.DataFrame(rows, columns=["threshold", "net_benefit"])


def _splits_safely(y: np.ndarray, flagged: np.ndarray, groups: np.ndarray, fewest: int) -> bool:
    """A rate could be turned back into a count, so no cell of its two-by-two table may be small."""
    cells = pd.Series(groups).groupby([y, flagged]).nunique()
    return bool((cells >= fewest).all())
