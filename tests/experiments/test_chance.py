"""With shuffled labels, every pipeline must score at chance, its selection and tuning included."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ehr_ensembles.experiments import better_panels, clinical_use
from ehr_ensembles.experiments.better_forests import contenders
from ehr_ensembles.experiments.cross_validation import cross_validate
from ehr_ensembles.experiments.ecnn_features import tuned_ecnn
from ehr_ensembles.experiments.pool_size import sweep_pools
from ehr_ensembles.experiments.protocol import Protocol
from ehr_ensembles.experiments.rf_baseline import forest, plain_network
from ehr_ensembles.experiments.spaces import train_spaces
from ehr_ensembles.experiments.strategy_comparison import STRATEGIES, strategy
from ehr_ensembles.models.baselines import l1_logistic_regression

from ehr_ensembles import define_cohort, define_tasks
from ehr_ensembles.settings import resolve

PARAMETERS = resolve(
    profile="smoke", panel_sizes=[10], tuning_trials=2, n_targets=12, max_task_size=200, max_cohort_size=2000
)


def mean_aucs(*scores):
    return pd.concat(scores).query("metric == 'auc'").groupby("method")["value"].mean()


def test_detection(simulation):
    study, rng = define_tasks(simulation.records, PARAMETERS), np.random.default_rng(0)
    spaces = train_spaces(study)
    real = mean_aucs(cross_validate(study, contenders(study, spaces)))
    study = replace(study, tasks=[replace(task, y=rng.permutation(task.y)) for task in study.tasks])
    methods = contenders(study, spaces) | {name: strategy(name, study, spaces) for name in STRATEGIES}
    shuffled = mean_aucs(cross_validate(study, methods), sweep_pools(study, spaces))
    assert shuffled.tolist() == pytest.approx([0.5] * 9, abs=0.06)
    assert real.drop("RDR-ALL").min() > 0.65


def test_prediction(simulation):
    cohort = define_cohort(simulation.records, PARAMETERS).balanced()
    cohort = replace(cohort, rows=cohort.rows.assign(label=np.random.default_rng(0).permutation(cohort.y)))
    protocol = Protocol(cohort)
    models = {
        "ECNN": tuned_ecnn(PARAMETERS),
        "forest": forest(PARAMETERS),
        "network": plain_network(PARAMETERS),
        "lasso": l1_logistic_regression(0),
    }
    selections = better_panels.select_panels(protocol, better_panels.selectors(PARAMETERS))
    shuffled = mean_aucs(
        protocol.evaluate(models),
        better_panels.score_panels(protocol, selections),
        clinical_use.fold_scores(cohort, clinical_use.cross_validated(cohort, clinical_use.recipes(cohort))),
    )
    assert shuffled.tolist() == pytest.approx([0.5] * 13, abs=0.06)

    # The check can fail: the same filter, shown the test rows, is far above chance.
    function, seed = better_panels.selectors(PARAMETERS)["univariate filter"]
    peeked = [function(cohort.counts, cohort.y, [10], seed)[10]] * len(protocol.runs)
    assert mean_aucs(protocol.evaluate({"peeked": l1_logistic_regression(0)}, peeked)).item() > 0.56
