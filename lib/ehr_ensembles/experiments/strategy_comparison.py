"""Experiment 1: the three strategies beside a forest on counts."""

from sklearn.ensemble import RandomForestClassifier

from ehr_ensembles.cohorts.detection import Tasks
from ehr_ensembles.experiments.cross_validation import Method, on_counts, on_spaces
from ehr_ensembles.experiments.spaces import Spaces
from ehr_ensembles.models.forest import DiverseForestClassifier

STRATEGIES = ["FDR", "RDR-FS", "RDR-ALL"]


def strategy(name: str, study: Tasks, spaces: Spaces) -> Method:
    """One of the paper's forests, with the study's settings."""
    p = study.parameters
    return on_spaces(DiverseForestClassifier(name.lower(), len(p.windows), p.trees, random_state=p.seed), spaces)


def count_forest(study: Tasks) -> Method:
    return on_counts(RandomForestClassifier(study.parameters.trees, random_state=study.parameters.seed))
