import pandas as pd
import pytest
from ehr_ensembles.experiments.better_forests import contenders, mask_target_words
from ehr_ensembles.experiments.cross_validation import cross_validate
from ehr_ensembles.experiments.ecnn_features import ecnn
from ehr_ensembles.experiments.protocol import Protocol
from ehr_ensembles.experiments.rf_baseline import forest
from ehr_ensembles.experiments.spaces import train_spaces
from tests import exports

from ehr_ensembles import define_cohort, define_tasks, load
from ehr_ensembles.data.simulator import simulate
from ehr_ensembles.settings import resolve


@pytest.fixture(scope="module")
def records():
    return simulate(500, seed=5).records


def scores_of(records, format):
    parameters = resolve(profile="smoke", **exports.study(format))
    study = define_tasks(records, parameters)
    detection = cross_validate(study, contenders(study, train_spaces(study)))
    protocol = Protocol(define_cohort(records, parameters).balanced())
    return pd.concat([detection, protocol.evaluate({"ECNN": ecnn(parameters), "forest": forest(parameters)})])


@pytest.mark.parametrize("format", ["csv", "meds", "omop"])
def test_every_format_gives_the_simulators_scores(records, format, tmp_path):
    path, options = getattr(exports, f"write_{format}")(records, tmp_path)
    pd.testing.assert_frame_equal(scores_of(load(path, **options), format), scores_of(records, "csv"), check_exact=True)


def test_the_order_of_a_files_rows_does_not_matter(records, tmp_path):
    path, options = exports.write_csv(records, tmp_path)
    pd.read_csv(path, dtype=str).sample(frac=1, random_state=0).to_csv(path, index=False)
    pd.testing.assert_frame_equal(scores_of(load(path, **options), "csv"), scores_of(records, "csv"), check_exact=True)


def test_masking_drops_the_targets_words_in_either_spelling_and_no_code(tmp_path):
    rows = [
        f"{p},2020-01-01,diagnosis,{code},"
        for p in range(30)
        for code in ("Anaemia of age", "Haemolytic anaemia")[: 1 + p % 2]
    ]
    rows += [f"{p},2020-01-01,,,Hemolysis and anemia with fever" for p in range(30)]
    (tmp_path / "e.csv").write_text("\n".join(["patient_id,time,type,code,text", *rows]))
    masked, changed = mask_target_words(define_tasks(load(tmp_path / "e.csv"), resolve(targets="Haemolytic anaemia")))
    assert masked.corpus.codes["code"].iloc[masked.tasks[0].columns].tolist() == [
        "Anaemia of age",
        "and",
        "fever",
        "with",
    ]
    assert changed == 1
