"""The baseline that needs no model: look for the target's name in the notes."""

from typing import Any, Self

import numpy as np

from ehr_ensembles.models.binary import BinaryClassifier


class WordSearch(BinaryClassifier):
    """Calls a row positive if it has any of some words, and ranks rows by how many of them they have.

    Parameters
    ----------
    is_wanted : array-like of shape (n_features,)
        A mask of the columns to look for, such as a task's `codes["is_name"]`.

    Examples
    --------
    >>> counts = np.array([[3, 0], [0, 1]])
    >>> WordSearch([False, True]).fit(counts, [0, 1]).predict(counts).tolist()
    [0, 1]
    """

    def __init__(self, is_wanted: Any) -> None:
        self.is_wanted = is_wanted

    def fit(self, X: Any, y: Any) -> Self:
        """Note the two classes. Nothing is learnt.

        Parameters
        ----------
        X
            Not used.
        y
            The labels.
        """
        self._encode(y)
        return self

    def _positive_probability(self, X: Any) -> np.ndarray:
        found = (X > 0) @ np.asarray(self.is_wanted, float)
        return found / (found + 0.5)
