"""A model that can be applied by hand: a few codes, each present or not, and a sum of points."""

from typing import Any, Self

import numpy as np
from scipy.special import expit

from ehr_ensembles.models.binary import BinaryClassifier
from ehr_ensembles.models.scaling import as_counts
from ehr_ensembles.models.selection import fit_logistic
from ehr_ensembles.models.selector import ECNNSelector


class PanelModel(BinaryClassifier):
    """Logistic regression on the presence of the codes that `ECNNSelector` chooses.

    Parameters
    ----------
    n_codes : int, default=10
        The size of the panel.
    epochs_per_cycle : int, default=4
        As in `ECNNClassifier`.
    random_state : int, default=None
        Seed of the network.

    Attributes
    ----------
    panel_ : ndarray of int
        The chosen columns.
    coefficients_ : ndarray
        What each one's presence adds to the log odds.
    intercept_ : float
        The log odds of a row with none of them.
    classes_ : ndarray of shape (2,)
        The two labels, sorted. The second is the positive class.

    See Also
    --------
    ECNNSelector : Chooses the panel.
    """

    def __init__(self, n_codes: int = 10, epochs_per_cycle: int = 4, random_state: int | None = None) -> None:
        self.n_codes = n_codes
        self.epochs_per_cycle = epochs_per_cycle
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Choose the panel, and fit the regression on it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Raw counts, one column per code.
        y : array-like of shape (n_samples,)
            Labels of two classes.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        present = as_counts(X).sign()
        y = self._encode(y)
        selector = ECNNSelector(self.n_codes, epochs_per_cycle=self.epochs_per_cycle, random_state=self.random_state)
        self.panel_ = selector.fit(present, y).panel_
        coefficients = fit_logistic(present[:, self.panel_], y).coefficients
        self.intercept_ = coefficients[0]
        self.coefficients_ = coefficients[1:]
        return self

    def _positive_probability(self, X: Any) -> np.ndarray:
        present = as_counts(X)[:, self.panel_].sign()
        return expit(self.intercept_ + present @ self.coefficients_)
