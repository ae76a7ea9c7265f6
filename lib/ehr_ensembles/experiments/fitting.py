"""Fitting one model, or the best of a few candidates. These functions run on the workers.

They import little, because their cached results last until any code that they import changes.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ehr_ensembles.cohorts.folds import Run, assign_folds
from ehr_ensembles.evaluation.metrics import accuracy, auc

INNER_FOLDS = 3
Split = tuple[np.ndarray, np.ndarray]


def as_candidates(model: Any) -> list[Any]:
    return list(model) if isinstance(model, list | tuple) else [model]


def fitted(model: Any, X: Any, y: np.ndarray) -> Any:
    with warnings.catch_warnings():
        # The plain network stops after a fixed number of epochs on purpose.
        warnings.filterwarnings("ignore", "Stochastic Optimizer", ConvergenceWarning)
        return clone(model).fit(X, y)


def positive_probability(model: Any, X: Any) -> np.ndarray:
    return model.predict_proba(X)[:, 1]


def best_candidate(candidates: Sequence[Any], X: Any, y: np.ndarray, splits: Sequence[Split]) -> Any:
    """The candidate with the best mean AUC on the splits' second parts, as fitted on the last split's first."""
    best, best_score = None, -np.inf
    for candidate in candidates:
        aucs = []
        for train, validation in splits:
            model = fitted(candidate, X[train], y[train])
            aucs.append(auc(y[validation], positive_probability(model, X[validation])))
        score = np.nan_to_num(aucs, nan=0.5).mean()
        if score > best_score:
            best, best_score = model, score
    return best


def score_folds(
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


def predict_run(candidates: list[Any], X: Any, y: np.ndarray, run: Run) -> np.ndarray:
    if X.shape[1] == 0:  # nothing was selected
        return np.full(len(run.test), y[run.train].mean())
    return positive_probability(best_candidate(candidates, X, y, [(run.train, run.validation)]), X[run.test])


def fit_and_predict(
    candidates: list[Any], X: sparse.csr_array, y: np.ndarray, groups: np.ndarray, unseen: sparse.csr_array
) -> np.ndarray:
    choice = candidates[0]
    if len(candidates) > 1:
        held = assign_folds(y, groups, 4, 0) == 0
        choice = best_candidate(candidates, X, y, [(np.flatnonzero(~held), np.flatnonzero(held))])
    return positive_probability(fitted(choice, X, y), unseen)
