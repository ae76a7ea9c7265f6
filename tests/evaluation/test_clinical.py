import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from ehr_ensembles.cohorts.folds import balanced_sample
from ehr_ensembles.evaluation import clinical


def population(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    risk = expit(1.5 * x - 3)
    return x[:, None], risk, rng.binomial(1, risk)


def measures(y, risk):
    return clinical.with_intervals(y, risk, np.ones(len(y)), np.arange(len(y)), 0).set_index("metric")["value"]


def test_measures_are_scikit_learns_with_ties():
    _, risk, y = population(800)
    risk = risk.round(2).clip(0.01)
    slope = LogisticRegression(C=np.inf, tol=1e-8).fit(logit(risk)[:, None], y).coef_.item()
    theirs = [
        score(y, risk) for score in (metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss)
    ]
    assert measures(y, risk).tolist() == pytest.approx([*theirs, slope, y.sum() / risk.sum()], rel=1e-4)
    assert np.isnan(measures(y, np.full(800, 0.2))["calibration_slope"])


def test_correcting_for_the_sampling_recovers_the_true_risk():
    X, risk, y = population(40_000)
    rows = balanced_sample(np.flatnonzero(y), np.flatnonzero(1 - y), 10**6, np.random.default_rng(0))
    sampled = LogisticRegression().fit(X[rows], y[rows]).predict_proba(X)[:, 1]
    assert np.abs(sampled - risk).mean() > 0.2
    assert np.abs(clinical.undo_sampling(sampled, 0.5, y.mean()) - risk).mean() < 0.005


def test_the_calibration_slope_sees_overconfidence():
    _, risk, y = population(20_000)
    true, bold = measures(y, risk), measures(y, expit(2 * logit(risk)))
    assert (true["calibration_slope"], true["observed_over_expected"]) == pytest.approx((1, 1), abs=0.05)
    assert bold["calibration_slope"] == pytest.approx(0.5, abs=0.03)
    assert true["brier_score"] == pytest.approx(np.mean(risk * (1 - risk)), abs=0.003)


def test_repeating_a_patients_rows_does_not_narrow_the_interval():
    _, risk, y = population(400)
    once = clinical.with_intervals(y, risk, np.ones(400), np.arange(400), 0)
    often = clinical.with_intervals(y.repeat(4), risk.repeat(4), np.ones(1600), np.arange(400).repeat(4), 0)
    np.testing.assert_allclose(once[["low", "high"]], often[["low", "high"]], atol=0.01)


def test_curves_by_hand():
    y, risk = np.repeat([1, 0, 1, 0], [60, 20, 20, 100]), np.repeat([0.75, 0.1], [80, 120])
    patients = np.arange(200)
    benefit = clinical.net_benefit(y, risk, np.ones(200), patients, 11).set_index("threshold")["net_benefit"]
    assert benefit[[0.2, 0.5]].tolist() == pytest.approx([(60 - 20 / 4) / 200, (60 - 20) / 200])
    assert clinical.precision_at_recalls(y, risk, np.ones(200), patients, 11).to_numpy().tolist() == [
        [0.75, 0.75],
        [1, 0.4],
    ]
    assert 0.5 not in clinical.net_benefit(y, risk, np.ones(200), patients, 21)["threshold"].tolist()


def test_calibration_bins_with_few_outcomes_are_merged():
    _, risk, y = population(500)
    bins = clinical.calibration_bins(y, risk, np.ones(500), np.arange(500), 11)
    assert 1 < len(bins) <= y.sum() // 11
    assert ((bins["low"] < bins["observed"]) & (bins["observed"] < bins["high"])).all()


@pytest.mark.parametrize("measure", [clinical.net_benefit, clinical.precision_at_recalls, clinical.with_intervals])
def test_a_weight_of_two_is_a_row_given_twice(measure):
    _, risk, y = population(3000)
    times = 2 - y
    patients = np.arange(3000)
    weighted = measure(y, risk, times.astype(float), patients, 11)
    repeated = measure(y.repeat(times), risk.repeat(times), np.ones(times.sum()), patients.repeat(times), 11)
    np.testing.assert_allclose(weighted.select_dtypes("number"), repeated.select_dtypes("number"))


def test_the_decision_curve_of_a_rare_outcome_is_not_flat():
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(size=50_000) - 5.1)
    y = rng.binomial(1, risk)
    curve = clinical.net_benefit(y, risk, np.ones(len(y)), np.arange(len(y)), 11)
    assert curve["threshold"].min() < y.mean() < 0.012
    assert (curve["net_benefit"] > y.mean() / 20).sum() >= 5
