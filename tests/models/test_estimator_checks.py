from sklearn.utils.estimator_checks import parametrize_with_checks

from ehr_ensembles import DiverseForestClassifier, ECNNClassifier, ECNNSelector


@parametrize_with_checks(
    [
        *(DiverseForestClassifier(strategy, n_estimators=15) for strategy in ("rdr-all", "rdr-fs", "fdr")),
        ECNNClassifier(n_snapshots=2, epochs_per_cycle=2),
        ECNNSelector(n_codes=2, epochs_per_cycle=1),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
