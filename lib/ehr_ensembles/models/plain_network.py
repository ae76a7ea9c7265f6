"""The ordinary network that the second paper gives its ten codes to."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from ehr_ensembles.models.binary import BinaryClassifier
from ehr_ensembles.models.scaling import CountScaler


class PlainNetwork(BinaryClassifier):
    """ECNN's layers and number of steps, without its bounds, entropy or snapshots.

    Parameters
    ----------
    epochs
        Epochs of 32 batches. ECNN's five cycles of four make twenty.
    random_state
        Seed of the initial weights and the batches.
    """

    def __init__(self, epochs: int = 20, random_state: int | None = None) -> None:
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Scale the counts and train the network.

        Parameters
        ----------
        X
            Raw counts.
        y
            The labels, of two classes.
        """
        network = MLPClassifier(
            (50, 30),
            batch_size=max(1, len(y) // 32),
            learning_rate_init=0.003,
            max_iter=self.epochs,
            n_iter_no_change=self.epochs,
            random_state=self.random_state,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Stochastic Optimizer", ConvergenceWarning)  # it stops on purpose
            self.pipeline_ = make_pipeline(CountScaler(), network).fit(X, self._encode(y))
        return self

    def _positive_probability(self, X: Any) -> np.ndarray:
        return self.pipeline_.predict_proba(X)[:, 1]
