"""Our extension of RDR-ALL: a tree draws a kind of representation as well as a window."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, check_scalar, validate_data

from ehr_ensembles.models import views
from ehr_ensembles.models.binary import BinaryClassifier, generator_from
from ehr_ensembles.models.embedding import EventVectors
from ehr_ensembles.models.scaling import as_counts
from ehr_ensembles.models.trees import grow_tree, predict_tree, sort_columns

View = Callable[[sparse.csr_array], np.ndarray]
DEFAULT_VIEWS = {"unit": 1.0, "counts": 1.0, "nearness": 4.0}
SHARE_OF_ANCHORS = 0.3


class MixedForestClassifier(BinaryClassifier):
    """A forest over several views of the same events, with two linear voters beside it.

    `X` holds raw counts, as `SemanticSpaces.count` gives them.

    Parameters
    ----------
    vectors
        The vectors of `X`'s columns: `SemanticSpaces.vectors_`.
    views
        The odds that a tree draws each view; by default `unit` 1, `counts` 1 and `nearness` 4. `sums` is
        RDR-ALL's representation, `unit` the same at unit length, `sampled` the sums of a random half of the
        events, `counts` the counts most associated with the label, and `nearness` the similarity of an
        episode's closest event to each such event.
    linear_share
        The part of the vote that goes to two logistic regressions, one on events and one on their vectors.
    n_estimators
        The number of trees.
    random_state
        Seed of all draws.

    Examples
    --------
    >>> from ehr_ensembles import SemanticSpaces, load
    >>> events = load("simulated", simulated_patients=100).events
    >>> y = (events["code"] == "P01").groupby(events["episode_id"]).any()
    >>> spaces = SemanticSpaces(windows=[2, 4], dimensions=8, exclude=["P01"]).fit(events)
    >>> forest = MixedForestClassifier(spaces.vectors_, n_estimators=20, random_state=0)
    >>> forest.fit(spaces.count(events), y).predict_proba(spaces.count(events)).shape == (len(y), 2)
    True
    """

    def __init__(
        self,
        vectors: EventVectors | None = None,
        views: Mapping[str, float] | None = None,
        linear_share: float = 0.4,
        n_estimators: int = 500,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.vectors = vectors
        self.views = views
        self.linear_share = linear_share
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        y, counts, vectors = self._encode(y), as_counts(X), self._checked_vectors()
        check_non_negative(counts, "MixedForestClassifier.fit")
        rng, strength = generator_from(self.random_state), views.association(counts, y)
        strongest, seen = np.argsort(-strength, kind="stable"), counts.sum(axis=0) > 0
        unit_vectors = np.array([views.directions(space, vectors.types, seen) for space in vectors.vectors])

        def view_of(name: str, window: int) -> View:
            if name == "counts":
                return views.Counts(strongest[: views.COUNTED])
            if name == "nearness":
                return views.Nearness.to(strongest[: views.ANCHORS], unit_vectors[window], vectors.types)
            space = EventVectors(vectors.vectors[window : window + 1], vectors.types)
            return views.Sums(space, name == "unit", rng.random(len(seen)) < 0.5 if name == "sampled" else 1.0)

        names, odds = zip(*sorted((self.views or DEFAULT_VIEWS).items()), strict=True)
        chances = np.outer(odds, np.ones(len(unit_vectors)))
        drawn = rng.multinomial(self.n_estimators, chances.ravel() / chances.sum()).reshape(chances.shape)
        # Trees that drew the same view share it, and with it the work of sorting its columns.
        self.groves_ = []
        for (kind, window), n_trees in np.ndenumerate(drawn):
            if n_trees:
                view = view_of(names[kind], window)
                table = sort_columns(view(counts))
                width = len(table.values)
                size = max(1, round(SHARE_OF_ANCHORS * width)) if names[kind] == "nearness" else width
                trees = [
                    grow_tree(table, y, np.bincount(rows, minlength=len(y)), rng.permutation(width)[:size])
                    for rows in rng.integers(len(y), size=(n_trees, len(y)))
                ]
                self.groves_.append((view, trees))

        self.voters_ = []
        if self.linear_share:
            self.event_weights_ = (strength / max(strength[strongest[:5]].mean(), 1e-9)) ** 2
            rarity = np.log((1 + len(y)) / (1 + counts.sign().sum(axis=0)))
            self.middle_space_ = views.Sums(
                EventVectors(unit_vectors[[len(unit_vectors) // 2]], vectors.types), True, rarity
            )
            features = self._linear_features(counts)
            self.voters_ = [
                LogisticRegression(C=C, max_iter=1000).fit(x, y) for C, x in zip((10, 3), features, strict=True)
            ]
        return self

    def _checked_vectors(self) -> EventVectors:
        if self.vectors is None or len(self.vectors.types) != self.n_features_in_:
            raise ValueError("vectors must have one vector per column of X: see SemanticSpaces.vectors_ and .count.")
        if self.views is not None and not (isinstance(self.views, Mapping) and set(self.views) <= set(views.VIEWS)):
            raise ValueError(f"views must give odds to some of {', '.join(views.VIEWS)}, not {self.views!r}.")
        check_scalar(self.linear_share, "linear_share", (int, float), min_val=0, max_val=1)
        check_scalar(self.n_estimators, "n_estimators", (int, np.integer), min_val=1)
        return self.vectors

    def _linear_features(self, counts: sparse.csr_array) -> tuple[Any, np.ndarray]:
        present = counts.sign()
        return sparse.csr_array(present * self.event_weights_), self.middle_space_(present)

    def _positive_probability(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        counts = as_counts(validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False))
        votes = []
        for view, trees in self.groves_:
            x = np.ascontiguousarray(view(counts), np.float32)
            votes += [predict_tree(tree, x) for tree in trees]
        probability = np.mean(votes, axis=0)
        if self.voters_:
            pairs = zip(self.voters_, self._linear_features(counts), strict=True)
            linear = np.mean([voter.predict_proba(x)[:, 1] for voter, x in pairs], axis=0)
            probability += self.linear_share * (linear - probability)
        return probability

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags
