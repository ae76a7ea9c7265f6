"""The second paper's classifier: entropy regularisation with an ensemble of snapshots."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, check_scalar, validate_data

from ehr_ensembles.models.binary import BinaryClassifier, generator_from
from ehr_ensembles.models.scaling import CountScaler

CONNECTED = 0.05
CONNECTION_CLASSES = ("disconnected", "partially connected", "fully connected")


class ECNNClassifier(BinaryClassifier):
    """A network whose first layer is pushed towards weights of 0 or 1, so that it ranks its inputs.

    `X` holds raw counts, sparse or dense.

    Parameters
    ----------
    penalty
        The entropy term weighs `penalty / sqrt(n_rows)`. The default suits ranking; to predict, choose
        between 0.0005 and 0.03 on validation data.
    learning_rate
        Of the first layer, at the start of each cycle. The default suits ranking. Where many codes each
        matter a little, a rate near 0.001 can predict better.
    hidden
        Units in the two hidden layers.
    n_snapshots
        Cycles of the learning rate. Predictions average the networks at their ends.
    epochs_per_cycle
        Epochs of 32 batches in each cycle.
    scaling
        `"log"` scales `log1p(count)` to [0, 1]; `"minmax"` scales the count itself.
    random_state
        Seed of the initial weights and the batches.

    Attributes
    ----------
    weights_ : ndarray of shape (n_snapshots, n_features, hidden[0])
        The first layer.
    feature_importances_ : ndarray of shape (n_features,)
        The paper's score: mean less variance of a code's weights, over the largest mean. All are zero
        where the signal was too weak to keep any code connected.
    connections_ : ndarray of shape (n_features,)
        Whether none, some or all of a code's weights, averaged over snapshots, exceed 0.05.

    Examples
    --------
    >>> counts = np.random.default_rng(0).poisson(0.3, (500, 20))
    >>> model = ECNNClassifier(random_state=0).fit(counts, counts[:, 7] > 0)
    >>> int(model.feature_importances_.argmax())
    7
    """

    def __init__(
        self,
        penalty: float = 0.015,
        learning_rate: float = 0.03,
        hidden: tuple[int, int] = (50, 30),
        n_snapshots: int = 5,
        epochs_per_cycle: int = 4,
        scaling: str = "log",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.penalty = penalty
        self.learning_rate = learning_rate
        self.hidden = hidden
        self.n_snapshots = n_snapshots
        self.epochs_per_cycle = epochs_per_cycle
        self.scaling = scaling
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        from ehr_ensembles.models.network import Schedule, train  # torch takes seconds to import

        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        y = self._encode(y)
        check_non_negative(X, "ECNNClassifier.fit")
        check_scalar(self.penalty, "penalty", (int, float), min_val=0)
        check_scalar(self.learning_rate, "learning_rate", (int, float), min_val=0, include_boundaries="neither")
        for name in ("n_snapshots", "epochs_per_cycle"):
            check_scalar(getattr(self, name), name, (int, np.integer), min_val=1)
        self.scaler_ = CountScaler(self.scaling).fit(X)
        self.seen_ = np.flatnonzero(self.scaler_.scale_)
        x = self.scaler_.transform(X)[:, self.seen_]
        self.mean_ = x.mean(axis=0)
        schedule, rng = Schedule(self.n_snapshots, self.epochs_per_cycle), generator_from(self.random_state)
        self.snapshots_ = train(x, y, self.hidden, self.penalty, self.learning_rate, schedule, rng)

        weights = self.weights_
        self.feature_importances_ = sparsity_importance(weights)
        connected = weights.mean(axis=0) > CONNECTED
        self.connections_ = np.take(CONNECTION_CLASSES, connected.any(axis=1).astype(int) + connected.all(axis=1))
        return self

    @property
    def weights_(self) -> np.ndarray:
        check_is_fitted(self, "snapshots_")
        weights = np.zeros((len(self.snapshots_), self.n_features_in_, self.hidden[0]), np.float32)
        weights[:, self.seen_] = [snapshot.W for snapshot in self.snapshots_]
        return weights

    def _positive_probability(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False)
        check_non_negative(X, "ECNNClassifier.predict")
        x = self.scaler_.transform(X)[:, self.seen_]
        return np.mean([snapshot.predict(x, self.mean_) for snapshot in self.snapshots_], axis=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def sparsity_importance(weights: np.ndarray) -> np.ndarray:
    """The paper's importance of each code, from first layers of shape snapshots x codes x units."""
    mean, variance = weights.mean(axis=2, dtype=np.float64), weights.var(axis=2, dtype=np.float64)
    largest = mean.max(axis=1, keepdims=True)
    return np.divide(mean - variance, largest, out=np.zeros_like(mean), where=largest > 0).mean(axis=0)
