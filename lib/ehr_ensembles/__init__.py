"""Forests over word2vec ensembles and ECNN feature selection, for sparse health records."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts without loading gensim or torch.
_HOMES = {
    "load": "data.sources",
    "define_cohort": "cohorts.define",
    "define_tasks": "cohorts.define",
    "DataError": "errors",
    "SemanticSpaces": "models.spaces",
    "DiverseForestClassifier": "models.forest",
    "MixedForestClassifier": "models.mixed_forest",
    "ECNNClassifier": "models.ecnn",
    "ECNNSelector": "models.selector",
    "oob_permutation_importance": "models.importance",
    "friedman": "evaluation.ranks",
    "bergmann_hommel": "evaluation.ranks",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
