"""What the binary classifiers share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """Subclasses call `_encode` in `fit`, and define `_positive_probability`."""

    def predict_proba(self, X: Any) -> np.ndarray:
        positive = self._positive_probability(X)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> np.ndarray:
        is_positive = self._positive_probability(X) > 0.5
        return self.classes_[is_positive.astype(int)]

    def _positive_probability(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _encode(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        classes, encoded = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            raise ValueError(f"Only binary classification is supported. The labels have {found}.")
        self.classes_ = classes
        return encoded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def generator_from(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
