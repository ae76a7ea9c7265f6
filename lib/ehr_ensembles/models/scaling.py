"""Counts scaled to [0, 1], code by code, without leaving sparse storage."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin


def as_counts(X: Any) -> sparse.csr_array:
    """A canonical single-precision copy."""
    counts = sparse.csr_array(X, dtype=np.float32, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


class CountScaler(TransformerMixin, BaseEstimator):
    """Divide by the training maximum, of `log1p(count)` (`"log"`) or of the count (`"minmax"`), and cap at 1."""

    def __init__(self, scaling: str = "log") -> None:
        self.scaling = scaling

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.scaling not in ("log", "minmax"):
            raise ValueError(f"scaling must be 'log' or 'minmax', not {self.scaling!r}.")
        values = self._values(X)
        largest = np.zeros(values.shape[1], np.float32)
        np.maximum.at(largest, values.indices, values.data)
        self.scale_ = np.divide(1, largest, out=np.zeros_like(largest), where=largest > 0)
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        values = self._values(X)
        values.data *= self.scale_[values.indices]
        np.minimum(values.data, 1, out=values.data)
        return values

    def _values(self, X: Any) -> sparse.csr_array:
        values = as_counts(X)
        if self.scaling == "log":
            np.log1p(values.data, out=values.data)
        return values
