from sklearn.utils.estimator_checks import parametrize_with_checks

from ehr_ensembles import DiverseForestClassifier, ECNNClassifier, ECNNSelector


def l1_slope(W):
    return 1


def every_column_of_two_blocks(rng, n_spaces, width):
    return rng.permutation(n_spaces * width)[: 2 * width]


@parametrize_with_checks(
    [
        *(DiverseForestClassifier(strategy, n_estimators=15) for strategy in ("rdr-all", "rdr-fs", "fdr")),
        ECNNClassifier(n_snapshots=2, epochs_per_cycle=2),
        DiverseForestClassifier(every_column_of_two_blocks, n_estimators=15),
        ECNNClassifier(n_snapshots=2, epochs_per_cycle=2, penalty_slope=l1_slope),
        ECNNSelector(n_codes=2, epochs_per_cycle=1),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
