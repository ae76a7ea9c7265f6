"""An ensemble of semantic spaces, as a transformer of event tables."""

from collections.abc import Sequence
from typing import Self

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ehr_ensembles.errors import DataError, did_you_mean
from ehr_ensembles.models.embedding import EventVectors
from ehr_ensembles.models.word2vec import sequences_of, train_space
from ehr_ensembles.spellings import spelling


class SemanticSpaces(TransformerMixin, BaseEstimator):
    """Skip-gram spaces, one per event type and context window.

    `fit` and `transform` take a table like `Records.events`: `episode_id`, `type` and `code`, and
    optionally `time` and `sentence`. Events without a time are shuffled within their episode.

    Parameters
    ----------
    windows
        Context windows, each that many events to either side.
    dimensions
        Length of each event's vector.
    epochs
        Passes over the corpus.
    exclude
        Codes to leave out of the corpus and the features, such as the target to detect. Their other
        spellings go too, and one that no event has is refused.
    unit_length
        Scale each type's summed vector to length one. The paper does not.
    n_jobs
        Spaces to train at once. The vectors do not depend on it.
    random_state
        Seed of word2vec and of the order of simultaneous events.

    Attributes
    ----------
    codes_ : pandas.MultiIndex
        The type and code of each column of `count`.
    vectors_ : EventVectors
        Their vectors in every window.

    Examples
    --------
    >>> from ehr_ensembles import load
    >>> events = load("simulated", simulated_patients=100).events
    >>> spaces = SemanticSpaces(windows=[2, 4], dimensions=8, exclude=["A01"]).fit(events)
    >>> spaces.transform(events).shape[1]  # two windows of four types
    64
    """

    def __init__(
        self,
        windows: Sequence[int] = tuple(range(2, 21, 2)),
        dimensions: int = 200,
        epochs: int = 5,
        exclude: Sequence[str] = (),
        unit_length: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.windows = windows
        self.dimensions = dimensions
        self.epochs = epochs
        self.exclude = exclude
        self.unit_length = unit_length
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, events: pd.DataFrame, y: None = None) -> Self:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        events = events[~events["code"].isin(self._excluded(events["code"]))]
        kinds = events.groupby(["type", "code"], observed=True)
        found = pd.MultiIndex.from_frame(kinds.size().index.to_frame().astype("str"))
        self.codes_ = found.sort_values()
        numbered = events.assign(
            code=self.codes_.get_indexer(found)[kinds.ngroup()],
            time=events.get("time", pd.NaT),
            sentence=events.get("sentence", -1),
        )
        types, names = pd.factorize(self.codes_.get_level_values("type"))
        corpora = {name: sequences_of(numbered[numbered["type"] == name], seed)[1] for name in names}
        spaces = joblib.Parallel(self.n_jobs, prefer="threads")(
            joblib.delayed(train_space)(corpus, window, self.dimensions, self.epochs, name == "word", seed)
            for window in self.windows
            for name, corpus in corpora.items()
        )
        self.vectors_ = EventVectors(np.concatenate(spaces).reshape(len(self.windows), len(types), -1), types)
        return self

    def _excluded(self, codes: pd.Series) -> list[str]:
        """The codes in `exclude`, in every spelling and vocabulary. A misspelt one would leave the target in."""
        known = codes.astype("category").cat.categories
        spellings = pd.Series([spelling(str(code).split(":")[-1]).casefold() for code in known], known)
        excluded = []
        for code in [self.exclude] if isinstance(self.exclude, str) else self.exclude:
            same = spellings == spelling(str(code).split(":")[-1]).casefold()
            if not any(character.isdigit() for character in str(code)):
                same &= known == code  # a word of the notes that names the target stays, as in the book
            if not same.any():
                raise DataError(
                    f"exclude: {code!r} is no code of the events.{did_you_mean(str(code), map(str, known))}"
                )
            excluded += list(known[same])
        return excluded

    def count(self, events: pd.DataFrame) -> sparse.csr_array:
        """Counts of the known codes, one row per episode in ascending order of `episode_id`."""
        check_is_fitted(self)
        episodes, rows = np.unique(events["episode_id"], return_inverse=True)
        columns = self.codes_.get_indexer(pd.MultiIndex.from_frame(events[["type", "code"]]))
        known = columns >= 0
        places = rows[known].astype(np.int32), columns[known].astype(np.int32)
        return sparse.csr_array((np.ones(known.sum(), np.float32), places), (len(episodes), len(self.codes_)))

    def transform(self, events: pd.DataFrame) -> np.ndarray:
        """One row per episode in ascending order of `episode_id`, and one block of columns per window."""
        counts = self.count(events)
        return self.vectors_.embed(counts, self.unit_length)
