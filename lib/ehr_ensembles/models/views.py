"""The representations that the mixed forest's trees draw from. Each is fixed on training rows alone."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse

from ehr_ensembles.models.embedding import EventVectors

VIEWS = ("sums", "unit", "sampled", "counts", "nearness")
ANCHORS, COUNTED = 100, 200


def association(counts: sparse.csr_array, y: np.ndarray) -> np.ndarray:
    """How far each event's presence departs from independence of the label, as a smoothed |z|."""
    present = counts.sign()
    n = present.sum(axis=0)
    return np.abs(present.T @ (y - y.mean())) / np.sqrt((n + 1) * (1 - n / (len(y) + 1)) * y.var())


def directions(vectors: np.ndarray, types: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Unit vectors, less the mean of their type, which would make all events look alike."""
    centred, trained = vectors.copy(), vectors.any(axis=1)
    for kind in np.unique(types[seen & trained]):
        members = (types == kind) & trained
        centred[members] -= vectors[members & seen].mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)


@dataclass(frozen=True)
class Sums:
    """The paper's representation in one window, of the events that `weights` keeps."""

    space: EventVectors
    unit_length: bool
    weights: np.ndarray | float = 1.0

    def __call__(self, counts: sparse.csr_array) -> np.ndarray:
        return self.space.embed(counts * self.weights, self.unit_length)


@dataclass(frozen=True)
class Counts:
    columns: np.ndarray

    def __call__(self, counts: sparse.csr_array) -> np.ndarray:
        return counts[:, self.columns].toarray()


@dataclass(frozen=True)
class Nearness:
    """For each anchor, how close the episode's closest event comes: 1 if the anchor itself is there.

    A sum lets a hundred ordinary words drown the one that matters; a maximum does not.
    """

    similarity: np.ndarray
    """Events x anchors."""

    @classmethod
    def to(cls, anchors: np.ndarray, unit_vectors: np.ndarray, types: np.ndarray) -> "Nearness":
        similarity = (unit_vectors @ unit_vectors[anchors].T) * (types[:, None] == types[anchors])
        similarity[anchors, np.arange(len(anchors))] = 1
        return cls(similarity)

    def __call__(self, counts: sparse.csr_array) -> np.ndarray:
        return _maxima(counts.indptr, counts.indices, self.similarity)


@njit(cache=True, nogil=True)
def _maxima(starts: np.ndarray, events: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    nearest = np.zeros((len(starts) - 1, similarity.shape[1]), np.float32)
    for row in range(len(nearest)):
        for event in events[starts[row] : starts[row + 1]]:
            np.maximum(nearest[row], similarity[event], nearest[row])
    return nearest
