"""Fully grown Gini trees on columns that were sorted once.

A bootstrap sample is a vector of weights. Each node owns one stretch of every column's sorted list of rows,
so a split is found by one pass over it, and handed on by one stable partition: nothing is sorted again.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ehr_ensembles.models.compiled import compiled

LEAF = -1


class SortedColumns(NamedTuple):
    """A table, made ready for any number of trees.

    Attributes
    ----------
    values : ndarray of shape (n_features, n_samples)
        The table, by columns.
    order : ndarray of shape (n_features, n_samples)
        For each column, its rows by ascending value.
    """

    values: np.ndarray
    order: np.ndarray


class Tree(NamedTuple):
    """A fitted tree, with one entry a node in each array. Node 0 is the root.

    Attributes
    ----------
    column : ndarray of int
        The column that a node tests, or `LEAF`.
    threshold : ndarray of float
        Rows with a greater value go right.
    left : ndarray of int
        The left child. The right child follows it.
    positive_share : ndarray of float
        The share of positives among the node's training rows.
    """

    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    positive_share: np.ndarray


def sort_columns(X: np.ndarray) -> SortedColumns:
    """Sort each column, once for all trees.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The training rows.

    Returns
    -------
    table : SortedColumns
        In single precision.
    """
    values = np.ascontiguousarray(X.T, np.float32)
    # Short row numbers keep the lists in the processor's cache.
    order = np.empty(values.shape, np.uint16 if len(X) <= 2**16 else np.uint32)
    for first in range(0, len(values), 256):
        order[first : first + 256] = np.argsort(values[first : first + 256], axis=1)
    return SortedColumns(values, order)


def grow_tree(table: SortedColumns, y: np.ndarray, weights: np.ndarray, columns: np.ndarray) -> Tree:
    """Grow a tree until each leaf is pure or its rows are equal.

    Parameters
    ----------
    table : SortedColumns
        The training rows.
    y : ndarray of shape (n_samples,)
        Labels, 0 or 1.
    weights : ndarray of shape (n_samples,)
        How often each row was drawn: whole numbers.
    columns : ndarray of int
        The columns that the tree may test, of which the earlier wins a tie.

    Returns
    -------
    tree : Tree
        The fitted tree.
    """
    nodes = _grow(table.values, table.order, y.astype(np.float64), weights.astype(np.float64), columns)
    return Tree(*nodes)


def predict_tree(tree: Tree, X: np.ndarray) -> np.ndarray:
    """Send rows down a tree.

    Parameters
    ----------
    tree : Tree
        A fitted tree.
    X : ndarray of shape (n_samples, n_features)
        Rows with all of the table's columns.

    Returns
    -------
    shares : ndarray of shape (n_samples,)
        The share of positives in each row's leaf.
    """
    return _descend(*tree, X)


@compiled
def _grow(
    values: np.ndarray, order: np.ndarray, y: np.ndarray, weights: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    side = (weights > 0).astype(np.uint8)
    size = int(side.sum())
    lists = np.empty((len(columns), size), order.dtype)  # each column's drawn rows, in its order
    spare = np.empty(len(y) + 1, order.dtype)
    for place, source in enumerate(columns):
        _keep(order[source], side, spare)
        _copy(spare, lists[place])

    column = np.full(2 * size, LEAF, np.int32)
    left = np.zeros(2 * size, np.int32)
    threshold = np.zeros(2 * size)
    share = np.zeros(2 * size)
    excess = np.zeros(len(y))
    share[0] = _positive_share(lists[0], y, weights)
    waiting = [(0, 0, size)]  # nodes to split, each with its stretch of the lists
    n_nodes = 1
    while waiting:
        node, start, end = waiting.pop()
        if not 0 < share[node] < 1:
            continue
        place, n_left = _best_split(values, columns, lists, start, end, y, weights, excess)
        if place == LEAF:  # equal rows with different labels
            continue
        rows = lists[place, start:end]
        value = values[columns[place]]
        column[node] = columns[place]
        left[node] = n_nodes
        below = np.float64(value[rows[n_left - 1]])
        above = np.float64(value[rows[n_left]])
        threshold[node] = below / 2 + above / 2
        share[n_nodes] = _positive_share(rows[:n_left], y, weights)
        share[n_nodes + 1] = _positive_share(rows[n_left:], y, weights)
        if 0 < share[n_nodes] < 1 or 0 < share[n_nodes + 1] < 1:
            for position, row in enumerate(rows):
                side[row] = position < n_left
            for other in range(len(columns)):
                _partition(lists[other, start:end], side, spare)
            waiting += [(n_nodes, start, start + n_left), (n_nodes + 1, start + n_left, end)]
        n_nodes += 2
    return column[:n_nodes].copy(), threshold[:n_nodes].copy(), left[:n_nodes].copy(), share[:n_nodes].copy()


@compiled
def _best_split(
    values: np.ndarray,
    columns: np.ndarray,
    lists: np.ndarray,
    start: int,
    end: int,
    y: np.ndarray,
    weights: np.ndarray,
    excess: np.ndarray,
) -> tuple[int, int]:
    """The place in `columns` and the number of rows to the left.

    Gini gain is proportional to d^2 / (left weight x right weight), where d is the left side's excess of
    positives. Comparing cross products spares the inner loop a division.
    """
    total = 0.0
    positives = 0.0
    for row in lists[0, start:end]:
        total += weights[row]
        positives += weights[row] * y[row]
    for row in lists[0, start:end]:
        excess[row] = weights[row] * (y[row] * total - positives)
    perfect = positives * (total - positives) * (1 - 1e-12)
    best = -1.0
    best_place = LEAF
    best_left = 0
    for place in range(len(columns)):
        rows = lists[place, start:end]
        weight = 0.0
        d = 0.0
        for position in range(end - start - 1):
            weight += weights[rows[position]]
            d += excess[rows[position]]
            balance = weight * (total - weight)
            if d * d > best * balance:
                value = values[columns[place]]
                if value[rows[position]] < value[rows[position + 1]]:
                    best = d * d / balance
                    best_place = place
                    best_left = position + 1
        if best >= perfect:
            break
    return best_place, best_left


@njit(inline="always")
def _keep(rows: np.ndarray, wanted: np.ndarray, kept: np.ndarray) -> None:
    # Writing always and advancing by 0 or 1 avoids a branch that no processor can predict.
    n_kept = np.uint64(0)
    for position in range(len(rows)):
        row = rows[position]
        kept[n_kept] = row
        n_kept += np.uint64(wanted[row])


@njit(inline="always")
def _partition(rows: np.ndarray, goes_left: np.ndarray, spare: np.ndarray) -> None:
    n_left = np.uint64(0)
    for position in range(len(rows)):
        row = rows[position]
        rows[n_left] = row
        spare[np.uint64(position) - n_left] = row
        n_left += np.uint64(goes_left[row])
    _copy(spare, rows[n_left:])


@njit(inline="always")
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for position in range(len(target)):
        target[position] = source[position]


@njit(inline="always")
def _positive_share(rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    positives = 0.0
    for row in rows:
        total += weights[row]
        positives += weights[row] * y[row]
    return positives / total


@compiled
def _descend(
    column: np.ndarray, threshold: np.ndarray, left: np.ndarray, share: np.ndarray, X: np.ndarray
) -> np.ndarray:
    shares = np.empty(len(X))
    for row in range(len(X)):
        node = 0
        while column[node] != LEAF:
            node = left[node] + (X[row, column[node]] > threshold[node])
        shares[row] = share[node]
    return shares
