"""Ways to choose panels of codes. Each takes raw counts, labels, sizes and its own model or seed."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import l1_min_c

from ehr_ensembles.models.ecnn import ECNNClassifier
from ehr_ensembles.models.importance import oob_permutation_importance
from ehr_ensembles.models.scaling import CountScaler
from ehr_ensembles.models.selection import backward_elimination, holding_share, top_k
from ehr_ensembles.models.selector import choose_panel, spread

PanelsBySize = dict[int, np.ndarray]


def ecnn_ranking(counts: sparse.csr_array, y: np.ndarray, sizes: Sequence[int], model: ECNNClassifier) -> PanelsBySize:
    return _tops(clone(model).fit(counts, y).feature_importances_, sizes)


def ecnn_elimination(
    counts: sparse.csr_array, y: np.ndarray, sizes: Sequence[int], model: ECNNClassifier
) -> PanelsBySize:
    model = clone(model).fit(counts, y)
    order = backward_elimination(model.scaler_.transform(counts), y, holding_share(model.feature_importances_))
    return {size: order[:size] for size in sizes}


def ecnn_selector(counts: sparse.csr_array, y: np.ndarray, sizes: Sequence[int], model: ECNNClassifier) -> PanelsBySize:
    model = clone(model).fit(counts, y)
    return {size: choose_panel(model, counts, y, size) for size in sizes}


def forest_permutation(
    counts: sparse.csr_array, y: np.ndarray, sizes: Sequence[int], model: RandomForestClassifier
) -> PanelsBySize:
    return _tops(oob_permutation_importance(clone(model).fit(counts, y), counts, y, model.random_state), sizes)


def l1_path(counts: sparse.csr_array, y: np.ndarray, sizes: Sequence[int], seed: int) -> PanelsBySize:
    """Relax the lasso's penalty until enough codes are in; if too many enter at once, keep the strongest."""
    x = CountScaler().fit_transform(counts)
    panels: PanelsBySize = {}
    for C in l1_min_c(x, y, loss="log") * 1.15 ** np.arange(1, 70):
        # liblinear penalises the intercept too, unless it is scaled up.
        lasso = LogisticRegression(C=C, l1_ratio=1, solver="liblinear", intercept_scaling=10, random_state=seed)
        strength = np.abs(lasso.fit(x, y).coef_[0]) * spread(x)
        entered = np.count_nonzero(strength)
        panels |= _tops(strength, [size for size in sizes if size not in panels and size <= entered])
        if len(panels) == len(sizes):
            break
    return _tops(strength, sizes) | panels


def univariate(counts: sparse.csr_array, y: np.ndarray, sizes: Sequence[int], seed: int) -> PanelsBySize:
    """By each scaled count's correlation with the outcome."""
    x = CountScaler().fit_transform(counts).astype(np.float64)
    return _tops(np.abs(x.T @ (y - y.mean())) / np.maximum(spread(x), 1e-12), sizes)


def best_subset(counts: sparse.csr_array, y: np.ndarray, sizes: Sequence[int], seed: int) -> PanelsBySize:
    """By abess, with its default settings."""
    import abess

    x = CountScaler().fit_transform(counts).astype(np.float64)
    varying = np.flatnonzero(spread(x) > 1e-6)  # abess refuses a constant column
    design = sparse.coo_matrix(x[:, varying])
    fits = {size: abess.LogisticRegression(support_size=[min(size, len(varying))]).fit(design, y) for size in sizes}
    return {size: varying[np.flatnonzero(fit.coef_)] for size, fit in fits.items()}


def _tops(importance: np.ndarray, sizes: Sequence[int]) -> PanelsBySize:
    return {size: top_k(importance, size) for size in sizes}
