"""Ranking and selecting codes on one run's training rows. Like `fitting`, this runs on the workers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from ehr_ensembles.experiments.fitting import fitted
from ehr_ensembles.models import selection
from ehr_ensembles.models.ecnn import ECNNClassifier
from ehr_ensembles.models.importance import oob_permutation_importance
from ehr_ensembles.models.panels import PanelsBySize


@dataclass(frozen=True, repr=False)
class Ranking:
    importance: np.ndarray
    connections: np.ndarray
    eliminated: np.ndarray
    """The 95% list in the order of backward elimination, the survivors first."""

    def top(self, k: int) -> np.ndarray:
        return selection.top_k(self.importance, k)


def rank_codes(counts: sparse.csr_array, y: np.ndarray, model: ECNNClassifier) -> Ranking:
    model = fitted(model, counts, y)
    shortlist = selection.holding_share(model.feature_importances_)
    eliminated = selection.backward_elimination(model.scaler_.transform(counts), y, shortlist)
    return Ranking(model.feature_importances_, model.connections_, eliminated)


def permute_codes(counts: sparse.csr_array, y: np.ndarray, model: RandomForestClassifier) -> np.ndarray:
    return oob_permutation_importance(fitted(model, counts, y), counts, y, model.random_state)


def timed_selection(
    counts: sparse.csr_array, y: np.ndarray, function: Callable[..., PanelsBySize], *settings: Any
) -> tuple[PanelsBySize, float]:
    start = time.process_time()
    return function(counts, y, *settings), time.process_time() - start
