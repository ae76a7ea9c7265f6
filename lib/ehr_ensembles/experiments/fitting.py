"""Fitting one model, or the best of a few candidates. These functions run on the workers."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ehr_ensembles.evaluation.metrics import auc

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
