"""Part III: ECNN beside today's baselines, and seven ways to choose a panel of codes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from ehr_ensembles.cohorts.cohort import PANEL_SIZE, Cohort
from ehr_ensembles.cohorts.define import define_cohort
from ehr_ensembles.data.simulator import PLANTED
from ehr_ensembles.evaluation.stability import nogueira_index
from ehr_ensembles.experiments.ecnn_features import ecnn
from ehr_ensembles.experiments.protocol import Protocol
from ehr_ensembles.experiments.rankings import timed_selection
from ehr_ensembles.experiments.rf_baseline import forest
from ehr_ensembles.models import panels
from ehr_ensembles.models.baselines import logistic_regression
from ehr_ensembles.models.ecnn import ECNNClassifier
from ehr_ensembles.parameters import Parameters

Selector = tuple[Callable[..., panels.PanelsBySize], Any]
RATES_AND_PENALTIES = ((0.001, 0.0005), (0.03, 0.03), (0.002, 0.0015), (0.004, 0.0005))


def rate_tuned_ecnn(parameters: Parameters) -> list[ECNNClassifier]:
    return [ecnn(parameters, learning_rate=rate, penalty=penalty) for rate, penalty in RATES_AND_PENALTIES]


def demographics(cohort: Cohort) -> np.ndarray:
    """The baseline that the paper lacks: how many events, how old, and which sex."""
    rows = cohort.rows
    return np.column_stack([np.log1p(rows["n_events"]), rows["age"], rows["sex"] == "female"]).astype(float)


def demographic_model() -> Pipeline:
    return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), LogisticRegression())


def selectors(parameters: Parameters) -> dict[str, Selector]:
    return {
        "ECNN selector": (panels.ecnn_selector, ecnn(parameters)),
        "ECNN elimination": (panels.ecnn_elimination, ecnn(parameters)),
        "ECNN ranking": (panels.ecnn_ranking, ecnn(parameters)),
        "forest permutation": (panels.forest_permutation, forest(parameters)),
        "L1 path": (panels.l1_path, parameters.seed),
        "best subset": (panels.best_subset, parameters.seed),
        "univariate filter": (panels.univariate, parameters.seed),
    }


@dataclass(frozen=True, repr=False)
class Selection:
    """What one selector chose in every run."""

    panels: dict[int, list[np.ndarray]]
    seconds: float


def select_panels(protocol: Protocol, ways: Mapping[str, Selector]) -> dict[str, Selection]:
    wanted = {PANEL_SIZE, *protocol.parameters.panel_sizes}
    sizes = sorted(size for size in wanted if size <= len(protocol.cohort.codes))
    selections = {}
    for name, (function, setting) in ways.items():
        chosen, seconds = zip(*protocol.on_training_rows(timed_selection, function, sizes, setting), strict=True)
        selections[name] = Selection({size: [run[size] for run in chosen] for size in sizes}, float(np.median(seconds)))
    return selections


def score_panels(protocol: Protocol, selections: Mapping[str, Selection]) -> pd.DataFrame:
    """Test scores of a logistic regression refitted on every panel."""
    return pd.concat(
        protocol.evaluate({f"{name}, {size} codes": logistic_regression()}, chosen)
        for name, selection in selections.items()
        for size, chosen in selection.panels.items()
    )


def describe_panels(cohort: Cohort, selections: Mapping[str, Selection], scores: pd.DataFrame) -> pd.DataFrame:
    """One row per selector and size: AUC, stability, codes found, and the time for all of a run's sizes."""
    aucs = scores[scores["metric"] == "auc"].groupby("method")["value"].mean()
    return pd.DataFrame(
        {
            "selector": name,
            "size": size,
            "auc": aucs[f"{name}, {size} codes"],
            "stability": nogueira_index(chosen, len(cohort.codes)),
            "mean_codes": np.mean([len(panel) for panel in chosen]),
            "seconds": selection.seconds,
        }
        for name, selection in selections.items()
        for size, chosen in selection.panels.items()
    )


def selection_frequencies(cohort: Cohort, selections: Mapping[str, Selection]) -> pd.DataFrame:
    """For each code in any panel of ten, the share of runs in which each selector chose it."""
    shares = pd.DataFrame(
        {
            name: np.bincount(np.concatenate(runs := selection.panels[PANEL_SIZE]), minlength=len(cohort.codes))
            / len(runs)
            for name, selection in selections.items()
        }
    )
    order = shares.sum(axis=1).loc[lambda total: total > 0].sort_values(ascending=False, kind="stable").index
    return cohort.codes[["type", "code", "description", "n_patients"]].join(shares).loc[order]


def planted_recovery(parameters: Parameters) -> pd.DataFrame:
    """On the simulator, whatever the book's data: how many of the ten planted codes a panel of ten holds.

    With plenty of patients every sound selector may find them all, so we also try a scarce simulation.
    """
    # The threshold protects real patients; raised, it could leave the simulation without a cohort.
    plenty = parameters.for_other_source().model_copy(update={"min_patients": 11})
    scarce = plenty.model_copy(update={"simulated_patients": 1000, "repeats": 1, "panel_sizes": [PANEL_SIZE]})
    found = {}
    for p in (plenty, scarce):
        cohort = define_cohort("simulated", p).balanced()
        is_planted = cohort.codes["code"].isin(PLANTED["code"]).to_numpy()
        found[f"mean_found_with_{p.simulated_patients}_simulated"] = {
            name: np.mean([is_planted[panel].sum() for panel in selection.panels[PANEL_SIZE]])
            for name, selection in select_panels(Protocol(cohort), selectors(p)).items()
        }
    return pd.DataFrame(found).rename_axis("selector").reset_index()
