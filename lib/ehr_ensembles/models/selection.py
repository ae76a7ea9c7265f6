"""From importances to a short list of codes: the paper's three cuts, and backward elimination."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

RIDGE = 1.0  # as scikit-learn's default; keeps a code that separates the classes finite


def ranking(importance: np.ndarray) -> np.ndarray:
    """The columns of positive importance, the most important first. Without any, nothing is selected."""
    return np.argsort(-importance, kind="stable")[: np.count_nonzero(importance > 0)]


def top_k(importance: np.ndarray, k: int) -> np.ndarray:
    return ranking(importance)[:k]


def outliers(importance: np.ndarray) -> np.ndarray:
    """The columns more than three standard deviations above the mean."""
    return top_k(importance, int((importance > importance.mean() + 3 * importance.std()).sum()))


def holding_share(importance: np.ndarray, share: float = 0.95) -> np.ndarray:
    """The shortest list that holds `share` of the total importance."""
    order = ranking(importance)
    return order[: np.searchsorted(np.cumsum(importance[order]), share * importance[order].sum()) + 1]


class LogisticFit(NamedTuple):
    coefficients: np.ndarray
    """The intercept first."""
    covariance: np.ndarray
    probability: np.ndarray
    loss: float

    @property
    def wald(self) -> np.ndarray:
        return (self.coefficients**2 / np.diag(self.covariance))[1:]


def with_intercept(x: sparse.sparray) -> sparse.csc_array:
    return sparse.hstack([sparse.csc_array(np.ones((x.shape[0], 1))), x], format="csc", dtype=np.float64)


def fit_logistic(x: sparse.sparray, y: np.ndarray, start: np.ndarray | None = None) -> LogisticFit:
    """Ridge logistic regression by Newton's method, which yields the covariance that Wald statistics need."""
    design = with_intercept(x)
    ridge = np.r_[1e-9, np.full(x.shape[1], RIDGE)]

    def loss_at(beta: np.ndarray) -> float:
        score = design @ beta
        return float(np.logaddexp(0, score).sum() - y @ score + ridge @ beta**2 / 2)

    beta = np.zeros(design.shape[1]) if start is None else start
    loss = loss_at(beta)
    for _ in range(50):
        p = expit(design @ beta)
        factor = linalg.cho_factor((design.T @ (design * (p * (1 - p))[:, None])).toarray() + np.diag(ridge))
        gradient = design.T @ (p - y) + ridge * beta
        step = linalg.cho_solve(factor, gradient)
        if step @ gradient < 1e-6:
            break
        while (lower := loss_at(beta - step)) > loss:
            step /= 2
        beta, loss = beta - step, lower
    return LogisticFit(beta, linalg.cho_solve(factor, np.eye(len(beta))), p, loss)


def backward_elimination(x: sparse.sparray, y: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The candidates, the last to be eliminated first, so that the first k are the panel of k.

    Each step refits once and drops the smallest Wald statistics: a tenth of the list, or one code.
    """
    x, remaining, start = sparse.csc_array(x), np.asarray(candidates), None
    dropped: list[int] = []
    while len(remaining):
        fit = fit_logistic(x[:, remaining], y, start)
        gone, kept = np.split(np.argsort(fit.wald, kind="stable"), [max(1, len(remaining) // 10)])
        dropped += remaining[gone].tolist()
        remaining, start = remaining[kept], fit.coefficients[np.r_[0, kept + 1]]
    return np.array(dropped[::-1], np.int64)
