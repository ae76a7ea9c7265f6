"""From an episode's counts to its place in each semantic space."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, repr=False)
class EventVectors:
    """The vectors of the events that the columns of a count matrix stand for."""

    vectors: np.ndarray
    """Windows x columns x dimensions."""
    types: np.ndarray
    """Each column's event type, numbered from 0."""

    def embed(self, counts: sparse.csr_array, unit_length: bool = False) -> np.ndarray:
        """Counts times vectors, summed within each type: one block of columns per window, types side by side."""
        n_windows, _, dimensions = self.vectors.shape
        n_types = self.types.max() + 1
        # One row per episode and type, so that a single product sums each type apart.
        cells = sparse.coo_array(counts, dtype=np.float32)
        places = cells.row.astype(np.int64) * n_types + self.types[cells.col], cells.col
        by_type = sparse.csr_array((cells.data, places), shape=(counts.shape[0] * n_types, counts.shape[1]))
        embedded = np.empty((counts.shape[0], n_windows, n_types * dimensions), np.float32)
        for window, vectors in enumerate(self.vectors):
            sums = by_type @ vectors
            if unit_length:
                sums /= np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
            embedded[:, window] = sums.reshape(counts.shape[0], -1)
        return embedded.reshape(counts.shape[0], -1)
