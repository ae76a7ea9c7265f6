"""Part III: models trained on balanced samples, and judged at the true prevalence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from ehr_ensembles.cohorts.cohort import PANEL_SIZE, Cohort
from ehr_ensembles.cohorts.folds import PROTOCOL_FOLDS, assign_folds, balanced_sample
from ehr_ensembles.compute.cache import cached
from ehr_ensembles.evaluation import clinical
from ehr_ensembles.experiments.ecnn_features import tuned_ecnn
from ehr_ensembles.experiments.fitting import fit_and_predict, fitted
from ehr_ensembles.experiments.spaces import workers_for
from ehr_ensembles.models.panel_model import PanelModel

OLDER = 65
Predictions = dict[str, np.ndarray]
"""Each model's probability for every row of the cohort; NaN for a row that it did not predict."""


@dataclass(frozen=True)
class Recipe:
    candidates: list[Any]
    columns: np.ndarray


def recipes(cohort: Cohort) -> dict[str, Recipe]:
    """ECNN on all codes, the ten-code model and, if `early_types` is set, its version on those types."""
    p, everything = cohort.parameters, np.arange(len(cohort.codes))
    panel = [PanelModel(PANEL_SIZE, p.ecnn_epochs, p.seed)]
    models = {
        "all codes": Recipe(tuned_ecnn(p)[: p.tuning_trials], everything),
        "ten codes": Recipe(panel, everything),
    }
    early = np.flatnonzero(cohort.codes["type"].isin(p.early_types or []))
    return models | ({"ten early codes": Recipe(panel, early)} if len(early) else {})


def cross_validated(cohort: Cohort, models: Mapping[str, Recipe]) -> Predictions:
    """Every row predicted by a model that did not see its patient."""
    folds = _folds(cohort)
    return _predict(cohort, models, [(folds != fold, folds == fold) for fold in np.unique(folds)])


def on_later_years(cohort: Cohort, models: Mapping[str, Recipe]) -> tuple[int, Predictions] | None:
    """The first later year, and the later years predicted from the earlier; None if either is too small."""
    year = cohort.rows["year"]
    if year.nunique() < 2:
        return None
    first = cohort.parameters.later_years_from or int(max(np.ceil(year.median()), year.min() + 1))
    later = (year >= first).to_numpy()
    earlier = (year < first).to_numpy() & ~np.isin(cohort.groups, cohort.groups[later])
    return (
        (first, _predict(cohort, models, [(earlier, later)]))
        if cohort.has_enough(earlier) and cohort.has_enough(later)
        else None
    )


def on_held_out(cohort: Cohort, models: Mapping[str, Recipe]) -> Predictions | None:
    """The source's own held-out patients, predicted from the others; None if either are too few."""
    held_out = (cohort.rows["split"] == "held_out").to_numpy()
    is_possible = cohort.has_enough(held_out) and cohort.has_enough(~held_out)
    return _predict(cohort, models, [(~held_out, held_out)]) if is_possible else None


def _folds(cohort: Cohort) -> np.ndarray:
    return assign_folds(cohort.y, cohort.groups, PROTOCOL_FOLDS, cohort.parameters.seed)


def _balanced(cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    p, y = cohort.parameters, cohort.y
    positive, negative = (np.flatnonzero(rows & (y == label)) for label in (1, 0))
    return balanced_sample(positive, negative, p.max_cohort_size, np.random.default_rng(p.seed))


def _predict(cohort: Cohort, models: Mapping[str, Recipe], splits: list[tuple[np.ndarray, np.ndarray]]) -> Predictions:
    y, predictions = cohort.y, {name: np.full(len(cohort.y), np.nan) for name in models}
    plan = [(name, train, _balanced(cohort, train), test) for name in models for train, test in splits]
    calls = (
        (
            models[name].candidates,
            (X := cohort.counts[:, models[name].columns])[sample],
            y[sample],
            cohort.groups[sample],
            X[test],
        )
        for name, _, sample, test in plan
    )
    results = workers_for(cohort.parameters).map(fit_and_predict, calls, "models", len(plan))
    for (name, train, _, test), probability in zip(plan, results, strict=True):
        predictions[name][test] = clinical.undo_sampling(
            probability, 0.5, np.average(y[train], weights=cohort.weights[train])
        )
    return predictions


def fold_scores(cohort: Cohort, predictions: Predictions) -> pd.DataFrame:
    folds = _folds(cohort)
    rows = []
    for name, probability in predictions.items():
        for fold in np.unique(folds):
            y, risk, weights = (values[folds == fold] for values in (cohort.y, probability, cohort.weights))
            rows.append((cohort.outcome, name, fold, "accuracy", np.average((risk > 0.5) == y, weights=weights)))
            if y.any() and not y.all():
                rows.append((cohort.outcome, name, fold, "auc", roc_auc_score(y, risk, sample_weight=weights)))
    return pd.DataFrame(rows, columns=["task", "method", "fold", "metric", "value"]).dropna()


def performance(cohort: Cohort, predictions: Predictions, among: np.ndarray | bool = True) -> pd.DataFrame:
    """Each model's measures with their intervals, on the rows that it predicted."""
    rows = {name: among & ~np.isnan(probability) for name, probability in predictions.items()}
    calls = (
        (cohort.y[kept], predictions[name][kept], cohort.weights[kept], cohort.groups[kept], cohort.parameters.seed)
        for name, kept in rows.items()
    )
    results = workers_for(cohort.parameters).map(clinical.with_intervals, calls, "intervals", len(rows))
    return _stack(dict(zip(rows, results, strict=True)), "model")


def curves(cohort: Cohort, predictions: Predictions) -> dict[str, pd.DataFrame]:
    """The points of the calibration, precision-recall and decision curves."""
    kinds = {
        "calibration": clinical.calibration_bins,
        "precision_recall": clinical.precision_at_recalls,
        "decision": clinical.net_benefit,
    }
    known = cohort.weights, cohort.groups, cohort.parameters.min_patients
    return {
        kind: _stack(
            {name: curve(cohort.y, probability, *known) for name, probability in predictions.items()}, "model"
        ).map(lambda value: value if isinstance(value, str) else float(f"{value:.3g}"))
        for kind, curve in kinds.items()
    }


def by_subgroup(cohort: Cohort, predictions: Predictions) -> pd.DataFrame:
    """`performance` in each subgroup that, like the rest of the cohort, has enough patients in each class."""
    rows = cohort.rows
    subgroups = {
        f"under {OLDER}": rows["age"] < OLDER,
        f"{OLDER} and over": rows["age"] >= OLDER,
        "female": rows["sex"] == "female",
        "male": rows["sex"] == "male",
    }
    subgroups |= dict(cohort.subgroups.items())
    masks = {name: members.to_numpy() for name, members in subgroups.items()}
    kept = {"everyone": np.ones(len(rows), bool)}
    kept |= {name: mask for name, mask in masks.items() if cohort.has_enough(mask) and cohort.has_enough(~mask)}
    tables = {
        name: performance(cohort, predictions, mask).assign(n_patients=rows.loc[mask, "patient"].nunique())
        for name, mask in kept.items()
    }
    return _stack(tables, "subgroup")


def score_sheet(cohort: Cohort, recipe: Recipe) -> pd.DataFrame:
    """The ten-code model fitted on the whole cohort: each code's points, and the points to start from."""
    sample = _balanced(cohort, np.ones(len(cohort.y), bool))
    model = cached(fitted, recipe.candidates[0], cohort.counts[sample][:, recipe.columns], cohort.y[sample])
    codes = cohort.codes.iloc[recipe.columns[model.panel_]][["type", "code", "description", "n_patients"]]
    start = {
        "type": "",
        "code": "",
        "description": "Starting points, for everyone",
        "n_patients": cohort.rows["patient"].nunique(),
        "points": model.intercept_ + logit(np.average(cohort.y, weights=cohort.weights)),
    }
    sheet = pd.concat(
        [
            pd.DataFrame([start]),
            codes.assign(points=model.coefficients_).sort_values("points", ascending=False),
        ]
    )
    return sheet.round(2).reset_index(drop=True)


def _stack(tables: Mapping[str, pd.DataFrame], name: str) -> pd.DataFrame:
    return pd.concat(tables, names=[name]).reset_index(name).reset_index(drop=True)
