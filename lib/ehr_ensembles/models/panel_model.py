"""A model that can be applied by hand: a few codes, each present or not, and a sum of points."""

from typing import Any, Self

import numpy as np
from scipy.special import expit

from ehr_ensembles.models.binary import BinaryClassifier
from ehr_ensembles.models.scaling import as_counts
from ehr_ensembles.models.selection import fit_logistic
from ehr_ensembles.models.selector import ECNNSelector


class PanelModel(BinaryClassifier):
    """Logistic regression on the presence of the codes that `ECNNSelector` chooses."""

    def __init__(self, n_codes: int = 10, epochs_per_cycle: int = 4, random_state: int | None = None) -> None:
        self.n_codes = n_codes
        self.epochs_per_cycle = epochs_per_cycle
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        present, y = as_counts(X).sign(), self._encode(y)
        selector = ECNNSelector(self.n_codes, epochs_per_cycle=self.epochs_per_cycle, random_state=self.random_state)
        self.panel_ = selector.fit(present, y).panel_
        coefficients = fit_logistic(present[:, self.panel_], y).coefficients
        self.intercept_, self.coefficients_ = coefficients[0], coefficients[1:]
        return self

    def _positive_probability(self, X: Any) -> np.ndarray:
        return expit(self.intercept_ + as_counts(X)[:, self.panel_].sign() @ self.coefficients_)
