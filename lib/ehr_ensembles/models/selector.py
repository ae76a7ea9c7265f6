"""A short panel of codes from ECNN's ranking, chosen as a set."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from ehr_ensembles.models.ecnn import ECNNClassifier
from ehr_ensembles.models.selection import (
    RIDGE,
    LogisticFit,
    backward_elimination,
    fit_logistic,
    top_k,
    with_intercept,
)

SHORTLIST = 150
ENTRANTS, LEAVERS, MOST_EXCHANGES = 4, 3, 30


class ECNNSelector(SelectorMixin, BaseEstimator):
    """Select the codes that predict best together.

    ECNN's importance, weighted by each code's spread, makes a shortlist. Backward elimination cuts it to
    `n_codes`, and single codes are then exchanged for as long as the training AUC rises.

    Parameters
    ----------
    n_codes
        The size of the panel. Fewer are selected if ECNN keeps fewer codes connected.
    penalty, epochs_per_cycle, random_state
        As in `ECNNClassifier`.

    Attributes
    ----------
    panel_ : ndarray
        The selected columns.
    ecnn_ : ECNNClassifier
        The network that made the shortlist.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> counts = np.random.default_rng(0).poisson(0.3, (500, 20))
    >>> y = counts[:, 3] + counts[:, 7] > 0
    >>> model = make_pipeline(ECNNSelector(n_codes=2, random_state=0), LogisticRegression()).fit(counts, y)
    >>> model[0].get_support(indices=True).tolist()
    [3, 7]
    """

    def __init__(
        self,
        n_codes: int = 10,
        penalty: float = 0.015,
        epochs_per_cycle: int = 4,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_codes = n_codes
        self.penalty = penalty
        self.epochs_per_cycle = epochs_per_cycle
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        check_scalar(self.n_codes, "n_codes", (int, np.integer), min_val=1)
        self.ecnn_ = ECNNClassifier(
            self.penalty, epochs_per_cycle=self.epochs_per_cycle, random_state=self.random_state
        ).fit(X, y)
        self.panel_ = choose_panel(self.ecnn_, X, (y == self.ecnn_.classes_[1]).astype(np.int64), self.n_codes)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.panel_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def choose_panel(ecnn: ECNNClassifier, counts: Any, y: np.ndarray, size: int) -> np.ndarray:
    """`ECNNSelector`'s choice, given a network that was fitted on these rows."""
    x = sparse.csc_array(ecnn.scaler_.transform(counts), dtype=np.float64)
    shortlist = top_k(ecnn.feature_importances_ * spread(x), max(SHORTLIST, 2 * size))
    x = x[:, shortlist]
    panel = backward_elimination(x, y, np.arange(len(shortlist)))[:size]
    return shortlist[_exchange(x, y, panel) if len(shortlist) > size else panel]


def spread(x: sparse.sparray) -> np.ndarray:
    """Each column's standard deviation."""
    return np.sqrt(np.maximum(x.power(2).mean(axis=0) - x.mean(axis=0) ** 2, 0))


def _exchange(x: sparse.csc_array, y: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """Try the likeliest entrants against the likeliest leavers; keep the best exchange, until none helps."""

    def merit(fit: LogisticFit) -> float:
        return float(rankdata(fit.probability) @ y)  # AUC, but for constants

    fit = fit_logistic(x[:, panel], y)
    for _ in range(MOST_EXCHANGES):
        trials = []
        for entrant in _likeliest_entrants(x, y, panel, fit):
            larger = np.append(panel, entrant)
            wide = fit_logistic(x[:, larger], y, np.append(fit.coefficients, 0))
            for leaver in np.argsort(wide.wald[:-1], kind="stable")[:LEAVERS]:
                trial = np.delete(larger, leaver)
                trials.append((trial, fit_logistic(x[:, trial], y, np.delete(wide.coefficients, leaver + 1))))
        best = max(trials, key=lambda pair: merit(pair[1]))
        if merit(best[1]) <= merit(fit):
            break
        panel, fit = best
    return panel


def _likeliest_entrants(x: sparse.csc_array, y: np.ndarray, panel: np.ndarray, fit: LogisticFit) -> np.ndarray:
    """By Rao's score statistic, which needs no refit."""
    weight = fit.probability * (1 - fit.probability)
    overlap = (x.T @ (with_intercept(x[:, panel]) * weight[:, None])).toarray()
    information = x.power(2).T @ weight + RIDGE - ((overlap @ fit.covariance) * overlap).sum(axis=1)
    order = np.argsort(-((x.T @ (y - fit.probability)) ** 2) / information, kind="stable")
    return order[~np.isin(order, panel)][:ENTRANTS]
