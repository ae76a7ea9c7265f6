"""From an episode's counts to its place in each semantic space."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, repr=False)
class EventVectors:
    """The vectors of the events that the columns of a count matrix stand for.

    Parameters
    ----------
    vectors : ndarray of shape (n_windows, n_features, n_dimensions)
        Each column's vector in each window's space.
    types : ndarray of shape (n_features,)
        Each column's event type, numbered from 0.
    """

    vectors: np.ndarray
    types: np.ndarray

    def __deepcopy__(self, memo: dict[int, object]) -> "EventVectors":
        """They are large and never change, so scikit-learn's `clone` need not copy them."""
        return self

    def embed(self, counts: sparse.csr_array, unit_length: bool = False) -> np.ndarray:
        """Sum the vectors of each episode's events, within each type.

        Parameters
        ----------
        counts : sparse array of shape (n_samples, n_features)
            Counts of events, one row per episode.
        unit_length : bool, default=False
            Scale each type's sum to length one.

        Returns
        -------
        embedded : ndarray of shape (n_samples, n_windows * n_types * n_dimensions)
            One block of columns per window, with the types side by side in it.
        """
        n_episodes, n_columns = counts.shape
        n_windows, _, dimensions = self.vectors.shape
        n_types = self.types.max() + 1
        # One row per episode and type, so that a single product sums each type apart.
        cells = sparse.coo_array(counts, dtype=np.float32)
        rows = cells.row.astype(np.int64) * n_types + self.types[cells.col]
        by_type = sparse.csr_array((cells.data, (rows, cells.col)), shape=(n_episodes * n_types, n_columns))
        embedded = np.empty((n_episodes, n_windows, n_types * dimensions), np.float32)
        for window, vectors in enumerate(self.vectors):
            sums = by_type @ vectors
            if unit_length:
                lengths = np.linalg.norm(sums, axis=1, keepdims=True)
                sums /= np.maximum(lengths, 1e-12)
            embedded[:, window] = sums.reshape(n_episodes, -1)
        return embedded.reshape(n_episodes, -1)
