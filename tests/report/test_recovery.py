"""What a reader of a released book could work out."""

from fractions import Fraction
from math import lcm

import numpy as np
import pandas as pd
import pytest
from tests.builds import command, files_under, without_images

from ehr_ensembles import define_cohort, load

POSITIVES, NEGATIVES, UNLABELLED = 120, 127, 3
PRIVATE = ["Ottoquine", "Larkspur", "quillfeather"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Seven more negatives than positives; a fall described by a name; a surname in the notes of most positives."""
    folder, rng = tmp_path_factory.mktemp("export"), np.random.default_rng(0)
    rows = []
    for patient in range(POSITIVES + NEGATIVES + UNLABELLED):
        positive = patient < POSITIVES
        rows += [
            (patient, "diagnosis", f"C{code:02}", None, None) for code in rng.integers(20, size=rng.integers(4, 9))
        ]
        rows.append(
            (patient, None, None, None, "Seen by Dr Quillfeather" if positive and patient % 20 else "Seen today")
        )
        if positive:
            rows.append((patient, "diagnosis", "T", None, None))
        if patient < 90:
            rows.append((patient, "diagnosis", "W19", "Fall" if patient else "A fall of Ottoquine, 3 Mill Lane", None))
        if patient < 100:
            rows.append((patient, "diagnosis", "R55", None if patient else "Mr Larkspur fainted", None))
    events = pd.DataFrame(rows, columns=["patient_id", "type", "code", "description", "text"])
    events.assign(time="2020-01-01").to_csv(folder / "events.csv", index=False)
    labelled = np.arange(POSITIVES + NEGATIVES)
    labels = pd.DataFrame({"patient_id": labelled, "prediction_time": "2020-06-01", "label": labelled < POSITIVES})
    labels.to_csv(folder / "labels.csv", index=False)
    (folder / "study.yml").write_text(
        "labels: labels.csv\ntargets: T\noutcome_codes: T\nfeature_types: [diagnosis, word]\n"
    )
    return folder


@pytest.fixture(scope="module")
def book(export):
    chapters = [f"--only={name}" for name in ("strategy_comparison", "ecnn_features", "clinical_use")]
    command("build", "--profile=smoke", "--data=events.csv", "--params=study.yml", "--out=book", *chapters, cwd=export)
    return export / "book"


def test_no_word_of_a_note_nor_one_patients_description_is_written(book):
    files = {name: without_images(content).lower() for name, content in files_under(book).items()}
    assert not [(name, word) for name, content in files.items() for word in PRIVATE if word.lower().encode() in content]
    leaks = pd.read_csv(book / "results" / "ecnn_features" / "likely_leaks.csv").set_index("code")
    assert leaks.loc["W19", "description"] == "Fall"
    assert "(a word of the notes)" in leaks.index


def test_describe_may_show_both(export):
    text = command("describe", "events.csv", "--params=study.yml", cwd=export).stdout
    assert "quillfeather" in text
    assert "Larkspur" in text


@pytest.mark.parametrize("dictionary", ["events.csv", "distinct.csv"])
def test_a_dictionary_made_from_patients_rows_is_no_way_round(export, dictionary):
    events = pd.read_csv(export / "events.csv")
    events.query("code == 'W19'")[["code", "description"]].drop_duplicates().to_csv(
        export / "distinct.csv", index=False
    )
    records = load(export / "events.csv", columns={"description": ""}, dictionary_table=dictionary)
    assert set(define_cohort(records, labels=export / "labels.csv").codes["description"]) <= {"", "Fall"}


def fold_sizes(scores):
    """The size of each test fold is the common denominator of its accuracies, or 1 if nobody errs."""
    accuracies = scores[scores["metric"] == "accuracy"].groupby("fold")["value"]
    return [lcm(*(Fraction(value).limit_denominator(200).denominator for value in fold)) for _, fold in accuracies]


def test_the_denominators_of_scores_give_no_hidden_count(book, export):
    flow = pd.read_csv(book / "results" / "clinical_use" / "cohort_flow.csv", dtype=str)
    assert flow["n_patients"].tolist() == ["250", "<11", "250", "240"]
    # The recovery works: it finds how many were scored. But that number is the round one that is printed.
    assert lcm(*fold_sizes(pd.read_csv(book / "results" / "ecnn_features" / "scores.csv"))) == 240 // 5
    assert sum(fold_sizes(pd.read_csv(book / "results" / "clinical_use" / "scores.csv"))) <= 240

    cohort = define_cohort(export / "events.csv", export / "study.yml")
    for surplus in range(10):
        other = cohort.take(
            np.flatnonzero(cohort.y == 1).tolist() + np.flatnonzero(cohort.y == 0)[:120].tolist() + [5] * surplus
        )
        assert len(other.balanced().y) == len(other.rounded().y) == 240
