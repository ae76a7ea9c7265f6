"""What the binary classifiers share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """The base of classifiers for two classes.

    Subclasses call `_encode` in `fit`, and define `_positive_probability`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The two labels, sorted. The second is the positive class.
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict each class's probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`; sparse if `fit` takes sparse rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, 2)
            One column per class, in the order of `classes_`.
        """
        positive = self._positive_probability(X)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> np.ndarray:
        """Predict the likelier class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`; sparse if `fit` takes sparse rows.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The second class where its probability exceeds one half, and the first elsewhere.
        """
        is_positive = self._positive_probability(X) > 0.5
        return self.classes_[is_positive.astype(int)]

    def _positive_probability(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """Set `classes_`, and return the labels as 0 and 1."""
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
    """A numpy generator from a seed in scikit-learn's manner.

    Parameters
    ----------
    random_state : int, RandomState instance or None
        The seed. None draws one from numpy's global random numbers.

    Returns
    -------
    rng : numpy.random.Generator
        A new generator.
    """
    seed = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(seed)
