"""Breiman's out-of-bag permutation importance, for sparse counts."""

from typing import Any

import numpy as np
from numba import njit
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from ehr_ensembles.models.binary import generator_from
from ehr_ensembles.models.compiled import compiled
from ehr_ensembles.models.scaling import as_counts

Nodes = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""A tree: each node's column, threshold, two children and predicted class."""


def oob_permutation_importance(
    forest: RandomForestClassifier, X: Any, y: Any, random_state: int | np.random.RandomState | None = None
) -> np.ndarray:
    """The accuracy that a tree loses on its out-of-bag rows when one column is shuffled, averaged over trees.

    Parameters
    ----------
    forest : RandomForestClassifier
        A fitted forest with `bootstrap=True`.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        The rows that it was fitted on, in the same order.
    y : array-like of shape (n_samples,)
        Their labels.
    random_state : int, RandomState instance or None, default=None
        Seed of the shuffles.

    Returns
    -------
    importance : ndarray of shape (n_features,)
        The mean loss of accuracy: zero for a column that no tree uses, and below zero where shuffling helps.

    See Also
    --------
    sklearn.inspection.permutation_importance : Shuffles held-out rows, for any model as a whole.

    References
    ----------
    Breiman (2001). Random forests. Machine Learning 45, 5-32.

    Examples
    --------
    >>> y = np.arange(40) % 2
    >>> X = np.column_stack([y, np.zeros(40)])
    >>> forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    >>> (oob_permutation_importance(forest, X, y, random_state=0) > 0).tolist()
    [True, False]
    """
    check_is_fitted(forest)
    if not forest.bootstrap:
        raise ValueError("Without bootstrap=True a forest has no out-of-bag rows.")
    X = as_counts(validate_data(forest, X, accept_sparse="csr", reset=False))
    check_consistent_length(X, y)
    if X.shape[0] != forest._n_samples or not np.isin(y, forest.classes_).all():
        raise ValueError("X and y must be the rows that the forest was fitted on.")
    y = np.searchsorted(forest.classes_, np.asarray(y))
    rng = generator_from(random_state)
    losses = np.zeros(X.shape[1])
    n_trees = 0
    for estimator, in_bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        rows, shifts = draw_shuffles(in_bag, X.shape, rng)
        if len(rows):
            tree = estimator.tree_
            children = np.column_stack([tree.children_left, tree.children_right])
            predictions = tree.value[:, 0].argmax(axis=1)
            nodes = (tree.feature.copy(), tree.threshold.copy(), children, predictions)
            added = _added_errors(nodes, X.indptr, X.indices, X.data, y, rows, shifts)
            losses += added / len(rows)
            n_trees += 1
    return losses / max(n_trees, 1)


def draw_shuffles(
    in_bag: np.ndarray, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The out-of-bag rows in random order, and for each column how far to rotate it along them.

    In column j, `rows[i]` gets the value of `rows[i + shifts[j]]`: any other row's, with equal chances.

    Parameters
    ----------
    in_bag : ndarray of int
        The rows of a tree's bootstrap sample.
    shape : tuple of two int
        The numbers of rows and columns in the training data.
    rng : numpy.random.Generator
        The source of random numbers.

    Returns
    -------
    rows : ndarray of int
        The other rows, shuffled.
    shifts : ndarray of shape (n_features,)
        Each column's rotation.
    """
    n_rows, n_columns = shape
    times_drawn = np.bincount(in_bag, minlength=n_rows)
    rows = rng.permutation(np.flatnonzero(times_drawn == 0))
    shifts = rng.integers(max(len(rows), 1), size=n_columns)
    return rows, shifts


@compiled
def _added_errors(
    nodes: Nodes,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """A shuffle can only move a row whose path tests the column, and only from the first such node on."""
    feature, threshold, children, _ = nodes
    added = np.zeros(len(shifts))
    x = np.zeros(len(shifts), np.float32)  # one row at a time, dense
    last_tested_for = np.full(len(shifts), -1)
    for position, row in enumerate(rows):
        own = slice(starts[row], starts[row + 1])
        x[columns[own]] = values[own]
        was_wrong = int(_predict(nodes, x, 0) != y[row])
        node = 0
        while feature[node] >= 0:
            column = feature[node]
            value = x[column]
            if last_tested_for[column] != position:
                last_tested_for[column] = position
                donor = rows[(position + shifts[column]) % len(rows)]
                first = starts[donor]
                end = starts[donor + 1]
                at = first + np.searchsorted(columns[first:end], column)
                x[column] = values[at] if at < end and columns[at] == column else 0
                if x[column] != value:
                    is_wrong = int(_predict(nodes, x, node) != y[row])
                    added[column] += is_wrong - was_wrong
                x[column] = value
            node = children[node, np.int64(value > threshold[node])]
        x[columns[own]] = 0
    return added


@njit(inline="always")
def _predict(nodes: Nodes, x: np.ndarray, start: int) -> int:
    feature, threshold, children, prediction = nodes
    node = np.int64(start)
    while feature[node] >= 0:
        node = children[node, np.int64(x[feature[node]] > threshold[node])]
    return prediction[node]
