"""With shuffled labels, every pipeline must score at chance, its selection and tuning included."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tests.chapters import run_to

from ehr_ensembles import define_cohort, define_tasks, evaluate, metrics
from ehr_ensembles.settings import resolve

SETTINGS = {"panel_sizes": [10], "tuning_trials": 2, "n_targets": 12, "max_task_size": 200, "max_cohort_size": 2000}


def mean_aucs(*scores):
    return pd.concat(scores).query("metric == 'auc'").groupby("method")["value"].mean()


def shuffled(study, rng):
    return replace(study, rows=study.rows.assign(label=rng.permutation(study.y)))


def test_detection(simulation):
    def scores(notebook, tasks):
        return run_to(notebook, "scores", {"records": simulation.records, "tasks": tasks}, **SETTINGS)["scores"]

    tasks = define_tasks(simulation.records, resolve(profile="smoke", **SETTINGS))
    assert mean_aucs(scores("better_forests", tasks)).drop("RDR-ALL").min() > 0.65
    rng = np.random.default_rng(0)
    tasks = tasks.map(lambda task: shuffled(task, rng))
    aucs = mean_aucs(*(scores(name, tasks) for name in ("better_forests", "strategy_comparison", "pool_size")))
    assert aucs.tolist() == pytest.approx([0.5] * 9, abs=0.06)


def test_prediction(simulation):
    cohort = define_cohort(simulation.records, resolve(profile="smoke", **SETTINGS)).balanced()
    cohort = shuffled(cohort, np.random.default_rng(0))

    def run(notebook, name):
        return run_to(notebook, name, {"cohort": cohort}, **SETTINGS)

    panels = run("better_panels", "on_panels")
    runs = panels["runs"]
    models = run("ecnn_features", "methods")["methods"] | {
        "network": run("ecnn_features", "plain")["plain"],
        "lasso": run("better_panels", "methods")["methods"]["L1 regression"],
    }
    aucs = mean_aucs(evaluate(models, cohort, runs), panels["on_panels"]).tolist()
    aucs += metrics.auc(cohort.y, run("clinical_use", "risks")["risks"].to_numpy().T).tolist()
    assert aucs == pytest.approx([0.5] * 16, abs=0.06)

    # The check can fail: the same filter, shown the test rows, is far above chance.
    peeked = [panels["univariate"](cohort.counts, cohort.y, [10])[10]] * runs.get_n_splits()
    assert mean_aucs(evaluate({"peeked": panels["regression"]}, cohort, runs, columns=peeked)).item() > 0.56
