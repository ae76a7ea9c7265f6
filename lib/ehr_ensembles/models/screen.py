"""The mixed forest's first stage, for a rare class: two quick models that read every row."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

LEAST_WEIGHT = 0.2  # of an event that tells nothing, against about 1.2 for the most telling
BOOSTED_EVENTS = 300
BOOSTING_SHARE = 0.3
HARD_ROWS = 1000
RANDOM_ROWS = 1500


class Screen:
    """A regression on TF-IDF, with each event weighted by its association, and boosting on the most associated.

    Parameters
    ----------
    telling : ndarray of shape (n_features,)
        Each event's association with the label, about 1 for the strongest.
    types : ndarray of shape (n_features,)
        Each event's type.
    seed : int
        Seed of the boosting.
    """

    def __init__(self, telling: np.ndarray, types: np.ndarray, seed: int) -> None:
        self.telling = telling
        self.types = types
        self.seed = seed

    def fit(self, counts: sparse.csr_array, y: np.ndarray) -> Self:
        """Fit both models to all the rows."""
        from lightgbm import LGBMClassifier

        n_rows_with = counts.sign().sum(axis=0)
        rarity = 1 + np.log(len(y) / (1 + n_rows_with))
        self.weights_ = (n_rows_with > 0) * rarity * (self.telling + LEAST_WEIGHT)
        regression = LogisticRegression(C=30, solver="liblinear", tol=1e-3, intercept_scaling=10, random_state=0)
        self.regression_ = regression.fit(self._weighted(counts), y)
        boosting = LGBMClassifier(
            n_estimators=150, num_leaves=8, min_child_samples=5, reg_lambda=5, colsample_bytree=0.3,
            random_state=self.seed, n_jobs=1, verbose=-1, force_row_wise=True, enable_bundle=False,
        )  # fmt: skip
        self.boosting_ = boosting.fit(self._strongest(counts), y).booster_
        return self

    def log_odds(self, counts: sparse.csr_array) -> np.ndarray:
        """The two models' log-odds of a positive, averaged."""
        linear = self.regression_.decision_function(self._weighted(counts))
        boosted = self.boosting_.predict(self._strongest(counts), raw_score=True, num_threads=1)
        return linear + BOOSTING_SHARE * (boosted - linear)

    def worth_studying(self, counts: sparse.csr_array, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """All rows of the rarer class; and of the commoner, those that look most like the other and some at random."""
        rarer = int(y.mean() <= 0.5)
        few = np.flatnonzero(y == rarer)
        many = np.flatnonzero(y != rarer)
        margin = self.regression_.decision_function(self._weighted(counts[many]))
        hardest_first = many[np.argsort(-margin if rarer else margin, kind="stable")]
        hard, rest = np.split(hardest_first, [max(HARD_ROWS, len(few))])
        return np.sort(np.concatenate([few, hard, rng.permutation(rest)[: max(RANDOM_ROWS, len(few))]]))

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        return normalize(sparse.csr_array(counts.log1p() * self.weights_))

    def _strongest(self, counts: sparse.csr_array) -> sparse.csr_matrix:
        """Their counts, and the number of events of each type."""
        strongest = np.argsort(-self.telling, kind="stable")[:BOOSTED_EVENTS]
        totals = counts @ (self.types[:, None] == np.unique(self.types)).astype(np.float32)
        return sparse.csr_matrix(sparse.hstack([counts[:, strongest], totals]))
