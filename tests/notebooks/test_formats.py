import pandas as pd
import pytest
from tests import exports
from tests.chapters import run_to

from ehr_ensembles import load
from ehr_ensembles.data.simulator import simulate


@pytest.fixture(scope="module")
def records():
    return simulate(500, seed=5).records


def scores_of(records, format):
    given = {"records": records}
    detection = run_to("better_forests", "scores", given, **exports.study(format))["scores"]
    prediction = run_to("ecnn_features", "on_all", given, **exports.study(format))["on_all"]
    return pd.concat([detection, prediction])


@pytest.fixture(scope="module")
def expected(records):
    return scores_of(records, "csv")


@pytest.mark.parametrize("format", ["csv", "meds", "omop"])
def test_every_format_gives_the_simulators_scores(records, expected, format, tmp_path):
    path, options = getattr(exports, f"write_{format}")(records, tmp_path)
    pd.testing.assert_frame_equal(scores_of(load(path, **options), format), expected, check_exact=True)


def test_the_order_of_a_files_rows_does_not_matter(records, expected, tmp_path):
    path, options = exports.write_csv(records, tmp_path)
    pd.read_csv(path, dtype=str).sample(frac=1, random_state=0).to_csv(path, index=False)
    pd.testing.assert_frame_equal(scores_of(load(path, **options), "csv"), expected, check_exact=True)
