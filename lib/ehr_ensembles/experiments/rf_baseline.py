"""Experiment 5: the forest's ranking, and three ways to choose ten codes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from ehr_ensembles.cohorts.cohort import PANEL_SIZE, Cohort
from ehr_ensembles.experiments.protocol import Panels, Protocol
from ehr_ensembles.models.baselines import PlainNetwork
from ehr_ensembles.parameters import Parameters


def forest(parameters: Parameters) -> RandomForestClassifier:
    return RandomForestClassifier(parameters.baseline_trees, random_state=parameters.seed)


def plain_network(parameters: Parameters) -> PlainNetwork:
    return PlainNetwork(5 * parameters.ecnn_epochs, parameters.seed)


def random_panels(protocol: Protocol, size: int = PANEL_SIZE) -> Panels:
    """Other codes in every run, each as likely as any."""
    rng = np.random.default_rng(protocol.parameters.seed)
    return [rng.choice(len(protocol.cohort.codes), size, replace=False) for _ in protocol.runs]


def importance_by_frequency(cohort: Cohort, importances: Mapping[str, list[np.ndarray]]) -> pd.DataFrame:
    """One unnamed row a code: roughly what `share` of the rows have it, and each method's mean importance."""
    share = [float(f"{value:.2g}") for value in (cohort.counts > 0).mean(axis=0)]
    table = pd.DataFrame({"share": share} | {name: np.mean(runs, axis=0) for name, runs in importances.items()})
    return table.sort_values("share", ignore_index=True)
