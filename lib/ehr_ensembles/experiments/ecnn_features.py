"""Experiment 4: ECNN on all codes, its ranking, and its ten codes."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ehr_ensembles.cohorts.cohort import PANEL_SIZE, Cohort
from ehr_ensembles.compute.cache import cached
from ehr_ensembles.experiments.fitting import fitted
from ehr_ensembles.experiments.protocol import Panels, Protocol
from ehr_ensembles.experiments.rankings import Ranking
from ehr_ensembles.models import selection
from ehr_ensembles.models.ecnn import CONNECTION_CLASSES, ECNNClassifier
from ehr_ensembles.models.network import Schedule
from ehr_ensembles.parameters import Parameters

PENALTIES = (0.0015, 0.03, 0.005, 0.0005)
CODES_IN_HEAT_MAP = 60


def ecnn(parameters: Parameters, **settings: Any) -> ECNNClassifier:
    """ECNN with the run's epochs and seed, at the penalty for ranking unless told otherwise."""
    model = ECNNClassifier(epochs_per_cycle=parameters.ecnn_epochs, random_state=parameters.seed)
    return model.set_params(**settings)


def tuned_ecnn(parameters: Parameters, **settings: Any) -> list[ECNNClassifier]:
    return [ecnn(parameters, penalty=penalty, **settings) for penalty in PENALTIES]


def describe_cuts(rankings: list[Ranking]) -> pd.DataFrame:
    """How many codes fall in each connection class and survive each cut, over the runs."""
    sizes = pd.DataFrame(
        {name.capitalize(): (run.connections == name).sum() for name in CONNECTION_CLASSES}
        | {
            "Cut: top ten": len(run.top(PANEL_SIZE)),
            "Cut: above mean + 3 sd": len(selection.outliers(run.importance)),
            "Cut: 95% of importance": len(selection.holding_share(run.importance)),
        }
        for run in rankings
    )
    summary = {"median": sizes.median(), "fewest": sizes.min(), "most": sizes.max()}
    return pd.DataFrame(summary).astype(int).rename_axis("codes").reset_index()


def name_codes(cohort: Cohort, panels: Panels, importances: list[np.ndarray] | None = None) -> pd.DataFrame:
    """Ten codes by name: the most important on average or, without importances, the most often chosen."""
    table = cohort.codes[["type", "code", "description", "n_patients"]].assign(
        chosen_in=np.bincount(np.concatenate(panels), minlength=len(cohort.codes)) / len(panels)
    )
    if importances is not None:
        table["importance"] = np.mean(importances, axis=0)
    top = selection.top_k(table.iloc[:, -1].to_numpy(), PANEL_SIZE)
    correlations = [stats.pearsonr(cohort.counts[:, [code]].toarray().ravel().astype(float), cohort.y) for code in top]
    # Coarse on purpose: exact values would give the code's counts in each class.
    return table.iloc[top].assign(
        pearson_r=[round(result.statistic, 2) for result in correlations],
        pvalue=[float(f"{max(result.pvalue, 1e-5):.1g}") for result in correlations],
    )


@dataclass(frozen=True)
class Inspection:
    """What the figures show of the first run's network."""

    importance: pd.DataFrame
    histogram: pd.DataFrame
    weights: np.ndarray
    """Snapshots x the most important codes x units."""
    differences: dict[str, np.ndarray]
    schedule: pd.DataFrame


def inspect_network(protocol: Protocol, model: ECNNClassifier) -> Inspection:
    train = protocol.runs[0].train
    model = cached(fitted, model, protocol.cohort.counts[train], protocol.cohort.y[train])
    importance, weights = model.feature_importances_, model.weights_
    heights, edges = np.histogram(weights[-1], np.linspace(0, 1, 41))
    shown = weights[:, np.argsort(-importance, kind="stable")[:CODES_IN_HEAT_MAP]]
    schedule = Schedule(model.n_snapshots, model.epochs_per_cycle)
    steps = np.arange(schedule.n_cycles * schedule.cycle_length)
    return Inspection(
        importance=pd.DataFrame({"importance": np.sort(importance)[::-1]}),
        histogram=pd.DataFrame({"low": edges[:-1], "high": edges[1:], "weights": heights}),
        weights=shown,
        differences={f"{a + 1} and {b + 1}": abs(shown[a] - shown[b]) for a, b in combinations(range(len(shown)), 2)},
        schedule=pd.DataFrame(
            {
                "step": steps,
                "rate": schedule.rate(steps),
                "penalty": schedule.warmth(steps),
                "snapshot": (steps + 1) % schedule.cycle_length == 0,
            }
        ),
    )
