import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from ehr_ensembles.cohorts.folds import assign_folds, protocol_runs
from ehr_ensembles.experiments.fitting import score_folds


@pytest.mark.parametrize("seed", range(8))
def test_the_protocol_keeps_patients_apart_and_tests_each_row_once_a_repeat(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(60, size=200) if seed % 2 else np.arange(200)
    runs = protocol_runs(rng.integers(2, size=200), groups, 2, seed)
    for run in runs:
        parts = [set(groups[rows]) for rows in (run.train, run.validation, run.test)]
        assert sum(map(len, parts)) == len(set(groups))
        assert len(run.train) / 200 == pytest.approx(0.6, abs=0.06)
    assert sorted(np.concatenate([run.test for run in runs])) == sorted([*range(200)] * 2)
    assert set(runs[0].test) != set(runs[5].test)


def test_every_fold_of_the_smallest_task_has_both_classes():
    y = np.arange(22) % 2
    folds = assign_folds(y, np.arange(22), 10, 0)
    assert all(set(y[folds == fold]) == {0, 1} for fold in range(10))


def test_a_private_code_and_a_random_label_score_at_chance():
    patient = np.repeat(np.arange(40), 5)
    X, y = sparse.csr_array(np.eye(40)[patient]), np.random.default_rng(0).permutation(40)[patient] % 2
    aucs = [
        score_folds([RandomForestClassifier(20, random_state=0)], X, y, groups, 5, 0)
        .query("metric == 'auc'")["value"]
        .mean()
        for groups in (patient, np.arange(200))
    ]
    assert aucs == pytest.approx([0.5, 1], abs=0.05)
