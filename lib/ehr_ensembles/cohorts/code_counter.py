"""A study's columns, fixed, so that a fitted model can be given other patients."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ehr_ensembles.cohorts.cohort import Cohort
from ehr_ensembles.cohorts.counts import count_matrix
from ehr_ensembles.cohorts.detection import Task
from ehr_ensembles.spellings import dot_position, spelling


class CodeCounter(TransformerMixin, BaseEstimator):
    """The first step of a pipeline that takes a `Cohort` or a `Task` as its `X`.

    It remembers the codes that it was fitted on. Other patients get exactly those columns, however few they are
    and whatever else they have. Inside `evaluate`, where the columns are already fixed, it passes counts through.

    Attributes
    ----------
    codes_ : pandas.DataFrame
        The `type`, `vocabulary`, `code` and `description` of each column.

    Examples
    --------
    >>> from ehr_ensembles import define_cohort
    >>> counter = CodeCounter().fit(define_cohort("simulated", simulated_patients=300))
    >>> others = define_cohort("simulated", simulated_patients=100, simulated_seed=1)
    >>> counter.transform(others).shape == (len(others.rows), len(counter.codes_))
    True
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the columns.

        Parameters
        ----------
        X
            A `Cohort` or a `Task`.
        y
            Not used.
        """
        self.codes_: Any = (
            X.codes[["type", "vocabulary", "code", "description"]].reset_index(drop=True) if _has_codes(X) else None
        )
        return self

    def transform(self, X: Any) -> sparse.csr_array:
        """Count the remembered codes.

        Parameters
        ----------
        X
            A `Cohort` or a `Task`, of this source or another. A code may be spelt there in another way.

        Returns
        -------
        scipy.sparse.csr_array
            One row for each of `X`'s, and one column for each of `codes_`.
        """
        check_is_fitted(self)
        if _has_codes(X) != (self.codes_ is not None):
            raise TypeError("Give CodeCounter a Cohort or a Task both to fit and to transform: counts have no codes.")
        if self.codes_ is None:
            return X
        counts, codes = (X.all_counts, X.all_codes) if isinstance(X, Cohort) else (X.counts, X.codes)
        column = self._columns_of(codes)
        known = np.flatnonzero(column >= 0)
        return (counts @ count_matrix(known, column[known], (len(codes), len(self.codes_)))).sorted_indices()

    def _columns_of(self, codes: pd.DataFrame) -> np.ndarray:
        """Each code's column, or -1: the same code of the same type, in any spelling but no other vocabulary."""
        ours = _spelt(self.codes_).reset_index(names="column")
        pairs = _spelt(codes).reset_index(names="row").merge(ours, on=["type", "spelling"], suffixes=("", "_ours"))
        vocabularies = pairs[["vocabulary", "vocabulary_ours"]]
        pairs = pairs[(vocabularies == "").any(axis=1) | (pairs["vocabulary"] == pairs["vocabulary_ours"])]
        dots = pairs[["dot", "dot_ours"]]  # 25.01 is not 250.1
        pairs = pairs[(dots == 0).any(axis=1) | (pairs["dot"] == pairs["dot_ours"])]
        best = pairs.iloc[np.argsort(pairs["code"] != pairs["code_ours"], kind="stable")].drop_duplicates("row")
        return best.set_index("row")["column"].reindex(range(len(codes)), fill_value=-1).to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each column as `type: code`.

        Parameters
        ----------
        input_features
            Not used.
        """
        return (self.codes_["type"] + ": " + self.codes_["code"]).to_numpy(object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _spelt(codes: pd.DataFrame) -> pd.DataFrame:
    bare = [code.removeprefix(f"{name}:") for code, name in zip(codes["code"], codes["vocabulary"], strict=True)]
    spelt = codes[["type", "code"]].assign(
        vocabulary=codes["vocabulary"].str.casefold(), spelling=list(map(spelling, bare))
    )
    return spelt.astype("str").assign(dot=list(map(dot_position, bare))).reset_index(drop=True)


def _has_codes(X: Any) -> bool:
    return isinstance(X, Cohort | Task)
