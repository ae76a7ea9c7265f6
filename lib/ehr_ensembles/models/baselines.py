"""The methods that the papers' are compared with. A list holds the settings to tune over, likeliest first."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ehr_ensembles.models.binary import BinaryClassifier
from ehr_ensembles.models.scaling import CountScaler


def logistic_regression() -> Pipeline:
    return make_pipeline(CountScaler(), LogisticRegression(max_iter=1000))


def l1_logistic_regression(seed: int) -> list[Pipeline]:
    return [make_pipeline(CountScaler(), _liblinear(C, 1, seed)) for C in (1, 0.3, 0.6, 2)]


def tfidf_logistic_regression(seed: int) -> list[Pipeline]:
    settings = ((None, 1, 1), ("l2", 100, 0), ("l2", 100, 1), (None, 0.3, 1))
    return [
        make_pipeline(TfidfTransformer(norm=norm, sublinear_tf=True), _liblinear(C, l1_ratio, seed))
        for norm, C, l1_ratio in settings
    ]


def _liblinear(C: float, l1_ratio: float, seed: int) -> LogisticRegression:
    return LogisticRegression(C=C, l1_ratio=l1_ratio, solver="liblinear", max_iter=1000, random_state=seed)


def boosting(seed: int, small_tasks: bool = False) -> list[Any]:
    """LightGBM. Its default of 20 rows a leaf would leave a task of 40 episodes without a split."""
    from lightgbm import LGBMClassifier

    shared: dict[str, Any] = {
        "colsample_bytree": 0.3,
        "n_jobs": 1,
        "verbose": -1,
        "force_col_wise": True,
        "random_state": seed,
    }
    if small_tasks:
        settings = [(100, 0.1, 4, 2), (100, 0.1, 8, 3), (100, 0.1, 8, 8), (100, 0.05, 16, 5)]
    else:
        settings = [(300, 0.03, 48, 10), (200, 0.05, 4, 20), (400, 0.05, 16, 10), (400, 0.02, 64, 5)]
    return [
        make_pipeline(
            FunctionTransformer(csr_matrix),
            LGBMClassifier(n_estimators=trees, learning_rate=rate, num_leaves=leaves, min_child_samples=rows, **shared),
        )
        for trees, rate, leaves, rows in settings
    ]


class PlainNetwork(BinaryClassifier):
    """ECNN's layers and number of steps, without its bounds, entropy or snapshots."""

    def __init__(self, epochs: int = 20, random_state: int | None = None) -> None:
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        network = MLPClassifier(
            (50, 30),
            batch_size=max(1, len(y) // 32),
            learning_rate_init=0.003,
            max_iter=self.epochs,
            n_iter_no_change=self.epochs,
            random_state=self.random_state,
        )
        self.pipeline_ = make_pipeline(CountScaler(), network).fit(X, self._encode(y))
        return self

    def _positive_probability(self, X: Any) -> np.ndarray:
        return self.pipeline_.predict_proba(X)[:, 1]
