"""The first paper's three ways to grow a forest over several representations."""

from math import isqrt
from typing import Any, Self

import joblib
import numpy as np
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from ehr_ensembles.models.binary import BinaryClassifier, generator_from
from ehr_ensembles.models.trees import Tree, grow_tree, predict_tree, sort_columns

STRATEGIES = ("rdr-all", "rdr-fs", "fdr")


class DiverseForestClassifier(BinaryClassifier):
    """Bagged, fully grown trees, each on a random part of several representations of the same rows.

    `X` is `n_spaces` equal blocks of columns side by side, as `SemanticSpaces.transform` gives them.
    A tree's columns are drawn once, not at every node.

    Parameters
    ----------
    strategy
        A tree sees all of one random block (`"rdr-all"`), the square root of one random block's columns
        (`"rdr-fs"`), or the square root of all columns (`"fdr"`).
    n_spaces
        The number of blocks.
    n_estimators
        The number of trees.
    n_jobs
        Threads. The trees do not depend on it.
    random_state
        Seed of the bootstrap samples and the columns.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> two_views, y = np.hstack([X, -X]), X[:, 0] > 0
    >>> forest = DiverseForestClassifier(n_spaces=2, n_estimators=20, random_state=0).fit(two_views, y)
    >>> forest.predict([[2, 0, 0, -2, 0, 0]]).tolist()
    [True]
    """

    def __init__(
        self,
        strategy: str = "rdr-all",
        n_spaces: int = 1,
        n_estimators: int = 500,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.strategy = strategy
        self.n_spaces = n_spaces
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        y = self._encode(y)
        if self.strategy not in STRATEGIES:
            raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)}, not {self.strategy!r}.")
        for name in ("n_spaces", "n_estimators"):
            check_scalar(getattr(self, name), name, (int, np.integer), min_val=1)
        if X.shape[1] % self.n_spaces:
            raise ValueError(f"{X.shape[1]} columns are not n_spaces={self.n_spaces} equal blocks.")
        table = sort_columns(X)

        def grow(rng: np.random.Generator) -> Tree:
            weights = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
            return grow_tree(table, y, weights, self._draw_columns(rng))

        generators = generator_from(self.random_state).spawn(self.n_estimators)
        self.trees_ = joblib.Parallel(self.n_jobs, require="sharedmem")(map(joblib.delayed(grow), generators))
        return self

    def _draw_columns(self, rng: np.random.Generator) -> np.ndarray:
        n_blocks = 1 if self.strategy == "fdr" else self.n_spaces
        width = self.n_features_in_ // n_blocks
        size = width if self.strategy == "rdr-all" else isqrt(width)
        return rng.integers(n_blocks) * width + rng.choice(width, size, replace=False)

    def predict_trees(self, X: Any) -> np.ndarray:
        """Each tree's probability of the second class: trees x rows."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        return np.array([predict_tree(tree, X) for tree in self.trees_])

    def _positive_probability(self, X: Any) -> np.ndarray:
        return self.predict_trees(X).mean(axis=0)
